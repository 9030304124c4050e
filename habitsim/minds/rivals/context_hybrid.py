"""The next step that the devaluation paper proposes: a habit inside each latent cause. The equations are ours."""

import numpy as np

from habitsim import ContextModel, Parameter, Situation, compiled
from habitsim.minds.inactivity import InactivityRule
from habitsim.minds.rivals.habits import Path


@compiled
class ContextHybrid(ContextModel):
    """The context rat with a model-free cache inside each latent cause, mixed with planning."""

    weight = Parameter(0.5, "Weight of planning; the rest is habit", minimum=0, maximum=1, fit=(0, 1))
    learning_rate = Parameter(0.4, "Learning rate of the habits", minimum=0, maximum=1, fit=(0, 1))
    trace = Parameter(0.6, "Eligibility trace, lambda: how far a reward reaches back", minimum=0, maximum=1)

    _inactivity_rules = (
        InactivityRule(("learning_rate", "trace"), {"weight": 1}, spans_phases=True),
        InactivityRule(("trace",), {"learning_rate": 0}),
        InactivityRule(("trace",), {"discount": 0}),
    )

    def setup(self) -> None:
        super().setup()
        moves = len(self.layout.moves)
        self.habit_columns = self.world_model.add_columns(moves)  # so habits follow their causes in resampling
        self.path, self.mixed = Path(self.layout), np.zeros(moves)
        self.no_cues = np.zeros((moves, 0))  # the cause stands in for them

    def begin_trial(self, trial: Situation) -> None:
        super().begin_trial(trial)
        self.path.length = 0

    def action_values(self, trial: Situation) -> np.ndarray:
        planned, belief = self.planned_values(trial), self.particle_filter.belief()
        habits = self.world_model.columns(self.habit_columns)
        for move in range(len(self.mixed)):
            habit = 0.0
            for cause in range(len(belief)):
                habit += belief[cause] * habits[cause, move]
            self.mixed[move] = self.weight * planned[move] + (1 - self.weight) * habit
        return self.mixed

    def observe(self, trial: Situation, move: int, next_state: int) -> None:
        super().observe(trial, move, next_state)
        self.path.add(move, next_state)

    def learn_in_causes(self, trial: Situation, first_joined: int) -> None:
        super().learn_in_causes(trial, first_joined)
        habits, rates = self.world_model.columns(self.habit_columns), (self.learning_rate, self.learning_rate)
        for cause in range(first_joined, len(habits)):
            self.path.teach(habits[cause], self.no_cues, trial, rates, self.trace, self.planner.discount)
