"""Trials and rules as arrays, which is the form that compiled code reads."""

from collections.abc import Callable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from habitsim import limits
from habitsim.design.layout import Layout
from habitsim.design.phases import Criterion, Earned, Phase
from habitsim.design.rules import Drift, FixedInterval, FixedRatio, RandomInterval, Rule, Schedule
from habitsim.design.task import Task
from habitsim.design.trials import Trial, names
from habitsim.errors import HabitsimError, located, require

CERTAIN, LOTTERY, PYTHON, FIXED_RATIO, FIXED_INTERVAL, RANDOM_INTERVAL, DRIFT = range(7)  # types of rule
NO_RULE = -1

RULE = np.dtype(
    [
        *((name, "i8") for name in ("type", "outcome", "otherwise", "in_seconds")),
        *((name, "f8") for name in ("size", "low", "high")),
    ]
)
KIND = np.dtype(
    [
        *((name, "i8") for name in ("start", "phase")),  # the phase counts from 0 in each arm
        *((name, "i8") for name in ("goal", "times", "of_last")),  # of a criterion. The goal is its action, or -1
        ("quota", "i8"),  # outcomes that end a session
        *((name, "i8") for name in ("first_part", "end_part")),  # its rows of strengths
        *((name, "f8") for name in ("duration", "interval", "lasts")),  # seconds. A session that lasts 0 has no limit
        *((name, "?") for name in ("learn", "timed", "yoked")),  # `timed` marks a schedule
        ("count", "i4"),  # of a ``Trial * n``
    ],
    align=True,
)


class Plan(NamedTuple):
    """Every kind of trial in a design. A *kind* is one type of trial in one phase of one arm."""

    kinds: np.ndarray  # KIND records
    cues: np.ndarray  # kind x cue: whether it is ever on
    strengths: np.ndarray  # part of a kind x cue
    counted: np.ndarray  # kind x state: whether it counts toward the quota
    rewards: np.ndarray  # kind x state
    offered: np.ndarray  # kind x move
    menu: np.ndarray  # kind x move: each state's offered moves, packed from its first_move onwards
    menu_end: np.ndarray  # kind x choice state
    rule_of: np.ndarray  # kind x move
    timed_rules: np.ndarray  # kind x slot: the distinct interval and drift rules in force, padded with NO_RULE
    rules: np.ndarray  # RULE records
    chances: np.ndarray  # rule x state. For a schedule, the states that it can reach; for Python, all
    first_move: np.ndarray
    move_action: np.ndarray


