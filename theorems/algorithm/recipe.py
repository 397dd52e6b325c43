"""What an optimiser declares that it does."""

from typing import Self

from pydantic import Field, model_validator

from theorems.algorithm.average import Average
from theorems.algorithm.schedules import BatchSchedule, RateSchedule, over_steps
from theorems.algorithm.updates import AnyUpdate
from theorems.settings import Settings


class Recipe(Settings):
    """Each field takes what a scenario's does. The gate chooses those that are left out."""

    update: AnyUpdate | None = None
    learning_rate: RateSchedule | None = None
    batch: BatchSchedule | None = None
    steps: int | None = Field(default=None, ge=1)
    average: Average | None = None

    @model_validator(mode="after")
    def _lists_every_step(self) -> Self:
        for name in ("learning_rate", "batch"):
            if self.steps and (schedule := getattr(self, name)):
                over_steps(name, schedule, self.steps)
        return self
