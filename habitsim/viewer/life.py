"""All that the rat on the page will do. Its seed fixes that, so it is run ahead, and the timeline knows its shape."""

from contextlib import suppress

import numpy as np

from habitsim.design.arms import Arm
from habitsim.errors import HabitsimError, users_code
from habitsim.lab.apparatus import Apparatus
from habitsim.lab.cohort import Cohort
from habitsim.lab.log import KIND, TRIAL
from habitsim.lab.rat import Rat
from habitsim.viewer.panels import explained
from habitsim.viewer.subject import Subject


class Alone(Cohort):
    """The Mesa model that the page steps: a cohort of one naive rat."""

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject.protocol, numbers=[subject.number], stride="trial")
        self.subject = subject
        self.rat: Rat = self.rats[0]

    def new_apparatus(self, arm: Arm, index: int) -> Apparatus:
        return self.subject.apparatus() or super().new_apparatus(arm, index)

    def run_to(self, trial: int) -> None:
        """Run on until this many trials are done, or the experiment is."""
        with users_code():
            while self.trial < trial and not self.rat.finished:
                apparatus = self.rat.apparatus
                self.rat.run_to(min(apparatus.position + trial - self.trial, len(apparatus.sequence)))


class Life:
    """A fault ends it early, and is kept in `problem`. One in the first trial is raised."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self.problem, self.scores = subject, "", {}
        cohort = Alone(subject)
        try:
            with users_code():
                self.scores = subject.live(cohort)
        except Exception as error:
            self.problem, cohort = explained(error), _before_the_fault(subject)
            if not cohort.trial:
                raise HabitsimError(self.problem) from error
        self.total, self.steps = cohort.trial, subject.steps(cohort)
        self.codes = cohort.log.codes[: cohort.log.size].T
        self.rows = np.searchsorted(self.codes[TRIAL], np.arange(self.total + 1), "right")  # after each count of trials
        firsts, kinds = self.rows[:-1], subject.plan.kinds
        self.kinds = self.codes[KIND, firsts]  # of each trial, as are the sessions and times
        has_clock = subject.layout.has_clock
        self.sessions, self.times = cohort.log.clock[firsts].T if has_clock else np.tile([[1], [np.nan]], self.total)

        self.phase_bounds = np.flatnonzero(np.diff(kinds["phase"][self.kinds], prepend=-1, append=-1))
        self.phases = [subject.blueprint.labels[kind][0] for kind in self.kinds[self.phase_bounds[:-1]]]
        before = np.flatnonzero(np.diff(self.sessions)) + 1
        waits = self.times[before] - self.times[before - 1] - kinds["duration"][self.kinds[before - 1]]
        self.breaks = dict(zip(before.tolist(), waits.tolist(), strict=True))  # by the trials before each later session


def _before_the_fault(subject: Subject) -> Alone:
    doomed, spared = Alone(subject), Alone(subject)
    with suppress(Exception):  # it has been worded already
        while not doomed.rat.finished:
            doomed.run_to(doomed.trial + 1)
    spared.run_to(doomed.trial)
    return spared
