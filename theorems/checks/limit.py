"""What a limit theorem says of one scenario, as laws that can be evaluated at any step."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from theorems.algorithm.schedules import Batch
from theorems.arrays import Floats
from theorems.checks.conditions import FAR_HORIZONS, require_known
from theorems.checks.estimator import Estimator
from theorems.checks.pilot_error import PilotError, variants_of
from theorems.errors import NotApplicable
from theorems.inference.estimated import pilot_radius
from theorems.inference.laws import kolmogorov_distance
from theorems.laws.exact import Direction
from theorems.model.feasibility import overshoots
from theorems.model.gradient_noise import GradientNoise
from theorems.model.scenario import Scenario
from theorems.stable.law import Stable

# Every decade from 10^15 down, and every half decade from 10^6.
_LADDER = [10**k for k in range(15, 6, -1)] + [round(10 ** (k / 2)) for k in range(12, -1, -1)]
_JUMP = 0.25  # over the batch size: the most that one more sample in a batch moves the limit's cdf
_PRECISION = 1.01  # of the step that `steps_until` finds


def stable_law(noise: GradientNoise, v: Floats, sigma_to_alpha: float, beta: float) -> Stable:
    """S1(α, β, σ, 0), for a limit that is built from the vectors v."""
    if not noise.reaches(v):
        raise NotApplicable("the limit is degenerate: the noise does not reach this direction")
    return Stable(noise.alpha, min(max(beta, -1), 1), sigma_to_alpha ** (1 / noise.alpha))


@dataclass(frozen=True)
class Limit:
    """`stated(scenario, u, N)` is the theorem's law, whose scale falls like N^`exponent`."""

    estimator: Estimator
    stated: Callable[[Scenario, Direction, int], Stable]
    exponent: float
    applies: Callable[[Scenario], bool] = lambda _: True

    @property
    def scenario(self) -> Scenario:
        return self.estimator.scenario

    @cached_property
    def directions(self) -> list[Direction]:
        """Those along which the limit is not degenerate."""
        found = []
        for u in self.estimator.directions:
            with suppress(NotApplicable):
                self.law(u, self.scenario.steps)
                found.append(u)
        return found

    def law(self, direction: Direction, step: int) -> Stable:
        return self.stated(self.scenario, direction, step)

    @lru_cache(maxsize=64)  # noqa: B019
    def overshoots_by(self, step: int) -> bool:
        """A run that is safe may, if continued, magnify errors too much to have an exact law."""
        return overshoots(self.scenario.replace(steps=step))

    @lru_cache(maxsize=512)  # noqa: B019  (limits are small and immutable)
    def distance(self, direction: Direction, step: int) -> float:
        if self.overshoots_by(step):
            return 1.0
        exact = self.estimator.exact_law(direction, step)
        return kolmogorov_distance(exact, self.law(direction, step))

    @cached_property
    def variants(self) -> list[Scenario]:
        """Those of a sampled problem that the theorem applies to."""
        return list(filter(self.applies, variants_of(self.scenario)))

    @lru_cache(maxsize=32)  # noqa: B019
    def pilot_error(self, u: Direction) -> PilotError:
        """At the last step."""
        steps = self.scenario.steps
        return PilotError.of(self.scenario, self.variants, u, lambda s: self.stated(s, u, steps))

    @property
    def largest_pilot_error(self) -> float:
        """As a KS distance. It is zero for a known problem."""
        if not self.scenario.sampled:
            return 0.0
        return max(self.pilot_error(u).distance for u in self.directions)

    def largest_distance(self, step: int) -> float:
        return max(self.distance(u, step) for u in self.directions)

    def steps_until(self, distance: float, direction: Direction) -> int | None:
        """The distance need not fall monotonically, so the search comes down from the far end."""
        require_known(self.scenario, FAR_HORIZONS)
        first = max(self.scenario.average.start, 1) if self.estimator.averaged else 1
        close = None
        for far in [step for step in _LADDER if step > first] + [first]:
            if not self._stays_within(distance, direction, far):
                break
            close = far
        while close and close > max(_PRECISION * far, far + 1):
            middle = round(math.sqrt(close * far))
            near = self._stays_within(distance, direction, middle)
            close, far = (middle, far) if near else (close, middle)
        return close

    def _stays_within(self, distance: float, direction: Direction, step: int) -> bool:
        """When the batch next grows by one, w_N jumps and the iterate's law does not."""
        batch, room = self.scenario.batch, distance - self.distance(direction, step)
        if room < 0 or self.estimator.averaged or not (isinstance(batch, Batch) and batch.growth):
            return room >= 0
        size = float(batch.at(step))
        jump = float(batch.last_step_within(size)) + 1
        if room > _JUMP / size or jump > _LADDER[0]:
            return True
        return self.distance(direction, int(jump)) <= distance

    def prediction(self) -> dict[str, Any]:
        found = {"exponent": self.exponent, "limit_laws": list(map(self._entry, self.directions))}
        if not self.scenario.sampled:
            found["steps_until_0.01"] = self.steps_until(0.01, self.directions[0])
        return {**found, "linearised": not self.scenario.has_exact_law}

    def _entry(self, u: Direction) -> dict[str, Any]:
        steps = self.scenario.steps
        law, distance = self.law(u, steps), self.distance(u, steps)
        entry = {"direction": list(u), **vars(law), "distance": distance}
        if not self.scenario.sampled:
            return entry
        error, linearised = self.pilot_error(u), self.estimator.exact_law(u, steps)
        doubt = min(error.distance + pilot_radius(linearised, 0.05), 1.0)
        return {**entry, "scale_interval": list(error.scale_interval), "distance_error": doubt}
