"""What a trainer is asked to do: the recipe with its gaps filled, laid out over epochs."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np

from theorems.algorithm.average import Average
from theorems.algorithm.recipe import Recipe
from theorems.algorithm.schedules import Computed, LearningRate, Listed, Schedule, over_steps
from theorems.algorithm.updates import Sgd
from theorems.arrays import Integers
from theorems.errors import InputError

MAX_STEPS, MAX_ROWS = 5000, 250_000  # rows are counted over all epochs
_STEPS = 40
_BATCH = 48  # it and its half split evenly in many ways
_RATE = LearningRate(initial=0.1, decay=0.5)  # it varies, so that a schedule's faults show
_LOOK_AHEAD = 17  # run lengths; a scheduler that advances too often reads this far


@dataclass(frozen=True, eq=False)
class Timetable:
    """`recipe` has every field, and holds no function of the user's, so that it can be pickled.

    `schedule` also gives the rates past the last step. `sizes` are the batches of one epoch.
    """

    recipe: Recipe
    schedule: Schedule
    sizes: tuple[int, ...]
    epochs: int
    ranks: int | None

    @classmethod
    def of(cls, given: Recipe, epochs: int, ranks: int | None, micro_batches: int) -> "Timetable":
        for name, count in (("epochs", epochs), ("ranks", ranks), ("micro_batches", micro_batches)):
            if (name, count) != ("ranks", None) and not (isinstance(count, Integral) and count > 0):
                raise InputError(f"{name} must be a whole number from 1 up, not {count!r}")
        steps, parts = _steps(given, epochs), (ranks or 1) * micro_batches
        batch = _batch(given, steps, parts)
        if steps > MAX_STEPS or steps * batch > MAX_ROWS:
            raise InputError(
                f"{steps:,} steps of {batch:,} rows are past a trainer's limit of {MAX_STEPS:,} "
                f"steps and {MAX_ROWS:,} rows; declare a shorter run with the same schedule's shape"
            )
        rate = given.learning_rate or _RATE
        listed = over_steps("learning_rate", rate, steps)
        whole = Recipe().replace(
            update=given.update or Sgd(),
            learning_rate=listed.at(np.arange(1, steps + 1)) if listed.length else listed,
            batch=batch,
            steps=steps,
            average=given.average or Average(),
        )
        last = _short_batch(batch, ranks, micro_batches) if epochs > 1 else batch
        sizes = (batch,) * (steps // epochs - 1) + (last,)
        return cls(whole, _with_look_ahead(rate, steps), sizes, int(epochs), ranks)

    @property
    def steps(self) -> int:
        return len(self.sizes) * self.epochs

    @property
    def batch(self) -> int:
        return self.sizes[0]

    @property
    def rows(self) -> int:
        """In the dataset."""
        return sum(self.sizes)

    @cached_property
    def batches(self) -> Integers:
        """The rows in each step of the run."""
        return np.tile(self.sizes, self.epochs)


def _steps(given: Recipe, epochs: int) -> int:
    """The most that equal epochs can hold."""
    lengths = [each.length for each in (given.learning_rate, given.batch) if each and each.length]
    usual = max(_STEPS, 3 * epochs, 2 * given.average.start if given.average else 0)
    steps = given.steps or min(lengths, default=usual)
    if epochs > 1 and steps < 2 * epochs:
        raise InputError(f"{epochs} epochs need at least {2 * epochs} steps, not {steps}")
    return int(steps - steps % epochs)


def _batch(given: Recipe, steps: int, parts: int) -> int:
    if given.batch is None:
        return math.lcm(_BATCH, parts)
    steps = min(steps, MAX_STEPS)
    sizes = over_steps("batch", given.batch, steps).at(np.arange(1, steps + 1))
    if np.ptp(sizes):
        raise InputError(
            f"batch: a trainer gets one batch size, but this goes from {sizes.min():.0f} "
            f"to {sizes.max():.0f}"
        )
    if (batch := int(sizes[0])) % parts:
        raise InputError(f"batch: {batch} rows do not split over {parts} ranks and micro-batches")
    return batch


def _short_batch(batch: int, ranks: int | None, micro_batches: int) -> int:
    """About half a batch: whole micro-batches if there are several, and alike on every rank."""
    if micro_batches > 1:
        return batch // micro_batches * (micro_batches // 2)
    unit = ranks or (2 if batch % 2 == 0 and batch > 2 else 1)  # undeclared, two ranks still fit
    return max(batch // 2 // unit, 1) * unit


def _with_look_ahead(rate: Schedule, steps: int) -> Schedule:
    """A user's function as a list, for as far past the end as it gives numbers."""
    source = rate.source or rate if isinstance(rate, Listed) else rate
    if not isinstance(source, Computed):
        return source
    values: list[float] = []
    with suppress(Exception):
        while len(values) < _LOOK_AHEAD * (steps + 1):
            if not math.isfinite(value := float(source.function(len(values) + 1))):
                break
            values.append(value)
    return Listed(values=tuple(values))
