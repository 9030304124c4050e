"""The context rat's panels: which cause it credits each trial to, and what it believes of each cause.

Every panel numbers the causes in the order that they arose, and averages over the rat's hypotheses by their weights.
"""

from typing import Any

import numpy as np
from markupsafe import Markup

from habitsim.display.palette import colour
from habitsim.minds.context.model import ContextModel
from habitsim.minds.rivals.context_hybrid import ContextHybrid
from habitsim.viewer.drawing import NEUTRAL, aside, bold, counted, joined, key, listed, percent, stack, table, tag
from habitsim.viewer.general.explanation import accounts_for, story, valued
from habitsim.viewer.moment import Moment, Probe
from habitsim.viewer.panels import panel
from habitsim.viewer.theories.reasons import Plan

CAUSE_COLOURS = (colour(2), colour(5), colour(7))  # the first cause, the second, and all later ones, as in the report
MOST_CAUSES, MOST_HYPOTHESES, MOST_STIMULI, MOST_MOVES = 3, 4, 8, 12
NOTABLE = 0.05  # a cause, or a count of them, that is less probable goes unmentioned
ROWS_FOR_CUES = 30  # the heaviest versions of a cause, whose beliefs about cues are averaged


def cause_colour(place: int) -> str:
    return CAUSE_COLOURS[min(place, len(CAUSE_COLOURS) - 1)]


def cause_name(place: int) -> Markup:
    return key(cause_colour(place), f"cause {place + 1}")


def has_causes(mind: Any) -> bool:
    return bool(mind.max_causes != 1)


def versions(mind: Any) -> np.ndarray:
    """Cause x row of the world model: the probability that its first cause (or second, and so on) is each row."""
    hypotheses, weights = mind.particle_filter.distinct(), mind.particle_filter.weights()
    chances = np.array([np.bincount(column, weights, mind.world_model.causes) for column in hypotheses.T])
    chances[:, 0] = 0  # the row of a cause that has not arisen
    return chances[chances.any(axis=1)]


def cue_chances(mind: Any, rows: np.ndarray) -> np.ndarray:
    heaviest = [row for row in np.argsort(-rows)[:ROWS_FOR_CUES].tolist() if rows[row]]
    return (
        np.array([mind.world_model.predictions(row)[0] for row in heaviest]).T @ rows[heaviest] / rows[heaviest].sum()
    )


def inferred(probe: Probe) -> np.ndarray:
    """The probability that a probe belongs to the first cause, the second and so on; and last, to a new one."""
    particle_filter = probe.mind.particle_filter
    hypotheses, (scale, score, *_) = particle_filter.distinct(), particle_filter.posterior
    return np.append(scale[: len(hypotheses)] @ (score[hypotheses] * (hypotheses > 0)), particle_filter.belief()[0])


def _likeliest(probe: Probe) -> list[Markup]:
    """The likeliest cause, and any close second."""
    first, second = np.argsort(-(shares := inferred(probe)), kind="stable")[:2].tolist()
    places, new = [first, *[second] * bool(shares[second] >= 2 * NOTABLE)], key(NEUTRAL, "a new cause")
    return [
        joined(cause_name(each) if each < len(shares) - 1 else new, f" ({percent(shares[each])})") for each in places
    ]


def _is_revived(probe: Probe) -> bool:
    """Whether it infers a cause that most of its hypotheses lacked."""
    exists, place = versions(probe.mind).sum(axis=1), int(inferred(probe).argmax())
    return place < len(exists) and bool(exists[place] < 0.5)


@panel(ContextModel, "Explanation", "story")
def explanation(moment: Moment) -> Markup:
    only_plans = moment.mind.is_built_in() and not isinstance(moment.mind, ContextHybrid)
    habits = joined("It has ", bold("no habits"), ": it plans each choice. ") if only_plans else ""
    return story(moment, joined(habits, _grouping(moment)), _reason)


def _reason(probe: Probe) -> Markup | None:
    mind, belief = probe.mind, probe.mind.particle_filter.belief()
    names, planned = _likeliest(probe) if has_causes(mind) else [], mind.planned_values(probe.situation).copy()
    revived = "This situation revives a hypothesis that it had doubted. " * _is_revived(probe)
    cause = joined(revived, "It infers ", joined(*names, between=" or "))
    plan, values, habit = (
        Plan(probe, mind.world_model.transitions(belief), planned, mind.planner.discount).told(),
        planned,
        "",
    )
    if isinstance(mind, ContextHybrid):
        habits = belief @ mind.world_model.columns(mind.habit_columns)
        values = mind.weight * planned + (1 - mind.weight) * habits
        habit = joined(f" Habit has {percent(1 - mind.weight)} of the say, and puts ", valued(probe, habits), ".")
    if plan is None or not accounts_for(probe, values):
        return joined(cause, ".") if names else None
    opening = joined(cause, ". Over both, " if names[1:] else ", under which ") if names else "It believes that "
    return joined(opening, plan, ".", habit)


