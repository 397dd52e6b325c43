"""One plain conclusion. No single estimator is trusted, since each misleads on some law."""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from theorems.arrays import Floats
from theorems.inference.hill import (
    FEWEST,
    TailIndex,
    descending_magnitudes,
    hill_estimates,
    hill_interval,
)
from theorems.inference.hill_law import HillLaw
from theorems.inference.spacings import spread_ties
from theorems.stable.fit import SMALLEST_ALPHA, StableFit
from theorems.tails import far_tail, rivals
from theorems.tails.bootstrap import Bootstrap
from theorems.tails.independence import FEWEST_FOR_A_CONCLUSION

_TWENTY_TIMES_AS_LIKELY = 3.0  # in log-likelihood
_FOUR_MORE_PARAMETERS = 6.6  # the log-likelihood that they gain by chance, 1 time in 100
_RARE_LEAD = 1.5  # that of a stable law over a Student one, in 1 Gaussian sample of 100
_SMALL_SAMPLE = 5000  # below it, Student data often give a stable law a slight lead
_NEARLY_CAUCHY = 1.15
_NEARLY_ALL = 0.9
_NEARLY_GAUSSIAN = 1.95  # above this α, the fit's tail rests on a handful of values


class Conclusion(StrEnum):
    STABLE = "stable"
    NOT_STABLE = "heavy-tailed, not stable"
    HEAVY = "heavy-tailed"
    FINITE_VARIANCE = "finite variance"
    NO_MEAN = "too heavy"
    CANNOT_TELL = "cannot tell"

    @property
    def infinite_variance(self) -> bool:
        return self not in (Conclusion.FINITE_VARIANCE, Conclusion.CANNOT_TELL)


Answer = tuple[Conclusion, str]
_APPLY = "The theorems apply, if the values are gradient noise of a strongly convex problem."
_SPIKES = (
    "But Gaussian noise with rare Gaussian spikes, which has finite variance, explains the values "
    "about as well or better; more values would settle it."
)
_CLASSICAL = "The classical Gaussian limits apply, not the heavy-tailed ones."


@dataclass(frozen=True, eq=False)
class StableEvidence:
    """`tests` are of `fit`, the stable law that was fitted to `sample`."""

    sample: Floats
    fit: StableFit
    tests: Bootstrap

    def lead_over_student(self, least_index: float) -> float:
        """In log-likelihood, over the best Student law, which is the stable law's nearest rival."""
        return self.fit.log_likelihood - rivals.student(self.sample, least_index)

    @cached_property
    def may_be_spikes(self) -> bool:
        """Two Gaussians mixed must be clearly beaten, and three must not clearly win."""
        return any(
            self.fit.log_likelihood - rivals.gaussians(self.sample, count) < needed
            for count, needed in ((2, _TWENTY_TIMES_AS_LIKELY), (3, -_FOUR_MORE_PARAMETERS))
        )


def conclude(
    x: Floats, index: TailIndex | None, stable: StableEvidence | None, hidden: int = 0
) -> Answer:
    """For independent values x, less any offset. `index` is None if they have no tail.

    `hidden` counts the zeros in x that stand for small values.
    """
    if x.size < FEWEST_FOR_A_CONCLUSION:
        return Conclusion.CANNOT_TELL, f"It takes at least {FEWEST_FOR_A_CONCLUSION} values."
    if 0 < (unusual := np.count_nonzero(x != np.median(x))) < FEWEST:
        return Conclusion.CANNOT_TELL, f"All but {unusual} of the values are equal."
    ordered = descending_magnitudes(x)
    if ordered.size and (seen := far_tail.clipped(ordered)):
        return Conclusion.CANNOT_TELL, seen
    if index is None:
        return _unless_outliers(
            x, f"The values have no tail: none exceeds {np.abs(x).max():.3g} in size."
        )
    if stable and stable.tests.fits and (answer := _from_stable_fit(ordered, index, stable)):
        return answer
    low, high = index.interval
    if seen := far_tail.stops_short(ordered):
        return Conclusion.CANNOT_TELL, seen
    if low > 2:
        return _light(x, ordered, index)
    if high >= 2:
        return Conclusion.CANNOT_TELL, (
            f"{describe(index)} That interval holds 2, so the variance may or may not be finite."
        )
    if seen := far_tail.bends(ordered) or far_tail.may_be_lognormal(ordered, hidden):
        return Conclusion.CANNOT_TELL, f"{describe(index)} {seen}"
    if stable and stable.may_be_spikes:
        return Conclusion.CANNOT_TELL, f"{describe(index)} {_SPIKES}"
    return _heavy(index, stable)


def describe(index: TailIndex) -> str:
    return (
        f"From size {index.threshold:.3g} to {index.largest:.3g}, the largest seen, the tail falls "
        f"with index {index}."
    )


def _far_estimate(ordered: Floats) -> tuple[int, float]:
    """Hill's at k = √n: on stable data near α = 2, it reads high unless k is small."""
    k = max(2, math.isqrt(ordered.size))
    return k, float(hill_estimates(spread_ties(ordered)[: k + 1])[-1])


