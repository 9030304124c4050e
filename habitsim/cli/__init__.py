"""The command line: arguments in, a call to the function of the same name, messages out."""

import codecs
import gc
import io
import os
import sys
from typing import Annotated, Any

import typer

import habitsim
from habitsim.cli.commands import app
from habitsim.errors import HabitsimError


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Simulate animal learning experiments with virtual rats."""
    if version:
        print(habitsim.__version__)
        raise typer.Exit


def main() -> None:
    """The ``habitsim`` program."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting its threads costs more than our small arrays gain
    gc.set_threshold(50_000, 20, 2)  # with the default, collecting during imports and at exit takes about a second
    codecs.register_error("habitsim", _spelled_out)
    for stream in (sys.stdout, sys.stderr):  # on Windows, output sent to a file has a narrow encoding
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="habitsim")
    try:
        execute(sys.argv[1:])
    finally:
        gc.freeze()


def _spelled_out(error: Any) -> tuple[str, int]:
    text = error.object[error.start : error.end].replace("η", "eta_").replace("²", "2")
    return text.encode("ascii", "backslashreplace").decode(), error.end


def execute(arguments: list[str]) -> None:
    """Run a command. Bad input ends in one line on standard error."""
    command = typer.main.get_command(app)
    try:
        with command.make_context("habitsim", arguments or ["--help"]) as context:
            command.invoke(context)
    except typer.Exit as stop:
        sys.exit(stop.exit_code)
    except KeyboardInterrupt as error:
        _fail("Interrupted.", error, 130)
    except HabitsimError as error:
        _fail(f"Error: {error}", error, 1)
    except typer.TyperException as error:
        _fail(f"Error: {error.format_message()}", error, 2)
    except BrokenPipeError:
        sys.exit(1)


def _fail(message: str, error: BaseException, code: int) -> None:
    print(" ".join([*message.split(), *getattr(error, "__notes__", [])]), file=sys.stderr)
    sys.exit(code)
