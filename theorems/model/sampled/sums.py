"""The law of a weighted sum of vectors that are known by a survey.

Its characteristic function is a product of the survey's own, so it needs neither a true root nor a
true tail index until the sum holds about as many vectors as the survey did.
"""

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate

import numpy as np

from theorems.arrays import Complexes, Floats
from theorems.inference.estimated import pilot_radius
from theorems.model.sampled.survey import RESOLUTION, Survey
from theorems.stable import lattice
from theorems.stable.inversion import InvertedLaw
from theorems.stable.point_mass import PointMass
from theorems.stable.sums import Sum, scaled_sum

_FIRST, _LAST = -2400, 400  # the lattice of log t, in units of the survey's z
_SMALLEST, _LARGEST = -240, 600  # and that of log |z|
# Each atom is multiplied by a Gamma variable of mean 1 and this shape, whose CF dies away before
# it turns faster than the lattice can follow. A normal blur does the same for an atom at zero.
_SHAPE, _BLUR = 200, 1e-3
_SMOOTHING = 0.1  # what that can do to the cdf of one vector, if its density jumps
_BERRY_ESSEEN = 0.5  # and to that of n discrete ones, times √n
_MOST_GROUPS, _MISALIGNED = 32, 5e-3  # of directions; the mean squared angle that they may leave


class EstimatedLaw(InvertedLaw):
    """The pilot tells as much about this law as `runs` independent runs would."""

    runs: float


@lru_cache(maxsize=4)
def _kernel(index: float | None) -> Complexes:
    """E[exp(iyX) − 1 − iyX] on the lattice of log y: X is the Gamma variable, times any Pareto."""
    y = np.exp(np.arange(_FIRST + _SMALLEST, _LAST + _LARGEST) * lattice.SPACING)
    x = y / _SHAPE
    lag = np.where(x < 1e-3, -(x**3) / 3, np.arctan(x) - x) * _SHAPE  # of the phase, behind y
    decay, phase = np.expm1(-_SHAPE / 2 * np.log1p(x**2)), _SHAPE * np.arctan(x)
    bend = np.where(y < 1e-3, -(y**3) / 6 + lag, np.sin(phase) - y)
    plain = decay * np.exp(1j * phase) - 2 * np.sin(phase / 2) ** 2 + 1j * bend
    if index is None:
        return np.asarray(plain)
    # The Pareto variable lies on the lattice too, where its law is geometric.
    stay = math.exp(-index * lattice.SPACING)
    last = -1 - 1j * y[-1] * _pareto_mean(index)
    later = accumulate(plain[-2::-1], lambda far, k: stay * far + (1 - stay) * k, initial=last)
    return np.array(list(later))[::-1]


def _pareto_mean(index: float) -> float:
    return math.expm1(-index * lattice.SPACING) / math.expm1((1 - index) * lattice.SPACING)


def _deviation(values: Floats, weights: Floats, index: float | None) -> tuple[Complexes, float]:
    """Σ weights·E[exp(itX) − 1 − itX] on the lattice, for X = values times the kernel's variable.

    Also Σ weights·E X, with the values as the lattice rounded them.
    """
    cells = np.rint(np.log(np.abs(values) + 1e-300) / lattice.SPACING).astype(int)
    cells = cells.clip(_SMALLEST, _LARGEST)
    low, high = int(cells.min()), int(cells.max())
    masses, signed = (np.bincount(cells - low, w) for w in (weights, weights * np.sign(values)))
    kernel = _kernel(index)[low - _SMALLEST :][: _LAST - _FIRST + high - low]
    mean = signed @ np.exp(np.arange(low, high + 1) * lattice.SPACING)
    table = np.correlate(kernel.real, masses) + 1j * np.correlate(kernel.imag, signed)
    return table, float(mean) * (_pareto_mean(index) if index else 1)


def _projected_log_cf(found: Survey, direction: Floats) -> Complexes:
    """Of direction·z less its mean, on the lattice."""
    table, mean = _deviation(found.atoms @ direction, found.weights, None)
    if found.tail:
        # Half a cell up: each cell of the Pareto variable is held at its middle.
        edge = found.tail.shifted(found.edge) * math.exp(lattice.SPACING / 2)
        far = _deviation(edge * found.directions @ direction, found.chances, found.tail.index)
        table, mean = table + far[0], mean + far[1]
    t = np.exp(np.arange(_FIRST, _LAST) * lattice.SPACING)
    change = table + 1j * mean * t
    whole = np.log(np.abs(1 + change) + 1e-300) + 1j * np.unwrap(np.angle(1 + change))
    series = table - change**2 * (1 / 2 - change * (1 / 3 - change / 4))
    logs = np.where(np.abs(change) < 1e-3, series, whole - 1j * mean * t)
    return np.asarray(logs - (_BLUR * t) ** 2 / 2)


