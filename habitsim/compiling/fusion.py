"""Lets Numba fuse a user's array operations into one loop, where that cannot change the result."""

import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import ir
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NopythonRewrites

from habitsim.compiling.guards.selection import select_guards
from habitsim.compiling.objects import ObjectType
from habitsim.compiling.passes import list_reads
from habitsim.compiling.survey import is_surveyed_copy

FUSIBLE_OPERATORS = {operator.add, operator.sub, operator.mul, operator.truediv, operator.neg}


@register_pass(mutates_CFG=True, analysis_only=False)
class SafeFusion(NopythonRewrites):
    """A fused loop follows the rules for scalars, has no guards, and reads its operands only at its last operation."""

    _name = "habitsim_safe_fusion"

    def run_pass(self, state: Any) -> bool:
        if all(_is_fusible(block, state) for block in state.func_ir.blocks.values()):
            return bool(super().run_pass(state))
        return False


def _is_fusible(block: ir.Block, state: Any) -> bool:
    """Whether its array operations are plain float64 ones, and no user's function runs between two of them."""
    unread_temporaries: set[str] = set()
    for statement in block.find_insts(ir.Assign):
        unread_temporaries.difference_update(list_reads(statement))
        operation = getattr(statement.value, "op", None)
        callee_type = state.typemap[statement.value.func.name] if operation == "call" else None
        function = getattr(callee_type, "typing_key", None)
        result_type = state.typemap[statement.target.name]
        if is_surveyed_copy(function) or isinstance(getattr(callee_type, "this", None), ObjectType):
            if unread_temporaries:
                return False
        elif isinstance(result_type, types.Array) and (
            operation in ("binop", "unary") or isinstance(function, np.ufunc)
        ):
            if result_type.dtype != types.float64 or (not function and statement.value.fn not in FUSIBLE_OPERATORS):
                return False
            if function and len(statement.value.args) > function.nin:  # it writes into its last argument
                return False
            if select_guards(statement, state.func_ir, state.typemap, state.calltypes):
                return False
            if statement.target.is_temp:
                unread_temporaries.add(statement.target.name)
    return True
