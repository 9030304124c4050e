"""Passes a long tuple to compiled code as a list.

A tuple's length is part of its Numba type, so each length would compile again, in a time that grows with the length.
"""

from typing import Any

from numba import types
from numba.extending import models, register_model, typeof_impl

MAX_TUPLE_LENGTH = 16


class LongTuple(list[Any]):
    """The items of a uniform tuple with more than `MAX_TUPLE_LENGTH` of them."""


class LongTupleType(types.List):
    """A list that guards keep compiled code from modifying."""


register_model(LongTupleType)(models.ListModel)


@typeof_impl.register(LongTuple)
def _infer_type(value: LongTuple, context: Any) -> LongTupleType:
    return LongTupleType(typeof_impl(value[0], context))


def is_uniform_tuple(value: object) -> bool:
    """Whether it is a plain tuple of strings, of numbers of one type, or of pairs of strings such as moves."""
    if type(value) is not tuple:
        return False
    item_types = {tuple(map(type, item)) if type(item) is tuple else type(item) for item in value}
    return len(item_types) == 1 and item_types <= {str, int, float, (str, str)}
