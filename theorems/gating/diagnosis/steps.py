"""The steps that were taken, beside a model of them, and the one test that every model meets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from theorems.algorithm.average import Average
from theorems.algorithm.schedules import Schedule
from theorems.algorithm.update import Update
from theorems.arrays import Booleans, Floats, Integers
from theorems.gating.shadow import Gradient, predict_path, predict_steps

# From the step i and θ_{i−1}. If iterates are hidden, θ holds several copies of the replicates.
GradientAt: TypeAlias = Callable[[int, Floats], Gradient]
# A model that chooses something at each step needs this many numbers there that could refute it.
_ENOUGH_TO_REFUTE = 4


class Miss(NamedTuple):
    """The first step that a model does not reproduce, and which replicates show it."""

    step: int
    replicates: Booleans


@dataclass(frozen=True, eq=False)
class Steps:
    """One run. Arrays are (replicates, d), and `iterates` holds the steps that were shown.

    `start`, `iterates` and `averages` are what was seen, and `schedule` and `sizes` what was
    stated. The rest is the model: at first what was declared, and in a copy a suspected fault.
    """

    start: Floats
    iterates: Mapping[int, Floats]
    gradient: GradientAt
    update: Update
    rates: Floats
    schedule: Schedule
    sizes: Integers
    average: Average = Average()  # noqa: RUF009  (it is immutable)
    averages: Floats | None = None  # (steps, replicates, d)
    call_size: int = 1  # the replicates that share one parameter array
    precision: float = 0  # the relative rounding of θ, beyond float32's

    @classmethod
    def from_arrays(
        cls,
        start: Floats,
        iterates: Floats,
        gradients: Sequence[Gradient],
        update: Update,
        schedule: Schedule,
        sizes: Sequence[int],
        **others: Any,
    ) -> Self:
        """From iterates (steps, replicates, d), each gradient taken at the iterate before it."""
        return cls(
            start,
            dict(enumerate(iterates, start=1)),
            lambda i, _: gradients[i - 1],
            update,
            schedule.at(np.arange(1, len(iterates) + 1)),
            schedule,
            np.asarray(sizes),
            **others,
        )

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    @property
    def numbers(self) -> Integers:
        return np.arange(1, len(self.rates) + 1)

    @cached_property
    def path(self) -> list[Floats]:
        """θ_0, θ_1, …, up to the first step that was not shown."""
        hidden = next(i for i in count(1) if i not in self.iterates)
        return [self.start, *(self.iterates[i] for i in range(1, hidden))]

    @property
    def is_all_shown(self) -> bool:
        return len(self.path) > len(self.rates)

    @property
    def can_refute_choices(self) -> bool:
        """A model may choose something afresh at every step, and still be put to the test."""
        return self.is_all_shown and self.start.size >= _ENOUGH_TO_REFUTE

    @property
    def can_stack(self) -> bool:
        """The update takes many trials in one array. A user's own need not."""
        return self.update.is_built_in

    def excesses(self) -> Iterator[tuple[int, Floats]]:
        """For each step shown, the model's error over the rounding that it allows."""
        if self.is_all_shown:
            gradients = map(self.gradient, self.numbers.tolist(), self.path)
            predictions = predict_steps(
                self.update, self.start, self.path[1:], gradients, self.rates
            )
        else:
            predictions = predict_path(self.update, self.start, self.gradient, self.rates)
        for i, (predicted, tolerance) in enumerate(predictions, start=1):
            if (taken := self.iterates.get(i)) is not None:
                if self.precision:
                    tolerance = tolerance + self.precision * np.abs(predicted)
                yield i, np.abs(taken - predicted) / tolerance

    @cached_property
    def miss(self) -> Miss | None:
        for i, excess in self.excesses():
            if not excess.max() <= 1:
                return Miss(i, np.asarray(~(excess <= 1).all(axis=1)))
        return None


def reproduces(model: Sequence[Steps]) -> bool:
    """Every step of every run is the model's, to rounding."""
    return put_to_test(model)[0]


def put_to_test(model: Sequence[Steps]) -> tuple[bool, int]:
    """Whether it reproduces every run, and how many steps were replayed to find out.

    The runs advance together, since most wrong models miss an early step of one of them.
    """
    running = [each.excesses() for each in model]
    reached = dict.fromkeys(running, 0)
    while running:
        excesses = {each: found for each in running if (found := next(each, None))}
        reached |= {each: step for each, (step, _) in excesses.items()}
        if not all(excess.max() <= 1 for _, excess in excesses.values()):
            return False, sum(reached.values())
        running = list(excesses)
    return True, sum(reached.values())


def scale(before: Floats, after: Floats) -> Floats:
    """The size of the numbers in a step, whatever made it. Fits measure their errors by this."""
    typical = np.median(np.abs(after - before), axis=(-2, -1), keepdims=True)
    return np.asarray(np.abs(before) + np.abs(after) + typical + np.finfo(np.float32).tiny)
