"""The stable limit of the Polyak averages.

Statement. (e_s + … + e_N)/c_N converges in law to −A⁻¹L_1, for the α-stable Lévy process L of the
gradient noise, where c_N solves Σ_{s ≤ i ≤ N} b_i·T(c_N·b_i) = 1. Along u, with v = A⁻ᵀu,

    u·limit ~ S1(α, β, σ, 0)        σ^α = K·m(v)        β = −n(v)/m(v)

Assumptions. Power-law schedules, no clipping and no weight decay, and a uniform average. ρ < 1,
r + ρ > 0 and r(α − 1) < 1. At ρ = 0 a step must contract. A nonlinear mean gradient also needs
αρ + r(α − 1) > 1, or single jumps leave its linear region. Momentum changes nothing.

Symbols. As in `theorems.iterate_limit`; s is `average.start`.

Checked. The chain of `theorems.checks.limit_theorem`, on u·(mean(θ_s..θ_N) − θ*).

Not shown by a pass. The joint law of the iterate with the average.

Reference. Glowacki, Kulik and Soulier, arXiv:2605.07184, state the limit and the order of c_N.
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
from theorems.model.scenario import Scenario
from theorems.results import Assumption
from theorems.stable.law import Stable


@lru_cache(maxsize=64)
def averaged_batches(scenario: Scenario, N: int) -> tuple[Floats, Floats]:
    """The sizes b of the batches of steps s..N, and how many steps have each."""
    symbols(scenario)
    nodes, counts = scenario.step_grid(N)
    averaged = nodes >= min(scenario.average.start, N)
    b, which = np.unique(scenario.batch.at(nodes[averaged]), return_inverse=True)
    return b, np.bincount(which, counts[averaged]).astype(float)


@lru_cache(maxsize=64)
def _c_N(scenario: Scenario, N: int) -> float:
    b, steps = averaged_batches(scenario, N)
    return scenario.linearisation.noise.solve_T(steps * b, b)


class AverageLimit(LimitTheorem):
    name = "average_limit"
    title = "Limit of the averages"
    statement = (
        "The normalised sum of the errors tends to an α-stable law that does not depend on the "
        "learning rate. The paper gives the limit and the order of the normaliser; the constants "
        "and conditions are derived here."
    )
    formulas: ClassVar[list[str]] = [
        r"c_N^{-1}\sum_{i\leq N}(\theta_i-\theta^{\!*})\ \Rightarrow\ -A^{-1}L_1",
        r"\sum_{i\leq N} b_i\,T(c_N\,b_i) = 1",
    ]
    averaged = True
    normaliser_symbol = "c_N"

    def assumptions(self, scenario: Scenario) -> list[Assumption]:
        failing, average = outside_the_model(scenario), scenario.average
        if average.decay is not None:
            failing += broken("a uniform average", f"it is exponential, with decay {average.decay}")
        if average.start > scenario.steps:
            numbers = f"it starts at step {average.start:,} of {scenario.steps:,}"
            failing += broken("an average that starts within the run", numbers)
        if failing:
            return failing
        alpha, _, rho, r = symbols(scenario)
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

    def normaliser_at(self, scenario: Scenario, N: int) -> float:
        return _c_N(scenario, N)

    def jumps(self, scenario: Scenario) -> tuple[Floats, Floats]:
        b, steps = averaged_batches(scenario, scenario.steps)
        return steps * b, self.normaliser(scenario) * b

    def law(self, scenario: Scenario, u: Direction, N: int) -> Stable:
        A, noise = scenario.linearisation.A, scenario.linearisation.noise
        v = np.linalg.solve(A.T, u)[None]
        m, n = float(noise.m(v)[0]), float(noise.n(v)[0])
        total = stable_law(noise, v, sigma_to_alpha=noise.K * m, beta=-n / (m or 1))
        terms = N - min(scenario.average.start, N) + 1
        return Stable(
            total.alpha, total.beta, total.scale * self.normaliser_at(scenario, N) / terms
        )

    def exponent(self, scenario: Scenario) -> float:
        alpha, _, _, r = symbols(scenario)
        return -(1 - 1 / alpha) * (1 + r)


THEOREM = AverageLimit()
check, normaliser, steps_until = THEOREM.check, THEOREM.normaliser, THEOREM.steps_until
limit_law, exact_law = THEOREM.limit_law, THEOREM.exact_law
