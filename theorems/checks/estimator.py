"""The last iterate or the average of one scenario: its simulated errors, and their exact law."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from theorems.arrays import Floats
from theorems.checks.vantage import directions
from theorems.inference.estimated import POOR_PILOT, estimated_slopes
from theorems.inference.laws import Law
from theorems.inference.rates import Slopes, log_slopes
from theorems.laws.exact import Direction, exact_law, resolved_spread
from theorems.model.scenario import Scenario
from theorems.results import Subject
from theorems.sgd.paths import EARLY_STEPS, Paths, default_checkpoints
from theorems.stable.point_mass import PointMass

_RATE_SPAN = 100  # a rate is measured over the last two decades of steps


@dataclass(frozen=True)
class Estimator:
    scenario: Scenario
    averaged: bool

    @property
    def name(self) -> str:
        return "average" if self.averaged else "iterate"

    @property
    def subject(self) -> Subject:
        """Whose paths the exact law describes."""
        return Subject.SGD if self.scenario.has_exact_law else Subject.LINEARISED

    @property
    def excuse(self) -> str:
        """Why a rejection of that law would be no failure, if it would not."""
        return POOR_PILOT if self.scenario.sampled else ""

    @property
    def law_name(self) -> str:
        return "exact law" if self.scenario.has_exact_law else "linearised law"

    @property
    def checkpoints(self) -> list[int]:
        first = self.scenario.average.start if self.averaged else 1
        return [step for step in default_checkpoints(self.scenario.steps) if step >= first]

    @cached_property
    def directions(self) -> list[Direction]:
        """Those that the noise reaches."""
        every = directions(self.scenario.dimension)
        return [u for u in every if self.is_random(u, self.scenario.steps)]

    @property
    def rate_steps(self) -> list[int]:
        steps = [step for step in self.checkpoints if self.is_random(self.directions[0], step)]
        late = [i for i in steps if i not in EARLY_STEPS and i * _RATE_SPAN >= self.scenario.steps]
        return late if len(late) > 1 else steps[-3:]

    def exact_law(self, direction: Direction, step: int) -> Law:
        """For a nonlinear problem, that of the recursion linearised at θ*."""
        return exact_law(self.scenario, self.averaged, direction, step)

    def spread(self, direction: Direction, step: int) -> float:
        return resolved_spread(self.scenario, self.averaged, direction, step)

    def is_random(self, direction: Direction, step: int) -> bool:
        return not isinstance(self.exact_law(direction, step), PointMass)

    def errors(self, paths: Paths, direction: Direction) -> dict[int, Floats]:
        rows = paths.errors(direction, averaged=self.averaged)
        return dict(zip(paths.checkpoints.tolist(), rows, strict=True))

    def slopes(self, paths: Paths, abscissae: Floats | None = None) -> Slopes:
        """Of log|error| along the first direction, against log N unless told otherwise."""
        steps, axis = self.rate_steps, self.directions[0]
        errors = self.errors(paths, axis)
        return (estimated_slopes if self.scenario.sampled else log_slopes)(
            np.log(steps) if abscissae is None else abscissae,
            np.array([errors[step] for step in steps]),
            [self.exact_law(axis, step) for step in steps],
        )

    def log_sizes(self, paths: Paths) -> Floats | None:
        """log|error| at the steps of a rate, with no clipping. None if an error is zero."""
        errors = self.errors(paths, self.directions[0])
        sizes = np.abs([errors[step] for step in self.rate_steps])
        return np.log(sizes) if sizes.all() else None

    def as_shown(self, found: Slopes, paths: Paths) -> Slopes:
        """Never to be tested. Slopes that clipping has made unreadable are given unclipped."""
        if found.is_readable or (logs := self.log_sizes(paths)) is None:
            return found
        values = unclipped_slopes(found.abscissae, logs)
        return replace(found, values=values, observed_levels=logs.mean(axis=1))


def unclipped_slopes(abscissae: Floats, logs: Floats) -> Floats:
    centred = abscissae - abscissae.mean()
    return np.asarray(centred @ logs / (centred @ centred))
