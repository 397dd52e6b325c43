"""What inference needs of a law, and the quantities computed from a law alone."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from theorems.arrays import Floats


class Law(Protocol):
    def cdf(self, x: ArrayLike) -> Floats: ...
    def sf(self, x: ArrayLike) -> Floats: ...
    def logcdf(self, x: ArrayLike) -> Floats: ...
    def logsf(self, x: ArrayLike) -> Floats: ...
    def ppf(self, q: ArrayLike) -> Floats: ...


def numerical_error(law: Law) -> float:
    """The absolute error that a computed law admits to; tests allow for it."""
    return float(getattr(law, "error", 0.0))


def kolmogorov_distance(first: Law, second: Law) -> float:
    levels = (np.arange(400) + 0.5) / 400
    x = np.concatenate([first.ppf(levels), second.ppf(levels)])
    return float(np.abs(first.cdf(x) - second.cdf(x)).max())


def magnitude_sf(law: Law, x: ArrayLike) -> Floats:
    """P(|X| > x)."""
    return law.sf(x) + law.cdf(np.negative(x))


def magnitude_quantile(law: Law, level: float) -> float:
    """The x with P(|X| ≤ x) = level."""
    beyond = 1 - level
    high = float(np.abs(law.ppf([beyond / 3, 1 - beyond / 3])).max())
    if magnitude_sf(law, high) > beyond or not high:  # all of the law is at this one point
        return high
    return float(
        optimize.brentq(lambda x: magnitude_sf(law, x) - beyond, 0, high, xtol=1e-12 * high)
    )


def magnitude_isf(law: Law, q: Floats) -> Floats:
    """The x with P(|X| > x) = q, by interpolation: for choosing thresholds, not for p-values."""
    levels = 1 / (1 + np.exp(np.linspace(-18, 18, 361)))
    x = np.unique(np.abs(law.ppf(levels)))
    x = x[x > 0]
    above = np.log(np.maximum(magnitude_sf(law, x), 1e-300))
    return np.asarray(np.exp(np.interp(-np.log(q), -above, np.log(x))))
