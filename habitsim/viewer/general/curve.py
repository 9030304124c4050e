"""What the rat has done, through time."""

import numpy as np
from markupsafe import Markup

from habitsim.display.palette import GREY, INK
from habitsim.minds.model import Model
from habitsim.viewer.moment import Moment
from habitsim.viewer.panels import panel
from habitsim.viewer.subject import MOST_CURVES

SMOOTHING = 10  # choices in a running mean


@panel(Model, "Response", "timeline")
def recorded_response(moment: Moment) -> Markup | None:
    if not (scoring := moment.subject.blueprint.scoring):
        return None
    recorded, steps = scoring.recorded, moment.steps
    series = {recorded.name: steps[recorded.name], "expected": steps[f"expected_{recorded.name}"]}
    return moment.timeline.lines(series, [GREY, INK], None if recorded.is_counted else (recorded.low, recorded.high))


@panel(Model, "Choices made", "timeline")
def choices_made(moment: Moment) -> Markup | None:
    """What a subject did, as a running mean, to set against the chances that a model gives."""
    subject, steps, series = moment.subject, moment.steps, {}
    for move in subject.curves if subject.recorded_name else ():
        state, action = moment.layout.moves[move]
        could = (steps["state"] == state) & (steps[f"p_choose_{action}"] < 1)
        made = (steps["action"][could] == action).rolling(SMOOTHING, 1).mean()
        series[subject.move_name(move)] = made.reindex(steps.index)
    return moment.timeline.lines(series, list(map(subject.move_colour, subject.curves)), (0, 1)) if series else None


@panel(Model, "Learning curve", "timeline")
def learning_curve(moment: Moment) -> Markup | None:
    """The probability of each action; or, where the rat never has a choice, the reward that it expects."""
    subject, steps, series = moment.subject, moment.steps, {}
    for move in subject.curves:
        state, action = moment.layout.moves[move]
        chances = steps[f"p_choose_{action}"].to_numpy()
        series[f"chance of {subject.move_name(move)}"] = np.where(steps["state"].array == state, chances, np.nan)
    if series:
        return moment.timeline.lines(series, [subject.move_colour(move) for move in subject.curves], (0, 1))
    if subject.blueprint.scoring:  # the response shows that
        return None
    values = (
        steps["expectation"].to_numpy()
        if moment.layout.pavlovian >= 0
        else np.fmax.reduce(steps[[f"value_{action}" for action in moment.layout.actions]].to_numpy(), axis=1)
    )
    for name in list(dict.fromkeys(subject.blueprint.labels[kind][1] for kind in subject.kinds))[:MOST_CURVES]:
        series[f"value in {name}"] = np.where(steps["trial_type"].array == name, values, np.nan)
    return moment.timeline.lines(series)
