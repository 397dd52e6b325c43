"""Tests for the mean of bounded variables and for counts, valid at any level and sample size."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from theorems.arrays import Floats

_STAKES = 0.9 / 1.7 ** np.arange(14)


def mean_exceeds(values: Floats, bound: float, floor: float) -> float:
    """The p-value for E[value] ≤ bound, given that no value can lie below `floor`.

    Under that hypothesis Π(1 + stake·(value − bound)) has mean at most one for every safe stake,
    so Markov's inequality applies to its average over stakes. Like the empirical Bernstein bound,
    this adapts to the variance and needs no normal approximation.
    """
    if values.mean() <= bound:
        return 1.0
    if bound <= floor:
        return 0.0
    gains = (values - bound) / (bound - floor)
    wealth = np.array([np.log1p(stake * gains).sum() for stake in _STAKES])
    return math.exp(min(0.0, math.log(_STAKES.size) - np.logaddexp.reduce(wealth)))


def mean_outside(values: Floats, low: float, high: float, support: tuple[float, float]) -> float:
    """The p-value for low ≤ E[value] ≤ high, given that every value lies in `support`."""
    above = mean_exceeds(values, high, support[0])
    return min(1.0, 2 * min(above, mean_exceeds(-values, -low, -support[1])))


def outside_radius(deviations: Floats, n: int, reach: float, pvalue: float) -> Floats:
    """About the gap at which `mean_outside` gives this p-value, for a support of ±`reach`."""
    needed, stakes = math.log(2 * _STAKES.size / pvalue) / n, _STAKES[:, None] / reach
    return np.asarray((needed / stakes + stakes * deviations**2 / 2).min(axis=0))


def binomial_pvalues(successes: ArrayLike, trials: ArrayLike, probability: ArrayLike) -> Floats:
    """Exact two-sided p-values: twice the smaller tail."""
    k, n = np.asarray(successes, dtype=np.int64), np.asarray(trials, dtype=np.int64)
    smaller = np.minimum(special.bdtr(k, n, probability), special.bdtrc(k - 1, n, probability))
    return np.asarray(np.minimum(1.0, 2 * smaller))
