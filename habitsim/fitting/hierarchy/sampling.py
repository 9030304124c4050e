"""Run chains until they agree with each other, and hold enough independent draws."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from habitsim.errors import HabitsimError
from habitsim.fitting.hierarchy.chain import RIDGES, Stretch, Target, unpacked
from habitsim.fitting.hierarchy.mixtures import Mixtures, fitted_mixtures
from habitsim.fitting.hierarchy.moves import Sketch
from habitsim.fitting.hierarchy.sketching import blank_sketch, blank_sums, refitted
from habitsim.runs.folder import Folder
from habitsim.runs.progress import progress_bar
from habitsim.runs.tasks import Answer, Answers, Crew

FIRST_STAGE, FIRST_CHECK = 10, 320  # iterations
WARMUP_SHARE = 0.15  # of all the iterations so far, and at least half of those before the first check
GOOD_R_HAT, GOOD_R_HAT_OF_A_SUBJECT = 1.01, 1.05
KEPT_DRAWS, KEPT_SCORES = 2000, 30_000_000  # at most: in a chain, and over all chains, subjects and parameters


class Sampling(NamedTuple):
    chains: int = 4
    ess: int = 400  # the effective sample size that every term must reach
    max_draws: int = 50_000  # iterations of one chain


class Posterior(NamedTuple):
    groups: np.ndarray  # chain x draw x row of a group x parameter
    scores: np.ndarray  # chain x draw x subject x parameter
    terms: dict[tuple[str, str], np.ndarray]  # chain x draw, for each parameter and term
    r_hat: np.ndarray  # of each term
    ess: np.ndarray  # the smaller of its bulk and tail sizes
    sketch: Sketch
    iterations: int


def sample(target: Target, sampling: Sampling, crew: Crew, folder: Folder | None, key: str) -> Posterior:
    """Chains run in ever longer stages, and learn their proposals from each other in between.

    The draws depend on the seed alone: not on the workers, nor on where the chains paused.
    """
    chains, name = Chains(target, sampling.chains, crew, folder, key), target.protocol.model.name
    scores = sampling.chains * len(target.subjects) * len(target.population.names)
    room = max(min(KEPT_DRAWS, KEPT_SCORES // scores), sampling.ess)
    stop, label = FIRST_STAGE, f"Warming up {name}"
    while True:
        with progress_bar(label, sampling.chains * max(stop, FIRST_CHECK), chains.iterations) as advance:
            chains.run_to(stop, room, advance)
        factor = 2.0
        if stop >= min(FIRST_CHECK, sampling.max_draws):
            terms = target.population.terms(chains.groups)
            r_hat, ess = diagnose(np.stack([*terms.values()]))
            shortfalls = np.maximum((r_hat - 1) / (GOOD_R_HAT - 1), sampling.ess / ess)
            (parameter, term), worst = [*terms][shortfalls.argmax()], shortfalls.argmax()
            trouble = f"the {term} of {parameter} has an R-hat of {r_hat[worst]:.3f} and an ESS of {ess[worst]:,.0f}"
            if shortfalls.max() <= 1 and not (trouble := _stray_subject(target, chains.scores)):
                return Posterior(chains.groups, chains.scores, terms, r_hat, ess, chains.sketch, stop)
            if stop >= sampling.max_draws:
                raise HabitsimError(
                    f"The chains of {name} have not converged after {stop:,} draws each: {trouble}. R-hat must be at "
                    f"most {GOOD_R_HAT}, and ESS at least {sampling.ess:,}. Raise --max-draws, fix a parameter, or "
                    "narrow a prior."
                )
            label = f"Sampling {name} (R-hat {r_hat.max():.3f}, ESS {ess.min():,.0f})"
            factor = float(np.clip(1.1 * max(sampling.ess, 400) / ess.min(), 1.2, 2))
        chains.learn()
        stop = min(int(stop * factor), sampling.max_draws)


def diagnose(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For quantity x chain x draw: the rank-normalised split R-hat, and the smaller of the bulk and tail ESS."""
    from arviz_stats.base import array_stats

    with np.errstate(divide="ignore", invalid="ignore"):  # a chain that never moves has no variance
        sizes = array_stats.ess(draws, method="bulk"), array_stats.ess(draws, method="tail", prob=(0.05, 0.95))
        return np.nan_to_num(array_stats.rhat(draws), nan=99, posinf=99), np.nan_to_num(np.minimum(*sizes), nan=1)


