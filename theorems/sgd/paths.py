"""What a simulation records."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from theorems.arrays import Floats, Integers
from theorems.model.scenario import Scenario

EARLY_STEPS = (1, 2, 3, 5)


def default_checkpoints(steps: int) -> tuple[int, ...]:
    """The first few steps, where faults show most, and up to six spaced geometrically to N."""
    ratio = max(3.0, (steps / 8) ** 0.2)
    late = (round(steps / ratio**k) for k in range(6))
    early = (step for step in EARLY_STEPS if step < steps)
    return tuple(sorted({*early, steps, *(step for step in late if step > EARLY_STEPS[-1])}))


@dataclass(frozen=True, eq=False)
class Paths:
    """Arrays are (checkpoint, replicate, d). Errors are kept, since adding θ* would round them.

    `linearised`, if asked for, is the recursion linearised at θ*, run on the same samples.
    """

    scenario: Scenario
    checkpoints: Integers
    iterate_errors: Floats
    average_errors: Floats
    linearised: "Paths | None" = None

    @classmethod
    def from_records(cls, scenario: Scenario, checkpoints: ArrayLike, records: Floats) -> Self:
        """`records` is (real or linearised, checkpoint, iterate or average, replicate, d)."""
        twin = cls.from_records(scenario, checkpoints, records[1:]) if len(records) > 1 else None
        return cls(scenario, np.array(checkpoints), records[0, :, 0], records[0, :, 1], twin)

    @property
    def iterates(self) -> Floats:
        return self.iterate_errors + self.scenario.problem.optimum

    @property
    def averages(self) -> Floats:
        return self.average_errors + self.scenario.problem.optimum

    def errors(self, direction: ArrayLike | None = None, *, averaged: bool = False) -> Floats:
        """u·(θ − θ*) as (checkpoint, replicate), for the iterates or their averages."""
        errors = self.average_errors if averaged else self.iterate_errors
        return np.asarray(np.einsum("crd,d->cr", errors, self.scenario.direction(direction)))
