"""Assumptions that more than one theorem makes."""

import numpy as np

from theorems.model.scenario import Scenario
from theorems.results import Assumption


def noise_vanishes(scenario: Scenario) -> Assumption:
    rho, r = scenario.learning_rate.decay, scenario.batch.growth
    return Assumption(
        condition="r + ρ > 0 (a decaying step or growing batches)",
        numbers=f"r = {r:g} and ρ = {rho:g}",
        holds=r + rho > 0,
    )


def constant_step_contracts(scenario: Scenario) -> list[Assumption]:
    if scenario.learning_rate.decay > 0:
        return []
    c, eigenvalues = scenario.learning_rate.initial, np.linalg.eigvalsh(scenario.problem.jacobian)
    largest = float(np.abs(1 - c * eigenvalues).max())
    return [
        Assumption(
            condition="|1 − cλ| < 1 for every eigenvalue, at ρ = 0",
            numbers=f"c = {c:g} and max |1 − cλ| = {largest:.4g}",
            holds=largest < 1,
        )
    ]
