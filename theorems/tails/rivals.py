"""The greatest log-likelihood of families that a stable law is easily mistaken for."""

import math

import numpy as np
from scipy import special

from theorems.arrays import Floats

_NARROWEST = 0.25  # interquartile ranges; a narrower Gaussian could sit on tied values
_EM_STEPS = 60


def _standardized(sample: Floats) -> tuple[Floats, float]:
    """In interquartile ranges from the median, and what that adds to a log-likelihood."""
    low, centre, high = np.quantile(sample, [0.25, 0.5, 0.75])
    return (sample - centre) / (high - low), sample.size * math.log(high - low)


def student(sample: Floats, least_index: float) -> float:
    from scipy import optimize

    z, gain = _standardized(sample)

    def loss(point: Floats) -> float:
        freedom, log_scale, loc = 1 / point[0], point[1], point[2]
        spread = np.log1p(((z - loc) / math.exp(log_scale)) ** 2 / freedom).mean()
        constant = special.betaln(0.5, freedom / 2) + math.log(freedom) / 2
        return float(constant + log_scale + (freedom + 1) / 2 * spread)

    bounds = [(1e-3, 1 / least_index), (-20, 20), (None, None)]
    return float(-z.size * optimize.minimize(loss, [0.3, -0.5, 0], bounds=bounds).fun - gain)


def gaussians(sample: Floats, count: int) -> float:
    """A mixture of that many, by EM from ever smaller groups of ever more extreme values."""
    z, gain = _standardized(sample)
    edges = np.quantile(np.abs(z), 1 - float(z.size) ** (-np.arange(1, count) / (count + 1)))
    shares = np.equal.outer(np.arange(count), np.digitize(np.abs(z), edges)).astype(float)
    for _ in range(_EM_STEPS):
        counts = shares.sum(axis=1, keepdims=True) + np.finfo(float).eps
        squares = (z - shares @ z[:, None] / counts) ** 2
        variances = np.maximum((shares * squares).sum(1, keepdims=True) / counts, _NARROWEST**2)
        logs = np.log(counts / z.size / np.sqrt(2 * np.pi * variances)) - squares / variances / 2
        densities = np.exp(logs - (larger := logs.max(axis=0)))
        shares = densities / densities.sum(axis=0)
    return float((larger + np.log(densities.sum(axis=0))).sum() - gain)
