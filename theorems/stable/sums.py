"""The law of a weighted sum of independent copies of one variable."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable
from functools import cached_property, lru_cache
from typing import Protocol

import numpy as np

from theorems.arrays import Complexes, Floats, Integers
from theorems.stable import lattice
from theorems.stable.inversion import InvertedLaw
from theorems.stable.law import Stable
from theorems.stable.point_mass import PointMass

_FIRST, _LAST = -5000, 1000  # the lattice on which a summand's log CF is tabulated
_SMOOTH_BELOW = 0.05  # no CF has a zero, or a wrapped phase, at so small an argument
_EXACT_COPIES = 48  # once this many factors leave the smooth range, their product is negligible


class Summand(Hashable, Protocol):
    """A centred variable of roughly unit size."""

    @property
    def alpha(self) -> float: ...
    @property
    def skew(self) -> float: ...
    @property
    def stable_law(self) -> Stable | None: ...
    def log_cf(self, t: Floats) -> Complexes: ...
    def log_tail(self, log_x: Floats) -> Floats: ...


@lru_cache(maxsize=32)
def _tabulated(summand: Summand) -> Complexes:
    return summand.log_cf(np.exp(np.arange(_FIRST, _LAST) * lattice.SPACING))


def scaled_sum(single: Complexes, logs: Floats, counts: Floats, signs: Floats | None) -> Complexes:
    """The log CF of a sum of copies of one variable, from its own, both on the lattice.

    `counts` copies have each weight signs·exp(logs), at most 1 in size. With no signs the variable
    is symmetric.
    """
    first = math.floor(logs.min() / lattice.SPACING) - lattice.REACH
    size = lattice.REACH + 1 - first
    padded = np.concatenate([np.zeros(-first), single, np.full(lattice.REACH, single[-1])])
    total = np.correlate(padded.real, lattice.spread(counts, logs, first, size)) + 0j
    if signs is not None:
        total += 1j * np.correlate(padded.imag, lattice.spread(counts * signs, logs, first, size))
    return total


class Sum(ABC):
    """`loc` plus a weighted sum of independent variables, whose largest weight is `_largest`."""

    loc: float
    alpha: float
    _largest: float

    @property
    @abstractmethod
    def law(self) -> Stable | InvertedLaw | PointMass: ...

    @abstractmethod
    def log_cf(self, t: Floats) -> Complexes:
        """The log CF of the sum less `loc`, at t > 0; −inf where the CF is negligible."""

    @property
    @abstractmethod
    def _width(self) -> float:
        """A t at which the CF has fallen noticeably."""

    def absolute_moment(self, p: float) -> float:
        """E|X|^p, for 1 < p < α or p = α = 2, to about 1e-4."""
        if not self._largest:
            return float(abs(self.loc) ** p)
        width = 1 / max(1 / self._width, abs(self.loc))
        if p == 2:
            tiny = 1e-8 * self._width
            return float(-2 * self.log_cf(np.array([tiny]))[0].real / tiny**2 + self.loc**2)
        step = 0.01
        t = np.exp(np.arange(-180, 20, step))
        logs = self.log_cf(t * width) + 1j * self.loc * width * t
        loss = 2 * np.exp(logs.real) * np.sin(logs.imag / 2) ** 2 - np.expm1(logs.real)
        integrand = loss * t**-p
        # Towards t = 0 the integrand is t^(α−p) times a slowly varying factor, taken as linear.
        decay = self.alpha - p
        drift = (integrand[0] - integrand[200] * math.exp(-decay * 200 * step)) / (200 * step)
        integral = np.trapezoid(integrand, dx=step) + integrand[0] / decay + drift / decay**2
        return float(2 / np.pi * math.gamma(p + 1) * np.sin(np.pi * p / 2) * integral / width**p)


class WeightedSum(Sum):
    """loc + Σ_m weights[m] · (the sum of counts[m] independent copies of the summand)."""

    def __init__(self, summand: Summand, weights: Floats, counts: Floats, loc: float = 0) -> None:
        self._summand, self.alpha, self.loc = summand, summand.alpha, loc
        self._largest = float(np.abs(weights).max())
        if not self._largest:  # as before the first step with a rate above zero
            return
        weights = weights / self._largest
        shares = counts * np.abs(weights) ** summand.alpha
        matter = shares > 1e-16 * shares.sum()
        self._weights, self._counts, self._shares = weights[matter], counts[matter], shares[matter]
        self._skew = summand.skew * float(np.average(np.sign(self._weights), weights=self._shares))

    @cached_property
    def law(self) -> Stable | InvertedLaw | PointMass:
        if not self._largest:
            return PointMass(self.loc)
        if stable := self._summand.stable_law:
            scale = stable.scale * self._largest * self._shares.sum() ** (1 / stable.alpha)
            return Stable(stable.alpha, np.clip(self._skew, -1, 1), scale, self.loc)
        return InvertedLaw(self.log_cf, self._log_tail, self._width, self.loc)

    def log_cf(self, t: Floats) -> Complexes:
        if not self._largest:
            return np.zeros(t.size, dtype=complex)
        t = t * self._largest
        top, rest, whole = self._tables
        end = (_FIRST + np.flatnonzero(whole.real > -30)[-1] + 1) * lattice.SPACING
        logs = np.full(t.size, -np.inf, dtype=complex)
        smooth = t < min(_SMOOTH_BELOW, math.exp(end))
        logs[smooth] = lattice.read(whole, _FIRST, np.log(t[smooth]))
        rough = ~smooth & (t < math.exp(end))
        exact = self._summand.log_cf(np.outer(np.abs(self._weights[top]), t[rough]))
        counts = self._counts[top, None]
        phases = (exact.imag * counts * np.sign(self._weights[top, None])).sum(axis=0)
        others = lattice.read(rest, _FIRST, np.log(t[rough]))
        moduli = (exact.real * counts).sum(axis=0) + np.minimum(others.real, 0)
        logs[rough] = moduli + 1j * (phases + others.imag)
        return logs

    @cached_property
    def _tables(self) -> tuple[Integers, Complexes, Complexes]:
        """The largest terms, and the lattice log CF of the others and of all."""
        order = np.argsort(-np.abs(self._weights))
        split = np.searchsorted(np.cumsum(self._counts[order]), _EXACT_COPIES) + 1
        rest = self._on_lattice(order[split:])
        return order[:split], rest, rest + self._on_lattice(order[:split])

    def _on_lattice(self, terms: Integers) -> Complexes:
        single = _tabulated(self._summand)
        if not terms.size:
            return np.zeros_like(single)
        weights, counts = self._weights[terms], self._counts[terms]
        signs = np.sign(weights) if self._summand.skew else None
        return scaled_sum(single, np.log(np.abs(weights)), counts, signs)

    @property
    def _width(self) -> float:
        crossing = int(np.argmax(self._tables[2].real < -0.5))
        return math.exp((_FIRST + crossing) * lattice.SPACING) / self._largest

    def _log_tail(self, side: int, log_x: Floats) -> Floats:
        mass = self._shares.sum() * (1 + side * self._skew) / 2
        if self._summand.alpha == 2 or mass <= 0:
            return np.full(log_x.shape, -np.inf)
        # At this typical weight a factor that is linear in log x comes out exactly.
        typical = np.average(np.log(np.abs(self._weights)), weights=self._shares)
        single = self._summand.log_tail(log_x - typical - math.log(self._largest))
        return np.asarray(single + math.log(mass) - self._summand.alpha * typical)
