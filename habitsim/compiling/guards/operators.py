"""Guards for operators and ufuncs."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba import types
from numba.core.typing import npydecl
from numba.np.numpy_support import as_dtype

from habitsim.compiling.guards import predicates
from habitsim.compiling.guards.base import (
    BOOLEAN_ARITHMETIC,
    NARROW_ARITHMETIC,
    OVERFLOW,
    Guard,
    Operand,
    get_element_type,
    guard_math_result,
    guard_ordering,
    is_narrow_integer,
)
from habitsim.compiling.long_tuples import LongTupleType
from habitsim.compiling.objects import ObjectType

IN_PLACE_OPERATORS = {
    getattr(operator, f"i{name}"): getattr(operator, f"__{name}__")
    for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor")
}
COMPARISONS = {operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge}
INTEGER_PREDICATES: dict[Any, tuple[str, Callable[..., bool]]] = {
    operator.add: (OVERFLOW, predicates.sum_overflows),
    operator.sub: (OVERFLOW, predicates.sum_overflows),
    operator.mul: (OVERFLOW, predicates.product_overflows),
    operator.pow: ("a power of integers is not a 64-bit integer. Use a float base", predicates.power_is_not_int64),
    operator.lshift: (OVERFLOW, predicates.left_shift_overflows),
    operator.rshift: ("a shift is not of 0 to 63 bits", predicates.second_is_out_of_range),
}
OPERATOR_UFUNCS = {
    function: getattr(np, name)
    for rules in (npydecl.NumpyRulesArrayOperator, npydecl.NumpyRulesUnaryArrayOperator)
    for function, name in rules._op_map.items()
}


def guard_operator(function: Any, operands: list[Operand], result: Operand) -> Iterator[Guard]:
    operand_types = [operand.type for operand in operands]
    is_in_place = function in IN_PLACE_OPERATORS
    function = IN_PLACE_OPERATORS.get(function, function)
    if function in (operator.is_, operator.is_not):
        if not any(isinstance(operand_type, types.NoneType | ObjectType) for operand_type in operand_types):
            yield Guard("`is` compares values in compiled code. Use ==")
    elif function is not operator.contains and LongTupleType in map(type, operand_types):
        yield Guard("an operator is applied to a long tuple")
    elif function in OPERATOR_UFUNCS and any(isinstance(operand_type, types.Array) for operand_type in operand_types):
        has_output = is_in_place and isinstance(operand_types[0], types.Array)
        outputs = operands[:1] if has_output else []
        yield from guard_ufunc(OPERATOR_UFUNCS[function], operands + outputs, result)
    elif function is operator.contains:
        yield from guard_ordering(operands[1:])
    elif function in COMPARISONS:
        if types.float64 in operand_types and types.int64 in operand_types:
            integer = operands[operand_types.index(types.int64)]
            predicate = predicates.make_range_predicate(-(2**53), 2**53)
            yield Guard("an integer over 2 ** 53 is compared with a float", predicate, (integer,))
    elif function is not operator.not_:
        yield from _guard_scalar_arithmetic(function, operands, result)


def _guard_scalar_arithmetic(function: Any, operands: list[Operand], result: Operand) -> Iterator[Guard]:
    operand_types = {operand.type for operand in operands}
    if function in (operator.truediv, operator.floordiv, operator.mod) and isinstance(result.type, types.Number):
        divisor = operands[1]._replace(type=types.float64)
        yield Guard("a divisor is 0. Test for that, or use np.divide", predicates.is_zero, (divisor,))
    if operand_types == {types.boolean}:
        if function not in (operator.and_, operator.or_, operator.xor, operator.truediv):
            yield Guard(BOOLEAN_ARITHMETIC)
    elif operand_types == {types.uint64} and function not in (operator.lshift, operator.rshift):
        return  # both wrap around
    elif operand_types == {types.uint64}:
        yield Guard(*INTEGER_PREDICATES[operator.rshift], tuple(operands))
    elif narrow_types := [operand_type for operand_type in operand_types if is_narrow_integer(operand_type)]:
        yield Guard(NARROW_ARITHMETIC.format(narrow_types[0]))
    elif result.type == types.int64 and function in INTEGER_PREDICATES:
        yield Guard(*INTEGER_PREDICATES[function], tuple(operand._replace(type=types.int64) for operand in operands))
    elif result.type == types.float64 and function is operator.pow:
        yield guard_math_result(operands, result)


def guard_ufunc(ufunc: np.ufunc, operands: list[Operand], result: Operand) -> Iterator[Guard]:
    inputs = operands[: ufunc.nin]
    outputs = operands[ufunc.nin :]
    element_types = [get_element_type(operand.type) for operand in inputs]
    if not all(isinstance(element_type, types.Number | types.Boolean) for element_type in element_types):
        return
    if not outputs and ufunc.nout == 1:
        yield from _guard_ufunc_dtype(ufunc, inputs, result)
    has_floats = types.float64 in element_types
    if ufunc is np.power and not has_floats:
        yield Guard("an integer's exponent is not from 0 to 63", predicates.second_is_out_of_range, tuple(inputs))
    if ufunc is np.power and inputs[1].type == types.float64:  # NumPy takes a square root for 0.5
        yield Guard("the base of a power is infinite", predicates.contains_infinity, (inputs[0],))
    if ufunc in (np.floor_divide, np.divmod) and has_floats:
        for operand in inputs:
            yield Guard("a floor division has an infinite operand", predicates.contains_infinity, (operand,))
    if ufunc in (np.left_shift, np.right_shift):
        yield Guard(*INTEGER_PREDICATES[operator.rshift], tuple(inputs))
    for output in outputs:
        for operand in inputs:
            if isinstance(operand.type, types.Array) and operand.variable is not output.variable:
                yield Guard("the arrays' shapes do not match", predicates.cannot_broadcast, (output, operand))
                yield Guard("the output overlaps an input. Copy it", predicates.overlaps_partly, (output, operand))


def _guard_ufunc_dtype(ufunc: np.ufunc, inputs: list[Operand], result: Operand) -> Iterator[Guard]:
    """Numba's result must have NumPy's dtype, whether each scalar input is NumPy's or Python's."""
    numpy_dtypes = [as_dtype(get_element_type(operand.type)) for operand in inputs]
    python_types = {types.int64: int, types.float64: float}
    weak_dtypes = [python_types.get(operand.type, dtype) for operand, dtype in zip(inputs, numpy_dtypes, strict=True)]
    try:
        expected = {ufunc.resolve_dtypes((*dtypes, None))[-1] for dtypes in (numpy_dtypes, weak_dtypes)}
    except TypeError:
        expected = set()
    if expected != {as_dtype(get_element_type(result.type))}:
        yield Guard(NARROW_ARITHMETIC.format(min(numpy_dtypes, key=lambda dtype: dtype.itemsize)))