def _groups(units: Floats, shares: Floats) -> Iterator[tuple[Floats, Floats]]:
    """A few mean directions, each with a sign for every row: 0 if it is in another group."""
    cosines = (units @ units[shares.argmax()])[:, None]
    while cosines.shape[1] < _MOST_GROUPS:
        left = shares * (1 - np.square(cosines).max(axis=1))
        if left.sum() <= _MISALIGNED * shares.sum():
            break
        cosines = np.column_stack([cosines, units @ units[left.argmax()]])
    nearest = np.abs(cosines).argmax(axis=1)
    for group in np.unique(nearest):
        signs = np.copysign(nearest == group, cosines[:, group])
        mean = (signs * shares) @ units
        yield mean / np.linalg.norm(mean), signs


class EstimatedSum(Sum):
    """loc + Σ_j v_j·(the sum of counts[j] copies of ζ), where ζ has the mean `mean`."""

    def __init__(
        self, found: Survey, alpha: float, mean: Floats, v: Floats, counts: Floats, loc: float
    ) -> None:
        self._survey, self.alpha, self.loc = found, alpha, loc
        standard = v @ found.root.T
        lengths = np.linalg.norm(standard, axis=1)
        self._largest = float(lengths.max())
        if not self._largest:
            return
        shares = counts * (lengths / self._largest) ** alpha
        matter = shares > 1e-12 * shares.sum()
        self._units = standard[matter] / lengths[matter, None]
        self._lengths, self._counts = lengths[matter] / self._largest, counts[matter]
        self._shares = shares[matter]
        self._terms = float((self._counts @ self._lengths) ** 2 / (self._counts @ self._lengths**2))
        # A sum that is short beside the survey has the survey's mean. A longer one meets the
        # values that the survey missed, which bring the mean back to zero.
        self.loc += float(counts @ v @ mean) / (1 + self._terms / found.size)

    @cached_property
    def law(self) -> EstimatedLaw | PointMass:
        if not self._largest:
            return PointMass(self.loc)
        law = EstimatedLaw(self.log_cf, self._log_tail, self._width, self.loc)
        law.runs = 1 / (self._terms / self._survey.size + 1 / RESOLUTION)
        law.error += pilot_radius(law)
        law.error += _SMOOTHING / self._terms
        if ties := self._survey.ties:
            law.error += min(_BERRY_ESSEEN / math.sqrt(self._terms * (1 - ties)), 2 * ties)
        return law

    def log_cf(self, t: Floats) -> Complexes:
        if not self._largest:
            return np.zeros(t.size, dtype=complex)
        logs = lattice.read(self._table, _FIRST, np.log(t * self._largest))
        return np.asarray(np.minimum(logs.real, 0) + 1j * logs.imag)

    @cached_property
    def _grouped(self) -> list[tuple[Floats, Floats]]:
        return list(_groups(self._units, self._shares))

    @cached_property
    def _table(self) -> Complexes:
        logs, counts = np.log(self._lengths), self._counts
        return np.asarray(
            sum(
                scaled_sum(
                    _projected_log_cf(self._survey, direction),
                    logs[signs != 0],
                    counts[signs != 0],
                    signs[signs != 0],
                )
                for direction, signs in self._grouped
            )
        )

    @property
    def _width(self) -> float:
        crossing = int(np.argmax(self._table.real < -0.5))
        return math.exp((_FIRST + crossing) * lattice.SPACING) / self._largest

    def _log_tail(self, side: int, log_x: Floats) -> Floats:
        found, mass = self._survey, 0.0
        if found.tail is None:
            return np.full(log_x.shape, -np.inf)
        index = found.tail.index
        for direction, signs in self._grouped:
            for sign in (1, -1):
                reach = np.maximum(side * sign * found.directions @ direction, 0) ** index
                sizes = self._counts @ (self._lengths**index * (signs == sign))
                mass += float(sizes * (found.chances @ reach))
        if mass <= 0:
            return np.full(log_x.shape, -np.inf)
        edge = found.tail.shifted(found.edge) * self._largest
        return np.asarray(math.log(mass) - index * (log_x - math.log(edge)))