class PlanBuilder:
    """Checks trials one at a time, and collects them into a `Plan`."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.labels: list[tuple[str, str]] = []  # each kind's phase and trial type
        self.functions: dict[int, Callable[..., Any]] = {}  # Python rules, by rule number
        self.longest_trials: list[int] = []  # for each kind, the most decisions that a trial can take
        self._strengths: list[np.ndarray] = []
        self._kinds: list[tuple[Any, ...]] = []
        self._rules: list[tuple[tuple[float, ...], np.ndarray]] = []
        self._rule_numbers: dict[object, int] = {}
        self._reach: list[bytes] = []  # for each rule, the states that it can lead to
        self._timed_rules: list[list[int]] = []  # for each kind
        self._longest: dict[object, int] = {}  # trials that allow the same paths are checked once

    def task_rules(self, task: Task) -> np.ndarray:
        """The number of the task's own rule for each move."""
        return np.array([self._rule(move, task.choices[s][a]) for move, (s, a) in enumerate(self.layout.moves)])

    def add(self, trial: Trial, phase: Phase, phase_number: int, task: Task, task_rules: np.ndarray) -> int:
        """Add one kind of trial and return its number."""
        layout = self.layout
        start = layout.state(trial.start)
        if start >= layout.choice_states:
            raise HabitsimError(f"A trial cannot start in {trial.start!r}, which has no actions.")
        rule_of, offered = task_rules.copy(), np.ones(len(layout.moves), bool)
        # A rule for one (state, action) pair wins over a rule for the action everywhere.
        for name, rule in sorted(trial.leads_to.items(), key=lambda item: isinstance(item[0], tuple)):
            for move in layout.moves_named(name):
                rule_of[move] = self._rule(move, rule)
        for action in names(trial.without):
            offered[layout.moves_named(action)] = False
        criterion, quota, counted = (-1, 0, 0), 0, np.zeros(len(layout.states), bool)
        is_yoked = phase.yoked_to is not None
        until = None if is_yoked else phase.until  # it ends when its partner does
        if isinstance(until, Criterion):
            require("action", until.action, layout.actions)
            criterion = (layout.actions.index(until.action), until.times, until.of_last)
        elif isinstance(until, Earned):
            quota, counted[[*map(layout.state, until.outcomes)]] = until.count, True
        times = trial.duration or 0.0, trial.interval or 0.0, phase.lasts * (not is_yoked)
        self._timed_rules.append(self._list_timed_rules(start, rule_of, task_rules))
        timed = bool(self._timed_rules[-1])
        if (
            timed
            and not sum(times[:2])
            and any(self._rules[rule][0][3] for rule in rule_of[offered & self._near(start, rule_of)])
        ):
            raise HabitsimError("its schedule is in seconds, so its trials need a duration=, such as '1 s'.")
        first_part = len(self._strengths)
        for part in trial.serial.parts:
            self._strengths.append(layout.cue_vector(part) * 1.0)
            self._strengths[-1][[layout.cue_numbers[cue] for cue in part]] = list(part.values())
        flags = trial.learn and phase.learn, timed, is_yoked
        record = (start, phase_number, *criterion, quota, first_part, len(self._strengths), *times, *flags, trial.count)
        rewards = layout.reward_vector({**task.rewards, **phase.rewards})
        ways = start, offered.tobytes(), tuple(self._reach[rule] for rule in rule_of)
        if ways not in self._longest:
            self._longest[ways] = self._longest_trial(start, rule_of, offered)
        self.longest_trials.append(self._longest[ways])
        self.labels.append(phase.label(trial))
        self._kinds.append((record, layout.cue_vector(names(trial.cues)), counted, rewards, offered, rule_of))
        return len(self._kinds) - 1

    def _near(self, start: int, rule_of: np.ndarray) -> np.ndarray:
        """The moves of a trial's first state, and of any state that a move may lead to."""
        reached = np.any([self._rules[rule][1] for rule in rule_of], axis=0)
        return (self.layout.move_state == start) | reached[self.layout.move_state]

    def _list_timed_rules(self, start: int, rule_of: np.ndarray, task_rules: np.ndarray) -> list[int]:
        """Return the distinct rules that advance in a kind of trial, in move order.

        A rule that the trial replaces does not, unless the trial can reach another state that still has it.
        """
        rules = [rule for rule in dict.fromkeys(rule_of.tolist()) if self._rules[rule][0][0] >= FIXED_INTERVAL]
        replaced_rules = {*task_rules[task_rules != rule_of].tolist()}
        if replaced_rules.isdisjoint(rules):
            return rules
        graph = self._build_state_graph(start, rule_of, np.ones(len(rule_of), bool))
        is_reachable = np.isin(self.layout.move_state, [start, *nx.descendants(graph, start)])
        stopped_rules = replaced_rules - {*rule_of[is_reachable].tolist()}
        return [rule for rule in rules if rule not in stopped_rules]

    def _build_timed_rules(self) -> np.ndarray:
        """Return `Plan.timed_rules`."""
        timed_rules = np.full((len(self._timed_rules), max(1, *map(len, self._timed_rules))), NO_RULE)
        for row, rules in zip(timed_rules, self._timed_rules, strict=True):
            row[: len(rules)] = rules
        return timed_rules

    def uses(self, move: int, rule: int, first_kind: int) -> bool:
        """Whether a move follows this rule in some kind of trial, from `first_kind` on."""
        return any(rule_of[move] == rule for *_, rule_of in self._kinds[first_kind:])

    def finish(self) -> Plan:
        layout = self.layout
        records, *columns = zip(*self._kinds, strict=True)
        cues, counted, rewards, offered, rule_of = map(np.array, columns)
        rules, chances = zip(*self._rules, strict=True)
        menu = np.argsort(2 * layout.move_state + ~offered, axis=1, kind="stable")
        starts = layout.first_move[:-1]
        menu_end = starts + np.add.reduceat(offered.astype(int), starts, axis=1)
        return Plan(
            np.array(list(records), KIND),
            *(cues, np.array(self._strengths), counted, rewards, offered, menu, menu_end, rule_of),
            self._build_timed_rules(),
            *(np.array(list(rules), RULE), np.array(chances), layout.first_move, layout.move_action),
        )

    def _rule(self, move: int, rule: Rule) -> int:
        action = self.layout.moves[move][1]
        with located(f"action {action!r}"):
            record, chances = self._encode(rule)
        key: Any = rule if callable(rule) else chances.tobytes()
        if isinstance(rule, Drift):  # each option's odds are its own, even if two states use the same action names
            key = move, rule
        elif isinstance(rule, Schedule):  # one count or clock for an action, across states and phases
            key = action, rule
        if key not in self._rule_numbers:
            self._rule_numbers[key] = len(self._rules)
            if callable(rule):
                self.functions[len(self._rules)] = rule
            self._rules.append((record, chances))
            self._reach.append(np.flatnonzero(chances).tobytes())
        return self._rule_numbers[key]

    def _encode(self, rule: Rule) -> tuple[tuple[float, ...], np.ndarray]:
        layout = self.layout
        if callable(rule):
            return (PYTHON, 0, 0, 0, 0, 0, 0), np.ones(len(layout.states))
        if not isinstance(rule, Schedule):
            chances = layout.chance_vector(rule)
            kind = CERTAIN if np.count_nonzero(chances) == 1 else LOTTERY
            return (kind, int(chances.argmax()), 0, 0, 0, 0, 0), chances
        ends = layout.state(rule.outcome), layout.state(rule.otherwise)
        reach = np.isin(np.arange(len(layout.states)), ends).astype(float)
        match rule:
            case FixedRatio():
                return (FIXED_RATIO, *ends, 0, rule.responses, 0, 0), reach
            case FixedInterval():
                return (FIXED_INTERVAL, *ends, rule.trials is None, rule.trials or rule.seconds, 0, 0), reach
            case RandomInterval():
                return (RANDOM_INTERVAL, *ends, rule.trials is None, rule.trials or rule.seconds, 0, 0), reach
            case Drift():
                return (DRIFT, *ends, 0, rule.sd, rule.low, rule.high), reach
        raise HabitsimError(f"{type(rule).__name__} is not a built-in schedule. Write the rule as a function.")

    def _build_state_graph(self, start: int, rule_of: np.ndarray, offered: np.ndarray) -> nx.DiGraph:
        """The possible transitions. The node `choice_states` stands for every state that ends the trial."""
        end = self.layout.choice_states
        graph = nx.DiGraph()
        graph.add_nodes_from((start, end))
        for move in np.flatnonzero(offered):
            targets = np.minimum(np.flatnonzero(self._rules[rule_of[move]][1]), end)
            graph.add_edges_from((int(self.layout.move_state[move]), target) for target in targets.tolist())
        return graph

    def _longest_trial(self, start: int, rule_of: np.ndarray, offered: np.ndarray) -> int:
        """Check that a trial can always end, and return the most decisions that it can take."""
        layout, end = self.layout, self.layout.choice_states
        graph = self._build_state_graph(start, rule_of, offered)
        reached = nx.descendants(graph, start) | {start}
        stuck = reached - nx.ancestors(graph, end) - {end}
        if stuck:
            state = min(stuck, key=graph.out_degree)
            reason = "no action leads on to a final state" if graph.out_degree(state) else "no action is available"
            raise HabitsimError(f"The trial cannot end: in state {layout.states[state]!r}, {reason}.")
        try:
            return len(list(nx.topological_generations(graph.subgraph(reached)))) - 1
        except nx.NetworkXUnfeasible:  # it has a loop
            return limits.STEPS_IN_A_TRIAL
