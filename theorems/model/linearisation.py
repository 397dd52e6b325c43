"""A problem as the theorems see it: the gradient A·e + ζ, near the minimizer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theorems.arrays import Floats
from theorems.model.gradient_noise import GradientNoise
from theorems.model.modes import Modes, diagonalise


def is_symmetric(matrix: Floats) -> bool:
    return bool(np.abs(matrix - matrix.T).max() <= 1e-12 * np.abs(matrix).max())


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
        return diagonalise(self.A)
