"""What a limit theorem claims about a scenario, as laws that can be evaluated at any step."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theorems.arrays import Floats
from theorems.errors import InputError, NotApplicable
from theorems.inference.laws import Law, kolmogorov_distance
from theorems.laws.exact import Response, law_at
from theorems.model.scenario import MAX_STEPS, Scenario
from theorems.sgd.paths import EARLY_STEPS, Paths
from theorems.stable.law import Stable

Direction = tuple[float, ...]
_MOST_AXES = 10


def directions(dimension: int) -> list[Direction]:
    """The axes, then two that mix them: dependence between coordinates shows only there."""
    axes = np.eye(dimension)[
        np.unique(np.linspace(0, dimension - 1, _MOST_AXES).round().astype(int))
    ]
    mixed = np.array([np.ones(dimension), (-1.0) ** np.arange(dimension)]) / math.sqrt(dimension)
    return [tuple(u.tolist()) for u in (axes if dimension == 1 else [*axes, *mixed])]


def vantage_points(steps: Sequence[int], dimension: int) -> list[tuple[int, Direction]]:
    """Each law costs an inversion: the first axis at every step, and the others at two of them."""
    first, *others = directions(dimension)
    chosen = [step for step in steps if step in (EARLY_STEPS[-1], steps[-1])]
    return [(step, u) for u in others for step in chosen] + [(step, first) for step in steps]


def place(step: int, direction: Direction) -> str:
    if len(direction) == 1:
        return f"step {step:,}"
    if 1 in direction:
        return f"step {step:,}, axis {direction.index(1) + 1}"
    return f"step {step:,}, {'sum' if min(direction) > 0 else 'alternating sum'} of the axes"


def horizon(scenario: Scenario, step: int | None) -> int:
    if step is None:
        return scenario.steps
    if not 1 <= step <= MAX_STEPS or step != int(step):
        raise InputError(f"step must be a whole number from 1 to {MAX_STEPS:.0e}, not {step}")
    return int(step)


def finite_horizon_law(
    scenario: Scenario,
    response: Response,
    direction: ArrayLike | None,
    step: int | None,
    linearised: bool = True,
) -> Law:
    if not (linearised or scenario.problem.has_exact_law):
        raise NotApplicable(
            "an exact law needs a quadratic problem with additive noise; pass linearised=True "
            "for the law of the recursion linearised at the minimizer"
        )
    u = tuple(scenario.direction(direction).tolist())
    return law_at(scenario, response, u, horizon(scenario, step))


@dataclass(frozen=True)
class Claim:
    """`limit(scenario, direction, step)` is the theorem's law, and errors decay as N^`exponent`."""

    scenario: Scenario
    response: Response
    averaged: bool
    limit: Callable[[Scenario, ArrayLike | None, int | None], Stable]
    exponent: float

    @property
    def directions(self) -> list[Direction]:
        return directions(self.scenario.dimension)

    def exact_law(self, direction: Direction, step: int) -> Law:
        return finite_horizon_law(self.scenario, self.response, direction, step)

    def limit_law(self, direction: Direction, step: int) -> Stable:
        return self.limit(self.scenario, direction, step)

    def errors(self, paths: Paths, direction: Direction) -> dict[int, Floats]:
        rows = paths.errors(direction, averaged=self.averaged)
        return dict(zip(paths.checkpoints.tolist(), rows, strict=True))

    @lru_cache(maxsize=256)  # noqa: B019  (claims are small and immutable)
    def distance(self, direction: Direction, step: int) -> float:
        return kolmogorov_distance(self.exact_law(direction, step), self.limit_law(direction, step))

    def steps_until(
        self, distance: float, direction: ArrayLike | None, linearised: bool
    ) -> int | None:
        """The distance need not fall monotonically, so the search comes down from the far end."""
        if not 1e-5 <= distance < 1:
            raise InputError(f"distance must lie in [1e-5, 1), not {distance}")
        finite_horizon_law(self.scenario, self.response, direction, 1000, linearised)
        u = tuple(self.scenario.direction(direction).tolist())
        close = None
        for far in [10**k for k in range(15, 6, -1)] + [
            round(10 ** (k / 2)) for k in range(12, -1, -1)
        ]:
            if self.distance(u, far) > distance:
                break
            close = far
        while close and close > max(1.01 * far, far + 1):
            middle = round(math.sqrt(close * far))
            close, far = (middle, far) if self.distance(u, middle) <= distance else (close, middle)
        return close

    def prediction(self) -> dict[str, Any]:
        steps = self.scenario.steps
        return {
            "exponent": self.exponent,
            "limit_laws": [
                {
                    "direction": list(u),
                    **vars(self.limit_law(u, steps)),
                    "distance": self.distance(u, steps),
                }
                for u in self.directions
            ],
            "steps_until_0.01": self.steps_until(0.01, None, linearised=True),
            "linearised": not self.scenario.problem.has_exact_law,
        }
