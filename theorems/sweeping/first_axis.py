"""The iterate or the average as a sweep looks at it: along the first axis, past the first steps."""

from functools import cached_property

import numpy as np

from theorems.arrays import Floats
from theorems.checks.conditions import false_claims
from theorems.checks.estimator import Estimator
from theorems.errors import NotApplicable
from theorems.inference.laws import Law
from theorems.laws.exact import Direction
from theorems.sgd.paths import EARLY_STEPS

_FALLS_TO = 0.99  # of γ/b over the steps of a slope, for there to be one


class FirstAxis(Estimator):
    @property
    def axis(self) -> Direction:
        return tuple(self.scenario.direction().tolist())

    @property
    def every_axis(self) -> list[Direction]:
        return [tuple(row) for row in np.eye(self.scenario.dimension).tolist()]

    @cached_property
    def directions(self) -> list[Direction]:
        return [self.axis]

    @property
    def checkpoints(self) -> list[int]:
        """The laws of the first steps are the dearest, and say nothing of a rate."""
        every = super().checkpoints or [self.scenario.steps]
        late = [step for step in every if step not in EARLY_STEPS]
        return late if len(late) > 1 else every[-3:]

    def law(self, step: int) -> Law:
        return self.exact_law(self.axis, step)

    @cached_property
    def has_law(self) -> bool:
        """Exact, or that of the linearised recursion."""
        if false_claims(self.scenario):
            return False
        try:
            self.law(self.scenario.steps)
        except NotApplicable:
            return False
        return True

    def is_random(self, direction: Direction, step: int) -> bool:
        return not self.has_law or super().is_random(direction, step)

    @property
    def has_spread(self) -> bool:
        """Mixed noise may never reach the first axis."""
        return self.is_random(self.axis, self.scenario.steps)

    @property
    def noise_levels(self) -> Floats | None:
        """log(γ/b) at the steps of a rate, if it falls over them."""
        steps = self.rate_steps
        levels = self.scenario.learning_rate.at(steps) / self.scenario.batch.at(steps)
        return np.log(levels) if steps and 0 < levels[-1] < _FALLS_TO * levels[0] else None
