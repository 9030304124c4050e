"""Chooses the guards for each statement of a user's typed function."""

import operator
import random
from collections.abc import Iterator
from types import CodeType
from typing import Any

import numpy as np
from numba import types
from numba.core import ir

from habitsim.compiling.guards.base import (
    NARROW_ARITHMETIC,
    Guard,
    Operand,
    get_element_type,
    unwrap_type,
)
from habitsim.compiling.guards.calls import (
    guard_array_function,
    guard_distribution,
    guard_library_call,
)
from habitsim.compiling.guards.operators import (
    IN_PLACE_OPERATORS,
    guard_operator,
    guard_ufunc,
)
from habitsim.compiling.guards.stores import guard_conversion, guard_index, guard_store, guard_widening
from habitsim.compiling.guards.verified import GENERATOR_METHODS, VERIFIED_CALLS
from habitsim.compiling.objects import ObjectType
from habitsim.compiling.passes import list_reads
from habitsim.compiling.rewriting import list_instructions
from habitsim.compiling.survey import is_surveyed_copy


def select_guards(statement: ir.Inst, function_ir: Any, typemap: dict[str, Any], calltypes: Any) -> list[Guard]:
    """The guards of one statement."""
    return list(_GuardSelector(function_ir, typemap, calltypes).visit_statement(statement))


def select_entry_guards(code: CodeType) -> list[Guard]:
    """The guards of a whole function. An exception handler would catch the failures of other guards."""
    if any(instruction.opname == "PUSH_EXC_INFO" for instruction in list_instructions(code)):
        return [Guard("compiled code cannot catch the exceptions that Python would")]
    return []


