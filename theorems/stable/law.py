"""The stable law, for 1 < α ≤ 2."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from theorems.arrays import Complexes, Floats, Seed
from theorems.blas import default_float_errors
from theorems.errors import InputError
from theorems.stable.sampling import QuantileSampler
from theorems.stable.standard import StandardLaw, skew_factor, standard_law

# Rounding in the tables grows as 1/(α−1), and with the distance |β·tan(πα/2)| of the law's bulk
# from its mean, which is 637 scales at α = 1.001 and β = 1.
_LEAST_ALPHA, _MOST_SHIFT = 1.000001, 640


def tail_constant(alpha: float) -> float:
    """K_α, for which P(|X| > x) ~ x^−α / K_α at unit scale."""
    return math.gamma(1 - alpha) * math.cos(math.pi * alpha / 2)


@lru_cache(maxsize=16)
def standard_sampler(alpha: float, beta: float) -> QuantileSampler:
    law = Stable(alpha, beta)
    return QuantileSampler(law.ppf, law.isf)


@dataclass(frozen=True)
class Stable:
    """S1(α, β, scale, loc), whose log CF is  it·loc − |scale·t|^α (1 − iβ sign(t) tan(πα/2)).

    `loc` is the mean. At α = 2 the law is normal with variance 2·scale². Every method broadcasts
    over its argument. Relative accuracy is 1e-10 for α ≥ 1.02, in both tails, and 1e-8 down to
    α = 1.001. Nearer 1, only laws with little skew can be computed, and the rest are refused.
    """

    alpha: float
    beta: float = 0.0
    scale: float = 1.0
    loc: float = 0.0

    def __post_init__(self) -> None:
        for name in ("alpha", "beta", "scale", "loc"):
            object.__setattr__(self, name, float(getattr(self, name)) + 0.0)
        if not 1 < self.alpha <= 2:
            raise InputError(f"alpha must lie in (1, 2], not {self.alpha}")
        if not -1 <= self.beta <= 1:
            raise InputError(f"beta must lie in [-1, 1], not {self.beta}")
        if self.alpha < _LEAST_ALPHA or abs(self.beta) * skew_factor(self.alpha) > _MOST_SHIFT:
            raise InputError(
                f"alpha = {self.alpha} is too near 1 to compute the law with beta = {self.beta}; "
                f"alpha must be at least 1.001, or {_LEAST_ALPHA} if beta is 0"
            )
        if not 0 < self.scale < math.inf:
            raise InputError(f"scale must be positive and finite, not {self.scale}")
        if not math.isfinite(self.loc):
            raise InputError(f"loc must be finite, not {self.loc}")

    @classmethod
    def from_s0(cls, alpha: float, beta: float = 0, scale: float = 1, loc: float = 0) -> Self:
        """The law with these parameters in Nolan's S0 form, which is continuous at α = 1."""
        return cls(alpha, beta, scale, loc - cls(alpha, beta, scale).to_s0()[3])

    def to_s0(self) -> tuple[float, float, float, float]:
        shift = self.beta * self.scale * skew_factor(self.alpha)
        return self.alpha, self.beta, self.scale, self.loc - shift

    @default_float_errors()
    def logpdf(self, x: ArrayLike) -> Floats:
        return _unwrap(self._standard.log_density(self._reduce(x)) - math.log(self._unit))

    @default_float_errors()
    def pdf(self, x: ArrayLike) -> Floats:
        return np.exp(self.logpdf(x))

    def cdf(self, x: ArrayLike) -> Floats:
        return self._probability(x, upper=False)

    def sf(self, x: ArrayLike) -> Floats:
        return self._probability(x, upper=True)

    def logcdf(self, x: ArrayLike) -> Floats:
        return self._log_probability(x, upper=False)

    def logsf(self, x: ArrayLike) -> Floats:
        return self._log_probability(x, upper=True)

    def ppf(self, q: ArrayLike) -> Floats:
        below = np.asarray(q, dtype=float)
        return self._quantile(below, 1 - below)

    def isf(self, q: ArrayLike) -> Floats:
        above = np.asarray(q, dtype=float)
        return self._quantile(1 - above, above)

    @default_float_errors()
    def rvs(self, size: int | tuple[int, ...] = (), rng: Seed = None) -> Floats:
        draws = standard_sampler(self.alpha, self.beta).precise(np.random.default_rng(rng), size)
        if self.scale != 1 or self.loc:
            draws *= self.scale
            draws += self.loc
        return _unwrap(draws)

    @default_float_errors()
    def log_cf(self, t: Floats) -> Complexes:
        skew = 1j * self.beta * skew_factor(self.alpha) * np.sign(t)
        return np.asarray(1j * self.loc * t - np.abs(self.scale * t) ** self.alpha * (1 + skew))

    @property
    def _standard(self) -> StandardLaw:
        return standard_law(self.alpha, self.beta)

    @property
    def _unit(self) -> float:
        return float(self.scale * self._standard.unit)

    def _reduce(self, x: ArrayLike) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray((np.asarray(x, dtype=float) - self.loc) / self._unit)

    @default_float_errors()
    def _probability(self, x: ArrayLike, upper: bool) -> Floats:
        z = self._reduce(x)
        return _unwrap(np.abs(((z < 0) == upper) - np.exp(self._standard.log_outer(z))))

    @default_float_errors()
    def _log_probability(self, x: ArrayLike, upper: bool) -> Floats:
        z = self._reduce(x)
        outer = self._standard.log_outer(z)
        return _unwrap(np.where((z < 0) == upper, np.log1p(-np.exp(outer)), outer))

    @default_float_errors()
    def _quantile(self, below: Floats, above: Floats) -> Floats:
        z = np.where(below == 0, -np.inf, np.where(above == 0, np.inf, np.nan))
        inside = (below > 0) & (above > 0)
        with np.errstate(over="ignore"):
            z[inside] = self._standard.quantile(
                np.asarray(below)[inside], np.asarray(above)[inside]
            )
            return _unwrap(z * self._unit + self.loc)


def _unwrap(values: Any) -> Floats:
    """A scalar for a scalar argument, as in SciPy."""
    unwrapped: Floats = values[()]
    return unwrapped
