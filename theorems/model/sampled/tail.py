"""The tail P(R > x) = share·((x + c)/(threshold + c))^−index, fitted to a pilot's largest sizes.

The scaled log-spacings of such a tail are independent exponentials of mean γ·(1 + c/x), where
γ = 1/index. So a straight line in 1/x gives γ without the bias that the shift c puts in Hill's
estimate. Any centred skewed law has such a shift.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from theorems.arrays import Floats

FEWEST = 256
_RUNG = math.sqrt(2)  # between the numbers of values that are tried
_DISAGREE = 3.5  # standard errors between two fits, which chance gives in 1% of pilots
# At this fraction of the last k that agrees with all smaller ones, the bias that remains is about
# one standard error, which widens every interval by as much again in variance.
_BACK_OFF_RUNGS, _WIDER = 3, math.sqrt(2)
_PLAINLY_LIGHT = 4.0  # an index past which the tail adds nothing to a variance
_FAR_COUNTS = 2 ** np.arange(9)  # of the very largest values, up to FEWEST
_FAR_CHANCE = 1e-4  # that those of a true power tail seem to depart from it
_BODY = 4 * FEWEST  # the values that they are compared with, if there is no fit


@dataclass(frozen=True, eq=False)
class PowerTail:
    """`covariance` is that of (γ, γ·c). It was fitted to the k largest of `size` values."""

    gamma: float
    slope: float
    covariance: Floats
    threshold: float
    k: float
    size: int

    @property
    def index(self) -> float:
        return 1 / self.gamma

    @property
    def gamma_error(self) -> float:
        return math.sqrt(self.covariance[0, 0])

    def interval(self, standard_errors: float) -> tuple[float, float]:
        low, high = (self.gamma + side * standard_errors * self.gamma_error for side in (1, -1))
        return 1 / low, 1 / high if high > 0 else math.inf

    def shifted(self, x: float) -> float:
        """x + c. A fit that is mostly noise could make it negative."""
        return max(x + self.slope / self.gamma, x / 10)

    @property
    def log_mass(self) -> float:
        """log D, where P(R > x) ~ D·x^−index."""
        return math.log(self.k / self.size) + self.index * math.log(self.shifted(self.threshold))

    def given(self, index: float) -> Self:
        """The best fit with this index."""
        pull = self.covariance[0] / self.covariance[0, 0]
        covariance = self.covariance - np.outer(pull, self.covariance[0])
        slope = self.slope + pull[1] * (1 / index - self.gamma)
        return replace(self, gamma=1 / index, slope=slope, covariance=covariance)

    def covering(self, parts: list["PowerTail"]) -> Self:
        """Widened to cover the heaviest part of the noise, if the parts have different indices."""
        heaviest = max(parts, key=lambda each: each.gamma - _DISAGREE * each.gamma_error)
        compared: list[PowerTail] = [self, *parts]
        if all(
            heaviest.gamma - each.gamma
            <= _DISAGREE / _WIDER * math.hypot(heaviest.gamma_error, each.gamma_error)
            for each in compared
        ):
            return self
        error = (heaviest.gamma - self.gamma) / 2 + heaviest.gamma_error  # a 95% radius is two
        return replace(self, covariance=self.covariance * max(error / self.gamma_error, 1) ** 2)

    def redrawn(self, normals: Floats) -> Self:
        """As another pilot might have found it, from three standard normal numbers."""
        first = self.covariance[0] / (self.gamma_error or math.inf)
        second = math.sqrt(max(self.covariance[1, 1] - first[1] ** 2, 0))
        return replace(
            self,
            gamma=self.gamma + first[0] * normals[0],
            slope=self.slope + first[1] * normals[0] + second * normals[1],
            k=self.k * math.exp(normals[2] / math.sqrt(self.k)),
        )


class Departure(NamedTuple):
    """The very largest `values` do not follow the rest."""

    values: int
    is_heavier: bool


def _spacings(descending: Floats) -> Floats:
    return np.asarray(np.arange(1, descending.size) * np.log(descending[:-1] / descending[1:]))


def departure(descending: Floats, tail: PowerTail | None) -> Departure | None:
    """A fit follows the many, so it misses a tail that changes among the last few values."""
    x, k = descending[descending > 0][:_BODY], _FAR_COUNTS
    if x.size < _BODY:
        return None
    spacings = _spacings(x)
    sums = np.cumsum(spacings)[k - 1]
    if tail:
        means = tail.gamma * np.array([tail.shifted(each) / each for each in x[1:]])
        totals = np.cumsum(spacings / means)[k - 1]
        heavier, lighter = special.gammaincc(k, totals), special.gammainc(k, totals)
    else:
        heavier = special.betaincc(k, spacings.size - k, sums / (spacings.sum() or 1))
        lighter = np.ones(k.size)
    heavier[sums / k < 1 / _PLAINLY_LIGHT] = 1
    for chances in (heavier, lighter):
        if chances.min() < _FAR_CHANCE / (2 * k.size):
            return Departure(int(k[chances.argmin()]), chances is heavier)
    return None


def fit_tail(descending: Floats, size: int) -> PowerTail | None:
    """From the largest of `size` values. None if the tail is plainly light."""
    x = descending[descending > 0]
    if x.size <= FEWEST:
        return None
    spacings, inverse = _spacings(x), 1 / x[1:]
    if spacings[:FEWEST].mean() < 1 / _PLAINLY_LIGHT:
        return None
    k = (FEWEST * _RUNG ** np.arange(math.log(x.size / FEWEST, _RUNG))).astype(int)
    k = np.minimum(k, spacings.size)
    z, w, ww, wz = (
        np.cumsum(each)[k - 1] / k for each in (spacings, inverse, inverse**2, inverse * spacings)
    )
    spread = np.maximum(ww - w**2, 1e-12 * ww)
    slopes = (wz - w * z) / spread
    gammas, units = z - slopes * w, z**2 / k / spread
    variances = units * ww
    # The fits are nested, so the variance of a difference is the difference of the variances.
    allowed = _DISAGREE**2 * np.maximum(variances - variances[:, None], variances / 10)
    agrees = ~np.tril((gammas - gammas[:, None]) ** 2 > allowed).any(axis=1)
    j = max(np.flatnonzero(agrees)[-1] - _BACK_OFF_RUNGS, 0)
    if gammas[j] + _DISAGREE * math.sqrt(variances[j]) < 1 / _PLAINLY_LIGHT:
        return None
    covariance = _WIDER**2 * units[j] * np.array([[ww[j], -w[j]], [-w[j], 1]])
    gamma = max(float(gammas[j]), 1 / _PLAINLY_LIGHT**2)
    return PowerTail(gamma, float(slopes[j]), covariance, float(x[k[j]]), int(k[j]), size)
