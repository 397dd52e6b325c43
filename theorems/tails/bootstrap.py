"""KS and Anderson–Darling against a fitted stable law, by parametric bootstrap."""

from dataclasses import dataclass

import numpy as np

from theorems.arrays import Floats
from theorems.inference.goodness import Goodness, ad_uniform, ks_uniform
from theorems.stable.fit import fit_stable
from theorems.stable.law import Stable

MOST_DRAWS = 99
SMALLEST_P = 1 / (MOST_DRAWS + 1)
_ENOUGH_EXCEEDANCES = 6


@dataclass(frozen=True)
class Bootstrap:
    """Null hypothesis: the sample is i.i.d. from some stable law.

    No p-value is below 0.01. `far_beyond` extrapolates past that: A² is above the 99.9% point of
    a lognormal law fitted to its bootstrap values.
    """

    ks: Goodness
    ad: Goodness
    draws: int
    far_beyond: bool

    @property
    def fits(self) -> bool:
        return min(self.ks.pvalue, self.ad.pvalue) > SMALLEST_P


def _statistics(sample: Floats, law: Stable) -> Floats:
    probabilities = law.cdf(np.sort(sample))
    return np.array([ks_uniform(probabilities).statistic, ad_uniform(probabilities).statistic])


def bootstrap(sample: Floats, fitted: Stable, rng: np.random.Generator) -> Bootstrap:
    """Each draw is refitted. It stops early for an unremarkable fit (Besag and Clifford)."""
    observed, pvalues = _statistics(sample, fitted), np.full(2, np.nan)
    exceedances, log_ad = np.zeros(2), list[float]()
    standard = Stable(fitted.alpha, fitted.beta)  # both statistics are free of scale and location
    while len(log_ad) < MOST_DRAWS and np.isnan(pvalues).any():
        resampled = standard.rvs(sample.size, rng)
        statistics = _statistics(resampled, fit_stable(resampled, start=standard).law)
        exceedances += statistics >= observed
        log_ad.append(np.log(statistics[1]))
        settled = np.isnan(pvalues) & (exceedances == _ENOUGH_EXCEEDANCES)
        pvalues[settled] = _ENOUGH_EXCEEDANCES / len(log_ad)
    pvalues = np.where(np.isnan(pvalues), (exceedances + 1) / (len(log_ad) + 1), pvalues)
    ks, ad = map(Goodness, observed.tolist(), pvalues.tolist())
    far = not exceedances[1] and np.log(observed[1]) > np.mean(log_ad) + 3.09 * np.std(log_ad)
    return Bootstrap(ks, ad, len(log_ad), bool(far))
