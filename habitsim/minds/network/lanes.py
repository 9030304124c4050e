"""Arithmetic on one number from each of `LANES` particles at once, for compiled code.

``load(table, row)`` gives a row of a table as one value that takes ``+ - * /`` and stays in the processor's vector
registers, where a loop over the particles would write every intermediate result to memory.
Each lane gets ordinary double precision arithmetic, so a particle's result does not depend on its neighbours.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from habitsim import compiled

LANES = 64
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_TABLE = types.Array(types.float64, 2, "C")


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def lane_table(*shape: int, fill: float = 1.0) -> np.ndarray:
    """An array with `LANES` columns, whose rows start on cache lines for speed."""
    size = math.prod(shape) * LANES
    memory = np.full(size + 8, fill)
    return memory[-memory.ctypes.data // 8 % 8 :][:size].reshape(*shape, LANES)


def _address(context: Any, builder: Any, table: Any, row: Any) -> Any:
    array = context.make_array(_TABLE)(context, builder, table)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, row, builder.extract_value(array.shape, 0))
    return builder.bitcast(builder.gep(array.data, [builder.mul(row, row.type(LANES))]), _VECTOR.as_pointer())


def _make_intrinsic(python_version: Callable[..., Any]) -> Callable[[Any], Any]:
    """Numba's `intrinsic`, which is replaced by `python_version` where NUMBA_DISABLE_JIT is set."""
    return (lambda definition: python_version) if config.DISABLE_JIT else intrinsic


@_make_intrinsic(lambda table, row: table[row].copy())
def load(typing_context: Any, table: Any, row: Any) -> Any:
    """A row of a `lane_table`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, *arguments), align=8)

    return _LANES(_TABLE, types.intp), generate


@_make_intrinsic(operator.setitem)
def store(typing_context: Any, table: Any, row: Any, value: Any) -> Any:
    """Write a row of a `lane_table`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, *arguments[:2]), align=8)

    return types.none(_TABLE, types.intp, _LANES), generate


@_make_intrinsic(lambda number: np.full(LANES, number))
def each(typing_context: Any, number: Any) -> Any:
    """The same number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _LANES(types.float64), generate


@compiled
def add_to(table: np.ndarray, row: int, value: Any) -> None:
    store(table, row, load(table, row) + value)


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda context: lambda left, right: _LANES if left == right == _LANES else None)
    lower_builtin(operation, _LanesType, _LanesType)(
        lambda context, builder, signature, pair: getattr(builder, instruction)(*pair)
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
