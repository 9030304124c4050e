"""The commands, in the order of ``habitsim --help``."""

import inspect
from collections.abc import Callable
from typing import Any

from typer import Argument, Option, Typer

import habitsim
from habitsim.cli.options import SHARED, Input, pairs, repeated
from habitsim.cli.printing import print_result, print_table
from habitsim.shell import quote

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def command(names: str = "", **own: Input) -> Callable[[Callable[..., None]], None]:
    """Add a command with these inputs, in this order: its `own`, or else shared ones. It gets them as keywords."""
    inputs = {name: own.get(name) or SHARED[name] for name in names.split()}

    def add(body: Callable[..., None]) -> None:
        def call(**parsed: Any) -> None:
            body(**{name: each.convert(parsed[name]) for name, each in inputs.items()})

        parameters = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=each.declaration, annotation=each.type)
            for name, each in inputs.items()
        ]
        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        app.command(body.__name__.rstrip("_"), help=body.__doc__)(call)

    return add


@command(
    "paper out seed jobs overwrite",
    paper=Input(str, Argument(None, metavar="[devaluation|pit]", help="By default, both.")),
)
def reproduce(**inputs: Any) -> None:
    """Reproduce a paper's experiment, figures and statistics."""
    results = habitsim.reproduce(**inputs)
    for result in results.values() if isinstance(results, dict) else [results]:
        print_result(result, "verdicts", "claims")


@command("scenario model rats seed settings jobs cluster keep out overwrite resume")
def run(**inputs: Any) -> None:
    """Simulate an experiment, and save its tables and report."""
    print_result(habitsim.run(**inputs), "summary", "stats")


@command(
    "scenario vary model rats seed settings jobs cluster keep out overwrite resume",
    vary=pairs(
        "--vary", "NAME=VALUES", "A list (1,2,5), a range (0:1:5) or a log range (1e-9:1e-3:7:log).", required=True
    ),
)
def sweep(**inputs: Any) -> None:
    """Run an experiment over a grid of parameter values."""
    print_result(habitsim.sweep(**inputs), "summary")


@command(
    "scenario rats experiments model seed settings target level unit population jobs cluster out overwrite resume",
    rats=Input(str, Option("5,10,20,40", metavar="N1,N2,...", help="The sizes of group to try.")),
    experiments=Input(int, Option(200, help="Repeats of the experiment at each size.")),
    target=Input(float, Option(0.8, help="The power wanted.")),
    level=Input(float, Option(0.05, help="The significance level, two-sided.")),
    unit=Input(int, Option(1, help="Rats averaged into one score before testing.")),
)
def power(**inputs: Any) -> None:
    """Find how many rats each contrast needs."""
    print_result(habitsim.power(**inputs), "sizes")


@command(
    "model only scenario draws rats seed jobs cluster out overwrite resume",
    only=repeated("PHENOMENON", "Score only this phenomenon. Repeat it for more."),
    scenario=repeated("SCENARIO", "Score this scenario's phenomena, in place of the gallery's. Repeat it for more."),
    draws=Input(int, Option(25, help="Points in the typical ranges, for share_right.")),
    rats=Input(int, Option(256, help="The most rats in a group.")),
)
def scoreboard(**inputs: Any) -> None:
    """See which findings in animals each theory explains. By default, all the built-in theories."""
    print_result(habitsim.scoreboard(**inputs), "standings", *["cells"] * (len(inputs["model"] or ()) == 1))


@command("folder", folder=Input(str, Argument(metavar="DIR", help="A folder of results.")))
def report(folder: str) -> None:
    """Redraw a saved result's figures and report."""
    print_result(habitsim.report(folder), "none")


@command()
def list_() -> None:
    """List the built-in scenarios and models."""
    print_table(table := habitsim.list(), most=len(table))


@command("scenario model settings")
def describe(**inputs: Any) -> None:
    """Show a scenario's design, parameters and defaults."""
    print_result(habitsim.describe(**inputs))


@command("file", file=Input(str, Argument(metavar="FILE.py", help="The file to write.")))
def new(file: str) -> None:
    """Write a short working scenario to edit."""
    path = quote(habitsim.new(file))
    print(f"Wrote {path}. Edit it, then:\n  habitsim check {path}\n  habitsim run {path}")


