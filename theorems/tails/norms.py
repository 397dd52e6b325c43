"""The tail of a norm, which many small coordinates hold up on a floor."""

import numpy as np

from theorems.arrays import Floats
from theorems.inference.hill import FAR_FROM_ZERO


def row_norms(rows: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)))


def above_floor(norms: Floats) -> Floats:
    """√(r² − m²) for the median norm m, and zero for the smaller half.

    The floor hides the tail of r, and r − m seems to have half the true index while it is small
    beside m. The signs alternate, which tells `tail_index` that these lengths have no offset.
    """
    lengths = np.sqrt(np.maximum(norms**2 - np.median(norms) ** 2, 0))
    lengths[np.argsort(norms)[::2]] *= -1
    return np.asarray(lengths)


def look_like_norms(x: Floats) -> bool:
    """Positive, far from zero and bell-shaped, with a long tail on the right alone."""
    least, first, low, median, high, most = np.quantile(x, [0, 0.01, 0.25, 0.5, 0.75, 1])
    spread = high - low
    bell = median - first > 0.7 * spread  # 1.7 spreads for a Gaussian, and 0.45 for Pareto 1.5
    return bool(
        least > 0
        and median > FAR_FROM_ZERO * spread > 0
        and bell
        and median - least < 6 * spread < most - median
    )
