"""Plain Python likelihoods of recorded responses under `model-free`, each for one data set, without habitsim.

They follow docs/responses.md and docs/fitting-methods.md. Each takes the parameters in the order of a fit's.
"""

import random
from collections.abc import Sequence
from math import erfc, inf, lgamma, log, sqrt

SHOCKED = {"standard": (), "gradual": (1, 3, 6, 10, 15), "reverse": (1, 6, 10, 13, 15)}
SESSION_STARTS = (1, 4, 28, 32)

Bin = tuple[int, tuple[int, ...], bool]  # the action (-1 for none), the cues that are on, and whether it was rewarded
Block = tuple[int, float, float, list[Bin]]  # the action that is scored (or -1), the count, its exposure, and the bins


def freezing(parameters: Sequence[float], group: str, scores: dict[int, float]) -> float:
    """Minus the log likelihood of one rat's freezing, by trial."""
    rate, baseline, scale, carry_over, noise = map(float, parameters)
    shocked, expected, carried, total = SHOCKED[group], 0.0, 0.0, 0.0
    for trial in range(1, max(scores) + 1):
        carried = expected if trial in SESSION_STARTS else carry_over * carried + (1 - carry_over) * expected
        if trial in scores:
            score, mean = min(max(scores[trial], 0), 1), baseline + scale * carried
            low = -inf if score < 0.005 else (score - 0.005 - mean) / noise
            high = inf if score > 0.995 else (score + 0.005 - mean) / noise
            low, high = (-high, -low) if score < mean else (low, high)
            total -= log(max((erfc(low / sqrt(2)) - erfc(high / sqrt(2))) / 2, 1e-300))
        expected += rate * ((trial <= 3 or trial - 3 in shocked) - expected)
    return total


def shuffled_bins(
    action: int, cues: tuple[int, ...], bins: int, presses: float, rewards: int, rng: random.Random
) -> list[Bin]:
    """One order of a block's presses and rewards. The bins without a press teach nothing about pressing."""
    pressed = min(max(round(presses), rewards), bins)
    found = [(action if place < pressed else -1, cues, place < rewards) for place in range(bins)]
    rng.shuffle(found)
    return found


def counts(parameters: Sequence[float], orders: Sequence[Sequence[Block]]) -> float:
    """Minus the log likelihood of one person's blocks, with the signal averaged over several orders of their bins."""
    rate, baseline, scale, noise = map(float, parameters)
    signals = [0.0] * len(orders[0])
    for blocks in orders:
        own, by_cue = [0.0, 0.0], [[0.0] * 4, [0.0] * 4]
        for place, (scored, _, _, bins) in enumerate(blocks):
            weights, total = by_cue[scored], 0.0
            for action, cues, rewarded in bins:
                value = own[scored]
                for cue in cues:
                    value += weights[cue]
                total += value
                if action >= 0:
                    change = rate * (rewarded - value) / (1 + len(cues))
                    own[scored] += change
                    for cue in cues:
                        weights[cue] += change
            signals[place] += total / len(bins) / len(orders)
    shape, total = noise**-2, 0.0
    for signal, (_, count, exposure, _) in zip(signals, orders[0], strict=True):
        mean = max(baseline + scale * signal, 1e-6) * exposure
        total -= lgamma(count + shape) - lgamma(shape) - lgamma(count + 1)
        total -= shape * log(shape / (shape + mean)) + count * log(mean / (shape + mean))
    return total
