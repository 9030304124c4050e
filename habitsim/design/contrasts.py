"""The statistical questions that a scenario asks of its measures."""

import copy
import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from habitsim.design.parameters import Factor, Parameter, Within
from habitsim.design.trials import names
from habitsim.errors import HabitsimError, located, require

Score = str | tuple[str, str] | Mapping[str, float]
DIRECTIONS = ("positive", "negative", "none")


def measure_name(measure: str, levels: Iterable[object]) -> str:
    """The column of a measure at some levels of the within-subject factors."""
    return "_".join([measure, *map(str, levels)])


class Contrast:
    """A test on a score: one measure, the difference within each rat between two, or ``{measure: weight}``."""

    def __init__(
        self, score: Score, compared: Mapping[str, Sequence[Any]], where: Mapping[str, Any], negligible: float | None
    ) -> None:
        self.weights: dict[str, float]
        if isinstance(score, str):
            self.weights, self.score = {score: 1.0}, score
        elif isinstance(score, Mapping) and score:
            self.weights = {name: Parameter(0.0).named(f"The weight of {name}").parse(w) for name, w in score.items()}
            self.score = " ".join(f"{weight:+g} {measure}" for measure, weight in self.weights.items())
        elif isinstance(score, tuple | list) and len(set(score)) == len(score) == 2:
            self.weights, self.score = {score[0]: 1.0, score[1]: -1.0}, " - ".join(score)
        else:
            raise HabitsimError(f"A contrast takes a measure, two measures or {{measure: weight}}, not {score!r}.")
        self.compared, self.where = dict(compared), dict(where)
        self.name, self.place = self.score, ", ".join(map(str, where.values()))
        self.within_term: tuple[str, ...] = ()  # the within-subject factors that the score is a difference along
        self.expect: str | None = None
        self.source = ""
        self.negligible = (
            negligible if negligible is None else Parameter(0.0, minimum=0).named("negligible").parse(negligible)
        )
        self.sizes: Mapping[str, float] = {}  # of each measure, where the design fixes one
        self.yoked_groups: Sequence[Sequence[Mapping[str, Any]]] = ()  # as `find_yoked_groups` returns them

    def label(self, comparison: str) -> str:
        """A name made of the score, what is compared and where."""
        return self.score + (f": {comparison}" if comparison else "") + (f" ({self.place})" if self.place else "")

    def cells(self) -> list[dict[str, Any]]:
        """The levels that pick each sample of rats, with the last compared factor changing fastest."""
        combinations = itertools.product(*self.compared.values())
        return [self.where | dict(zip(self.compared, levels, strict=True)) for levels in combinations]

    def applies_to(self, groups: Sequence[Mapping[str, Any]]) -> bool:
        """Whether these groups fill every cell. They may not when a factor is kept to one level."""
        return all(any(cell.items() <= group.items() for group in groups) for cell in self.cells())

    def resolved(
        self, factors: Mapping[str, Factor], within: Mapping[str, Within], measures: Mapping[str, float]
    ) -> list[Contrast]:
        """This contrast with its names checked, and with within-subject factors turned into weights on measures.

        `measures` gives each measure's `size`.
        """
        self = copy.copy(self)  # the scenario may keep the original
        self.sizes = measures
        known: dict[str, Any] = {**factors, **within}
        with located(f"Contrast {self.name!r}"):
            for factor in (*self.compared, *self.where):
                require("factor", factor, known)
            self.where = {name: known[name].parse(level) for name, level in self.where.items()}
            self.compared = {
                name: [known[name].parse(level) for level in levels or known[name].levels]
                for name, levels in self.compared.items()
            }
            if single := [name for name, levels in self.compared.items() if len(set(levels)) < 2]:
                raise HabitsimError(f"it needs two different levels of {single[0]} to compare.")
            repeated = [name for name in self.compared if name in within]
            if any(len(self.compared[name]) != 2 for name in repeated):
                raise HabitsimError(
                    "an Anova's within-subject factors need two levels. Use a Difference for each pair."
                )
            parts = [self._weighted(term, within, measures) for term in self._within_terms(repeated)]
        return [part for part in parts if part.compared or part.within_term or not repeated]

    def _within_terms(self, repeated: list[str]) -> list[tuple[str, ...]]:
        """The sets of within-subject factors to take differences along. Each makes one score."""
        return [tuple(repeated)]

    def _weighted(self, term: tuple[str, ...], within: Mapping[str, Within], measures: Collection[str]) -> Contrast:
        axes: list[dict[Any, float]] = []
        for name, factor in within.items():
            levels = [self.where[name]] if name in self.where else factor.levels
            differences = dict(zip(self.compared.get(name, ()), (1.0, -1.0), strict=False))
            axes.append(differences if name in term else dict.fromkeys(levels, 1 / len(levels)))
        part = copy.copy(self)
        part.weights, part.within_term = {}, term
        for measure, weight in self.weights.items():
            if measure in measures and not within.keys() & {*self.compared, *self.where}:
                part.weights[measure] = weight
                continue
            for cell in itertools.product(*axes):
                require("measure", name := measure_name(measure, cell), measures)
                part.weights[name] = weight * math.prod(axis[level] for axis, level in zip(axes, cell, strict=True))
        part.compared = {name: levels for name, levels in self.compared.items() if name not in within}
        part.where = {name: level for name, level in self.where.items() if name not in within}
        return part


