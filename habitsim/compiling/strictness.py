"""Refuses a user's function that would store a value in a narrower type, unless widening a field avoids that."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import ir

from habitsim.compiling.objects import ObjectType


class Retype(Exception):
    """The field in a slot is given values that need it to start as `convert(value)`."""

    def __init__(self, slot: int, convert: Callable[[Any], Any]) -> None:
        self.slot, self.convert = slot, convert


def lossy_step(blocks: dict[int, Any], kinds: dict[str, Any]) -> tuple[int, str] | None:
    """The line and reason of a step that would force a value into a narrower type. Raise `Retype` if that mends it."""
    fields: dict[str, tuple[ObjectType, str]] = {}  # the variables that hold one
    for step in (step for block in blocks.values() for step in block.body):
        value = getattr(step, "value", None)
        operation, field = getattr(value, "op", None), None
        if isinstance(step, ir.SetAttr) and isinstance(owner := kinds[step.target.name], ObjectType):
            field, held, given = (owner, step.attr), owner.attribute(step.attr), kinds[step.value.name]
        elif operation == "getattr" and isinstance(owner := kinds[step.value.value.name], ObjectType):
            field = fields[step.target.name] = owner, step.value.attr
            held, given = owner.attribute(step.value.attr), kinds[step.target.name]  # appending changes a list's type
            if not isinstance(held, types.List):
                continue
        elif isinstance(step, ir.SetItem | ir.StaticSetItem) or operation == "inplace_binop":
            target, source = (step.value.lhs, step.value.rhs) if operation else (step.target, step.value)
            if not isinstance(
                whole := kinds[target.name], (types.List, types.Array) if operation else (types.List, types.DictType)
            ):
                continue
            held, given = whole.value_type if isinstance(whole, types.DictType) else whole.dtype, kinds[source.name]
            given = (
                types.float64
                if operation and step.value.immutable_fn.__name__ == "truediv"
                else getattr(given, "dtype", given)
            )
            field = fields.get(target.name) if isinstance(whole, types.List) else None
            if not isinstance(held, types.Boolean | types.Integer) or isinstance(given, (type(held), types.Boolean)):
                continue
        else:
            if isinstance(step, ir.Assign) and isinstance(value, ir.Var) and value.name in fields:
                fields[step.target.name] = fields[value.name]
            continue
        given = types.unliteral(given)
        if field and (convert := _conversion(held, given)):
            raise Retype(field[0].survey.slots[field[0].number, field[1]], convert)
        if not _fits(given, held):
            name = field[1] if field else "an entry"
            return (
                step.loc.line,
                f"{name} starts as {_in_words(held)}, and is given {_in_words(given)}. Start it as that",
            )
    return None


def _conversion(held: Any, given: Any) -> Callable[[Any], Any] | None:
    if (held, given) in ((types.int64, types.float64), (types.List(types.int64), types.List(types.float64))):
        return lambda value: value * 1.0
    if isinstance(held, types.Array) and held.mutable and _fits(given, held.copy(readonly=True)) and not given.mutable:
        return _read_only
    return None


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def _fits(given: Any, held: Any) -> bool:
    if isinstance(given, types.BaseTuple) and isinstance(held, types.BaseTuple):
        return len(given) == len(held) and all(map(_fits, given, held, strict=True))
    if isinstance(given, types.List) and isinstance(held, types.List):
        return given.dtype == held.dtype
    if isinstance(given, types.Array) and isinstance(held, types.Array):
        return (given.dtype, given.ndim) == (held.dtype, held.ndim) and held.layout in ("A", given.layout)
    if held in (types.int64, types.float64) and isinstance(given, types.Boolean | types.Integer):
        return True
    return given == held or (held, given) == (types.float64, types.float32)


def _in_words(kind: Any) -> str:
    if isinstance(kind, types.Array):
        return f"a {kind.ndim}-D {'array' if kind.layout == 'C' else 'view'} of {kind.dtype}"
    names = {types.int64: "a whole number", types.float64: "a real number", types.boolean: "True or False"}
    return "an object" if isinstance(kind, ObjectType) else names.get(kind, str(kind))
