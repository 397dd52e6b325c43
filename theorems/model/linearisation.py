"""A problem as the theorems see it: the gradient A·e + ζ, near the minimizer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from theorems.arrays import Floats
from theorems.model.gradient_noise import GradientNoise

# Moving A by this much of μ parts a Jordan block's eigenvalues, so that a function of A is
# good to about the square root of float64's precision (Davies, "Approximate diagonalization").
_NUDGE = 1e-8
_WELL_CONDITIONED = 1e5


def is_symmetric(matrix: Floats) -> bool:
    return bool(np.abs(matrix - matrix.T).max() <= 1e-12 * np.abs(matrix).max())


class Modes(NamedTuple):
    """A = vectors · diag(eigenvalues) · inverse. The entries may be complex."""

    eigenvalues: NDArray[Any]
    vectors: NDArray[Any]
    inverse: NDArray[Any]

    def transposed(self, values: NDArray[Any], u: Floats) -> Floats:
        """f(A)ᵀu for each f, given as a row of its values at the eigenvalues."""
        return np.asarray(((values * (u @ self.vectors)) @ self.inverse).real)


@dataclass(frozen=True, eq=False)
class Linearisation:
    A: Floats
    noise: GradientNoise

    @cached_property
    def eigenvalues(self) -> NDArray[Any]:
        return np.linalg.eigvalsh(self.A) if is_symmetric(self.A) else np.linalg.eigvals(self.A)

    @property
    def mu(self) -> float:
        """The least real part of an eigenvalue."""
        return float(self.eigenvalues.real.min())

    @cached_property
    def modes(self) -> Modes:
        if is_symmetric(self.A):
            real, basis = np.linalg.eigh(self.A)
            return Modes(real, basis, basis.T)
        values, vectors = np.linalg.eig(self.A)
        if not np.linalg.cond(vectors) < _WELL_CONDITIONED:
            generic = np.random.default_rng(0).standard_normal(self.A.shape)  # any such will do
            values, vectors = np.linalg.eig(self.A + _NUDGE * self.mu * generic)
        return Modes(values, vectors, np.linalg.inv(vectors))
