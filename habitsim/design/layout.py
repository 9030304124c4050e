"""A task's names, numbered. This is all that a model knows of an experiment."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real

import numpy as np

from habitsim import limits
from habitsim.design.task import Task
from habitsim.design.trials import NO_ACTION, names
from habitsim.errors import HabitsimError, require


class Layout:
    """The states, actions and cues of a task, in the order that arrays use.

    States in which the rat acts come first, and those that end a trial after them.
    A *move* is an action in a state. State ``s`` has the moves from ``first_move[s]`` up to ``first_move[s + 1]``.
    `pavlovian` is the move that stands for doing nothing in a Pavlovian trial, or -1. It and its state come last.
    """

    def __init__(self, task: Task, cues: Iterable[str] = (), features: Iterable[str] = ()) -> None:
        """The `features` are those that some trial has, of "clock", "strengths" and "sequences"."""
        self.features = tuple(features)
        self.has_clock, self.is_graded = "clock" in self.features, bool({*self.features} - {"clock"})
        self.states = tuple(dict.fromkeys([*task.choices, *task.rewards]))
        self.moves = tuple((state, action) for state, actions in task.choices.items() for action in actions)
        self.actions = tuple(dict.fromkeys(action for _, action in self.moves))
        self.cues = tuple(dict.fromkeys(cues if task.cues is None else task.cues))
        self.choice_states = len(task.choices)
        self._check()
        self.pavlovian = len(self.moves) - 1 if NO_ACTION in self.actions else -1
        self.named_actions = tuple(action for action in self.actions if action != NO_ACTION)
        self.state_numbers = {state: number for number, state in enumerate(self.states)}
        self.cue_numbers = {cue: number for number, cue in enumerate(self.cues)}
        self.first_move = np.cumsum([0, *map(len, task.choices.values())])
        self.move_state = np.array([self.state_numbers[state] for state, _ in self.moves])
        self.move_action = np.array([self.actions.index(action) for _, action in self.moves])
        self.rewards = self.reward_vector(task.rewards)
        self.instructions = np.zeros((len(self.moves), len(self.states)))  # a row of zeros for a move not instructed
        for move in (move for action in names(task.instructed) for move in self.moves_named(action)):
            state, action = self.moves[move]
            self.instructions[move] = self.chance_vector(task.choices[state][action])
        self.uninstructed = ~self.instructions.any(axis=1)
        if task.passive is not None:
            require("passive action", task.passive, self.actions)
        self.passive, self.manipulanda = task.passive, names(task.manipulanda)
        for cue in self.manipulanda:
            require("cue among the manipulanda:", cue, self.cue_numbers)
        self.__setstate__(vars(self))

    def __setstate__(self, state: dict[str, object]) -> None:
        """Its arrays are read-only, since all rats see them."""
        vars(self).update(state)
        for value in state.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def _check(self) -> None:
        if not 0 < self.choice_states < len(self.states):
            raise HabitsimError("A task needs a state with actions, and a state in rewards that ends the trial.")
        for name in (*self.states, *self.actions, *self.cues):
            if not isinstance(name, str) or not name:
                raise HabitsimError(f"States, actions and cues are named with text, not {name!r}.")
        for kind, count, limit in (
            ("states", len(self.states), limits.STATES),
            ("state-action pairs", len(self.moves), limits.MOVES),
            ("cues", len(self.cues), limits.CUES),
        ):
            if count > limit:
                raise HabitsimError(f"The task has {count:,} {kind}; the limit is {limit:,}.")

    def tells_the_same(self, other: Layout) -> bool:
        """Whether two layouts with the same names have the same rewards and instructions too."""
        return np.array_equal(self.rewards, other.rewards) and np.array_equal(self.instructions, other.instructions)

    def state(self, name: str) -> int:
        """A state's number."""
        require("state", name, self.state_numbers)
        return self.state_numbers[name]

    def moves_named(self, name: str | tuple[str, str]) -> list[int]:
        """The numbers of the moves that an action's name, or a (state, action) pair, stands for."""
        if isinstance(name, tuple):
            self.state(name[0])
            require(f"action in state {name[0]!r}:", name[1], [act for state, act in self.moves if state == name[0]])
            return [self.moves.index(name)]
        require("action", name, self.actions)
        return [number for number, (_, action) in enumerate(self.moves) if action == name]

    def cue_vector(self, cues: Iterable[str]) -> np.ndarray:
        """Whether each cue is on."""
        vector = np.zeros(len(self.cues), bool)
        for cue in cues:
            require("cue", cue, self.cue_numbers)
            vector[self.cue_numbers[cue]] = True
        return vector

    def reward_vector(self, rewards: Mapping[str, float]) -> np.ndarray:
        """The reward for entering each state."""
        vector = np.zeros(len(self.states))
        for state, reward in rewards.items():
            if not isinstance(reward, Real) or not abs(reward) <= 1e12:
                raise HabitsimError(f"The reward of {state!r} must be a number from -1e12 to 1e12, not {reward!r}.")
            vector[self.state(state)] = reward
        return vector

    def chance_vector(self, lottery: object) -> np.ndarray:
        """The chance of each next state."""
        if not isinstance(lottery, str | Mapping):
            raise HabitsimError(f"An action must lead to a state or to {{state: probability}}, not {lottery!r}.")
        vector = np.zeros(len(self.states))
        for state, probability in ({lottery: 1.0} if isinstance(lottery, str) else lottery).items():
            if not isinstance(probability, Real) or not -1e-12 <= float(probability) <= 1 + 1e-12:
                raise HabitsimError(f"The probability of {state!r} must be from 0 to 1, not {probability!r}.")
            vector[self.state(state)] = max(float(probability), 0.0)
        if not math.isclose(vector.sum(), 1, abs_tol=1e-9):
            raise HabitsimError(f"The probabilities in {lottery} sum to {vector.sum():.10g}, not 1.")
        return vector
