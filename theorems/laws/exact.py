"""The iterate and the average at a finite horizon, as weighted sums of the noise.

With Φ_i = (I − γ_N A)…(I − γ_{i+1} A), e_N = Φ_0 e_0 − Σ_i γ_i Φ_i · (mean noise of batch i).
A factor can be zero or negative, so nothing here divides by one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import TypeAlias

import numpy as np

from theorems.algorithm.schedules import LearningRate
from theorems.arrays import Booleans, Floats
from theorems.errors import InputError
from theorems.laws.recurrence import recur
from theorems.model.feasibility import require_stability
from theorems.model.scenario import Scenario
from theorems.model.step_grid import step_grid
from theorems.stable.inversion import InvertedLaw
from theorems.stable.law import Stable
from theorems.stable.sums import WeightedSum

EXACT_START_UP_TO = 10**6

# (schedule, steps of the grid, one eigenvalue) to the weight of each step's mean noise
Response: TypeAlias = Callable[[LearningRate, Floats, float], Floats]


def _log_factor(pull: Floats) -> Floats:
    """log|1 − pull|."""
    with np.errstate(divide="ignore"):
        return np.log1p(np.where(pull < 1, -pull, pull - 2))


def _power(log_size: Floats, negative: Booleans, exponent: Floats) -> Floats:
    return np.exp(exponent * log_size) * np.where(negative, 1 - 2 * (exponent % 2), 1)


def iterate_response(schedule: LearningRate, nodes: Floats, eigenvalue: float) -> Floats:
    """γ_i Φ_i."""
    pull = schedule.at((nodes[:-1] + 1 + nodes[1:]) / 2) * eigenvalue
    factors = _power(_log_factor(pull), pull > 1, np.diff(nodes))
    return np.asarray(schedule.at(nodes) * np.append(np.cumprod(factors[::-1])[::-1], 1))


def average_response(schedule: LearningRate, nodes: Floats, eigenvalue: float) -> Floats:
    """(γ_i/N) Σ_{k ≥ i} Π_{i < j ≤ k} (1 − γ_j λ).

    The recurrence runs on this product with γ_i, which is nearly constant across a block.
    """
    gaps, middle = np.diff(nodes), (nodes[:-1] + nodes[1:] - 1) / 2
    pull = schedule.at(middle + 1) * eigenvalue
    log_size = _log_factor(pull) + schedule.decay * np.log1p(1 / middle)
    factors = _power(log_size, pull > 1, gaps)
    with np.errstate(invalid="ignore"):
        rising = np.where(log_size == 0, gaps, np.expm1(gaps * log_size) / np.expm1(log_size))
    geometric = np.where(pull > 1, (1 - factors) / (1 + np.exp(log_size)), rising)
    offsets = schedule.at(middle) * geometric
    backwards = recur(float(schedule.at(nodes[-1])), factors[::-1].copy(), offsets[::-1].copy())
    return np.asarray(backwards[::-1] / nodes[-1])


@dataclass(frozen=True)
class LateAverage:
    """The response of the mean of θ_first..θ_N, on a grid that holds every step."""

    first: int

    def __call__(self, schedule: LearningRate, nodes: Floats, eigenvalue: float) -> Floats:
        total = average_response(schedule, nodes, eigenvalue) * nodes[-1]
        if skipped := self.first - 1:
            total[:skipped] -= average_response(schedule, nodes[:skipped], eigenvalue) * skipped
        return np.asarray(total / (nodes[-1] - skipped))


@lru_cache(maxsize=256)
def _first_gain(schedule: LearningRate, response: Response, step: int, eigenvalue: float) -> float:
    """From every step: a far start can magnify the grid's relative error beyond the noise."""
    return float(response(schedule, np.arange(1.0, step + 1), eigenvalue)[0])


def require_resolved_start(scenario: Scenario) -> None:
    """Refuse the long runs in which that error could be mistaken for a fault."""
    if scenario.steps <= EXACT_START_UP_TO:
        return
    for axis, response in product(np.eye(scenario.dimension), (iterate_response, average_response)):
        total = noise_sum(scenario, response, tuple(axis), EXACT_START_UP_TO)
        if abs(total.loc) > 30 * np.ptp(total.law.ppf([0.25, 0.75])):
            raise InputError(
                f"{scenario.name}: after {EXACT_START_UP_TO:,} steps the start still outweighs the "
                "noise, which is past the exact law's accuracy; lower steps, or start nearer"
            )


@lru_cache(maxsize=256)
def law_at(
    scenario: Scenario, response: Response, direction: tuple[float, ...], step: int
) -> Stable | InvertedLaw:
    return noise_sum(scenario, response, direction, step).law


def noise_sum(
    scenario: Scenario, response: Response, direction: tuple[float, ...], step: int
) -> WeightedSum:
    """u·(the iterate or the average at `step`, less θ*), for the recursion linearised at θ*."""
    require_stability(scenario.replace(steps=step))
    problem, schedule = scenario.problem, scenario.learning_rate
    nodes, counts = step_grid(step, scenario.batch)
    eigenvalues, basis = np.linalg.eigh(problem.jacobian)
    gains = np.array([response(schedule, nodes, value) for value in eigenvalues]).T
    firsts = gains[0].copy()
    if len(nodes) < step <= min(scenario.steps, EXACT_START_UP_TO) and scenario.initial_error.any():
        firsts = np.array([_first_gain(schedule, response, step, value) for value in eigenvalues])
    along = np.array(direction) @ basis
    gains *= along
    # The start passes through the first step's factor, and then fares as that step's noise does.
    carried = along * firsts * (1 - schedule.initial * eigenvalues) / schedule.initial
    batches = scenario.batch.at(nodes)
    weights = problem.noise_weights(-gains @ basis.T) * (scenario.noise.scale / batches[:, None])
    return WeightedSum(
        problem.summand(scenario.noise),
        weights.ravel(),
        np.repeat(counts * batches, weights.shape[1]),
        loc=float(carried @ (scenario.initial_error @ basis)),
    )
