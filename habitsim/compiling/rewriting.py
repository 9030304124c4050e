"""Reads a function's bytecode, and rewrites the two idioms of ordinary classes that Numba cannot read."""

import dis
import functools
from types import CodeType
from typing import Any, NamedTuple

SELF = "."


class Reading(NamedTuple):
    """What a function mentions."""

    code: CodeType  # rewritten
    own: tuple[tuple[str, ...], ...]  # chains of attributes from its first argument: self.planner.beta
    others: frozenset[str]  # attributes of other variables
    globals: dict[str, set[str]]  # each with the attributes in its chains
    assigned: frozenset[str]
    inherited: tuple[str, ...]  # ``super().name`` has become ``self.<prefix>name``
    emptied: tuple[str, ...]  # ``self.name = []`` has become ``self.name = self.name * 0``, which has a type


@functools.lru_cache(maxsize=2048)
def read(code: CodeType, file: str, prefix: str) -> Reading:
    """`file` is the code's own: code objects from different files can be equal."""
    inherited: list[str] = []
    emptied: list[str] = []
    if "super" in code.co_names or any(each.opname == "BUILD_LIST" for each in list_instructions(code)):
        code = _rewritten(code, prefix, inherited, emptied)
    chains: list[list[str]] = [[""]]  # each starts with where it came from: SELF, a global, or "" for anything else
    assigned, named = set(), {name: set[str]() for name in code.co_freevars if name != "__class__"}
    for each in list_instructions(code):
        variable = each.argval[-1] if isinstance(each.argval, tuple) and "FAST" in each.opname else each.argval
        if each.is_jump_target:  # two ways lead here, with different objects
            chains.append([""])
        if each.opname in ("LOAD_ATTR", "STORE_ATTR"):
            chains[-1].append(variable)
        if each.opname == "STORE_ATTR":
            assigned.add(variable)
        if each.opname == "LOAD_GLOBAL" or (each.opname == "LOAD_DEREF" and variable in named):
            chains.append([variable])
            named.setdefault(variable, set())
        elif "LOAD_FAST" in each.opname and (variable,) == code.co_varnames[: min(code.co_argcount, 1)]:
            chains.append([SELF])
        elif each.opname not in ("LOAD_ATTR", "EXTENDED_ARG") and (each.opname, each.arg) != ("COPY", 1):
            chains.append([""])
    for start, *attributes in chains:
        named.get(start, set()).update(attributes)
    own = tuple(dict.fromkeys(tuple(chain[1:]) for chain in chains if chain[0] == SELF))
    others = frozenset(name for chain in chains if not chain[0] for name in chain[1:])
    return Reading(code, own, others, named, frozenset(assigned), (*inherited,), (*emptied,))


def list_instructions(code: CodeType) -> list[dis.Instruction]:
    """Those of `code` and of the functions that it defines."""
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*dis.get_instructions(code), *(instruction for each in inner for instruction in list_instructions(each))]


def _rewritten(code: CodeType, prefix: str, inherited: list[str], emptied: list[str]) -> CodeType:
    from bytecode import BinaryOp, Bytecode, CellVar, FreeVar, Instr

    program: Any = Bytecode.from_code(code)
    self_name = code.co_varnames[0] if code.co_argcount else ""
    load_self: Any = ("LOAD_DEREF", CellVar(self_name)) if self_name in code.co_cellvars else ("LOAD_FAST", self_name)
    for index in reversed(range(len(program))):
        window = [_describe_instruction(instruction) for instruction in program[index : index + 4]]
        match window:
            case [("LOAD_GLOBAL", (_, "super")), ("LOAD_DEREF", FreeVar()), _, ("LOAD_SUPER_ATTR", (is_call, _, name))]:
                inherited.append(name)
                replaced_count = 4
                replacement = [load_self, ("LOAD_ATTR", (is_call, prefix + name))]
            case [("BUILD_LIST", 0), owner, ("STORE_ATTR", name), *_] if owner == load_self:
                emptied.append(name)
                replaced_count = 1
                replacement = [load_self, ("LOAD_ATTR", (False, name)), ("LOAD_SMALL_INT", 0)]
                replacement.append(("BINARY_OP", BinaryOp.MULTIPLY))
            case _:
                continue
        location = program[index].location
        program[index : index + replaced_count] = [Instr(*parts, location=location) for parts in replacement]
    return program.to_code() if inherited or emptied else code


def _describe_instruction(instruction: Any) -> tuple[str, Any]:
    """Its name and argument, with a borrowed load as a plain one. A label has neither."""
    return getattr(instruction, "name", "").removesuffix("_BORROW"), getattr(instruction, "arg", None)
