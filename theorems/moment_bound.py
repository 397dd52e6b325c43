"""The moment bound.

Statement. E‖e_N‖^p = O((γ_N/b_N)^(p−1)) for 1 < p < α, so growing batches give convergence even at
a constant step. The bound is not sharp: the true exponent is p(1 − 1/α).

Assumptions. Plain SGD. At ρ = 0, a step must contract: q < 1. At ρ = 1, p·μ·c > (p − 1)(1 + r),
which limits the p that are tested. The sharp exponent needs those of `theorems.iterate_limit`.

Symbols. As in `theorems.iterate_limit`, but μ bounds the curvature from below at every θ.

Checked. Truncated moments stay under the envelope B_i at three p; the exact moment does too; B_i
has the stated order; the slope against log(γ/b) is the predicted one; and larger batch growth gives
the faster rate. A schedule that is not a power law has the envelope alone.

Not shown by a pass. Without an exact law, the envelope is only not refuted. It is also loose, so
it catches gross faults alone.

Reference. Glowacki, Kulik and Soulier, arXiv:2605.07184, state the order. The envelope and the
sharp exponent are derived in docs/theory.md.
"""

import math
from functools import partial
from typing import Any, ClassVar

import numpy as np

from theorems import iterate_limit
from theorems.arrays import Floats
from theorems.blas import default_float_errors
from theorems.checks import formula_probes, moment_probes, rate_probes
from theorems.checks.conditions import (
    broken,
    false_claims,
    outside_the_model,
    symbols,
    unmet,
    update_text,
)
from theorems.checks.estimates import normal_interval
from theorems.checks.estimator import Estimator
from theorems.checks.judging import Finding, Probe, not_applicable
from theorems.checks.theorem import Description, Theorem
from theorems.checks.trial import Sampler, Trial
from theorems.errors import InputError, NotApplicable
from theorems.laws.envelope import envelope_at, envelope_pieces
from theorems.model.scenario import Scenario
from theorems.results import Assumption, Estimate, Subject

MAX_ENVELOPE_STEPS = 10**8
_PREDICTED_UP_TO = 10**6  # steps; the envelope visits every one
_CLEAR_OF_2 = 2.25  # p = 2 is tested only if the rate reaches this p, since its condition is strict
_FALLS_TO = 0.99  # of γ/b over the steps of a slope, for there to be one
# The companion run's growth differs by this much, unless its batches would then grow by more than
# this factor; and it has this share of the replicates. Its cost stays in proportion that way.
_CONTRAST, _COMPANION_BATCH, _COMPANION_SHARE, _FEWEST_COMPANIONS = 0.3, 16, 4, 2500


def bound_exponent(p: float) -> float:
    """Of γ_N/b_N, in the paper's bound."""
    return p - 1


def sharp_exponent(p: float, alpha: float) -> float:
    """Of γ_N/b_N, in the true moment."""
    return p * (1 - 1 / alpha)


def powers(scenario: Scenario) -> list[float]:
    """Three p spread over the range in which the theorem gives its rate."""
    alpha, room = scenario.linearisation.noise.alpha, math.inf
    if not outside_the_model(scenario):
        (_, c, rho, r), mu = symbols(scenario), scenario.problem.curvature_range[0]
        if rho == 1:  # pμc > (p − 1)(1 + r), solved for p
            room = 1 / max(1 - mu * c / (1 + r), 1 / _CLEAR_OF_2)
    last = 1 if alpha == 2 and room >= _CLEAR_OF_2 else 0.75
    return [1 + (min(alpha, room) - 1) * share for share in (0.25, 0.5, last)]


@default_float_errors()
def envelope(scenario: Scenario, p: float) -> Floats:
    """B_1..B_N, with E‖θ_i − θ*‖^p ≤ B_i."""
    alpha = scenario.linearisation.noise.alpha
    if not (1 < p < alpha or p == alpha == 2):
        raise NotApplicable(f"moment_bound needs 1 < p < α, but p = {p:g} and α = {alpha:g}")
    THEOREM.require(scenario)
    if scenario.steps > MAX_ENVELOPE_STEPS:
        raise InputError(
            f"the envelope has an entry per step, and stops at {MAX_ENVELOPE_STEPS:.0e}"
        )
    return np.concatenate([bounds for _, bounds in envelope_pieces(scenario, p, [scenario.steps])])


def _last_bounds(scenario: Scenario) -> dict[float, float]:
    return {p: float(envelope_at(scenario, p, [scenario.steps])[0]) for p in powers(scenario)}


def _no_sharp_rate(scenario: Scenario) -> str:
    """Why the slope against log(γ/b) cannot be tested, if it cannot."""
    if reason := unmet(iterate_limit.THEOREM.assumptions(scenario)):
        return reason
    ends = [Estimator(scenario, False).rate_steps[0], scenario.steps]
    levels = scenario.learning_rate.at(ends) / scenario.batch.at(ends)
    return (
        "" if levels[1] < _FALLS_TO * levels[0] else "needs γ/b to fall, but it stays level up to N"
    )


def _sharp_limit(scenario: Scenario) -> Finding:
    """E‖e‖^p falls as the limit's scale to the power p does, and γ/b falls like N^−(r + ρ)."""
    (alpha, _, rho, r), p = symbols(scenario), powers(scenario)[1]
    implied = -p * iterate_limit.THEOREM.exponent(scenario) / (r + rho)
    detail = f"at p = {p:.4g}, from the exponent of the limit of the iterates"
    return formula_probes.near("exponent of γ/b", sharp_exponent(p, alpha), implied, 1e-9, detail)


