"""The beliefs that values come from, in the experiment's words: what leads to what, and what a cue is worth."""

import numpy as np
from markupsafe import Markup

from habitsim.viewer.drawing import bold, joined, listed, percent, signed
from habitsim.viewer.general.explanation import action, agree, contenders
from habitsim.viewer.moment import Probe

DEEPEST = 3  # decisions that a sentence looks ahead
TELLING = 0.15  # the share of a move's stakes from which an outcome is named
MOST_CUES = 3


class Plan:
    """Values that were planned on a table of move x next state."""

    def __init__(self, probe: Probe, table: np.ndarray, values: np.ndarray, discount: float = 1.0) -> None:
        self.probe, self.table, self.values, self.layout = probe, table, values, probe.subject.layout
        self.worth = probe.situation.rewards.copy()
        for state in range(self.layout.choice_states):
            self.worth[state] += discount * max(values[self.options(state)], default=0.0)

    def options(self, state: int) -> np.ndarray:
        return self.probe.subject.options(self.probe.situation._replace(start=state))

    def told(self) -> Markup | None:
        """What each of the contenders leads to. None if the table is not what the values rest on."""
        if not agree(self.table[self.probe.moves] @ self.worth, self.values[self.probe.moves]):
            return None
        start, *others = contenders(self.probe)
        seen = {int(self.layout.move_state[start])}
        return joined(*(self._chain(move, seen, 1) for move in (start, *others)), between="; ")

    def _chain(self, move: int, seen: set[int], depth: int) -> Markup:
        """Follows the outcome with most at stake, and the best action there, or the one that this avoids."""
        if not (states := self._outcomes(move)):
            return joined(action(self.probe, move), " is untried")
        text = joined(
            action(self.probe, move),
            " leads to ",
            joined(*(self._outcome(move, each) for each in states), between=" or "),
        )
        onward = [state for state in states if state < self.layout.choice_states and len(self.options(state))]
        state = max(onward, key=lambda each: self.table[move, each] * (abs(self.worth[each]) + 1e-6), default=None)
        if state is None or state in seen or depth == DEEPEST or self.table[move, state] < TELLING:
            return text
        seen.add(state)
        options = self.options(state)
        stakes = (self.table[options] - self.table[options].min(axis=1, keepdims=True)) @ abs(self.worth)
        first, name = self.values[options].argmax(), bold(self.layout.states[state])
        best, telling = (int(options[each]) for each in (first, stakes.argmax()))
        is_shunned = stakes[first] < TELLING * stakes.max() and self.values[telling] < self.values[best]
        telling, where = (
            telling if is_shunned else best,
            ", where " if len(states) == 1 else joined(", and at ", name, ", "),
        )
        instead = joined(", so at ", name, " it prefers ", action(self.probe, best)) if is_shunned else ""
        return joined(text, where, self._chain(telling, seen, depth + 1), instead)

    def _outcomes(self, move: int) -> list[int]:
        """The likeliest, and up to two with much at stake. Of an action, only those that it has reason to expect."""
        chances = self.table[move]
        learned, stakes = chances - chances.min(), chances * abs(self.worth)
        if learned.max() < 0.01:
            return []
        if move != self.layout.pavlovian:
            stakes = stakes * (learned >= 0.05)
        telling = [state for state in np.argsort(-stakes)[:2].tolist() if stakes[state] > TELLING * stakes.sum()]
        return sorted({int(chances.argmax()), *telling}, key=lambda state: -chances[state])

    def _outcome(self, move: int, state: int) -> Markup:
        worth = f", worth {signed(self.worth[state]).removesuffix('.00')}" * bool(round(self.worth[state], 2))
        return joined(bold(self.layout.states[state]), f" ({percent(self.table[move, state])}{worth})")


def summed(probe: Probe, own: np.ndarray, by_cue: np.ndarray, part: int) -> tuple[Markup, np.ndarray]:
    """For values that are a move's `own` plus a weight for each cue: the contenders' terms, and every move's sum."""
    terms, clauses = by_cue * probe.situation.strengths[part], []
    for move in contenders(probe):
        is_pavlovian = move == probe.subject.layout.pavlovian
        present = [
            (bold(name), terms[move, cues].sum())
            for name, cues in probe.subject.stimuli
            if probe.situation.strengths[part, cues].any()
        ]
        present.sort(key=lambda each: -abs(each[1]))
        rest = [(joined("other cues"), sum(size for _, size in present[MOST_CUES:]))] * (len(present) > MOST_CUES)
        itself = [(joined("any trial" if is_pavlovian else "the action itself"), own[move])] * bool(
            own[move] or not present
        )
        sizes = listed([joined(name, " ", signed(size)) for name, size in present[:MOST_CUES] + rest + itself])
        if not is_pavlovian and not own[move] and not terms[move].any():
            sizes = joined("none")
        clauses.append(sizes if is_pavlovian else joined("for ", action(probe, move), ", ", sizes))
    return joined(*clauses, between="; "), own + terms.sum(axis=1)