class Difference(Contrast):
    """A t test. A factor given two levels is compared (first minus second); one given a single level selects rats.

    ``Difference("test", pairing=("paired", "unpaired"), context="same")`` is Welch's test between groups.
    ``Difference(("tone", "baseline"))`` is a paired test, as is comparing two levels of a `Within` factor, or a yoked
    group with its partner.
    Giving both compares the groups' differences, and comparing two factors gives a difference of differences.
    `expect` is the sign that animals show ("positive", "negative" or "none"), and `source` says where.
    A difference up to `negligible` is never a finding. The default is 0.001 for a model's probabilities, 0.001 times
    the task's smallest reward for its values, and 0 for other measures.
    """

    def __init__(
        self,
        score: Score,
        /,
        *,
        name: str | None = None,
        expect: str | None = None,
        source: str = "",
        negligible: float | None = None,
        **levels: Any,
    ) -> None:
        compared = {factor: pair for factor, pair in levels.items() if isinstance(pair, tuple | list)}
        if any(len(pair) != 2 or pair[0] == pair[1] for pair in compared.values()):
            raise HabitsimError(f"A Difference compares two levels of a factor, not {compared}. Anova takes more.")
        super().__init__(
            score, compared, {factor: levels[factor] for factor in levels if factor not in compared}, negligible
        )
        if expect is not None:
            require("expected direction", expect, DIRECTIONS)
        self.name = name or self.label(" x ".join(f"{first} - {second}" for first, second in compared.values()))
        self.expect, self.source = expect, source


class Phenomenon(Difference):
    """A named finding in animals, which `habitsim.scoreboard` scores. The score and levels are a `Difference`'s.

    `smallest` is the least effect that matters. `needs` names the contrasts that must come out as they `expect` for
    this one to count; a claim of no effect must have one. `removed_by` has the scenario's settings that take away the
    critical manipulation. `disputed` cites those who doubt the finding.
    """

    def __init__(
        self,
        name: str,
        score: Score,
        /,
        *,
        expect: str,
        source: str,
        removed_by: Mapping[str, Any] | None = None,
        needs: str | Sequence[str] = (),
        disputed: str = "",
        smallest: float = 0.05,
        **levels: Any,
    ) -> None:
        super().__init__(score, name=name, expect=expect, source=source, **levels)
        self.removed_by, self.needs, self.disputed = dict(removed_by or {}), names(needs), disputed
        self.smallest = Parameter(0.05, minimum=1e-12).named("smallest").parse(smallest)
        if expect == "none" and not self.needs:
            raise HabitsimError(f"{name!r} claims no effect, so it needs= a contrast that shows one.")


class Anova(Contrast):
    """A factorial ANOVA over the named factors, with a row for each main effect and interaction.

    ``Anova("test", "pairing", "context", training="moderate")`` uses the moderately trained rats.
    Two-level `Within` factors make it a mixed or repeated-measures ANOVA.
    """

    def __init__(self, score: Score, /, *factors: str, negligible: float | None = None, **where: Any) -> None:
        if not factors or len({*factors, *where}) < len(factors) + len(where):
            raise HabitsimError("An Anova needs one or more factors, each named once.")
        super().__init__(score, dict.fromkeys(factors, ()), where, negligible)
        self.name = self.label(" x ".join(factors))

    def _within_terms(self, repeated: list[str]) -> list[tuple[str, ...]]:
        return [term for order in range(len(repeated) + 1) for term in itertools.combinations(repeated, order)]
