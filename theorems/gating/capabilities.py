"""What an implementation declares that it can do, and scenarios cut down to fit."""

import json
import math
from typing import Any, TypeVar

import numpy as np
from pydantic import Field, field_validator

from theorems.errors import InputError
from theorems.gating.spikes import SPIKE, SpikedGaussian
from theorems.model.problem import Problem
from theorems.model.scenario import Scenario
from theorems.settings import Settings, unknown

Target = TypeVar("Target")
_NEVER_REACHED = 1e-16  # a tail probability that no run of the gate will meet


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

    def not_exercised(self) -> list[str]:
        limits = {
            f"problems other than {', '.join(self.problems or ())}": self.problems is not None,
            f"dimensions above {self.max_dimension}": self.max_dimension,
            f"batches above {self.max_batch}": self.max_batch,
            f"gradients above {self.max_gradient or 0:g}": self.max_gradient,
            "growing batches": not self.growing_batches,
            "a decaying learning rate": not self.decaying_rate,
            "innovations and independence, which need every iterate": not self.shows_every_iterate,
        }
        return [what for what, declared in limits.items() if declared]

    def adapt(self, scenario: Scenario) -> Scenario | None:
        """The nearest scenario within these limits; None if its problem is not supported."""
        problem = scenario.problem.model_dump()
        if self.problems is not None and problem["kind"] not in self.problems:
            return None
        changes: dict[str, Any] = {}
        d, shrink = min(scenario.dimension, self.max_dimension or scenario.dimension), 1.0
        if self.max_gradient:
            largest = _NEVER_REACHED ** (-1 / scenario.noise.alpha)
            if isinstance(scenario.noise, SpikedGaussian):
                largest = 100 * SPIKE  # earlier spikes add to the gradient through the iterate
            shrink = min(1.0, self.max_gradient / (largest * scenario.noise.scale))
        if d < scenario.dimension or shrink < 1:
            changes["noise"] = {"scale": scenario.noise.scale * shrink}
            changes["start"] = scenario.initial_point[:d] * shrink
            changes["problem"] = {
                "hessian": np.array(problem["hessian"])[:d, :d],
                "minimizer": scenario.problem.optimum[:d] * shrink,
            }
        batch = (
            scenario.batch
            if self.growing_batches
            else scenario.batch.replace(
                initial=float(scenario.batch.at(scenario.steps // 4 + 1)), growth=0
            )
        )
        if self.max_batch and batch.at(scenario.steps) > self.max_batch:
            initial = min(batch.initial, self.max_batch)
            growth = math.log(self.max_batch / initial) / math.log(max(scenario.steps, 2))
            batch = batch.replace(initial=initial, growth=math.floor(growth * 1e3) / 1e3)
        if not self.decaying_rate and scenario.learning_rate.decay:
            changes["learning_rate"] = {"initial": scenario.learning_rate.initial / 2, "decay": 0}
        return scenario.replace(batch=batch, **changes)
