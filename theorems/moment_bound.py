"""The moment bound.

Statement. E‖e_N‖^p = O((γ_N/b_N)^(p−1)) for 1 < p < α, so growing batches give convergence even at
a constant step. The bound is not sharp: the true exponent is p(1 − 1/α).

Assumptions. At ρ = 0, a step must contract: q < 1. At ρ = 1, p·μ·c > (p − 1)(1 + r), which limits
the p that are tested. The sharp exponent needs the assumptions of `theorems.iterate_limit`.

Symbols. As in `theorems.iterate_limit`, but μ bounds the curvature from below at every θ.

Checked. Truncated moments stay under the envelope B_i at three p; the exact moment does too; the
slope against log(γ/b) is the predicted one; and larger batch growth gives the faster rate.

Not shown by a pass. Without an exact law, the envelope is only not refuted. It is also loose, so
it catches gross faults alone.

Reference. Glowacki, Kulik and Soulier, arXiv:2605.07184, state the order. The envelope and the
sharp exponent are derived in docs/theory.md.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from theorems import iterate_limit
from theorems.arrays import Floats
from theorems.checks import moment_probes
from theorems.checks.description import normal_interval, tail_estimates
from theorems.checks.figures import STEPS, quantile_plot, series
from theorems.checks.judging import Probe, not_applicable
from theorems.checks.limit_probes import rate_steps
from theorems.checks.theorem import Description, Theorem, unmet
from theorems.checks.trial import Trial
from theorems.errors import InputError, NotApplicable
from theorems.laws.envelope import envelope_at, envelope_pieces
from theorems.model.scenario import Scenario
from theorems.results import Assumption, Axis, Estimate, Figure

MAX_ENVELOPE_STEPS = 10**8
_COMPANION_BATCH, _COMPANION_REPLICATES = 16, 2500


def assumptions(scenario: Scenario) -> list[Assumption]:
    tested = ", ".join(f"{p:.4g}" for p in powers(scenario))
    alpha, schedule = scenario.noise.alpha, scenario.learning_rate
    condition = "1 < p ≤ 2" if alpha == 2 else "1 < p < α"
    if schedule.decay == 1:
        condition += " and pμc > (p − 1)(1 + r), at ρ = 1"
    needed = [Assumption(condition=condition, numbers=f"α = {alpha:g}; p = {tested}", holds=True)]
    if schedule.decay == 0:
        batch = np.inf if scenario.batch.growth else scenario.batch.at(1)
        q = float(scenario.problem.contraction(schedule.at(1), np.array(batch)))
        needed.append(
            Assumption(
                condition="a contracting step, q < 1, at ρ = 0", numbers=f"q = {q:.4g}", holds=q < 1
            )
        )
    return needed


def powers(scenario: Scenario) -> list[float]:
    """Three p spread over the range in which the theorem gives its rate."""
    top = scenario.noise.alpha
    if scenario.learning_rate.decay == 1:
        pull = scenario.problem.curvature_range[0] * scenario.learning_rate.initial
        top = 1 / max(1 / top, 1 - pull / (1 + scenario.batch.growth))
    return [1 + (top - 1) * share for share in (0.25, 0.5, 1 if top == 2 else 0.75)]


def envelope(scenario: Scenario, p: float) -> Floats:
    """B_1..B_N, with E‖θ_i − θ*‖^p ≤ B_i."""
    alpha = scenario.noise.alpha
    if not (1 < p < alpha or p == alpha == 2):
        raise NotApplicable(f"moment_bound needs 1 < p < α, but p = {p:g} and α = {alpha:g}")
    THEOREM.require(scenario)
    if scenario.steps > MAX_ENVELOPE_STEPS:
        raise InputError(
            f"the envelope has an entry per step, and stops at {MAX_ENVELOPE_STEPS:.0e}"
        )
    return np.concatenate([bounds for _, bounds in envelope_pieces(scenario, p, [scenario.steps])])


def _no_sharp_rate(scenario: Scenario) -> str:
    """Why the slope against log(γ/b) cannot be tested, if it cannot."""
    first, last = rate_steps(scenario.steps)[0], scenario.steps
    levels = scenario.learning_rate.at([first, last]) / scenario.batch.at([first, last])
    flat = "" if levels[1] < 0.99 * levels[0] else "needs γ/b to fall, but it stays level up to N"
    return unmet(iterate_limit.assumptions(scenario)) or flat


def _growth_probe(scenario: Scenario) -> Probe[Trial]:
    # Capped, so that the companion's cost stays in proportion to the scenario's.
    modest = min(0.3, round(math.log(_COMPANION_BATCH) / math.log(scenario.steps + 1), 2))
    growth = 0 if scenario.batch.growth else modest
    replicates = min(scenario.replicates, _COMPANION_REPLICATES)
    companion = scenario.replace(batch={"growth": growth}, replicates=replicates)
    slow, fast = (scenario, companion) if growth else (companion, scenario)
    if reason := _no_sharp_rate(fast):
        return not_applicable("batch growth", reason)
    claims = iterate_limit.claim(slow), iterate_limit.claim(fast)
    return Probe("batch growth", partial(moment_probes.growth_speeds_up, *claims))


def _probes(scenario: Scenario) -> list[Probe[Trial]]:
    probes = [
        Probe(f"envelope p={p:.4g}", partial(moment_probes.under_envelope, scenario, p))
        for p in powers(scenario)
    ]
    if scenario.problem.has_exact_law:
        probes.append(
            Probe(
                "exact moment",
                lambda _: moment_probes.exact_moment(scenario, _last_bounds(scenario)),
            )
        )
    if reason := _no_sharp_rate(scenario):
        probes.append(not_applicable("sharp exponent", reason))
    else:
        claim = iterate_limit.claim(scenario)
        probes.append(Probe("sharp exponent", partial(moment_probes.sharp_exponent, claim)))
    return [*probes, _growth_probe(scenario)]


def _last_bounds(scenario: Scenario) -> dict[float, float]:
    return {p: float(envelope_at(scenario, p, [scenario.steps])[0]) for p in powers(scenario)}


def _predict(scenario: Scenario) -> dict[str, Any]:
    sharp = not unmet(iterate_limit.assumptions(scenario))
    bounds = _last_bounds(scenario) if scenario.steps <= 10**6 else {}
    return {
        "moments": [
            {
                "p": p,
                "bound_exponent": p - 1,
                "sharp_exponent": p * (1 - 1 / scenario.noise.alpha) if sharp else None,
                "envelope": bounds.get(p),
            }
            for p in powers(scenario)
        ]
    }


def _describe(scenario: Scenario, trial: Trial) -> Description:
    claim, paths = iterate_limit.claim(scenario), trial.paths(scenario)
    axis, steps, alpha = claim.directions[0], scenario.steps, scenario.noise.alpha
    sample, exact = claim.errors(paths, axis)[steps], claim.exact_law(axis, steps)
    limit = None if unmet(iterate_limit.assumptions(scenario)) else claim.limit_law(axis, steps)
    estimates = tail_estimates(sample, exact, alpha, limit)
    if not _no_sharp_rate(scenario):
        p, found = powers(scenario)[1], moment_probes.noise_level_slopes(claim, paths)
        estimates.append(
            Estimate(
                name=f"exponent of γ/b at p = {p:.4g}",
                predicted=p * (1 - 1 / alpha),
                observed=p * found.observed,
                interval=normal_interval(p * found.observed, p * found.standard_error),
                note=f"the bound gives {p - 1:.4g}; "
                f"at this horizon expect {p * found.predicted:.4g}",
            )
        )
    name = "exact law" if scenario.problem.has_exact_law else "linearised law"
    plots = [_envelope_plot(scenario, p, trial) for p in powers(scenario)[::2]]
    return estimates, [*plots, quantile_plot(sample, exact, name)]


def _envelope_plot(scenario: Scenario, p: float, trial: Trial) -> Figure:
    paths = trial.paths(scenario)
    steps = paths.checkpoints
    bounds, ratios = moment_probes.truncated_ratios(scenario, p, paths)
    order = (scenario.learning_rate.at(steps) / scenario.batch.at(steps)) ** (p - 1)
    return Figure(
        title=f"Moment at p = {p:.4g}",
        caption="The points must stay under the envelope, which settles to the theorem's rate; "
        "they may fall faster, because the bound is not sharp.",
        x=STEPS,
        y=Axis(label="mean of |error| to the power p", scale="log"),
        series=[
            series("envelope", "predicted", steps, bounds),
            series("theorem's rate", "limit", steps, order * bounds[-1] / order[-1]),
            series("observed, truncated", "observed", steps, ratios.mean(axis=1) * bounds),
        ],
    )


THEOREM = Theorem(
    name="moment_bound",
    title="Moment bound",
    statement="Moments below the tail index shrink with the step size over the batch size. The "
    "paper gives the order; the envelope B, a bound on the moment at every step, is derived here.",
    formulas=[
        r"\mathbb{E}\,\|\theta_N-\theta^{\!*}\|^p = O\left((\gamma_N/b_N)^{p-1}\right),"
        r"\quad 1<p<\alpha",
        r"B_i = q_i^p B_{i-1} + 2^{2-p}\gamma_i^p\,b_i^{1-p}\,\mathbb{E}\,\|\zeta\|^p",
    ],
    assumptions=assumptions,
    predict=_predict,
    probes=_probes,
    describe=_describe,
)
check = THEOREM.check
