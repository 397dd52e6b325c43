"""The step from which a limit law holds, with fewer exact laws: a sweep searches at every point."""

import math
from dataclasses import dataclass, field

from theorems.checks.limit import Limit
from theorems.laws.exact import Direction
from theorems.sweeping.points import NEAR_LIMIT

# Over shorter strides the jumps of the batch size show, and over longer ones rounding does.
_SHORTEST_STRIDE, _LONGEST_STRIDE = 3, 10_000


@dataclass(frozen=True)
class _Striding(Limit):
    """Spares the search those horizons at which a later one shows the distance to be far too small.

    Going back from there, a distance that rises faster than 1/√N is taken not to fall again.
    """

    computed: dict[int, float] = field(default_factory=dict, compare=False)

    def distance(self, direction: Direction, step: int) -> float:  # type: ignore[override]
        for later, distance in self.computed.items():
            bound = distance * math.sqrt(later / step)
            if _SHORTEST_STRIDE <= later / step <= _LONGEST_STRIDE and bound <= NEAR_LIMIT:
                return bound
        self.computed[step] = super().distance(direction, step)
        return self.computed[step]


def steps_until_limit(limit: Limit, direction: Direction) -> int | None:
    return _Striding(limit.estimator, limit.stated, limit.exponent).steps_until(
        NEAR_LIMIT, direction
    )
