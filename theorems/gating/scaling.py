"""Changes a scenario's units of gradient and of length, and measures them."""

from typing import Any

import numpy as np

from theorems.arrays import Floats
from theorems.model.scenario import Scenario

_SLOPES = ("hessian", "jacobian", "curvature")  # the settings that a mean gradient grows with
_SETTLING = 50  # steps in which momentum builds up


def _mapped(scenario: Scenario, names: tuple[str, ...], change: Any) -> dict[str, Any]:
    settings = scenario.problem.model_dump()
    return {name: change(np.array(settings[name])) for name in names if name in settings}


def rescaled(scenario: Scenario, gradients: float, lengths: float) -> Scenario:
    """With every gradient, and every distance, that many times as large."""
    problem = _mapped(scenario, _SLOPES, lambda slope: slope * (gradients / lengths))
    moved = scenario.replace(
        start=scenario.initial_point * lengths,
        problem={**problem, "minimizer": scenario.problem.optimum * lengths},
    )
    # Where the inputs multiply the noise, their covariance has scaled it already.
    already = 1 if gradients == lengths else moved.noise_size / scenario.noise_size
    return moved.replace(noise={"scale": scenario.noise.scale * gradients / already})


def resized(scenario: Scenario, dimension: int) -> Scenario:
    """The first so many coordinates of enough independent copies of the problem."""
    copies = -(-dimension // scenario.dimension)

    def vector(values: Floats) -> Floats:
        return np.tile(values, copies)[:dimension]

    def matrix(values: Floats) -> Floats:
        return np.kron(np.eye(copies), values)[:dimension, :dimension]

    problem = _mapped(scenario, _SLOPES[:2], matrix)
    mixing = scenario.noise.mixing
    return scenario.replace(
        start=vector(scenario.initial_point),
        problem={**problem, "minimizer": vector(scenario.problem.optimum)},
        noise={"mixing": mixing and (mixing * copies)[:dimension]},
    )


def rates_of(scenario: Scenario) -> Floats:
    return scenario.learning_rate.at(np.arange(1, scenario.steps + 1))


def stride(scenario: Scenario, gradient: float, theta: float = 0) -> float:
    """The longest move that the update makes at its peak rate, if θ and the gradient stay put."""
    update, rate = scenario.update, float(rates_of(scenario).max())
    point, steady = np.full((1, 1), float(theta)), np.full((1, 1), float(gradient))
    state, longest = update.init(point), 0.0
    for step in range(1, min(scenario.steps, _SETTLING) + 1):
        move, state = update.apply(point, steady, state, rate, step)
        longest = max(longest, abs(move.item()))
    return longest
