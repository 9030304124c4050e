"""What an experimenter records besides choices: freezing, a count, a rate or a rating."""

import inspect
from collections.abc import Sequence
from typing import Any

from habitsim.design.durations import MINUTE, Duration, seconds
from habitsim.design.parameters import Distribution, Normal, Parameter
from habitsim.design.trials import names
from habitsim.errors import HabitsimError, require, require_type

KINDS, SPANS = ("proportion", "count", "rate", "rating"), ("trial", "block", "session")
ROLES = ("baseline", "scale", "carry_over", "noise")  # of the response rule's parameters

# Counts of a rat's own choices need no declaration. In a fit, they have this one parameter.
COUNT_NOISE = Parameter(
    0.1,
    "How far a block's chance of an action strays from the theory's",
    minimum=0,
    maximum=0.99,
    fit=(0.003, 0.9),
    typical=(0.02, 0.3),
).named("count_noise")


class Recorded:
    """A number that is recorded from each rat. Declare it on a scenario: ``freezing = Recorded("proportion")``.

    Its mean is baseline + scale * signal, where the signal is the column of the steps that it `reflects`, at the start
    of a trial. Of several columns, it is the one that the trial has. A value counts in units of the reward of the
    `outcome` that the response anticipates, so a certain shock and a certain pellet are both a signal of 1.

    Args:
        kind: "proportion", "count", "rate" or "rating".
        outcome: That outcome's state, or its reward. By default, the largest that the scored cues or actions lead to.
            It is required where they lead to both a reward and a cost.
        per: One number for each "trial", "block" (a ``Trial * n``) or "session".
        phase: The phases that are scored, and `trial_type` their types. By default, all that have the signal.
        baseline: With `scale`, `carry_over` and `noise`: a number or a distribution over rats. Each becomes a
            parameter, such as ``freezing_baseline``.
        bounds: The lowest and highest rating, and `step` the distance between two ratings.
        unit: The time that a rate is for. By default, a minute.
    """

    name = "response"

    def __init__(
        self,
        kind: str,
        reflects: str | Sequence[str] = "expectation",
        *,
        outcome: str | float | None = None,
        per: str = "trial",
        phase: str | Sequence[str] | None = None,
        trial_type: str | Sequence[str] | None = None,
        baseline: float | Distribution | None = None,
        scale: float | Distribution | None = None,
        carry_over: float | Distribution | None = None,
        noise: float | Distribution | None = None,
        bounds: tuple[float, float] | None = None,
        step: float | None = None,
        unit: Duration | None = None,
    ) -> None:
        require("kind of response", kind, KINDS)
        require("value of per", per, SPANS)
        self.kind, self.reflects, self.per = kind, names(reflects), per
        self.phases, self.trial_types, self.is_counted = names(phase), names(trial_type), kind in ("count", "rate")
        for name, value, owner in (("bounds", bounds, "rating"), ("step", step, "rating"), ("unit", unit, "rate")):
            if value is not None and kind != owner:
                raise HabitsimError(f"{name}= is for a {owner}, not a {kind}.")
        if carry_over is not None and per == "session":
            raise HabitsimError("A response carries over within a session, so one for each session has no carry_over.")
        self.reflects_value = any(column == "expectation" or column.startswith("value_") for column in self.reflects)
        self.outcome = outcome
        if outcome is not None and not self.reflects_value:
            raise HabitsimError(f"outcome= sets the unit of a value, but reflects={reflects!r} is not a value.")
        if not isinstance(outcome, str | None) and Parameter(0.0).named("outcome").parse(outcome) == 0:
            raise HabitsimError("outcome must be a state's name or a nonzero reward, not 0.")
        self.seconds = MINUTE if unit is None else seconds("unit", unit, positive=True)
        self.low, self.high, self.step = _scale_of(kind, bounds, step)
        self._rule = (self._counted_rule if self.is_counted else self._bounded_rule)(baseline, scale, noise)
        if per != "session":
            help = "Share of the last response that carries into the next, within a session"
            self._rule["carry_over"] = Parameter(carry_over or 0.0, help, minimum=0, maximum=1, fit=(0, 0.99))
            self._rule["carry_over"].typical, self._rule["carry_over"].is_usual = (0.1, 0.8), carry_over is not None

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def parameters(self) -> dict[str, Parameter]:
        """Those of the response rule, by name."""
        found = {f"{self.name}_{role}": self._rule[role] for role in ROLES if role in self._rule}
        return {name: parameter.named(name) for name, parameter in found.items()}

    def _bounded_rule(self, baseline: Any, scale: Any, noise: Any) -> dict[str, Parameter]:
        low, span = self.low, self.high - self.low
        scale = _scale(Normal(0.6 * span, 0.15 * span) if scale is None else scale, 3 * span)
        share = 0.2 if scale.maximum > 0 else 0.8
        level = _baseline(Normal(low + share * span, 0.1 * span) if baseline is None else baseline)
        level.fit, level.typical = (
            (low - span / 2, low + 1.5 * span),
            (_centre(level) - span / 4, _centre(level) + span / 4),
        )
        spread = Parameter(_real(noise, 0.15 * span), "SD of one response about its mean", minimum=0)
        spread.fit, spread.typical = (span / 100, span), (0.08 * span, 0.3 * span)
        return {"baseline": level, "scale": scale, "noise": spread}

    def _counted_rule(self, baseline: Any, scale: Any, noise: Any) -> dict[str, Parameter]:
        if baseline is None or scale is None:
            raise HabitsimError(f"A {self.kind} needs a rough baseline= and scale=, in its own units.")
        level = _baseline(baseline, minimum=0)
        if not (size := _centre(level) + abs(_centre(_baseline(scale)))):
            raise HabitsimError("The baseline and the scale cannot both be 0.")
        level.fit, level.typical = (0, 3 * size), (0.3 * _centre(level), 1.5 * _centre(level) + 0.05 * size)
        help = "SD of the mean from one response to the next, as a share of it"
        spread = Parameter(_real(noise, 0.3), help, minimum=0, maximum=10, fit=(0.01, 3), typical=(0.1, 0.6))
        return {"baseline": level, "scale": _scale(scale, 5 * size), "noise": spread}


