"""A computable bound on E‖e_i‖^p, from E‖x + Y‖^p ≤ ‖x‖^p + 2^(2−p)·E‖Y‖^p for centred Y."""

from collections.abc import Iterator, Sequence

import numpy as np

from theorems.arrays import Floats
from theorems.laws.recurrence import recur
from theorems.model.scenario import Scenario
from theorems.model.step_grid import step_ranges


def envelope_pieces(
    scenario: Scenario, p: float, checkpoints: Sequence[int]
) -> Iterator[tuple[int, Floats]]:
    """B_i = q_i^p·B_{i−1} + 2^(2−p)·γ_i^p·b_i^(1−p)·E‖ζ‖^p, in pieces, each with its last step."""
    problem = scenario.problem
    source = 2 ** (2 - p) * problem.noise_moment(scenario.noise, p)
    bound = float(np.linalg.norm(scenario.initial_error) ** p)
    for steps in step_ranges(checkpoints):
        rates, batches = scenario.learning_rate.at(steps), scenario.batch.at(steps)
        offsets = source * rates**p * batches ** (1 - p)
        bounds = recur(bound, problem.contraction(rates, batches) ** p, offsets)[1:]
        bound = float(bounds[-1])
        yield int(steps[-1]), bounds


def envelope_at(scenario: Scenario, p: float, checkpoints: Sequence[int]) -> Floats:
    pieces = envelope_pieces(scenario, p, checkpoints)
    return np.array([bounds[-1] for step, bounds in pieces if step in checkpoints])
