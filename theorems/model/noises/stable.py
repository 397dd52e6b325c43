"""Noise that is itself stable, so that every finite-horizon law has a closed form."""

import math
from typing import ClassVar

import numpy as np
from pydantic import Field, field_validator

from theorems.arrays import Complexes, Floats
from theorems.errors import InputError
from theorems.model.noise import Noise, normals
from theorems.stable.law import Stable, standard_sampler, tail_constant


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
        return standard_sampler(self.alpha, self.skew)(rng, shape)

    def log_cf(self, t: Floats) -> Complexes:
        return self.stable_law.log_cf(t)

    def log_tail(self, log_x: Floats) -> Floats:
        return -self.alpha * log_x - math.log(tail_constant(self.alpha))

    @property
    def is_normal_mixture(self) -> bool:
        return not self.skew

    def radii(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        """√(2V), for V with Laplace transform exp(−s^(α/2)), by Kanter's representation."""
        a = self.alpha / 2
        angle, energy = np.pi * (1 - rng.random(shape)), rng.standard_exponential(shape)
        tilt = (np.sin((1 - a) * angle) / energy) ** ((1 - a) / a)
        return np.asarray(np.sqrt(2 * np.sin(a * angle) / np.sin(angle) ** (1 / a) * tilt))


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
        return normals(rng, shape)

    def log_tail(self, log_x: Floats) -> Floats:
        return -2 * log_x

    def radii(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        return np.ones(shape)
