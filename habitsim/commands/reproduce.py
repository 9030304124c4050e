"""Reproduce the papers."""

from __future__ import annotations  # so that inspect.signature needs no TYPE_CHECKING import

import pkgutil
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from habitsim import limits
from habitsim.design.parameters import whole_number
from habitsim.errors import require
from habitsim.runs.folder import Out, Output, claim, resolve
from habitsim.runs.workers import Workers

if TYPE_CHECKING:  # a worker can start while the simulator is still loading
    from habitsim.commands.result import Result

PAPERS = {  # each is a function of (seed, workers) that returns a Result
    "devaluation": "habitsim.commands.papers.devaluation:reproduce",
    "pit": "habitsim.commands.papers.pit:reproduce",
}


def reproduce(
    paper: str | None = None, out: Out = None, *, seed: int = 0, overwrite: bool = False, jobs: int | None = None
) -> Result | dict[str, Result]:
    """Run a paper's experiment, and set the results beside the paper's.

    With no `paper`, run each into its own subfolder of `out`, and return the results by name.
    """
    seed, workers = whole_number("seed", seed, 0, limits.SEED), Workers(jobs)
    if paper is not None:
        require("paper", paper, PAPERS)
    root = resolve(out, "reproduce" if paper is None else f"reproduce-{paper}")
    places = {paper: root} if paper else {name: root and root / name for name in PAPERS}
    with ExitStack() as stack:
        folders = {name: stack.enter_context(claim(Output(places[name], overwrite), name)) for name in places}
        *others, last = places  # the others are run, and then drawn, on a spare core
        running = {name: workers.later(stack, partial(_run, name, seed, Workers(1))) for name in others}
        own = _run(last, seed, workers)
        drawing = {name: workers.later(stack, partial(running[name]().publish, folders[name])) for name in others}
        own.publish(folders[last])
        results = {name: result() for name, result in drawing.items()} | {last: own}
    return results[paper] if paper else results


def _run(paper: str, seed: int, workers: Workers) -> Result:
    return pkgutil.resolve_name(PAPERS[paper])(seed, workers)
