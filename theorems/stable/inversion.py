"""A law from its characteristic function.

Gil-Pelaez's integral is a convolution in log t, so an FFT gives the cdf on a logarithmic grid that
spans the body and the tails. Where that runs out of relative accuracy, the tail expansion joins.
"""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import interpolate, special

from theorems.arrays import Complexes, Floats
from theorems.blas import default_float_errors

_LOG_T_LOW, _PERIOD = -44.0, 64.0
_LOG_X_LOW, _LOG_X_HIGH = -7.0, 24.0
_GRID_SIZES = (2**13, 2**15, 2**17)
_TOLERANCE = 3e-6
_JOIN = 1e-9  # the tail probability below which the expansion is used
_BEYOND = np.geomspace(0.02, 600, 90)  # in log x, past the join


@lru_cache(maxsize=8)
def _multipliers(size: int) -> Complexes:
    """Mellin transforms of sin and cos on Re z = 1/2, windowed to keep a kink's ripples local."""
    frequency = 2 * np.pi * np.arange(size // 2 + 1) / _PERIOD
    z = 0.5 + 1j * frequency
    window = -30 * (frequency / frequency[-1]) ** 10
    common = np.exp(special.loggamma(z) - 0.5j * np.pi * z + window - 1j * frequency * _LOG_T_LOW)
    small = np.exp(1j * np.pi * z)
    shift = np.exp(-1j * frequency * _LOG_X_LOW) / (2 * np.pi)
    return np.asarray(np.array([(small - 1) / 1j, small + 1]) * common * shift)


def _outer_probabilities(t: Floats, cf: Complexes) -> tuple[Floats, Floats]:
    """x, and the rows P(X < −x) and P(X > x). A normal law is subtracted so that all decays."""
    parts = np.array([cf.real - np.exp(-(t**2)), cf.imag]) / np.sqrt(t)
    even, odd = np.fft.irfft(np.conj(np.fft.rfft(parts) * _multipliers(t.size)), t.size)
    x = np.exp(np.arange(_LOG_X_LOW, _LOG_X_HIGH, _PERIOD / t.size))
    even, odd = even[: x.size] / np.sqrt(x), odd[: x.size] / np.sqrt(x)
    return x, special.ndtr(-x / math.sqrt(2)) - even + np.array([-odd, odd])


class InvertedLaw:
    """The law of `loc` + X, where X has the log CF given for t > 0.

    `width` is any t at which the CF has fallen noticeably. `log_tail(side, log x)` is the leading
    term of log P(side·X > x). `error` estimates the cdf's largest absolute error.
    """

    @default_float_errors()
    def __init__(
        self,
        log_cf: Callable[[Floats], Complexes],
        log_tail: Callable[[int, Floats], Floats],
        width: float,
        loc: float,
    ) -> None:
        # A skewed law's bulk can lie far from its mean, where a logarithmic grid is coarse.
        centre = float(log_cf(np.array([width]))[0].imag)
        self._unit, self._centre = 1 / width, loc + centre / width
        for size in _GRID_SIZES:
            t = np.exp(_LOG_T_LOW + np.arange(size) * (_PERIOD / size))
            logs = log_cf(t * width)
            alive = np.flatnonzero(logs.real > -40)[-1] + 1
            cf = np.zeros(size, dtype=complex)
            cf[:alive] = np.exp(logs[:alive] - 1j * centre * t[:alive])
            x, outer = _outer_probabilities(t, cf)
            coarse = _outer_probabilities(t[::2], cf[::2])[1]
            change = float(np.abs(outer[:, ::2] - coarse).max())
            if change <= _TOLERANCE:
                break
        # Where the density jumps, convergence is first order, and worst between the grid's points.
        self.error = max(6 * change, 1e-6)

        # Only the body needs the full grid.
        stride = np.where((x < 0.1) | (x > 40), size // 4096, 1) * np.where(x < 0.02, 8, 1)
        kept = np.arange(x.size) % stride == 0
        shift = math.log(width)
        left = _half(x[kept], outer[0, kept], lambda log_x: log_tail(-1, log_x - shift))
        right = _half(x[kept], outer[1, kept], lambda log_x: log_tail(1, log_x - shift))
        positions = np.concatenate([-left[0][::-1], right[0]])
        logits = np.maximum.accumulate(np.concatenate([left[1][::-1], -right[1]]))
        self._logit = interpolate.PchipInterpolator(positions, logits)
        self._positions, self._logits = positions, logits

    def cdf(self, x: ArrayLike) -> Floats:
        return self._apply(special.expit, x, 1)

    def sf(self, x: ArrayLike) -> Floats:
        return self._apply(special.expit, x, -1)

    def logcdf(self, x: ArrayLike) -> Floats:
        return self._apply(special.log_expit, x, 1)

    def logsf(self, x: ArrayLike) -> Floats:
        return self._apply(special.log_expit, x, -1)

    @default_float_errors()
    def ppf(self, q: ArrayLike) -> Floats:
        target = special.logit(np.asarray(q, dtype=float))
        inside = np.clip(np.nan_to_num(target), self._logits[0], self._logits[-1])
        cell = np.clip(np.searchsorted(self._logits, inside), 1, self._logits.size - 1)
        low, high = self._positions[cell - 1], self._positions[cell]
        position = np.interp(inside, self._logits, self._positions)
        for _ in range(3):
            slope = np.maximum(self._logit(position, 1), 1e-9)
            position = np.clip(position + (inside - self._logit(position)) / slope, low, high)
        x = np.where(np.isfinite(target), np.sinh(position), target)
        quantiles: Floats = (self._centre + self._unit * x)[()]
        return quantiles

    @default_float_errors()
    def _apply(self, link: Callable[[Floats], Floats], x: ArrayLike, sign: int) -> Floats:
        position = np.arcsinh((np.asarray(x, dtype=float) - self._centre) / self._unit)
        logit = self._logit(np.clip(position, self._positions[0], self._positions[-1]))
        return link(sign * np.where(np.isinf(position), position, logit))


def _half(x: Floats, outer: Floats, log_tail: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
    """asinh x and the logit of the outer probability, continued by the tail expansion."""
    lost = np.flatnonzero(outer < _JOIN)
    end = lost[0] if lost.size else x.size
    x, outer = x[:end], outer[:end]
    log_x, last = math.log(x[-1]), math.log(outer[-1])
    slope = math.log(outer[-2] / outer[-1]) / math.log(x[-1] / x[-2])
    leading = log_tail(log_x + np.append(0, _BEYOND))
    if leading[0] > last - 0.1:  # the expansion has taken over; its remainder dies away
        far = leading[1:] + (last - leading[0]) * np.exp(-_BEYOND)
    else:  # a light part still dominates, and falls at least as fast as it does here
        excess = last + math.log1p(-math.exp(leading[0] - last))
        far = np.logaddexp(leading[1:], excess - max(slope, 3) * _BEYOND)
    positions = np.arcsinh(np.concatenate([x, np.exp(log_x + _BEYOND)]))
    return positions, np.concatenate([special.logit(outer), far])
