"""The tail of the gradient noise, and the stable laws that its sums tend to."""

import math

import numpy as np
from scipy import optimize

from theorems.arrays import Floats
from theorems.model.scenario import Scenario
from theorems.stable.law import Stable, tail_constant


def _tail_mass(scenario: Scenario) -> float:
    noise = scenario.noise
    # With finite variance the convention is T(x) = x^−2, whatever the scale.
    return noise.scale**-2 if noise.alpha == 2 else scenario.problem.tail_mass(noise.alpha)


def solve_tail(scenario: Scenario, counts: Floats, spreads: Floats) -> float:
    """The x for which Σ counts·T(x·spreads) = 1, where T(x) ~ P(‖ζ‖ > x)."""
    noise = scenario.noise
    log_counts, shifts = np.log(counts * _tail_mass(scenario)), np.log(spreads)

    def log_total(log_x: float) -> float:
        terms = log_counts + noise.log_tail(log_x + shifts)
        return float(terms.max() + np.log(np.exp(terms - terms.max()).sum()))

    return noise.scale * math.exp(optimize.brentq(log_total, -400, 400, xtol=1e-13))


def stable_integral(scenario: Scenario, vectors: Floats, durations: Floats) -> Stable:
    """The law of −Σ_j v_j·(an increment of the noise's stable Lévy process over durations[j])."""
    noise, problem = scenario.noise, scenario.problem
    summand, weights = problem.summand(noise), problem.noise_weights(vectors)
    shares = durations[:, None] * np.abs(weights) ** noise.alpha
    skew = -summand.skew * float((shares * np.sign(weights)).sum() / shares.sum())
    far = np.array([300.0])
    tail_ratio = math.exp((summand.log_tail(far) - noise.log_tail(far))[0])
    constant = 0.5 if noise.alpha == 2 else tail_constant(noise.alpha)
    mass = constant * tail_ratio * shares.sum() / _tail_mass(scenario)
    return Stable(noise.alpha, np.clip(skew, -1, 1), mass ** (1 / noise.alpha))
