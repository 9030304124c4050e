"""What the rat would infer and do in a situation of the reader's choosing, and in each of the experiment's tests."""

from typing import Any

import numpy as np
from markupsafe import Markup

from habitsim.design.parameters import whole_number
from habitsim.display.text import words
from habitsim.errors import require
from habitsim.minds.model import Situation
from habitsim.viewer.address import CUE, Address
from habitsim.viewer.drawing import aside, bold, counted, joined, percent, shortened, signed, stack, table, tag
from habitsim.viewer.moment import Moment, Probe
from habitsim.viewer.panels import panels_of
from habitsim.viewer.subject import Subject

MOST_OPTIONS = 3


def controls(subject: Subject, address: Address) -> dict[str, Any]:
    """What a question can be made of, and what this one is."""
    counts = {name: int(count) if count.isdecimal() else 0 for name, count in address.under(CUE).items()}
    return {
        "states": [(state, words(state)) for state in subject.layout.states[: subject.layout.choice_states]],
        "start": _state(subject, address),
        "stimuli": [{"name": name, "size": len(cues), "count": counts.get(name, 0)} for name, cues in subject.stimuli],
    }


def _state(subject: Subject, address: Address) -> str:
    return address.get("start", subject.layout.states[subject.situation(subject.kinds[-1]).start])


def answers(moment: Moment, address: Address) -> Markup:
    """A row for each test and one for the question. A theory's "what_if" panels are columns."""
    probes = moment.tests | {"your question": question(moment, address)}
    columns = {each.title: list(map(each.render, probes.values())) for each in panels_of(type(moment.mind), "what_if")}
    columns = {"Situation": list(map(_setting, probes, probes.values(), strict=True))} | columns
    columns = {title: cells for title, cells in columns.items() if any(cells)}
    columns["It would"] = list(map(_response, probes.values()))
    hidden = moment.subject.hidden_tests
    note = aside(f"Not shown: {counted(hidden, 'earlier test')}. Ask below.") if hidden else ""
    return joined(table(zip(*columns.values(), strict=True), columns, "answers"), note)


def question(moment: Moment, address: Address) -> Probe:
    """Every action is open, and the rewards are those of the latest trial.

    Where no trial starts in its state, the rat gets there as it would in a trial, so its choice is a later one.
    """
    subject, layout = moment.subject, moment.layout
    on, stimuli = np.zeros(len(layout.cues), bool), dict(subject.stimuli)
    for name, count in address.under(CUE).items():
        require("cue", name, stimuli)
        on[stimuli[name][: whole_number(name, count, 0, len(stimuli[name]))]] = True
    require("state", state := _state(subject, address), layout.states[: layout.choice_states])
    way = subject.way_to(start := layout.state(state))
    start = int(layout.move_state[way[0][0]]) if way else start
    situation = Situation(on, start, moment.situation.rewards, np.ones(len(layout.moves), bool), False, session=0)
    return moment.probe(situation, way)


def _setting(name: str, probe: Probe) -> Markup:
    layout, detail = probe.subject.layout, ", ".join(probe.subject.cue_names(probe.situation.cues)) or "no cues"
    if layout.choice_states > 1 and probe.moves[0] != layout.pavlovian:
        state, start = layout.move_state[probe.moves[0]], probe.situation.start
        way = f", from {words(layout.states[start])}" * bool(state != start)
        detail = f"at {words(layout.states[state])}{way}; {detail}"
    return joined(bold(name), tag("small", shortened(detail, 80), title=detail))


def _response(probe: Probe) -> Markup:
    subject, likeliest = probe.subject, np.sort(np.argsort(-probe.probabilities)[:MOST_OPTIONS])
    texts, values = [], []
    for move, chance in zip(probe.moves[likeliest], probe.probabilities[likeliest], strict=True):
        action, value = words(subject.layout.moves[move][1]), signed(probe.mind.values[move])
        text = f"{action} {percent(chance)}" if len(probe.moves) > 1 else f"{action}, expecting {value or 'no value'}"
        text = f"expect {value or 'no value'}" if move == subject.layout.pavlovian else text
        texts.append(tag("b" if chance == probe.probabilities.max() else "span", text))
        values += [f"{action} is worth {value}"] * bool(value and move != subject.layout.pavlovian)
    bar = stack(zip(probe.probabilities, map(subject.move_colour, probe.moves), strict=True))
    return tag("div", joined(*texts, between=" · "), bar * (len(probe.moves) > 1), title="; ".join(values))
