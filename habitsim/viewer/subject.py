"""The rat on the page, and what stays the same about it from trial to trial."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from habitsim import limits
from habitsim.design.parameters import whole_number
from habitsim.display.palette import colour
from habitsim.display.text import words
from habitsim.errors import HabitsimError
from habitsim.lab.apparatus import Apparatus
from habitsim.lab.cohort import Cohort
from habitsim.lab.protocol import Protocol
from habitsim.lab.trials import situation
from habitsim.minds.model import Situation
from habitsim.viewer.drawing import NEUTRAL

MOST_TESTS = 4
MOST_CURVES = 8


class Stimulus(NamedTuple):
    """A cue, or a `cue_set` whose cues always come together."""

    name: str
    cues: list[int]


class Subject:
    """One rat of a protocol: the same rat as in any batch. Without a `number`, the first of the groups kept."""

    recorded_name = ""  # of the subject of some data that it stands for
    spans: Mapping[int, int] = {}  # for a trial that ends a number in the data, how many trials that covers
    is_recorded = False  # whether its choices and outcomes are that subject's

    def __init__(self, protocol: Protocol, number: object = None) -> None:
        self.protocol, self.blueprint = protocol, protocol.blueprint
        self.plan = self.blueprint.plan
        first = int(protocol.rat_numbers(1)[0])
        self.number = first if number is None else whole_number("rat", number, 1, limits.RATS * limits.ARMS)
        self.place, group = divmod(self.number - 1, len(self.blueprint.groups))
        self.arm = self.blueprint.arms[protocol.arms_of(np.array([self.number]))[0]]
        self.layout = self.arm.layout
        if group not in protocol.groups:
            raise HabitsimError(
                f"Rat {self.number} is in the group {self.group}. The chosen one starts at rat {first}."
            )
        self.kinds: list[int] = np.unique(self.arm.sequence).tolist()
        self.title = f"Rat {self.number}"

    @property
    def group(self) -> str:
        return ", ".join(f"{words(name)}: {words(level)}" for name, level in self.arm.levels.items())

    def apparatus(self) -> Apparatus | None:
        """Its own, if the design's will not do."""
        return None

    def live(self, cohort: Cohort) -> dict[str, float]:
        """Run it to the end, and return its measures."""
        cohort.advance("experiment")
        assert cohort.tables is not None
        return {name: cohort.tables.rats[name].iat[0] for name in self.blueprint.measures}

    def steps(self, cohort: Cohort) -> pd.DataFrame:
        return cohort.tables.steps if cohort.tables else cohort.steps_so_far()

    def aside(self, trial: int, row: int) -> str:
        """Anything to add about a trial, which has this row of the steps."""
        return ""

    @cached_property
    def stimuli(self) -> list[Stimulus]:
        sets: dict[str, list[int]] = {}
        for number, cue in enumerate(self.layout.cues):
            sets.setdefault(re.sub(r"_\d+$", "", cue), []).append(number)
        found = []
        for stem, cues in sets.items():
            is_set = len(cues) > 1 or self.layout.cues[cues[0]] == f"{stem}_1"
            if is_set and (self.plan.cues[:, cues] == self.plan.cues[:, cues[:1]]).all():
                found.append(Stimulus(words(stem), cues))
            else:
                found += [Stimulus(words(self.layout.cues[cue]), [cue]) for cue in cues]
        return found

    def cue_names(self, on: np.ndarray) -> list[str]:
        """The stimuli of which some cue is on."""
        counts = [(name, int(on[cues].sum()), len(cues)) for name, cues in self.stimuli]
        return [name if seen == size else f"{name} ({seen} of {size})" for name, seen, size in counts if seen]

    def situation(self, kind: int) -> Situation:
        """A kind of trial, as a probe that comes whenever it is asked for."""
        return situation(self.plan, kind, False, math.nan, 0)

    def options(self, situation: Situation) -> np.ndarray:
        """The moves open at the start of a trial."""
        return np.flatnonzero((self.layout.move_state == situation.start) & situation.offered)

    @cached_property
    def _tested(self) -> list[int]:
        """The last kind of trial for each distinct situation that the experiment's measures are about."""
        labels, measures, plan = self.blueprint.labels, self.arm.measures.values(), self.plan
        measured = [kind for kind in self.kinds if any(each.covers(*labels[kind]) for each in measures)]
        distinct = {}
        for kind in measured or self.kinds:
            arrays = self.situation(kind).strengths, plan.kinds[kind]["start"], plan.rewards[kind], plan.offered[kind]
            distinct[*(each.tobytes() for each in arrays), repr(self.blueprint.changes[kind])] = kind
        return sorted(distinct.values())

    @cached_property
    def tests(self) -> dict[str, int]:
        """The last few of those, by name."""
        kept, labels = self._tested[-MOST_TESTS:], self.blueprint.labels
        clash = len({labels[kind][1] for kind in kept}) < len(kept)
        names = [words(", ".join(dict.fromkeys(labels[kind])) if clash else labels[kind][1]) for kind in kept]
        numbered = (name + f" ({place + 1})" * (names.count(name) > 1) for place, name in enumerate(names))
        return dict(zip(numbered, kept, strict=True))

    @property
    def hidden_tests(self) -> int:
        return len(self._tested) - len(self.tests)

    def outcomes(self, kinds: Iterable[int]) -> dict[int, set[int]]:
        """The moves on offer in these kinds of trial, with where each can lead. Nothing is known of a Python rule."""
        found: dict[int, set[int]] = {}
        for kind in kinds:
            for move in np.flatnonzero(self.plan.offered[kind]).tolist():
                is_known = (rule := self.plan.rule_of[kind, move]) not in self.blueprint.functions
                found.setdefault(move, set()).update(np.flatnonzero(self.plan.chances[rule] * is_known).tolist())
        return found

    def way_to(self, state: int) -> list[tuple[int, int]]:
        """The fewest (move, next state) that lead from a trial's start to a state: none if trials start there."""
        return self._ways.get(state, [])

    @cached_property
    def _ways(self) -> dict[int, list[tuple[int, int]]]:
        graph, starts = nx.DiGraph(), {*self.plan.kinds["start"][self.kinds].tolist()}
        for move, targets in self.outcomes(self.kinds).items():
            graph.add_node(state := int(self.layout.move_state[move]))
            graph.add_edges_from(((state, target) for target in targets), move=move)
        paths = nx.multi_source_dijkstra_path(graph, starts)
        return {state: [(graph[a][b]["move"], b) for a, b in pairwise(path)] for state, path in paths.items()}

    @cached_property
    def curves(self) -> list[int]:
        """The moves that get a learning curve. As in the report, a state's last action is what the others leave."""
        used = np.flatnonzero(self.plan.offered[self.kinds].any(axis=0))
        states = self.layout.move_state[used]
        return used[:-1][states[:-1] == states[1:]].tolist()[:MOST_CURVES]

    def move_colour(self, move: int) -> str:
        return colour(self.curves.index(move)) if move in self.curves else NEUTRAL

    def move_name(self, move: int) -> str:
        """The action, with its state if another state has it too."""
        state, action = self.layout.moves[move]
        if move == self.layout.pavlovian:
            return "a Pavlovian trial"
        shared = np.count_nonzero(self.layout.move_action == self.layout.move_action[move]) > 1
        return words(f"{action} ({state})" if shared else action)
