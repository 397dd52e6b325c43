"""The steps and directions at which a law is looked at."""

import math
from collections.abc import Sequence

import numpy as np

from theorems.laws.exact import Direction
from theorems.sgd.paths import EARLY_STEPS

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
    return f"step {step:,}, {direction_name(direction).removeprefix('the ')}"


def direction_name(direction: Direction) -> str:
    if 1 in direction:
        return f"axis {direction.index(1) + 1}"
    return f"the {'sum' if min(direction) > 0 else 'alternating sum'} of the axes"
