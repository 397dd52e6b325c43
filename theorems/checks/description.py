"""Estimates and figures shown beside a limit theorem's checks. None of this is judged."""

from contextlib import suppress

import numpy as np

from theorems.arrays import Floats
from theorems.checks import against_law, figures, trend
from theorems.checks.estimates import fit_estimates, normal_interval
from theorems.checks.estimator import Estimator
from theorems.checks.figures import STEPS, series
from theorems.checks.limit import Limit
from theorems.checks.theorem import Description
from theorems.checks.trial import Trial
from theorems.checks.vantage import direction_name, place
from theorems.errors import InputError
from theorems.inference.hill import hill_interval
from theorems.inference.laws import Law
from theorems.laws.exact import Direction
from theorems.results import Axis, Estimate, Figure
from theorems.sgd.paths import Paths
from theorems.stable.fit import fit_stable
from theorems.stable.law import Stable

_LARGEST_FIT = 20_000
_RARELY = 1e-4  # how often a correct sample leaves the band of a figure that is not judged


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
        fit = fit_stable(sample[:_LARGEST_FIT])
        estimates += fit_estimates(fit, vars(limit) if limit else {"alpha": alpha})
    return estimates


def describe_estimator(estimator: Estimator, trial: Trial, limit: Limit | None) -> Description:
    scenario, name = estimator.scenario, estimator.law_name
    axis, steps, paths = (limit or estimator).directions[0], scenario.steps, trial.paths(scenario)
    sample, exact = estimator.errors(paths, axis)[steps], estimator.exact_law(axis, steps)
    law = limit.law(axis, steps) if limit else None
    estimates = tail_estimates(sample, exact, scenario.linearisation.noise.alpha, law)
    # The band is that of the exact law, so the points must be of the paths that have it.
    banded = estimator.errors(trial.exact_paths(scenario), axis)[steps]
    whose = "" if scenario.has_exact_law else ", linearised recursion"
    drawn = [figures.tail_plot(sample, {name: exact} | ({"stable limit": law} if law else {}))]
    if not scenario.sampled:  # the band has no room for a pilot's error
        where = place(steps, axis) + whose
        drawn.insert(0, figures.quantile_plot(banded, exact, name, law, where, _RARELY))
    if limit and len(estimator.rate_steps) > 1:
        estimate, figure = _rate(limit, paths)
        estimates.append(estimate)
        drawn.append(figure)
    if limit and scenario.sampled:
        estimates = [_limit_scale(limit, u) for u in limit.directions] + estimates
        drawn.insert(0, trend.trend_figure(limit, paths))
    return estimates, drawn


def _limit_scale(limit: Limit, u: Direction) -> Estimate:
    error = limit.pilot_error(u)
    return Estimate(
        name=f"limit's scale along {direction_name(u)}",
        observed=error.law.scale,
        interval=error.scale_interval,
        note="from the pilot",
    )


def _rate(limit: Limit, paths: Paths) -> tuple[Estimate, Figure]:
    found = limit.estimator.as_shown(limit.estimator.slopes(paths), paths)
    steps = np.array(limit.estimator.rate_steps)
    predicted, name = np.exp(found.predicted_levels), limit.estimator.law_name
    estimate = Estimate(
        name="exponent of N",
        predicted=limit.exponent,
        observed=found.observed,
        interval=normal_interval(found.observed, found.standard_error),
        note=f"at this horizon the {name} gives {found.predicted:.4g}",
    )
    theorem = predicted[-1] * (steps / steps[-1]) ** limit.exponent
    return estimate, Figure(
        title="Rate",
        caption=f"The size of the error, beside the {name}, whose slope tends to the theorem's.",
        x=STEPS,
        y=Axis(label="geometric mean of |error|", scale="log"),
        series=[
            series(name, "predicted", steps, predicted),
            series(f"theorem's slope {limit.exponent:.3g}", "limit", steps, theorem),
            series("observed", "observed", steps, np.exp(found.observed_levels)),
        ],
    )
