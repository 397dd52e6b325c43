"""A Pareto variable, or a product of two, with a random sign and its mean removed."""

import math
from functools import lru_cache
from typing import ClassVar

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.polynomial.polynomial import polyval
from scipy import special

from theorems.arrays import Booleans, Complexes, Floats
from theorems.compiled import compiled
from theorems.model.noise import Noise
from theorems.stable.sampling import QuantileSampler

_SERIES_BELOW = 4.0
_POWERS = np.arange(2, 34)


@compiled
def _split(uniforms: Floats, positive: float) -> Booleans:
    """Which are positive. Each is replaced by its place in its sign's share, uniform on (0, 1]."""
    signs = np.empty(uniforms.size, dtype=np.bool_)
    right, left = 1 / positive, 1 / (1 - positive)
    for i in range(uniforms.size):
        u = uniforms[i]
        signs[i] = u < positive
        uniforms[i] = (positive - u) * right if u < positive else (1 - u) * left
    return signs


@compiled
def _sign_and_centre(sizes: Floats, is_positive: Booleans, mean: float) -> None:
    for i in range(sizes.size):
        sizes[i] = (sizes[i] if is_positive[i] else -sizes[i]) - mean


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
def _product_sampler(alpha: float) -> QuantileSampler:
    """α·log P is Gamma(2). The sampler's argument is the probability above."""
    return QuantileSampler(
        lambda q: np.exp(special.gammainccinv(2, q) / alpha),
        lambda q: np.exp(special.gammaincinv(2, q) / alpha),
    )


class Pareto(Noise):
    """S·P − E[S·P], where P(P > x) = x^−α for x ≥ 1 and P(S = 1) = (1 + skew)/2."""

    kind: ClassVar[str] = "pareto"
    factors: ClassVar[int] = 1

    @property
    def _mean(self) -> float:
        return self.skew * (self.alpha / (self.alpha - 1)) ** self.factors

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        uniforms = rng.random(math.prod(shape))
        is_positive = _split(uniforms, (1 + self.skew) / 2)
        sizes = self._sizes(uniforms)
        _sign_and_centre(sizes, is_positive, self._mean)
        return sizes.reshape(shape)

    def _sizes(self, above: Floats) -> Floats:
        """The values of P with these probabilities above them, in place."""
        np.log2(above, out=above)
        above *= -1 / self.alpha
        return np.exp2(above, out=above)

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

    def _sizes(self, above: Floats) -> Floats:
        return _product_sampler(self.alpha)(above)

    def log_tail(self, log_x: Floats) -> Floats:
        return super().log_tail(log_x) + np.log1p(self.alpha * np.maximum(log_x, 0))

    def _singular_part(self, t: Floats) -> Complexes:
        factor = special.digamma(-self.alpha) - np.log(t) + 0.5j * np.pi
        return np.asarray(super()._singular_part(t) * self.alpha * factor)