@command("scenario model settings out overwrite")
def check(**inputs: Any) -> None:
    """Validate a scenario, and draw its task graph and timeline."""
    print_result(habitsim.check(**inputs), "design", "measures")


@command(
    "dataset out source",
    dataset=Input(
        str, Argument(metavar="DATASET", help="gradual-extinction, human-habit, human-pit, or another in the manual.")
    ),
    out=Input(str, Option("data", metavar="DIR", help="The folder in which it gets a folder of its own.")),
    source=Input(str, Option(None, metavar="DIR", help="Copy its files from this folder instead of downloading them.")),
)
def fetch(**inputs: Any) -> None:
    """Download a public data set from its authors."""
    print(*habitsim.fetch(**inputs), sep="\n")


@command(
    "scenario data model rats settings columns population seed jobs cluster out overwrite resume",
    rats=Input(int, Option(100, help="Simulated rats in each group.")),
)
def compare(**inputs: Any) -> None:
    """Set data beside each theory's simulated rats."""
    print_result(habitsim.compare(**inputs), "beside", "stats")


@command("scenario data model settings columns histories seed jobs cluster out overwrite resume")
def replay(**inputs: Any) -> None:
    """Drive a model with recorded data, for likelihoods and regressors."""
    print_result(habitsim.replay(**inputs))


@command(
    "scenario data model settings columns free also priors method pooled starts hierarchical by n_chains ess max_draws "
    "histories rats seed jobs cluster out overwrite resume",
    rats=Input(int, Option(None, help="For scores or group means: the rats to simulate in each group.")),
    pooled=Input(bool, Option(False, "--pooled", help="Fit one set of parameters to all subjects.")),
    hierarchical=Input(bool, Option(False, "--hierarchical", help="Fit the group and its subjects together.")),
    by=repeated("COLUMN", "A column of groups or numbers, whose effects a hierarchical fit estimates."),
    n_chains=Input(int, Option(None, help="Chains of a hierarchical fit. By default, 4.")),
    ess=Input(int, Option(None, help="The effective sample size that they must reach. By default, 400.")),
    max_draws=Input(int, Option(None, help="Draws in each chain before they have failed. By default, 50,000.")),
)
def fit(**inputs: Any) -> None:
    """Fit models to data, and compare them."""
    print_result(habitsim.fit(**inputs), "population" if inputs["hierarchical"] else "fits", "comparison")


@command(
    "scenario model rats settings free also priors method starts histories seed jobs cluster out overwrite resume",
    rats=Input(int, Option(None, help="Simulated subjects in each group. By default, about 40 in all.")),
)
def recover(**inputs: Any) -> None:
    """Simulate subjects with known parameters, and fit them again."""
    print_result(habitsim.recover(**inputs), "recovery", "confusion")


@command(
    "scenario model rat seed settings trial beside data columns port no_open",
    scenario=Input(
        str,
        Argument(
            None, metavar="[SCENARIO|DIR]", help="A built-in name, file.py, file.py:Class or a folder of results."
        ),
    ),
    model=Input(str, Option(None, "--model", metavar="MODEL", help="A built-in name or file.py:Class.")),
    rat=Input(str, Option(None, metavar="RAT", help="The rat's number, as in a batch, or a subject's name.")),
    beside=Input(str, Option(None, metavar="RAT|MODEL", help="Another rat's number or another model, side by side.")),
    data=Input(
        list[str],
        Option(None, metavar="FILE", help="Recorded subjects for the model to live through."),
        lambda files: files or None,
    ),
    seed=Input(int, Option(None, help="By default 0, or the seed of the results.")),
    trial=Input(int, Option(0, help="Open the page at this trial.")),
    port=Input(int, Option(8765, help="The port on 127.0.0.1, or 0 for any free one.")),
    no_open=Input(bool, Option(False, "--no-open", help="Print the address without opening a browser.")),
)
def view(no_open: bool, **inputs: Any) -> None:
    """Watch one rat think, on a live page in the browser."""
    habitsim.view(**inputs, open_browser=not no_open)
