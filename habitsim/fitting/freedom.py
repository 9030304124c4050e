"""Which parameters a fit leaves free, and within what bounds."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from habitsim.compiling.marks import is_ours
from habitsim.design.blueprint import Blueprint
from habitsim.design.parameters import Distribution, Option, parse_distribution
from habitsim.design.recorded import COUNT_NOISE
from habitsim.design.trials import names
from habitsim.errors import HabitsimError, located, require, require_type
from habitsim.fitting.space import Axis
from habitsim.fitting.valuation import reward_size, same_trials
from habitsim.lab.inactive_parameters import find_unidentifiable_parameters
from habitsim.lab.protocol import Protocol
from habitsim.minds.parts import Part
from habitsim.minds.tendencies import OPTIONS
from habitsim.minds.vigour import Vigour


class Freedom(NamedTuple):
    """The user's choices: parameters that are `free` in place of the usual ones, or `also`, and their priors."""

    free: tuple[str, ...]
    also: tuple[str, ...]
    priors: dict[str, Distribution]
    scored: str = "choices"  # or their "counts", the "response", or "scores": what the data have to fit

    @classmethod
    def of(cls, free: Sequence[str], also: Sequence[str], priors: Mapping[str, Any] | None) -> Freedom:
        require_type("priors", priors, Mapping | None, "a dict such as {'beta': 'normal(5,2)'}")
        shapes = {}
        for name, prior in (priors or {}).items():
            if (shape := parse_distribution(prior)) is None:
                raise HabitsimError(
                    f"A prior is normal(MEAN,SD), lognormal(MEAN,SD) or uniform(LOW,HIGH), not {prior!r}."
                )
            shapes[name] = shape
        return cls(tuple(names(free)), tuple(names(also)), shapes)

    @property
    def named(self) -> list[str]:
        """The parameters that must be free. A prior such as that of weight.sd names weight."""
        return [*self.free, *self.also, *(name.partition(".")[0] for name in self.priors)]

    def words(self) -> list[str]:
        """As the command line gives them."""
        priors = [f"{name}={prior}" for name, prior in self.priors.items()]
        options = {"--free": self.free, "--also": self.also, "--prior": priors}
        return [word for flag, values in options.items() for value in values for word in (flag, value)]

    def axes(self, protocols: Sequence[Protocol], weak: bool = False) -> list[tuple[Axis, ...]]:
        """Each model's free parameters. With `weak`, those that have no prior get a weak one."""
        for name in self.named:
            require("parameter", name, {each for protocol in protocols for each in protocol.declared})
        chosen = list(map(self._chosen, protocols))
        for name in self.named:
            if not any(name in each for each in chosen):
                reason = (
                    "fixed by --set or in brackets"
                    if name in (*self.free, *self.also) or not self.free
                    else "not in --free"
                )
                raise HabitsimError(f"{name} is {reason}, so it cannot be free or have a prior.")
        return [
            tuple(self._axis(protocol, name, weak) for name in own)
            for protocol, own in zip(protocols, chosen, strict=True)
        ]

    def _chosen(self, protocol: Protocol) -> list[str]:
        declared = protocol.declared
        usual = [name for name, each in declared.items() if each.fit and each.is_usual]
        of_response, rule = (
            protocol.parameters.keys() - protocol.of_mind,
            protocol.model.cls.parts.get("response_rule", Part),
        )
        if self.scored in ("choices", "counts"):
            usual = [name for name in usual if name not in of_response or name == COUNT_NOISE.name]
        if self.scored == "counts" and not issubclass(rule, Vigour):
            usual += ["bias"] * isinstance(declared.get("bias"), Option)  # the baseline of a rate
        if self.scored in ("response", "scores") and not _reads_choices(protocol.designed, self.scored):
            usual = [name for name in usual if name not in rule.parameters()]
        if self.scored == "scores":  # a mean hardly shows the noise
            usual = [name for name in usual if not (name in of_response and name.endswith("_noise"))]
        if not is_ours(protocol.model.cls):  # one that gives no bounds at all has every real number fitted
            own = {
                name: declared[name]
                for name in protocol.parameters
                if name not in of_response and declared[name].is_usual
            }
            if not own.keys() & {*usual, *self.priors}:
                usual += [name for name, each in own.items() if each.type is float]
        if self.scored in ("choices", "counts"):  # other data may reflect a theory's own columns
            unidentifiable = find_unidentifiable_parameters(protocol) - protocol.drawn.keys()
            usual = [name for name in usual if name not in unidentifiable]
        wanted = {*(self.free or [*usual, *self.named]), *self.also, *protocol.model.free}
        fixed = {name for name, value in protocol.settings.items() if not isinstance(value, Distribution)}
        return [name for name in declared if name in wanted - fixed]

    def _axis(self, protocol: Protocol, name: str, weak: bool) -> Axis:
        parameter, blueprint = protocol.declared[name], protocol.blueprint
        if name in protocol.parameters:
            return Axis.of(parameter, self.priors.get(name), weak, reward_size(blueprint))
        reach = 2 * max(
            np.abs(blueprint.plan.rewards).max(), abs(blueprint.parameters[name]) if parameter.type is float else 0
        )
        axis = Axis.of(
            parameter, self.priors.get(name), weak, otherwise=(-reach, reach) if parameter.type is float else None
        )
        for value in axis.value(np.array([0.0, 1.0])).tolist():
            with located(f"Cannot fit {name} as far as {value:g}, so narrow its --prior"):
                changed = Blueprint(blueprint.scenario, blueprint.parameters | {name: value})
            if not same_trials(blueprint, changed):
                raise HabitsimError(
                    f"{name} changes the states, actions or cues, the times or a treatment, so it cannot be fitted."
                )
        return axis


def _reads_choices(blueprint: Blueprint, scored: str) -> bool:
    """Whether the rule for choosing shows directly in what is scored. In a response to values, it does not."""
    if not blueprint.scoring or not all(each.startswith("value_") for each in filter(None, blueprint.scoring.signals)):
        return True
    return scored == "scores" and any(not each.reads_model for arm in blueprint.arms for each in arm.measures.values())


def unfair_options(free: Mapping[str, Sequence[str]]) -> list[str]:
    """A remark for each way of responding that only some of the models, other than chance, may explain choices by."""
    rivals = {model: own for model, own in free.items() if own}
    return [
        f"Only {', '.join(having)} can fit {name}, which may explain a lead. --also {name} frees it in every model."
        for name in OPTIONS
        if 0 < len(having := [model for model, own in rivals.items() if name in own]) < len(rivals)
    ]
