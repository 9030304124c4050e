"""A rat on the page, at any trial."""

import numpy as np

from habitsim.errors import HabitsimError
from habitsim.viewer.life import Alone, Life
from habitsim.viewer.subject import Subject


class Watched:
    """Its `life` says what happens, and its `cohort` has the mind as it is now."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self.life, self.cohort = subject, Life(subject), Alone(subject)

    def go_to(self, trial: int) -> Watched:
        """To go back, it starts again as a naive rat."""
        if (trial := min(trial, self.life.total)) < self.cohort.trial:
            self.cohort = Alone(self.subject)
        self.cohort.run_to(trial)
        log = self.cohort.log
        if not np.array_equal(log.codes[: log.size].T, self.life.codes[:, : self.life.rows[trial]]):
            raise HabitsimError(
                "The same rat did something else when it was run again. A model must take random numbers from "
                "self.rng, and a rule must return chances."
            )
        return self
