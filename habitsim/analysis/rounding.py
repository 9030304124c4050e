"""The tolerance below which a difference between scores is floating-point error."""

import numpy as np

MAX_ABSOLUTE_ERROR = 1e-12  # of arithmetic on numbers of order 1
ACCUMULATED_ULPS = 4096  # MAX_ABSOLUTE_ERROR in units in the last place of 1, rounded to a power of 2
REPRESENTATION_ULPS = 8
MANTISSA_BITS = 53


def estimate_rounding_error(scores: np.ndarray) -> np.ndarray:
    """Return the tolerance for the scores along axis 0. Non-finite scores are ignored.

    It is a few ulps of the largest score, so that a large offset does not hide a real difference. A score that is
    itself a difference carries its operands' error, such as 0.1 + 0.2 - 0.3 = 2**-54. Cancellation leaves its low
    bits zero, so the lowest set bit of any score bounds the operands' ulp. Scores that are merely in small units use
    all their bits, and get a proportionally small tolerance.
    """
    magnitudes = np.where(np.isfinite(scores), np.abs(scores), 0.0)
    fractions, exponents = np.frexp(magnitudes)
    mantissas = np.ldexp(fractions, MANTISSA_BITS).astype(np.int64)
    lowest_bits = np.ldexp((mantissas & -mantissas).astype(float), exponents - MANTISSA_BITS)
    resolution = lowest_bits.min(axis=0, where=magnitudes > 0, initial=MAX_ABSOLUTE_ERROR / ACCUMULATED_ULPS)
    return np.maximum(
        REPRESENTATION_ULPS * np.spacing(magnitudes.max(axis=0, initial=0)), ACCUMULATED_ULPS * resolution
    )
