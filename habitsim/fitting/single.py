"""Fit one model to each subject, or to each group of subjects that share their parameters.

A model that draws no random numbers has a smooth likelihood, which is climbed from several starts. Many subjects climb
at once, so that a short one costs little Python. Other likelihoods get a `RoughSearch`, one group at a time.
"""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from habitsim.analysis.records import Subject
from habitsim.errors import users_code
from habitsim.fitting.histories import estimate
from habitsim.fitting.profiles import estimates, summits
from habitsim.fitting.replays import Replays, chance_log_p
from habitsim.fitting.rescoring import response_names
from habitsim.fitting.responding import replays_of
from habitsim.fitting.rough import RoughSearch
from habitsim.fitting.search import shape
from habitsim.fitting.space import Axis, Space
from habitsim.fitting.surfaces import replayed
from habitsim.fitting.survey import Survey, survey
from habitsim.lab.protocol import Protocol
from habitsim.runs.tasks import Answer

TRAINING_SHARE = 0.75  # of each subject's choices, when the rest are held out
MOST_AT_ONCE, SECONDS_AT_ONCE = 64, 3e-4  # groups that climb together, and one replay of them all

Group = Sequence[Subject]


class _Fitted(NamedTuple):
    space: Space
    idle: tuple[str, ...]
    point: np.ndarray
    limits: np.ndarray
    replays: Replays
    members: range  # of its subjects

    def scores(self, point: np.ndarray, histories: int | None) -> tuple[float, float]:
        """The log likelihood and its error. Fresh streams keep the search's luck out of it."""
        values = self.space.table(point[None])[0]
        totals, errors = np.array([estimate(self.replays, who, values, histories).scores for who in self.members]).T
        return totals.sum(), float(np.linalg.norm(errors))


