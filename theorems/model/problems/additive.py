"""Problems with additive noise: a linear gradient, and one bent by a logistic term."""

import math
from importlib import import_module
from typing import Any, ClassVar

import numpy as np
from array_api_compat import array_namespace, device, is_jax_array, is_torch_array
from pydantic import Field

from theorems.arrays import Floats
from theorems.compiled import compiled
from theorems.errors import InputError
from theorems.model.oracle import Kernel
from theorems.model.problem import AdditiveProblem

_LOGISTIC_AT_ONE = 1 / (1 + math.exp(-1))
_LEVEL_BEYOND = 40.0  # the logistic function is constant there, to float64's accuracy
_HALVINGS = 7
_EXPM1_SERIES = tuple(1 / math.factorial(k) for k in range(12, 0, -1))


@compiled
def _quadratic(errors: Floats, samples: Floats, hessian: Floats, total: Floats) -> None:
    count, dimension, replicates = samples.shape
    for k in range(dimension):
        for other in range(dimension):
            weight = count * hessian[k, other]
            if weight != 0:
                for r in range(replicates):
                    total[k, r] += weight * errors[other, r]
        for j in range(count):
            for r in range(replicates):
                total[k, r] += samples[j, k, r]


@compiled
def _add_bend(errors: Floats, weight: float, total: Floats) -> None:
    """Add weight·(s(e + 1) − s(1)), through u = exp(−e) − 1 so that a tiny e keeps its digits.

    numba's `expm1` does not vectorise, and would cost more than the rest of a step. So u is the
    series at e/128, doubled back up by u(2e) = u(e)·(u(e) + 2).
    """
    for r in range(len(errors)):
        x, u = min(max(-errors[r], -_LEVEL_BEYOND), _LEVEL_BEYOND) / 2**_HALVINGS, 0.0
        for coefficient in _EXPM1_SERIES:
            u = (u + coefficient) * x
        for _ in range(_HALVINGS):
            u *= u + 2
        u *= 1 - _LOGISTIC_AT_ONE
        total[r] -= weight * _LOGISTIC_AT_ONE * u / (1 + u)


@compiled
def _curved(errors: Floats, samples: Floats, parameters: Floats, total: Floats) -> None:
    _quadratic(errors, samples, parameters, total)
    for k in range(errors.shape[0]):
        _add_bend(errors[k], len(samples) * parameters[-1, 0], total[k])


def like(theta: Any, *arrays: Any) -> list[Any]:
    """The arrays in the library, precision and device of `theta`."""
    convert = array_namespace(theta).asarray
    return [convert(array, dtype=theta.dtype, device=device(theta)) for array in arrays]


class Quadratic(AdditiveProblem):
    """∇ψ = A·e + ξ."""

    kind: ClassVar[str] = "quadratic"
    linear_drift: ClassVar[bool] = True
    has_exact_law: ClassVar[bool] = True

    def drift(self, errors: Floats) -> Floats:
        return errors @ self.jacobian.T

    def loss(self, theta: Any, samples: Any) -> Any:
        optimum, hessian, samples = like(theta, self.optimum, self.jacobian, samples)
        errors = theta - optimum
        return (errors * (errors @ hessian / 2 + samples)).sum(-1)

    @property
    def kernel(self) -> tuple[Kernel, Floats]:
        return _quadratic, self.jacobian


class Linear(Quadratic):
    """∇ψ = A·e + ξ for any A whose eigenvalues have positive real parts: no loss need have it."""

    kind: ClassVar[str] = "linear"

    hessian: tuple[tuple[float, ...], ...] = Field(default=((1.0,),), alias="jacobian")

    def check_matrix(self, matrix: Floats) -> None:
        if (mu := np.linalg.eigvals(matrix).real.min()) <= 1e-12 * np.abs(matrix).max():
            raise InputError(
                f"jacobian: every eigenvalue needs a positive real part, but one has {mu:.3g}"
            )

    def loss(self, theta: Any, samples: Any) -> Any:
        """As in temporal-difference learning, part of it is held fixed under differentiation."""
        optimum, transpose, samples = like(theta, self.optimum, self.jacobian.T, samples)
        errors = theta - optimum
        return (errors * (_held_fixed(errors) @ transpose + samples)).sum(-1)


def _held_fixed(values: Any) -> Any:
    if is_jax_array(values):
        return import_module("jax").lax.stop_gradient(values)
    return values.detach() if is_torch_array(values) else values


class Curved(AdditiveProblem):
    """∇ψ = Q·e + curvature·(s(e + 1) − s(1)) + ξ, with s the logistic function by coordinate."""

    kind: ClassVar[str] = "curved"

    curvature: float = Field(default=1, ge=0)

    @property
    def linear_drift(self) -> bool:  # type: ignore[override]
        return self.curvature == 0

    @property
    def jacobian(self) -> Floats:
        slope = self.curvature * _LOGISTIC_AT_ONE * (1 - _LOGISTIC_AT_ONE)
        return np.asarray(np.array(self.hessian) + slope * np.eye(self.dimension))

    @property
    def curvature_range(self) -> tuple[float, float]:
        eigenvalues = np.linalg.eigvalsh(self.hessian)
        return float(eigenvalues[0]), float(eigenvalues[-1] + self.curvature / 4)

    def drift(self, errors: Floats) -> Floats:
        drift = np.ascontiguousarray(errors @ np.array(self.hessian))
        _add_bend(np.array(errors, dtype=float).ravel(), self.curvature, drift.ravel())
        return drift

    def term_sizes(self, theta: Floats, samples: Floats) -> Floats:
        return super().term_sizes(theta, samples) + self.curvature

    def loss(self, theta: Any, samples: Any) -> Any:
        optimum, zero = like(theta, self.optimum, 0.0)
        errors = theta - optimum
        bend = array_namespace(theta).logaddexp(errors + 1, zero) - _LOGISTIC_AT_ONE * errors
        flat = Quadratic(hessian=self.hessian, minimizer=self.minimizer)
        return flat.loss(theta, samples) + self.curvature * bend.sum(-1)

    @property
    def kernel(self) -> tuple[Kernel, Floats]:
        return _curved, np.vstack([self.hessian, np.full(self.dimension, self.curvature)])
