"""Refuses, before any work, a scenario that diverges or could never finish."""

import numpy as np

from theorems.errors import InputError
from theorems.model.scenario import Scenario

MAX_DRAWS = 1e12
MIN_REPLICATES = 100
MAX_AMPLIFICATION = 1e6
_FORGOTTEN = 1e3  # a log contraction past which nothing is left; it keeps the sums finite
_MOST_REACH = 1e11  # noise scales from the minimizer; float64 keeps five digits of the noise there


def _log_amplification(scenario: Scenario) -> float:
    """Of the steps that expand. Clipped and adaptive steps are bounded, so they count as none."""
    eigenvalues = scenario.linearisation.eigenvalues
    if not scenario.update.is_linear:
        return 0.0
    if np.isrealobj(eigenvalues):
        eigenvalues = eigenvalues.max(keepdims=True)
    if not scenario.problem.linear_drift:
        eigenvalues = np.append(eigenvalues, scenario.problem.curvature_range[1])
    nodes, counts = scenario.step_grid()
    rates = scenario.learning_rate.at(nodes)
    falls = scenario.learning_rate.length is None  # then the first step expands if any does
    if falls and scenario.update.log_growth(rates[:1], eigenvalues)[0] <= 0:
        return 0.0
    growth = np.maximum(scenario.update.log_growth(rates, eigenvalues), -_FORGOTTEN)
    # The largest growth over any stretch of steps.
    levels = np.append(0, np.cumsum(np.maximum(counts * growth, -_FORGOTTEN)))
    return float((levels - np.minimum.accumulate(levels)).max())


def overshoots(scenario: Scenario) -> bool:
    return bool(_log_amplification(scenario) > np.log(MAX_AMPLIFICATION))


def require_stability(scenario: Scenario) -> None:
    if overshoots(scenario):
        rate = scenario.learning_rate.at(scenario.step_grid()[0]).max()
        curvature = max(
            scenario.problem.curvature_range[1], np.abs(scenario.linearisation.eigenvalues).max()
        )
        raise InputError(
            f"{scenario.name}: the schedule diverges: at a learning rate of {rate:g} and a "
            f"curvature of {curvature:.4g}, the steps overshoot and multiply errors by over "
            f"{MAX_AMPLIFICATION:.0e}; lower the learning rate"
        )


def draws_needed(scenario: Scenario) -> float:
    """Random numbers in one run of all replicates."""
    nodes, counts = scenario.step_grid()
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
    nodes = scenario.step_grid()[0]
    kicks = scenario.learning_rate.at(nodes) / scenario.batch.at(nodes) ** 0.5
    # A listed rate may fall to zero, but the noise of the earlier steps stays.
    kick = kicks.max() if scenario.learning_rate.length else kicks[-1]
    reach = np.abs(scenario.initial_error).max() * np.exp(_log_amplification(scenario))
    if scenario.problem.kernel is None or (scenario.update.is_linear and scenario.update.shrinks):
        reach += np.abs(scenario.problem.optimum).max()  # these work on θ, not on the error
    if reach > _MOST_REACH * kick * scenario.problem.noise_scale(scenario.noise):
        raise InputError(
            f"{scenario.name}: the start or the minimizer is so far out that float64 rounding "
            "would hide the noise; raise noise.scale, or move them"
        )
