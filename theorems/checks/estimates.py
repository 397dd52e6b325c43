"""Fitted numbers as estimates, with their 95% intervals."""

import math

from theorems.results import Estimate
from theorems.stable.fit import StableFit


def normal_interval(value: float, standard_error: float) -> tuple[float, float] | None:
    radius = 1.96 * standard_error
    return (value - radius, value + radius) if math.isfinite(radius) else None


def fit_estimates(fit: StableFit, predicted: dict[str, float]) -> list[Estimate]:
    names = {"alpha": "stable fit α", "beta": "stable fit β", "scale": "stable fit scale"}
    notes = (
        {"alpha": "predictions are the limit's, which N steps only approach"} if predicted else {}
    )
    return [
        Estimate(
            name=name,
            predicted=predicted.get(key),
            observed=getattr(fit.law, key),
            interval=normal_interval(getattr(fit.law, key), fit.standard_errors[key]),
            note="at the edge of the supported range" if key in fit.at_edge else notes.get(key, ""),
        )
        for key, name in names.items()
    ]
