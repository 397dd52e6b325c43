"""KS and Anderson–Darling against a fitted stable law, by parametric bootstrap.

Refitting each resample would take seconds. To first order, a refit removes from the resample's
empirical process its projection on the scores (Durbin), so that is what each draw does.
"""

import math
from dataclasses import dataclass

import numpy as np

from theorems.arrays import Floats
from theorems.inference.goodness import Goodness, ad_uniform, ks_uniform
from theorems.stable.fit import StableFit
from theorems.stable.law import Stable

DRAWS = 999
_FITS_ABOVE = 0.005  # for each of the two tests
_CELLS = 300
_STEP = 1e-6
_OVERSHOOT = 0.5826  # of a Brownian path between grid points, in root steps (Siegmund)


@dataclass(frozen=True)
class Bootstrap:
    """Null hypothesis: the sample is i.i.d. from some stable law.

    No p-value is below 0.001. `far_beyond` says that no draw reached the observed A².
    """

    ks: Goodness
    ad: Goodness
    draws: int
    far_beyond: bool

    @property
    def fits(self) -> bool:
        return min(self.ks.pvalue, self.ad.pvalue) > _FITS_ABOVE


def bootstrap(sample: Floats, fit: StableFit, rng: np.random.Generator) -> Bootstrap:
    probabilities = fit.law.cdf(np.sort(sample))
    observed = np.array([ks_uniform(probabilities).statistic, ad_uniform(probabilities).statistic])
    exceedances = (_null_statistics(fit, sample.size, rng) >= observed).sum(axis=0)
    ks, ad = map(Goodness, observed.tolist(), ((exceedances + 1) / (DRAWS + 1)).tolist())
    return Bootstrap(ks, ad, DRAWS, not exceedances[1])


def _null_statistics(fit: StableFit, n: int, rng: np.random.Generator) -> Floats:
    levels = (1 - np.cos(np.linspace(0, np.pi, _CELLS + 1))) / 2  # finest where A² weighs most
    inner, roots = levels[1:-1], np.sqrt(np.diff(levels))
    scores = np.diff(_sensitivities(fit, inner), prepend=0, append=0) / roots
    fitted = np.linalg.qr(np.vstack([roots, scores]).T)[0]
    noise = rng.standard_normal((DRAWS, _CELLS))
    process = np.cumsum((noise - noise @ fitted @ fitted.T) * roots, axis=1)[:, :-1]
    ks = (np.abs(process) + _OVERSHOOT * roots[1:]).max(axis=1) / math.sqrt(n) - 1 / (6 * n)
    ad = process**2 @ (np.gradient(levels)[1:-1] / (inner * (1 - inner)))
    return np.column_stack([ks, ad])


def _sensitivities(fit: StableFit, levels: Floats) -> Floats:
    """How the cdf at these levels moves with each parameter that the fit was free to move."""
    shape = np.array([fit.law.alpha, fit.law.beta])
    law = Stable.from_s0(*shape)  # both statistics are free of scale and location
    x = law.ppf(levels)
    rows = [law.pdf(x), x * law.pdf(x)]
    for name, step in zip(("alpha", "beta"), _STEP * np.eye(2), strict=True):
        if math.isfinite(fit.standard_errors[name]):
            nearby = Stable.from_s0(*shape - step * np.sign(shape + _STEP / 2))
            rows.append((nearby.cdf(x) - law.cdf(x)) / _STEP)
    return np.array(rows)
