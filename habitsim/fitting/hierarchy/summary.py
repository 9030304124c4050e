"""What a posterior says of the population: as a table, in words, and as distributions that simulated rats draw from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from habitsim.analysis.cells import tidy_name
from habitsim.analysis.covariates import Covariate
from habitsim.design.parameters import Distribution
from habitsim.errors import HabitsimError
from habitsim.fitting.hierarchy.population import LINK, Population, values_of
from habitsim.fitting.hierarchy.sampling import Posterior
from habitsim.minds.streams import make_streams, uniform_each


def population_table(model: str, population: Population, posterior: Posterior) -> pd.DataFrame:
    """The estimate is the posterior's mean; or on a log scale, where a few draws could sway that, its median."""
    rows = []
    for ((name, term), draws), r_hat, ess in zip(posterior.terms.items(), posterior.r_hat, posterior.ess, strict=True):
        low, median, high = np.quantile(draws, [0.025, 0.5, 0.975])
        estimate = median if population.links[population.names.index(name)]["kind"] else draws.mean()
        rows.append((model, name, term, estimate, low, high, r_hat, round(ess), population.note(name, term)))
    return pd.DataFrame(
        rows, columns=["model", "parameter", "term", "estimate", "ci_low", "ci_high", "r_hat", "ess", "note"]
    )


def answer(table: pd.DataFrame, held_out: pd.Series) -> list[str]:
    """The group's differences and means, under the model that predicts best."""
    models = table["model"].unique()
    best = held_out[models].fillna(-np.inf).idxmax()
    rows, said = table[table["model"] == best], []

    def listed(some: pd.DataFrame) -> str:
        return "; ".join(
            f"{r.parameter} {r.estimate:.3g} ({r.ci_low:.3g} to {r.ci_high:.3g})" for r in some.itertuples()
        )

    for term, own in rows[~rows["term"].isin(["mean", "sd"])].groupby("term", sort=False):
        found, about = own[(own["ci_low"] > 0) | (own["ci_high"] < 0)], f"{term} ({own['note'].iloc[0]})"
        said.append(
            f"Under {best}, the effect of {about} has a 95% interval that leaves out 0 for {len(found)} of {len(own)} "
            f"parameters: {listed(found)}."
            if len(found)
            else f"Under {best}, no parameter shows an effect of {about}: every 95% interval includes 0."
        )
    return [*said, f"The group means under {best}, with 95% intervals: {listed(rows[rows['term'] == 'mean'])}."]


def population_record(population: Population, groups: np.ndarray, by: Sequence[Covariate]) -> dict[str, Any]:
    """Plain values from which `fitted_distributions` are made: the posterior's median group."""
    group = np.median(groups, axis=0)
    centres = population.design.matrix @ group[:-1]
    parameters = {
        name: {
            "link": np.nan_to_num(list(link.item())).tolist(),
            "centres": centres[:, place].tolist(),
            "spread": float(group[-1, place]),
        }
        for place, (name, link) in enumerate(zip(population.names, population.links, strict=True))
    }
    return {"parameters": parameters, "by": {each.name: each.values.tolist() for each in by}}


def fitted_distributions(record: Mapping[str, Any]) -> dict[str, Fitted]:
    by = tuple((name, tuple(map(_label, values))) for name, values in record["by"].items())
    return {
        name: Fitted(tuple(own["link"]), tuple(own["centres"]), own["spread"], by)
        for name, own in record["parameters"].items()
    }


@dataclass(frozen=True)
class Fitted(Distribution):
    """Each rat has the covariates of a random subject. If the scenario has a factor of a `by` column's name, the
    subject is one with the rat's level of it."""

    link: tuple[float, ...]
    centres: tuple[float, ...]  # of each subject's score
    spread: float
    by: tuple[tuple[str, tuple[str, ...]], ...]

    def draw(self, shares: np.ndarray, rats: Mapping[str, Any], minimum: float, maximum: float) -> np.ndarray:
        picks, centres = uniform_each(make_streams("subject", rats["rat"])), np.empty(len(shares))
        ours = {tidy_name(name): name for name in rats}
        shared = {ours[key]: np.array(values) for name, values in self.by if (key := tidy_name(name)) in ours}
        levels = pd.DataFrame({"": np.zeros(len(shares))} | {name: rats[name] for name in shared})
        for (_, *own), mine in levels.groupby([*levels, ""]).indices.items():
            alike = np.ones(len(self.centres), bool)
            for (name, values), level in zip(shared.items(), own, strict=False):
                alike &= values == _label(level)
                if not alike.any():
                    raise HabitsimError(
                        f"No subject of the fitted population has {name} {level}, so no rat can be like one."
                    )
            centres[mine] = np.array(self.centres)[alike][(picks[mine] * alike.sum()).astype(int)]
        return self._values(centres + self.spread * ndtri(shares)).clip(minimum, maximum)

    @property
    def centre(self) -> float:
        return float(self._values(np.array([np.mean(self.centres)]))[0])

    def _values(self, scores: np.ndarray) -> np.ndarray:
        return values_of(np.array([self.link], LINK), scores[:, None])[:, 0]

    def __str__(self) -> str:
        return f"as fitted, around {self.centre:.3g}"


def _label(level: object) -> str:
    return tidy_name(f"{level:g}" if isinstance(level, int | float | np.number) else level)
