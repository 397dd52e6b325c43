"""Do two samples have one law?"""

import math
from typing import NamedTuple

import numpy as np

from theorems.arrays import Floats

_ROUNDED = 1e-5  # of a value's own size: a hundred float32 roundings


class Comparison(NamedTuple):
    """`gaps` is the sample's cdf less the reference's at `x`, beyond what rounding excuses."""

    x: Floats
    gaps: Floats
    effective_size: float

    @property
    def distance(self) -> float:
        return float(np.abs(self.gaps).max())

    @property
    def pvalue(self) -> float:
        """Wei and Dudley's form of the DKW inequality, which ties only make conservative."""
        return min(1.0, math.exp(1 - 2 * self.effective_size * self.distance**2))

    def radius(self, error_probability: float) -> float:
        return math.sqrt((1 - math.log(error_probability)) / (2 * self.effective_size))


def undetectable_shift(sample: Floats, axis: int = -1) -> Floats:
    """A shift that moves a cdf by a small fraction of its own sampling error."""
    low, high = np.quantile(sample, [0.25, 0.75], axis=axis)
    return np.asarray((high - low) / (8 * math.sqrt(sample.shape[axis])))


def tolerance(reference: Floats, axis: int = -1) -> Floats:
    """Values this near count as equal: clipping and Adam make atoms, which rounding would split."""
    size = np.median(np.abs(reference), axis=axis)
    return np.asarray(undetectable_shift(reference, axis) + _ROUNDED * size)


def compare_samples(sample: Floats, reference: Floats) -> Comparison:
    first, second, slack = np.sort(sample), np.sort(reference), tolerance(reference)

    def cdf(ordered: Floats, x: Floats) -> Floats:
        return np.searchsorted(ordered, x, side="right") / ordered.size

    x = np.sort(np.concatenate([first, second]), kind="stable")
    ahead = cdf(first, x) - cdf(second, x + slack)
    behind = cdf(second, x) - cdf(first, x + slack)
    size = first.size * second.size / (first.size + second.size)
    return Comparison(x, np.maximum(ahead, 0) - np.maximum(behind, 0), size)
