"""The law of ζ, the gradient at the minimizer, as far as the theorems need it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import optimize

from theorems.arrays import Floats
from theorems.model.noise import Noise
from theorems.model.noises.normal_product import normal_moment, normal_norm_moment
from theorems.stable.law import tail_constant
from theorems.stable.sums import Sum, Summand, WeightedSum

FAR_TAIL = 300.0  # a log x at which a tail is its leading term, yet still within float64
_CANCELLED = 1e-7
_LOG_RANGE = 400.0  # brackets every normaliser of a scenario within the size limits


class GradientNoise(ABC):
    """T(x) ~ P(‖ζ‖ > x), and Λ is the law of the direction of a large ζ. Vectors are rows.

    Finite variance is the case α = 2, with T(x) = x^−2, m(v) = vᵀΣv and K = 1/2.
    """

    @property
    @abstractmethod
    def alpha(self) -> float: ...

    @abstractmethod
    def m(self, v: Floats) -> Floats:
        """∫ |v·s|^α Λ(ds)."""

    @abstractmethod
    def n(self, v: Floats) -> Floats:
        """∫ |v·s|^α sign(v·s) Λ(ds)."""

    @abstractmethod
    def log_T(self, log_x: Floats) -> Floats: ...

    @abstractmethod
    def weighted_sum(self, v: Floats, counts: Floats, loc: float) -> Sum:
        """loc + Σ_j v_j·(the sum of counts[j] independent copies of ζ)."""

    @abstractmethod
    def moment(self, p: float) -> float:
        """An upper bound on E‖ζ‖^p."""

    @property
    def K(self) -> float:
        """Γ(1 − α)·cos(πα/2), which turns the mass of a tail into a stable scale."""
        return 0.5 if self.alpha == 2 else tail_constant(self.alpha)

    def reaches(self, v: Floats) -> bool:
        """Mixed noise may have no part along these vectors, and then m(v) is only rounding."""
        return self.strength(v) > _CANCELLED

    def strength(self, v: Floats) -> float:
        """The noise's scale along these vectors, over that along its noisiest axis."""
        largest = self.m(np.eye(v.shape[-1])).max() * np.abs(v).max() ** self.alpha
        return float(self.m(v).max() / largest) ** (1 / self.alpha) if largest else 0.0

    def solve_T(self, counts: Floats, spreads: Floats) -> float:
        """The x for which Σ counts·T(x·spreads) = 1."""
        log_counts, shifts = np.log(counts), np.log(spreads)

        def log_total(log_x: float) -> float:
            terms = log_counts + self.log_T(log_x + shifts)
            return float(terms.max() + np.log(np.exp(terms - terms.max()).sum()))

        return math.exp(optimize.brentq(log_total, -_LOG_RANGE, _LOG_RANGE, xtol=1e-13))


@dataclass(frozen=True, eq=False)
class KnownNoise(GradientNoise):
    """v·ζ = noise.scale · Σ_k weights(v)[k]·X_k, for independent copies X_k of `summand`.

    `mass(α)` is the D in T(x) = D·P(|noise| > x), and `spread(p)` bounds E‖ζ‖^p / E|noise|^p.
    """

    noise: Noise
    summand: Summand
    weights: Callable[[Floats], Floats]
    mass: Callable[[float], float]
    spread: Callable[[float], float]

    @classmethod
    def additive(cls, noise: Noise, dimension: int) -> Self:
        """ζ = Mη, for the noise's mixing matrix M."""
        M = noise.mixing_matrix(dimension)
        if noise.elliptical:
            variances = np.linalg.eigvalsh(M @ M.T).clip(0)

            def radial(power: float) -> float:
                return normal_norm_moment(variances, power) / normal_moment(power)

            def length(v: Floats) -> Floats:
                return np.asarray(np.linalg.norm(v @ M, axis=-1, keepdims=True))

            return cls(noise, noise, length, radial, radial)

        def mass(power: float) -> float:
            return float((np.linalg.norm(M, axis=0) ** power).sum())

        def spread(p: float) -> float:
            # ‖x‖^p ≤ Σ|x_k|^p serves for the axes; other columns need the envelope's inequality.
            return mass(p) * (1 if noise.mixing is None else 2 ** (2 - p))

        return cls(noise, noise, lambda v: v @ M, mass, spread)

    @property
    def alpha(self) -> float:
        return self.noise.alpha

    def m(self, v: Floats) -> Floats:
        return np.asarray(self._unit * (np.abs(self.weights(v)) ** self.alpha).sum(axis=-1))

    def n(self, v: Floats) -> Floats:
        weights = self.weights(v)
        signed = np.abs(weights) ** self.alpha * np.sign(weights)
        return np.asarray(self._unit * self.summand.skew * signed.sum(axis=-1))

    def log_T(self, log_x: Floats) -> Floats:
        return math.log(self._D) + self.noise.log_tail(log_x - math.log(self.noise.scale))

    def weighted_sum(self, v: Floats, counts: Floats, loc: float) -> WeightedSum:
        weights = self.weights(v) * self.noise.scale
        return WeightedSum(self.summand, weights.ravel(), np.repeat(counts, weights.shape[1]), loc)

    def moment(self, p: float) -> float:
        single = WeightedSum(self.noise, np.array([self.noise.scale]), np.ones(1))
        return self.spread(p) * single.absolute_moment(p)

    @cached_property
    def _D(self) -> float:
        return self.noise.scale**-2 if self.alpha == 2 else self.mass(self.alpha)

    @cached_property
    def _unit(self) -> float:
        """The summand's tail over T."""
        far = np.array([FAR_TAIL])
        return math.exp((self.summand.log_tail(far) - self.noise.log_tail(far))[0]) / self._D
