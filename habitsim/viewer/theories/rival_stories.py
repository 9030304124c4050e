"""The rivals' explanations of their choices."""

import numpy as np
from markupsafe import Markup

from habitsim import Arbitration, Associative, Mackintosh, Repetition
from habitsim.minds.planning import as_table
from habitsim.minds.rivals.chance import Chance
from habitsim.minds.rivals.hybrid import Hybrid
from habitsim.minds.rivals.mackintosh import MAX_SUMMATION
from habitsim.viewer.drawing import joined, listed, percent, signed
from habitsim.viewer.general.explanation import accounts_for, action, contenders, story, valued
from habitsim.viewer.moment import Moment, Probe
from habitsim.viewer.panels import panel
from habitsim.viewer.theories.reasons import Plan, summed


def _overview(moment: Moment, text: str) -> str:
    """A subclass may work in another way."""
    return text * moment.mind.is_built_in()


@panel(Chance, "Explanation", "story")
def chance(moment: Moment) -> Markup:
    return story(moment, _overview(moment, "It learns nothing, and chooses evenly."))


@panel(Associative, "Explanation", "story")
def associative(moment: Moment) -> Markup:
    text = "It adds up what the cues that are present have come to predict. It knows nothing of what leads to what."
    return story(moment, _overview(moment, text), _associations)


def _associations(probe: Probe) -> Markup | None:
    weights, pavlovian = probe.mind.weights, probe.subject.layout.pavlovian
    own = weights[:, -1] * (np.arange(len(weights)) != pavlovian)
    part = 0 if probe.moves[0] == pavlovian else -1
    terms, values = summed(probe, own, weights[:, :-1], part)
    ending = "."
    if isinstance(probe.mind, Mackintosh) and not accounts_for(probe, values):
        predictions = np.column_stack([weights[:, :-1] * probe.situation.strengths[part], own])
        lower_bounds = MAX_SUMMATION * predictions.min(axis=1, initial=0)
        upper_bounds = MAX_SUMMATION * predictions.max(axis=1, initial=0)
        values = values.clip(lower_bounds, upper_bounds)
        ending = f". A sum is limited to {MAX_SUMMATION:g} times its strongest single association."
    if accounts_for(probe, values) and probe.situation.cues.any():
        return joined("Its associations are: ", terms, ending)
    return None


@panel(Hybrid, "Explanation", "story")
def hybrid(moment: Moment) -> Markup:
    weight = moment.mind.weight
    text = f"It mixes a plan ({percent(weight)}), which ignores cues, with habits from past rewards."
    habits = "It has only habits: what each action has earned in the past. It does not look ahead."
    return story(moment, _overview(moment, text if weight else habits), _mixture)


def _mixture(probe: Probe) -> Markup | None:
    mind = probe.mind
    terms, habits = summed(probe, mind.habits, mind.cue_habits, 0)
    planned, table = mind.sweeps.values, as_table(mind.forecast, np.zeros(mind.forecast.chances.shape))
    plan = Plan(probe, table, planned, mind.discount).told() if mind.weight else ""
    if plan is None or not accounts_for(probe, mind.weight * planned + (1 - mind.weight) * habits):
        return None
    has_cues = probe.situation.cues.any()
    habit = joined("Its habits are: ", terms, ".") if has_cues else joined("Habit values ", valued(probe, habits), ".")
    parts = [habit] * bool(mind.weight < 1 and (has_cues or plan)) + [joined("In its plan, ", plan, ".")] * bool(plan)
    return joined(*parts, between=" ")


@panel(Arbitration, "Explanation", "story")
def arbitration(moment: Moment) -> Markup:
    text = "For each action, it follows whichever is surer of the value: its plan, or a habit cached from past rewards."
    return story(moment, _overview(moment, text), _surer)


def _surer(probe: Probe) -> Markup | None:
    mind, moves = probe.mind, contenders(probe)
    is_habit, plan = list(map(mind.is_habit, range(len(mind.cached)))), Plan(probe, mind.chances, mind.planned).told()
    if plan is None or not accounts_for(probe, np.where(is_habit, mind.cached, mind.planned)):
        return None
    habits = [
        joined(action(probe, move), f" (its plan says {signed(mind.planned[move])})")
        for move in moves
        if is_habit[move]
    ]
    parts = [joined("It follows its habit for ", listed(habits), ".")] if habits else []
    opening = "In its plan, " if habits else "It follows its plan, in which "
    return joined(*parts, *[joined(opening, plan, ".")] * (len(habits) < len(moves)), between=" ")


@panel(Repetition, "Explanation", "story")
def repetition(moment: Moment) -> Markup:
    text = "It mixes a plan with a habit of doing again whatever it has done, however that turned out."
    return story(moment, _overview(moment, text), _repeating)


def _repeating(probe: Probe) -> Markup | None:
    mind = probe.mind
    weight, plan = mind.habit_weight, Plan(probe, mind.chances, mind.planned).told()
    if plan is None or not accounts_for(probe, weight * mind.strengths + (1 - weight) * mind.planned):
        return None
    habit = joined(f"Habit has {percent(weight)} of the say, and puts ", valued(probe, mind.strengths), ". ")
    return joined(habit * bool(weight), "In its plan, ", plan, ".")
