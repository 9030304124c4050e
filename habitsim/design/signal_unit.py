"""The signed reward by which a value is divided to give a recorded response's signal.

It comes from the outcomes that the scored cues and actions lead to, so other rewards in the task do not change it.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from habitsim.design.arms import Arm
from habitsim.design.layout import Layout
from habitsim.design.plan import Plan
from habitsim.design.recorded import Recorded
from habitsim.design.trials import NOTHING
from habitsim.errors import HabitsimError


def find_signal_unit(
    recorded: Recorded, signals: Sequence[str], layout: Layout, plan: Plan, arms: Sequence[Arm]
) -> float:
    """Return the unit, or raise `HabitsimError` if its sign is ambiguous. `signals` is as in `Scoring`."""
    if not recorded.reflects_value:
        return 1.0
    if not isinstance(recorded.outcome, str | None):
        return float(recorded.outcome)
    rewards = _get_outcome_rewards(plan, arms)
    if recorded.outcome is not None:
        return _get_named_unit(recorded.outcome, rewards[:, layout.state(recorded.outcome)])

    # "nothing" is the absence of an outcome, even if it carries a cost of effort.
    outcome_rewards = np.where(np.array(layout.states) == NOTHING, 0.0, rewards)
    if outcome_rewards.any():
        rewards = outcome_rewards
    is_defensive = "freez" in recorded.name.lower()  # freezing anticipates a cost by definition
    if is_defensive and (rewards < 0).any():
        rewards = np.minimum(rewards, 0.0)
    scored_moves = _find_scored_moves(signals, layout, plan)
    scored_indices = np.flatnonzero(scored_moves.any(axis=0)).tolist()
    is_instrumental = not is_defensive and all(_is_instrumental(move, layout) for move in scored_indices)
    if is_instrumental and scored_indices and rewards.min() < 0 and rewards.max() <= 0:
        cost_state = layout.states[rewards.min(axis=0).argmin()]
        raise HabitsimError(
            f"its direction is ambiguous, because the task has only costs. Pass outcome={-rewards.min():g} to Recorded "
            f"if it rises with the action's value, or outcome={cost_state!r} if it rises with the expected cost."
        )
    if len(np.unique(rewards[rewards != 0])) <= 1:
        return float(rewards.max() if rewards.max() > 0 else rewards.min()) or 1.0

    candidates = (np.where(mask, rewards, 0.0) for mask in _iterate_outcome_masks(scored_moves, layout, plan))
    relevant = next((candidate for candidate in candidates if candidate.any()), rewards)
    if relevant.max() > 0 and (is_instrumental or relevant.min() >= 0):  # an action's costs count against its reward
        return float(relevant.max())
    # A response to an action that only has costs may be fear of them, or a rate of acting for the task's rewards.
    alternatives = rewards if is_instrumental and relevant.max() <= 0 else relevant
    if alternatives.max() <= 0:
        return float(relevant.min())
    cost_state = layout.states[relevant.min(axis=0).argmin()]
    reward_state = layout.states[alternatives.max(axis=0).argmax()]
    if cost_state == reward_state:
        raise _make_sign_error(cost_state, relevant)
    raise HabitsimError(
        f"its direction is ambiguous: it could rise with the expectation of {cost_state!r} (reward "
        f"{relevant.min():g}) or of {reward_state!r} (reward {alternatives.max():g}). Pass outcome={cost_state!r} or "
        f"outcome={reward_state!r} to Recorded."
    )


def _get_outcome_rewards(plan: Plan, arms: Sequence[Arm]) -> np.ndarray:
    """Trial kind x state. Where a phase reverses or removes a reward, as in devaluation, the task's reward is used."""
    rewards = plan.rewards.copy()
    for arm in arms:
        kinds = slice(arm.first_kinds[0], arm.first_kinds[-1] + len(arm.phases[-1].trials))
        task_rewards = arm.layout.rewards
        is_devalued = (task_rewards != 0) & (rewards[kinds] * task_rewards <= 0)
        rewards[kinds] = np.where(is_devalued, task_rewards, rewards[kinds])
    return rewards


def _get_named_unit(state: str, rewards: np.ndarray) -> float:
    """The largest in magnitude of a state's `rewards`, which has one entry for each trial kind."""
    if not rewards.any():
        raise HabitsimError(f"outcome={state!r} has a reward of 0, so it cannot be the unit of a value.")
    if rewards.min() < 0 < rewards.max():
        raise _make_sign_error(state, rewards)
    return float(rewards[np.abs(rewards).argmax()])


def _make_sign_error(state: str, rewards: np.ndarray) -> HabitsimError:
    return HabitsimError(
        f"its direction is ambiguous: the reward of {state!r} changes sign between groups or phases. Pass the reward "
        f"that it anticipates to Recorded, as outcome={rewards.min():g} or outcome={rewards.max():g}."
    )


def _find_scored_moves(signals: Sequence[str], layout: Layout, plan: Plan) -> np.ndarray:
    """Trial kind x move: whether the move's value is the signal of that kind."""
    columns = np.array([f"value_{action}" for _, action in layout.moves])
    return (np.array(signals)[:, None] == columns) & (plan.kinds["start"][:, None] == layout.move_state)


def _is_instrumental(move: int, layout: Layout) -> bool:
    """Whether a move is neither the passive action nor the only action of its state."""
    has_alternatives = np.count_nonzero(layout.move_state == layout.move_state[move]) > 1
    return bool(has_alternatives and layout.moves[move][1] != layout.passive)


def _iterate_outcome_masks(scored_moves: np.ndarray, layout: Layout, plan: Plan) -> Iterator[np.ndarray]:
    """Yield trial kind x state masks of the outcomes that a response may anticipate, from narrowest to widest."""
    first_moves = plan.offered & (plan.kinds["start"][:, None] == layout.move_state)
    is_scored_move = scored_moves.any(axis=0)
    related_moves = scored_moves.copy()
    for move in np.flatnonzero(is_scored_move):
        kinds = first_moves[:, move]
        related_moves[kinds, move] |= _find_related_trials(plan.cues[kinds], scored_moves[kinds, move])
    yield _find_reachable_states(related_moves, layout, plan)
    yield _find_reachable_states(plan.offered & is_scored_move, layout, plan)
    yield _find_reachable_states(first_moves & scored_moves.any(axis=1, keepdims=True), layout, plan)
    yield _find_reachable_states(first_moves, layout, plan)


def _find_related_trials(cues: np.ndarray, is_scored: np.ndarray) -> np.ndarray:
    """Whether each row of `cues` shares a cue with a scored row. A cue that is in every row is a context.

    Contexts are ignored, unless a scored row has no other cue. Then all rows are related to it.
    """
    discrete_cues = cues & ~cues.all(axis=0)
    if not discrete_cues[is_scored].any(axis=1).all():
        return np.ones(len(cues), bool)
    return discrete_cues[:, discrete_cues[is_scored].any(axis=0)].any(axis=1)


def _find_reachable_states(first_moves: np.ndarray, layout: Layout, plan: Plan) -> np.ndarray:
    """Trial kind x state: whether the state can be entered, at any depth, after one of that kind's `first_moves`."""
    reachable = np.zeros(plan.rewards.shape, bool)
    for kind in np.flatnonzero(first_moves.any(axis=1)):
        frontier = first_moves[kind]
        while frontier.any():
            new_states = plan.chances[plan.rule_of[kind, frontier]].any(axis=0) & ~reachable[kind]
            reachable[kind] |= new_states
            frontier = plan.offered[kind] & new_states[layout.move_state]
    return reachable
