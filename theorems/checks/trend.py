"""How near the runs come to a limit as N grows, where no exact law can say."""

import numpy as np

from theorems.checks.figures import STEPS, cdf_gaps, series
from theorems.checks.limit import Limit
from theorems.laws.exact import Direction
from theorems.results import Axis, Figure
from theorems.sgd.paths import Paths


def distances(limit: Limit, paths: Paths, u: Direction) -> dict[int, float]:
    """The KS distance from the runs to the limit, at the steps over which a rate is measured."""
    errors = limit.estimator.errors(paths, u)
    return {
        step: float(np.abs(cdf_gaps(limit.law(u, step).cdf(np.sort(errors[step])))).max())
        for step in limit.estimator.rate_steps
    }


def trend_text(found: dict[int, float]) -> str:
    steps = ", ".join(f"{step:,}" for step in found)
    return f"at N = {steps} the distance is {', '.join(f'{d:.3f}' for d in found.values())}"


def trend_figure(limit: Limit, paths: Paths) -> Figure:
    """Of the direction that is furthest from its limit at the last step."""
    every = {u: distances(limit, paths, u) for u in limit.directions}
    u = max(every, key=lambda each: every[each][limit.scenario.steps])
    steps = list(every[u])
    return Figure(
        title="Distance to the limit as N grows",
        caption="Along the direction that ends furthest from it. A limit that is on its way shows "
        "as a fall; the runs lag behind the linearised law for as long as the problem's own shape "
        "matters.",
        x=STEPS,
        y=Axis(label="KS distance", scale="log"),
        series=[
            series("margin", "other", steps, limit.scenario.expect.margin),
            series("linearised law", "predicted", steps, [limit.distance(u, i) for i in steps]),
            series("observed", "observed", steps, list(every[u].values())),
        ],
    )
