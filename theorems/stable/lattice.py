"""A uniform lattice in log t, on which log characteristic functions are smooth."""

import numpy as np

from theorems.arrays import Complexes, Floats, Integers

SPACING = 0.05
_OFFSETS = np.arange(-2, 4)
_LAGRANGE = np.linalg.inv(np.vander(_OFFSETS, increasing=True)).T
REACH = 3


def _stencil(logs: Floats, first: int) -> tuple[Integers, Floats]:
    """Six-point Lagrange indices and weights, on the lattice that starts at `first` spacings."""
    position = logs / SPACING - first
    cell = np.floor(position)
    powers = np.ones((_OFFSETS.size, logs.size))
    for k in range(1, _OFFSETS.size):
        powers[k] = powers[k - 1] * (position - cell)
    return cell.astype(np.int64) + _OFFSETS[:, None], np.einsum("ij,jn->in", _LAGRANGE, powers)


def read(values: Complexes, first: int, logs: Floats) -> Complexes:
    """Interpolate the lattice's values; past either end, they stay at the end's value."""
    indices, weights = _stencil(logs, first)
    return np.asarray((values.take(indices, mode="clip") * weights).sum(axis=0))


def spread(masses: Floats, logs: Floats, first: int, size: int) -> Floats:
    """Masses on the lattice that give the same sum of any smooth function as these do."""
    indices, weights = _stencil(logs, first)
    return np.bincount(indices.ravel(), (weights * masses).ravel(), size).astype(float)
