"""Inference against a law that was itself estimated, from a pilot that is independent of the data.

Such a law has `runs`: the pilot tells as much about it as that many independent runs would.
"""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from theorems.arrays import Floats
from theorems.inference.goodness import dkw_radius
from theorems.inference.laws import Law
from theorems.inference.rates import Slopes, log_slopes

PILOT_ERROR = 1e-9  # the chance that a pilot is further from the truth than a test allows for
# Standard errors of an estimated prediction: to reject it, and to be shown near it at 95%.
TO_REJECT, _TO_SHOW = (float(-special.ndtri(p)) for p in (PILOT_ERROR, 0.025))
POOR_PILOT = "the law is the pilot's estimate, so this shows only that the pilot is not good enough"
_LEVELS = (np.arange(200) + 0.5) / 200


def pilot_radius(law: Law, error_probability: float = PILOT_ERROR) -> float:
    """How far its pilot may have moved a law's cdf; zero for a known law."""
    return dkw_radius(1, error_probability) / math.sqrt(getattr(law, "runs", math.inf))


@dataclass(frozen=True)
class EstimatedSlopes(Slopes):
    """`pilot_error` is the prediction's standard error, and the allowance includes it."""

    pilot_error: float

    def equivalence_pvalue(self, margin: float) -> float:
        return super().equivalence_pvalue(room(self, margin))


def room(found: Slopes, margin: float) -> float:
    """What the prediction's own error leaves of a margin."""
    return margin - _TO_SHOW * getattr(found, "pilot_error", 0.0)


def estimated_slopes(abscissae: Floats, samples: Floats, laws: Sequence[Any]) -> EstimatedSlopes:
    """As `log_slopes`. A mean's error is far less than the bound that a cdf's error puts on it."""
    computed = [copy(law) for law in laws]
    for law in computed:
        law.error -= pilot_radius(law)
    found, centred = log_slopes(abscissae, samples, computed), abscissae - abscissae.mean()
    variances = [np.log(np.abs(law.ppf(_LEVELS))).var() / law.runs for law in laws]
    error = math.sqrt(centred**2 @ variances) / float(centred @ centred)
    allowance = found.allowance + TO_REJECT * error
    return EstimatedSlopes(**{**vars(found), "allowance": allowance}, pilot_error=error)
