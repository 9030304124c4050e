"""The network rat's panels: its weights, the outcomes that it predicts, and the two parts of its drive."""

import math
from typing import Any

import numpy as np
from markupsafe import Markup

from habitsim.display.palette import BLUE, GREY, VERMILION, colour
from habitsim.display.text import words
from habitsim.minds.network.model import NetworkModel, Weight
from habitsim.minds.network.structure import BIAS
from habitsim.viewer.drawing import (
    aside,
    bold,
    diagram,
    joined,
    key,
    listed,
    percent,
    shortened,
    signed,
    stack,
    table,
    tag,
)
from habitsim.viewer.general.explanation import agree, contenders, story
from habitsim.viewer.moment import Moment, Probe
from habitsim.viewer.panels import panel

PARTS = {"specific": colour(2), "general": colour(5)}
SURE = 0.9  # the posterior probability from which a link counts as learned
COLUMNS, ROW, BOX = (32, 122, 268), 25, 60  # in the drawing's units
LIKELY = 0.05  # an outcome less likely than this goes unmentioned


def node_name(node: str) -> str:
    """A hidden cause is known by its cue."""
    return words(node.removeprefix("cause_"))


def into_outcomes(mind: Any) -> list[Weight]:
    return [link for link in mind.weights() if link.child in mind.nodes.outcomes and link.parent != BIAS]


def readings(probe: Probe) -> dict[str, float]:
    """The theory's columns of the steps table, as they would be for a probe."""
    row = np.empty(len(columns := probe.mind.columns()))
    probe.mind.report(row)
    return dict(zip(columns, row.tolist(), strict=True))


def drive_columns(mind: Any) -> dict[str, list[str]]:
    """For each part of the drive, its column for each response."""
    return {part: [name for name in mind.columns() if name.startswith(f"drive_{part}")] for part in PARTS}


@panel(NetworkModel, "Explanation", "story")
def explanation(moment: Moment) -> Markup:
    learned = [link for link in into_outcomes(moment.mind) if link.inclusion >= SURE and abs(link.mean) > link.sd]
    claims = []
    for verb, sign in ((" brings ", 1), (" rules out ", -1)):
        children: dict[str, list[Markup]] = {}
        for link in learned:
            if link.mean * sign > 0:
                children.setdefault(link.parent, []).append(bold(link.child))
        claims += [joined(bold(node_name(parent)), verb, listed(each)) for parent, each in children.items()]
    unsure = joined(
        "It is not yet sure what brings ", joined(*map(bold, moment.mind.nodes.outcomes), between=" or "), "."
    )
    overview = joined("It has learned that ", joined(*claims, between="; "), ".") if claims else unsure
    return story(moment, overview, _reason)


def foreseen(probe: Probe) -> dict[str, dict[str, float]]:
    """The outcomes with most at stake, each with its chance after each action that is weighed, and after none."""
    found, nodes, layout = readings(probe), probe.mind.nodes, probe.subject.layout
    acts = [layout.moves[move][1] for move in contenders(probe) if move != layout.pavlovian]
    acts = [
        act for act in dict.fromkeys([*acts, nodes.passive]) if not math.isnan(found[f"p_{nodes.outcomes[0]}_if_{act}"])
    ]
    chances = {each: [found[f"p_{each}_if_{act}"] for act in acts] for each in nodes.outcomes}
    stakes = {each: max(chances[each]) * abs(probe.situation.rewards[layout.state(each)]) for each in chances}
    first, *others = sorted(chances, key=lambda each: (-stakes[each], -max(chances[each])))[:2]
    told = [first, *(each for each in others if max(chances[each]) >= LIKELY)]
    return {each: dict(zip(acts, chances[each], strict=True)) for each in told}


def _after_each(chances: dict[str, float], link: str) -> str:
    return ", ".join(percent(chance) + f" {link} {words(act)}" * (len(chances) > 1) for act, chance in chances.items())


def _drives(probe: Probe) -> tuple[int, np.ndarray] | None:
    """The likeliest response, with the specific and general parts of its drive."""
    move, found, responses = contenders(probe)[0], readings(probe), probe.mind.nodes.responses
    if (act := probe.subject.layout.moves[move][1]) not in responses:
        return None
    return move, np.array([found[names[responses.index(act)]] for names in drive_columns(probe.mind).values()])


def _reason(probe: Probe) -> Markup:
    """A response's own outcomes make the specific part of its drive. Others that come without it make the general."""
    outcomes = [joined(bold(name), f" ({_after_each(each, 'after')})") for name, each in foreseen(probe).items()]
    text, drives = joined("It foresees ", listed(outcomes)), _drives(probe)
    if drives and agree(drives[1].sum(), probe.mind.values[drives[0]]):
        sizes = (
            key(shade, f"{part} {signed(size)}") for (part, shade), size in zip(PARTS.items(), drives[1], strict=True)
        )
        lesion = f", with the {probe.mind.lesion} part deaf to signals" * (probe.mind.lesion != "none")
        text += joined(": ", joined(*sizes, between=", "), lesion)
    return joined(text, ".")


@panel(NetworkModel, "Drive", "timeline")
def drive_through_time(moment: Moment) -> Markup | None:
    """The two parts of the drive; and, where no response is on offer, the reward that a cue makes the rat expect."""
    if not moment.mind.nodes.responses:
        return None
    steps, parts = moment.steps, drive_columns(moment.mind)
    strongest = np.nan_to_num(sum(steps[names].to_numpy(float) for names in parts.values()), nan=-np.inf).argmax(axis=1)
    series = {part: steps[names].to_numpy(float)[np.arange(len(steps)), strongest] for part, names in parts.items()}
    signalled = moment.subject.plan.cues[moment.kinds].any(axis=1) & np.isnan(series["specific"])
    series["expected at a cue"] = np.where(signalled, steps["expectation"], np.nan)
    return moment.timeline.lines(series, [*PARTS.values(), GREY])


