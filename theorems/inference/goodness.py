"""Kolmogorov–Smirnov and Anderson–Darling tests against a fully specified law."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from theorems.arrays import Floats
from theorems.blas import default_float_errors
from theorems.inference.laws import Law, numerical_error
from theorems.stable.samples import as_sample


@dataclass(frozen=True)
class Goodness:
    """Null hypothesis: the sample is i.i.d. from the law, which was not fitted to it."""

    statistic: float
    pvalue: float


@default_float_errors()
def ks_test(x: ArrayLike, law: Law) -> Goodness:
    """The two-sided Kolmogorov–Smirnov test, exact up to 100,000 values."""
    ordered, allowance = law.cdf(np.sort(as_sample(x, at_least=1))), numerical_error(law)
    test = ks_uniform(ordered, allowance)
    if ordered.size > 100_000:
        return test
    from scipy.stats import kstwo

    return Goodness(test.statistic, float(kstwo.sf(test.statistic - allowance, ordered.size)))


@default_float_errors()
def ad_test(x: ArrayLike, law: Law) -> Goodness:
    """The Anderson–Darling test. The p-value keeps its relative accuracy when it is tiny."""
    ordered = np.sort(as_sample(x, at_least=5))
    return _anderson_darling(law.logcdf(ordered), law.logsf(ordered))


def ks_uniform(ordered: Floats, allowance: float = 0.0) -> Goodness:
    """KS on sorted probabilities, each of which may be off by `allowance`.

    The p-value is Kolmogorov's, with its first correction. That is a thousand times faster than
    the exact sum, and never smaller than it where a verdict depends on it.
    """
    n = ordered.size
    gaps = ordered - np.arange(n) / n
    distance = float(max(gaps.max(), 1 / n - gaps.min()))
    scaled = math.sqrt(n) * max(distance - allowance, 0.0) + 1 / (6 * math.sqrt(n))
    return Goodness(distance, float(special.kolmogorov(scaled)))


def ad_uniform(ordered: Floats, allowance: float = 0.0) -> Goodness:
    """Anderson–Darling on sorted probabilities; none counts as nearer 0 or 1 than `allowance`."""
    # Clipping more than a tenth of one observation's share would itself distort the statistic.
    floor = max(min(allowance, 0.1 / ordered.size), 2e-16)
    clipped = np.clip(ordered, floor, 1 - floor)
    return _anderson_darling(np.log(clipped), np.log(1 - clipped))


def ks_radius(size: int, pvalue: float) -> float:
    """The distance at which `ks_uniform` gives this p-value."""
    return float((special.kolmogi(pvalue) - 1 / (6 * math.sqrt(size))) / math.sqrt(size))


def ad_critical(size: int, pvalue: float) -> float:
    """The statistic at which `ad_uniform` gives this p-value."""
    return float(optimize.brentq(lambda value: _ad_pvalue(value, size) - pvalue, 0, 1e3))


def dkw_radius(size: int, error_probability: float) -> float:
    """The distance that an empirical cdf exceeds with at most this probability (Massart)."""
    return math.sqrt(math.log(2 / error_probability) / (2 * size))


def dkw_pvalue(size: int, excess: float) -> float:
    return min(1.0, 2 * math.exp(-2 * size * max(excess, 0) ** 2))


def _anderson_darling(log_below: Floats, log_above: Floats) -> Goodness:
    n = log_below.size
    statistic = float(-n - (np.arange(1, 2 * n, 2) * (log_below + log_above[::-1])).sum() / n)
    return Goodness(statistic, _ad_pvalue(statistic, n))


def _ad_pvalue(statistic: float, n: int) -> float:
    # A finite sample's tail is slightly heavier than the limit's; the tests check this factor.
    finite = 1 + 0.2 * min(max(statistic - 1.2, 0), 1e3) / n
    return min(1.0, _limiting_sf(statistic) * finite)


def _limiting_sf(statistic: float) -> float:
    """Smirnov's formula for a quadratic form with eigenvalues 1/(j(j+1)): no 1 − cdf anywhere."""
    if statistic < 0.04:
        return 1.0
    angles = np.pi * (np.arange(64) + 0.5) / 64
    terms = np.arange(1, 25)
    j = 2 * terms[:, None] - 0.5 + np.cos(angles) / 2
    y = j * (j + 1)
    density = np.exp(-statistic * y / 2) * (j + 0.5) * np.sin(angles)
    density /= np.sqrt(y * np.abs(np.sin(np.pi * j)) / np.pi)
    return float(((-1.0) ** (terms + 1) * density.mean(axis=1)).sum())
