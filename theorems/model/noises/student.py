"""Student's t with α degrees of freedom."""

import math
from functools import lru_cache
from typing import ClassVar

import numpy as np
from scipy import special

from theorems.arrays import Complexes, Floats
from theorems.model.noises.stable import Symmetric
from theorems.stable.sampling import QuantileSampler


@lru_cache(maxsize=16)
def _sampler(freedom: float) -> QuantileSampler:
    return QuantileSampler(
        lambda q: special.stdtrit(freedom, q), lambda q: -special.stdtrit(freedom, q)
    )


@lru_cache(maxsize=16)
def _radius_sampler(freedom: float) -> QuantileSampler:
    """√(ν/χ²_ν). The sampler's argument is the probability above."""
    half = freedom / 2
    return QuantileSampler(
        lambda q: np.sqrt(half / special.gammaincinv(half, q)),
        lambda q: np.sqrt(half / special.gammainccinv(half, q)),
    )


class Student(Symmetric):
    kind: ClassVar[str] = "student"

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        return _sampler(self.alpha)(rng, shape)

    @property
    def is_normal_mixture(self) -> bool:
        return True

    def radii(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        return _radius_sampler(self.alpha)(rng, shape)

    def log_cf(self, t: Floats) -> Complexes:
        order = self.alpha / 2
        x = np.minimum(math.sqrt(self.alpha) * t, 1e8)
        small = x < 0.1
        logs = np.empty(x.shape, dtype=complex)
        # The Bessel function's own series, without the leading 1 that would swamp it.
        y, k = (x[small] / 2) ** 2, np.arange(7)
        regular, singular = (
            1 / (special.factorial(k) * special.poch(1 + s, k)) for s in (-order, order)
        )
        singular *= math.gamma(1 - order) / math.gamma(1 + order)
        series = np.polynomial.polynomial.polyval
        logs[small] = np.log1p(y * series(y, regular[1:]) - y**order * series(y, singular))
        x = x[~small]
        scaled = 2 * special.kve(order, x) * (x / 2) ** order / math.gamma(order)
        logs[~small] = np.log(scaled) - x
        return logs

    def log_tail(self, log_x: Floats) -> Floats:
        a = self.alpha
        constant = 2 * math.gamma((a + 1) / 2) * a ** (a / 2 - 1) / math.gamma(a / 2)
        return math.log(constant / math.sqrt(math.pi)) - a * log_x
