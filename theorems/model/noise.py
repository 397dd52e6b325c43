"""What a noise law must provide."""

from abc import abstractmethod
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, field_validator, model_validator
from scipy import special

from theorems.arrays import Complexes, Floats
from theorems.errors import InputError
from theorems.settings import Pluggable
from theorems.stable.law import Stable
from theorems.stable.sampling import QuantileSampler

MAX_SOURCES = 1000


@cache
def _normal_sampler() -> QuantileSampler:
    return QuantileSampler(special.ndtri, lambda q: -special.ndtri(q))


def normals(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    return _normal_sampler()(rng, shape)


class Noise(Pluggable):
    """`scale` times a centred variable. The methods describe that variable, at scale 1.

    `alpha` is the tail index, and `skew` the balance of the two tails: the right one carries the
    share (1 + skew)/2. A law with finite variance has α = 2 and variance 1.

    A noise vector is `mixing` times a vector of such variables. They are independent, or with
    `elliptical` they are independent normals times one shared random radius.
    """

    kinds: ClassVar[dict[str, type[Any]]] = {}

    alpha: float = Field(gt=1, lt=2)
    skew: float = Field(default=0, ge=-1, le=1)
    scale: float = Field(default=1, ge=1e-30, le=1e30)
    mixing: tuple[tuple[float, ...], ...] | None = None
    elliptical: bool = False

    @field_validator("alpha")
    @classmethod
    def _clear_of_the_ends(cls, alpha: float) -> float:
        # Nearer, the mean or the tail constant is so large that rounding swamps the laws.
        if alpha != 2 and not 1.001 <= alpha <= 1.999:
            raise InputError(f"must lie between 1.001 and 1.999, not {alpha}")
        return alpha

    @model_validator(mode="after")
    def _check_vector(self) -> Self:
        if self.elliptical and not self.is_normal_mixture:
            raise InputError("elliptical: needs student, gaussian, or stable noise with no skew")
        if self.mixing is not None:
            widths = {len(row) for row in self.mixing}
            if len(widths) != 1 or not 1 <= min(widths) <= MAX_SOURCES:
                raise InputError(f"mixing: its rows must have one length, from 1 to {MAX_SOURCES}")
            if not 1e-30 <= np.abs(self.mixing).max() <= 1e30:
                raise InputError("mixing: its largest entry must lie between 1e-30 and 1e30")
        return self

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

    @property
    def is_normal_mixture(self) -> bool:
        """The variable is N(0, 1) times an independent radius, which `radii` draws."""
        return False

    def radii(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        draws = self.sample(rng, shape)
        if self.scale != 1:
            draws *= self.scale
        return draws

    def mixing_matrix(self, dimension: int) -> Floats:
        return np.eye(dimension) if self.mixing is None else np.array(self.mixing)

    def draw_vectors(self, rng: np.random.Generator, count: int, d: int, replicates: int) -> Floats:
        """Noise vectors, as (count, d, replicates)."""
        shape = (count, d if self.mixing is None else len(self.mixing[0]), replicates)
        if self.elliptical:
            sources = normals(rng, shape)
            sources *= self.scale * self.radii(rng, (count, 1, replicates))
        else:
            sources = self.draw(rng, shape)
        return sources if self.mixing is None else self.mixing_matrix(d) @ sources
