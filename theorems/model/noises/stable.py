"""Noise that is itself stable, so that every finite-horizon law has a closed form."""

import math
from typing import ClassVar

import numpy as np
from pydantic import Field, field_validator

from theorems.arrays import Complexes, Floats
from theorems.compiled import compiled
from theorems.errors import InputError
from theorems.model.noise import Noise
from theorems.stable.law import Stable, tail_constant


@compiled
def _normals(rng: np.random.Generator, count: int) -> Floats:
    """NumPy's own draws; numba's loop over them is the faster one."""
    return rng.standard_normal(count)


class Symmetric(Noise):
    @field_validator("skew")
    @classmethod
    def _no_skew(cls, skew: float) -> float:
        if skew:
            raise InputError(f"{cls.kind} noise takes no skew")
        return skew


class StableNoise(Noise):
    """S1(α, β = skew, 1, 0)."""

    kind: ClassVar[str] = "stable"

    @property
    def stable_law(self) -> Stable:
        return Stable(self.alpha, self.skew)

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        return self.stable_law.rvs(shape, rng)

    def log_cf(self, t: Floats) -> Complexes:
        return self.stable_law.log_cf(t)

    def log_tail(self, log_x: Floats) -> Floats:
        return -self.alpha * log_x - math.log(tail_constant(self.alpha))


class Gaussian(Symmetric, StableNoise):
    """N(0, 1). Its T(x) = x^−2 is the convention that makes it the theorems' case α = 2."""

    kind: ClassVar[str] = "gaussian"

    alpha: float = Field(default=2)

    @field_validator("alpha")
    @classmethod
    def _only_two(cls, alpha: float) -> float:
        if alpha != 2:
            raise InputError(f"gaussian noise has alpha = 2, not {alpha}; leave the key out")
        return alpha

    @property
    def stable_law(self) -> Stable:
        return Stable(2, scale=math.sqrt(0.5))

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        return _normals(rng, math.prod(shape)).reshape(shape)

    def log_tail(self, log_x: Floats) -> Floats:
        return -2 * log_x
