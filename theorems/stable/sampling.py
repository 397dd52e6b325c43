"""Inverse-transform sampling through a table of quantiles.

The random bits are NumPy's. The quantile function is interpolated to about 1e-10 on 32 bins in each
binary octave of tail probability, so that far tails are as accurate as the body.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numba.np.random.generator_core import next_uint64

from theorems.arrays import Floats, Integers
from theorems.compiled import compiled

Quantile: TypeAlias = Callable[[Floats], Floats]

_FINE, _COARSE = 53, 32  # random bits in a draw
_REFINED_WITHIN = 2**12  # coarse draws this near an end, one in 500,000, get the remaining bits
_DEGREE = 4
_BIN_BITS = 47  # the bits of a float below its exponent and its first five binary digits
_FIRST_BIN = int(np.float64(2.0 ** -(_FINE + 1)).view(np.int64)) >> _BIN_BITS
_BINS, _WITHIN_BIN = 2 ** (52 - _BIN_BITS), 2**_BIN_BITS - 1
_ONE = int(np.float64(1).view(np.int64))
_NODES = np.cos(np.pi * (np.arange(_DEGREE + 1) + 0.5) / (_DEGREE + 1))
_TILE = 1024  # draws whose bins are found together, in the first-level cache


@compiled
def _locate(words: Any, bits: int, cuts: Floats, piece: int, rows: Integers, x: Floats) -> int:
    """The bin of each (word + ½)/2^bits, and its place in that. Returns how many are near an end.

    `cuts` part the words into four pieces, of `piece` bins each. They are measured from 0, down and
    up from the middle cut, and from 1. With no table to read, this loop vectorises.
    """
    scale, unit, near_an_end = 2.0**bits, 0.5**bits, 0
    low, split, high = np.rint(cuts[0] * scale), np.rint(cuts[1] * scale), np.rint(cuts[2] * scale)
    for i in range(x.size):
        word = np.float64(words[i])
        anchor, first = (0.0, 0) if word < low else (split, piece)
        anchor, first = (anchor, first) if word < split else (split, 2 * piece)
        anchor, first = (anchor, first) if word < high else (scale, 3 * piece)
        distance = abs(word - anchor + 0.5)
        near_an_end += 1 if distance < _REFINED_WITHIN else 0
        pattern = np.float64(distance * unit).view(np.int64)
        rows[i] = first - _FIRST_BIN + (pattern >> _BIN_BITS)
        x[i] = (np.int64(pattern & _WITHIN_BIN | _ONE).view(np.float64) - 1) * 2 * _BINS - 1
    return near_an_end


@compiled
def _interpolated(table: Floats, row: int, x: float) -> float:
    value: float = table[row, _DEGREE]
    for k in range(_DEGREE - 1, -1, -1):
        value = value * x + table[row, k]
    return value


@compiled
def _to_quantiles(uniforms: Floats, cuts: Floats, table: Floats) -> None:
    rows = np.empty(_TILE, np.uint64)
    for start in range(0, uniforms.size, _TILE):
        x = uniforms[start : start + _TILE]
        _locate(x * 2**_FINE, _FINE, cuts, len(table) // 4, rows, x)
        for i in range(x.size):
            x[i] = _interpolated(table, rows[i], x[i])


@compiled
def _draw(source: np.random.BitGenerator, cuts: Floats, table: Floats, out: Floats) -> None:
    """Fill `out`, whose size is even, with two draws from each of the generator's 64-bit words."""
    pairs, rows = np.empty(_TILE // 2, np.uint64), np.empty(_TILE, np.uint64)
    words = pairs.view(np.uint32)
    for j in range(min(out.size, _TILE) // 2):
        pairs[j] = next_uint64(source)
    for start in range(0, out.size, _TILE):
        x = out[start : start + _TILE]
        if _locate(words, _COARSE, cuts, len(table) // 4, rows, x):
            for i in range(x.size):
                if not _REFINED_WITHIN <= words[i] < 2**_COARSE - _REFINED_WITHIN:
                    more = np.int64(next_uint64(source) >> np.uint64(64 - _FINE + _COARSE))
                    fine = np.array([np.int64(words[i]) << (_FINE - _COARSE) | more])
                    _locate(fine, _FINE, cuts, len(table) // 4, rows[i:], x[i : i + 1])
        for j in range(x.size // 2):
            # The next tile's words: the processor reads the table while it waits for these.
            pairs[j] = next_uint64(source)
            for i in (2 * j, 2 * j + 1):
                x[i] = _interpolated(table, rows[i], x[i])


class QuantileSampler:
    """`ppf` serves the lowest share `left` of the law, and `isf` the rest, so it may jump there.

    Quantiles that are steep beside the jump come from `inner`: two functions of the probability
    between the value and the jump, for below it and above it. Each then serves half of its side.
    """

    def __init__(
        self,
        ppf: Quantile,
        isf: Quantile,
        left: float = 0.5,
        inner: tuple[Quantile, Quantile] | None = None,
    ) -> None:
        self._cuts = np.array([left / 2, left, (1 + left) / 2] if inner else [left] * 3, float)
        widest = np.diff([0, *self._cuts, 1]).max() + 0.5**_COARSE  # the cuts are rounded
        last_bin = int(widest.view(np.int64)) >> _BIN_BITS
        edges = (np.arange(_FIRST_BIN, last_bin + 2, dtype=np.int64) << _BIN_BITS).view(np.float64)
        probabilities = edges[:-1, None] + np.diff(edges)[:, None] * (1 + _NODES) / 2
        pieces = (ppf, *(inner or [np.zeros_like] * 2), isf)
        values = np.concatenate([piece(probabilities) for piece in pieces])
        self._table = values @ np.linalg.inv(np.vander(_NODES, increasing=True)).T

    def precise(self, rng: np.random.Generator, shape: int | tuple[int, ...]) -> Floats:
        """The quantiles of the generator's own uniforms."""
        draws = np.asarray(rng.random(shape))
        _to_quantiles(draws.reshape(-1), self._cuts, self._table)
        return draws

    def __call__(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """Two draws from each 64-bit word, which halves the generator's cost.

        The cdf is then within 2^−33 of the law's, and within 0.02% of either tail however far out.
        """
        count = math.prod(shape)
        draws = np.empty(count + count % 2)
        with rng.bit_generator.lock:
            _draw(rng.bit_generator, self._cuts, self._table, draws)
        return draws[:count].reshape(shape)
