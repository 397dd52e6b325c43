"""Checks of the true rate, which beats the moment bound, by slopes of winsorised logarithms."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from theorems.arrays import Floats
from theorems.checks import figures
from theorems.checks.conditions import symbols
from theorems.checks.estimator import Estimator
from theorems.checks.figures import STEPS, series
from theorems.checks.horizon_probes import slope_finding, unreadable
from theorems.checks.judging import EQUIVALENCE_ERROR, RETRIES, Finding, shown_if
from theorems.checks.trial import Trial
from theorems.inference import estimated
from theorems.inference.rates import Slopes
from theorems.inference.retesting import RETEST_SIZE
from theorems.results import Axis, Figure
from theorems.sgd.paths import Paths

SLOPE_MARGIN = 0.05


def _noise_levels(iterate: Estimator) -> Floats:
    scenario, steps = iterate.scenario, iterate.rate_steps
    return np.log(scenario.learning_rate.at(steps) / scenario.batch.at(steps))


def noise_level_slopes(iterate: Estimator, paths: Paths) -> Slopes:
    """The slope of log|e| against log(γ/b), as it is shown."""
    return iterate.as_shown(iterate.slopes(paths, _noise_levels(iterate)), paths)


def sharp_exponent(iterate: Estimator, trial: Trial) -> Finding:
    return predicted_slope(iterate, "slope in log(γ/b)", _noise_levels(iterate), trial)


def predicted_slope(
    estimator: Estimator, quantity: str, abscissae: Floats, trial: Trial
) -> Finding:
    """The slope must be the exact law's, or be shown within a margin of the linearised law's."""
    scenario, name = estimator.scenario, estimator.law_name
    paths = trial.paths(scenario)
    found = estimator.slopes(paths, abscissae)
    finding = slope_finding(estimator, quantity, found, paths, f"that of the {name}")
    if scenario.has_exact_law:
        return finding
    shown = found.is_readable and found.equivalence_pvalue(SLOPE_MARGIN) <= EQUIVALENCE_ERROR
    margin = estimated.room(found, SLOPE_MARGIN)
    stated, room = scenario.expect.near_limit, margin - abs(found.observed - found.predicted)
    # An estimated law's allowance is for rejecting it, and `margin` has already made room for it.
    sampling = replace(found, allowance=0) if scenario.sampled else found
    radius = sampling.radius(2 * EQUIVALENCE_ERROR) if not shown else margin - room
    allowed = margin if shown else max(min(margin - radius, margin - room), 0)
    return replace(
        finding,
        pvalue=found.pvalue(SLOPE_MARGIN) if stated else None,
        detail=f"{'within' if shown else 'not shown within'} {SLOPE_MARGIN} of {finding.detail}",
        verdict=shown_if(shown),
        retry=stated or (found.is_readable and room > -radius / 2 and trial.stage.number < RETRIES),
        advice=lambda: (
            "more replicates would settle it" if found.is_readable and room > radius / 2 else ""
        ),
        figure=lambda _: figures.slope_difference(
            estimator.as_shown(found, paths), estimator.rate_steps, allowed, name
        ),
    )


def growth_speeds_up(slow: Estimator, fast: Estimator, trial: Trial) -> Finding:
    low, high = (each.slopes(trial.paths(each.scenario)) for each in (slow, fast))
    predicted, observed = low.predicted - high.predicted, low.observed - high.observed
    radius = -special.ndtri(EQUIVALENCE_ERROR) * math.hypot(low.standard_error, high.standard_error)
    growths = [symbols(each.scenario).r for each in (slow, fast)]
    shown, exact = observed > radius and not unreadable(low, high), slow.scenario.has_exact_law
    # With no exact law, a slope can be rejected only against the scenario's claim to be near it.
    margin, judged = 0 if exact else SLOPE_MARGIN, exact or slow.scenario.expect.near_limit
    retest_radius = radius / math.sqrt(RETEST_SIZE / trial.stage.size_factor)

    def figure() -> Figure:
        steps = np.array(slow.rate_steps)
        needed = np.exp((low.observed - radius) * np.log(steps / steps[0]))
        lines = [np.exp(each.observed * np.log(steps / steps[0])) for each in (low, high)]
        return Figure(
            title="Rates at two batch growths",
            caption="The fitted decay of the error in each run. The check passes if the faster "
            "growth's is in the band, and each has its predicted slope.",
            x=STEPS,
            y=Axis(label="size of the error, from 1", scale="log"),
            series=[
                series(f"r = {growths[0]:g}", "predicted", steps, lines[0]),
                series(
                    "allowed",
                    "band",
                    steps,
                    np.minimum(needed, lines[1]) * (steps / steps[0]) ** -SLOPE_MARGIN,
                    needed,
                ),
                series(f"r = {growths[1]:g}", "observed", steps, lines[1]),
            ],
        )

    worst, found = min((slow, low), (fast, high), key=lambda each: each[1].pvalue(margin))
    pvalue = min(1.0, 2 * found.pvalue(margin)) if judged else None

    def advice() -> str:
        if predicted <= 0:
            return "at this horizon the faster growth is not yet the steeper"
        as_predicted = observed > predicted - radius and not unreadable(low, high)
        return "more replicates would settle it" if as_predicted else ""

    def drawn(threshold: float) -> Figure:
        if pvalue is None or pvalue > threshold:
            return figure()
        allowed = margin + found.radius(threshold / 2)
        return figures.slope_difference(found, worst.rate_steps, allowed, worst.law_name)

    return Finding(
        "gain in slope",
        predicted,
        observed,
        pvalue,
        f"slope {high.observed:.3f} at r = {growths[1]:g}, "
        f"{low.observed:.3f} at r = {growths[0]:g}{unreadable(low, high)}",
        shown_if(shown),
        retry=predicted > retest_radius and (judged or trial.stage.number < RETRIES),
        advice=advice,
        figure=drawn,
    )
