"""Replays of subjects whose data are readings: a recorded response, or counts of choices.

The mind is played through each filling of the subject's trials. Its signal is averaged over a unit's trials and
the fillings, and the response rule turns that into the probability of each reading. A random mind has one filling in
each of its inner histories instead, unless its draws only approximate a sum.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from habitsim import limits
from habitsim.analysis.filling import choice_actions
from habitsim.analysis.records import Subject
from habitsim.compiling.marks import compiled
from habitsim.errors import HabitsimError
from habitsim.fitting.replays import TINY, Fates, Played, Replays, subject_generator
from habitsim.lab.apparatus import ENDS_TRIAL, KIND, Apparatus
from habitsim.lab.improvising import Improvising
from habitsim.lab.log import TrialLog, log_columns
from habitsim.lab.protocol import Protocol
from habitsim.lab.responses import CHOICES, NOISE, Family, expect, probability, rule_names, rule_values
from habitsim.minds.model import Model
from habitsim.minds.rivals.chance import Chance

FILLED_TRIALS, FEWEST_FILLINGS, MOST_FILLINGS = 4000, 2, 32  # a search plays about so many trials at each point
APPROXIMATIONS = 4  # fillings, each with draws of its own, of a mind whose draws only approximate a sum
BATCHES = 8  # of that many fillings, in a final likelihood
TRIALS_IN_A_CALL, KEPT_SIGNALS = 50_000, 2_000_000


def replays_of(
    protocol: Protocol,
    subjects: Sequence[Subject],
    names: Sequence[str] = (),
    histories: int | None = None,
    detailed: bool = False,
    tolerant: bool = True,
) -> Replays:
    """The replays that suit these subjects' data."""
    if subjects[0].readings:
        return ReadingReplays(protocol, subjects, names, histories, detailed, tolerant)
    return Replays(protocol, subjects, names, detailed, tolerant)


