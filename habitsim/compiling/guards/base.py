"""What a guard is, and what the rules that choose guards share."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from numba import types
from numba.core import ir

from habitsim.compiling.guards import predicates


class Operand(NamedTuple):
    variable: ir.Var
    type: Any  # without Optional or Literal


class Guard(NamedTuple):
    """Fails if `predicate` is true of the `operands`, or always if there is no predicate."""

    reason: str
    predicate: Callable[..., bool] | None = None
    operands: tuple[Operand, ...] = ()
    reads_result: bool = False  # then it follows the statement


OVERFLOW = "an integer may not fit in 64 bits. Use a float"
BOOLEAN_ARITHMETIC = "Python and NumPy differ in arithmetic on booleans. Convert with int()"
NARROW_ARITHMETIC = "NumPy and Numba differ in arithmetic on {}. Use int64 or float64"
NAN_ORDER = "a value to compare is NaN"
MATH_ERROR = "the result is not a finite real number"


def guard_ordering(operands: list[Operand]) -> Iterator[Guard]:
    for operand in operands:
        if operand.type == types.float64:
            yield Guard(NAN_ORDER, predicates.is_nan, (operand,))
        elif get_element_type(operand.type) == types.float64:
            yield Guard(NAN_ORDER, predicates.contains_nan, (operand,))


def guard_math_result(operands: list[Operand], result: Operand) -> Guard:
    predicate = predicates.is_unary_math_error if len(operands) == 1 else predicates.is_binary_math_error
    floats = [operand._replace(type=types.float64) for operand in (result, *operands)]
    return Guard(MATH_ERROR, predicate, tuple(floats), reads_result=True)


def unwrap_type(numba_type: Any) -> Any:
    if isinstance(numba_type, types.Optional):
        numba_type = numba_type.type
    if isinstance(numba_type, types.IntegerLiteral | types.BooleanLiteral):
        return types.unliteral(numba_type)
    return numba_type


def get_element_type(numba_type: Any) -> Any:
    if isinstance(numba_type, types.Array | types.List | types.UniTuple):
        return unwrap_type(numba_type.dtype)
    return numba_type


def is_narrow_integer(numba_type: Any) -> bool:
    """Whether it is an integer type other than int64."""
    return isinstance(numba_type, types.Integer) and numba_type != types.int64
