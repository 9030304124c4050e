"""Run-time conditions under which Numba's result can differ from Python's. Each returns True if it can."""

# ruff: noqa: SIM110
# Numba has no generator expressions.

import math
from collections.abc import Callable
from typing import Any

import numpy as np

# The checks use floats, so this leaves a margin for their rounding below 2 ** 63.
MAX_INTEGER = 2.0**62


def sum_overflows(left: int, right: int) -> bool:
    return abs(float(left)) + abs(float(right)) >= MAX_INTEGER


def product_overflows(left: int, right: int) -> bool:
    return abs(float(left) * float(right)) >= MAX_INTEGER


def power_is_not_int64(base: int, exponent: int) -> bool:
    return exponent < 0 or abs(float(base)) ** float(exponent) >= MAX_INTEGER


def left_shift_overflows(value: int, bit_count: int) -> bool:
    return bit_count < 0 or (abs(float(value)) + 0.5) * 2.0 ** float(bit_count) >= MAX_INTEGER


def second_is_out_of_range(value: Any, bit_count: Any) -> bool:
    """For a shift's `bit_count`, or an integer's exponent."""
    for count in np.asarray(bit_count).flat:
        if not 0 <= count <= 63:
            return True
    return False


def total_overflows(values: Any) -> bool:
    total = 0.0
    for value in values:
        total += abs(float(value))
    return total >= MAX_INTEGER


def any_exceeds_int64(values: Any) -> bool:
    for value in np.asarray(values).flat:
        if not abs(value) < MAX_INTEGER:
            return True
    return False


def make_range_predicate(minimum: float, maximum: float) -> Callable[[Any], bool]:
    def is_out_of_range(value: Any) -> bool:
        return not minimum <= value <= maximum or (minimum == 0 and math.copysign(1.0, value) < 0)  # -0.0

    return is_out_of_range


def is_empty_range(low: float, high: float) -> bool:
    """Also if it is infinite or NaN."""
    return not 0 < high - low < math.inf


def is_unary_math_error(result: float, argument: float) -> bool:
    """CPython's rule: a NaN from a number is a domain error, and an infinity from a finite number is a range error."""
    return not math.isfinite(result) and (math.isfinite(argument) or (math.isnan(result) and not math.isnan(argument)))


def is_binary_math_error(result: float, first: float, second: float) -> bool:
    """As `is_unary_math_error`, for two arguments."""
    if math.isfinite(result) or math.isnan(first) or math.isnan(second):
        return False
    return math.isnan(result) or (math.isfinite(first) and math.isfinite(second))


def is_rounding_tie(value: float, digit_count: int) -> bool:
    """Python rounds the exact value, and NumPy and Numba round the scaled one."""
    scaled = abs(value * 10.0**digit_count)
    return scaled % 1.0 == 0.5 or math.isinf(scaled)


def is_zero(value: float) -> bool:
    return value == 0


def is_nan(value: float) -> bool:
    return math.isnan(value)


def contains_nan(values: Any) -> bool:
    for value in np.asarray(values).flat:
        if math.isnan(value):
            return True
    return False


def contains_infinity(values: Any) -> bool:
    for value in np.asarray(values).flat:
        if np.isinf(value):
            return True
    return False


def is_unsorted(values: Any) -> bool:
    for index in range(1, len(values)):
        if not values[index - 1] <= values[index]:
            return True
    return False


def has_ambiguous_order(values: np.ndarray) -> bool:
    """Whether two of `values` are tied, or one is NaN."""
    ordered = np.sort(values.flatten())
    for index in range(1, len(ordered)):
        if not ordered[index - 1] < ordered[index]:
            return True
    return False


def cannot_broadcast(output: np.ndarray, operand: np.ndarray) -> bool:
    if operand.ndim > output.ndim:
        return True
    for axis in range(1, operand.ndim + 1):
        if operand.shape[-axis] != 1 and operand.shape[-axis] != output.shape[-axis]:
            return True
    return False


def overlaps_partly(output: np.ndarray, operand: np.ndarray) -> bool:
    """Whether the arrays' address ranges intersect, other than element by element. NumPy then copies `operand`."""
    output_start = output_end = np.int64(output.ctypes.data)
    operand_start = operand_end = np.int64(operand.ctypes.data)
    is_same_view = output_start == operand_start and output.ndim == operand.ndim
    for axis in range(output.ndim):
        extent = (output.shape[axis] - 1) * output.strides[axis]
        output_start += min(extent, 0)
        output_end += max(extent, 0)
    for axis in range(operand.ndim):
        extent = (operand.shape[axis] - 1) * operand.strides[axis]
        operand_start += min(extent, 0)
        operand_end += max(extent, 0)
        if is_same_view:
            is_same_view = output.shape[axis] == operand.shape[axis] and output.strides[axis] == operand.strides[axis]
    return bool(not is_same_view and output_start <= operand_end and operand_start <= output_end)


def mask_shape_differs(array: np.ndarray, mask: np.ndarray) -> bool:
    for axis in range(mask.ndim):
        if mask.shape[axis] != array.shape[axis]:
            return True
    return False


def make_axis_mask_predicate(axis: int) -> Callable[[np.ndarray, Any], bool]:
    def mask_length_differs(array: np.ndarray, indices: Any) -> bool:
        return len(indices[axis]) != array.shape[axis]

    return mask_length_differs
