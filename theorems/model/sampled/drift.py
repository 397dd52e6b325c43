"""The mean gradient of one fixed set of samples: its root, its derivative, and whether it bends."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import optimize

from theorems.arrays import Floats
from theorems.model.sampled.functions import Functions

_STEPS = 10.0 ** np.arange(3, -8, -1)  # of a difference, times 1 + |θ|/1000
_DESCENT_STEPS, _LONGER, _SHORTER = 150, 1.2, 0.5  # Rprop's (Riedmiller and Braun)
_RADII = 10.0 ** np.arange(-2, 7)
_ROUNDING = 1e-6  # relative; enough for a gradient that is computed in float32
_FLOAT64 = 1e-12


def slopes(
    gradient: Callable[[Floats, Floats], Floats], theta: Floats, step: Floats, samples: Floats
) -> Floats:
    """Each sample's central difference along `step`, per unit length."""
    ahead, behind = (gradient(theta + side * step, samples) for side in (1, -1))
    return np.asarray((ahead - behind) / (2 * np.abs(step).max()))


@dataclass(frozen=True, eq=False)
class Drift:
    functions: Functions
    samples: Floats

    def mean(self, theta: Floats) -> Floats:
        return np.asarray(self.functions.values(theta, self.samples).mean(axis=0))

    def steps(self, theta: Floats) -> Floats:
        """A row for each coordinate: the shortest step that rounding or a kink does not spoil."""
        chosen = []
        for axis in np.diag(1 + np.abs(theta) / _STEPS[0]):
            found = (slopes(self.functions.values, theta, h * axis, self.samples) for h in _STEPS)
            summaries = [(each.mean(axis=0), each.std(axis=0)) for each in found]
            errors = np.array(
                [
                    (np.abs(mean - finer) + spread / len(self.samples) ** 0.5).max()
                    / np.abs(mean).max()
                    for (mean, spread), (finer, _) in pairwise(summaries)
                ]
            )
            errors[np.isnan(errors)] = np.inf
            chosen.append(_STEPS[np.flatnonzero(errors <= 2 * errors.min())[-1]] * axis)
        return np.array(chosen)

    def jacobian(self, theta: Floats, steps: Floats) -> Floats:
        columns = [
            slopes(self.functions.values, theta, h, self.samples).mean(axis=0) for h in steps
        ]
        return np.column_stack(columns)

    def roots(self, start: Floats) -> Iterator[Floats]:
        """First one that descent leads to, which is stable if it can be; then any near `start`."""
        for guess in (self._descend(start), start):
            steps = self.steps(guess)
            found = optimize.root(self.mean, guess, jac=lambda x, h=steps: self.jacobian(x, h)).x
            values = self.functions.values(found, self.samples)
            rounding = _ROUNDING * np.abs(self.jacobian(found, steps)) @ (1 + np.abs(found))
            chance = values.std(axis=0) / len(values) ** 0.5
            if np.all(np.abs(values.mean(axis=0)) <= chance / 2 + rounding):
                yield found

    def _descend(self, theta: Floats) -> Floats:
        """By signs alone, since a gradient may have any units, or level off far from its root."""
        lengths, last = np.full(len(theta), 0.1), np.sign(self.mean(theta))
        for _ in range(_DESCENT_STEPS):
            signs = np.sign(self.mean(theta - lengths * last))
            if np.isfinite(signs).all():
                theta = theta - lengths * last
                lengths, last = lengths * np.where(signs * last > 0, _LONGER, _SHORTER), signs
            else:
                lengths = lengths * _SHORTER
        return theta

    def is_linear(self, theta: Floats, rng: np.random.Generator) -> bool:
        """Every sample's gradient is, at each distance that was tried."""
        for radius in _RADII:
            first, second = radius * rng.standard_normal((2, len(self.samples), len(theta)))
            moves = (first + second, first, second, 0 * first)
            corners = np.array([self.functions.values(theta + e, self.samples) for e in moves])
            bend = corners[0] - corners[1] - corners[2] + corners[3]
            sizes = np.abs(corners).max(axis=(0, 2))
            if not np.all(np.abs(bend).max(axis=1) <= _ROUNDING * (sizes + np.median(sizes))):
                return False
        return True

    def is_additive(self, theta: Floats, steps: Floats) -> bool:
        """Every sample has the same derivative, but for the rounding of its gradient."""
        sizes = np.abs(self.functions.values(theta, self.samples))
        for step in steps:
            found = slopes(self.functions.values, theta, step, self.samples)
            typical = np.median(found, axis=0)
            slack = _ROUNDING * np.abs(typical).max() + _FLOAT64 * sizes / step.max()
            if not np.all(np.abs(found - typical) <= slack):
                return False
        return True
