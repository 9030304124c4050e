"""Check that recorded decisions could have come from the scenario."""

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln

from habitsim import limits
from habitsim.analysis.cells import each_cell, numbers
from habitsim.analysis.rows import Rows
from habitsim.design.blueprint import Blueprint
from habitsim.design.plan import FIXED_INTERVAL, FIXED_RATIO, LOTTERY

FALSE_ALARM = 1e-6  # at most, the chance that data drawn with the scenario's odds are refused for their odds
GROSS = 0.2  # subjects may all have had one sequence, so a pooled share has to be this far from its odds
TIME_TOLERANCE = 1e-4  # seconds: covers floating-point error in accumulated trial times


class Decisions(NamedTuple):
    """The rows as numbers, sorted by subject and trial. A missing name is -1."""

    row: np.ndarray  # each one's position in the input
    subject: np.ndarray
    arm: np.ndarray
    trial: np.ndarray
    kind: np.ndarray
    state: np.ndarray
    move: np.ndarray
    after: np.ndarray

    @property
    def starts(self) -> np.ndarray:
        """Whether each is the first of its trial."""
        return np.append(True, (np.diff(self.subject) != 0) | (np.diff(self.trial) != 0))


def check_agreement(
    rows: Rows, decisions: Decisions, blueprint: Blueprint, clock: tuple[np.ndarray, np.ndarray]
) -> None:
    checker = _Checker(rows, decisions, blueprint)
    checker.check_moves()
    checker.check_paths()
    checker.check_phase_order()
    if "reward" in rows.table:
        checker.check_rewards()
    checker.check_odds()
    checker.check_schedules(*clock)


