"""Functions of a matrix from its eigenvalues, even if it has too few eigenvectors.

A tiny generic nudge parts a Jordan block's eigenvalues (Davies, "Approximate diagonalization").
What that costs depends on the matrix, so each attempt is measured against SciPy's `expm`.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from theorems.arrays import Floats
from theorems.errors import InputError

_NUDGES = (1e-9, 1e-7, 1e-11)  # of μ; a smaller one leaves more rounding, a larger one more bias
_WIDEST = 1e100  # a ratio of units that leaves room in float64
_EXACT, _USABLE = 1e-10, 1e-5  # relative errors in a function of the matrix


class Modes(NamedTuple):
    """A = vectors · diag(eigenvalues) · inverse. The entries may be complex.

    `error` is the most that this missed exp(−At) by, over the largest size that it had reached.
    """

    eigenvalues: NDArray[Any]
    vectors: NDArray[Any]
    inverse: NDArray[Any]
    error: float = 0.0

    def transposed(self, values: NDArray[Any], u: Floats) -> Floats:
        """f(A)ᵀu for each f, given as a row of its values at the eigenvalues."""
        return np.asarray(((values * (u @ self.vectors)) @ self.inverse).real)


def _units(triangle: NDArray[Any]) -> Floats:
    """Units for the coordinates, in which no link between two modes outweighs their decay."""
    decays, units = triangle.diagonal().real, np.ones(len(triangle))
    for j in range(1, len(units)):
        links = np.abs(triangle[:j, j]) / np.minimum(decays[:j], decays[j])
        units[j] = 1 / np.clip((links / units[:j]).max(), 1, _WIDEST)
    return units


def _attempts(A: Floats, mu: float) -> Iterator[Modes]:
    values, vectors = np.linalg.eig(A)
    yield Modes(values, vectors, np.linalg.pinv(vectors, rcond=0))
    balanced, balance = linalg.matrix_balance(A)
    triangle, basis = linalg.schur(balanced, output="complex")
    generic = np.random.default_rng(0).standard_normal(A.shape)  # any such will do
    for units in (np.ones(len(A)), _units(triangle)):
        into = (basis.conj() / units).T @ np.linalg.inv(balance)
        for nudge in _NUDGES:
            values, vectors = np.linalg.eig(
                triangle * units / units[:, None] + nudge * mu * generic
            )
            yield Modes(values, balance @ (basis * units) @ vectors, np.linalg.solve(vectors, into))


@np.errstate(all="ignore")  # an attempt that overflows is merely not chosen
def diagonalise(A: Floats) -> Modes:
    """For a matrix whose eigenvalues have positive real parts."""
    mu = float(np.linalg.eigvals(A).real.min())
    # A Jordan block of size k does its work at about k relaxation times.
    times = np.array([0, 1, np.sqrt(len(A)), len(A)]) / mu
    flows = np.array([linalg.expm(-A * t) for t in times])
    # The largest so far, by row, since units may differ widely.
    sizes = np.maximum.accumulate(np.abs(flows).max(axis=2, keepdims=True))
    least, best = np.inf, None
    for modes in _attempts(A, mu):
        found = (modes.vectors * np.exp(-times[:, None, None] * modes.eigenvalues)) @ modes.inverse
        misses = np.abs(found - flows)
        if (overall := (misses / sizes[-1]).max()) < least:
            least, best = overall, modes._replace(error=float((misses / sizes).max()))
        if least <= _EXACT:
            break
    if best is None or least > _USABLE:
        raise InputError(
            "jacobian: it magnifies errors so much before it shrinks them that its laws cannot be "
            f"computed to {_USABLE:g}; choose coordinates in which its entries are nearer in size"
        )
    return best
