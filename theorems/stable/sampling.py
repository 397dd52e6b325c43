"""Inverse-transform sampling through a table of quantiles.

The random bits are NumPy's. The quantile function is interpolated to about 1e-10 on 32 bins in each
binary octave of tail probability, so that far tails are as accurate as the body.
"""

import math
from collections.abc import Callable

import numpy as np

from theorems.arrays import Floats, Integers
from theorems.compiled import compiled

_FINE, _COARSE = 53, 32  # random bits in a draw
_REFINED_WITHIN = 2**12  # coarse draws this near an end, one in 500,000, get the remaining bits
_DEGREE = 4
_BIN_BITS = 47  # the bits of a float below its exponent and its first five binary digits
_FIRST_BIN = int(np.float64(2.0 ** -(_FINE + 1)).view(np.int64)) >> _BIN_BITS
_NODES = np.cos(np.pi * (np.arange(_DEGREE + 1) + 0.5) / (_DEGREE + 1))
_TILE = 512  # draws whose bins are found together, in the first-level cache


@compiled
def _transform(words: Integers, bits: int, left: float, table: Floats, out: Floats) -> int:
    """The quantiles at (word + ½)/2^bits. Returns how near an end the nearest word lies.

    The first loop, which finds each bin and the place in it, is apart so that it vectorises.
    """
    last, split, unit = 2**bits - 1, int(left * 2**bits + 0.5), 0.5**bits
    rows, nearest, side = np.empty(_TILE, np.uint64), last, len(table) // 2
    for start in range(0, words.size, _TILE):
        some, values = words[start : start + _TILE], out[start : start + _TILE]
        for i in range(some.size):
            word = np.int64(some[i])
            distance = last - word if word >= split else word
            nearest = min(nearest, distance)
            pattern = np.float64((distance + 0.5) * unit).view(np.int64)
            rows[i] = (pattern >> _BIN_BITS) - _FIRST_BIN + (side if word >= split else 0)
            values[i] = (pattern & (2**_BIN_BITS - 1)) * 2.0 ** (1 - _BIN_BITS) - 1
        for i in range(some.size):
            row, x = rows[i], values[i]
            value = table[row, _DEGREE]
            for k in range(_DEGREE - 1, -1, -1):
                value = value * x + table[row, k]
            values[i] = value
    return int(nearest)


class QuantileSampler:
    """`ppf` serves the lowest share `left` of the law, and `isf` the rest, so it may jump there."""

    def __init__(
        self, ppf: Callable[[Floats], Floats], isf: Callable[[Floats], Floats], left: float = 0.5
    ) -> None:
        last_bin = int(np.float64(max(left, 1 - left)).view(np.int64)) >> _BIN_BITS
        edges = (np.arange(_FIRST_BIN, last_bin + 2, dtype=np.int64) << _BIN_BITS).view(np.float64)
        probabilities = edges[:-1, None] + np.diff(edges)[:, None] * (1 + _NODES) / 2
        values = np.concatenate([ppf(probabilities), isf(probabilities)])
        self._table, self._left = values @ np.linalg.inv(np.vander(_NODES, increasing=True)).T, left

    def precise(self, rng: np.random.Generator, shape: int | tuple[int, ...]) -> Floats:
        """The quantiles of the generator's own uniforms."""
        words = np.asarray(rng.random(shape) * 2**_FINE, dtype=np.int64)
        return self._quantiles(words.ravel(), _FINE)[0].reshape(words.shape)

    def __call__(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """Two draws from each 64-bit word, which halves the generator's cost.

        The cdf is then within 2^−33 of the law's, and within 0.02% of either tail however far out.
        """
        count = math.prod(shape)
        words = rng.integers(2**64, size=(count + 1) // 2, dtype=np.uint64).view(np.uint32)[:count]
        draws, nearest = self._quantiles(words, _COARSE)
        if nearest < _REFINED_WITHIN:
            # The sum wraps round, which brings the two ends together.
            rare = np.flatnonzero(words + np.uint32(_REFINED_WITHIN) < 2 * _REFINED_WITHIN)
            more = 2 ** (_FINE - _COARSE)
            fine = words[rare].astype(np.int64) * more + rng.integers(more, size=rare.size)
            draws[rare] = self._quantiles(fine, _FINE)[0]
        return draws.reshape(shape)

    def _quantiles(self, words: Integers, bits: int) -> tuple[Floats, int]:
        out = np.empty(words.size)
        return out, _transform(words, bits, self._left, self._table, out)