def _stray_subject(target: Target, scores: np.ndarray) -> str:
    """Scores are near normal, so the plain R-hat will do, and it is quick for thousands."""
    between, within = scores.mean(axis=1, dtype=float).var(axis=0, ddof=1), scores.var(axis=1, dtype=float).mean(axis=0)
    r_hat = np.sqrt(1 + between / np.maximum(within, 1e-300))
    subject, parameter = np.unravel_index(r_hat.argmax(), r_hat.shape)
    who = f"the {target.population.names[int(parameter)]} of rat {target.subjects[int(subject)].name!r}"
    return f"{who} has an R-hat of {r_hat.max():.3f}" * bool(r_hat.max() > GOOD_R_HAT_OF_A_SUBJECT)


class Chains:
    """`groups` and `scores` are the draws since warming up, as chain x draw x ..."""

    def __init__(self, target: Target, count: int, crew: Crew, folder: Folder | None, key: str) -> None:
        self.target, self.crew, self.folder, self.key, self.rounds = target, crew, folder, key, 0
        self.last: list[Answer | None] = [None] * count
        self.kept: list[list[list[np.ndarray]]] = [[] for _ in range(count)]
        shape = len(target.subjects), len(target.population.names)
        self.sketch, self.sums, self.counted = blank_sketch(*shape), blank_sums(*shape), blank_sums(*shape)
        self.attention, self.ridges = np.full(shape[1], 1 / shape[1]), np.empty((0, shape[1]))
        self.mixtures = Mixtures(np.empty((0, 0)), np.empty((0, 0, 0)), np.empty((0, 0, 0, 0)))

    @property
    def iterations(self) -> int:
        return sum(last.row["iteration"] for last in self.last if last)

    def run_to(self, stop: int, room: int, advance: Callable[[int], None]) -> None:
        """Keep up to `room` evenly spaced draws of each chain."""
        warmup = max(min(stop, FIRST_CHECK) // 2, int(WARMUP_SHARE * stop))
        thin = 2 ** max(math.ceil(math.log2((stop - warmup) / room)), 0)
        while behind := [chain for chain, last in enumerate(self.last) if not last or last.row["iteration"] < stop]:
            stage, before = (stop, thin, self.sketch, self.mixtures, self.attention, self.ridges), self.iterations
            stretches = [Stretch(chain, self.last[chain], *stage) for chain in behind]
            answers = self.crew.map(self.target, stretches, Answers(self.folder, f"{self.key}-round-{self.rounds}"))
            for chain, answer in zip(behind, answers, strict=True):
                self.last[chain], state = answer, unpacked(answer)
                if "kept_iterations" in state:
                    self.kept[chain].append([state[f"kept_{name}"] for name in ("iterations", "groups", "scores")])
            self.rounds += 1
            advance(self.iterations - before)
        for pieces in self.kept:
            iterations, *draws = map(np.concatenate, zip(*pieces, strict=True))
            wanted = (iterations > warmup) & (iterations % thin == 0)
            pieces[:] = [[each[wanted] for each in (iterations, *draws)]]
        self.groups, self.scores = (np.stack([pieces[0][part] for pieces in self.kept]) for part in (1, 2))

    def learn(self) -> None:
        """Refit the sketches and the mixtures. Attend most to the parameters that mix worst."""
        sums = np.sum([unpacked(last)["sums"] for last in self.last if last], axis=0)
        young = self.iterations < 100 * len(self.last)
        self.sums, self.counted = self.sums * (0.05 if young else 0.7) + sums - self.counted, sums
        draws = self.scores.reshape(-1, *self.scores.shape[2:])
        self.sketch = refitted(self.sketch, self.sums, draws.mean(axis=0, dtype=float))
        if not young:
            self.mixtures = fitted_mixtures(draws.transpose(1, 0, 2))
            sizes, directions = np.linalg.eigh(np.atleast_2d(np.cov(draws.mean(axis=1, dtype=float).T)))
            self.ridges = (directions * np.sqrt(sizes.clip(min=1e-12))).T[-RIDGES:]
            columns = self.groups.reshape(*self.groups.shape[:2], -1).transpose(2, 0, 1)
            slowness = diagnose(columns)[1].reshape(self.groups.shape[2:]).min(axis=0) ** -1.5
            self.attention = 0.3 * self.attention + 0.7 * slowness / slowness.sum()
