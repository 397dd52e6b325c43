"""The gradient noise, as a survey of it shows it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from theorems.arrays import Floats
from theorems.model.gradient_noise import GradientNoise
from theorems.model.sampled.sums import EstimatedSum
from theorems.model.sampled.survey import Survey

_ARC = 1 / 32  # radians between the vectors at which m and n are computed; the rest interpolate
_ROWS_AT_ONCE = 128
_UNREACHED = 1e-5  # of the largest spread; an estimated Jacobian mixes in about its own error
_BARELY = 1.001
_MOMENT_ALLOWANCE = 1.1  # for the thinning of the atoms, which is good to about 1%


@dataclass(frozen=True, eq=False)
class EstimatedNoise(GradientNoise):
    """`mean` is what the survey's mean leaves at the minimizer: zero, unless that was given.

    T has the survey's own index. If `stable_index` is another, the difference stands for a slowly
    varying factor.
    """

    survey: Survey
    stable_index: float
    mean: Floats

    @property
    def alpha(self) -> float:
        return self.stable_index

    def m(self, v: Floats) -> Floats:
        if self.alpha == 2:
            return np.asarray(((v @ self.survey.covariance) * v).sum(axis=-1).clip(0))
        return self._integral(v, signed=False)

    def n(self, v: Floats) -> Floats:
        return np.zeros(len(v)) if self.alpha == 2 else self._integral(v, signed=True)

    def log_T(self, log_x: Floats) -> Floats:
        if self.alpha == 2 or (tail := self.survey.tail) is None:
            return -2 * log_x
        return tail.log_mass - tail.index * (log_x - math.log(self._stretch))

    def reaches(self, v: Floats) -> bool:
        def spreads(vectors: Floats) -> Floats:
            standard = vectors @ self.survey.root.T
            return np.asarray(((standard @ self.survey.body_square) * standard).sum(axis=1))

        # Against the same vectors with no cancelling between coordinates, whatever their units.
        apart = np.square(v) @ spreads(np.eye(v.shape[1]))
        rounding = (_UNREACHED**2 * np.abs(v).max() * np.abs(self.survey.root).max()) ** 2
        return bool(spreads(v).max() > max(_UNREACHED**2 * apart.max(), rounding))

    def weighted_sum(self, v: Floats, counts: Floats, loc: float) -> EstimatedSum:
        return EstimatedSum(self.survey, self.alpha, self.mean, v, counts, loc)

    def moment(self, p: float) -> float:
        """With the tail at the heavy end of its interval."""
        found = self.survey
        sizes = np.linalg.norm((found.atoms - found.standard_mean) @ found.root + self.mean, axis=1)
        total = float(found.weights @ sizes**p)
        if found.tail:
            index = found.tail.interval(2)[0]
            if index <= p:  # the interval allows no such moment, so the stated α is relied on
                index = max((max(found.tail.index, self.alpha) + p) / 2, _BARELY * p)
            edge = max(found.edge, found.tail.shifted(found.edge))
            reach = np.linalg.norm(found.directions @ found.root, axis=1)
            total += float(found.chances @ (edge * reach) ** p) * index / (index - p)
        return _MOMENT_ALLOWANCE * total

    @cached_property
    def _shares(self) -> Floats:
        return np.asarray(self.survey.chances / self.survey.chances.sum())

    @cached_property
    def _stretch(self) -> float:
        """How much larger an extreme ‖ζ‖ is than its ‖z‖."""
        reach = np.linalg.norm(self.survey.directions @ self.survey.root, axis=1)
        return float((self._shares @ reach**self.alpha) ** (1 / self.alpha))

    def _integral(self, v: Floats, signed: bool) -> Floats:
        """A flow turns slowly, so most rows are interpolated along the path that it traces."""
        standard = v @ self.survey.root.T / self._stretch
        lengths = np.linalg.norm(standard, axis=1)
        units = standard / np.maximum(lengths, 1e-300)[:, None]
        path = np.append(0, np.cumsum(np.linalg.norm(np.diff(units, axis=0), axis=1)))
        crossings = np.flatnonzero(np.diff(np.floor(path / _ARC)))
        knots = np.unique(np.concatenate([[0, len(v) - 1], crossings, crossings + 1]))
        values = []
        for rows in np.array_split(knots, 1 + len(knots) // _ROWS_AT_ONCE):
            along = (units[rows] @ self.survey.directions.T).astype(np.float32)
            powers = np.abs(along) ** np.float32(self.alpha)
            values.append((np.copysign(powers, along) if signed else powers) @ self._shares)
        return np.asarray(
            np.interp(path, path[knots], np.concatenate(values)) * lengths**self.alpha
        )
