"""Teaches Numba about surveyed objects.

During a call, the fields of all the objects lie side by side on the stack. Each object is a pointer to them, whose
type says which object it is. An array that no code assigns is held by Python, so its references are not counted.
"""

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.registry import cpu_target
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    overload,
    overload_attribute,
    overload_method,
    register_model,
)

from habitsim.compiling.marks import is_ours
from habitsim.compiling.survey import Survey
from habitsim.fingerprint import digest


class ObjectType(types.Type):
    """Each object of a survey has a subclass, which holds its methods."""

    survey: Survey
    number: int
    family: list[Any]

    def __init__(self, given: Any) -> None:
        self.given = given  # the fields as Python passes them, with arrays for lists
        self.fields = [types.List(kind.dtype) if at in self.survey.lists else kind for at, kind in enumerate(given)]
        super().__init__(f"{type(self).__name__}_{digest(str(given).encode())[:8]}")

    def attribute(self, name: str) -> Any:
        if (slot := self.survey.slots.get((self.number, name))) is not None:
            return self.fields[slot]
        number = self.survey.links.get((self.number, name))
        return None if number is None else self.family[number](self.given)


@functools.lru_cache(maxsize=8)
def _placed(kinds: tuple[Any, ...]) -> tuple[list[Any], list[int]]:
    """Each field's type in machine code, and the word at which it starts."""
    context = cpu_target.target_context
    held = [context.get_value_type(kind) for kind in kinds]
    words = {kind: -(-context.get_abi_sizeof(kind) // 8) for kind in held}
    return held, [0, *itertools.accumulate(map(words.__getitem__, held))]


class _Frame:
    """Generates the code that reads and writes the fields, and the values that they began with."""

    def __init__(self, context: Any, builder: Any, kind: ObjectType, pointer: Any = None) -> None:
        self.context, self.builder, self.kind = context, builder, kind
        self.types, self.offsets = _placed((*kind.fields, *kind.given))
        words = cgutils.intp_t
        self.start = (
            builder.bitcast(pointer, words.as_pointer())
            if pointer
            else cgutils.alloca_once(builder, words, self.offsets[-1])
        )

    def address(self, slot: int, given: bool = False) -> Any:
        at = slot + given * len(self.kind.fields)
        return self.builder.bitcast(
            cgutils.gep_inbounds(self.builder, self.start, self.offsets[at]), self.types[at].as_pointer()
        )

    def read(self, slot: int) -> Any:
        value = self.builder.load(self.address(slot))
        return impl_ret_borrowed(self.context, self.builder, self.kind.fields[slot], value)

    def write(self, slot: int, value: Any) -> None:
        """Takes over one reference to the value."""
        old = self.builder.load(self.address(slot))
        self.builder.store(value, self.address(slot))
        if self.context.enable_nrt:
            self.context.nrt.decref(self.builder, self.kind.fields[slot], old)

    def first_value(self, slot: int) -> Any:
        given, kind = self.kind.given[slot], self.kind.fields[slot]
        value = self.builder.load(self.address(slot, given=True))
        if slot in self.kind.survey.lists:
            return self._first_list(slot, self.context.make_array(given)(self.context, self.builder, value))
        return impl_ret_borrowed(self.context, self.builder, kind, value)

    def _first_list(self, slot: int, array: Any) -> Any:
        """A new list; or an earlier field's, if Python gave both the same one."""
        context, builder, given, kind = self.context, self.builder, self.kind.given[slot], self.kind.fields[slot]
        value = new = context.compile_internal(builder, lambda array: list(array), kind(given), [array._getvalue()])
        for earlier in (at for at in self.kind.survey.lists if at < slot and self.kind.fields[at] == kind):
            other = context.make_array(given)(context, builder, builder.load(self.address(earlier, given=True)))
            same = builder.icmp_unsigned("==", other.data, array.data)
            value = builder.select(same, builder.load(self.address(earlier)), value)
        context.nrt.incref(builder, kind, value)
        context.nrt.decref(builder, kind, new)
        return value

    def uncounted(self, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            at = self.context.data_model_manager[kind].get_field_position("meminfo")
            return self.builder.insert_value(value, value.type.elements[at](None), at)
        for at, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
            value = self.builder.insert_value(value, self.uncounted(member, self.builder.extract_value(value, at)), at)
        return value


@infer_getattr
class _Attributes(AttributeTemplate):
    key = ObjectType

    def generic_resolve(self, kind: ObjectType, name: str) -> Any:
        return kind.attribute(name)


@lower_getattr_generic(ObjectType)
def _get(context: Any, builder: Any, kind: ObjectType, pointer: Any, name: str) -> Any:
    slot = kind.survey.slots.get((kind.number, name))
    return pointer if slot is None else _Frame(context, builder, kind, pointer).read(slot)


@lower_setattr_generic(ObjectType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    kind, given = signature.args
    slot = kind.survey.slots[kind.number, name]
    value = context.cast(builder, arguments[1], given, kind.fields[slot])
    _Frame(context, builder, kind, arguments[0]).write(
        slot, impl_ret_borrowed(context, builder, kind.fields[slot], value)
    )


def declare(survey: Survey, key: str, options: dict[str, Any]) -> Any:
    """Register a survey's objects and functions. Return the function that turns its values into its root."""

    def for_(function: Any) -> dict[str, Any]:
        return options if is_ours(function) else options | {"error_model": "python"}  # dividing by 0 is an error

    family: list[Any] = []
    for number, cls in enumerate(survey.classes):
        known = {"survey": survey, "number": number, "family": family}
        family.append(type(f"{cls.__name__}_{number}_{key[:8]}", (ObjectType,), known))
        register_model(family[-1])(models.OpaqueModel)
    for place, function in enumerate(survey.copies.values()):
        function.__qualname__ = f"{function.__name__}_{place}_{key[:8]}"
        overload(function, jit_options=for_(function), strict=False)(_implemented_by(function))
    for (number, name), member in survey.methods.items():
        if isinstance(member, property):
            overload_attribute(family[number], name, jit_options=for_(member.fget))(_implemented_by(member.fget))
        else:
            method = _ignoring_self(member.__func__) if isinstance(member, staticmethod) else member
            overload_method(family[number], name, jit_options=for_(method), strict=False)(_implemented_by(method))

    @intrinsic
    def opened(typing_context: Any, values: Any) -> Any:
        root = family[0](values)

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            frame = _Frame(context, builder, root)
            for slot, kind in enumerate(values):
                value = builder.extract_value(arguments[0], slot)
                if slot in survey.changing:
                    builder.store(value, frame.address(slot, given=True))
                value = frame.first_value(slot) if slot in survey.changing else frame.uncounted(kind, value)
                builder.store(value, frame.address(slot))
            return builder.bitcast(frame.start, cgutils.voidptr_t)

        return root(values), generate

    return opened


@intrinsic
def closed(typing_context: Any, root: ObjectType) -> Any:
    """The last values of the fields that can change."""
    kind = types.Tuple([root.fields[slot] for slot in root.survey.changing])

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        frame = _Frame(context, builder, root, arguments[0])
        return context.make_tuple(builder, kind, [builder.load(frame.address(slot)) for slot in root.survey.changing])

    return kind(root), generate


@intrinsic
def rewind(typing_context: Any, root: ObjectType, reals: Any, copies: Any) -> Any:
    """Give every field its first value again, but each real number the entry of `reals` for its slot.

    `copies` has a row for each stretch of memory to restore: its address, the address of its copy, and its size.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        frame = _Frame(context, builder, root, arguments[0])
        numbers, table = (
            context.make_array(k)(context, builder, a) for k, a in zip((reals, copies), arguments[1:], strict=True)
        )
        for slot, kind in enumerate(root.fields):
            if kind == types.float64:
                frame.write(slot, builder.load(cgutils.gep(builder, numbers.data, slot)))
            elif slot in root.survey.changing:
                frame.write(slot, frame.first_value(slot))
        with cgutils.for_range(builder, builder.extract_value(table.shape, 0)) as loop:
            row = builder.gep(table.data, [builder.mul(loop.index, loop.index.type(3))])
            target, source, size = (builder.load(cgutils.gep(builder, row, column)) for column in range(3))
            cgutils.raw_memcpy(builder, *(builder.inttoptr(at, cgutils.voidptr_t) for at in (target, source)), size, 1)

    return types.none(root, reals, copies), generate


@overload(operator.getitem, jit_options={"boundscheck": True}, strict=False)
def _get_by_list(array: Any, places: Any) -> Any:
    if isinstance(array, types.Array) and isinstance(places, types.List):
        return lambda array, places: array[np.array(places)]
    return None


@overload(operator.setitem, jit_options={"boundscheck": True})
def _set_by_list(array: Any, places: Any, value: Any) -> Any:
    def one_by_one(array: Any, places: Any, value: Any) -> None:
        for place in places:
            array[place] = value

    def together(array: Any, places: Any, value: Any) -> None:
        array[np.array(places)] = value

    if isinstance(array, types.Array) and isinstance(places, types.List) and isinstance(places.dtype, types.Integer):
        return one_by_one if isinstance(value, types.Number | types.Boolean) else together
    return None


def _implemented_by(function: Any) -> Callable[..., Any]:
    return functools.wraps(function)(lambda *args, **kwargs: function)


def _ignoring_self(function: Any) -> Callable[..., Any]:
    return lambda self, *arguments: function(*arguments)
