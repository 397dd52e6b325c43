"""What an optimisation problem must provide."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from pydantic import model_validator

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.model.noise import Noise
from theorems.settings import Pluggable
from theorems.stable.sums import Summand, WeightedSum

MAX_DIMENSION = 100

# Adds the summed gradients to `total`. Replicates are the last axis, so that the loops vectorise:
# (errors (d, R), samples (count, width, R), parameters, total (d, R)).
Kernel: TypeAlias = Callable[[Floats, Floats, Floats, Floats], None]


class Problem(Pluggable):
    """A gradient oracle. `theta` is (replicates, d); `samples` is (count, replicates, width)."""

    kinds: ClassVar[dict[str, type[Any]]] = {}
    linear_drift: ClassVar[bool] = False  # the mean gradient is A·(θ − θ*)
    has_exact_law: ClassVar[bool] = False  # and the noise is additive too

    hessian: tuple[tuple[float, ...], ...] = ((1.0,),)
    minimizer: tuple[float, ...] | None = None

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        d = self.dimension
        if not 1 <= d <= MAX_DIMENSION:
            raise InputError(f"hessian: the dimension must be 1 to {MAX_DIMENSION}, not {d}")
        if any(len(row) != d for row in self.hessian):
            raise InputError(f"hessian: must be square, with {d} numbers in each of its {d} rows")
        if self.minimizer is not None and len(self.minimizer) != d:
            raise InputError(f"minimizer: has {len(self.minimizer)} entries for a {d}×{d} hessian")
        matrix = np.array(self.hessian)
        if np.abs(matrix - matrix.T).max() > 1e-12 * np.abs(matrix).max():
            raise InputError("hessian: must be symmetric")
        smallest, largest = np.linalg.eigvalsh(matrix)[[0, -1]]
        if smallest <= 1e-12 * abs(largest):
            raise InputError(
                f"hessian: must be positive definite, but its smallest eigenvalue is {smallest:.3g}"
            )
        return self

    @property
    def dimension(self) -> int:
        return len(self.hessian)

    @property
    def optimum(self) -> Floats:
        """θ*."""
        return np.array(self.minimizer or [0.0] * self.dimension)

    @property
    def jacobian(self) -> Floats:
        """A, the derivative of the mean gradient at θ*."""
        return np.array(self.hessian)

    @property
    def curvature_range(self) -> tuple[float, float]:
        """Bounds on the eigenvalues of the mean gradient's derivative, at every θ."""
        eigenvalues = np.linalg.eigvalsh(self.jacobian)
        return float(eigenvalues[0]), float(eigenvalues[-1])

    @property
    def sample_width(self) -> int:
        return self.dimension

    @property
    def kernel(self) -> tuple[Kernel, Floats] | None:
        """Optional: a compiled sum of `gradient`, and its parameters as a matrix."""
        return None

    @abstractmethod
    def draw(self, noise: Noise, rng: np.random.Generator, count: int, replicates: int) -> Floats:
        """Fresh samples."""

    @abstractmethod
    def gradient(self, theta: Floats, samples: Floats) -> Floats:
        """One gradient for each sample and replicate."""

    def loss(self, theta: Any, samples: Any) -> Any:
        """One loss for each sample and replicate, in the array library of `theta`."""
        raise NotImplementedError(f"{type(self).__name__} defines no loss")

    def gradient_noise(self, samples: Floats) -> Floats:
        """ζ, the gradients at θ*."""
        return self.gradient(np.tile(self.optimum, (samples.shape[1], 1)), samples)

    @abstractmethod
    def term_sizes(self, theta: Floats, samples: Floats) -> Floats:
        """`gradient` with every term in absolute value: the scale of its rounding error."""

    @abstractmethod
    def summand(self, noise: Noise) -> Summand:
        """The variable X for which v·ζ = scale · Σ_k noise_weights(v)[k] · X_k, X_k independent."""

    @abstractmethod
    def noise_weights(self, vectors: Floats) -> Floats:
        """See `summand`; one row for each vector."""

    @abstractmethod
    def tail_mass(self, power: float) -> float:
        """At α, the D in P(‖ζ‖ > x) ~ D·P(|noise| > x). At p, a bound on E‖ζ‖^p/E|noise|^p."""

    def contraction(self, rates: Floats, batches: Floats) -> Floats:
        """q_i: the most that one step can multiply the size of the error by, on average."""
        low, high = self.curvature_range
        return np.maximum(np.abs(1 - rates * low), np.abs(1 - rates * high))

    def noise_moment(self, noise: Noise, p: float) -> float:
        """An upper bound on E‖ζ‖^p."""
        single = WeightedSum(noise, np.array([noise.scale]), np.ones(1))
        return self.tail_mass(p) * single.absolute_moment(p)


class AdditiveProblem(Problem):
    """∇ψ(θ; ξ) = drift(θ − θ*) + ξ, where ξ has independent coordinates."""

    @abstractmethod
    def drift(self, errors: Floats) -> Floats:
        """The mean gradient, one row for each row of θ − θ*."""

    def draw(self, noise: Noise, rng: np.random.Generator, count: int, replicates: int) -> Floats:
        return noise.draw(rng, (count, self.dimension, replicates)).transpose(0, 2, 1)

    def gradient(self, theta: Floats, samples: Floats) -> Floats:
        return self.drift(theta - self.optimum) + samples

    def gradient_noise(self, samples: Floats) -> Floats:
        return samples

    def term_sizes(self, theta: Floats, samples: Floats) -> Floats:
        reach = (np.abs(theta) + np.abs(self.optimum)) @ np.abs(self.jacobian)
        return np.asarray(reach + np.abs(self.drift(theta - self.optimum)) + np.abs(samples))

    def summand(self, noise: Noise) -> Summand:
        return noise

    def noise_weights(self, vectors: Floats) -> Floats:
        return vectors

    def tail_mass(self, power: float) -> float:
        return self.dimension
