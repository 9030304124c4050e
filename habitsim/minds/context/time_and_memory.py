"""Three ways in which a context rat's past can lose its hold. At their defaults, the paper's, they do nothing."""

import math

import numpy as np

from habitsim import Option, Part, Situation, compiled
from habitsim.minds.context.particle_filter import ParticleFilter
from habitsim.minds.context.world_model import WorldModel, posterior_mean
from habitsim.minds.inactivity import InactivityRule

LEAST_CHANCE, MOST_RATE = 1e-9, 0.99


@compiled
class FadingPrior(Part):
    """In the prior, a cause counts lasting_weight + the sum over its trials of exp(-fading * hours since)."""

    fading = Option(0.0, "Rate an hour at which a cause's trials stop counting", minimum=0, fit=(1e-3, 10), log=True)
    lasting_weight = Option(0.0, "Prior weight that a cause never loses", minimum=0, maximum=1e6, fit=(0, 5))
    trial_seconds = Option(180.0, "Time from trial to trial, where the design gives none", minimum=0, maximum=1e9)

    _inactivity_rules = (InactivityRule(("trial_seconds",), {"fading": 0}),)

    world_model: WorldModel

    def setup(self) -> None:
        self.lost_column = self.world_model.add_columns(1)[0]  # how many of a cause's trials had faded at the last one
        self.last_time, self.kept = math.nan, 1.0

    def begin_trial(self, trial: Situation) -> None:
        self.kept = 1.0
        if self.fading:
            passed = trial.time - self.last_time if trial.time > self.last_time else self.trial_seconds
            self.kept = math.exp(-self.fading * passed / 3600)

    def trials(self, cause: int) -> float:
        table = self.world_model.table
        return max(table[cause, 0] - table[cause, self.lost_column], 0.0) * self.kept + self.lasting_weight

    def learn(self, trial: Situation, first_joined: int) -> None:
        table, self.last_time = self.world_model.table, trial.time
        for cause in range(1, self.world_model.causes if self.kept < 1 else 0):
            earlier = table[cause, 0] - (cause >= first_joined)
            table[cause, self.lost_column] = earlier - (earlier - table[cause, self.lost_column]) * self.kept


@compiled
class Forgetting(Part):
    """Within a cause, each probability follows the delta rule, p += rate * (what happened - p), in place of counting.

    The world model reads probabilities off counts. So this rewrites the counts that a trial has just added to.
    """

    forgetting = Option(
        0.0,
        "Rate of a delta rule within each cause; 0 to count every trial alike",
        minimum=0,
        maximum=MOST_RATE,
        fit=(0.01, 0.95),
    )
    outcome_salience = Option(
        1.0, "Multiplies the rate when a reward or a cost comes", minimum=0, maximum=100, fit=(0.2, 5)
    )

    _inactivity_rules = (InactivityRule(("outcome_salience",), {"forgetting": 0}),)

    world_model: WorldModel

    def learn(self, trial: Situation, first_joined: int) -> None:
        world = self.world_model
        for cause in range(first_joined, world.causes if self.forgetting else 0):
            row = world.table[cause]
            _follow(row, world.this_trial, world.cue_columns, world.cue_prior, 2, self.forgetting)
            _follow(row, world.this_trial, world.start_columns, world.start_prior, world.states, self.forgetting)
            for move in range(len(world.outcome_column)):
                if world.this_trial[world.try_columns[0] + move]:
                    self.follow_move(row, move, trial)

    def follow_move(self, row: np.ndarray, move: int, trial: Situation) -> None:
        """Each outcome is counted with the weight that gives it its share, which all the others lose."""
        world = self.world_model
        columns, seen, prior = world.outcome_column[move], world.this_trial, world.states * world.transition_prior
        tries = row[world.try_columns[0] + move] - seen[world.try_columns[0] + move]
        for place in range(world.forecast.listed[move]):
            row[columns[place]] -= seen[columns[place]]
        for place in range(world.forecast.listed[move]):
            salience = self.outcome_salience if trial.rewards[world.forecast.successors[move, place]] else 1.0
            rate = min(self.forgetting * salience, MOST_RATE)
            for _ in range(int(seen[columns[place]])):
                weight = rate / (1 - rate) * (tries + prior)
                row[columns[place]], tries = row[columns[place]] + weight, tries + weight
                if tries > 1e6 * prior:  # by now the prior hardly counts, so the rest can shrink together
                    for other in range(world.forecast.listed[move]):
                        row[columns[other]] *= 1e6 * prior / tries
                    tries = 1e6 * prior
        row[world.try_columns[0] + move] = tries


@compiled
def _follow(
    row: np.ndarray, seen: np.ndarray, columns: tuple[int, int], prior: float, options: int, rate: float
) -> None:
    """For counts out of the cause's trials, which are in the row's first column."""
    for column in range(columns[0], columns[1]):
        chance = posterior_mean(row[column] - seen[column], row[0] - 1, prior, options)
        chance = min(max(chance + rate * (seen[column] - chance), LEAST_CHANCE), 1 - LEAST_CHANCE)
        row[column] = chance * (row[0] + options * prior) - prior


@compiled
class Collapse(Part):
    """Between sessions, the rat keeps only its most probable hypothesis."""

    collapse = Option(False, "Keep only the most probable hypothesis between sessions")

    particle_filter: ParticleFilter
    world_model: WorldModel

    def setup(self) -> None:
        self.last_session = 0

    def begin_trial(self, trial: Situation) -> None:
        if self.collapse and trial.session != self.last_session and self.particle_filter.held > 1:
            self.particle_filter.keep_best()
            self.world_model.keep(self.particle_filter.causes_in_use())
        self.last_session = trial.session
