"""How each function of a survey is compiled, and how a user is told that one of theirs cannot be."""

import copy
import gc
import re
import warnings
from typing import Any

from numba import types
from numba.core import codegen, compiler, config, ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import NumbaError, NumbaPerformanceWarning, UnsupportedBytecodeError
from numba.core.typed_passes import NativeLowering, NopythonRewrites, PreLowerStripPhis
from numba.core.untyped_passes import InlineClosureLikes

from habitsim.compiling.fusion import SafeFusion
from habitsim.compiling.lowering import GuardedLowering
from habitsim.compiling.marks import is_ours
from habitsim.compiling.passes import GuardUnboundLocals, WidenIntCalls
from habitsim.compiling.strictness import Retype, lossy_step
from habitsim.errors import HabitsimError, Placed


class _LinkedOnly(codegen.JITCodeLibrary):
    """Code that is optimised once, as part of its caller. Numba would make machine code at every level of calls."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def finalize(self) -> None:
        self.called: list[Any] = self._linking_libraries[:]
        self._linking_libraries.clear()
        super().finalize()

    def _get_module_for_linking(self) -> Any:
        """With all that it calls, each linked once. Numba would link them again at every level."""
        libraries: list[Any] = [self]
        for library in libraries:  # it grows
            libraries += [each for each in dict.fromkeys(getattr(library, "called", ())) if each not in libraries]
        own: Any = self._final_module
        self._final_module: Any = own.clone()
        # Numba's own come last, since a function of theirs is kept only if something already calls it.
        for library in sorted(libraries[1:], key=lambda each: not isinstance(each, _LinkedOnly)):
            is_bare = isinstance(library, _LinkedOnly)
            self._final_module.link_in(library._final_module if is_bare else library._get_module_for_linking(), True)
        try:
            return super()._get_module_for_linking()
        finally:
            self._final_module = own

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True
        self._codegen: Any = copy.copy(self._codegen)
        self._codegen.set_env = lambda name, environment: None


class Pipeline(compiler.Compiler):
    """Numba's own, made quicker, and stricter with a user's functions."""

    def compile_extra(self, function: Any) -> Any:
        if "print" not in function.__code__.co_names:  # it needs Python objects, which live beside the machine code
            self.state.library = _LinkedOnly(self.state.targetctx.codegen(), function.__qualname__)
        if is_ours(function):
            return super().compile_extra(function)
        try:
            return super().compile_extra(function)
        except (NumbaError, UnsupportedBytecodeError) as error:
            in_text = re.findall(r"Raised from .*\((\d+)|$", str(error))[0]
            raise refusal(function, getattr(getattr(error, "loc", None), "line", in_text), cause(error)) from None
        except Retype, HabitsimError:  # from a function that this one calls
            raise
        except Exception:  # not a located error, so that Python gets to explain
            raise HabitsimError(str(refusal(function, None, "Numba fails on it"))) from None
        finally:
            if self.state.typemap and (loss := lossy_step(self.state.func_ir.blocks, self.state.typemap)):
                raise refusal(function, *loss) from None

    def define_pipelines(self) -> list[Any]:
        (passes,) = super().define_pipelines()
        if not is_ours(self.state.func_id.func):
            passes.add_pass_after(GuardUnboundLocals, InlineClosureLikes)
            passes.add_pass_after(WidenIntCalls, GuardUnboundLocals)
            replacements = {NativeLowering: GuardedLowering, NopythonRewrites: SafeFusion}
            passes.passes = [(replacements.get(stock, stock), description) for stock, description in passes.passes]
            passes.finalize()
        return [passes]


def entry_pipeline(vectorise: bool) -> type:
    """For the function that Python calls, where all the machine code is made."""

    def compile_extra(self: Any, function: Any) -> Any:
        collecting, usual, config.LOOP_VECTORIZE = gc.isenabled(), config.LOOP_VECTORIZE, vectorise
        gc.disable()  # it would take a tenth of the time
        try:
            with warnings.catch_warnings(action="ignore", category=NumbaPerformanceWarning):
                return compiler.Compiler.compile_extra(self, function)
        finally:
            config.LOOP_VECTORIZE = usual
            if collecting:
                gc.enable()

    return type("Entry", (compiler.Compiler,), {"compile_extra": compile_extra})


@register_pass(mutates_CFG=False, analysis_only=True)
class _DropWhatOursNeverNeeds(FunctionPass):
    """Our own code has no negative indices but constant ones, and most of it makes no arrays."""

    _name = "habitsim_drop_what_ours_never_needs"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for step, call in list(state.calltypes.items()):
            indexes = isinstance(step, ir.SetItem) or getattr(step, "op", None) == "getitem"
            if indexes and call and isinstance(call.args[0], types.Array):
                del state.calltypes[step]
                state.calltypes[step] = call.replace(args=(call.args[0], _unsigned(call.args[1]), *call.args[2:]))
        if not state.pipeline.allocates:  # then there are no references to count
            state.targetctx = state.targetctx.subtarget(enable_nrt=False)
        return False


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.Tuple([_unsigned(each) for each in index])
    return types.uintp if isinstance(index, types.Integer) and not isinstance(index, types.Literal) else index


def built_in_pipeline(allocates: bool) -> type:
    """For a program with no user's code in it. It gives the same results as `Pipeline`, a third quicker."""

    def define_pipelines(self: Any) -> list[Any]:
        (passes,) = Pipeline.define_pipelines(self)
        passes.add_pass_after(_DropWhatOursNeverNeeds, PreLowerStripPhis)
        passes.finalize()
        return [passes]

    return type("BuiltIn", (Pipeline,), {"allocates": allocates, "define_pipelines": define_pipelines})


def refusal(function: Any, line: object, reason: str) -> Placed:
    code = function.__code__
    return Placed(
        f"{code.co_filename}, line {line or code.co_firstlineno}: {code.co_name} cannot be compiled: {reason}. "
        "Without @hs.compiled it runs as Python."
    )


def cause(error: Exception) -> str:
    """The gist of Numba's message."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    if field := re.search(
        r"(?:Unknown attribute '(\w+)' of type |setattr: \()\w+_\d+_[0-9a-f]{8}_\w+(?:\)\.(\w+))?", text
    ):
        return f"{field[1] or field[2]} is not a number, an array or a list of numbers that setup made"
    if "readonly array" in text and re.search("setitem|read-only|Cannot modify", text):
        return "it writes into a read-only array, such as the trial's. Change a copy"
    lines = [line.strip(" .:>-") for line in text.splitlines() if line.strip()]
    lines = [line for line in lines if not line.startswith(("Failed in", "Resolution failure"))] + ["", ""]
    if lines[0].startswith("No implementation of function"):
        call = re.sub(r"_\d+_[0-9a-f]{8}(_[0-9a-f]{8})?", "", lines[1])
        return f"Numba cannot do {call}"[:200]
    return lines[0].partition(". Raised from")[0][:200]
