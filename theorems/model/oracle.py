"""What every problem provides: samples, their gradients, and a linearisation."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import numpy as np

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.model.linearisation import Linearisation, is_symmetric
from theorems.model.metric import contracting_metric
from theorems.model.noise import Noise
from theorems.settings import Pluggable

MAX_DIMENSION = 100
_MOST_KNOTS = 200

# Adds the summed gradients to `total`. Replicates are the last axis, so that the loops vectorise:
# (errors (d, R), samples (count, width, R), parameters, total (d, R)).
Kernel: TypeAlias = Callable[[Floats, Floats, Floats, Floats], None]


class Oracle(Pluggable):
    """A gradient oracle. `theta` is (replicates, d); `samples` is (count, replicates, width)."""

    kinds: ClassVar[dict[str, type[Any]]] = {}
    linear_drift: ClassVar[bool] = False  # the mean gradient is A·(θ − θ*)
    has_exact_law: ClassVar[bool] = False  # and the noise is additive too

    @property
    @abstractmethod
    def dimension(self) -> int: ...

    @property
    @abstractmethod
    def optimum(self) -> Floats:
        """θ*."""

    @property
    @abstractmethod
    def jacobian(self) -> Floats:
        """A, the derivative of the mean gradient at θ*."""

    @abstractmethod
    def check_noise(self, noise: Noise) -> None:
        """Refuse a noise table that this problem cannot use."""

    @abstractmethod
    def linearise(self, noise: Noise) -> Linearisation: ...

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

    def noise_scale(self, noise: Noise) -> float:
        """Roughly, the size of ζ."""
        return noise.scale * float(np.abs(noise.mixing or 1).max())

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