class _GuardSelector:
    def __init__(self, function_ir: Any, typemap: dict[str, Any], calltypes: Any) -> None:
        self.function_ir = function_ir
        self.typemap = typemap
        self.calltypes = calltypes

    def get_operand(self, variable: ir.Var) -> Operand:
        return Operand(variable, unwrap_type(self.typemap[variable.name]))

    def visit_statement(self, statement: ir.Inst) -> Iterator[Guard]:
        if isinstance(statement, ir.SetAttr):
            owner = self.get_operand(statement.target).type
            if isinstance(owner, ObjectType):
                yield from guard_widening(self.get_operand(statement.value).type, owner.attribute(statement.attr))
        elif isinstance(statement, ir.SetItem | ir.StaticSetItem):
            container = self.get_operand(statement.target)
            index = statement.index if isinstance(statement, ir.SetItem) else statement.index_var
            if index is not None:
                yield from guard_index(container, self.get_operand(index))
            yield from guard_store(container, self.get_operand(statement.value))
        elif isinstance(statement, ir.Assign):
            result = self.get_operand(statement.target)
            element_type = get_element_type(result.type)
            if element_type == types.float32 or isinstance(element_type, types.Complex):
                yield Guard(NARROW_ARITHMETIC.format(element_type))
            if isinstance(result.type, types.DictType) and isinstance(result.type.key_type, types.Float):
                yield Guard("compiled code tells the keys 0.0 and -0.0 apart. Use integer keys")
            if isinstance(result.type, types.Set):
                yield Guard("a set has another order in compiled code. Use a list")
            if isinstance(statement.value, ir.Var):
                yield from guard_widening(self.get_operand(statement.value).type, result.type)
            elif isinstance(statement.value, ir.Expr):
                yield from self.visit_expression(statement.value, result)

    def visit_expression(self, expression: ir.Expr, result: Operand) -> Iterator[Guard]:
        match expression.op:
            case "binop" | "inplace_binop":
                operands = [self.get_operand(expression.lhs), self.get_operand(expression.rhs)]
                if self.is_narrow_update(expression, operands, result):
                    narrow_type = min((operand.type for operand in operands), key=lambda type_: type_.bitwidth)
                    for operand in (*operands, result):
                        for guard in guard_conversion(operand, narrow_type):
                            yield guard._replace(reads_result=operand is result)
                else:
                    yield from guard_operator(expression.fn, operands, result)
            case "unary":
                yield from guard_operator(expression.fn, [self.get_operand(expression.value)], result)
            case "call":
                yield from self.visit_call(expression, result)
            case "getitem" | "static_getitem":
                index = expression.index if expression.op == "getitem" else expression.index_var
                if index is not None:
                    yield from guard_index(self.get_operand(expression.value), self.get_operand(index))
            case "cast":  # of a return value
                yield from guard_widening(self.get_operand(expression.value).type, result.type)
            case "build_list":
                for item in expression.items:
                    yield from guard_widening(self.get_operand(item).type, get_element_type(result.type))

    def is_narrow_update(self, expression: ir.Expr, operands: list[Operand], result: Operand) -> bool:
        """Whether it is as in ``counts[index] += 1`` on an array of narrow integers, which a range check covers."""
        if IN_PLACE_OPERATORS.get(expression.fn, expression.fn) not in (operator.add, operator.sub):
            return False
        if result.type != types.int64 or not all(isinstance(operand.type, types.Integer) for operand in operands):
            return False
        if all(operand.type.bitwidth == 64 for operand in operands):
            return False
        statements = (statement for block in self.function_ir.blocks.values() for statement in block.body)
        return all(
            isinstance(statement, ir.SetItem | ir.StaticSetItem)
            and isinstance(self.typemap[statement.target.name], types.Array)
            for statement in statements
            if result.variable.name in list_reads(statement)
        )

    def visit_call(self, call: ir.Expr, result: Operand) -> Iterator[Guard]:
        callee_type = self.typemap[call.func.name]
        function = getattr(callee_type, "typing_key", None)
        operands = [self.get_operand(variable) for variable in (*call.args, *dict(call.kws).values())]
        if isinstance(callee_type, types.BoundFunction):
            if isinstance(callee_type.this, ObjectType | types.UnicodeType | types.StringLiteral):
                return
            name = getattr(self.function_ir.get_definition(call.func), "attr", "")
            operands.insert(0, Operand(call.func, callee_type.this))
        elif isinstance(callee_type, types.NumberClass):
            name = "int" if isinstance(callee_type.instance_type, types.Integer) else "float"
        elif is_surveyed_copy(function) or isinstance(callee_type, types.NamedTupleClass):
            return
        else:
            name = getattr(function, "__name__", "")
        module = getattr(function, "__module__", None) or ""

        if isinstance(callee_type, types.Dispatcher) or any(_is_callback(operand.type) for operand in operands):
            yield Guard("a function is passed as an argument")
        elif module.startswith(("numba.", "habitsim.")):  # an intrinsic, or a call that a compiler pass added
            return
        elif isinstance(getattr(function, "__self__", None), random.Random | np.random.RandomState):
            yield Guard("compiled code has its own global random generator. Use self.rng")
        elif call.vararg:
            yield Guard(f"{name} is called with *arguments")
        elif function is pow or module == "_operator":
            yield from guard_operator(operator.pow if function is pow else function, operands, result)
        elif isinstance(function, np.ufunc):
            yield from guard_ufunc(function, operands, result)
        elif operands and isinstance(operands[0].type, types.NumPyRandomGeneratorType) and name in GENERATOR_METHODS:
            arguments = dict(zip(GENERATOR_METHODS[name], call.args, strict=False)) | dict(call.kws)
            yield from guard_distribution(name, {key: self.get_operand(value) for key, value in arguments.items()})
        elif name not in VERIFIED_CALLS:
            yield Guard(f"Numba's {name} is not known to give Python's result")
        elif operands:
            yield from guard_library_call(function, name, operands, result)
            yield from guard_array_function(name, operands, result)
            for variable, parameter_type in zip(call.args, self.calltypes[call].args, strict=False):
                if self.get_operand(variable).type == types.float64 and isinstance(parameter_type, types.Integer):
                    yield Guard(f"{name} is given a float for an integer")


def _is_callback(numba_type: Any) -> bool:
    """A function as a value, other than a type that stands for a dtype."""
    is_function = isinstance(numba_type, types.Dispatcher | types.Function | types.MakeFunctionLiteral)
    return is_function and getattr(numba_type, "typing_key", None) not in (int, float, bool, complex)
