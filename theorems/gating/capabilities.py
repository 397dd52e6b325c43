"""What an implementation declares that it can do, and scenarios cut down to fit."""

import json
import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from pydantic import Field, field_validator

from theorems.algorithm.schedules import Batch, LearningRate
from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.gating.scaling import rescaled, resized
from theorems.gating.spikes import SPIKE, spike_chance
from theorems.model.problem import Problem
from theorems.model.scenario import Scenario
from theorems.settings import Settings, unknown

Target = TypeVar("Target")
_NEVER_REACHED = 1e-16  # a tail probability that no run of the gate will meet
_PILED_UP = 100  # earlier spikes and overshoots add to a gradient through the iterate
_LARGEST_RATE = 1e12


class Capabilities(Settings):
    """Use an instance as a decorator, or pass it to `gate`. The defaults declare no limit."""

    problems: tuple[str, ...] | None = None
    max_dimension: int | None = Field(default=None, ge=1)
    max_batch: int | None = Field(default=None, ge=1)
    max_replicates: int | None = Field(default=None, ge=1)
    max_gradient: float | None = Field(default=None, gt=0)
    growing_batches: bool = True
    decaying_rate: bool = True
    average_from: int = Field(default=1, ge=1)
    last_step_only: bool = False
    average_only: bool = False

    @field_validator("problems")
    @classmethod
    def _known_problems(cls, kinds: tuple[str, ...] | None) -> tuple[str, ...] | None:
        for kind in kinds or ():
            if kind not in Problem.kinds:
                raise InputError(unknown("problem", kind, Problem.kinds))
        return kinds

    def __call__(self, implementation: Target) -> Target:
        implementation.capabilities = self  # type: ignore[attr-defined]
        return implementation

    @classmethod
    def from_json(cls, text: str) -> "Capabilities":
        try:
            return cls(**json.loads(text))
        except (ValueError, TypeError) as error:
            raise InputError(f"capabilities: {error}") from None

    @classmethod
    def of(cls, implementation: object) -> "Capabilities":
        declared = getattr(implementation, "capabilities", None)
        return declared if isinstance(declared, cls) else cls()

    @property
    def shows_every_iterate(self) -> bool:
        return not (self.last_step_only or self.average_only)

    def shown_steps(self, steps: int) -> Sequence[int]:
        """The steps at which a run of that many yields."""
        return [steps] if self.last_step_only else range(1, steps + 1)

    @property
    def outputs(self) -> tuple[str, ...]:
        """What it yields: the first of these, or both."""
        return ("averages",) if self.average_only else ("iterates", "averages")

    def call_size(self, scenario: Scenario) -> int:
        """The most replicates in one call. On one, a norm by row and a global norm agree."""
        return 1 if scenario.update.clip_norm else self.max_replicates or scenario.replicates

    def not_exercised(self) -> list[str]:
        limits = {
            f"problems other than {', '.join(self.problems or ())}": self.problems is not None,
            f"dimensions above {self.max_dimension}": self.max_dimension,
            f"batches above {self.max_batch}": self.max_batch,
            f"gradients above {self.max_gradient or 0:g}": self.max_gradient,
            "growing batches": not self.growing_batches,
            "a decaying learning rate": not self.decaying_rate,
            "innovations and independence, which need every iterate": not self.shows_every_iterate,
            f"the average before step {self.average_from}": self.average_from > 1,
        }
        return [what for what, declared in limits.items() if declared]

    def with_average(self, scenario: Scenario) -> Scenario:
        """The scenario, with its average starting where this one is declared to."""
        if self.average_from == 1:
            return scenario
        return scenario.replace(average={"start": self.average_from})

    def adapt(self, scenario: Scenario, keep_rates: bool = False) -> Scenario | None:
        """The nearest scenario within these limits; None if its problem cannot be fitted."""
        if self.problems is not None and scenario.problem.model_dump()["kind"] not in self.problems:
            return None
        too_wide = scenario.dimension > (self.max_dimension or math.inf)
        if scenario.sampled and (too_wide or self._headroom(scenario) < 1):
            return None
        return self.within_gradient(self.within_sizes(scenario), keep_rates)

    def within_sizes(self, scenario: Scenario) -> Scenario:
        """Within the limits on the dimension and the schedules."""
        if scenario.dimension > (self.max_dimension or math.inf):
            scenario = resized(scenario, self.max_dimension or 1)
        if not self.decaying_rate and np.ptp(rates := _extremes(scenario, "learning_rate")):
            scenario = scenario.replace(learning_rate=float(rates.max() / 2))
        if not self.growing_batches and np.ptp(_extremes(scenario, "batch")):
            scenario = scenario.replace(batch=float(scenario.batch.at(scenario.steps // 4 + 1)))
        if self.max_batch and _extremes(scenario, "batch").max() > self.max_batch:
            scenario = scenario.replace(batch=_capped(scenario, self.max_batch))
        return scenario

    def within_gradient(self, scenario: Scenario, keep_rates: bool) -> Scenario:
        """With all gradients scaled down so far that the noise never reaches `max_gradient`."""
        if (shrink := self._headroom(scenario)) >= 1:
            return scenario
        problem = scenario.problem
        if problem.linear_drift or not problem.is_built_in:
            return rescaled(scenario, shrink, shrink)
        # A bend has a length of its own, and its rounding would hide a noise that shrank alone.
        gentler, rate = rescaled(scenario, shrink, 1), scenario.learning_rate
        if keep_rates or not (scenario.update.is_plain and isinstance(rate, LearningRate)):
            return gentler
        return gentler.replace(learning_rate={"initial": min(rate.initial / shrink, _LARGEST_RATE)})

    def _headroom(self, scenario: Scenario) -> float:
        """`max_gradient` over the largest gradient that a run could meet."""
        if not self.max_gradient:
            return math.inf
        reach = _NEVER_REACHED ** (-1 / scenario.noise.alpha)
        if spike_chance(scenario):
            reach = _PILED_UP * SPIKE
        drift = (np.abs(scenario.problem.jacobian) @ np.abs(scenario.initial_error)).max()
        noise = max(scenario.noise.scale, scenario.noise_size)
        return float(self.max_gradient / max(reach * noise, _PILED_UP * drift))


def _extremes(scenario: Scenario, name: str) -> Floats:
    """Values of the named schedule, with its least and its greatest among them."""
    schedule = getattr(scenario, name)
    steps = np.arange(1, scenario.steps + 1) if schedule.length else [1, scenario.steps]
    return np.asarray(schedule.at(steps))


def _capped(scenario: Scenario, most: int) -> Batch | list[float]:
    if not isinstance(batch := scenario.batch, Batch):
        return [min(size, most) for size in _extremes(scenario, "batch").tolist()]
    initial = min(batch.initial, most)
    growth = math.log(most / initial) / math.log(max(scenario.steps, 2))
    return batch.replace(initial=initial, growth=min(batch.growth, math.floor(growth * 1e3) / 1e3))
