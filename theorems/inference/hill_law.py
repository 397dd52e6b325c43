"""The sampling distribution of Hill's estimator under a given law.

Hill's estimator is biased on stable samples, so it is never compared with α itself. Given its
threshold, 1/estimate is a mean of k i.i.d. log-excesses whose law is known, and Chernoff's bound
on that mean holds at every level.
"""

import math

import numpy as np

from theorems.arrays import Floats
from theorems.inference.laws import Law, magnitude_sf

_EXCESSES = np.append(0, np.geomspace(1e-12, 60, 1500))
_TILTS = np.concatenate([-np.geomspace(30, 0.003, 50), np.geomspace(0.003, 3, 60)])


class HillLaw:
    def __init__(self, law: Law, threshold: float, k: int) -> None:
        above = magnitude_sf(law, threshold * np.exp(_EXCESSES))
        self.k, self.possible = k, bool(above[0] > 1e-250)
        if not self.possible:
            self.typical = math.nan
            return
        masses = -np.diff(np.append(above[:-1], 0)) / above[0]
        held = masses > 0
        masses, excesses = masses[held], ((_EXCESSES[1:] + _EXCESSES[:-1]) / 2)[held]
        self._mean = float(masses @ excesses)
        self._tilts = _TILTS / self._mean
        exponents = np.outer(self._tilts, excesses) + np.log(masses)
        peaks = exponents.max(axis=1)
        self._cumulants = peaks + np.log(np.exp(exponents - peaks[:, None]).sum(axis=1))
        self.typical = 1 / self._mean

    def pvalue(self, estimate: float) -> float:
        if not self.possible:
            return 0.0
        rate = float((self._tilts / estimate - self._cumulants).max())
        return min(1.0, 2 * math.exp(-self.k * max(rate, 0)))

    def band(self, error_probability: float = 0.05) -> Floats:
        """The estimates whose p-value exceeds `error_probability`."""
        if not self.possible:
            return np.full(2, np.nan)
        means = (self._cumulants + math.log(2 / error_probability) / self.k) / self._tilts
        return np.asarray(
            1 / np.array([means[self._tilts > 0].min(), max(means[self._tilts < 0].max(), 1e-9)])
        )
