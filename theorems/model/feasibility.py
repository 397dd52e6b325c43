"""Refuses, before any work, a scenario that diverges or could never finish."""

import numpy as np

from theorems.errors import InputError
from theorems.model.scenario import Scenario
from theorems.model.step_grid import step_grid

MAX_DRAWS = 1e12
MIN_REPLICATES = 100
MAX_AMPLIFICATION = 1e6


def _log_amplification(scenario: Scenario) -> float:
    nodes, counts = step_grid(scenario.steps)
    pull = scenario.learning_rate.at(nodes) * scenario.problem.curvature_range[1]
    return float((counts * np.log(np.maximum(pull - 1, 1))).sum())


def require_stability(scenario: Scenario) -> None:
    if _log_amplification(scenario) > np.log(MAX_AMPLIFICATION):
        largest = scenario.problem.curvature_range[1]
        raise InputError(
            f"{scenario.name}: the schedule diverges: learning rate "
            f"{scenario.learning_rate.initial:g} times the largest curvature {largest:.4g} "
            f"exceeds 2, and multiplies errors by over {MAX_AMPLIFICATION:.0e}; "
            "lower learning_rate.initial"
        )


def draws_needed(scenario: Scenario) -> float:
    """Random numbers in one run of all replicates."""
    nodes, counts = step_grid(scenario.steps, scenario.batch)
    samples = float((counts * scenario.batch.at(nodes)).sum())
    return samples * scenario.replicates * scenario.problem.sample_width


def require_feasible(scenario: Scenario) -> None:
    require_stability(scenario)
    if (draws := draws_needed(scenario)) > MAX_DRAWS:
        raise InputError(
            f"{scenario.name}: needs {draws:.2g} random samples, and the limit is {MAX_DRAWS:.0e}; "
            "lower steps, replicates or batch.growth"
        )


def require_testable(scenario: Scenario) -> None:
    """Beyond being feasible, there must be enough replicates, and noise that outweighs rounding."""
    require_feasible(scenario)
    if scenario.replicates < MIN_REPLICATES:
        raise InputError(
            f"{scenario.name}: replicates must be at least {MIN_REPLICATES} for the checks, "
            f"not {scenario.replicates}"
        )
    last_kick = scenario.learning_rate.at(scenario.steps) / scenario.batch.at(scenario.steps) ** 0.5
    reach = np.abs(scenario.initial_error).max() * np.exp(_log_amplification(scenario))
    if reach > 1e11 * last_kick * scenario.noise.scale:
        raise InputError(
            f"{scenario.name}: the start is so far from the minimizer that float64 rounding would "
            "hide the noise; raise noise.scale or move the start"
        )