def _from_stable_fit(ordered: Floats, index: TailIndex, stable: StableEvidence) -> Answer | None:
    law, error = stable.fit.law, stable.fit.standard_errors["alpha"]
    if law.alpha == SMALLEST_ALPHA:
        return None
    if not law.alpha < min(2 - 3 * error, _NEARLY_GAUSSIAN):
        if law.alpha == 2 or stable.lead_over_student(2) < _RARE_LEAD:
            return None
        return Conclusion.CANNOT_TELL, (
            f"The values are nearly Gaussian, but a few, up to size {ordered[0]:.3g}, are too "
            "large for that or for a Student law. They may begin a heavy tail; more values would "
            "settle it."
        )
    k, far = _far_estimate(ordered)
    fits = (
        f"A stable law with α = {law.alpha:.2f} [{law.alpha - 1.96 * error:.2f}, "
        f"{law.alpha + 1.96 * error:.2f}] fits up to size {ordered[0]:.3g}, the largest seen"
    )
    if HillLaw(law, ordered[k], k).pvalue(far) < 1e-3 or far_tail.stops_short(ordered):
        return None
    if stable.lead_over_student(2) < _TWENTY_TIMES_AS_LIKELY:
        if index.interval[1] < 2:
            return None
        return Conclusion.CANNOT_TELL, (
            f"{fits}, but so might one of finite variance; more values would settle it."
        )
    if stable.may_be_spikes:
        return Conclusion.CANNOT_TELL, f"{fits}. {_SPIKES}"
    infinite = f"{fits}. If the tail goes on so, the variance is infinite. {_APPLY}"
    # Near Cauchy, or with few values, the bootstrap cannot part the two families.
    lead = stable.lead_over_student(1)
    if lead < -_TWENTY_TIMES_AS_LIKELY:
        return None
    needed = 1.0 if stable.sample.size < _SMALL_SAMPLE else 0.0
    if lead < (_TWENTY_TIMES_AS_LIKELY if law.alpha < _NEARLY_CAUCHY else needed):
        return Conclusion.HEAVY, f"{infinite} A Student law fits as well, so it may not be stable."
    return Conclusion.STABLE, infinite


def _light(x: Floats, ordered: Floats, index: TailIndex) -> Answer:
    k, far = _far_estimate(ordered)
    low, high = hill_interval(far, k).tolist()
    if low <= 2:
        return Conclusion.CANNOT_TELL, (
            f"{describe(index)} But the {k} largest values, from size {ordered[k]:.3g} on, give "
            f"{far:.2f} [{low:.2f}, {high:.2f}], so the variance may or may not be finite."
        )
    return _unless_outliers(x, f"{describe(index)} That is faster than x^−2.")


def _unless_outliers(x: Floats, finding: str) -> Answer:
    x = x - np.median(x)
    if seen := far_tail.outliers(descending_magnitudes(x)) or _heavy_side(x):
        return Conclusion.CANNOT_TELL, seen
    return Conclusion.FINITE_VARIANCE, f"{finding} {_CLASSICAL}"


def _heavy_side(x: Floats) -> str:
    """A wide, light side of the median can hide a narrow, heavy one. x is less its median."""
    largest = x[np.argsort(-np.abs(x))[: math.isqrt(x.size)]]
    for name, sign in (("below", -1), ("above", 1)):
        side = descending_magnitudes(x[sign * x > 0])
        # A side that holds nearly all the largest values is the one that has been judged.
        if side.size < FEWEST or np.mean(sign * largest > 0) > _NEARLY_ALL:
            continue
        k, far = _far_estimate(side)
        if far < 2:
            low, high = hill_interval(far, k).tolist()
            return (
                f"Both sides together have a light tail. But from {side[k]:.3g} to {side[0]:.3g} "
                f"{name} the median, the tail falls with index {far:.2f} [{low:.2f}, {high:.2f}]. "
                "If that goes on, the variance is infinite; analyse that side alone."
            )
    return ""


def _heavy(index: TailIndex, stable: StableEvidence | None) -> Answer:
    low, high = index.interval
    so = f"{describe(index)} If it goes on so,"
    if high < 1:
        return Conclusion.NO_MEAN, f"{so} there is no mean, and the theorems do not apply."
    if low <= 1:
        return Conclusion.HEAVY, (
            f"{so} the variance is infinite. The theorems also need a mean, which is in doubt, "
            "since that interval holds 1."
        )
    infinite = f"{so} the variance is infinite. {_APPLY}"
    if stable is None:
        return Conclusion.HEAVY, infinite
    if stable.tests.far_beyond:
        rejected = f"The best stable law is rejected (p ≤ {stable.tests.ad.pvalue:g})."
        return Conclusion.NOT_STABLE, f"{infinite} {rejected}"
    if (lead := stable.lead_over_student(1)) < -_TWENTY_TIMES_AS_LIKELY:
        beaten = f"A Student law beats the best stable one by {-lead:.1f} in log-likelihood."
        return Conclusion.NOT_STABLE, f"{infinite} {beaten}"
    return Conclusion.HEAVY, f"{infinite} The law may or may not be stable."