def recorded_of(scenario: type) -> Recorded | None:
    """The response that a scenario declares, if any."""
    found = [each for _, each in inspect.getmembers(scenario) if isinstance(each, Recorded)]
    if len(found) > 1:
        raise HabitsimError(f"A scenario records one response, not both {found[0].name} and {found[1].name}.")
    return next(iter(found), None)


def _scale_of(kind: str, bounds: Any, step: float | None) -> tuple[float, float, float]:
    """The lowest and highest response, and the resolution to which it is scored."""
    if kind != "rating":
        return (0.0, 1.0, 0.01) if kind == "proportion" else (0.0, float("inf"), 1.0)
    require_type("A rating's bounds", bounds, tuple | list, "(lowest, highest)")
    ends = [Parameter(0.0).named("A rating's bound").parse(each) for each in bounds]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise HabitsimError(f"A rating's bounds must be (lowest, highest), not {bounds!r}.")
    low, high = ends
    usual = 1.0 if low % 1 == high % 1 == 0 and high - low > 2 else (high - low) / 100
    allowed = Parameter(usual, minimum=(high - low) * 1e-6, maximum=high - low).named("step")
    return low, high, allowed.parse(usual if step is None else step)


def _real(value: Any, otherwise: float = 0.0) -> Any:
    return otherwise if value is None else float(value) if type(value) is int else value


def _baseline(value: Any, minimum: float = -float("inf")) -> Parameter:
    return Parameter(0.0, "The mean response to a signal of 0", minimum=minimum).named("baseline").with_default(value)


def _centre(parameter: Parameter) -> float:
    return getattr(parameter.default, "centre", parameter.default)


def _scale(value: Any, most: float) -> Parameter:
    """It keeps the sign that it is given, so that no theory can fit data by predicting the opposite."""
    scale = Parameter(0.0, "What a signal of 1 adds to the mean response").named("scale").with_default(value)
    usual = max(abs(_centre(scale)), most / 20)
    most = max(most, 2 * usual)
    if _centre(scale) < 0:
        scale.maximum, scale.fit, scale.typical = 0.0, (-most, 0.0), (-1.5 * usual, -0.3 * usual)
    else:
        scale.minimum, scale.fit, scale.typical = 0.0, (0.0, most), (0.3 * usual, 1.5 * usual)
    return scale
