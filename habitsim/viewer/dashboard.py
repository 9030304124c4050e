"""Everything that the page shows of one rat at one moment, as plain data for the browser."""

from typing import Any

from habitsim.display.text import number, words
from habitsim.viewer import general, theories, what_if
from habitsim.viewer.address import Address
from habitsim.viewer.general.explanation import treatments
from habitsim.viewer.moment import Moment
from habitsim.viewer.panels import Panel, panels_of
from habitsim.viewer.source import Notice
from habitsim.viewer.watched import Watched

BUILT_IN_PANELS = (general, theories)  # importing them registers them
MOST_SCORES = 6


def dashboard(rat: Watched, address: Address, notice: Notice | None = None) -> dict[str, Any]:
    moment, subject, life = Moment(rat), rat.subject, rat.life
    drawn: dict[str, Any] = {}
    for place in ("story", "timeline", "card", "wide"):
        rendered = ((each.title, each.render(moment)) for each in panels_of(type(moment.mind), place))
        drawn[place] = [{"title": title, "html": str(html)} for title, html in rendered if html]
    answers = Panel("What if", "wide", lambda shown: what_if.answers(shown, address))
    own = ", ".join(f"{words(name)} {values[0]:.3g}" for name, values in rat.cohort.drawn.items())
    treated = treatments(moment.mind, {**subject.arm.parameters, **moment.mind._changes})
    treatment = f"treated: {', '.join(treated)}" * bool(treated)
    return drawn | {
        "title": subject.title,
        "about": " · ".join(filter(None, [subject.protocol.model.name, subject.group, own, treatment])),
        "trial": moment.trial,
        "total": life.total,
        "status": _status(moment),
        "notice": notice and notice._asdict(),
        "problem": life.problem and f"The rat stops after trial {life.total:,}. {life.problem}",
        "phases": {"html": str(moment.timeline.phases())},
        "answers": {"html": str(answers.render(moment))},
    }


def _status(moment: Moment) -> str:
    life, subject = moment.life, moment.subject
    if not moment.trial:
        return "not started"
    if moment.trial == life.total and not life.problem:
        scores = [f"{words(name)} {number(score)}" for name, score in life.scores.items() if number(score)]
        more = [f"and {len(scores) - MOST_SCORES:,} more"] * (len(scores) > MOST_SCORES)
        return ": ".join(filter(None, ["finished", ", ".join(scores[:MOST_SCORES] + more)]))
    labels = ": ".join(map(words, dict.fromkeys(subject.blueprint.labels[moment.kind])))
    return ", ".join(filter(None, [labels, subject.aside(moment.trial, moment.decisions[0].row)]))
