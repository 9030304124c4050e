"""Why the rat would do what it would do: a line for its next trial, and for each of the experiment's tests.

A theory gives the *reason*: the beliefs behind its values. It must first check, with `accounts_for`, that they add up
to the values that the rat really has. So a subclass that chooses in another way is never given its parent's reasons.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from markupsafe import Markup

from habitsim import Model, Vigour
from habitsim.analysis.answers import named
from habitsim.display.text import words
from habitsim.viewer.drawing import bold, joined, listed, percent, signed, tag
from habitsim.viewer.moment import Moment, Probe
from habitsim.viewer.panels import panel

Reason = Callable[[Probe], Markup | None]


@panel(Model, "Explanation", "story")
def explanation(moment: Moment) -> Markup:
    return story(moment)


def story(moment: Moment, overview: object = "", reason: Reason = lambda probe: None) -> Markup:
    """Situations that have one explanation share a line."""

    def line(probe: Probe) -> Markup:
        return joined(*filter(None, [reason(probe), _conclusion(probe)]), between=" ")

    lines: dict[Markup, list[str]] = {}
    tests = {name: line(probe) for name, probe in moment.tests.items()}
    if moment.upcoming:
        name = words(moment.subject.blueprint.labels[moment.life.kinds[moment.trial]][1])
        lines[text := line(moment.upcoming)] = [f"next trial ({name})"]
        tests = {each: own for each, own in tests.items() if (each, own) != (name, text)}
    for name, text in tests.items():
        lines.setdefault(text, []).append(name)
    told = (tag("p", tag("strong", named(names, len(names)), ":"), " ", text) for text, names in lines.items())
    return joined(tag("p", overview) if overview else "", *told)


def accounts_for(probe: Probe, values: np.ndarray) -> bool:
    """Whether these values, one for each of the task's moves, are those by which the rat weighed its options."""
    return agree(values[probe.moves], probe.mind.values[probe.moves])


def agree(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.allclose(first, second, 1e-4, 1e-4))


def contenders(probe: Probe) -> list[int]:
    """The two likeliest moves. Where vigour is the rule, doing nothing is what is left over, and is not weighed."""
    moves, layout = probe.moves[np.argsort(-probe.probabilities, kind="stable")].tolist(), probe.subject.layout
    if issubclass(probe.mind.parts.get("response_rule", object), Vigour):
        moves = [move for move in moves if layout.moves[move][1] != layout.passive] or moves
    return moves[:2]


def action(probe: Probe, move: int) -> Markup:
    layout = probe.subject.layout
    return joined("this trial") if move == layout.pavlovian else bold(layout.moves[move][1])


def valued(probe: Probe, values: np.ndarray) -> Markup:
    """Such as "press at +0.80 and wait at +0.10"."""
    return listed([joined(action(probe, move), " at ", signed(values[move])) for move in contenders(probe)])


def treatments(mind: Any, names: Iterable[str]) -> list[str]:
    """Parameters that a group or a phase has changed, as the mind now has them."""
    return [f"{words(name)} at {words(getattr(mind, name))}" for name in names]


def _conclusion(probe: Probe) -> Markup:
    moves, values, layout = contenders(probe), probe.mind.values, probe.subject.layout
    best, chances = moves[0], dict(zip(probe.moves.tolist(), probe.probabilities, strict=True))
    has_values = not np.isnan(values[moves]).any()
    if best == layout.pavlovian:
        return (
            joined("It expects a reward of ", bold(signed(values[best])), ".")
            if has_values
            else joined("It has no choice.")
        )
    if len(probe.moves) == 1:
        return joined("Its one action is ", action(probe, best), f", worth {signed(values[best])}" * has_values, ".")
    is_tie = len(moves) > 1 and chances[best] - chances[moves[1]] < 0.005
    tied = "each" if has_values else joined(listed([action(probe, move) for move in moves]), " each")
    act = joined("would choose ", tied if is_tie else action(probe, best), f" {percent(chances[best])} of the time.")
    if not has_values:
        return joined("It ", act)
    tends = [name for name in ("bias", "perseveration", "lapse") if name in probe.subject.protocol.of_mind]
    tends = [f"its {name}" for name in tends if getattr(probe.mind, name)] + treatments(probe.mind, probe.mind._changes)
    follows = values[best] >= values[moves].max() - 1e-9
    link = f", and with {' and '.join(tends)} it " if tends else ", so it " if follows else ", yet it "
    return joined("It values ", valued(probe, values), link, act)
