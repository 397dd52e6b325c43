"""A computable bound on E‖e_i‖^p, from E‖x + Y‖^p ≤ ‖x‖^p + 2^(2−p)·E‖Y‖^p for centred Y."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from theorems.arrays import Floats
from theorems.laws.recurrence import recur
from theorems.model.scenario import Scenario
from theorems.model.step_grid import step_ranges


@lru_cache(maxsize=16)
def _noise_moment(scenario: Scenario, p: float) -> float:
    """E‖ζ‖^p, in the norm in which a step contracts."""
    stretch = np.linalg.norm(scenario.problem.metric, 2)
    return float(stretch**p * scenario.linearisation.noise.moment(p))


def envelope_terms(scenario: Scenario, p: float, gamma: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The factor and the source in B_i = q_i^p·B_{i−1} + 2^(2−p)·γ_i^p·b_i^(1−p)·E‖ζ‖^p."""
    q = scenario.problem.contraction(gamma, b)
    return q**p, 2 ** (2 - p) * gamma**p * b ** (1 - p) * _noise_moment(scenario, p)


def envelope_pieces(
    scenario: Scenario, p: float, checkpoints: Sequence[int]
) -> Iterator[tuple[int, Floats]]:
    """B_1, B_2, … in pieces, each with its last step."""
    bound = float(np.linalg.norm(scenario.problem.metric @ scenario.initial_error) ** p)
    for steps in step_ranges(checkpoints):
        gamma, b = scenario.learning_rate.at(steps), scenario.batch.at(steps)
        bounds = recur(bound, *envelope_terms(scenario, p, gamma, b))[1:]
        bound = float(bounds[-1])
        yield int(steps[-1]), bounds


def envelope_at(scenario: Scenario, p: float, checkpoints: Sequence[int]) -> Floats:
    pieces = envelope_pieces(scenario, p, checkpoints)
    return np.array([bounds[-1] for step, bounds in pieces if step in checkpoints])
