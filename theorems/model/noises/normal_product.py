"""A noise variable times an independent N(0, 1): regression's gradient noise along a direction."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from theorems.arrays import Complexes, Floats
from theorems.model.noise import Noise
from theorems.stable import lattice

_FIRST, _LAST = -5100, 1100
_REFINEMENT = 25
_BELOW, _ABOVE = 520, 50  # lattice spacings of log|N(0, 1)| that carry any weight
_RESOLVED = 40.0  # a bounded-support CF oscillates for ever; past this the rule cannot follow it


def normal_moment(power: float) -> float:
    """E|N(0, 1)|^power."""
    return float(2 ** (power / 2) * math.gamma((power + 1) / 2) / math.sqrt(math.pi))


def normal_norm_moment(variances: Floats, power: float) -> float:
    """E‖x‖^power for a centred normal x with these principal variances, by ‖x‖²'s transform."""
    trace, half, spacing = float(variances.sum()), power / 2, 0.25
    if power == 2:
        return trace
    t = np.exp(np.arange(-36, 72, spacing))
    log_transform = -np.log1p(2 * np.outer(t, variances / trace)).sum(axis=1) / 2
    # Subtracting a constant's transform, whose integral is known, makes both ends decay fast.
    difference = (np.expm1(-t) - np.expm1(log_transform)) * t**-half
    return float(trace**half * (1 + half / math.gamma(1 - half) * spacing * difference.sum()))


@lru_cache(maxsize=16)
def _tabulate(noise: Noise) -> Complexes:
    """log E φ(t·|N|) on the lattice, by the trapezoidal rule in log|N|."""
    step = lattice.SPACING / _REFINEMENT
    t = np.exp(np.arange((_FIRST - _BELOW) * _REFINEMENT, (_LAST + _ABOVE) * _REFINEMENT) * step)
    alive = t < 2 * _RESOLVED
    loss = np.ones(t.size)
    logs = noise.log_cf(t[alive])
    modulus = logs.real - (t[alive] / _RESOLVED) ** 12
    loss[alive] = 2 * np.exp(modulus) * np.sin(logs.imag / 2) ** 2 - np.expm1(modulus)
    size = np.exp(np.arange(-_BELOW * _REFINEMENT, _ABOVE * _REFINEMENT) * step)
    weights = size * np.exp(-(size**2) / 2)
    windows = sliding_window_view(loss, size.size)[::_REFINEMENT]
    mixed = np.einsum("ij,j->i", windows, weights / weights.sum())
    return np.asarray(np.log1p(-np.minimum(mixed, 1 - 1e-15)) + 0j)


@dataclass(frozen=True)
class NormalProduct:
    noise: Noise
    skew = 0.0
    stable_law = None

    @property
    def alpha(self) -> float:
        return self.noise.alpha

    def log_cf(self, t: Floats) -> Complexes:
        return lattice.read(_tabulate(self.noise), _FIRST, np.log(t).ravel()).reshape(t.shape)

    def log_tail(self, log_x: Floats) -> Floats:
        return self.noise.log_tail(log_x) + math.log(normal_moment(self.alpha))
