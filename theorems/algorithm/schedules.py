"""Learning rates and batch sizes, as functions of the step i ≥ 1."""

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from theorems.arrays import Floats
from theorems.settings import Settings


class LearningRate(Settings):
    """γ_i = initial · i^(−decay)."""

    initial: float = Field(default=0.5, ge=1e-12, le=1e12)
    decay: float = Field(default=0.6, ge=0, le=1)

    def at(self, step: ArrayLike) -> Floats:
        return np.asarray(self.initial * np.asarray(step, dtype=float) ** -self.decay)


class Batch(Settings):
    """b_i = ceil(initial · i^growth)."""

    initial: float = Field(default=1, ge=1e-3, le=1e12)
    growth: float = Field(default=0, ge=0, le=4)

    def at(self, step: ArrayLike) -> Floats:
        # The offset keeps an exact integer, such as 8^(1/3), from being rounded up.
        return np.asarray(
            np.ceil(self.initial * np.asarray(step, dtype=float) ** self.growth - 1e-9)
        )

    def last_step_within(self, size: ArrayLike) -> Floats:
        """The last step whose batch is at most `size`, when batches grow."""
        with np.errstate(over="ignore"):
            return np.asarray(
                np.floor(((np.asarray(size) + 1e-9) / self.initial) ** (1 / self.growth))
            )
