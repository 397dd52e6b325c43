"""A scenario's noise, fitted to centred gradients, and the scenario file that holds it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from theorems.arrays import Floats
from theorems.stable.fit import SMALLEST_ALPHA
from theorems.stable.law import tail_constant
from theorems.tails.directions import principal_axes

MOST_DIMENSIONS = 100  # of a scenario
_PROJECTED_DIMENSIONS = 20
_MOST_ATOMS = 300
_PARALLEL = 0.995  # the cosine above which two large rows share a column
_LARGEST_ALPHA = 1.98
TO_SUPPLY = "the problem's hessian and the start, the learning rate, the batch sizes and the steps"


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

    def scenario_text(self, conclusion: str) -> str:
        scale, dimension = np.abs(self.mixing).max(), len(self.mixing)
        law = ["# Only the covariance was matched: mixing is its square root, over scale."]
        if self.alpha < 2:
            law = [
                "# The tail was matched in every direction: each column of mixing points along",
                "# some of the largest gradients. The body of the law was not.",
                f"alpha = {self.alpha:.3f}",
                "skew = 1.0",
            ]
        basis = []
        if self.basis is not None:
            basis = [
                f"# These {dimension} coordinates are the columns B of basis.npy. For a Hessian H",
                f"# of all {len(self.basis)} parameters, use B.T @ H @ B.",
            ]
        lines = [
            f"# Only [noise] was measured. Its conclusion was: {conclusion}.",
            "# Every line marked SUPPLY is a placeholder, to be replaced with your own.",
            *basis,
            "format = 1",
            'description = "Measured gradient noise."',
            "steps = 1000  # SUPPLY",
            f"start = {[0.0] * dimension}  # SUPPLY: the start, less the minimizer",
            "\n[learning_rate]  # SUPPLY: initial * i ** -decay",
            "initial = 0.5\ndecay = 0.6",
            "\n[batch]  # SUPPLY: ceil(initial * i ** growth), in rows of your matrix",
            "initial = 1\ngrowth = 0.0",
            '\n[problem]\nkind = "quadratic"',
            "# SUPPLY: the Hessian at the minimizer, which must be positive definite",
            f"hessian = {_matrix(np.eye(dimension))}",
            f'\n[noise]\nkind = "{self.kind}"',
            *law,
            f"scale = {scale:.5e}",
            f"mixing = {_matrix(self.mixing / scale)}",
        ]
        return "\n".join(lines) + "\n"


def _matrix(rows: Floats) -> str:
    lines = (", ".join(f"{entry:.4g}" for entry in row) for row in rows.tolist())
    return "[\n" + "".join(f"  [{line}],\n" for line in lines) + "]"


def measure_noise(noise: Floats, alpha: float, rng: np.random.Generator) -> MeasuredNoise:
    """Gaussian with the same covariance if α ≥ 2, and otherwise stable with the same tail."""
    varying, basis = np.flatnonzero(np.ptp(noise, axis=0)), None
    if varying.size > MOST_DIMENSIONS:
        # Axes look larger in the rows that chose them, so the other rows measure them.
        basis = principal_axes(noise[::2], _PROJECTED_DIMENSIONS, rng)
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
