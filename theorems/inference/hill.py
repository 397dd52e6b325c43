"""Hill's estimator of the tail index, with a threshold chosen from the data."""

import math
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.inference.spacings import Approach, spacings, spread_ties
from theorems.stable.samples import as_sample

NO_POWER_TAIL = 25  # an index at which a tenfold value is rarer than one in 10^25
_OFF_ZERO, FAR_FROM_ZERO = 0.5, 3.0  # interquartile ranges
FEWEST = 50
_CLEAR_TREND = 3.0  # standard errors
# Where a bias that grows like k reaches _CLEAR_TREND, the mean squared error is least at this
# fraction of that k, and the bias there is 0.7 standard errors.
_BACK_OFF = 0.27
_BIAS = 0.7
_HINT_OF_SHIFT, _CLEAR_SHIFT = 1.96, 4.0  # standard errors
_PARETO_WANDER = (
    1.2  # the summed spacings of a shifted Pareto sample stay within it 99% of the time
)
_ONE_SIDED_95 = 1.645


class NoTail(InputError):
    """The values lie too close together to have a tail index."""


@dataclass(frozen=True)
class TailIndex:
    """Hill's estimate from the k largest of |x − centre|, with a 95% interval.

    Those values run from `threshold` to `largest`. The interval's upper limit can be infinite.
    """

    alpha: float
    k: int
    interval: tuple[float, float]
    threshold: float
    largest: float
    centre: float = 0.0

    def __str__(self) -> str:
        return f"{self.alpha:.2f} [{self.interval[0]:.2f}, {self.interval[1]:.2f}]"


