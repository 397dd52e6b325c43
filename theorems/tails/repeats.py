"""Finds data that hold the same rows again and again, as a log of several epochs does.

Copies add nothing, and at the top of a sample they look like a tail that has ended.
"""

import numpy as np

from theorems.arrays import Floats

_LARGEST = 50  # distinct values; rounding leaves these single, or else evenly spaced
_MOSTLY = 2 / 3
_IRREGULAR = 8  # the median gap among them over the least; under that they may be on a grid


def without_copies(rows: Floats) -> Floats:
    """The first of each value or row, if the largest come as often as the rest; otherwise all."""
    mix = np.random.default_rng(0).standard_normal(rows.shape[1:])  # any generic one will do
    keys = rows if rows.ndim == 1 else np.einsum("nd,d->n", rows, mix)
    distinct, first, counts = np.unique(keys, return_index=True, return_counts=True)
    if distinct.size < 2 * _LARGEST:
        return rows
    largest = np.sort(np.argsort(np.abs(distinct - np.median(distinct)))[-_LARGEST:])
    gaps, copies = np.diff(distinct[largest]), counts[largest]
    repeated = np.mean(copies > 1) >= _MOSTLY and np.median(counts) <= 2 * np.median(copies)
    on_a_grid = np.median(gaps) < _IRREGULAR * gaps.min()
    return rows[np.sort(first)] if repeated and not on_a_grid else rows
