"""Problems whose linearisation is known."""

from abc import abstractmethod
from typing import Self

import numpy as np
from pydantic import model_validator

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.model.gradient_noise import KnownNoise
from theorems.model.linearisation import Linearisation, is_symmetric
from theorems.model.noise import Noise
from theorems.model.oracle import MAX_DIMENSION, Oracle
from theorems.stable.sums import Summand


class Problem(Oracle):
    """One whose minimizer, Jacobian and gradient noise are stated, for a scenario's noise law."""

    hessian: tuple[tuple[float, ...], ...] = ((1.0,),)
    minimizer: tuple[float, ...] | None = None

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        d = self.dimension
        name = type(self).model_fields["hessian"].alias or "hessian"
        if not 1 <= d <= MAX_DIMENSION:
            raise InputError(f"{name}: the dimension must be 1 to {MAX_DIMENSION}, not {d}")
        if any(len(row) != d for row in self.hessian):
            raise InputError(f"{name}: must be square, with {d} numbers in each of its {d} rows")
        if self.minimizer is not None and len(self.minimizer) != d:
            raise InputError(f"minimizer: has {len(self.minimizer)} entries for a {d}×{d} {name}")
        if not 1e-60 <= np.abs(self.hessian).max() <= 1e60:
            raise InputError(f"{name}: its largest entry must lie between 1e-60 and 1e60")
        self.check_matrix(np.array(self.hessian))
        return self

    def check_matrix(self, matrix: Floats) -> None:
        if not is_symmetric(matrix):
            raise InputError('hessian: must be symmetric; for any other, use kind = "linear"')
        smallest, largest = np.linalg.eigvalsh(matrix)[[0, -1]]
        if smallest <= 1e-12 * abs(largest):
            raise InputError(
                f"hessian: must be positive definite, but its smallest eigenvalue is {smallest:.3g}"
            )

    def check_noise(self, noise: Noise) -> None:
        if noise.mixing is not None or noise.elliptical:
            raise InputError("noise: mixing and elliptical need a problem with additive noise")

    @property
    def dimension(self) -> int:
        return len(self.hessian)

    @property
    def optimum(self) -> Floats:
        return np.array(self.minimizer or [0.0] * self.dimension)

    @property
    def jacobian(self) -> Floats:
        return np.array(self.hessian)

    def linearise(self, noise: Noise) -> Linearisation:
        law = KnownNoise(
            noise, self.summand(noise), self.noise_weights, self.tail_mass, self.tail_mass
        )
        return Linearisation(self.jacobian, law)

    def summand(self, noise: Noise) -> Summand:
        """The variable X for which v·ζ = scale · Σ_k noise_weights(v)[k] · X_k, X_k independent."""
        raise self._unstated("summand")

    def noise_weights(self, vectors: Floats) -> Floats:
        """See `summand`; one row for each vector."""
        raise self._unstated("noise_weights")

    def tail_mass(self, power: float) -> float:
        """At α, the D in P(‖ζ‖ > x) ~ D·P(|noise| > x). At p, a bound on E‖ζ‖^p/E|noise|^p."""
        raise self._unstated("tail_mass")

    def _unstated(self, method: str) -> InputError:
        return InputError(f"{type(self).__name__} needs `{method}`, for the law of its noise")


class AdditiveProblem(Problem):
    """∇ψ(θ; ξ) = drift(θ − θ*) + ξ, where ξ is the noise vector."""

    @abstractmethod
    def drift(self, errors: Floats) -> Floats:
        """The mean gradient, one row for each row of θ − θ*."""

    def check_noise(self, noise: Noise) -> None:
        if noise.mixing is not None and len(noise.mixing) != self.dimension:
            raise InputError(
                f"noise: mixing has {len(noise.mixing)} rows for a problem of dimension "
                f"{self.dimension}"
            )

    def draw(self, noise: Noise, rng: np.random.Generator, count: int, replicates: int) -> Floats:
        return noise.draw_vectors(rng, count, self.dimension, replicates).transpose(0, 2, 1)

    def gradient(self, theta: Floats, samples: Floats) -> Floats:
        return self.drift(theta - self.optimum) + samples

    def gradient_noise(self, samples: Floats) -> Floats:
        return samples

    def term_sizes(self, theta: Floats, samples: Floats) -> Floats:
        reach = (np.abs(theta) + np.abs(self.optimum)) @ np.abs(self.jacobian).T
        return np.asarray(reach + np.abs(self.drift(theta - self.optimum)) + np.abs(samples))

    def linearise(self, noise: Noise) -> Linearisation:
        return Linearisation(self.jacobian, KnownNoise.additive(noise, self.dimension))
