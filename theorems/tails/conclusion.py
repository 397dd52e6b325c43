"""One plain conclusion. No single estimator is trusted, since each misleads on some law."""

import math
from enum import StrEnum

import numpy as np
from scipy import optimize, special

from theorems.arrays import Floats
from theorems.inference.hill import TailIndex, descending_magnitudes, hill_estimates, hill_interval
from theorems.inference.hill_law import HillLaw
from theorems.stable.fit import StableFit
from theorems.tails.bootstrap import Bootstrap

FEWEST_FOR_A_CONCLUSION = 500


class Conclusion(StrEnum):
    STABLE = "stable"
    HEAVY = "heavy-tailed, not stable"
    FINITE_VARIANCE = "finite variance"
    NO_MEAN = "too heavy"
    CANNOT_TELL = "cannot tell"


_APPLY = "The theorems apply, if the values are independent draws of gradient noise."
_CLASSICAL = "The classical Gaussian limits apply, not the heavy-tailed ones."


def conclude(
    x: Floats,
    hill: TailIndex | None,
    tested: Floats,
    stable: StableFit | None,
    tests: Bootstrap | None,
) -> tuple[Conclusion, str]:
    """`stable` is the fit to `tested`, a sample of x, and `tests` are of that fit."""
    if x.size < FEWEST_FOR_A_CONCLUSION:
        return Conclusion.CANNOT_TELL, f"It takes at least {FEWEST_FOR_A_CONCLUSION} values."
    if hill is None:
        return Conclusion.FINITE_VARIANCE, f"The values have no tail at all. {_CLASSICAL}"
    ordered = descending_magnitudes(x)
    k = max(2, math.isqrt(ordered.size))
    far = float(hill_estimates(ordered[: k + 1])[-1])
    far_low = hill_interval(far, k)[0]

    fits = tests is not None and tests.fits
    if stable and fits and 1.02 < stable.law.alpha < 2 - 3 * stable.standard_errors["alpha"]:
        tail_agrees = HillLaw(stable.law, ordered[k], k).pvalue(far) > 1e-3
        if tail_agrees and stable.log_likelihood > _best_student(tested, 2) + 3:
            # Near Cauchy the two families are too close for the bootstrap to part them.
            if stable.log_likelihood < _best_student(tested, 1):
                return Conclusion.CANNOT_TELL, (
                    "The variance is infinite, but a Student law fits better than a stable one, "
                    f"so it may not be stable. {_APPLY}"
                )
            return Conclusion.STABLE, (
                f"A stable law with α = {stable.law.alpha:.2f} fits, "
                f"so the variance is infinite. {_APPLY}"
            )
        if stable.law.alpha < 1.97:
            return Conclusion.CANNOT_TELL, (
                "A stable law fits, but so might one of finite variance; "
                "more values would settle it."
            )

    low, high = hill.interval
    # On stable data near α = 2, Hill reads high unless k is small.
    if low > 2 and far_low > 2:
        return Conclusion.FINITE_VARIANCE, f"The tail falls faster than x^−2. {_CLASSICAL}"
    if high >= 2:
        return Conclusion.CANNOT_TELL, "The tail index may lie on either side of 2."
    if _bends_like_a_lognormal(ordered):
        return Conclusion.CANNOT_TELL, (
            "The tail is long, but it steepens as a lognormal's does, so it may not be a power law."
        )
    if high < 1:
        return Conclusion.NO_MEAN, (
            f"The tail index is near {hill.alpha:.2f}, so there is no mean, "
            "and the theorems do not apply."
        )
    if low <= 1:
        return Conclusion.CANNOT_TELL, "The variance is infinite, but the mean may be too."
    if tests and not tests.far_beyond:
        return Conclusion.CANNOT_TELL, (
            f"The tail looks like a power law of index near {hill.alpha:.2f}, "
            "but the law may or may not be stable."
        )
    return Conclusion.HEAVY, (
        f"The tail is a power law of index near {hill.alpha:.2f}, "
        f"so the variance is infinite. {_APPLY}"
    )


def _bends_like_a_lognormal(ordered: Floats) -> bool:
    """Log-excesses of a power law are exponential, with coefficient of variation 1 ± 1/√k."""
    k = min(ordered.size // 10, 3000)
    excesses = np.log(ordered[:k] / ordered[k])
    return bool(excesses.std() < excesses.mean() * (1 - 2.5 / math.sqrt(max(k, 1))))


def _best_student(x: Floats, least_index: float) -> float:
    """The largest log-likelihood of a Student law, the stable law's nearest rival."""
    low, centre, high = np.quantile(x, [0.25, 0.5, 0.75])
    z = (x - centre) / (high - low)

    def loss(point: Floats) -> float:
        freedom, log_scale, loc = 1 / point[0], point[1], point[2]
        spread = np.log1p(((z - loc) / math.exp(log_scale)) ** 2 / freedom).mean()
        constant = special.betaln(0.5, freedom / 2) + math.log(freedom) / 2
        return float(constant + log_scale + (freedom + 1) / 2 * spread)

    bounds = [(1e-3, 1 / least_index), (-20, 20), (None, None)]
    best = optimize.minimize(loss, [0.3, -0.5, 0], bounds=bounds)
    return float(-x.size * (best.fun + math.log(high - low)))