def tail_index(x: ArrayLike, k: int | None = None) -> TailIndex:
    """Hill's estimator, with the (k+1)-th largest magnitude as the threshold.

    With `k`, it is the plain estimator on |x|, and the interval is exact for a Pareto tail.

    Without `k`, an offset is subtracted, ties are spread, and the threshold is set by the trend in
    the scaled log-spacings (after Guillou and Hall). Unless the whole sample is Pareto, the
    interval also takes in the index that the spacings are heading for as the values grow.
    """
    if k is not None and not isinstance(k, Integral):
        raise InputError(f"k counts the largest values, so it must be an integer, not {k!r}")
    values = as_sample(x, at_least=3)
    ordered = descending_magnitudes(values)
    narrow = ordered.size < 3 or ordered[0] < 1.5 * ordered[ordered.size // 2]
    if k is None and ordered.size >= FEWEST:
        index = _automatic(values, spread_ties(ordered))
        if not narrow or index.alpha < NO_POWER_TAIL:
            return replace(index, largest=float(np.abs(values - index.centre).max()))
    if narrow:
        raise NoTail("the data have no tail: the largest |x| is under 1.5 times the median")
    if k is None:
        raise InputError(f"{ordered.size} non-zero values are too few: {FEWEST} are needed")
    return hill_at(ordered, k)


def descending_magnitudes(x: Floats) -> Floats:
    return np.asarray(np.sort(np.abs(x[x != 0]))[::-1])


def hill_estimates(ordered: Floats) -> Floats:
    """The estimates for k = 1, 2, …, from magnitudes in descending order."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.arange(1.0, ordered.size) / np.cumsum(spacings(ordered)))


def hill_interval(alpha: ArrayLike, k: ArrayLike, bias: float = 0.0) -> Floats:
    """95% limits, allowing for a bias of that many standard errors in either direction."""
    radius = np.sqrt(special.chndtrix(0.95, 1, bias**2))
    levels = special.ndtr([-radius, radius])
    return np.array([special.gammaincinv(k, level) * np.divide(alpha, k) for level in levels])


def hill_at(ordered: Floats, k: int, bias: float = 0.0) -> TailIndex:
    """The plain estimate, from magnitudes in descending order."""
    if not 2 <= k < ordered.size:
        raise InputError(f"k must lie between 2 and {ordered.size - 1}, not {k}")
    alpha = float(hill_estimates(ordered[: k + 1])[-1])
    if not 0 < alpha < math.inf:
        raise NoTail(f"the data have no tail: the {k + 1} largest |x| are equal")
    low, high = hill_interval(alpha, k, bias).tolist()
    return TailIndex(alpha, int(k), (low, high), float(ordered[k]), float(ordered[0]))


def _automatic(values: Floats, ordered: Floats) -> TailIndex:
    everything, k = ordered.size - 1, _choose_k(ordered)
    shift = abs(Approach.fit(ordered, everything, power=1).evidence)
    if k == everything and shift < _HINT_OF_SHIFT and not _coarse(values):
        return hill_at(ordered, k)
    centre = 0.0
    if shift > _CLEAR_SHIFT:
        origin = _pareto_origin(values)
        # Values of one sign have a natural origin at zero, so it takes more to move it.
        ranges = _OFF_ZERO if values.min() < 0 < values.max() else FAR_FROM_ZERO
        centre = offset(values, ranges) if origin is None else origin
    if centre:
        values = values - centre
        ordered = spread_ties(descending_magnitudes(values))
        if ordered.size < FEWEST:
            raise InputError(
                f"{ordered.size} values that differ from the median are too few: "
                f"{FEWEST} are needed"
            )
        # The origin was fitted to the body, so the body is no evidence of a Pareto law.
        k = min(_choose_k(ordered), ordered.size // 4)
    index = hill_at(ordered, k, _BIAS)
    low, high = _heading_for(values, ordered, k)
    interval = min(low, index.interval[0]), max(high, index.interval[1])
    return replace(index, interval=interval, centre=centre)


def _pareto_origin(values: Floats) -> float | None:
    """The point from which the whole sample is Pareto, if there is one."""
    ordered = np.sort(values)[::-1]
    origin = ordered[-1] - (ordered[ordered.size // 4] - ordered[-1])
    for _ in range(2):  # the fit is the more accurate the nearer it starts
        if not origin < ordered[-1]:
            return None
        fit = Approach.fit(ordered - origin, ordered.size - 1, power=1)
        if fit.limit < _CLEAR_SHIFT * fit.error:
            return None
        origin -= fit.excess / fit.limit * (ordered[-1] - origin)
    if not origin < ordered[-1]:
        return None
    scaled = spacings(ordered - origin)
    wander = np.abs(np.cumsum(scaled / scaled.mean() - 1)).max() / math.sqrt(scaled.size)
    return float(origin) if wander < _PARETO_WANDER else None


def _coarse(values: Floats) -> bool:
    """Could rounding down have shifted the smallest values by enough to bias the estimate?"""
    sizes, counts = np.unique(np.abs(values[values != 0]), return_counts=True)
    tied = sizes.size > 1 and counts[:2].sum() > 2
    return bool(tied and sizes[1] / sizes[0] - 1 > 1 / math.sqrt(values.size))


def offset(values: Floats, ranges: float) -> float:
    """The median, if it is over that many interquartile ranges from zero; otherwise zero."""
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
    return float(median) if abs(median) > ranges * (high - low) else 0.0


def _heading_for(values: Floats, ordered: Floats, k: int) -> tuple[float, float]:
    """Limits for the index at infinite size, which Hill's estimate only approaches."""
    # A slope as well as a level takes more values than Hill's estimate does.
    k = max(k, min(4 * math.isqrt(ordered.size), ordered.size // 25))
    heaviest = lightest = Approach.fit(ordered, k, power=1)
    # Between two tails of like weight a shift cancels. What is left fades twice as fast, so that
    # fit can reach further in.
    largest = values[np.argpartition(-np.abs(values), k)[:k]]
    if abs(np.sign(largest).mean()) < 1 / 3:
        lightest = Approach.fit(ordered, min(3 * k // 2, ordered.size - 1), power=2)
    inverses = (
        heaviest.limit + _ONE_SIDED_95 * heaviest.error,
        lightest.limit - _ONE_SIDED_95 * lightest.error,
    )
    low, high = (1 / inverse if inverse > 0 else math.inf for inverse in inverses)
    return low, high


def _choose_k(ordered: Floats) -> int:
    scaled = spacings(ordered)
    k = np.arange(1.0, ordered.size)
    totals = np.maximum(np.cumsum(scaled), 1e-300)
    trend = np.sqrt(3 / k) * (k + 1 - 2 * np.cumsum(k * scaled) / totals)
    biased = np.abs(trend) > _CLEAR_TREND
    # A trend counts once it lasts until k has doubled, or to the end of the data.
    index = np.arange(k.size)
    next_quiet = np.minimum.accumulate(np.where(biased, 2 * k.size, index)[::-1])[::-1]
    lasting = np.flatnonzero((next_quiet >= 2 * index) & (index >= 20) & (totals > 1e-300))
    if not lasting.size:
        return k.size
    return max(10, round(_BACK_OFF * int(lasting[0])))
