"""The first-order linear recurrence, which NumPy cannot vectorise."""

import numpy as np

from theorems.arrays import Floats
from theorems.compiled import compiled


@compiled
def recur(start: float, factors: Floats, offsets: Floats) -> Floats:
    """x_0 = start and x_j = factors[j−1]·x_{j−1} + offsets[j−1]; returns x_0 … x_n."""
    values = np.empty(factors.size + 1)
    values[0] = start
    for j in range(factors.size):
        values[j + 1] = factors[j] * values[j] + offsets[j]
    return values
