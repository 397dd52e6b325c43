"""One stable law of unit scale, tabulated once for each (α, β)."""

import math
from functools import lru_cache

import numpy as np

from theorems.arrays import Floats
from theorems.stable.evaluation import DENSITY, OUTER, fill_logs
from theorems.stable.tabulation import ORDER, tabulate

_SERIES_FROM = 32.0
_SERIES_TERMS = np.arange(1, 13)
_SADDLE_FROM = 1e6  # −log sf from which the saddle point is good to 1e-12
_TO_POWERS = np.array(
    [np.pad(np.polynomial.chebyshev.cheb2poly(row), (0, ORDER))[:ORDER] for row in np.eye(ORDER)]
)
_MIRROR = (-1.0) ** np.arange(ORDER)


def skew_factor(alpha: float) -> float:
    """−tan(πα/2), with full relative accuracy near α = 1 and α = 2."""
    if alpha > 1.5:
        return math.tan(math.pi * (2 - alpha) / 2)
    return 1 / math.tan(math.pi * (alpha - 1) / 2)


def _right_half(alpha: float, beta: float) -> tuple[Floats, Floats, Floats]:
    tangent = skew_factor(alpha)
    rise, run = (1 + beta) * tangent, 1 - beta * tangent**2
    phi, span = math.atan2(rise, run), math.atan2(rise, -run) / alpha
    end = _SERIES_FROM if phi else alpha * (_SADDLE_FROM / (alpha - 1)) ** (1 - 1 / alpha)
    edges, chebyshev = tabulate(alpha, phi, span, end)
    sizes = [math.gamma(alpha * k) / math.gamma(k + 1) / math.pi for k in _SERIES_TERMS.tolist()]
    tail = np.sin(_SERIES_TERMS * phi) * sizes
    return edges, chebyshev @ _TO_POWERS, np.array([tail * alpha * _SERIES_TERMS, tail])


class StandardLaw:
    """The law of X / `unit`, for X ~ S1(α, β, 1, 0)."""

    def __init__(self, alpha: float, beta: float) -> None:
        right = _right_half(alpha, beta)
        left = _right_half(alpha, -beta) if beta else right
        self.alpha = alpha
        self.unit = math.hypot(1, beta * skew_factor(alpha)) ** (1 / alpha)
        self._edges = np.concatenate([-left[0][:0:-1], right[0]])
        self._pieces = np.concatenate([left[1][::-1] * _MIRROR, right[1]])
        self._series = np.array([left[2], right[2]])

    def log_density(self, z: Floats) -> Floats:
        return self._logs(z, DENSITY)

    def log_outer(self, z: Floats) -> Floats:
        """log cdf where z < 0, and log sf elsewhere."""
        return self._logs(z, OUTER)

    def _logs(self, z: Floats, row: int) -> Floats:
        points = np.ravel(z)
        out = np.empty(points.size)
        fill_logs(points, out, row, self.alpha, self._edges, self._pieces, self._series)
        return out.reshape(np.shape(z))

    def quantile(self, below: Floats, above: Floats) -> Floats:
        """The z with these probabilities on either side; both are given to keep their digits."""
        right = above <= np.exp(self.log_outer(np.zeros(1)))
        z = np.empty(below.shape)
        z[right] = self._distance(above[right], 1.0)
        z[~right] = -self._distance(below[~right], -1.0)
        return z

    def _distance(self, outer: Floats, side: float) -> Floats:
        """Solve for |z| by Newton's method, from an interpolated start."""
        edges = np.sort(side * self._edges[side * self._edges >= 0])
        fine = np.interp(np.arange(0, len(edges) - 0.99, 1 / 16), np.arange(len(edges)), edges)
        fine[0] = 1e-300
        levels = self.log_outer(side * fine)
        target = np.log(outer)
        z = np.interp(-target, -levels, fine)
        far = target < levels[-1]
        z[far] *= np.exp((levels[-1] - target[far]) / self.alpha)
        moving = np.flatnonzero(np.isfinite(z))
        for _ in range(40):
            here = side * z[moving]
            level = self.log_outer(here)
            step = (level - target[moving]) * np.exp(level - self.log_density(here))
            z[moving] = np.maximum(z[moving] + step, 1e-300)
            # Convergence is quadratic, so the step just taken has squared this residual.
            moving = moving[np.abs(level - target[moving]) > 1e-8]
            if not moving.size:
                break
        return np.asarray(z)


standard_law = lru_cache(maxsize=128)(StandardLaw)
