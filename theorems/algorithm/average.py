"""The average of the iterates: its running form, and the weights that this gives them."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from theorems.arrays import Floats
from theorems.settings import Settings


class Average(Settings):
    """The iterate itself up to step `start`; then the mean of θ_start..θ_i.

    With a `decay` δ it is exponential instead: δ·(itself) + (1 − δ)·θ_i.
    """

    start: int = Field(default=1, ge=0, le=10**15)
    decay: float | None = Field(default=None, gt=0, lt=1)

    def share(self, step: ArrayLike) -> Floats:
        """s_i, in average_i = (1 − s_i)·average_{i−1} + s_i·θ_i, with average_0 = θ_0."""
        earlier = np.maximum(np.asarray(step, dtype=float) - self.start, 0)
        later = 1 / (earlier + 1) if self.decay is None else 1 - self.decay
        return np.where(earlier > 0, later, 1.0)

    def running(self, start: Floats, iterates: Iterable[Floats]) -> Iterator[Floats]:
        """The average after each of θ_1, θ_2, …, from θ_0 = `start`."""
        average = start
        for step, theta in enumerate(iterates, start=1):
            share = self.share(step)
            yield (average := (1 - share) * average + share * theta)

    def weights(self, steps: Floats, last: int) -> Floats:
        """The weight of θ_i in the average at step `last`, for each of these i ≥ 0."""
        first = min(self.start, last)
        if self.decay is None:
            return np.asarray((steps >= first) / (last - first + 1))
        shares = np.where(steps > first, 1 - self.decay, steps == first)
        return np.asarray(shares * self.decay ** (last - steps))
