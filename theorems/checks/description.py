"""Estimates and figures shown beside a limit theorem's checks. None of this is judged."""

import math
from contextlib import suppress
from functools import lru_cache

import numpy as np

from theorems.arrays import Floats
from theorems.checks import against_law, figures
from theorems.checks.claim import Claim
from theorems.checks.figures import STEPS, series
from theorems.checks.limit_probes import normalised_gaps, rate_steps, slopes
from theorems.checks.theorem import Description
from theorems.checks.trial import Trial
from theorems.errors import InputError
from theorems.inference.hill import hill_interval
from theorems.inference.laws import Law
from theorems.results import Axis, Estimate, Figure
from theorems.sgd.paths import Paths
from theorems.stable.fit import StableFit, fit_stable
from theorems.stable.law import Stable

_LARGEST_FIT = 20_000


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


@lru_cache(maxsize=2)
def _fit(sample: bytes) -> StableFit:
    """Two theorems report the fit of the same iterates."""
    return fit_stable(np.frombuffer(sample))


def tail_estimates(
    sample: Floats, exact: Law, alpha: float, limit: Stable | None
) -> list[Estimate]:
    k, hill = against_law.hill_size(sample.size), against_law.hill(sample, exact, "")
    estimates = [
        Estimate(
            name="Hill tail index",
            predicted=hill.predicted,
            observed=hill.observed,
            interval=tuple(hill_interval(hill.observed, k)) if hill.observed else None,
            note=f"k = {k}; the prediction includes Hill's bias, and α = {alpha:g}",
        )
    ]
    with suppress(InputError):  # a broken implementation's errors may all be equal
        fit = _fit(sample[:_LARGEST_FIT].tobytes())
        estimates += fit_estimates(fit, vars(limit) if limit else {"alpha": alpha})
    return estimates


def describe_limit(claim: Claim, trial: Trial) -> Description:
    scenario, axis = claim.scenario, claim.directions[0]
    steps, paths = scenario.steps, trial.paths(scenario)
    sample = claim.errors(paths, axis)[steps]
    exact, limit = claim.exact_law(axis, steps), claim.limit_law(axis, steps)
    name = "exact law" if scenario.problem.has_exact_law else "linearised law"
    estimates = tail_estimates(sample, exact, limit.alpha, limit)
    drawn = [
        figures.quantile_plot(sample, exact, name, limit),
        figures.ecdf_difference(sample, exact, name, limit),
        figures.tail_plot(sample, {name: exact, "stable limit": limit}),
        figures.hill_plot(sample, limit.alpha, "α", exact),
        _distance_plot(claim, name),
    ]
    if steps > 2:
        early = claim.errors(trial.exact_paths(scenario), axis)[2]
        drawn.insert(
            2, figures.ecdf_difference(early, claim.exact_law(axis, 2), name, where="step 2")
        )
    if steps > 1:
        estimate, figure = describe_rate(claim, paths, name)
        estimates.append(estimate)
        drawn.append(figure)
    if paths.linearised:
        drawn.append(_gap_plot(claim, paths))
    return estimates, drawn


def describe_rate(claim: Claim, paths: Paths, name: str) -> tuple[Estimate, Figure]:
    found, steps = slopes(claim, paths), np.array(rate_steps(claim.scenario.steps))
    predicted = np.exp(found.predicted_levels)
    estimate = Estimate(
        name="exponent of N",
        predicted=claim.exponent,
        observed=found.observed,
        interval=normal_interval(found.observed, found.standard_error),
        note=f"at this horizon the {name} gives {found.predicted:.4g}",
    )
    theorem = predicted[-1] * (steps / steps[-1]) ** claim.exponent
    return estimate, Figure(
        title="Rate",
        caption=f"The points should follow the {name}, whose slope tends to the theorem's.",
        x=STEPS,
        y=Axis(label="geometric mean of |error|", scale="log"),
        series=[
            series(name, "predicted", steps, predicted),
            series(f"theorem's slope {claim.exponent:.3g}", "limit", steps, theorem),
            series("observed", "observed", steps, np.exp(found.observed_levels)),
        ],
    )


def _distance_plot(claim: Claim, name: str) -> Figure:
    scenario = claim.scenario
    steps = sorted({10, 100, 10**3, 10**4, 10**6, scenario.steps, scenario.expect.horizon})
    distances = [max(claim.distance(claim.directions[0], step), 1e-6) for step in steps]
    return Figure(
        title="Distance to the limit",
        caption="Computed with no sampling: where the curve falls under the margin, the theorem "
        "is that accurate.",
        x=STEPS,
        y=Axis(label="Kolmogorov distance", scale="log"),
        series=[
            series(f"{name} to limit", "predicted", steps, distances),
            series("margin", "other", steps, scenario.expect.margin),
        ],
    )


def _gap_plot(claim: Claim, paths: Paths) -> Figure:
    gaps = {i: gap for i, gap in normalised_gaps(claim, paths).items() if i > 1}
    return Figure(
        title="Gap to the linearised recursion",
        caption="Both recursions run on the same samples; the gap tends to zero, though for "
        "averages it can rise for 10,000 steps first.",
        x=STEPS,
        y=Axis(label="median gap / limit's scale", scale="log"),
        series=[series("observed", "observed", list(gaps), list(map(np.median, gaps.values())))],
    )
