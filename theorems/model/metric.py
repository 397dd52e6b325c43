"""A norm in which small steps shrink every error, for a Jacobian that first magnifies some."""

import numpy as np
from scipy import linalg

from theorems.arrays import Floats

_ENOUGH = 0.01  # of μ: a slower contraction in the usual norm makes a useless envelope
_WORST_CONDITION = 1e12  # of P; past it, rounding hides its least eigenvalue


def contracting_metric(A: Floats) -> Floats:
    """An L with ‖e‖ ≤ ‖Le‖, in whose norm the flow of −A shrinks errors at a rate above μ/2.

    LᵀL is a multiple of the P that solves BᵀP + PB = I, for B = A − μI/2. It is the identity
    instead if that is good enough, or if float64 cannot hold P; no step need contract then.
    """
    identity, mu = np.eye(len(A)), np.linalg.eigvals(A).real.min()
    if np.linalg.eigvalsh(A + A.T)[0] / 2 >= _ENOUGH * mu:
        return identity
    B = A - mu / 2 * identity
    P = linalg.solve_sylvester(B.T, B, identity)
    P = (P + P.T) / 2
    least, most = np.linalg.eigvalsh(P)[[0, -1]] if np.isfinite(P).all() else (0, 1)
    if least * _WORST_CONDITION < most:
        return identity
    return np.asarray(np.linalg.cholesky(P / least).T)
