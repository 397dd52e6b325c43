"""A Pareto variable, or a product of two, with a random sign and its mean removed."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import ClassVar

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.polynomial.polynomial import polyval
from scipy import special

from theorems.arrays import Complexes, Floats
from theorems.model.noise import Noise
from theorems.stable.sampling import Quantile, QuantileSampler

_SERIES_BELOW = 4.0
_POWERS = np.arange(2, 34)


@lru_cache(maxsize=16)
def _amplitude(alpha: float, factors: int) -> Chebyshev:
    """φ_P(t)·t·exp(−it) as a smooth function of 1/t, by turning the contour to 1 + iy/t."""
    y, weights = special.roots_laguerre(48)

    def at(inverse: Floats) -> Complexes:
        x = 1 + 1j * np.outer(inverse, y)
        density = alpha * x ** (-alpha - 1) * (alpha * np.log(x)) ** (factors - 1)
        return np.asarray(1j * density @ weights)

    return Chebyshev.interpolate(at, 24, domain=[0, 1 / _SERIES_BELOW])


@lru_cache(maxsize=16)
def _sampler(alpha: float, skew: float, mean: float) -> QuantileSampler:
    """Of S·P − mean."""
    left, right = (1 - skew) / 2, (1 + skew) / 2
    return QuantileSampler(
        lambda q: -((left / q) ** (1 / alpha)) - mean,
        lambda q: (right / q) ** (1 / alpha) - mean,
        left,
    )


@lru_cache(maxsize=16)
def _product_sampler(alpha: float, skew: float, mean: float) -> QuantileSampler:
    """The same for a product P of two factors, for which α·log P has the Gamma(2) law."""
    left, right = (1 - skew) / 2, (1 + skew) / 2

    def side(sign: int, share: float, gamma_quantile: Callable[..., Floats]) -> Quantile:
        # Past its share a table is never read, and with a skew of ±1 one side has none.
        return lambda q: (
            sign * np.exp(gamma_quantile(2, q / np.maximum(share, q / 0.9)) / alpha) - mean
        )

    far, near = special.gammainccinv, special.gammaincinv
    inner = side(-1, left, near), side(1, right, near)
    return QuantileSampler(side(-1, left, far), side(1, right, far), left, inner)


class Pareto(Noise):
    """S·P − E[S·P], where P(P > x) = x^−α for x ≥ 1 and P(S = 1) = (1 + skew)/2."""

    kind: ClassVar[str] = "pareto"
    factors: ClassVar[int] = 1

    @property
    def _mean(self) -> float:
        return self.skew * (self.alpha / (self.alpha - 1)) ** self.factors

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        return _sampler(self.alpha, self.skew, self._mean)(rng, shape)

    def log_tail(self, log_x: Floats) -> Floats:
        return -self.alpha * log_x

    def log_cf(self, t: Floats) -> Complexes:
        small = t < _SERIES_BELOW
        logs = np.empty(t.shape, dtype=complex)

        near = t[small]
        series = self.alpha**self.factors / (self.alpha - _POWERS) ** self.factors
        series = series / special.factorial(_POWERS) * (-1.0) ** (_POWERS // 2)
        regular = polyval(near**2, series[::2]) + 1j * near * polyval(near**2, series[1::2])
        curved = self._signed(self._singular_part(near) + near**2 * regular)
        change = curved + 1j * self._mean * near
        # log(1 + change) − change, by its series where the subtraction would cancel.
        tiny = np.abs(change) < 0.01
        bend = np.log(1 + change) - change
        bend[tiny] = change[tiny] ** 2 * polyval(-change[tiny], -1 / _POWERS[:7])
        logs[small] = curved + bend

        far = t[~small]
        whole = self._signed(_amplitude(self.alpha, self.factors)(1 / far) * np.exp(1j * far) / far)
        logs[~small] = np.log(whole + 1e-300) - 1j * self._mean * far
        return logs

    def _signed(self, one_sided: Complexes) -> Complexes:
        return np.asarray(one_sided.real + 1j * self.skew * one_sided.imag)

    def _singular_part(self, t: Floats) -> Complexes:
        turn = np.exp(-0.5j * np.pi * self.alpha)
        return np.asarray(-math.gamma(1 - self.alpha) * turn * t**self.alpha)


class LogPareto(Pareto):
    """As `pareto`, with P a product of two: P(P > x) = x^−α (1 + α log x)."""

    kind: ClassVar[str] = "log-pareto"
    factors: ClassVar[int] = 2

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        return _product_sampler(self.alpha, self.skew, self._mean)(rng, shape)

    def log_tail(self, log_x: Floats) -> Floats:
        return super().log_tail(log_x) + np.log1p(self.alpha * np.maximum(log_x, 0))

    def _singular_part(self, t: Floats) -> Complexes:
        factor = special.digamma(-self.alpha) - np.log(t) + 0.5j * np.pi
        return np.asarray(super()._singular_part(t) * self.alpha * factor)
