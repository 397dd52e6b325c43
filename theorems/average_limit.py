"""The stable limit of the Polyak averages.

Statement. (e_1 + … + e_N)/c_N converges in law to −A⁻¹L_1, for the α-stable Lévy process L of the
gradient noise, where c_N solves Σ_i b_i·T(c_N·b_i) = 1.

Assumptions. ρ < 1, r + ρ > 0 and r(α − 1) < 1. At ρ = 0, |1 − cλ| < 1 for every eigenvalue.
A nonlinear mean gradient also needs αρ + r(α − 1) > 1, or single jumps leave its linear region.

Symbols. As in `theorems.iterate_limit`.

Checked. The chain of `theorems.checks.limit_probes`, on u·(mean(θ_1..θ_N) − θ*).

Not shown by a pass. The joint law beyond the directions tested, or of the iterate with the average.

Reference. Glowacki, Kulik and Soulier, arXiv:2605.07184, state the limit and the order of c_N.
The constants and conditions are derived in docs/theory.md.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from theorems.checks.claim import Claim, finite_horizon_law, horizon
from theorems.checks.conditions import constant_step_contracts, noise_vanishes
from theorems.checks.description import describe_limit
from theorems.checks.limit_probes import limit_probes
from theorems.checks.theorem import Theorem
from theorems.inference.laws import Law
from theorems.laws.exact import average_response
from theorems.laws.tails import solve_tail, stable_integral
from theorems.model.scenario import Scenario
from theorems.model.step_grid import step_grid
from theorems.results import Assumption
from theorems.stable.law import Stable


def assumptions(scenario: Scenario) -> list[Assumption]:
    alpha, rho, r = scenario.noise.alpha, scenario.learning_rate.decay, scenario.batch.growth
    # Rounded, so that a boundary such as 5·(1.2 − 1) = 1 is not crossed by float error.
    thinning, jumps = round(r * (alpha - 1), 12), round(alpha * rho + r * (alpha - 1), 12)
    needed = [
        Assumption(condition="ρ < 1", numbers=f"ρ = {rho:g}", holds=rho < 1),
        noise_vanishes(scenario),
        Assumption(
            condition="r(α − 1) < 1", numbers=f"r(α − 1) = {thinning:.4g}", holds=thinning < 1
        ),
        *constant_step_contracts(scenario),
    ]
    if not scenario.problem.linear_drift:
        needed.append(
            Assumption(
                condition="αρ + r(α − 1) > 1, for a nonlinear gradient",
                numbers=f"αρ + r(α − 1) = {jumps:.4g}",
                holds=jumps > 1,
            )
        )
    return needed


@lru_cache(maxsize=64)
def normaliser(scenario: Scenario, step: int | None = None) -> float:
    """c_N."""
    nodes, counts = step_grid(horizon(scenario, step), scenario.batch)
    sizes, which = np.unique(scenario.batch.at(nodes), return_inverse=True)
    return solve_tail(scenario, np.bincount(which, counts) * sizes, sizes)


def limit_law(
    scenario: Scenario, direction: ArrayLike | None = None, step: int | None = None
) -> Stable:
    """The theorem's law for u·(mean(θ_1..θ_N) − θ*), not normalised."""
    THEOREM.require(scenario)
    vector = np.linalg.solve(scenario.problem.jacobian, scenario.direction(direction))
    law, step = stable_integral(scenario, vector[None], np.ones(1)), horizon(scenario, step)
    return Stable(law.alpha, law.beta, law.scale * normaliser(scenario, step) / step)


def exact_law(
    scenario: Scenario,
    direction: ArrayLike | None = None,
    step: int | None = None,
    *,
    linearised: bool = False,
) -> Law:
    """The true law of u·(mean(θ_1..θ_N) − θ*), whether or not the theorem applies."""
    return finite_horizon_law(scenario, average_response, direction, step, linearised)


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
    exponent = -(1 - 1 / scenario.noise.alpha) * (1 + scenario.batch.growth)
    return Claim(scenario, average_response, True, limit_law, exponent)


THEOREM = Theorem(
    name="average_limit",
    title="Limit of the averages",
    statement="The normalised sum of the errors tends to an α-stable law that does not depend on "
    "the learning rate. The paper gives the limit and the order of the normaliser; the constants "
    "and conditions are derived here.",
    formulas=[
        r"c_N^{-1}\sum_{i\leq N}(\theta_i-\theta^{\!*})\ \Rightarrow\ -A^{-1}L_1",
        r"\sum_{i\leq N} b_i\,T(c_N\,b_i) = 1",
    ],
    assumptions=assumptions,
    predict=lambda scenario: {"c_N": normaliser(scenario), **claim(scenario).prediction()},
    probes=lambda scenario: limit_probes(claim(scenario)),
    describe=lambda scenario, trial: describe_limit(claim(scenario), trial),
)
check = THEOREM.check
