"""A yoked rat's trials, which are whatever its partner made of its own.

The partner is simulated again from its own streams. So a pair need not be in one cohort, or on one worker.
"""

import numpy as np

from habitsim.design.arms import Arm, Stretch
from habitsim.design.yoking import matching_phase
from habitsim.lab.apparatus import Apparatus
from habitsim.lab.log import KIND, NEXT_STATE, TRIAL, StepLog
from habitsim.lab.protocol import Protocol
from habitsim.lab.running import Runner


def following(protocol: Protocol, arm: Arm, number: int) -> Arm:
    """The own arm of the rat with this number. Its partner has the same place in its group."""
    blueprint, pieces, outcomes = protocol.blueprint, list[int | Stretch](range(len(arm.phases))), []
    logs = {index: _lived(protocol, index, number) for index in {*arm.partners.values()}}
    for own, index in arm.partners.items():
        partner, log, phase = blueprint.arms[index], logs[index], arm.phases[own]
        theirs, codes = matching_phase(arm, partner, own), log.codes[: log.size]
        assert theirs is not None
        rows = np.flatnonzero(blueprint.plan.kinds["phase"][codes[:, KIND]] == theirs)
        firsts = rows[np.diff(codes[rows, TRIAL], prepend=0) > 0]
        gaps = np.where(np.diff(log.clock[firsts, 0], prepend=0) > 0, phase.gap, np.nan) if len(arm.gaps) else arm.gaps
        gaps[:1] = arm.gaps[sum(each.length for each in arm.phases[:own]) :][:1]
        pieces[own] = codes[firsts, KIND] - partner.first_kinds[theirs] + arm.first_kinds[own], gaps
        outcomes.append(codes[rows, NEXT_STATE])
    return arm.rebuilt(pieces, np.concatenate(outcomes))


def _lived(protocol: Protocol, index: int, follower: int) -> StepLog:
    blueprint, arm = protocol.blueprint, protocol.blueprint.arms[index]
    groups = len(blueprint.groups)
    numbers = np.array([(follower - 1) // groups * groups + index // len(blueprint.versions) + 1])
    drawn = {name: float(values[0]) for name, values in protocol.roster(numbers).items() if name in protocol.drawn}

    apparatus = Apparatus.for_arm(blueprint, arm, protocol.streams(numbers, "apparatus")[0])
    apparatus.shuffle()
    mind = protocol.mind(arm, protocol.parameters | drawn, protocol.streams(numbers, "mind")[0])
    log = StepLog(
        arm.layout, None, np.ones(len(blueprint.labels), bool), len(arm.sequence), int(blueprint.longest_trials.max())
    )
    Runner(log).run((mind, apparatus), 0, len(arm.sequence))
    return log
