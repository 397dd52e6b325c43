"""The scaled log-spacings of the largest values, and how their mean changes with size.

Where the tail falls locally like x^−α, the spacings are independent exponentials of mean 1/α.
All arguments named `ordered` are positive magnitudes in descending order.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from theorems.arrays import Floats


def spacings(ordered: Floats) -> Floats:
    return np.asarray(np.arange(1.0, ordered.size) * -np.diff(np.log(ordered)))


def spread_ties(ordered: Floats) -> Floats:
    """Spreads equal values evenly over the cell that they were presumably rounded from."""
    starts = np.flatnonzero(np.diff(ordered, prepend=np.inf))
    if starts.size in (1, ordered.size):
        return ordered
    counts = np.diff(starts, append=ordered.size)
    below = -np.diff(ordered[starts], append=0)
    cells = np.minimum(below, np.append(below[0], below[:-1]))
    starts, cells, counts = (np.repeat(each, counts) for each in (starts, cells, counts))
    return np.asarray(ordered - cells * ((np.arange(ordered.size) - starts + 0.5) / counts - 0.5))


@dataclass(frozen=True)
class Approach:
    """The least-squares fit  1/α(x) = limit + excess·(threshold/x)^power  to the spacings.

    Power 1 is exact for a shifted Pareto law, and power 2 is the leading term for Student's.
    `error` is the standard error of `limit`, and `evidence` is `excess` in standard errors.
    """

    limit: float
    excess: float
    error: float
    evidence: float

    @classmethod
    def fit(cls, ordered: Floats, k: int, power: float) -> Self:
        """From the k largest values."""
        observed = spacings(ordered[: k + 1])
        nearness = (ordered[k] / ordered[1 : k + 1]) ** power
        centred = nearness - nearness.mean()
        if not (spread := centred @ centred) or not observed.any():
            return cls(float(observed.mean()), 0.0, np.inf, 0.0)
        excess = centred @ observed / spread
        weights = 1 / observed.size - nearness.mean() * centred / spread
        limit = weights @ observed
        error = np.linalg.norm(weights * (limit + excess * nearness))
        return cls(*map(float, (limit, excess, error, excess * np.sqrt(spread) / observed.mean())))
