"""Habit without value."""

import math

import numpy as np

from habitsim import FadingPlanner, Parameter, Situation, compiled, softmax
from habitsim.minds.inactivity import InactivityRule
from habitsim.minds.rivals.habits import habit_value, teach_cues
from habitsim.minds.rivals.hybrid import slope


@compiled
class Repetition(FadingPlanner):
    """A habit grows by doing, whatever follows, and rules when strong (after Miller, Shenhav and Ludvig)."""

    beta = slope(6.0, "Softmax slope: how strictly the stronger drive is chosen")
    habit_rate = Parameter(
        0.005, "Rate at which a habit grows", minimum=0, maximum=1, fit=(1e-4, 1), typical=(0.001, 0.03), log=True
    )
    contingency_weight = Parameter(10.0, "Pull toward planning, when actions matter", minimum=0, maximum=1e6)
    strength_weight = Parameter(10.0, "Pull toward the habit, when it is strong", minimum=0, maximum=1e6)

    _inactivity_rules = (InactivityRule(("strength_weight",), {"habit_rate": 0}, spans_phases=True),)

    def setup(self) -> None:
        super().setup()
        self.habits, self.cue_habits = np.zeros(len(self.tries)), np.zeros((len(self.tries), len(self.layout.cues)))
        self.strengths, self.policy = np.zeros((2, len(self.tries)))
        self.habit_weight, self.latest = 0.5, 0

    def action_probabilities(self, trial: Situation, moves: np.ndarray) -> np.ndarray:
        policy, expected, mean = softmax(self.planned, moves, self.beta, self.policy), 0.0, 0.0
        for place, move in enumerate(moves):
            self.strengths[move] = habit_value(self.habits, self.cue_habits, move, trial, 0)
            expected, mean = expected + policy[place] * self.planned[move], mean + self.strengths[move] / len(moves)
        contingency, strength = 0.0, 0.0
        for place, move in enumerate(moves):
            contingency += policy[place] * (self.planned[move] - expected) ** 2
            strength += (self.strengths[move] - mean) ** 2
        pull = self.contingency_weight * math.sqrt(contingency) - self.strength_weight * math.sqrt(strength)
        self.habit_weight = weight = 1 / (1 + math.exp(min(pull, 700.0))) if len(moves) > 1 else 0.0
        for move in moves:
            self.values[move] = weight * self.strengths[move] + (1 - weight) * self.planned[move]
        return self.response_rule.probabilities(self.values, moves)

    def observe(self, trial: Situation, move: int, next_state: int) -> None:
        super().observe(trial, move, next_state)
        self.latest, state = move, self.move_state[move]
        for other in range(self.first_move[state], self.first_move[state + 1] if trial.learn else 0):
            if trial.offered[other]:
                error = (other == move) - habit_value(self.habits, self.cue_habits, other, trial, 0)
                teach_cues(self.habits, self.cue_habits, other, trial, 0, self.habit_rate * error)

    def columns(self) -> list[str]:
        return ["habit_strength", "habit_weight"]

    def report(self, row: np.ndarray) -> None:
        row[0], row[1] = self.strengths[self.latest], self.habit_weight