@dataclass(frozen=True)
class Method:
    """How to fit one model."""

    protocol: Protocol
    axes: tuple[Axis, ...]
    starts: int = 8
    histories: int | None = None
    hold_out: bool = False

    def __call__(self, groups: Sequence[Group]) -> list[Answer]:
        """For each group, a row of the fits table; and each held-out choice's subject and log probabilities.

        They are the same, to the last digit, whichever groups come together.
        """
        evens = [[chance_log_p(self.protocol, subject) for subject in group] for group in groups]
        choosing = [
            [each for each, even in zip(*pair, strict=True) if even.any()] for pair in zip(groups, evens, strict=True)
        ]
        answers, active = [], list(filter(None, choosing))
        with users_code():
            fits, helds = iter(self._fitted(active, True)), iter(self._held_out(active) if self.hold_out else [])
            for group, even in zip(choosing, evens, strict=True):
                row, total, error, free = self._row(next(fits)) if group else ({"flag": "no choices"}, 0.0, 0.0, 0)
                held, choices = (
                    next(helds) if group and self.hold_out else np.empty((0, 3)),
                    sum(map(np.count_nonzero, even)),
                )
                row |= {
                    "log_likelihood": total,
                    "mc_error": error,
                    "chance_log_likelihood": sum(map(np.sum, even)) + 0.0,
                }
                row |= {"choices": choices, "free_parameters": free, "aic": 2 * free - 2 * total}
                row |= {"bic": free * math.log(choices or 1) - 2 * total}
                row |= {"held_out_log_likelihood": held[:, 1].sum()} if self.hold_out else {}
                answers.append(Answer(row | {"flag": row.pop("flag")}, held))
        return answers

    def at_once(self, groups: Sequence[Group]) -> int:
        """How many groups are worth fitting in one call. A slow or noisy model gains nothing from more than one."""
        longest = max(groups, key=lambda group: sum(len(each.script) for each in group))
        if len(groups) < 2 or not all(chance_log_p(self.protocol, each).any() for each in longest):
            return 1
        space, everyone, seconds = self._asked(longest), np.arange(len(longest)), list[float]()
        with users_code():
            replays = replays_of(self.protocol, longest, space.names, self.histories)
            for lives in (1, 1, 16, 16):
                if not seconds[1:] or (seconds[-1] < SECONDS_AT_ONCE * 5 and not replays.work().any()):
                    values, began = space.table(space.starts(lives)).repeat(len(longest), axis=0), time.perf_counter()
                    replays.play(np.tile(everyone, lives), values)
                    seconds.append((time.perf_counter() - began) / lives)
        return 1 if len(seconds) < 4 else int(np.clip(SECONDS_AT_ONCE / min(seconds), 1, MOST_AT_ONCE))

    def _asked(self, group: Group) -> Space:
        return Space([axis for axis in self.axes if axis.name not in group[0].parameters])

    def _fitted(self, groups: Sequence[Group], with_limits: bool) -> list[_Fitted]:
        if not groups:
            return []
        asked, sizes, found, alike = (
            self._asked(groups[0]),
            list(map(len, groups)),
            {},
            dict[tuple[str, ...], list[int]](),
        )
        replays = self._replays(groups, asked)
        surveys = survey(replays, asked, np.arange(len(groups)).repeat(sizes))
        for place, (own, stepped) in enumerate(zip(surveys, self._stepped(replays, asked, sizes), strict=True)):
            if search := self._rough_search(groups[place], asked, own, stepped):
                limits, _, point = search.summit(with_limits)
                found[place] = _Fitted(search.space, own.idle, point[0], limits[0], search.replays, range(sizes[place]))
            else:
                alike.setdefault(own.idle, []).append(place)
        for idle, places in alike.items():
            space, own_sizes = (
                Space([axis for axis in asked.axes if axis.name not in idle]),
                [sizes[each] for each in places],
            )
            own_replays = self._replays([groups[each] for each in places], space)
            limits, _, points = summits(
                replayed(own_replays, space, own_sizes), space, len(places), self.starts, with_limits
            )
            for place, point, ends, end in zip(places, points, limits, np.cumsum(own_sizes), strict=True):
                found[place] = _Fitted(space, idle, point, ends, own_replays, range(end - sizes[place], end))
        return [found[place] for place in range(len(groups))]

    def _replays(self, groups: Sequence[Group], space: Space, detailed: bool = False) -> Replays:
        return replays_of(
            self.protocol, [each for group in groups for each in group], space.names, self.histories, detailed
        )

    def _stepped(self, replays: Replays, space: Space, sizes: Sequence[int]) -> np.ndarray:
        """Group x parameter: whether it acts in steps, as a whole number does, or one that decides the best action."""
        is_whole = np.tile([axis.whole for axis in space.axes], (len(sizes), 1)) > 0
        if not len(space) or self.protocol.model.cls.is_built_in():
            return is_whole
        points, owners = np.tile(space.starts(4), (len(sizes), 1)), np.arange(len(sizes)).repeat(4)
        log_p, plain = replayed(replays, space, sizes), Space([axis._replace(prior=None) for axis in space.axes])
        information = shape(log_p, plain, points, owners, log_p(points, owners), points > -1)[1]
        is_flat = np.diagonal(information, axis1=1, axis2=2) < 1e-10
        return is_whole | (is_flat.reshape(len(sizes), 4, -1).sum(axis=1) >= 3)

    def _rough_search(self, group: Group, asked: Space, surveyed: Survey, stepped: np.ndarray) -> RoughSearch | None:
        axes, response = (
            [axis for axis in asked.axes if axis.name not in surveyed.idle],
            response_names(self.protocol, group[0]),
        )
        if are_choices := group[0].readings is None:
            is_noisy = any(axis.log and response for axis in axes)
        else:
            is_noisy = self.protocol.model.cls.draws_approximate and any(axis.name not in response for axis in axes)
        if is_noisy := is_noisy or surveyed.work > 0:
            outer = [axis for axis in axes if axis.name not in response]
        elif not (outer := [axis for axis in axes if stepped[asked.axes.index(axis)]]):
            return None
        inner = [axis for axis in axes if axis not in outer]
        replays = self._replays([group], Space([*outer, *inner]), is_noisy and bool(inner) and are_choices)
        return RoughSearch(replays, Space(outer), Space(inner), is_noisy, self.starts, self.histories)

    def _row(self, fit: _Fitted) -> tuple[dict[str, Any], float, float, int]:
        """The estimates and flags; the log likelihood and its error; and the number of parameters that it paid for."""
        given = [fit.replays.parameters(who) for who in fit.members]
        names = [axis.name for axis in self.axes if axis.name in fit.replays.subjects[0].parameters]
        row = {name: given[0][name] for name in names if all(each[name] == given[0][name] for each in given)}
        row |= estimates(fit.space, fit.point, fit.limits, fit.idle)
        total, error = fit.scores(fit.point, self.histories)
        if math.isnan(total) and "at bound" in row["flag"]:  # at a noise of 0, say, histories may be too alike to judge
            total, error = fit.scores(fit.point.clip(1e-4, 1 - 1e-4), self.histories)
        return row, total, error, len(fit.space)

    def _held_out(self, groups: Sequence[Group]) -> Iterator[np.ndarray]:
        """A row for each late choice: whose it is, and its log probability under a fit to the others and by chance."""
        evens = [[chance_log_p(self.protocol, subject) for subject in group] for group in groups]
        cuts = [
            [np.flatnonzero(even)[math.ceil(TRAINING_SHARE * np.count_nonzero(even)) - 1] for even in own]
            for own in evens
        ]
        early = [list(map(Subject.up_to, *pair, strict=True)) for pair in zip(groups, cuts, strict=True)]
        for group, own_evens, own_cuts, fit in zip(groups, evens, cuts, self._fitted(early, False), strict=True):
            replays, values, rows = (
                self._replays([group], fit.space),
                fit.space.table(fit.point[None])[0],
                [np.empty((0, 3))],
            )
            for who, (even, cut) in enumerate(zip(own_evens, own_cuts, strict=True)):
                if len(late := cut + 1 + np.flatnonzero(even[cut + 1 :])):
                    found = estimate(replays, who, values, self.histories)
                    log_p = found.log_p[late] if found.is_trusted else np.full(len(late), np.nan)
                    rows.append(np.column_stack([np.full(len(late), who), log_p, even[late]]))
            yield np.vstack(rows)
