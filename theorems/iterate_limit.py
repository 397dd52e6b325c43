"""The stable limit of the iterates.

Statement. w_N·e_N converges in law to Z = −∫₀^∞ exp(−(A − κI)t) dL_t, the stationary law of an
Ornstein–Uhlenbeck process driven by an α-stable Lévy process L. With n_N = b_N/γ_N and
T(a_N) = 1/n_N, the normaliser is w_N = n_N/a_N. Along u, with v_t = exp(−(A − κI)ᵀt)·u,

    u·Z ~ S1(α, β, σ, 0)        σ^α = K ∫ m(v_t) dt        β = −∫ n(v_t) dt / ∫ m(v_t) dt

Assumptions. Power-law schedules, no clipping and no weight decay, and r + ρ > 0. At ρ = 1,
κ = (1 − 1/α)(1 + r)/c and μ > κ; otherwise κ = 0. At ρ = 0 a step must contract, and each integral
is a sum, since time stays discrete. Momentum multiplies c and γ_N by (1 − τ)/(1 − β).

Symbols. c and ρ are `learning_rate.initial` and `.decay`; r is `batch.growth`; α is `noise.alpha`;
A is `problem.jacobian`, and μ the least real part of its eigenvalues. T, m, n and K describe the
gradient noise: see `theorems.model.gradient_noise`.

Checked. The chain of `theorems.checks.limit_theorem`, on u·(θ_N − θ*).

Not shown by a pass. The law of whole paths.

Reference. Glowacki, Kulik and Soulier, arXiv:2605.07184, state the limit and the order of w_N.
The constants and conditions are derived in docs/theory.md.
"""

from functools import lru_cache
from typing import ClassVar

import numpy as np

from theorems.arrays import Floats
from theorems.checks.conditions import (
    broken,
    constant_step_contracts,
    noise_vanishes,
    outside_the_model,
    symbols,
)
from theorems.checks.limit import stable_law
from theorems.checks.limit_theorem import LimitTheorem
from theorems.laws.exact import Direction
from theorems.laws.flow import continuous_flow, discrete_flow, shifted_modes
from theorems.model.scenario import Scenario
from theorems.results import Assumption
from theorems.stable.law import Stable


def drift_shift(scenario: Scenario) -> float:
    """κ: at ρ = 1 the normaliser grows fast enough to offset part of the drift."""
    alpha, c, rho, r = symbols(scenario)
    return (1 - 1 / alpha) * (1 + r) / c if rho == 1 else 0.0


def samples_per_unit_time(scenario: Scenario, N: int) -> Floats:
    """n_N."""
    symbols(scenario)
    return scenario.batch.at([N]) / (scenario.learning_rate.at([N]) * scenario.update.gain)


@lru_cache(maxsize=64)
def stationary_law(scenario: Scenario, u: Direction, kappa: float) -> Stable:
    """The law of u·Z."""
    model, noise = scenario.linearisation, scenario.linearisation.noise
    constant_step = symbols(scenario).rho == 0
    v, dt = discrete_flow(scenario, u) if constant_step else continuous_flow(model, kappa, u)
    m, n = float(noise.m(v) @ dt), float(noise.n(v) @ dt)
    return stable_law(noise, v, sigma_to_alpha=noise.K * m, beta=-n / (m or 1))


class IterateLimit(LimitTheorem):
    name = "iterate_limit"
    title = "Limit of the iterates"
    statement = (
        "The normalised error tends to the stationary law of an Ornstein–Uhlenbeck process driven "
        "by an α-stable Lévy process L. The paper gives the limit and the order of the normaliser; "
        "the constants and conditions are derived here."
    )
    formulas: ClassVar[list[str]] = [
        r"w_N\,(\theta_N-\theta^{\!*})\ \Rightarrow\ -\int_0^\infty e^{-(A-\kappa I)t}\,dL_t",
        r"w_N = n_N/a_N,\quad n_N = b_N/\gamma_N,\quad T(a_N) = 1/n_N",
    ]
    averaged = False
    normaliser_symbol = "w_N"

    def assumptions(self, scenario: Scenario) -> list[Assumption]:
        if failing := outside_the_model(scenario):
            return failing
        needed = [noise_vanishes(scenario), *constant_step_contracts(scenario)]
        if kappa := drift_shift(scenario):
            mu = scenario.linearisation.mu
            needed.append(
                Assumption(
                    condition="μ > κ = (1 − 1/α)(1 + r)/c, at ρ = 1",
                    numbers=f"μ = {mu:.4g} and κ = {kappa:.4g}",
                    holds=round(mu / kappa, 12) > 1,  # so that rounding cannot cross the boundary
                )
            )
            if needed[-1].holds and not shifted_modes(scenario.linearisation, kappa):
                needed += broken("μ far enough above κ to compute the limit", needed[-1].numbers)
        return needed

    def normaliser_at(self, scenario: Scenario, N: int) -> float:
        n = samples_per_unit_time(scenario, N)
        a = scenario.linearisation.noise.solve_T(n, np.ones(1))
        return float(n[0] / a)

    def jumps(self, scenario: Scenario) -> tuple[Floats, Floats]:
        n = samples_per_unit_time(scenario, scenario.steps)
        return n, n / self.normaliser(scenario)

    def law(self, scenario: Scenario, u: Direction, N: int) -> Stable:
        Z = stationary_law(scenario, u, drift_shift(scenario))
        return Stable(Z.alpha, Z.beta, Z.scale / self.normaliser_at(scenario, N))

    def exponent(self, scenario: Scenario) -> float:
        alpha, _, rho, r = symbols(scenario)
        return -(1 - 1 / alpha) * (r + rho)


THEOREM = IterateLimit()
check, normaliser, steps_until = THEOREM.check, THEOREM.normaliser, THEOREM.steps_until
limit_law, exact_law = THEOREM.limit_law, THEOREM.exact_law
