"""Linear regression on Gaussian inputs: multiplicative noise, and dependent coordinates."""

from typing import Any, ClassVar

import numpy as np

from theorems.arrays import Floats
from theorems.compiled import compiled
from theorems.model.noise import Noise, normals
from theorems.model.noises.normal_product import NormalProduct, normal_norm_moment
from theorems.model.oracle import Kernel
from theorems.model.problem import Problem
from theorems.model.problems.additive import like


@compiled
def _joined(factor: Floats, normal: Floats, errors: Floats) -> Floats:
    """Samples (factor·normal, error), for a lower-triangular factor."""
    count, dimension, replicates = normal.shape
    samples = np.empty((count, dimension + 1, replicates))
    for j in range(count):
        for k in range(dimension):
            for r in range(replicates):
                samples[j, k, r] = factor[k, k] * normal[j, k, r]
            for earlier in range(k):
                weight = factor[k, earlier]
                if weight != 0:
                    for r in range(replicates):
                        samples[j, k, r] += weight * normal[j, earlier, r]
        for r in range(replicates):
            samples[j, dimension, r] = errors[j, r]
    return samples


@compiled
def _regression(errors: Floats, samples: Floats, unused: Floats, total: Floats) -> None:
    dimension, replicates = errors.shape
    residuals = np.empty(replicates)
    for j in range(len(samples)):
        for r in range(replicates):
            residuals[r] = -samples[j, dimension, r]
        for k in range(dimension):
            for r in range(replicates):
                residuals[r] += samples[j, k, r] * errors[k, r]
        for k in range(dimension):
            for r in range(replicates):
                total[k, r] += samples[j, k, r] * residuals[r]


class Regression(Problem):
    """∇ψ = x·(xᵀθ − y), with x ~ N(0, A) and y = xᵀθ* + ε. A sample is (x, ε)."""

    kind: ClassVar[str] = "regression"
    linear_drift: ClassVar[bool] = True

    @property
    def sample_width(self) -> int:
        return self.dimension + 1

    def draw(self, noise: Noise, rng: np.random.Generator, count: int, replicates: int) -> Floats:
        normal = normals(rng, (count, self.dimension, replicates))
        errors = noise.draw(rng, (count, replicates))
        samples = _joined(np.linalg.cholesky(self.jacobian), normal, errors)
        return samples.transpose(0, 2, 1)

    def gradient(self, theta: Floats, samples: Floats) -> Floats:
        return np.asarray(
            samples[..., :-1] * self._residuals(theta - self.optimum, samples)[..., None]
        )

    def gradient_noise(self, samples: Floats) -> Floats:
        return samples[..., :-1] * -samples[..., -1:]

    def loss(self, theta: Any, samples: Any) -> Any:
        optimum, samples = like(theta, self.optimum, samples)
        return self._residuals(theta - optimum, samples) ** 2 / 2

    def term_sizes(self, theta: Floats, samples: Floats) -> Floats:
        sizes = np.abs(samples)
        reach = -self._residuals(-np.abs(theta) - np.abs(self.optimum), sizes)
        return np.asarray(sizes[..., :-1] * reach[..., None])

    @staticmethod
    def _residuals(errors: Any, samples: Any) -> Any:
        return (samples[..., :-1] * errors).sum(-1) - samples[..., -1]

    @property
    def kernel(self) -> tuple[Kernel, Floats]:
        return _regression, self.jacobian

    def summand(self, noise: Noise) -> NormalProduct:
        return NormalProduct(noise)

    def noise_weights(self, vectors: Floats) -> Floats:
        whitened = vectors @ np.linalg.cholesky(self.jacobian)
        return np.asarray(np.linalg.norm(whitened, axis=-1, keepdims=True))

    def tail_mass(self, power: float) -> float:
        return normal_norm_moment(np.linalg.eigvalsh(self.jacobian), power)

    def contraction(self, rates: Floats, batches: Floats) -> Floats:
        trace = np.trace(self.jacobian)
        squares = [
            (1 - rates * value) ** 2 + rates**2 * value * (value + trace) / batches
            for value in self.curvature_range
        ]
        return np.asarray(np.sqrt(np.maximum(*squares)))
