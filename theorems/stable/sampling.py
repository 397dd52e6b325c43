"""Inverse-transform sampling, for laws whose quantile has no closed form.

The uniforms are NumPy's. The quantile function is interpolated to about 1e-12 on sixteen bins in
each binary octave of tail probability, so that far tails are as accurate as the body.
"""

from collections.abc import Callable

import numpy as np

from theorems.arrays import Floats
from theorems.compiled import compiled

_DEGREE = 6
_SMALLEST = 2.0**-54
_BIN_BITS = 48  # the bits of a float below its exponent and its first four binary digits
_FIRST_BIN = int(np.float64(_SMALLEST).view(np.int64)) >> _BIN_BITS
_BINS = 53 * 16 + 1
_NODES = np.cos(np.pi * (np.arange(_DEGREE + 1) + 0.5) / (_DEGREE + 1))


@compiled
def _transform(values: Floats, table: Floats) -> None:
    """In two passes, so that the first, which finds each bin and the place in it, vectorises."""
    rows = np.empty(values.size, dtype=np.uint16)
    for i in range(values.size):
        u = values[i]
        # Half a unit of the generator's grid keeps the probability off zero.
        bits = np.float64(min(u + _SMALLEST, abs((1 - u) - _SMALLEST))).view(np.int64)
        rows[i] = (bits >> _BIN_BITS) - _FIRST_BIN + _BINS * (u >= 0.5)
        values[i] = (bits & (2**_BIN_BITS - 1)) * 2.0 ** (1 - _BIN_BITS) - 1
    for i in range(values.size):
        row, x = rows[i], values[i]
        value = table[row, _DEGREE]
        for k in range(_DEGREE - 1, -1, -1):
            value = value * x + table[row, k]
        values[i] = value


class QuantileSampler:
    def __init__(self, ppf: Callable[[Floats], Floats], isf: Callable[[Floats], Floats]) -> None:
        edges = ((_FIRST_BIN + np.arange(_BINS + 1, dtype=np.int64)) << _BIN_BITS).view(np.float64)
        probabilities = edges[:-1, None] + np.diff(edges)[:, None] * (1 + _NODES) / 2
        values = np.concatenate([ppf(probabilities), isf(probabilities)])
        self._table = values @ np.linalg.inv(np.vander(_NODES, increasing=True)).T

    def __call__(self, uniforms: Floats) -> Floats:
        """Replace fresh uniforms on [0, 1] by their quantiles, in place."""
        _transform(uniforms.reshape(-1), self._table)
        return uniforms
