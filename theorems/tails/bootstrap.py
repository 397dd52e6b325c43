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
    """Null hypothesis: the sample is i.i.d. from some stable law."""

    ks: Goodness
    ad: Goodness
    draws: int

    @property
    def rejects(self) -> bool:
        return min(self.ks.pvalue, self.ad.pvalue) <= SMALLEST_P


def _statistics(sample: Floats, law: Stable) -> Floats:
    probabilities = law.cdf(np.sort(sample))
    return np.array([ks_uniform(probabilities).statistic, ad_uniform(probabilities).statistic])


def bootstrap(sample: Floats, fitted: Stable, rng: np.random.Generator) -> Bootstrap:
    """Each draw is refitted. It stops early for an unremarkable fit (Besag and Clifford)."""
    observed, pvalues = _statistics(sample, fitted), np.full(2, np.nan)
    exceedances, draws = np.zeros(2), 0
    standard = Stable(fitted.alpha, fitted.beta)  # both statistics are free of scale and location
    while draws < MOST_DRAWS and np.isnan(pvalues).any():
        resampled = standard.rvs(sample.size, rng)
        exceedances += _statistics(resampled, fit_stable(resampled, start=standard).law) >= observed
        draws += 1
        pvalues[np.isnan(pvalues) & (exceedances == _ENOUGH_EXCEEDANCES)] = (
            _ENOUGH_EXCEEDANCES / draws
        )
    pvalues = np.where(np.isnan(pvalues), (exceedances + 1) / (draws + 1), pvalues)
    ks, ad = map(Goodness, observed.tolist(), pvalues.tolist())
    return Bootstrap(ks, ad, draws)