class _Checker:
    def __init__(self, rows: Rows, decisions: Decisions, blueprint: Blueprint) -> None:
        self.rows, self.steps, self.blueprint = rows, decisions, blueprint
        self.layout, self.plan = blueprint.layout, blueprint.plan
        self.starts, self.acted = decisions.starts, decisions.move >= 0
        self.trial_of = np.cumsum(self.starts)
        self.rule = self.plan.rule_of[decisions.kind, decisions.move]
        self.seen = self.acted & (decisions.after >= 0)  # the rows with both a response and its outcome
        self.by_rule = self.seen & ~self.plan.kinds["yoked"][decisions.kind]  # rather than by a partner
        self.index_of = np.argsort(decisions.row)  # for each row of the input

    def refuse(self, bad: np.ndarray, complaint: str | Callable[[int], str]) -> None:
        self.rows.refuse(bad, complaint, self.steps.row)

    def check_moves(self) -> None:
        steps, plan = self.steps, self.plan
        impossible = self.by_rule & (plan.chances[self.rule, steps.after] == 0)
        self.refuse(impossible, "in this trial, {action!r} cannot lead to {next_state!r}")
        # A choice can stand without its next state only where a missed response hid it, and no outcome is lost.
        hidden = plan.chances[:, self.layout.choice_states :].sum(axis=1)[self.rule] == 0
        hidden &= np.roll(self.starts | (steps.state < 0), -1)
        self.refuse(self.acted & ~self.seen & ~hidden, "action {action!r} needs a state and a next_state")
        paid = (steps.after >= 0) & (plan.rewards[steps.kind, steps.after] != 0)
        self.refuse(
            ~self.acted & paid, "it leads to {next_state!r} with no action. Give the action, or leave both empty"
        )

    def check_paths(self) -> None:
        """Each trial's rows make one unbroken path, which a missed response ends."""
        steps, starts = self.steps, self.starts
        first = self.plan.kinds["start"][steps.kind]
        before = np.where(starts, first, np.roll(np.where(self.acted, steps.after, -1), 1))
        same_kind, over = starts | (np.roll(steps.kind, 1) == steps.kind), before >= self.layout.choice_states
        padding = ~self.acted & ((steps.state < 0) | ((before < 0) & (steps.state != first)))
        broken = ~padding & ((steps.state != before) | over | ~same_kind)
        if broken.any():  # what follows a break in a trial is not another fault
            broken[broken] = np.diff(self.trial_of[broken], prepend=0) > 0
        self.refuse(broken, lambda row: self._why_broken(self.index_of[row], before))
        too_long = np.bincount(self.trial_of)[self.trial_of] > limits.STEPS_IN_A_TRIAL
        self.refuse(too_long, f"its trial is over the limit of {limits.STEPS_IN_A_TRIAL:,} rows")

    def _why_broken(self, index: int, before: np.ndarray) -> str:
        steps, mine = self.steps, self.trial_of == self.trial_of[index]
        rat, trial, state = self.rows.table.loc[steps.row[index], ["rat", "trial", "state"]]
        first, states = self.plan.kinds["start"][steps.kind[index]], steps.state[mine]
        arrivals = Counter([first, *steps.after[mine & self.acted]])
        if len({*steps.kind[mine]}) == 1 and Counter(states[states >= 0]) <= arrivals:
            return f"the rows of rat {rat!r}, trial {trial} are out of order. Put them as they happened"
        if self.starts[index]:
            return f"this trial cannot start in state {state!r}"
        if steps.state[index] == first or before[index] >= self.layout.choice_states:
            return f"rat {rat!r} has trial {trial} twice. If the trials start again, give a column session"
        if before[index] < 0:
            return "it has a response after a missed one, in the same trial"
        return f"state {state!r} is not where the last action led"

    def check_phase_order(self) -> None:
        steps, names = self.steps, np.array([phase for phase, _ in self.blueprint.labels], object)
        phase, new_subject = pd.factorize(names)[0][steps.kind], np.diff(steps.subject, prepend=-1) != 0
        for index in np.flatnonzero(new_subject | (np.diff(phase, prepend=-1) != 0)):
            if new_subject[index]:
                to_come = (each.name for each in self.blueprint.arms[steps.arm[index]].phases)
            if names[steps.kind[index]] not in to_come:
                now, earlier = names[steps.kind[index]], names[steps.kind[index - 1]]
                raise self.rows.error(
                    steps.row[index], f"phase {now!r} comes after {earlier!r} here, but not in the scenario"
                )

    def check_rewards(self) -> None:
        """A row's reward is its own, or its whole trial's."""
        steps, cells = self.steps, self.rows.table["reward"]
        given = numbers(cells)[steps.row]
        decimals = each_cell(cells, lambda cell: len(cell.replace(",", ".").partition(".")[2]), int)[steps.row]
        own = np.where(self.seen, self.plan.rewards[steps.kind, steps.after], 0.0)
        slack = np.where((decimals > 1) & np.isfinite(given), 0.51 * 10.0**-decimals, 0) + 1e-6 * np.abs(own)
        agrees = (np.abs(given - own) <= slack) | (
            np.abs(given - np.bincount(self.trial_of, own)[self.trial_of]) <= slack
        )

        def complaint(row: int) -> str:
            index = self.index_of[row]
            outcome = f"{self.layout.states[steps.after[index]]!r} is worth {own[index]:g}"
            advice = "Change one, or leave the column out with --column reward="
            return f"reward is {cells[row]}, but in the scenario {outcome}. {advice} (nothing after the =)"

        self.refuse(self.seen & ~agrees & ~self.rows.missing("reward")[steps.row], complaint)

    def check_odds(self) -> None:
        """Refuse a lottery's outcomes that its odds all but rule out, as when they are coded the wrong way round.

        The evidence is a Bayes factor against the odds. However a subject chooses, it passes 1 / p with chance under p.
        """
        steps = self.steps
        drawn = np.flatnonzero(self.by_rule & (self.plan.rules["type"][self.rule] == LOTTERY))
        draws = pd.DataFrame({"subject": steps.subject, "rule": self.rule, "after": steps.after}).iloc[drawn]
        options = np.count_nonzero(self.plan.chances, axis=1)
        for by, least in ((["subject", "rule"], 0.0), (["rule"], GROSS)) if len(drawn) else ():
            cells = draws.reset_index().groupby([*by, "after"])["index"].agg(["size", "first"]).reset_index()
            count, odds, half = (
                cells["size"],
                self.plan.chances[cells["rule"], cells["after"]],
                options[cells["rule"]] / 2,
            )
            lottery = cells.groupby(by).ngroup()
            total = count.groupby(lottery).transform("sum")
            evidence = (gammaln(count + 0.5) - gammaln(0.5) - count * np.log(odds)).groupby(lottery).transform("sum")
            evidence += gammaln(half) - gammaln(total + half)
            excess = (count / total - odds).where(evidence > math.log(2 * (lottery.max() + 1) / FALSE_ALARM))
            if excess.max() > least:
                index = cells["first"][worst := excess.idxmax()]
                rat = f" for rat {self.rows.table['rat'][steps.row[index]]!r}" * ("subject" in by)
                seen = (
                    f"{self.layout.moves[steps.move[index]][1]!r} leads to {self.layout.states[steps.after[index]]!r}"
                )
                raise self.rows.error(
                    steps.row[index],
                    f"{seen} {count[worst]:,} times in {total[worst]:,}{rat}, which the scenario's chance of "
                    f"{odds[worst]:.3g} all but rules out. Check how the data are coded, or change the scenario's odds",
                )

    def check_schedules(self, session: np.ndarray, time: np.ndarray) -> None:
        """Between two payments with no trial or response missing, a fixed schedule's requirement was met."""
        steps, rules = self.steps, self.plan.rules[self.rule]
        fixed = np.isin(rules["type"], (FIXED_RATIO, FIXED_INTERVAL)) & (rules["outcome"] != rules["otherwise"])
        if not (fixed := fixed & self.by_rule).any():
            return
        breaks = (np.diff(steps.subject, prepend=-1) != 0) | (np.diff(steps.trial, prepend=0) > 1) | ~self.acted
        stretch = np.cumsum(breaks | (np.diff(session, prepend=0) != 0))
        # `time` is a trial's start. A payment can come up to the end of its duration, but not in the pause after it.
        tolerance = rules["in_seconds"] * (self.plan.kinds["duration"][steps.kind] + TIME_TOLERANCE)
        when = np.where(rules["in_seconds"], time, steps.trial)
        table = pd.DataFrame({"stretch": stretch, "rule": self.rule, "when": when})[fixed]
        table["response"] = table.groupby(["stretch", "rule"]).cumcount()
        gaps = table[(steps.after == rules["outcome"])[fixed]].groupby(["stretch", "rule"]).diff().dropna()
        ratio, size = rules["type"][gaps.index] == FIXED_RATIO, rules["size"][gaps.index]
        early = gaps["when"] + tolerance[gaps.index] < size
        bad = np.isin(np.arange(len(fixed)), gaps.index[np.where(ratio, gaps["response"] != size, early)])
        self.refuse(bad, "the scenario's schedule does not pay {next_state!r} at this distance from its last payment")
