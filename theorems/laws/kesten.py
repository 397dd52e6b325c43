"""h(s) = E[((1 − ηX)² + η²XY)^(s/2)], for independent X ~ χ²_b and Y ~ χ²_{d−1}.

One step of constant-step regression multiplies the error's norm by a factor with these moments.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import optimize, special

from theorems.arrays import Floats

_TIMES = np.linspace(-3, 3, 161)
_NODES = special.expit(np.pi * np.sinh(_TIMES))
_WEIGHTS = _NODES * _NODES[::-1] * np.cosh(_TIMES)


def _chi_square_rule(freedom: int, power: float, kink: float = 0) -> tuple[Floats, Floats]:
    """Tanh-sinh nodes and log weights in log X, split at the kink, with room for X^power."""
    if not freedom:
        return np.zeros(1), np.zeros(1)
    low = math.log(2 * special.gammaincinv(freedom / 2, 1e-13))
    high = math.log(2 * special.gammainccinv(freedom / 2 + power, 1e-15))
    cuts = np.unique(np.clip([low, high, *np.log([freedom / 20, kink or freedom])], low, high))
    logs = (cuts[:-1, None] + np.diff(cuts)[:, None] * _NODES).ravel()
    weights = (
        np.log(np.outer(np.diff(cuts), _WEIGHTS).ravel()) + (freedom * logs - np.exp(logs)) / 2
    )
    return np.exp(logs), weights - special.logsumexp(weights)


def log_moment(power: float, eta: float, batch: int, dimension: int) -> float:
    """log h(power)."""
    x, x_weights = _chi_square_rule(batch, power, kink=1 / eta)
    y, y_weights = _chi_square_rule(dimension - 1, power)
    squares = ((1 - eta * x) ** 2)[:, None] + eta**2 * np.outer(x, y)
    terms = power / 2 * np.log(np.maximum(squares, 1e-40)) + x_weights[:, None] + y_weights
    return float(terms.max() + np.log(np.exp(terms - terms.max()).sum()))


@lru_cache(maxsize=64)
def lyapunov_exponent(eta: float, batch: int, dimension: int) -> float:
    """h′(0)."""
    return log_moment(1e-6, eta, batch, dimension) / 1e-6


@lru_cache(maxsize=64)
def kesten_index(eta: float, batch: int, dimension: int) -> float:
    """The positive root of h(s) = 1, given that h′(0) < 0."""

    def growth(power: float) -> float:
        return log_moment(power, eta, batch, dimension) / power

    high = 4.0
    while growth(high) < 0:
        high *= 4
    return float(optimize.brentq(growth, 1e-6, high, rtol=1e-9))
