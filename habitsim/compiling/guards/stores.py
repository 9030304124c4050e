"""Guards for indexing, and for values that a store converts to another type."""

from collections.abc import Iterator
from typing import Any

from numba import types

from habitsim.compiling.guards import predicates
from habitsim.compiling.guards.base import Guard, Operand, is_narrow_integer, unwrap_type
from habitsim.compiling.long_tuples import LongTupleType


def guard_index(container: Operand, index: Operand) -> Iterator[Guard]:
    is_tuple = isinstance(index.type, types.BaseTuple)
    index_types = index.type.types if is_tuple else [index.type]
    if isinstance(container.type, types.NumpyFlatType):
        yield Guard("Numba does not check an index into .flat")
    if not isinstance(container.type, types.Array):
        return
    for axis, index_type in enumerate(index_types):
        if isinstance(index_type, types.Array) and index_type.dtype == types.boolean:
            if types.none in index_types or types.ellipsis in index_types:
                yield Guard("a mask is combined with None or an ellipsis")
                continue
            predicate = predicates.make_axis_mask_predicate(axis) if is_tuple else predicates.mask_shape_differs
            yield Guard("the mask's shape is not the array's", predicate, (container, index))


def guard_store(container: Operand, value: Operand) -> Iterator[Guard]:
    if isinstance(container.type, LongTupleType):
        yield Guard("a tuple is modified")
    elif isinstance(container.type, types.List):
        yield from guard_widening(value.type, container.type.dtype)
    elif isinstance(container.type, types.DictType):
        yield from guard_widening(value.type, container.type.value_type)
    elif isinstance(container.type, types.Array) and isinstance(container.type.dtype, types.Integer):
        yield from guard_conversion(value, container.type.dtype)


def guard_conversion(value: Operand, target_type: Any) -> Iterator[Guard]:
    """Python raises if a scalar is NaN, or outside the range of the integer `target_type`."""
    if value.type == target_type or not isinstance(value.type, types.Integer | types.Float):
        return
    minimum = max(float(target_type.minval), -predicates.MAX_INTEGER)
    maximum = min(float(target_type.maxval), predicates.MAX_INTEGER)
    predicate = predicates.make_range_predicate(minimum, maximum)
    yield Guard(f"a value is outside the range of {target_type}", predicate, (value._replace(type=types.float64),))


def guard_widening(source_type: Any, target_type: Any) -> Iterator[Guard]:
    """Python keeps the value's own type, which later arithmetic would follow."""
    target_type = unwrap_type(target_type)
    if source_type == target_type or not isinstance(target_type, types.Number):
        return
    if source_type == types.boolean:
        yield Guard("a boolean is stored where numbers are. Convert it with int()")
    elif is_narrow_integer(source_type):
        yield Guard(f"a {source_type} is stored where other numbers are. Convert it with int()")
