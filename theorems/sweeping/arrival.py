"""The step from which a limit law holds, found with half the laws of `Limit.steps_until`.

Each distance costs an exact law, and a sweep searches twice at every point. The distance need not
fall monotonically, so this search too comes down from the far end, but it strides past horizons at
which the distance is far too small to matter, and then interpolates instead of bisecting.
"""

import math

from scipy import optimize

from theorems.checks.limit import Limit
from theorems.laws.exact import Direction
from theorems.model.scenario import MAX_STEPS

_STEEPEST = 0.5  # a power of N: a distance that rises faster is taken not to fall back in a stride
_LONGEST_STRIDE = 1e4
_FINE_BELOW = 10**6  # the shortest stride is half a decade from here down, and a decade above
_PRECISION = 0.005  # of the step, relatively
_SMALLEST = 1e-12  # keeps the log of a distance finite


def steps_until(limit: Limit, distance: float, direction: Direction) -> int | None:
    """To about 1%; None if past 10^15."""
    first = max(limit.scenario.average.start, 1) if limit.estimator.averaged else 1
    rooms: dict[int, float] = {}

    def room(step: int) -> float:
        """The log of the allowed distance over the actual one."""
        rooms[step] = math.log(distance / max(limit.distance(direction, step), _SMALLEST))
        return rooms[step]

    close, far = None, MAX_STEPS
    while room(far) >= 0:
        if far == first:
            return first
        shortest = math.sqrt(10) if far <= _FINE_BELOW else 10
        stride = min(max(math.exp(rooms[far] / _STEEPEST), shortest), _LONGEST_STRIDE)
        close, far = far, max(round(far / stride), first)
    if close is None:
        return None
    optimize.brentq(
        lambda log_step: room(min(max(round(math.exp(log_step)), far), close)),
        math.log(far) - _PRECISION,
        math.log(close) + _PRECISION,
        xtol=_PRECISION,
    )
    last_far = max(step for step in rooms if rooms[step] < 0)
    return min(step for step in rooms if step > last_far)
