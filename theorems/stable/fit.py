"""Maximum-likelihood fit of the stable law."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from theorems.arrays import Booleans, Floats
from theorems.blas import one_blas_thread
from theorems.errors import InputError
from theorems.stable.law import Stable
from theorems.stable.samples import as_sample

SMALLEST_ALPHA = 1.02
_STEP = 1e-7
# At α = 2 and |β| = 1 a tail vanishes and the likelihood has a cliff, so the search stops short.
_INSET = 1e-5
_BOUNDS = np.array(
    [(SMALLEST_ALPHA, 2 - _INSET), (-1 + _INSET, 1 - _INSET), (-30, 30), (-np.inf, np.inf)]
)
_UNITS = np.array([1.0, 2, 1, 2])  # roughly equalises the curvature; exact in binary


@dataclass(frozen=True)
class StableFit:
    """The fitted law, and standard errors from the outer product of the scores.

    `at_edge` names each parameter that reached the edge of the supported range. Such a parameter
    has no standard error (NaN), and at the lower edge of α the true value may lie beyond.
    """

    law: Stable
    standard_errors: dict[str, float]
    log_likelihood: float
    at_edge: tuple[str, ...]

    def __str__(self) -> str:
        parts = [
            f"{name} = {getattr(self.law, name):.4g}"
            + (" (at the edge of the supported range)" if name in self.at_edge else "")
            + (f" ± {error:.2g}" if math.isfinite(error) else "")
            for name, error in self.standard_errors.items()
        ]
        return ", ".join(parts)


@one_blas_thread()
def fit_stable(x: ArrayLike, *, start: Stable | None = None) -> StableFit:
    """Fit S1(α, β, scale, loc), with 1.02 ≤ α ≤ 2. The result does not depend on the units."""
    data = as_sample(x, at_least=20)
    low, centre, high = np.quantile(data, [0.25, 0.5, 0.75])
    spread = (high - low) / 2
    if spread == 0:
        raise InputError("half of the values or more are equal, so no stable law fits them")
    z = (data - centre) / spread

    if start is None:
        guess = np.array([1.5, 0.0, 0.0, 0.0])
    else:
        alpha, beta, scale, loc = start.to_s0()
        guess = np.array([alpha, beta, math.log(scale / spread), (loc - centre) / spread])

    def objective(scaled: Floats) -> tuple[float, Floats]:
        logs, scores = _scores(scaled * _UNITS, z)
        return -float(logs.mean()), -scores.mean(axis=1) * _UNITS

    # Stop within a hundredth of a standard error.
    options = {"ftol": 1e-4 / z.size, "gtol": 1e-2 / math.sqrt(z.size), "maxiter": 200}
    bounds = _BOUNDS / _UNITS[:, None]
    point = (
        _UNITS
        * optimize.minimize(
            objective, guess / _UNITS, jac=True, method="L-BFGS-B", bounds=bounds, options=options
        ).x
    )
    logs, scores = _scores(point, z)
    at_edge = tuple(name for k, name in enumerate(["alpha", "beta"]) if point[k] in _BOUNDS[k])
    gaussian = point[0] == _BOUNDS[0][1]
    free = np.array(["alpha" not in at_edge, not ("beta" in at_edge or gaussian), True, True])
    errors = _standard_errors(point, scores, free) * [1, 1, spread, spread]

    # Report the edge itself unless a point lies in the tail that vanishes there.
    edge = point.copy()
    edge[:2] = (2, 0) if gaussian else (point[0], round(point[1]) if not free[1] else point[1])
    if (edge_logs := _law(edge).logpdf(z)).mean() >= logs.mean() - 0.01 / z.size:
        point, logs = edge, edge_logs
    law = _law(point)
    return StableFit(
        Stable(law.alpha, law.beta, law.scale * spread, law.loc * spread + centre),
        dict(zip(["alpha", "beta", "scale", "loc"], errors.tolist(), strict=True)),
        float(logs.sum() - z.size * math.log(spread)),
        ("alpha",) if gaussian else at_edge,
    )


def _law(point: Floats) -> Stable:
    """The search runs over (α, β, log scale, S0 location), where the likelihood is smooth."""
    return Stable.from_s0(point[0], point[1], math.exp(point[2]), point[3])


def _scores(point: Floats, z: Floats) -> tuple[Floats, Floats]:
    logs = _law(point).logpdf(z)
    scale = math.exp(point[2])
    steps = _STEP * np.array([1, 1, 1, scale])
    alpha, beta, shift = (
        (_law(point + np.diag(steps)[k]).logpdf(z) - logs) / steps[k] for k in (0, 1, 3)
    )
    stretch = (z - point[3]) * shift - 1
    # Far out, a shift is lost to rounding, and the density is a power of known index.
    stretch[np.abs(z - point[3]) > 1e4 * scale] = point[0]
    return logs, np.array([alpha, beta, stretch, shift])


def _standard_errors(point: Floats, scores: Floats, free: Booleans) -> Floats:
    def reported(at: Floats) -> Floats:
        law = _law(at)
        return np.array([law.alpha, law.beta, law.scale, law.loc])

    jacobian = np.array([reported(point + step) - reported(point) for step in np.eye(4) * _STEP])
    jacobian = jacobian[free] / _STEP
    covariance = np.linalg.pinv(scores[free] @ scores[free].T, hermitian=True)
    variances = np.einsum("ia,ij,ja->a", jacobian, covariance, jacobian)
    return np.where(free, np.sqrt(np.abs(variances)), np.nan)
