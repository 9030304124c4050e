"""Steps a cohort's rats through their phases."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from habitsim.compiling.marks import is_ours
from habitsim.design.arms import Arm
from habitsim.design.phases import Times
from habitsim.errors import require
from habitsim.lab.rat import Rat
from habitsim.lab.running import Litter
from habitsim.lab.trials import TRIALS_RUN

if TYPE_CHECKING:
    from habitsim.lab.cohort import Cohort

STRIDES = ("trial", "phase", "experiment")


class Scheduler:
    """Activates each rat in turn. Rats never meet, so the stride changes the speed and nothing else."""

    def __init__(self, cohort: Cohort, stride: str) -> None:
        require("stride", stride, STRIDES)
        self.cohort, self.stride = cohort, stride

    def advance(self, stride: str) -> bool:
        """Advance every rat, and return whether any has trials left."""
        require("stride", stride, STRIDES)
        cohort = self.cohort
        if stride == "experiment" and not cohort.keep_minds:
            by_arm: dict[Arm, list[Rat]] = defaultdict(list)
            for rat in cohort.rats:
                if not (rat.finished or rat._equipment):
                    by_arm[rat.arm].append(rat)
            for rats in by_arm.values():
                self._run_together(rats)
            if all(rat.finished for rat in cohort.rats):
                return False
        cohort.agents.do("step", stride)
        return not all(rat.finished for rat in cohort.rats)

    def _run_together(self, rats: list[Rat]) -> None:
        """Nobody will look inside these naive rats, so they can take turns with one mind."""
        cohort, indices, arm = self.cohort, [rat.index for rat in rats], rats[0].arm
        is_scaled = any(isinstance(arm.parameters.get(name), Times) for name in cohort.drawn)
        if len(rats) < 3 or arm.partners or is_scaled or not is_ours(cohort.protocol.model.cls.summary):
            return
        varying = [None if name in arm.parameters else name for name in cohort.drawn]
        litter = Litter(cohort.runner, lambda: rats[0].naive(shuffled=False), varying)
        if not litter.possible or litter.session.mind.summary():
            return
        keys = litter.keys(np.array(indices), cohort.mind_streams[indices], cohort.apparatus_streams[indices])
        for place in litter.run(keys, np.ascontiguousarray(cohort.roster[list(cohort.drawn)].to_numpy(float)[indices])):
            rats[place].step("experiment")
        cohort.trial = max(cohort.trial, int(keys[:, TRIALS_RUN].max()))
        for rat in rats:
            rat.finished = True
