"""Compiler passes that give a user's function Python's meaning before its types are inferred."""

from typing import Any

import numpy as np
from numba import types
from numba.core import analysis, ir, ir_utils
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.extending import overload, register_jitable

from habitsim.compiling.rewriting import list_instructions


@register_jitable
def _require_bound(is_bound: bool) -> None:
    if not is_bound:
        raise UnboundLocalError("a local variable is read before it is assigned")


@register_pass(mutates_CFG=False, analysis_only=False)
class GuardUnboundLocals(FunctionPass):
    """Numba reads an unassigned local as 0. This gives a flag to each local that is live on entry, and checks it."""

    _name = "habitsim_guard_unbound_locals"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        entry = blocks[min(blocks)]
        flags = {name: entry.scope.redefine(f"{name}_is_bound", entry.loc) for name in _find_live_on_entry(blocks)}
        if not flags:
            return False
        # A comprehension saves and restores any local with its loop variable's name, even an unbound one.
        saved_locals = {
            (instruction.argval, instruction.line_number)
            for instruction in list_instructions(state.func_id.func.__code__)
            if instruction.opname == "LOAD_FAST_AND_CLEAR"
        }
        for block in blocks.values():
            statements = block.body
            block.body = []
            for statement in statements:
                target = statement.target.name if isinstance(statement, ir.Assign) else None
                for name in sorted(flags.keys() & list_reads(statement)):
                    if (name, statement.loc.line) not in saved_locals:
                        unused = block.scope.make_temp(statement.loc)
                        block.body += _build_call(_require_bound, flags[name], unused, block.scope, statement.loc)
                block.body.append(statement)
                if target in flags:
                    block.body.append(ir.Assign(ir.Const(True, statement.loc), flags[target], statement.loc))
        entry.body[:0] = [ir.Assign(ir.Const(False, entry.loc), flag, entry.loc) for flag in flags.values()]
        state.func_ir._definitions = ir_utils.build_definitions(blocks)
        return True


def _find_live_on_entry(blocks: dict[int, ir.Block]) -> list[str]:
    """The variables that some path reads before it assigns them."""
    uses, definitions = analysis.compute_use_defs(blocks)
    live_variables = {label: set(uses[label]) for label in blocks}
    has_changed = True
    while has_changed:
        has_changed = False
        for label, block in blocks.items():
            for successor in block.terminator.get_targets():
                if added := live_variables[successor] - definitions[label] - live_variables[label]:
                    live_variables[label] |= added
                    has_changed = True
    return sorted(live_variables[min(blocks)])


def list_reads(statement: ir.Inst) -> list[str]:
    """The names of the variables that it reads."""
    source = statement.value if isinstance(statement, ir.Assign) else statement
    if isinstance(source, ir.Var):
        return [source.name]
    return [variable.name for variable in source.list_vars()] if isinstance(source, ir.Inst) else []


def widen_integer(value: Any) -> Any:
    """Stands for the identity on all but integers of under 64 bits, which become int64."""


@overload(widen_integer, strict=False)
def _select_widening(value: Any) -> Any:
    if isinstance(value, types.Integer) and value.bitwidth < 64:
        return lambda value: np.int64(value)
    return lambda value: value


@register_pass(mutates_CFG=False, analysis_only=False)
class WidenIntCalls(FunctionPass):
    """Numba's ``int`` keeps an integer's width. This wraps each call of it in `widen_integer`."""

    _name = "habitsim_widen_int_calls"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in list(block.find_insts(ir.Assign)):
                if getattr(statement.value, "op", None) != "call":
                    continue
                callee = ir_utils.guard(ir_utils.get_definition, state.func_ir, statement.value.func)
                if isinstance(callee, ir.Global) and callee.value is int:
                    narrow = block.scope.make_temp(statement.loc)
                    index = next(index for index, other in enumerate(block.body) if other is statement)
                    widening = _build_call(widen_integer, narrow, statement.target, block.scope, statement.loc)
                    block.body[index : index + 1] = [ir.Assign(statement.value, narrow, statement.loc), *widening]
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True


def _build_call(function: Any, argument: ir.Var, target: ir.Var, scope: ir.Scope, location: ir.Loc) -> list[ir.Assign]:
    """The statements of ``target = function(argument)``."""
    callee = scope.make_temp(location)
    return [
        ir.Assign(ir.Global(function.__name__, function, location), callee, location),
        ir.Assign(ir.Expr.call(callee, [argument], (), location), target, location),
    ]