class ReadingReplays(Replays):
    """Its numbers have a row for each unit: the probability of any reading that it ends, its means, and signals."""

    def __init__(
        self,
        protocol: Protocol,
        subjects: Sequence[Subject],
        names: Sequence[str] = (),
        histories: int | None = None,
        detailed: bool = False,
        tolerant: bool = True,
        batches: int = 1,
    ) -> None:
        super().__init__(protocol, subjects, names, tolerant=tolerant)
        self.histories, self.detailed, self.batches, blueprint = histories, detailed, batches, protocol.blueprint
        self.readings = readings = [each.readings for each in subjects if each.readings]
        self.family, self.decisions = readings[0].family, np.array([len(each.units) for each in readings])
        self.trials = np.array([each.trials.max(initial=0) for each in readings])
        self.trial_starts = [
            each.trials.searchsorted(range(n + 1), "right") for each, n in zip(readings, self.trials, strict=True)
        ]
        self._first_units = np.cumsum(self.decisions) - self.decisions
        self._units, self._values = (np.concatenate(each) for each in zip(*(own[1:3] for own in readings), strict=True))
        recorded = None if self.family.kind == CHOICES or not blueprint.scoring else blueprint.scoring.recorded
        rule = rule_names(recorded)
        self._rules = np.array([rule_values(recorded, self.parameters(who)) for who in range(len(subjects))], float)
        self._of_rule = np.array([self.names.index(name) if name in self.names else -1 for name in rule])
        self._of_mind = [place for place, name in enumerate(self.names) if name not in rule]
        own = (
            protocol.model_columns
            if detailed or (blueprint.scoring and recorded and blueprint.scoring.needs_theory)
            else []
        )
        logged, actions = (
            log_columns(blueprint.layout, own),
            [blueprint.layout.actions[each] for each in choice_actions(blueprint)],
        )
        if recorded and blueprint.scoring:
            signals, self._unit = (
                [[logged.index(each or "p_action")] for each in blueprint.scoring.signals],
                blueprint.scoring.signal_unit,
            )
        else:
            signals, self._unit = [[logged.index(f"p_choose_{each}") for each in actions]] * len(blueprint.labels), 1.0
        self._signals_of = np.array([[*each, *range(1, len(logged) * detailed)] for each in signals])
        means = [recorded.name] if recorded else actions
        self.columns = [
            "p_recorded",
            *(f"{stem}_{each}" for stem in ("expected", "signal") for each in means),
            *logged[1:] * detailed,
        ]
        self.pooled, self.foreseen = slice(1 + len(means), 1 + 2 * len(means)), 1 + 2 * (len(means) + self.log.actions)
        self._own_columns, self._refined = own, dict[int, "ReadingReplays"]()
        cls = protocol.model.cls
        has_signal = cls is not Chance or not recorded
        self._is_open = np.array([each.is_open or cls.draws_approximate for each in readings]) & has_signal
        self._known: dict[bytes, int] = {}  # for a subject and its mind's parameters, the place of their signals
        self._kept, self._kept_work, self._places = np.empty((0, 0, 0)), np.empty(0), np.empty(0, int)

    @cached_property
    def lives(self) -> _Fillings:
        return _Fillings(self, [self.names[place] for place in self._of_mind], self._own_columns)

    def is_open(self, who: np.ndarray) -> np.ndarray:
        return self._is_open[who]

    def play(self, who: np.ndarray, values: np.ndarray, fates: Fates | None = None) -> Played:
        """Lives that differ only in the response rule share a replay, in one call or in recent ones."""
        own, lives = values[:, self._of_mind], self.lives
        if fates:
            picks = lives.firsts[who] + (fates.seeds[:, 0] % lives.counts[who].astype(np.uint64)).astype(int)
            signals, hazards = self._signals(who, own, picks, np.ones(len(who), int), fates)
        else:
            signals, hazards = self._recalled(who, own), np.empty((0, 0, 0))
        self.uses_rng, places = lives.uses_rng, np.arange(len(who)) if fates else self._places
        return Played(
            self.scored(who, values, signals.reshape(-1, signals.shape[2]), places * signals.shape[1]), hazards
        )

    def _recalled(self, who: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The kept signals, among which those of these lives are at `_places`."""
        keys = np.column_stack([who, values]).astype(float, "C").view(f"V{8 + 8 * values.shape[1]}").ravel().tolist()
        known, lives = self._known, self.lives
        if len(known) + len(keys) > len(self._kept) and len(known.keys() | keys) > len(self._kept):
            shape = self.decisions.max(), self._signals_of.shape[1]
            size = max(len(keys), min(2 * len(self._kept) + 4 * len(keys), KEPT_SIGNALS // math.prod(shape)))
            self._kept, self._kept_work = np.empty((size, *shape)), np.empty(size)
            known.clear()
        first = len(known)
        self._places = places = np.array([known.setdefault(key, len(known)) for key in keys])
        if len(known) > first:
            fresh = np.flatnonzero(places > np.maximum.accumulate(np.append(first - 1, places[:-1])))
            try:
                who, stop = who[fresh], len(known)
                self._kept[first:stop] = self._signals(who, values[fresh], lives.firsts[who], lives.counts[who], None)[
                    0
                ]
            except BaseException:
                known.clear()
                raise
            self._kept_work[first:stop] = lives.work()
        return self._kept

    def scored(self, who: np.ndarray, values: np.ndarray, signals: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The numbers of lives whose signals begin at these rows."""
        numbers = np.empty((self.decisions[who].sum(), self.pooled.start + signals.shape[1]))
        subjects = self._first_units, self.decisions, self._rules
        _score(
            numbers,
            signals,
            starts,
            who,
            np.ascontiguousarray(values, float),
            self._of_rule,
            subjects,
            self._units,
            self._values,
            self.family,
        )
        return numbers

    def work(self) -> np.ndarray:
        return self._kept_work[self._places] * (not self.protocol.model.cls.draws_approximate)

    def summary(self, who: int) -> dict[str, Any]:
        return self.lives.summary(self.lives.firsts[who])

    def refined(self, who: int, values: np.ndarray) -> tuple[np.ndarray, float]:
        """From fresh fillings. The error is a jackknife's, over batches of them."""
        if who not in self._refined:
            options = self.names, self.histories, self.detailed, self.tolerant, BATCHES
            self._refined = {who: ReadingReplays(self.protocol, [self.subjects[who]], *options)}
        own, first = self._refined[who], np.zeros(BATCHES + 1, int)
        size, rows = own.lives.counts[0] // BATCHES, np.tile(values, (BATCHES + 1, 1))
        batches = own._signals(first[1:], rows[1:, self._of_mind], np.arange(BATCHES) * size, first[1:] + size, None)[0]
        total = batches.sum(axis=0)
        signals = np.vstack([total / BATCHES, *(total - batches) / (BATCHES - 1)])
        numbers = own.scored(first, rows, signals, _starts(own.decisions[first])).reshape(BATCHES + 1, len(total), -1)
        without = np.log(np.maximum(numbers[1:, :, 0], TINY)).sum(axis=1)
        return numbers[0], float(without.std() * math.sqrt(BATCHES - 1))

    def _signals(
        self, who: np.ndarray, values: np.ndarray, firsts: np.ndarray, counts: np.ndarray, fates: Fates | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Life x unit x column, as means over `counts` fillings from its first; and its hazards."""
        lives, owner = self.lives, np.repeat(np.arange(len(who)), counts)
        played = firsts[owner] + np.arange(len(owner)) - _starts(counts)[owner]
        sums, seen = np.zeros((2, len(who), self.decisions.max(), self._signals_of.shape[1]))
        size, hazards, keys, unsettled = TRIALS_IN_A_CALL // self.trials.max() + 1, [], [], lives.unsettled_lives
        for batch in (slice(first, first + size) for first in range(0, len(played), size)):
            found = lives.play(played[batch], values[owner[batch]], fates and Fates(*(each[batch] for each in fates)))
            trials = lives.first_trials, lives.trials, lives.unit_of, lives.kind_of
            _add_up(sums, seen, found.numbers, played[batch], owner[batch], trials, self._signals_of)
            hazards.append(found.hazards)
            keys.append(lives._last_keys)
        lives._last_keys = (keys[0] if len(keys) == 1 else np.vstack(keys))[_starts(counts)]
        if (
            _divide(
                sums,
                seen,
                self.decisions[who],
                self.pooled.stop - self.pooled.start,
                self._unit,
                self.family.kind == CHOICES,
            )
            and unsettled == lives.unsettled_lives
        ):
            raise HabitsimError(f"{self.protocol.model.name} gives no number for the recorded response to reflect.")
        return sums, hazards[0] if len(hazards) == 1 else np.concatenate(hazards)


class _Fillings(Replays):
    """Each subject here is one filling, and its numbers have a row for each trial."""

    unsettled = math.nan
    counts: np.ndarray  # of each true subject's fillings
    firsts: np.ndarray

    def __init__(self, replays: ReadingReplays, names: Sequence[str], own_columns: list[str]) -> None:
        protocol, fillings, units, seeds, counts = replays.protocol, list[Subject](), [], [], []
        for subject, readings, trials, is_open in zip(
            replays.subjects, replays.readings, replays.trials, replays._is_open, strict=True
        ):
            rng = subject_generator(protocol, subject, f"{replays.batches} batches of fillings")
            scripts, slots = subject.script[None], np.arange(len(readings.unit_of))[None]
            if is_open:
                usual = np.clip(FILLED_TRIALS // max(trials, 1), FEWEST_FILLINGS, MOST_FILLINGS)
                count = replays.histories or (APPROXIMATIONS if protocol.model.cls.draws_approximate else int(usual))
                if (count := -(-count // 2) * 2 * replays.batches) * len(slots[0]) * 75 > limits.BYTES_IN_A_MIND:
                    raise HabitsimError("So many fillings of so many trials need too much memory. Lower --histories.")
                scripts, slots = scripts.repeat(count, axis=0), slots.repeat(count, axis=0)
                if readings.gaps:
                    scripts, slots = readings.gaps.scripts(protocol.blueprint, readings.gaps.draws(rng, count))
            end = np.append(0, np.flatnonzero(scripts[0, :, ENDS_TRIAL]) + 1)[trials]
            fillings += [replace(subject, script=script[:end]) for script in scripts]
            units.append(readings.unit_of[slots[:, :trials]].ravel())
            seeds.append(rng.integers(2**64, size=len(scripts), dtype=np.uint64))
            counts.append(len(scripts))
        super().__init__(protocol, fillings, names, tolerant=replays.tolerant)
        self.counts, self.firsts, self.seeds = np.array(counts), _starts(np.array(counts)), np.concatenate(seeds)
        self.decisions, self.first_trials, self.unit_of = self.trials, _starts(self.trials), np.concatenate(units)
        self.kind_of = np.concatenate([each.script[each.script[:, ENDS_TRIAL] != 0, KIND] for each in fillings])
        longest = int(protocol.blueprint.longest_trials.max())
        self.log = self.runner.log = TrialLog(protocol.blueprint.layout, own_columns, self.log.kept, 0, longest)

    def mind_seeds(self, who: np.ndarray) -> np.ndarray | int:
        return ~self.seeds[who]

    def new_apparatus(self, who: Sequence[int]) -> Apparatus:
        return Improvising.seeded(
            self.protocol.blueprint, [self.subjects[each].script for each in who], self.seeds[who]
        )

    def new_mind(self, who: int, row: Sequence[float], word: np.uint64) -> Model:
        vars(self.log)["last_trial"] = 0
        return super().new_mind(who, row, word)


def _starts(sizes: np.ndarray) -> np.ndarray:
    return sizes.cumsum() - sizes


@compiled
def _add_up(
    sums: np.ndarray,
    seen: np.ndarray,
    numbers: np.ndarray,
    played: np.ndarray,
    targets: np.ndarray,
    trials: tuple[np.ndarray, ...],
    columns: np.ndarray,
) -> None:
    """Add each trial's `columns` of the `numbers` to its unit's sums."""
    firsts, counts, unit_of, kind_of = trials
    row = 0
    for life in range(len(played)):
        for trial in range(firsts[played[life]], firsts[played[life]] + counts[played[life]]):
            for column in range(columns.shape[1] * (unit_of[trial] >= 0)):
                value = numbers[row, columns[kind_of[trial], column]]
                if not math.isnan(value):
                    sums[targets[life], unit_of[trial], column] += value
                    seen[targets[life], unit_of[trial], column] += 1
            row += 1


@compiled
def _divide(
    sums: np.ndarray, seen: np.ndarray, units: np.ndarray, signals: int, unit: float, are_chances: bool
) -> bool:
    """Turn sums into means, and return whether a signal is missing. An action that is not on offer has no chance."""
    is_missing = False
    for life in range(len(sums)):
        for row in range(units[life]):
            for column in range(sums.shape[2]):
                count = seen[life, row, column]
                if column >= signals:
                    sums[life, row, column] /= count
                elif count or not are_chances:
                    sums[life, row, column] /= count * unit
                    is_missing |= count == 0
    return is_missing


@compiled
def _score(
    numbers: np.ndarray,
    signals: np.ndarray,
    starts: np.ndarray,
    who: np.ndarray,
    parameters: np.ndarray,
    of_rule: np.ndarray,
    subjects: tuple[np.ndarray, np.ndarray, np.ndarray],
    units: np.ndarray,
    values: np.ndarray,
    family: Family,
) -> None:
    (firsts, counts, rules), row, width, rule = subjects, 0, values.shape[1], np.empty(len(of_rule))
    for life in range(len(who)):
        first, count, start = firsts[who[life]], counts[who[life]], starts[life]
        for place in range(len(rule)):
            rule[place] = parameters[life, of_rule[place]] if of_rule[place] >= 0 else rules[who[life], place]
        means = numbers[row : row + count, 1 : 1 + width]
        expect(signals[start : start + count, :width], units[first : first + count], rule, family, means)
        for unit in range(count):
            chance = 1.0
            if not math.isnan(values[first + unit, 0]):
                chance = probability(values[first + unit], means[unit], units[first + unit], rule[NOISE], family)
            numbers[row, 0] = chance if chance > 0 else 0.0
            for column in range(signals.shape[1]):
                numbers[row, 1 + width + column] = signals[start + unit, column]
            row += 1
