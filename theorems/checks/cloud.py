"""The simulated errors in a plane, over the contours of their limit. It is shown, not judged."""

import numpy as np

from theorems.checks.exact_joint import exact_joint, last_errors
from theorems.checks.extreme_probes import limit_exponents
from theorems.checks.figures import series
from theorems.checks.limit import Limit
from theorems.checks.trial import Trial
from theorems.laws.joint import stable_contours
from theorems.results import Axis, Figure

_POINTS = 150  # more would hide the contours
_ENCLOSED = (0.5, 0.8)


def cloud_figures(limit: Limit, trial: Trial) -> list[Figure]:
    scenario = limit.scenario
    if scenario.dimension == 1 or not (exponents := limit_exponents(limit)).any():
        return []
    vantage = exact_joint(limit.estimator).vantage
    axes, units = vantage.axes, vantage.units[vantage.axes]
    points = last_errors(limit.estimator, trial.paths(scenario))[:_POINTS, axes] / units
    contours = stable_contours(scenario.linearisation.noise.alpha, exponents, _ENCLOSED)
    curves = [np.linalg.solve(vantage.plane[:, axes] * units, each.T) for each in contours]
    x, y = (Axis(label=f"error on axis {k + 1}, in spreads", scale="asinh") for k in axes)
    shares = " and ".join(f"{share:.0%}" for share in _ENCLOSED)
    return [
        Figure(
            title=f"Joint law at step {scenario.steps:,}",
            caption=f"The first {len(points)} runs, over level curves of the limit's density that "
            f"hold about {shares} of it. A spread is half an interquartile range, and the axes "
            "turn logarithmic past 1.",
            x=x,
            y=y,
            series=[
                *(series("stable limit", "limit", *curve) for curve in curves),
                series("observed", "observed", *points.T),
            ],
        )
    ]
