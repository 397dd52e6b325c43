"""Checks of the moment bound itself: its envelope, and that envelope's order.

‖e‖^p has infinite variance, so a mean ± 1.96 standard errors would be wrong. Only truncated
moments are estimated from the runs.
"""

import math

import numpy as np

from theorems.checks.conditions import symbols
from theorems.checks.figures import STEPS, series
from theorems.checks.formula_probes import EXPONENT_MARGIN, near
from theorems.checks.judging import Finding, most_suspicious
from theorems.checks.trial import Trial
from theorems.errors import NotApplicable
from theorems.inference.means import mean_exceeds
from theorems.laws.envelope import envelope_at, envelope_terms
from theorems.laws.exact import noise_sum
from theorems.model.scenario import Scenario
from theorems.results import Axis, Figure, Verdict

TRUNCATION = 100  # times the envelope
_MOMENT_ACCURACY = 1e-3
_FAR_PULLS = np.array([1e-5, 1e-8])  # γ times the curvature: small, yet 1 − γλ keeps its digits
_LEAST_CONTRACTION = 1e-10  # 1 − q keeps five digits there
_FAR_BATCHES = np.array([1e9, 1e12])
_SLOPE_ACCURACY = 1e-4  # what those five digits, and the terms in γ² at the larger pull, leave


def under_envelope(scenario: Scenario, p: float, trial: Trial) -> Finding:
    """A truncated moment is below the true one, so this can refute the envelope, not confirm it."""
    paths = trial.paths(scenario)
    bounds = envelope_at(scenario, p, paths.checkpoints.tolist())
    moved = bounds > 0
    steps, bounds, errors = paths.checkpoints[moved], bounds[moved], paths.iterate_errors[moved]
    powers = np.einsum("crd,crd->cr", errors, errors) ** (p / 2)
    ratios = np.minimum(powers / bounds[:, None], TRUNCATION)

    def figure(_: float) -> Figure:
        return Figure(
            title=f"Moment at p = {p:.4g}",
            caption="The points must not be clearly above the envelope. They may fall faster, "
            "because the bound is not sharp.",
            x=STEPS,
            y=Axis(label="mean of |error| to the power p", scale="log"),
            series=[
                series("envelope", "predicted", steps, bounds),
                series("observed, truncated", "observed", steps, ratios.mean(axis=1) * bounds),
            ],
        )

    return most_suspicious(
        Finding(
            "truncated moment",
            bounds[k],
            ratios[k].mean() * bounds[k],
            mean_exceeds(ratios[k], 1 + _MOMENT_ACCURACY, floor=0),
            f"the prediction is an upper bound; tightest at step {steps[k]:,}",
            figure=figure,
        )
        for k in np.argsort(-ratios.mean(axis=1))
    )


def exact_moment(scenario: Scenario, bounds: dict[float, float]) -> Finding:
    """Confirms the envelope at N, given for each p, by the moment of the exact law.

    In several dimensions ‖e‖^p ≤ Σ_k |e·u_k|^p for any orthonormal u_k; the better of two is used.
    """
    A, d = scenario.linearisation.A, scenario.dimension
    centre = np.array([noise_sum(scenario, False, tuple(u), scenario.steps).loc for u in np.eye(d)])
    along_centre = np.linalg.qr(np.column_stack([centre, np.linalg.eigh(A + A.T)[1]]))[0].T
    moments = dict.fromkeys(bounds, math.inf)
    for basis in (np.eye(d), along_centre):
        if any(moments[p] > bounds[p] for p in bounds):
            sums = [noise_sum(scenario, False, tuple(u), scenario.steps) for u in basis]
            moments = {
                p: min(m, sum(s.absolute_moment(p) for s in sums)) for p, m in moments.items()
            }
    p = max(bounds, key=lambda power: moments[power] / bounds[power])
    verdict, detail = Verdict.PASSED, f"the prediction is an upper bound; tightest at p = {p:.4g}"
    if moments[p] > bounds[p] * (1 + _MOMENT_ACCURACY):
        verdict = Verdict.FAILED if d == 1 else Verdict.INCONCLUSIVE
        detail += "" if d == 1 else "; a sum over coordinates overstates the moment"

    def figure(_: float) -> Figure:
        return Figure(
            title=f"Exact moments at step {scenario.steps:,}",
            caption="Computed with no sampling. Each must lie under the envelope.",
            x=Axis(label="power p"),
            y=Axis(label="mean of |error| to the power p", scale="log"),
            series=[
                series("envelope", "predicted", list(bounds), list(bounds.values())),
                series("exact law", "observed", list(moments), list(moments.values())),
            ],
        )

    return Finding("exact moment", bounds[p], moments[p], None, detail, verdict, figure=figure)


def _largest_useful_rate(scenario: Scenario) -> float:
    """Far below this γ, a step contracts in proportion to γ. A rotation makes it small."""
    problem, L = scenario.problem, scenario.problem.metric
    low, high = problem.curvature_range
    A = L @ problem.jacobian @ np.linalg.inv(L)
    rate = 1 / (high + np.linalg.norm(A - A.T, 2) ** 2 / low)
    if _FAR_PULLS[-1] * rate * low < _LEAST_CONTRACTION:
        raise NotApplicable("small steps contract too little for float64 to show the order")
    return float(rate)


def order(scenario: Scenario, exponents: dict[float, float]) -> Finding:
    """Is the envelope O((γ/b)^k), for the k stated at each p?

    It is if C·(γ/b)^k solves its recursion far out for one C > 0: the source must then balance
    what a step contracts by, less what the bound itself falls by, which counts only at ρ = 1.
    """
    _, c, rho, r = symbols(scenario)
    gamma = _FAR_PULLS * _largest_useful_rate(scenario) if rho else np.full(2, c)
    b = _FAR_BATCHES if r else scenario.batch.at([1, 1])
    findings = []
    for p, k in exponents.items():
        factor, source = envelope_terms(scenario, p, gamma, b)
        net = 1 - factor - (k * (1 + r) * gamma / c if rho == 1 else 0)
        if net.min() <= 0:
            detail = f"at p = {p:.4g} the envelope does not contract as fast as the stated order"
            findings.append(near("exponent of γ/b", k, 0, 0, detail))
        elif rho + r:
            slope = np.diff(np.log(source / net))[0] / np.diff(np.log(gamma / b))[0]
            detail = f"the level at which the envelope balances, at p = {p:.4g}"
            margin = EXPONENT_MARGIN * k + _SLOPE_ACCURACY
            findings.append(near("exponent of γ/b", k, slope, margin, detail))
        else:
            findings.append(Finding(detail="γ/b stays level, and the envelope is bounded"))
    return min(findings, key=lambda each: each.verdict.urgency)
