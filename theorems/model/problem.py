"""What an optimisation problem must provide."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from pydantic import model_validator

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.model.gradient_noise import KnownNoise
from theorems.model.linearisation import Linearisation, is_symmetric
from theorems.model.metric import contracting_metric
from theorems.model.noise import Noise
from theorems.settings import Pluggable
from theorems.stable.sums import Summand

MAX_DIMENSION = 100
_MOST_KNOTS = 200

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
        name = type(self).model_fields["hessian"].alias or "hessian"
        if not 1 <= d <= MAX_DIMENSION:
            raise InputError(f"{name}: the dimension must be 1 to {MAX_DIMENSION}, not {d}")
        if any(len(row) != d for row in self.hessian):
            raise InputError(f"{name}: must be square, with {d} numbers in each of its {d} rows")
        if self.minimizer is not None and len(self.minimizer) != d:
            raise InputError(f"minimizer: has {len(self.minimizer)} entries for a {d}×{d} {name}")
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
        """θ*."""
        return np.array(self.minimizer or [0.0] * self.dimension)

    @property
    def jacobian(self) -> Floats:
        """A, the derivative of the mean gradient at θ*."""
        return np.array(self.hessian)

    @property
    def curvature_range(self) -> tuple[float, float]:
        """Bounds on the eigenvalues of the mean gradient's derivative, at every θ.

        If A is not symmetric they are those of its symmetric part, in the norm of `metric`.
        """
        A = self.metric @ self.jacobian @ np.linalg.inv(self.metric)
        eigenvalues = np.linalg.eigvalsh((A + A.T) / 2)
        return float(eigenvalues[0]), float(eigenvalues[-1])

    @property
    def metric(self) -> Floats:
        """An L for which ‖e‖ ≤ ‖Le‖, and a small step shrinks ‖Le‖. If it can be, the identity."""
        return contracting_metric(self.jacobian)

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
        raise InputError(f"the problem {type(self).__name__} defines no loss; use its gradient")

    def gradient_noise(self, samples: Floats) -> Floats:
        """ζ, the gradients at θ*."""
        return self.gradient(np.tile(self.optimum, (samples.shape[1], 1)), samples)

    def term_sizes(self, theta: Floats, samples: Floats) -> Floats:
        """`gradient` with every term in absolute value: the scale of its rounding error."""
        reach = (np.abs(theta) + np.abs(self.optimum)) @ np.abs(self.jacobian).T
        return np.asarray(reach + np.abs(self.gradient(theta, samples)))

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

    @property
    def has_contraction(self) -> bool:
        """`contraction` holds: curvatures bound a step only if the derivative is symmetric."""
        return is_symmetric(self.jacobian) or (self.linear_drift and self.curvature_range[0] > 0)

    def contraction(self, rates: Floats, batches: Floats) -> Floats:
        """q_i: the most that one step can multiply the size of the error by, on average."""
        if is_symmetric(self.jacobian):
            low, high = self.curvature_range
            return np.maximum(np.abs(1 - rates * low), np.abs(1 - rates * high))
        # ‖I − γA‖ is convex in γ, so its chords bound it from above.
        distinct = np.unique(rates)
        knots = np.append(distinct[:: 1 + distinct.size // _MOST_KNOTS], distinct[-1])
        A = self.metric @ self.jacobian @ np.linalg.inv(self.metric)
        norms = np.linalg.norm(np.eye(len(A)) - knots[:, None, None] * A, 2, axis=(1, 2))
        return np.asarray(np.interp(rates, knots, norms))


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