def _grouping(moment: Moment) -> Markup:
    """How many causes it sees. Where its hypotheses disagree, it says so."""
    mind, rows = moment.mind, versions(moment.mind)
    if not has_causes(mind):
        return joined("It has one set of beliefs, whatever the cues.")
    if not len(rows):
        return joined(
            "It guesses which hidden ", bold("cause"), " lies behind each trial, and learns about each apart."
        )
    counts = -np.diff(rows.sum(axis=1), append=0)  # the probability of just one cause, of just two, and so on
    notable = [place for place in np.argsort(-counts)[:2].tolist() if counts[place] >= NOTABLE] or [
        int(counts.argmax())
    ]
    is_sure = counts.max() >= 1 - NOTABLE
    seen = [
        joined(bold(counted(place + 1, "cause")), f" ({percent(counts[place])})" * (not is_sure)) for place in notable
    ]
    cues = np.array([cue_chances(mind, each) for each in rows[: max(notable) + 1]])
    telling = [bold(name) for name, members in moment.subject.stimuli if np.ptp(cues[:, members[0]]) > 0.5]
    sign = joined(". The causes differ in ", listed(telling, 3)) if telling else ""
    return joined("It sees ", joined(*seen, between=" or "), " behind its trials so far", sign, ".")


@panel(ContextModel, "Inferred cause", "timeline")
def causes_through_time(moment: Moment) -> Markup | None:
    if not has_causes(moment.mind):
        return None
    first, second = (np.asarray(moment.steps[f"p_cause_{number}"]) for number in (1, 2))
    shares = {"cause 1": first, "cause 2": second, "later ones": 1 - first - second}
    return moment.timeline.shares_of(shares, CAUSE_COLOURS)


@panel(ContextModel, "Hypotheses about its past")
def hypotheses(moment: Moment) -> Markup | None:
    if not has_causes(moment.mind):
        return None
    particle_filter, visits = moment.mind.particle_filter, moment.mind.world_model.visits()
    weights, rows = particle_filter.weights(), []
    for index in np.argsort(-weights)[:MOST_HYPOTHESES]:
        causes = particle_filter.distinct()[index]
        trials = visits[causes[causes > 0]]
        bar = stack((count / trials.sum(), cause_colour(place)) for place, count in enumerate(trials))
        rows.append((f"{weights[index]:.1%}", bar, " + ".join(f"{count:.0f}" for count in trials) or "none"))
    rest = 1 - np.sort(weights)[-MOST_HYPOTHESES:].sum()
    held = counted(len(weights), "distinct way") + " to sort its trials into causes"
    others = f"; those not shown weigh {rest:.1%}" * (len(weights) > MOST_HYPOTHESES)
    return joined(aside(f"It holds {held}{others}."), table(rows, ("Weight", "", "Trials in each"), "bars"))


@panel(ContextModel, "What it believes of each cause", "wide")
def beliefs(moment: Moment) -> Markup:
    subject, world, every = moment.subject, moment.mind.world_model, versions(moment.mind)
    if not len(every):
        return aside("Nothing yet. Its first trial opens the first cause.")
    probes = [*moment.tests.values(), *filter(None, [moment.upcoming])]
    named = np.max([inferred(probe)[: len(every)] for probe in probes], axis=0) >= 2 * NOTABLE
    every = every[: np.flatnonzero((every.sum(axis=1) >= NOTABLE) | named).max() + 1]
    places = sorted(np.argsort(-every @ world.visits(), kind="stable")[:MOST_CAUSES].tolist())
    header, cues, tables = [joined()], [], []
    for place in places:
        exists = every[place].sum()
        doubt = f", if it exists ({percent(exists)})" * bool(exists < 1 - NOTABLE)
        trials = counted(round(every[place] @ world.visits() / exists), "trial")
        header.append(joined(cause_name(place), " ", tag("small", trials, doubt)))
        cues.append(cue_chances(moment.mind, every[place]))
        tables.append(world.transitions(every[place] / exists).copy())
    rows: list[list[object]] = []
    for name, members in subject.stimuli[:MOST_STIMULI]:
        chances = ((each[members].mean(), cause_colour(place)) for each, place in zip(cues, places, strict=True))
        rows.append([f"{name} cue is on", *(joined(stack([part]), " ", percent(part[0])) for part in chances)])
    for move in range(min(len(moment.layout.moves), MOST_MOVES)):
        rows.append([f"{subject.move_name(move)} leads to", *(_outcomes(moment, each[move]) for each in tables)])
    hidden = {
        "cause": len(every) - MOST_CAUSES,
        "cue": len(subject.stimuli) - MOST_STIMULI,
        "action": len(moment.layout.moves) - MOST_MOVES,
    }
    left_out = [counted(count, f"more {noun}") for noun, count in hidden.items() if count > 0]
    return joined(table(rows, header, "beliefs"), aside("Not shown: ", listed(left_out), ".") if left_out else "")


def _outcomes(moment: Moment, chances: np.ndarray) -> Markup:
    """The one or two outcomes of a move that a cause has seen most."""
    seen = [state for state in np.argsort(-chances)[:2] if chances[state] > chances.min() + 0.01]
    parts = (joined(bold(moment.layout.states[state]), f" ({percent(chances[state])})") for state in seen)
    return joined(*parts, between=" or ") or tag("span", "anything (untried)", class_="aside")


@panel(ContextModel, "It would infer", "what_if")
def inference(probe: Probe) -> Markup | None:
    if not has_causes(probe.mind):
        return None
    *old, new = inferred(probe)
    parts = [(share, cause_colour(place)) for place, share in enumerate(old)]
    return joined(_likeliest(probe)[0], stack([*parts, (new, NEUTRAL)]))
