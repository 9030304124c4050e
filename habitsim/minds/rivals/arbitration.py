"""Habit as the surer of two estimates."""

import math

import numpy as np

from habitsim import FadingPlanner, Parameter, Situation, compiled
from habitsim.minds.inactivity import InactivityRule
from habitsim.minds.planning import value_iteration

TARGETS, SQUARES, DOUBTS = range(3)  # the cache's tallies, which follow those of the states


@compiled
class Arbitration(FadingPlanner):
    """Each action's value comes from the surer of a planner and a cache (after Daw, Niv and Dayan)."""

    more_columns = 3

    planning_noise = Parameter(
        0.001,
        "Variance added by each step of looking ahead",
        minimum=0,
        maximum=1e6,
        fit=(1e-5, 1),
        typical=(1e-4, 0.01),
        log=True,
    )

    _inactivity_rules = (InactivityRule(("beta",), {"lapse": 1}),)

    def setup(self) -> None:
        super().setup()
        self.usual = self.layout.rewards.copy()
        self.naive = self.usual.mean(), (self.usual**2).mean()
        self.cached, self.cache_doubt, self.plan_doubt = np.zeros((3, len(self.tries)))
        self.state_doubt, self.latest = np.zeros(len(self.usual)), 0

    def begin_trial(self, trial: Situation) -> None:
        super().begin_trial(trial)
        prior = len(self.usual) * self.transition_prior
        for move in range(len(self.tries)):
            recalled, tries = self.recalled[move, len(self.usual) :], self.tries[move]
            self.cached[move] = mean = (recalled[TARGETS] + prior * self.naive[0]) / tries
            own = ((recalled[SQUARES] + prior * self.naive[1]) / tries - mean**2) / (tries + 1)
            self.cache_doubt[move] = own + recalled[DOUBTS] / max(tries - prior, 1e-9)
        self.doubt_the_plan(Situation(trial.cues, trial.start, self.usual, *trial[3:]))

    def doubt_the_plan(self, trial: Situation) -> None:
        """The variance of each planned value. `trial` has the usual rewards, so revaluing a food leaves it alone."""
        values, worth = value_iteration(self.forecast, trial, 1.0, 1e-6, self.sweeps), self.sweeps.worth
        self.state_doubt[:] = 0.0
        for _ in range(len(self.first_move)):
            change = 0.0
            for state in range(len(self.first_move) - 2, -1, -1):
                for move in range(self.first_move[state], self.first_move[state + 1]):
                    tries, total = self.tries[move], 0.0
                    for target in range(len(worth)):
                        chance = self.chances[move, target]
                        passed_on = (chance * tries + 1) * self.state_doubt[target]
                        total += chance * ((worth[target] - values[move]) ** 2 + passed_on)
                    self.plan_doubt[move] = total / (tries + 1)
                best = self.best(values, state, trial)
                doubt = self.plan_doubt[best] + self.planning_noise if best >= 0 else 0.0
                change, self.state_doubt[state] = max(change, abs(doubt - self.state_doubt[state])), doubt
            if change < 1e-12:
                break

    def best(self, values: np.ndarray, state: int, trial: Situation) -> int:
        """The best move that a state offers, or -1."""
        best, most = -1, -math.inf
        if state < len(self.first_move) - 1:
            for move in range(self.first_move[state], self.first_move[state + 1]):
                if trial.offered[move] and values[move] > most:
                    best, most = move, values[move]
        return best

    def is_habit(self, move: int) -> bool:
        return self.cache_doubt[move] < self.plan_doubt[move] * (1 - 1e-9)

    def action_probabilities(self, trial: Situation, moves: np.ndarray) -> np.ndarray:
        for move in moves:
            self.values[move] = self.cached[move] if self.is_habit(move) else self.planned[move]
        return self.response_rule.probabilities(self.values, moves)

    def observe(self, trial: Situation, move: int, next_state: int) -> None:
        """A cached value inherits the doubt of the value that it learns from."""
        super().observe(trial, move, next_state)
        self.latest = move
        if trial.learn:
            later = self.best(self.cached, next_state, trial)
            target = trial.rewards[next_state] + (self.cached[later] if later >= 0 else 0.0)
            doubt = self.cache_doubt[later] if later >= 0 else 0.0
            for column, amount in ((TARGETS, target), (SQUARES, target**2), (DOUBTS, doubt)):
                self.tally(trial, move, len(self.usual) + column, amount)

    def columns(self) -> list[str]:
        return ["habit_value", "planned_value", "habit_weight"]

    def report(self, row: np.ndarray) -> None:
        row[0], row[1], row[2] = self.cached[self.latest], self.planned[self.latest], 1.0 * self.is_habit(self.latest)
