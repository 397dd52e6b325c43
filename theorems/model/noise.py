"""What a noise law must provide."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from theorems.arrays import Complexes, Floats
from theorems.settings import Pluggable
from theorems.stable.law import Stable


class Noise(Pluggable):
    """`scale` times a centred variable. The methods describe that variable, at scale 1.

    `alpha` is the tail index, and `skew` the balance of the two tails: the right one carries the
    share (1 + skew)/2. A law with finite variance has α = 2 and variance 1.
    """

    kinds: ClassVar[dict[str, type[Any]]] = {}

    alpha: float = Field(gt=1, lt=2)
    skew: float = Field(default=0, ge=-1, le=1)
    scale: float = Field(default=1, ge=1e-30, le=1e30)

    @abstractmethod
    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """A new float64 array of independent draws."""

    @abstractmethod
    def log_cf(self, t: Floats) -> Complexes:
        """The log characteristic function at t > 0. It must keep its digits as t → 0."""

    @abstractmethod
    def log_tail(self, log_x: Floats) -> Floats:
        """log T(x), for a decreasing T with T(x) ~ P(|X| > x) as x → ∞."""

    @property
    def stable_law(self) -> Stable | None:
        """The law itself if it is stable, which gives its sums a closed form."""
        return None

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        draws = self.sample(rng, shape)
        if self.scale != 1:
            draws *= self.scale
        return draws