@panel(NetworkModel, "What it now predicts")
def predictions(moment: Moment) -> Markup:
    nodes, on = moment.mind.nodes, moment.situation.cues
    cues = [cue for cue, shown in zip(nodes.cues, on, strict=True) if shown]
    expected = {action: moment.mind.activations(cues, action, not moment.learns) for action in nodes.actions}
    rows = []
    for outcome in nodes.outcomes:
        chances = [(each[outcome], moment.subject.move_colour(move)) for move, each in enumerate(expected.values())]
        rows.append([words(outcome), *(joined(stack([part]), " ", percent(part[0])) for part in chances)])
    given = listed([bold(name) for name in moment.subject.cue_names(on)]) or "no cues"
    header = ["", *(f"after {words(action)}" for action in nodes.actions if nodes.responses)]
    return joined(tag("p", "The chance of each outcome, with ", given, "."), table(rows, header, "chances"))


@panel(NetworkModel, "Its network", "wide")
def network(moment: Moment) -> Markup:
    mind = moment.mind
    links = {(link.parent, link.child): link for link in mind.weights() if link.parent != BIAS}
    parents, outcomes = (*mind.network.causes, *mind.nodes.responses), mind.nodes.outcomes
    rows = ([node_name(parent), *(_weight(links.get((parent, child))) for child in outcomes)] for parent in parents)
    weights = table(rows, ["Weight ± SD", *map(words, outcomes)], "weights")
    legend = joined(key(BLUE, "brings"), " ", key(VERMILION, "rules out (dashed)"))
    note = aside(legend, ". A wider link is stronger, and a fainter one is less certain.")
    return joined(tag("div", _diagram(moment, list(links.values())), weights, class_="beside"), note)


def _weight(link: Weight | None) -> Markup:
    if link is None:
        return joined()
    mean = tag("b" if link.inclusion >= SURE else "span", f"{round(link.mean, 1) + 0:+.1f}".replace("-", "−"))
    return tag("span", mean, tag("small", f" ±{link.sd:.1f}"), title=f"{percent(link.inclusion)} sure that it exists")


def _diagram(moment: Moment, links: list[Weight]) -> Markup:
    """Cues, their hidden causes with the responses, and outcomes. The latest trial's nodes are dark."""
    nodes, causes = moment.mind.nodes, moment.mind.network.causes
    layers = (nodes.cues, (*causes, *nodes.responses), nodes.outcomes)
    rows = max(map(len, layers))
    steps = (ROW, ROW, ROW * rows / len(nodes.outcomes))
    places = {
        node: (across, 14 + step * (index + 0.5))
        for across, step, layer in zip(COLUMNS, steps, layers, strict=True)
        for index, node in enumerate(layer)
    }
    active = {cue for cue, on in zip(nodes.cues, moment.situation.cues, strict=True) if on and moment.trial}
    for _, move, next_state in moment.decisions:
        active |= {moment.layout.moves[move][1], *[moment.layout.states[next_state]] * (next_state >= 0)}
    shapes = [_link(link, places[link.parent], places[link.child]) for link in links]
    for node, (x, y) in places.items():
        box = tag("rect", x=x - BOX / 2, y=f"{y - 9:.0f}", width=BOX, height=18, rx=9 if node in causes else 4)
        text = tag("text", shortened(node_name(node), 10), x=x, y=f"{y + 4:.0f}")
        kind = "state" + " hidden" * (node in causes) + " taken" * (node in active)
        shapes.append(tag("g", tag("title", words(node)), box, text, class_=kind))
    titles = zip(COLUMNS, ("cues", "hidden causes", "outcomes"), strict=True)
    shapes += [tag("g", tag("text", title, x=x, y=9), class_="move") for x, title in titles]
    return diagram(COLUMNS[-1] + COLUMNS[0], 14 + ROW * rows, *shapes)


def _link(link: Weight, start: tuple[float, float], end: tuple[float, float]) -> Markup:
    side = math.copysign(BOX / 2, end[0] - start[0])
    certainty = abs(link.mean) / (abs(link.mean) + link.sd or 1)
    look = f"stroke-width:{0.4 + min(abs(link.mean), 10) / 3:.1f};opacity:{max(certainty**2, 0.1):.2f};"
    look += f"stroke:{BLUE}" if link.mean >= 0 else f"stroke:{VERMILION};stroke-dasharray:5 3;stroke-linecap:butt"
    return tag("path", d=f"M{start[0] + side:.0f},{start[1]:.0f}L{end[0] - side:.0f},{end[1]:.0f}", style=look)


@panel(NetworkModel, "It would expect", "what_if")
def expectation(probe: Probe) -> Markup:
    return joined(*(tag("div", bold(name), " ", _after_each(each, "if")) for name, each in foreseen(probe).items()))


@panel(NetworkModel, "Its drive", "what_if")
def drive(probe: Probe) -> Markup | None:
    if not (drives := _drives(probe)):
        return None
    parts = drives[1]
    text = " + ".join(signed(part).lstrip("+") for part in parts)
    return joined(text, stack(zip(abs(parts) / max(1, abs(parts).sum()), PARTS.values(), strict=True)))
