"""Guards for the verified library calls."""

from collections.abc import Iterator
from typing import Any

from numba import types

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
from habitsim.compiling.guards.stores import guard_conversion, guard_store
from habitsim.compiling.guards.verified import PARAMETER_RANGES

# These accept integers of any width, and do no arithmetic on them.
WIDTH_INDEPENDENT_CALLS = {"int", "float", "bool", "len", "range", "enumerate", "zip", "astype", "copy", "fill"}
LIST_MUTATORS = {"append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse"}


def guard_library_call(function: Any, name: str, operands: list[Operand], result: Operand) -> Iterator[Guard]:
    first = operands[0]
    module = getattr(function, "__module__", None)
    for operand in operands:
        if is_narrow_integer(get_element_type(operand.type)) and name not in WIDTH_INDEPENDENT_CALLS:
            yield Guard(NARROW_ARITHMETIC.format(get_element_type(operand.type)))
        if operand.type == types.boolean and function in (min, max, sum) and result.type != types.boolean:
            yield Guard(BOOLEAN_ARITHMETIC)

    if isinstance(first.type, types.List) and name in LIST_MUTATORS:
        yield from guard_store(first, operands[-1])
    if isinstance(result.type, types.Integer) and isinstance(first.type, types.Number) and len(operands) == 1:
        yield from guard_conversion(first, result.type)
    if module == "math" and result.type == types.float64 and len(operands) <= 2:
        yield guard_math_result(operands, result)
    if function is sum and get_element_type(first.type) == types.int64:
        yield Guard(OVERFLOW, predicates.total_overflows, (first,))
    if function is str and not isinstance(first.type, types.Integer | types.UnicodeType | types.StringLiteral):
        yield Guard("compiled code can format only integers and strings")
    if isinstance(first.type, types.List) and name in ("count", "index", "remove"):
        yield from guard_ordering(operands[1:])
    if function is round and len(operands) == 2:
        yield Guard("Python and NumPy round this tie differently", predicates.is_rounding_tie, tuple(operands))
    if function in (min, max, sorted) or (isinstance(first.type, types.List) and name == "sort"):
        yield from guard_ordering(operands)


def guard_array_function(name: str, operands: list[Operand], result: Operand) -> Iterator[Guard]:
    first = operands[0]
    has_integer_result = isinstance(get_element_type(result.type), types.Integer)
    match name:
        case "array" | "asarray" | "full" | "arange" if is_narrow_integer(get_element_type(result.type)):
            yield Guard(NARROW_ARITHMETIC.format(result.type.dtype))
        case "fill" if isinstance(first.type, types.Array):
            yield from guard_store(first, operands[-1])
        case "argsort" if getattr(operands[-1].type, "literal_value", None) != "mergesort":
            reason = "argsort orders ties differently. Pass kind='mergesort'"
            yield Guard(reason, predicates.has_ambiguous_order, (first,))
        case "searchsorted":
            yield Guard("searchsorted is given an unsorted array", predicates.is_unsorted, (first,))
        case "median" | "norm":
            yield from guard_ordering([first])
        case "clip" if has_integer_result and types.float64 in [get_element_type(bound.type) for bound in operands]:
            yield Guard("clip is given integers and a float bound")
        case "clip":
            yield from guard_ordering(operands[1:])
        case "linspace":
            for bound in operands[:2]:
                yield Guard("linspace is given a huge or NaN bound", predicates.any_exceeds_int64, (bound,))
        case "average" if isinstance(operands[-1].type, types.Array):
            yield Guard("the weights' shape is not the array's", predicates.mask_shape_differs, (first, operands[-1]))
        case "ravel" | "ascontiguousarray" if getattr(first.type, "layout", None) == "A":
            yield Guard(f"{name} may copy where NumPy gives a view. Use copy or flatten")
        case "diag" if getattr(first.type, "ndim", None) == 2:
            yield Guard("diag copies where NumPy gives a view. Index the diagonal in a loop")
        case "array" | "asarray" | "astype" if has_integer_result and get_element_type(first.type) == types.float64:
            yield Guard(OVERFLOW, predicates.any_exceeds_int64, (first,))


def guard_distribution(name: str, arguments: dict[str, Operand]) -> Iterator[Guard]:
    floats = {key: argument._replace(type=types.float64) for key, argument in arguments.items()}
    for key in sorted(arguments.keys() & PARAMETER_RANGES.keys()):
        predicate = predicates.make_range_predicate(*PARAMETER_RANGES[key])
        yield Guard(f"{name}'s {key} is out of range", predicate, (floats[key],))
    if {"low", "high"} <= arguments.keys():
        yield Guard(f"{name}'s range is empty", predicates.is_empty_range, (floats["low"], floats["high"]))
    elif {"low", "high"} & arguments.keys():
        yield Guard(f"{name} is given one bound of two")
