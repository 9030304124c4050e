"""A weighted mixture of planning and habit, and the habit learner alone."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from habitsim import Model, Parameter, ResponseRule, Situation, Softmax, compiled, softmax
from habitsim.minds.inactivity import InactivityRule
from habitsim.minds.planning import Forecast, Sweeps, value_iteration
from habitsim.minds.rivals.habits import Path, habit_value

USUAL_SEVEN = ("weight", "learning_rate", "later_learning_rate", "beta", "later_beta", "trace", "perseveration")


def proportion(default: float, help: str) -> Parameter:
    return Parameter(default, help, minimum=0, maximum=1, fit=(0, 1), typical=(0.05, 0.95))


def slope(default: float, help: str) -> Parameter:
    return Parameter(default, help, minimum=0, maximum=1e6, fit=(0, 50), typical=(1, 10), per_reward=True)


@compiled
class StagedSoftmax(ResponseRule):
    """Log odds of beta * Q, plus a bonus for repeating, at a trial's first decision; later_beta * Q after that."""

    beta = slope(5.0, "Softmax slope of a trial's first decision")
    later_beta = slope(5.0, "Softmax slope of its later decisions")
    perseveration = Parameter(
        0.5, "Log odds added to the last trial's first choice", minimum=-100, maximum=100, fit=(-5, 5), typical=(0, 1.5)
    )

    def setup(self) -> None:
        self.is_first, self.last_first_move, self.pavlovian = True, -1, self.layout.pavlovian
        self.log_odds, self.chances = np.zeros((2, len(self.layout.moves)))

    def begin_trial(self, trial: Situation) -> None:
        self.is_first = True

    def probabilities(self, values: np.ndarray, moves: np.ndarray) -> np.ndarray:
        beta, bonus = (self.beta, self.perseveration) if self.is_first else (self.later_beta, 0.0)
        for move in moves:
            self.log_odds[move] = beta * values[move] + bonus * (move == self.last_first_move)
        return softmax(self.log_odds, moves, 1.0, self.chances)

    def note_choice(self, trial: Situation, move: int) -> None:
        if self.is_first and trial.learn and move != self.pavlovian:
            self.last_first_move = move
        self.is_first = False


@compiled
class Hybrid(Model):
    """A weighted mixture of planning and habit, with perseveration (after Daw and others, 2011)."""

    parts: ClassVar[Mapping[str, type]] = {"response_rule": StagedSoftmax}
    uses = ("strengths", "sequences")

    weight = proportion(0.5, "Weight of planning; the rest is habit")
    learning_rate = proportion(0.4, "Learning rate of a trial's first decision")
    later_learning_rate = proportion(0.4, "Learning rate of its later decisions")
    trace = proportion(0.6, "Eligibility trace, lambda: how far a reward reaches back within a trial")
    discount = Parameter(1.0, "Weight of the next decision's value", minimum=0, maximum=1)

    _inactivity_rules: ClassVar[tuple[InactivityRule, ...]] = (
        InactivityRule(("trace",), {"weight": 1}, spans_phases=True),
        InactivityRule(("trace",), {"discount": 0}),
        InactivityRule(("beta",), {"lapse": 1}),
        InactivityRule(("trace",), {"learning_rate": 0, "later_learning_rate": 0}),
    )

    response_rule: ResponseRule

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        """The usual seven come first."""
        found = super().parameters()
        return {name: found[name] for name in USUAL_SEVEN if name in found} | found

    def setup(self) -> None:
        layout = self.layout
        self.habits, self.cue_habits = np.zeros(len(layout.moves)), np.zeros((len(layout.moves), len(layout.cues)))
        self.forecast = Forecast.of_instructions(layout)  # the rest is learned from nothing
        self.uninstructed, self.sweeps, self.path = layout.uninstructed.copy(), Sweeps.blank(layout), Path(layout)
        self.habit_values = np.zeros(len(layout.moves))  # under the current cues

    def rates(self) -> tuple[float, float]:
        """The learning rates of a trial's first and later decisions."""
        return self.learning_rate, self.later_learning_rate

    def begin_trial(self, trial: Situation) -> None:
        self.path.length = 0
        self.response_rule.begin_trial(trial)
        if self.weight > 0:
            value_iteration(self.forecast, trial, self.discount, 1e-6, self.sweeps)

    def action_probabilities(self, trial: Situation, moves: np.ndarray) -> np.ndarray:
        part = len(trial.strengths) - 1 if self.path.length else 0  # later decisions come after the last of the cues
        for move in moves:
            self.habit_values[move] = habit = habit_value(self.habits, self.cue_habits, move, trial, part)
            self.values[move] = self.weight * self.sweeps.values[move] + (1 - self.weight) * habit
        return self.response_rule.probabilities(self.values, moves)

    def observe(self, trial: Situation, move: int, next_state: int) -> None:
        self.response_rule.note_choice(trial, move)
        self.path.add(move, next_state)

    def observe_choice(self, trial: Situation, move: int) -> None:
        self.response_rule.note_choice(trial, move)

    def end_trial(self, trial: Situation) -> None:
        if trial.learn:
            path, (first_rate, later_rate) = self.path, self.rates()
            path.teach(self.habits, self.cue_habits, trial, (first_rate, later_rate), self.trace, self.discount)
            for step in range(path.length):
                if self.uninstructed[path.moves[step]]:
                    rate = later_rate if step else first_rate
                    _delta_rule(self.forecast, path.moves[step], path.next_states[step], rate)

    def columns(self) -> list[str]:
        return ["habit_value", "planned_value"]

    def report(self, row: np.ndarray) -> None:
        move = self.path.moves[self.path.length - 1]
        row[0], row[1] = self.habit_values[move], self.sweeps.values[move] if self.weight > 0 else np.nan


@compiled
class ModelFree(Hybrid):
    """A habit learner: temporal differences with eligibility traces, and no planning."""

    parts = {"response_rule": Softmax}
    fixed: ClassVar[Mapping[str, Any]] = {"weight": 0.0, "later_learning_rate": None}

    learning_rate = proportion(0.4, "Learning rate")
    beta = slope(5.0, "Softmax slope: how strictly the better action is chosen")

    _inactivity_rules = (InactivityRule(("trace", "discount"), {"learning_rate": 0}),)

    def rates(self) -> tuple[float, float]:
        return self.learning_rate, self.learning_rate


@compiled
def _delta_rule(forecast: Forecast, move: int, next_state: int, rate: float) -> None:
    """T(s' | move) += rate * ([s' happened] - T(s' | move))."""
    listed, known = forecast.listed[move], False
    for place in range(listed):
        happened = forecast.successors[move, place] == next_state
        forecast.chances[move, place] = forecast.chances[move, place] * (1 - rate) + rate * happened
        known |= happened
    if not known:
        forecast.successors[move, listed], forecast.chances[move, listed] = next_state, rate
        forecast.listed[move] += 1
