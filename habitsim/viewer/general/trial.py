"""The latest trial in plain words, with the value and probability of each option."""

import math

from markupsafe import Markup

from habitsim.design.durations import in_words
from habitsim.design.trials import Serial
from habitsim.display.text import words
from habitsim.minds.model import Model
from habitsim.viewer.drawing import aside, bold, counted, joined, listed, percent, signed, stack, table, tag
from habitsim.viewer.moment import Decision, Moment
from habitsim.viewer.panels import panel

MOST_DECISIONS = 4


@panel(Model, "This trial")
def latest_trial(moment: Moment) -> Markup:
    """With room for the longest trial, so that the page keeps still as it plays."""
    decisions = min(moment.subject.blueprint.longest_trials[moment.subject.kinds].max(), MOST_DECISIONS)
    return tag("div", _account(moment), style=f"min-height:{3.3 + 4.2 * decisions:.1f}em")


def _account(moment: Moment) -> Markup:
    names = [bold(name) for name in moment.subject.cue_names(moment.situation.cues)]
    cues, start = (
        joined("the cue", "s " if names[1:] else " ", listed(names)) if names else "no cues",
        bold(moment.layout.states[moment.situation.start]),
    )
    if moment.situation.strengths.size and moment.layout.is_graded:
        cues = joined("the cues ", bold(_strengths(moment)))
    if not moment.trial:
        return joined(
            tag("p", "The first trial will start at ", start, ", with ", cues, "."), aside("Press Step or Play.")
        )
    shown = moment.decisions[-MOST_DECISIONS:]
    skipped = len(moment.decisions) - len(shown)
    events = [f"After {counted(skipped, 'decision')}:"] * bool(skipped) + [_event(moment, each) for each in shown]
    opening = (
        "It met " if moment.decisions[0].move == moment.layout.pavlovian else joined("It started at ", start, ", with ")
    )
    account = tag("p", _when(moment), opening, cues, ". ", joined(*events, between=" "), _response(moment))
    rows = [row for decision in shown for row in _options(moment, decision)]
    return joined(account, table(rows, ("At", "Action", "Value", "Chance", ""), "options"))


def _response(moment: Moment) -> Markup | str:
    """What the experimenter wrote down."""
    if not (scoring := moment.subject.blueprint.scoring):
        return ""
    recorded, row = scoring.recorded, moment.steps.iloc[moment.decisions[0].row]
    if math.isnan(value := row[recorded.name]):
        return ""
    span, mean = f" in this {recorded.per}" * (recorded.per != "trial"), row[f"expected_{recorded.name}"]
    span = f" over {count:,} trials" if (count := moment.subject.spans.get(moment.trial, 1)) > 1 else span
    expected = "." if math.isnan(mean) else f", where {mean:.3g} was expected."
    return joined(f" Its {words(recorded.name)}{span}: ", bold(f"{value:.3g}"), expected)


def _strengths(moment: Moment) -> str:
    parts = (
        {cue: size for cue, size in zip(moment.layout.cues, row, strict=True) if size}
        for row in moment.situation.strengths
    )
    return str(Serial(*parts))


def _when(moment: Moment) -> str:
    """Where there is a clock."""
    if not moment.layout.has_clock:
        return ""
    wait = moment.life.breaks.get(moment.trial - 1, math.nan)
    after = "" if math.isnan(wait) else f", after a break of {in_words(round(wait, 3))}"
    when = "" if math.isnan(moment.time) else f"; {in_words(moment.time)} into the experiment"
    return f"Session {moment.session}{after}{when}. "


def _event(moment: Moment, decision: Decision) -> Markup:
    reward = moment.situation.rewards[decision.next_state]
    verb = "It chose " if len(_open_moves(moment, decision)) > 1 else "It could only "
    action, outcome = moment.layout.moves[decision.move][1], moment.layout.states[decision.next_state]
    gain = f" (reward {reward:+g})".replace("-", "−") if reward else ""
    if decision.next_state < 0:
        return joined(verb, bold(action), ". The data do not say what followed.")
    if decision.move == moment.layout.pavlovian:
        return joined("Then came ", bold(outcome), gain, ".")
    return joined(verb, bold(action), ", which led to ", bold(outcome), gain, ".")


def _open_moves(moment: Moment, decision: Decision) -> list[int]:
    state = int(moment.layout.move_state[decision.move])
    return moment.subject.options(moment.situation._replace(start=state)).tolist()


def _options(moment: Moment, decision: Decision) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for move in _open_moves(moment, decision):
        state, action = moment.layout.moves[move]
        if move == moment.layout.pavlovian:
            return [(words(state), "none", signed(moment.steps["expectation"].iat[decision.row]), "", "")]
        value, chance = (moment.steps[f"{stem}_{action}"].iat[decision.row] for stem in ("value", "p_choose"))
        label = joined(bold(action), " ✓") if move == decision.move else words(action)
        bar = stack([(chance, moment.subject.move_colour(move))])
        rows.append(("" if rows else words(state), label, signed(value), percent(chance), bar))
    return rows
