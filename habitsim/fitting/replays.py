"""Drives a model with subjects' recorded choices, many times in one call."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from habitsim.analysis.records import Subject
from habitsim.design.phases import Times
from habitsim.errors import located, users_code
from habitsim.fitting.valuation import Valuation
from habitsim.lab.apparatus import ENDS_TRIAL, KIND, MOVE, Apparatus
from habitsim.lab.log import StepLog
from habitsim.lab.protocol import Protocol
from habitsim.lab.running import Equipment, Litter, Runner
from habitsim.lab.trials import LAST_STREAM, MIND_STREAM, UNSTEERED, Steering
from habitsim.minds.events import BETWEEN_TRIALS, EVENTS, steerable
from habitsim.minds.model import Model, Unsettled
from habitsim.minds.network.model import NetworkModel
from habitsim.minds.rivals.timed_causes import TimedCauses
from habitsim.minds.streams import draws_between, generator

TINY = 1e-300  # an impossible choice counts as this likely, so that sums stay finite
KEPT_LITTERS, MOST_ENLARGEMENTS = 16, 3
PYTHON_COST = 50  # how many times longer a mind takes as Python


class Fates(NamedTuple):
    """All that is random in some lives."""

    seeds: np.ndarray  # life x trial. One that is repeated gives each trial other draws
    dice: np.ndarray  # life x trial x event: see `minds.events`

    @classmethod
    def drawn(cls, rng: np.random.Generator, lives: int, trials: int) -> Fates:
        seeds = rng.integers(2**64, size=(lives, 1), dtype=np.uint64).repeat(trials, axis=1)
        return cls(seeds, rng.standard_exponential((lives, trials, EVENTS)))


class Played(NamedTuple):
    """Some lives, end to end. The next `play` reuses `numbers`."""

    numbers: np.ndarray  # decision x the log's columns, of which the first is the probability of what was done
    hazards: np.ndarray  # life x trial x event, if there were fates

    @property
    def log_p(self) -> np.ndarray:
        return np.log(np.maximum(self.numbers[:, 0], TINY))


def chance_log_p(protocol: Protocol, subject: Subject) -> np.ndarray:
    """For each row of a replay's numbers: 0 if it is not scored, and else the log probability of an even choice.

    Chance has to be fitted to readings, so theirs is NaN.
    """
    if subject.readings:
        return np.where(subject.readings.scored, np.nan, 0.0)
    plan, script = protocol.blueprint.plan, subject.script
    state = protocol.blueprint.layout.move_state[script[:, MOVE]]
    return 0.0 - np.log(plan.menu_end[script[:, KIND], state] - plan.first_move[state])


class Replays:
    """A *life* is one subject's replay, with a row of values for the parameters in `names`.

    Where a mind has no answer, a `tolerant` replay gives the choices no chance, and any other raises `Unsettled`.
    Of the `columns` of its numbers, the first `foreseen` are known before a choice, and `pooled` are the mind's part
    in its probability.
    """

    unsettled = 0.0  # the numbers of a mind that has no answer

    def __init__(
        self,
        protocol: Protocol,
        subjects: Sequence[Subject],
        names: Sequence[str] = (),
        detailed: bool = False,
        tolerant: bool = True,
    ) -> None:
        self.protocol, self.subjects, self.names, self.tolerant = protocol, subjects, tuple(names), tolerant
        blueprint, ends = protocol.blueprint, [np.flatnonzero(each.script[:, ENDS_TRIAL]) + 1 for each in subjects]
        self.trial_starts = [np.append(0, each) for each in ends]  # the first decision of each, and the end
        self.trials = np.array([len(each) for each in ends])
        self.decisions = np.array([len(each.script) for each in subjects])
        longest = max(int(np.diff(each).max(initial=1)) for each in self.trial_starts)
        columns = protocol.model_columns if detailed else None
        self.log = StepLog(blueprint.layout, columns, np.ones(len(blueprint.labels), bool), 0, longest)
        self.runner, self.uses_rng, self.unsettled_lives = Runner(self.log), False, 0
        self.columns, self.foreseen = self.log.columns, 1 + 2 * self.log.actions
        self.pooled = slice(1 + self.log.actions, self.foreseen)

        self._of_scenario = [name for name in self.names if name in blueprint.parameters]
        own = protocol.parameters.keys() - protocol.model.settings.keys()
        given = self._given_names = [name for name in subjects[0].parameters if name in own]
        reals = [name for name in given if protocol.declared[name].type is float]
        self._columns = [*self.names, *reals]  # of a life's row
        self._given = np.array([[each.parameters[name] for name in reals] for each in subjects]).reshape(len(ends), -1)
        alike = [
            (
                id(blueprint.arms[each.arm].layout),
                repr(blueprint.arms[each.arm].parameters),
                *(each.parameters[name] for name in given if name not in reals),
            )
            for each in subjects
        ]
        self._kind = np.array(list(map(list(dict.fromkeys(alike)).index, alike)))  # subjects that can share a mind
        self._baked: list[int] | None = None  # the columns that a mind reads as it is set up
        self._litters: dict[tuple[float, ...], tuple[Litter, int]] = {}
        self._last_keys = np.empty((0, 5), np.uint64)

    def parameters(self, who: int, row: Sequence[float] = ()) -> dict[str, Any]:
        """All that a life's mind is given, with the scenario's parameters that are varied."""
        own = {name: value for name, value in self.subjects[who].parameters.items() if name in self._given_names}
        types = self.protocol.declared
        varied = {name: types[name].type(v) if name in types else v for name, v in zip(self.names, row, strict=False)}
        return {**self.protocol.central_parameters, **own, **varied}

    def new_mind(self, who: int, row: Sequence[float], word: np.uint64) -> Model:
        parameters, arm = self.parameters(who, row), self.subjects[who].arm
        layout = None
        if changes := {name: parameters.pop(name) for name in self._of_scenario}:
            layout = Valuation(self.protocol.blueprint, arm, changes).layout()
        return self.protocol.mind(self.protocol.blueprint.arms[arm], parameters, steerable(word), layout)

    def mind_seeds(self, who: np.ndarray) -> np.ndarray | int:
        """Of lives without fates."""
        return 0

    def new_apparatus(self, who: Sequence[int]) -> Apparatus:
        return Apparatus.playing(self.protocol.blueprint, [self.subjects[each].script for each in who])

    def is_open(self, who: np.ndarray) -> np.ndarray:
        """Whether each subject's numbers hang on a sample, even if its mind is not random."""
        return np.zeros(len(who), bool)

    def refined(self, who: int, values: np.ndarray) -> tuple[np.ndarray, float]:
        """An open subject's numbers from a larger sample, and the error of its log likelihood."""
        raise NotImplementedError

    def play(self, who: np.ndarray, values: np.ndarray, fates: Fates | None = None) -> Played:
        """Run a life for each subject's number in `who`, with its row of `values`."""
        rows = np.ascontiguousarray(np.hstack([values, self._given[who]]) if self._given.size else values, float)
        if self._baked is None:
            self._baked = self._find_baked(int(who[0]), rows[0])
        keys = self._last_keys = np.zeros((len(who), 5), np.uint64)
        keys[:, 0], steering = who, self._steering(who, values, fates)
        keys[:, MIND_STREAM] = fates.seeds[:, 0] if fates and fates.seeds.size else self.mind_seeds(who)  # for `setup`
        self.log.size = 0
        if len(self.log.numbers) < (needed := int(self.decisions[who].sum()) + self.log.longest_trial):
            self.log.make_room(needed)
        for run in self._runs(who, rows):
            litter = self._litter(int(who[run.start]), rows[run.start], run.stop - run.start)
            left = litter.run(keys[run], rows[run], steering.of(run)) if litter else range(run.stop - run.start)
            for life in (run.start + place for place in left):
                self._play_alone(keys[life], rows[life].tolist(), steering.of(slice(life, life + 1)))
        return Played(self.log.numbers[: self.log.size], steering.hazards)

    def work(self) -> np.ndarray:
        """For lives just played without fates: 0 if one drew no random number, and else a measure of its cost.

        Random draws measure a mind's cost well enough, and unlike its time they repeat exactly.
        """
        keys, survey = self._last_keys, self.runner.driver.survey
        draws = draws_between(keys[:, MIND_STREAM], keys[:, LAST_STREAM]) + self.uses_rng
        decisions = self.decisions[keys[:, 0]] * (PYTHON_COST if survey and survey.python else 1)
        alone = not any(litter.possible for litter, _ in self._litters.values())
        return np.where(draws > 0, draws + decisions + 2000 * alone + 6000 * self.uses_rng, 0)

    def summary(self, who: int) -> dict[str, Any]:
        """The theory's own account of one history."""
        self.log.size = 0
        self.log.make_room(max(len(self.log.numbers), self.decisions[who] + self.log.longest_trial))
        mind = self._play_alone(np.array([who, self.protocol.seed, 0, 0, 0], np.uint64), [], UNSTEERED)
        with users_code():
            return mind.summary()

    def _steering(self, who: np.ndarray, values: np.ndarray, fates: Fates | None) -> Steering:
        steering = Steering(*fates, np.zeros(fates.dice.shape)) if fates else UNSTEERED
        if not self._of_scenario:
            return steering
        blueprint, places = self.protocol.blueprint, list(map(self.names.index, self._of_scenario))
        rewards = np.zeros((len(who), blueprint.plan.kinds["phase"].max() + 1, len(blueprint.layout.states)))
        known: dict[tuple[float, ...], list[np.ndarray]] = {}
        for life, (subject, row) in enumerate(zip(who.tolist(), values[:, places].tolist(), strict=True)):
            if (key := (arm := self.subjects[subject].arm, *row)) not in known:
                known[key] = Valuation(blueprint, arm, dict(zip(self._of_scenario, row, strict=True))).rewards()
            rewards[life, : len(known[key])] = known[key]
        rewards.flags.writeable = False
        return steering._replace(rewards=rewards)

    def _runs(self, who: np.ndarray, rows: np.ndarray) -> list[slice]:
        """Stretches of lives that can take turns with one mind."""
        if not (self._baked or self._kind.any()):
            return [slice(0, len(who))]
        marks = np.column_stack([self._kind[who], rows[:, self._baked]])
        bounds = [0, *(np.flatnonzero(np.diff(marks, axis=0).any(axis=1)) + 1).tolist(), len(who)]
        return [slice(*pair) for pair in itertools.pairwise(bounds)]

    def _find_baked(self, who: int, row: np.ndarray) -> list[int]:
        litter = self._new_litter(who, row, 0, [])
        baked = {*litter.baked, *self._of_scenario * self._layout_matters(row)}
        changes = (item for arm in self.protocol.blueprint.arms for item in arm.parameters.items())
        baked |= {name for name, value in changes if isinstance(value, Times) and name in self._columns}
        if not baked:
            self._litters[(self._kind[who],)] = litter, 0
        return [place for place, name in enumerate(self._columns) if name in baked]

    def _layout_matters(self, row: np.ndarray) -> bool:
        """The loop hands a mind its rewards. But a scenario's parameters may also reach it through its layout."""
        if not self._of_scenario:
            return False
        cls, blueprint = self.protocol.model.cls, self.protocol.blueprint
        reads_rewards = not cls.is_built_in() or issubclass(cls, NetworkModel | TimedCauses)
        for arm, name in itertools.product({each.arm for each in self.subjects}, self._of_scenario):
            usual, value = blueprint.arms[arm].layout, blueprint.parameters[name]
            for other in (
                row[self.names.index(name)],
                value + 0.01 * (1 + abs(value)),
                value - 0.01 * (1 + abs(value)),
            ):
                parameter = self.protocol.declared[name]
                changed = Valuation(
                    blueprint, arm, {name: np.clip(other, parameter.minimum, parameter.maximum)}
                ).layout()
                if (changed.instructions != usual.instructions).any() or (
                    reads_rewards and not usual.tells_the_same(changed)
                ):
                    return True
        return False

    def _litter(self, who: int, row: np.ndarray, lives: int) -> Litter | None:
        assert self._baked is not None
        key = (self._kind[who], *row[self._baked].tolist()) if self._baked else (self._kind[who],)
        litter, enlargements = self._litters.get(key, (None, -1))
        if litter is None and self._baked and lives < 3:
            return None
        if litter is None or (litter.crowded > 2 and enlargements < MOST_ENLARGEMENTS):
            if len(self._litters) > KEPT_LITTERS + self._kind.max():
                self._litters.clear()
            litter = self._new_litter(who, row, enlargements + 1, self._baked)
            self._litters[key] = litter, enlargements + 1
        return litter

    def _new_litter(self, who: int, row: np.ndarray, enlargements: int, baked: list[int]) -> Litter:
        def create_equipment() -> Equipment:
            with users_code():
                mind = self.new_mind(who, row.tolist(), np.uint64(0))
                for _ in range(enlargements):
                    mind.make_room()
            return mind, self.new_apparatus(range(len(self.subjects)))

        steady = [self._columns[place] for place in baked] + self._of_scenario
        steady += self.protocol.blueprint.arms[self.subjects[who].arm].parameters
        return Litter(self.runner, create_equipment, [None if name in steady else name for name in self._columns])

    def _play_alone(self, key: np.ndarray, row: list[float], steering: Steering) -> Model:
        who, first_row = int(key[0]), self.log.size
        subject = self.subjects[who]
        with located(f"Rat {subject.name!r}"), users_code():
            mind = self.new_mind(who, row, key[MIND_STREAM])
            equipment = mind, self.new_apparatus([who])
            try:
                # A mind's NumPy generator can be reseeded only from Python, so the replay pauses at each new seed.
                seeds = steering.seeds[:1, : self.trials[who]].ravel().tolist() if self.uses_rng else []
                for stop in (at for at, seed in enumerate(seeds) if not at or seed != seeds[at - 1]):
                    self.runner.run(equipment, who, stop, steering)
                    word = (seeds[stop] + (stop + 1) * int(BETWEEN_TRIALS)) % 2**64
                    mind.rng.bit_generator.state = generator(word).bit_generator.state
                self.runner.run(equipment, who, self.trials[who], steering)
            except Unsettled:
                if not self.tolerant:
                    raise
                self.log.size = first_row + self.decisions[who]
                self.log.numbers[first_row : self.log.size] = self.unsettled
                self.unsettled_lives += 1
        key[LAST_STREAM], self.uses_rng = mind.stream[0], self.uses_rng or mind._shared._has_used_rng()
        return mind


def subject_generator(protocol: Protocol, subject: Subject, purpose: str) -> np.random.Generator:
    """Random numbers that depend on the seed, the subject and the purpose, and on no other subject."""
    return np.random.default_rng([protocol.seed, subject.arm, *f"{subject.name}: {purpose}".encode()])
