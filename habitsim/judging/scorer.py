"""The job that a worker does: one theory on one scenario."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from habitsim.errors import located
from habitsim.judging.curves import mean_curves
from habitsim.judging.ranges import typical_points, varied
from habitsim.judging.verdicts import CANNOT_RUN, RIGHT, Judgement, judge, phenomena_of
from habitsim.lab.catalogue import Found
from habitsim.lab.cohort import simulated
from habitsim.lab.protocol import CannotRun, Protocol
from habitsim.minds.model import Unsettled
from habitsim.runs.tasks import Answer

FEWEST_RATS, FEWEST_IN_A_DRAW, RATS_IN_A_CURVE = 32, 8, 16  # in a group
DRAW_SHARE = 4  # a draw has at most this many times fewer rats


@dataclass(frozen=True)
class Scorer:
    """A job is the numbers of a scenario and a model."""

    scenarios: list[Found]
    models: list[Found]
    draws: int
    rats: int
    seed: int

    def __call__(self, job: tuple[int, int]) -> Answer:
        scenario, model = self.scenarios[job[0]], self.models[job[1]]
        labels = {"model": model.name, "scenario": scenario.name}
        try:
            with located(f"{model.name} on {scenario.name}"):
                protocol = Protocol(scenario, model, seed=self.seed)
                found = judge(protocol, FEWEST_RATS, self.rats)
                curves = mean_curves(protocol, simulated(protocol, min(RATS_IN_A_CURVE, self.rats), keep="steps"))
                drawn = [each for point in typical_points(protocol, self.draws) if (each := self.at(protocol, point))]
            parameters = {model.name: self.described(protocol)}
        except (CannotRun, Unsettled) as refusal:
            names = phenomena_of(Protocol(scenario, "chance"))
            found = dict.fromkeys(names, Judgement(CANNOT_RUN, note=str(refusal)))
            curves, drawn, parameters = pd.DataFrame(), [], {}
        cells = []
        for name, judgement in found.items():
            rights = [each[name].verdict == RIGHT for each in drawn if name in each]
            shares = {"share_right": np.mean(rights) if rights else np.nan, "draws": len(rights)}
            cells.append({"phenomenon": name, **labels, "verdict": judgement.verdict, **shares, **judgement._asdict()})
        return Answer(
            {"cells": cells, "curves": curves.assign(**labels).to_json(orient="records"), "parameters": parameters}
        )

    def at(self, protocol: Protocol, point: dict[str, Any]) -> dict[str, Judgement]:
        """Nothing, where the theory cannot run."""
        try:
            drawn = Protocol(protocol.scenario, protocol.model, point, self.seed)
            return judge(drawn, FEWEST_IN_A_DRAW, max(self.rats // DRAW_SHARE, 4))
        except CannotRun, Unsettled:
            return {}

    @staticmethod
    def described(protocol: Protocol) -> dict[str, str]:
        """The theory's defaults, with the range of each that is varied."""
        ranges = {
            name: " ({:g} to {:g})".format(*each.typical or each.fit or ()) for name, each in varied(protocol).items()
        }
        return {name: f"{value}{ranges.get(name, '')}" for name, value in protocol.parameters.items()}
