"""Signs that the very largest values do not go on as the rest of the tail does.

Each function takes magnitudes in descending order, and returns what it saw, or "".
"""

import math

import numpy as np
from scipy import special

from theorems.arrays import Floats
from theorems.inference.hill import hill_interval
from theorems.inference.spacings import spacings, spread_ties

_FEWEST_CLIPPED = 3
_MOST_MISSING = 6  # values expected past the largest; an intact tail leaves e^−6 = 0.25% for that
_UPPER_PARTS = (3, 6, 12)  # the largest third of the values, and so on
_FEWEST_EXCESSES = 10
_LOGNORMAL_CHANCE = 0.01
_OUTLIER_CHANCE = 0.05  # nominal; the extended tail errs on the heavy side, so it is near 0.01


def _index_between(ordered: Floats, first: int, last: int) -> tuple[float, float, float]:
    """Hill's estimate and its limits, from the values of these ranks alone."""
    mean = spacings(spread_ties(ordered[first:])[: last - first + 1])
    ranks = np.arange(1, mean.size + 1)
    alpha = 1 / max(float(np.mean(mean * (ranks + first) / ranks)), 1e-300)
    low, high = hill_interval(alpha, mean.size).tolist()
    return alpha, low, high


def clipped(ordered: Floats) -> str:
    """Many values share the largest size, and what lies under them may be heavy."""
    ties = int(np.count_nonzero(ordered == ordered[0]))
    last = min(3 * ties + math.isqrt(ordered.size), ordered.size - 1)
    below = ordered[ties : 2 * ties + 10]
    # On a coarse scale, such as a die's, the next sizes are shared as well.
    if ties < _FEWEST_CLIPPED or last < ties + 10 or np.unique(below).size < _FEWEST_CLIPPED + 2:
        return ""
    if np.count_nonzero(below == below[0]) * 3 > ties:
        return ""
    alpha, low, high = _index_between(ordered, ties, last)
    if low > 2:
        return ""
    return (
        f"From size {ordered[last]:.3g} to {ordered[0]:.3g} the tail falls with index {alpha:.2f} "
        f"[{low:.2f}, {high:.2f}]. There it is cut off: {ties:,} values equal the largest, as "
        "after clipping. Nothing can be told beyond that size; supply the values before clipping."
    )


def stops_short(ordered: Floats) -> str:
    """A heavy stretch, after which the values that it predicts are missing (after Aban et al.)."""
    first, last = math.isqrt(ordered.size), ordered.size // 10
    if last < first + 20:
        return ""
    alpha, low, high = _index_between(ordered, first, last)
    missing = first * (ordered[first] / ordered[0]) ** alpha
    if high >= 2 or missing < _MOST_MISSING:
        return ""
    return (
        f"From size {ordered[last]:.3g} to {ordered[first]:.3g} the tail falls with index "
        f"{alpha:.2f} [{low:.2f}, {high:.2f}]. Then it steepens or is cut off: that index predicts "
        f"{missing:.0f} values above {ordered[0]:.3g}, and there are none. So the noise is "
        "heavy-tailed over that range at most."
    )


def bends(ordered: Floats) -> str:
    """Log-excesses of a power law are exponential, with coefficient of variation 1 ± 1/√k."""
    k = min(ordered.size // 10, 3000)
    if k < 10:
        return ""
    spread = spread_ties(ordered)
    excesses = np.log(spread[:k] / spread[k])
    if excesses.std() >= excesses.mean() * (1 - 3 / math.sqrt(k)):
        return ""
    return (
        f"But from size {spread[k]:.3g} on it steepens, as a lognormal's does, so it may not be a "
        f"power law: the log-excesses vary by {excesses.std() / excesses.mean():.2f} of their "
        f"mean, against 1 ± {1 / math.sqrt(k):.2f}."
    )


def may_be_lognormal(ordered: Floats, hidden: int) -> str:
    """A lognormal tail imitates any index, so it has to be ruled out, and not just go unproven.

    Above a given quantile, its log-excesses have one coefficient of variation whatever its
    parameters. A power law's is larger. `hidden` counts values too small to be in `ordered`.
    """
    logs, n, chances = np.log(spread_ties(ordered)), ordered.size + hidden, []
    for k in (n // part for part in _UPPER_PARTS):
        if _FEWEST_EXCESSES <= k < logs.size:
            excesses = logs[:k] - logs[k]
            expected, error = _lognormal_variation(k, n)
            chances.append(
                special.ndtr(np.log(expected * excesses.mean() / excesses.std()) / error)
            )
    if (chance := min(chances, default=1) * len(_UPPER_PARTS)) < _LOGNORMAL_CHANCE:
        return ""
    return (
        "But a lognormal tail, which has finite variance, looks the same over that range and is "
        f"not ruled out (p-value {min(chance, 1):.2g}); more values would settle it."
    )


def _lognormal_variation(k: int, n: int) -> tuple[float, float]:
    """That coefficient for the k largest of n, and its relative error by the delta method."""
    threshold = -special.ndtri(k / n)
    moments = [1.0, math.exp(-(threshold**2) / 2) / math.sqrt(2 * math.pi) * n / k - threshold]
    for power in range(1, 4):  # of a Gaussian's excess over the threshold
        moments.append(power * moments[-2] - threshold * moments[-1])
    _, m1, m2, m3, m4 = moments
    variance = m2 - m1**2
    gradient = np.array([-m2 / m1, 0.5]) / variance
    covariance = np.array([[variance, m3 - m1 * m2], [m3 - m1 * m2, m4 - m2**2]])
    return math.sqrt(variance) / m1, math.sqrt(gradient @ covariance @ gradient / k)


def outliers(ordered: Floats) -> str:
    """A few values too large for the tail under them, as when a heavy part is mixed in."""
    ordered, k = spread_ties(ordered), ordered.size // 8
    counts = [2**power for power in range((k // 16).bit_length())][:8]
    for count in reversed(counts):
        hazards = _extended_hazards(ordered[: k + 1], count)
        chance = special.gammaincc(count, (hazards[:-1] - hazards[-1]).sum()) * len(counts)
        if chance < _OUTLIER_CHANCE and _index_between(ordered, 0, count)[1] <= 2:
            return (
                f"Up to size {ordered[count]:.3g} the tail is light, but the largest values, which "
                f"reach {ordered[0]:.3g}, are too large for it (p-value {chance:.1g}). They may "
                "begin a heavy tail; more values would settle it."
            )
    return ""


def _extended_hazards(top: Floats, count: int) -> Floats:
    """−log P(X > x), up to a constant, at the `count` + 1 largest, as the others predict it.

    Each gap times its rank has the mean 1/hazard. If that grows with x, it goes on in a straight
    line, as for any power law. If it falls, the hazard goes on in one, as for a Gaussian.
    """
    gaps = (np.arange(1.0, top.size) * -np.diff(top))[count:]
    if not gaps.any():
        return np.zeros(count + 1)
    x = (top - top[count + 1 :].mean()) / gaps.mean()
    at, relative = x[count + 1 :], gaps / gaps.mean()
    slope = at @ relative / (at @ at)
    error = np.linalg.norm(at * (relative - 1 - slope * at)) / (at @ at)
    # A Student tail's slope is still growing here, so a tail that may be one gets more room.
    slope += error if slope < -2 * error else 3 * error
    far = x[: count + 1]
    return np.asarray(np.log1p(slope * far) / slope if slope > 0 else far - slope * far**2 / 2)
