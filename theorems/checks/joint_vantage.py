"""Where a joint law is looked at: one plane all the way round, and vectors that tie other axes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np

from theorems.arrays import Floats
from theorems.checks.vantage import directions
from theorems.errors import NotApplicable
from theorems.laws.exact import Direction
from theorems.laws.joint import FAN
from theorems.results import Axis

QUARTILES = [0.25, 0.75]
ANGLE = Axis(label="angle in degrees, after standardising")
_EVERY_PAIR_UP_TO = 5  # dimensions; past that, each watched axis is paired with the next
_GENERIC_DIRECTIONS = 6
_NARROWEST = 0.1  # of its axes' spread; a narrower direction would magnify their rounding


@dataclass(frozen=True)
class JointVantage:
    """`spread(u)` is half the interquartile range of u·error. Each vector is scaled by its own."""

    dimension: int
    spread: Callable[[Direction], float]

    @cached_property
    def _spreads(self) -> dict[Direction, float]:
        return {u: self.spread(u) for u in directions(self.dimension)}

    @cached_property
    def _watched(self) -> dict[int, float]:
        return {u.index(1): spread for u, spread in self._spreads.items() if 1 in u}

    @cached_property
    def units(self) -> Floats:
        """Each axis's spread, or the largest spread if it is not watched or has no noise."""
        if not (largest := max(self._spreads.values())):
            raise NotApplicable("the errors have no spread at the last step")
        return np.array([self._watched.get(k) or largest for k in range(self.dimension)])

    @cached_property
    def axes(self) -> list[int]:
        """Those of the plane: the first two that are watched, with noise if they can be."""
        return sorted(sorted(self._watched, key=lambda k: not self._watched[k])[:2])

    @property
    def plane_name(self) -> str:
        return f"axes {self.axes[0] + 1} and {self.axes[1] + 1}"

    @cached_property
    def plane(self) -> Floats:
        """Two vectors near its axes, whose diagonals have a spread of 1 however the axes agree."""
        rising, falling = self._diagonals(*self.axes)
        return np.array([rising + falling, rising - falling]) / math.sqrt(2)

    @property
    def fan(self) -> Floats:
        return np.asarray(FAN @ self.plane)

    @property
    def vectors(self) -> Floats:
        return np.vstack([self.fan, *self.others.values()])

    @cached_property
    def others(self) -> dict[str, Floats]:
        """Vectors outside the plane, by name."""
        if self.dimension == 2:
            return {}
        every_pair = self.dimension <= _EVERY_PAIR_UP_TO
        found = {
            f"the {name} of axes {j + 1} and {k + 1}": u
            for j, k in (combinations(self._watched, 2) if every_pair else pairwise(self._watched))
            if [j, k] != self.axes
            for name, u in zip(("sum", "difference"), self._diagonals(j, k), strict=True)
        }
        # Two different laws agree along few directions, so any fixed generic ones will do.
        generic = np.random.default_rng(0).standard_normal((_GENERIC_DIRECTIONS, self.dimension))
        return found | {f"mix {n + 1} of all axes": self._scaled(g) for n, g in enumerate(generic)}

    def _diagonals(self, j: int, k: int) -> list[Floats]:
        first, second = np.eye(self.dimension)[[j, k]]
        return [self._scaled(first + second), self._scaled(first - second)]

    def _scaled(self, weights: Floats) -> Floats:
        u = weights / np.linalg.norm(weights) / self.units
        return np.asarray(u / max(self.spread(tuple(u.tolist())), _NARROWEST))
