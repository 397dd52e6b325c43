"""The step from which a limit law holds, with fewer exact laws: a sweep searches at every point."""

import math
from dataclasses import dataclass, field

from theorems.checks.limit import Limit
from theorems.laws.exact import Direction
from theorems.model.scenario import MAX_STEPS
from theorems.sweeping.points import NEAR_LIMIT

_SETTLED = 10_000  # steps; before this, the start makes the distance erratic
_SMOOTH_BATCH = 30  # when a smaller batch grows by one, the iterate's distance jumps
_SHORTEST_STRIDE, _LONGEST_STRIDE = 3, 10_000  # as ratios of steps


@dataclass(frozen=True)
class _Striding(Limit):
    """Skips a horizon if a later distance is too small for a rise like 1/√N to matter."""

    computed: dict[int, float] = field(default_factory=dict, compare=False)
    skipped: list[int] = field(default_factory=list, compare=False)

    def distance(self, direction: Direction, step: int) -> float:  # type: ignore[override]
        for later, distance in self.computed.items() if self._is_smooth_at(step) else ():
            bound = distance * math.sqrt(later / step)
            if _SHORTEST_STRIDE <= later / step <= _LONGEST_STRIDE and bound <= NEAR_LIMIT:
                self.skipped.append(step)
                return bound
        self.computed[step] = super().distance(direction, step)
        return self.computed[step]

    def _is_smooth_at(self, step: int) -> bool:
        size, last = self.scenario.batch.at([step, MAX_STEPS])
        jumps = not self.estimator.averaged and size < min(last, _SMOOTH_BATCH)
        return step >= _SETTLED and not jumps


def steps_until_limit(limit: Limit, direction: Direction) -> int | None:
    quick = _Striding(limit.estimator, limit.stated, limit.exponent)
    found = quick.steps_until(NEAR_LIMIT, direction)
    # A steeper rise ends the search on a horizon that was skipped, and never seen to be near.
    return limit.steps_until(NEAR_LIMIT, direction) if found in quick.skipped else found
