"""Generates the machine code of a user's function, with its guards."""

from typing import Any

from numba import types
from numba.core import cgutils, ir
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

from habitsim.compiling.guards.base import Guard
from habitsim.compiling.guards.selection import select_entry_guards, select_guards


class GuardFailure(Exception):
    """Raised by machine code. `line_offset` counts from the function's first line, which is not in the cache key."""

    def __init__(self, reason: str, function_name: str, line_offset: int) -> None:
        super().__init__(reason)
        self.function_name = function_name
        self.line_offset = line_offset


class _GuardedLower(Lower):
    def lower_inst(self, statement: ir.Inst) -> None:
        guards = select_guards(statement, self.func_ir, self.fndesc.typemap, self.fndesc.calltypes)
        if statement is self.blocks[self.firstblk].body[0]:
            guards = select_entry_guards(self.func_ir.func_id.func.__code__) + guards
        for guard in guards:
            if not guard.reads_result:
                self._lower_guard(guard, statement)
        super().lower_inst(statement)
        for guard in guards:
            if guard.reads_result:
                self._lower_guard(guard, statement)

    def _lower_guard(self, guard: Guard, statement: ir.Inst) -> None:
        has_failed = cgutils.true_bit
        if guard.predicate:
            arguments = [self._load_operand(*operand) for operand in guard.operands]
            signature = types.boolean(*(operand.type for operand in guard.operands))
            has_failed = self.context.compile_internal(self.builder, guard.predicate, signature, arguments)
        code = self.func_ir.func_id.func.__code__
        line_offset = statement.loc.line - code.co_firstlineno
        # A comprehension has an implicit exception handler, which would replace the failure with an internal error.
        handler = self.builder.__dict__.pop("_in_try_block", None)
        with self.builder.if_then(has_failed, likely=False):
            self.return_exception(GuardFailure, (guard.reason, code.co_qualname, line_offset))
        if handler:
            self.builder._in_try_block = handler

    def _load_operand(self, variable: ir.Var, operand_type: Any) -> Any:
        value = self.loadvar(variable.name)
        variable_type = self.typeof(variable.name)
        if isinstance(variable_type, types.BoundFunction):  # its value is the receiver
            return value
        return self.context.cast(self.builder, value, variable_type, operand_type)


@register_pass(mutates_CFG=True, analysis_only=False)
class GuardedLowering(NativeLowering):
    _name = "habitsim_guarded_lowering"
    lowering_class = _GuardedLower
