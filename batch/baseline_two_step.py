"""The speed baseline for fitting: one subject's two-step log likelihood under the hybrid, as a bare Numba loop.

It follows the equations in docs/rivals.md, for this task alone, without habitsim.
"""

from math import exp, log

import numpy as np
from numba import njit

COMMON, RARE = 0.7, 0.3  # the chances that a door leads to its usual room, and to the other
LARGE = 1e100  # leaves the running product room for a trial as unlikely as 1e-208


@njit(error_model="numpy")
def log_likelihood(parameters: np.ndarray, trials: np.ndarray) -> float:
    """The log probability of both choices of every trial.

    Args:
        parameters: weight, learning_rate, later_learning_rate, beta, later_beta, trace and perseveration.
        trials: Integer rows of door (0 or 1), option (0 to 3) and reward. Door 0 usually leads to options 0 and 1.
    """
    weight, learning_rate, later_learning_rate, beta, later_beta, trace, perseveration = parameters
    values = np.zeros(6)  # one allocation for the model-free values of both stages
    doors, options = values[:2], values[2:]
    last_side = 0.0  # 1 after door 0, and -1 after door 1
    total, inverse = 0.0, 1.0  # logs are slow, so 1 / probability is multiplied up until it grows large
    for trial in range(len(trials)):
        door, option, reward = trials[trial, 0], trials[trial, 1], trials[trial, 2]
        side = 1.0 - 2.0 * door
        planned = (COMMON - RARE) * (max(options[0], options[1]) - max(options[2], options[3]))
        door_log_odds = beta * (weight * planned + (1 - weight) * (doors[0] - doors[1])) + perseveration * last_side
        option_log_odds = later_beta * (options[option] - options[option ^ 1])
        inverse *= (1 + exp(-side * door_log_odds)) * (1 + exp(-option_log_odds))
        if inverse > LARGE:
            total, inverse = total - log(inverse), 1.0
        error = reward - options[option]
        doors[door] += learning_rate * (options[option] - doors[door] + trace * error)
        options[option] += later_learning_rate * error
        last_side = side
    return total - log(inverse)
