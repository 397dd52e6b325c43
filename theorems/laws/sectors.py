"""The weight of the large errors in each sector of a plane, as a function with an exact mean.

No formula gives the chance that an error beyond some radius falls in a sector. But waves
exp(i·t·u·x) have exact means, and summing them round a circle of directions u against exp(ikφ)
gives i^k·J_k(t·r)·exp(ikθ), for x at radius r and angle θ. The Bessel function J_k is nearly zero
until t·r nears k, so this is the k-th harmonic of the angle, counted for large x alone. Harmonics
are then added, by Fejér's kernel, into a smooth window on each sector.

The sum of waves is itself the statistic, so its mean is exact however well it fits a sector.
"""

from functools import lru_cache

import numpy as np
from scipy import special

from theorems.arrays import Complexes, Floats
from theorems.laws.joint import FAN, FAN_ANGLES

# In units of the error's spread. At α = 1.5 some 5% of the errors lie beyond it.
LARGE = 8.0
SECTORS = 2 * np.pi * np.arange(24) / 24
_HARMONICS = np.arange(9)
FREQUENCIES = _HARMONICS[1:] / LARGE


def _radial_weights(alpha: float) -> Floats:
    """(harmonic, frequency), scaled so that every harmonic counts a tail r^−α alike."""
    k, weights = _HARMONICS, np.eye(_HARMONICS.size)[:, 1:]
    # J_0 − 1, J_1 and J_2 rise too early, so a second frequency cancels their leading terms.
    for harmonic, order in enumerate((2, 1, 2)):
        weights[harmonic] = 2**order * (k[1:] == 2) - 1.0 * (k[1:] == 4)
    mellin = special.gamma((k - alpha) / 2) / special.gamma(1 + (k + alpha) / 2) / 2 ** (alpha + 1)
    return np.asarray(weights / (alpha * mellin * (weights @ k[1:] ** alpha))[:, None])


@lru_cache(maxsize=16)
def sector_weights(alpha: float) -> Complexes:
    """W, as (sector, direction, frequency): a sector's weight is Re Σ W·(wave − 1).

    For a tail r^−α its mean is the chance of lying beyond `LARGE`, and in that sector.
    """
    k = _HARMONICS
    fejer = np.where(k, 2, 1) * (1 - k / k.size) / SECTORS.size
    turns = (-1j) ** k * np.cos(k * (FAN_ANGLES[:, None] - SECTORS[:, None, None]))
    return np.asarray((turns * fejer) @ _radial_weights(alpha) / FAN_ANGLES.size)


def sector_values(alpha: float, points: Floats) -> Floats:
    """Each sector's weight, for each row of `points`."""
    weights, first = sector_weights(alpha), np.exp(1j * FREQUENCIES[0] * (FAN @ points.T))
    waves, values = np.ones_like(first), np.zeros((SECTORS.size, len(points)))
    for at_frequency in weights.transpose(2, 0, 1):
        waves *= first  # the frequencies are the multiples of the first
        values += np.hstack([at_frequency.real, -at_frequency.imag]) @ np.vstack(
            [waves.real, waves.imag]
        )
    return np.asarray(values - weights.sum(axis=(1, 2)).real[:, None])


def spectral_shares(alpha: float, exponents: Complexes) -> Floats:
    """Each sector's share of a stable law's spectral measure, from its log CF along the fan."""
    weights = (sector_weights(alpha) @ FREQUENCIES**alpha @ exponents).real
    return np.asarray(weights / weights.sum())
