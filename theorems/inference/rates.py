"""Rates of decay from each replicate's own slope of log|x|, which has finite variance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from theorems.arrays import Floats
from theorems.inference.laws import Law, magnitude_isf, magnitude_sf, numerical_error
from theorems.inference.means import mean_exceeds, mean_outside

_WINSORISED = np.array([0.99, 0.002])
_MOST_CLIPPED = 0.2  # of the runs at any step; the laws themselves put 1.2% there


@dataclass(frozen=True)
class Slopes:
    """Each replicate's slope, and the expectation of one under the predicted laws."""

    abscissae: Floats
    values: Floats
    predicted: float
    support: tuple[float, float]
    allowance: float
    observed_levels: Floats
    predicted_levels: Floats
    clipped: float

    @property
    def is_readable(self) -> bool:
        """Runs far outside their laws are clipped to them, and so take on the predicted slope."""
        return self.clipped <= _MOST_CLIPPED

    @property
    def observed(self) -> float:
        return float(self.values.mean())

    @property
    def standard_error(self) -> float:
        return float(self.values.std() / np.sqrt(self.values.size))

    def pvalue(self, margin: float = 0.0) -> float:
        """For the hypothesis that the true slope is within `margin` of the prediction."""
        slack = margin + self.allowance
        low, high = self.predicted - slack, self.predicted + slack
        return mean_outside(self.values, low, high, self.support)

    def radius(self, pvalue: float) -> float:
        """How far the prediction may lie from the observed slope, on its side, at this p-value."""
        side = math.copysign(1, self.predicted - self.observed)

        def excess(distance: float) -> float:
            return replace(self, predicted=self.observed + side * distance).pvalue() - pvalue

        far = 2 * (np.ptp(self.support) + self.allowance)
        return float(optimize.bisect(excess, 0, far, xtol=1e-12, rtol=1e-4))

    def equivalence_pvalue(self, margin: float) -> float:
        """For the opposite hypothesis, that it is further from the prediction than `margin`."""
        return max(
            mean_exceeds(self.values, self.predicted - margin, self.support[0]),
            mean_exceeds(-self.values, -self.predicted - margin, -self.support[1]),
        )


def log_slopes(abscissae: Floats, samples: Floats, laws: Sequence[Law]) -> Slopes:
    """Regress log|samples[k]| on abscissae[k], where row k should follow laws[k].

    The logs are winsorised at quantiles of the laws. That bounds them, and the prediction is for
    the winsorised logs, so it adds no bias.
    """
    centred = abscissae - abscissae.mean()
    weights = centred / (centred**2).sum()
    limits = np.log([magnitude_isf(law, _WINSORISED) for law in laws])
    expected, errors = np.empty(len(laws)), np.empty(len(laws))
    for k, (law, (low, high)) in enumerate(zip(laws, limits, strict=True)):
        grid = np.linspace(low, high, 1001)
        expected[k] = low + np.trapezoid(magnitude_sf(law, np.exp(grid)), grid)
        errors[k] = (high - low) * (1e-5 + numerical_error(law))
    sizes = np.clip(np.abs(samples), np.exp(limits[:, :1]), np.exp(limits[:, 1:]))
    logs = np.log(sizes)
    extremes = weights[:, None] * limits
    return Slopes(
        abscissae=abscissae,
        values=(weights[:, None] * logs).sum(axis=0),
        predicted=float(weights @ expected),
        support=(float(extremes.min(axis=1).sum()), float(extremes.max(axis=1).sum())),
        allowance=float(np.abs(weights) @ errors),
        observed_levels=logs.mean(axis=1),
        predicted_levels=expected,
        clipped=float((sizes != np.abs(samples)).mean(axis=1).max()),
    )
