"""Checks of the moment bound.

‖e‖^p has infinite variance, so a mean ± 1.96 standard errors would be wrong. Only bounded
statistics are used: truncated moments, and winsorised logarithms.
"""

import math

import numpy as np
from scipy import special

from theorems.arrays import Floats
from theorems.checks.claim import Claim
from theorems.checks.judging import EQUIVALENCE_ERROR, Finding, most_suspicious
from theorems.checks.limit_probes import rate_steps, slopes
from theorems.checks.trial import Trial
from theorems.inference.means import mean_exceeds
from theorems.inference.rates import Slopes
from theorems.laws.envelope import envelope_at
from theorems.laws.exact import iterate_response, noise_sum
from theorems.model.scenario import Scenario
from theorems.results import Verdict
from theorems.sgd.paths import Paths

TRUNCATION = 100  # times the envelope
SLOPE_MARGIN = 0.05
_MOMENT_ACCURACY = 1e-3


def truncated_ratios(scenario: Scenario, p: float, paths: Paths) -> tuple[Floats, Floats]:
    """The envelope at the checkpoints, and each replicate's truncated ‖e‖^p over it."""
    bounds = envelope_at(scenario, p, paths.checkpoints.tolist())
    powers = np.einsum("crd,crd->cr", paths.iterate_errors, paths.iterate_errors) ** (p / 2)
    return bounds, np.minimum(powers / bounds[:, None], TRUNCATION)


def under_envelope(scenario: Scenario, p: float, trial: Trial) -> Finding:
    """A truncated moment is below the true one, so this can refute the envelope, not confirm it."""
    paths = trial.paths(scenario)
    bounds, ratios = truncated_ratios(scenario, p, paths)
    tightest_first = np.argsort(-ratios.mean(axis=1))
    return most_suspicious(
        Finding(
            "truncated moment",
            bounds[k],
            ratios[k].mean() * bounds[k],
            mean_exceeds(ratios[k], 1 + _MOMENT_ACCURACY, floor=0),
            f"the prediction is an upper bound; tightest at step {paths.checkpoints[k]:,}",
        )
        for k in tightest_first
    )


def exact_moment(scenario: Scenario, bounds: dict[float, float]) -> Finding:
    """Confirms the envelope at N, given for each p, by the moment of the exact law."""
    axes = [tuple(axis) for axis in np.eye(scenario.dimension).tolist()]
    sums = [noise_sum(scenario, iterate_response, axis, scenario.steps) for axis in axes]
    moments = {p: sum(each.absolute_moment(p) for each in sums) for p in bounds}
    p = max(bounds, key=lambda power: moments[power] / bounds[power])
    verdict, detail = Verdict.PASSED, f"the prediction is an upper bound; tightest at p = {p:.4g}"
    if moments[p] > bounds[p] * (1 + _MOMENT_ACCURACY):
        verdict = Verdict.FAILED
        if scenario.dimension > 1:
            verdict = Verdict.INCONCLUSIVE
            detail += "; a sum over coordinates overstates the moment, and more steps may settle it"
    return Finding("exact moment", bounds[p], moments[p], None, detail, verdict)


def noise_level_slopes(claim: Claim, paths: Paths) -> Slopes:
    """The slope of log|e| against log(γ/b)."""
    scenario = claim.scenario
    steps = rate_steps(scenario.steps)
    return slopes(claim, paths, np.log(scenario.learning_rate.at(steps) / scenario.batch.at(steps)))


def sharp_exponent(claim: Claim, trial: Trial) -> Finding:
    scenario = claim.scenario
    found = noise_level_slopes(claim, trial.paths(scenario))
    values = "slope in log(γ/b)", found.predicted, found.observed
    detail = (
        f"it tends to 1 − 1/α = {1 - 1 / scenario.noise.alpha:.4g}, which beats the bound's 1 − 1/p"
    )
    if scenario.problem.has_exact_law:
        return Finding(*values, found.pvalue(), detail)
    shown = found.equivalence_pvalue(SLOPE_MARGIN) <= EQUIVALENCE_ERROR
    detail += (
        f"; {'within' if shown else 'more steps or replicates would show it within'} {SLOPE_MARGIN}"
    )
    stated = scenario.expect.near_limit
    verdict = Verdict.PASSED if shown else Verdict.INCONCLUSIVE
    return Finding(*values, found.pvalue(SLOPE_MARGIN) if stated else None, detail, verdict, stated)


def growth_speeds_up(slow: Claim, fast: Claim, trial: Trial) -> Finding:
    low, high = (slopes(claim, trial.paths(claim.scenario)) for claim in (slow, fast))
    exact = [slopes(claim, trial.exact_paths(claim.scenario)) for claim in (slow, fast)]
    predicted, observed = low.predicted - high.predicted, low.observed - high.observed
    radius = -special.ndtri(EQUIVALENCE_ERROR) * math.hypot(low.standard_error, high.standard_error)
    shown = observed > radius
    detail = (
        f"slope {high.observed:.3f} at r = {fast.scenario.batch.growth:g}, "
        f"{low.observed:.3f} at r = {slow.scenario.batch.growth:g}"
    )
    return Finding(
        "gain in slope",
        predicted,
        observed,
        min(1.0, 2 * min(each.pvalue() for each in exact)),
        detail if shown else f"{detail}; more steps or replicates would settle it",
        Verdict.PASSED if shown else Verdict.INCONCLUSIVE,
        retry=predicted > radius,
    )
