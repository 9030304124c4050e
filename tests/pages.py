"""What the live page's tests share."""

import html
import re

import numpy as np

import habitsim as hs
from habitsim.commands.view import choose_opening, first_tab
from habitsim.viewer.moment import Moment

LEVER = {"box": {"press": "food", "wait": "nothing"}}
REWARDS = {"food": 1, "nothing": 0}
FILE = """
import habitsim as hs

class Mine(hs.Scenario):
    def task(self):
        return hs.Task({"box": {"press": "food", "wait": "nothing"}}, rewards={"food": 1, "nothing": 0})

    def phases(self):
        return [hs.Phase("training", hs.Trial("box", "light"), repeat=12)]

    def measures(self):
        return {"eagerness": hs.Propensity("press")}
"""
MODEL_FILE = "import habitsim as hs\nclass Cautious(hs.ContextModel):\n    beta = 0.5\n"
END = 10**6


class Coin(hs.Model):
    def action_probabilities(self, trial, moves):
        return np.full(len(moves), 1 / len(moves))


def tab_of(source, model=None, rat=None, trial=0, **settings):
    return first_tab(choose_opening(source, model, rat, trial=trial, settings=settings))


def life(tab, side=0):
    return tab.sides[side].rat.life


def moment(tab):
    return Moment(tab.sides[0].rat)


def change(tab, **values):
    """Through the fields of these names, as the browser would."""
    for name, value in values.items():
        keys = {field["name"]: field["key"] for section in tab.view()["sections"] for field in section["fields"]}
        tab.act("change", keys.get(name.replace("beside_", "beside:"), name), str(value))
        assert tab.complaint is None
    return tab


def panels(tab, side=0):
    page = tab.view()["sides"][side]
    drawn = {each["title"]: each["html"] for place in ("story", "timeline", "card", "wide") for each in page[place]}
    return drawn | {"What if": page["answers"]["html"]}


def text(markup):
    return html.unescape(re.sub("<[^>]+>", "", markup))


def story(tab):
    """The explanation's lines."""
    return [text(line) for line in panels(tab)["Explanation"].split("</p>")[:-1]]


def assert_draws(tab, trials=(0, 1, 7, END)):
    for trial in trials:
        tab.act("step", trial - tab.trial)
        assert (tab.complaint, tab.trial) == (None, min(trial, tab.total))
        for side, page in enumerate(tab.view()["sides"]):
            assert not page["problem"]
            for title, markup in panels(tab, side).items():
                assert "failure" not in markup, (title, trial, markup)
                assert not re.search(r"\bnan\b", markup), (title, trial, markup)