def _growth_probe(scenario: Scenario) -> Probe[Trial]:
    if reason := unmet(outside_the_model(scenario)):
        return not_applicable("batch growth", reason)
    r = symbols(scenario).r
    more = min(_CONTRAST, round(math.log(_COMPANION_BATCH) / math.log(scenario.steps + 1), 2))
    growth = 0 if r > more / 2 else r + more
    replicates = max(
        min(scenario.replicates, _FEWEST_COMPANIONS), scenario.replicates // _COMPANION_SHARE
    )
    companion = scenario.replace(batch={"growth": growth}, replicates=replicates)
    slow, fast = (scenario, companion) if growth else (companion, scenario)
    if reason := _no_sharp_rate(fast):
        return not_applicable("batch growth", reason)
    iterates = Estimator(slow, False), Estimator(fast, False)
    return Probe("batch growth", partial(rate_probes.growth_speeds_up, *iterates))


class MomentBound(Theorem):
    name = "moment_bound"
    title = "Moment bound"
    statement = (
        "Moments below the tail index shrink with the step size over the batch size. The paper "
        "gives the order; the envelope B, a bound on the moment at every step, is derived here."
    )
    formulas: ClassVar[list[str]] = [
        r"\mathbb{E}\,\|\theta_N-\theta^{\!*}\|^p = O\left((\gamma_N/b_N)^{p-1}\right),"
        r"\quad 1<p<\alpha",
        r"B_i = q_i^p B_{i-1} + 2^{2-p}\gamma_i^p\,b_i^{1-p}\,\mathbb{E}\,\|\zeta\|^p",
    ]

    def assumptions(self, scenario: Scenario) -> list[Assumption]:
        alpha = scenario.linearisation.noise.alpha
        if false := false_claims(scenario):
            return false
        if not scenario.update.is_plain:
            return broken("plain SGD", update_text(scenario))
        if not scenario.problem.has_contraction:
            why = "this problem has none"
            if scenario.sampled:
                why = "a pilot shows one only for a linear gradient with additive noise"
            return broken("a known bound q on how much a step contracts", why)
        _, c, rho, r = (None,) * 4 if outside_the_model(scenario) else symbols(scenario)
        condition = "1 < p ≤ 2" if alpha == 2 else "1 < p < α"
        condition += " and pμc > (p − 1)(1 + r), at ρ = 1" if rho == 1 else ""
        tested = ", ".join(f"{p:.4g}" for p in powers(scenario))
        needed = [
            Assumption(condition=condition, numbers=f"α = {alpha:g}; p = {tested}", holds=True)
        ]
        if rho == 0:
            b = np.array([np.inf]) if r else scenario.batch.at([1])
            q = float(scenario.problem.contraction(np.array([c]), b)[0])
            condition = "a contracting step, q < 1, at ρ = 0"
            needed.append(Assumption(condition=condition, numbers=f"q = {q:.4g}", holds=q < 1))
        return needed

    def predict(self, scenario: Scenario) -> dict[str, Any]:
        alpha, has_order = scenario.linearisation.noise.alpha, not outside_the_model(scenario)
        sharp = iterate_limit.THEOREM.applies(scenario)
        bounds = _last_bounds(scenario) if scenario.steps <= _PREDICTED_UP_TO else {}
        return {
            "moments": [
                {
                    "p": p,
                    "bound_exponent": bound_exponent(p) if has_order else None,
                    "sharp_exponent": sharp_exponent(p, alpha) if sharp else None,
                    "envelope": bounds.get(p),
                }
                for p in powers(scenario)
            ]
        }

    def probes(self, scenario: Scenario, sampler: Sampler) -> list[Probe[Trial]]:
        tested = powers(scenario)
        probes = [
            Probe(
                f"envelope p={p:.4g}",
                partial(moment_probes.under_envelope, scenario, p),
                quiet=p != tested[1],
            )
            for p in tested
        ]
        computed = {}
        if scenario.has_exact_law:
            computed["exact moment"] = lambda _: moment_probes.exact_moment(
                scenario, _last_bounds(scenario)
            )
        if not outside_the_model(scenario):
            exponents = {p: bound_exponent(p) for p in tested}
            computed["order"] = lambda _: moment_probes.order(scenario, exponents)
        if iterate_limit.THEOREM.applies(scenario):
            computed["sharp order"] = lambda _: _sharp_limit(scenario)
        probes += [
            Probe(name, each, Subject.FORMULAS, quiet=True) for name, each in computed.items()
        ]
        if reason := _no_sharp_rate(scenario):
            probes.append(not_applicable("sharp exponent", reason))
        else:
            measure = partial(rate_probes.sharp_exponent, Estimator(scenario, False))
            probes.append(Probe("sharp exponent", measure, quiet=True))
        return [*probes, _growth_probe(scenario)]

    def describe(self, scenario: Scenario, trial: Trial) -> Description:
        if _no_sharp_rate(scenario):
            return [], []
        found = rate_probes.noise_level_slopes(Estimator(scenario, False), trial.paths(scenario))
        p = powers(scenario)[1]
        estimate = Estimate(
            name=f"exponent of γ/b at p = {p:.4g}",
            predicted=sharp_exponent(p, symbols(scenario).alpha),
            observed=p * found.observed,
            interval=normal_interval(p * found.observed, p * found.standard_error),
            note=f"the bound gives {bound_exponent(p):.4g}; "
            f"at this horizon expect {p * found.predicted:.4g}",
        )
        return [estimate], []


THEOREM = MomentBound()
check = THEOREM.check
