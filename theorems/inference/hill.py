"""Hill's estimator of the tail index, with a threshold chosen from the data."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.stable.samples import as_sample

_FEWEST = 50
_CLEAR_TREND = 3.0  # standard errors
# Where a bias that grows like k reaches _CLEAR_TREND, the mean squared error is least at this
# fraction of that k, and the bias there is 0.7 standard errors.
_BACK_OFF = 0.27
_BIAS = 0.7


class NoTail(InputError):
    """The values lie too close together to have a tail index."""


@dataclass(frozen=True)
class TailIndex:
    """Hill's estimate from the k largest of |x|, with a 95% interval."""

    alpha: float
    k: int
    interval: tuple[float, float]
    threshold: float


def tail_index(x: ArrayLike, k: int | None = None) -> TailIndex:
    """Hill's estimator on |x|, with the (k+1)-th largest value as the threshold.

    Without `k`, the threshold is set by the trend in the scaled log-spacings (after Guillou and
    Hall), and the interval is widened for the bias that remains. With `k`, the interval is exact
    for a Pareto tail and ignores bias.
    """
    if k is not None and not isinstance(k, Integral):
        raise InputError(f"k counts the largest values, so it must be an integer, not {k!r}")
    ordered = descending_magnitudes(as_sample(x, at_least=3))
    if ordered.size < 3 or ordered[0] < 1.5 * np.median(ordered):
        raise NoTail("the data have no tail: the largest |x| is under 1.5 times the median")
    chosen, bias = k, 0.0
    if chosen is None:
        if ordered.size < _FEWEST:
            raise InputError(f"{ordered.size} non-zero values are too few: {_FEWEST} are needed")
        chosen = _choose_k(ordered)
        bias = _BIAS if chosen < ordered.size - 1 else 0.0
    if not 2 <= chosen < ordered.size:
        raise InputError(f"k must lie between 2 and {ordered.size - 1}, not {chosen}")
    if ordered[0] == ordered[chosen]:
        raise NoTail(f"the data have no tail: the {chosen + 1} largest |x| are equal")
    alpha = float(hill_estimates(ordered[: chosen + 1])[-1])
    low, high = hill_interval(alpha, chosen, bias)
    return TailIndex(alpha, int(chosen), (float(low), float(high)), float(ordered[chosen]))


def descending_magnitudes(x: Floats) -> Floats:
    return np.sort(np.abs(x[x != 0]))[::-1]


def hill_estimates(ordered: Floats) -> Floats:
    """The estimates for k = 1, 2, …, from magnitudes in descending order."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.arange(1.0, ordered.size) / np.cumsum(_spacings(ordered)))


def hill_interval(alpha: ArrayLike, k: ArrayLike, bias: float = 0.0) -> Floats:
    """95% limits, allowing for a bias of that many standard errors in either direction."""
    radius = np.sqrt(special.chndtrix(0.95, 1, bias**2))
    levels = special.ndtr([-radius, radius])
    return np.array([special.gammaincinv(k, level) * np.divide(alpha, k) for level in levels])


def _spacings(ordered: Floats) -> Floats:
    """Under a Pareto tail these are independent exponentials of mean 1/α."""
    return np.asarray(np.arange(1.0, ordered.size) * -np.diff(np.log(ordered)))


def _choose_k(ordered: Floats) -> int:
    spacings = _spacings(ordered)
    k = np.arange(1.0, ordered.size)
    totals = np.maximum(np.cumsum(spacings), 1e-300)
    trend = np.sqrt(3 / k) * (k + 1 - 2 * np.cumsum(k * spacings) / totals)
    biased = np.abs(trend) > _CLEAR_TREND
    # A trend counts once it lasts until k has doubled, or to the end of the data.
    index = np.arange(k.size)
    next_quiet = np.minimum.accumulate(np.where(biased, 2 * k.size, index)[::-1])[::-1]
    lasting = np.flatnonzero((next_quiet >= 2 * index) & (index >= 20) & (totals > 1e-300))
    if not lasting.size:
        return k.size
    return max(10, round(_BACK_OFF * int(lasting[0])))
