"""A scenario's noise, fitted to centred gradients."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from theorems.arrays import Floats
from theorems.stable.fit import SMALLEST_ALPHA
from theorems.stable.law import tail_constant

MOST_DIMENSIONS = 100  # of a scenario
_PROJECTED_DIMENSIONS = 20
_MOST_ROWS_FOR_AXES = 5000
_MOST_ATOMS = 300
_PARALLEL = 0.995  # the cosine above which two large rows share a column
_LARGEST_ALPHA = 1.98


@dataclass(frozen=True, eq=False)
class MeasuredNoise:
    """One sample's noise is `mixing`·η, where η has independent coordinates.

    They are N(0, 1) if α = 2, and S1(α, 1, 1, 0) otherwise. If the gradients have too many
    coordinates, or constant ones, this is the noise in the orthonormal columns of `basis`.
    """

    alpha: float
    mixing: Floats
    basis: Floats | None

    @property
    def kind(self) -> str:
        return "gaussian" if self.alpha == 2 else "stable"

    def as_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "alpha": self.alpha, "dimension": len(self.mixing)}

    def __str__(self) -> str:
        law = "Gaussian" if self.alpha == 2 else f"stable with α = {self.alpha:.2f}"
        where = "" if self.basis is None else ", whose axes are the columns of basis.npy"
        return f"{law} in dimension {len(self.mixing)}{where}"


def measure_noise(noise: Floats, alpha: float, rng: np.random.Generator) -> MeasuredNoise:
    """Gaussian with the same covariance if α ≥ 2, and otherwise stable with the same tail."""
    varying, basis = np.flatnonzero(np.ptp(noise, axis=0)), None
    if varying.size > MOST_DIMENSIONS:
        # Axes look larger in the rows that chose them, so the other rows measure them.
        basis = _principal_axes(noise[::2], _PROJECTED_DIMENSIONS, rng)
        noise = noise[1::2] @ basis
    elif varying.size < noise.shape[1]:
        basis = (np.arange(noise.shape[1])[:, None] == varying).astype(float)
        noise = noise[:, varying]
    if alpha < 2:
        alpha = round(float(np.clip(alpha, SMALLEST_ALPHA, _LARGEST_ALPHA)), 3)
        return MeasuredNoise(alpha, _atoms(noise, alpha), basis)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(noise.T)))
    return MeasuredNoise(2.0, axes * np.sqrt(np.maximum(variances, 0)) @ axes.T, basis)


def _atoms(noise: Floats, alpha: float) -> Floats:
    """One column for each large row, so that above the threshold t it has that row's frequency.

    A column of length c has the tail (c/x)^α / K, and that of a row is (t/x)^α / n.
    """
    n, dimension = noise.shape
    norms = np.linalg.norm(noise, axis=1)
    count = min(max(2 * math.isqrt(n), 3 * dimension), _MOST_ATOMS, n // 4)
    *largest, next_largest = np.argsort(-norms)[: count + 1]
    floor = np.median(norms) ** 2
    threshold = math.sqrt(norms[next_largest] ** 2 - floor) or norms[largest].mean()
    sums = np.empty((0, dimension))
    for row in filter(norms.item, largest):
        unit = noise[row] / norms[row]
        cosines = sums @ unit / np.linalg.norm(sums, axis=1)
        if cosines.size and cosines.max() > _PARALLEL:
            sums[cosines.argmax()] += unit
        else:
            sums = np.vstack([sums, unit])
    rows = np.linalg.norm(sums, axis=1)  # how many each column stands for
    return np.asarray(sums.T / rows * threshold * (rows * tail_constant(alpha) / n) ** (1 / alpha))


def _principal_axes(noise: Floats, count: int, rng: np.random.Generator) -> Floats:
    """The leading ones as columns, by subspace iteration; no few large rows may choose them."""
    rows = noise[:: math.ceil(len(noise) / _MOST_ROWS_FOR_AXES)]
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    cap = np.quantile(norms, 0.95) or norms.max() or 1.0
    rows = rows / np.maximum(norms, cap)
    axes = rng.standard_normal((noise.shape[1], count + 10))  # spare axes speed it up
    for _ in range(4):
        axes = np.linalg.qr(rows.T @ (rows @ axes))[0]
    return np.asarray(axes @ np.linalg.svd(rows @ axes, full_matrices=False)[2].T[:, :count])
