"""Find each yoked phase's partner, and check that it can be followed."""

from collections.abc import Mapping, Sequence
from typing import Any

import networkx as nx
import numpy as np

from habitsim.design.arms import Arm
from habitsim.design.parameters import Factor
from habitsim.design.phases import Phase
from habitsim.design.plan import Plan
from habitsim.errors import HabitsimError, located, require


def find_partners(arms: Sequence[Arm], factors: Mapping[str, Factor], plan: Plan) -> None:
    """Fill in the arms' `partners`. A partner differs in the factors that `yoked_to` names, and in nothing else."""
    by_levels = {tuple(arm.levels.values()): index for index, arm in enumerate(arms)}
    for arm in arms:
        for number, phase in enumerate(arm.phases):
            if phase.yoked_to is not None:
                with located(f"Phase {phase.name!r} has no partner to be yoked to"):
                    for name in phase.yoked_to:
                        require("factor", name, factors)
                    levels = arm.levels | {name: factors[name].parse(level) for name, level in phase.yoked_to.items()}
                    arm.partners[number] = by_levels[tuple(levels.values())]
                    _require_followable(arm, arms[arm.partners[number]], number, plan)


def find_yoked_groups(arms: Sequence[Arm], factors: Mapping[str, Factor]) -> list[list[dict[str, Any]]]:
    """Return the factor levels of the groups that yoking connects: one list for each connected component."""
    group_keys = [tuple(arm.levels[name] for name in factors) for arm in arms]
    graph = nx.Graph()
    for arm, key in zip(arms, group_keys, strict=True):
        graph.add_edges_from((key, group_keys[partner_index]) for partner_index in arm.partners.values())
    return [
        [dict(zip(factors, key, strict=True)) for key in sorted(component, key=group_keys.index)]
        for component in nx.connected_components(graph)
    ]


def _require_followable(arm: Arm, partner: Arm, number: int, plan: Plan) -> None:
    who, name = ", ".join(map(str, partner.levels.values())), arm.phases[number].name
    if partner is arm:
        raise HabitsimError(f"the group {who} would be its own. Give yoked_to= to the yoked group alone.")
    if any(phase.yoked_to is not None for phase in partner.phases):
        raise HabitsimError(f"the group {who} is yoked too.")
    if (theirs := matching_phase(arm, partner, number)) is None:
        raise HabitsimError(f"the group {who} has no phase {name!r}.")
    if _shape(arm.phases[number]) != _shape(partner.phases[theirs]):
        raise HabitsimError(f"in the group {who}, {name!r} has other numbers or another order of trials or sessions.")
    own_end = arm.phases[number].until
    if own_end is not None and vars(own_end) != getattr(partner.phases[theirs].until, "__dict__", None):
        raise HabitsimError(f"it ends when the group {who} does, so it cannot have an until= of its own.")
    for place in range(len(arm.phases[number].trials)):
        own, other = arm.first_kinds[number] + place, partner.first_kinds[theirs] + place
        closed = np.flatnonzero(plan.menu_end[own] == plan.first_move[:-1])
        if plan.chances[plan.rule_of[other][plan.offered[other]]][:, closed].any():
            raise HabitsimError(f"the group {who} can come to a state in which this one has no action.")


def matching_phase(arm: Arm, partner: Arm, number: int) -> int | None:
    """The partner's phase of the same name: the second of that name for the second, and so on."""
    name = arm.phases[number].name
    earlier = sum(phase.name == name for phase in arm.phases[:number])
    return next(iter([place for place, phase in enumerate(partner.phases) if phase.name == name][earlier:]), None)


def _shape(phase: Phase) -> tuple[Any, ...]:
    return [trial.count for trial in phase.trials], phase.repeat, phase.sessions, phase.order, phase.lasts
