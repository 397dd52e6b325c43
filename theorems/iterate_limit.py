"""The stable limit of the iterates.

Statement. w_N·e_N converges in law to Z = −∫₀^∞ exp(−(A − κI)t) dL_t, the stationary law of an
Ornstein–Uhlenbeck process driven by an α-stable Lévy process L. With n_N = b_N/γ_N and
T(a_N) = 1/n_N, the normaliser is w_N = n_N/a_N.

Assumptions. r + ρ > 0. At ρ = 1, κ = (1 − 1/α)(1 + r)/c and μ > κ; otherwise κ = 0. At ρ = 0,
|1 − cλ| < 1 for every eigenvalue, and the integral is a sum, since time stays discrete.

Symbols. c and ρ are `learning_rate.initial` and `.decay`; r is `batch.growth`; α is `noise.alpha`;
A is `problem.jacobian`, with smallest eigenvalue μ; T(x) ~ P(‖gradient noise‖ > x).

Checked. The chain of `theorems.checks.limit_probes`, on u·(θ_N − θ*).

Not shown by a pass. The joint law beyond the directions tested, or the law of whole paths.

Reference. Glowacki, Kulik and Soulier, arXiv:2605.07184, state the limit and the order of w_N.
The constants and conditions are derived in docs/theory.md.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from theorems.checks.claim import Claim, Direction, finite_horizon_law, horizon
from theorems.checks.conditions import constant_step_contracts, noise_vanishes
from theorems.checks.description import describe_limit
from theorems.checks.limit_probes import limit_probes
from theorems.checks.theorem import Theorem
from theorems.inference.laws import Law
from theorems.laws.exact import iterate_response
from theorems.laws.tails import solve_tail, stable_integral
from theorems.model.scenario import MAX_STEPS, Scenario
from theorems.model.step_grid import step_grid
from theorems.results import Assumption
from theorems.stable.law import Stable


def drift_shift(scenario: Scenario) -> float:
    """κ: at ρ = 1 the normaliser grows fast enough to offset part of the drift."""
    if scenario.learning_rate.decay < 1:
        return 0.0
    return (
        (1 - 1 / scenario.noise.alpha)
        * (1 + scenario.batch.growth)
        / scenario.learning_rate.initial
    )


def assumptions(scenario: Scenario) -> list[Assumption]:
    needed = [noise_vanishes(scenario), *constant_step_contracts(scenario)]
    if kappa := drift_shift(scenario):
        mu = float(np.linalg.eigvalsh(scenario.problem.jacobian)[0])
        needed.append(
            Assumption(
                condition="μ > κ = (1 − 1/α)(1 + r)/c, at ρ = 1",
                numbers=f"μ = {mu:.4g} and κ = {kappa:.4g}",
                holds=mu > kappa * (1 + 1e-12),
            )
        )
    return needed


def normaliser(scenario: Scenario, step: int | None = None) -> float:
    """w_N."""
    step = horizon(scenario, step)
    effective = scenario.batch.at([step]) / scenario.learning_rate.at([step])
    return float(effective[0] / solve_tail(scenario, effective, np.ones(1)))


@lru_cache(maxsize=64)
def stationary_law(scenario: Scenario, direction: Direction, kappa: float) -> Stable:
    """The law of u·Z."""
    eigenvalues, basis = np.linalg.eigh(scenario.problem.jacobian)
    if scenario.learning_rate.decay == 0:
        c = scenario.learning_rate.initial
        factors = 1 - c * eigenvalues
        memory = 40 / max(1 - np.abs(factors).max(), 40 / MAX_STEPS)
        nodes, counts = step_grid(int(memory))
        decays, durations = factors ** (nodes[:, None] - 1), c * counts
    else:
        rates, spacing = eigenvalues - kappa, 0.002
        times = np.exp(np.arange(-np.log(rates[-1]) - 25, np.log(40 / rates[0]), spacing))
        decays, durations = np.exp(-np.outer(times, rates)), times * spacing
    return stable_integral(scenario, (decays * (direction @ basis)) @ basis.T, durations)


def limit_law(
    scenario: Scenario, direction: ArrayLike | None = None, step: int | None = None
) -> Stable:
    """The theorem's law for u·(θ_N − θ*), not normalised."""
    THEOREM.require(scenario)
    law = stationary_law(scenario, tuple(scenario.direction(direction)), drift_shift(scenario))
    return Stable(law.alpha, law.beta, law.scale / normaliser(scenario, step))


def exact_law(
    scenario: Scenario,
    direction: ArrayLike | None = None,
    step: int | None = None,
    *,
    linearised: bool = False,
) -> Law:
    """The true law of u·(θ_N − θ*), whether or not the theorem applies."""
    return finite_horizon_law(scenario, iterate_response, direction, step, linearised)


def steps_until(
    scenario: Scenario,
    distance: float = 0.01,
    direction: ArrayLike | None = None,
    *,
    linearised: bool = False,
) -> int | None:
    """The step from which the limit law stays that accurate, to 1%; None if that is past 10^15."""
    THEOREM.require(scenario)
    return claim(scenario).steps_until(distance, direction, linearised)


def claim(scenario: Scenario) -> Claim:
    pace = scenario.batch.growth + scenario.learning_rate.decay
    exponent = -(1 - 1 / scenario.noise.alpha) * pace
    return Claim(scenario, iterate_response, False, limit_law, exponent)


THEOREM = Theorem(
    name="iterate_limit",
    title="Limit of the iterates",
    statement="The normalised error tends to the stationary law of an Ornstein–Uhlenbeck process "
    "driven by an α-stable Lévy process L. The paper gives the limit and the order of the "
    "normaliser; the constants and conditions are derived here.",
    formulas=[
        r"w_N\,(\theta_N-\theta^{\!*})\ \Rightarrow\ -\int_0^\infty e^{-(A-\kappa I)t}\,dL_t",
        r"w_N = n_N/a_N,\quad n_N = b_N/\gamma_N,\quad T(a_N) = 1/n_N",
    ],
    assumptions=assumptions,
    predict=lambda scenario: {"w_N": normaliser(scenario), **claim(scenario).prediction()},
    probes=lambda scenario: limit_probes(claim(scenario)),
    describe=lambda scenario, trial: describe_limit(claim(scenario), trial),
)
check = THEOREM.check
