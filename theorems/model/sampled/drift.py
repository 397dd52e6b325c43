"""The mean gradient of one fixed set of samples: its root, its derivative, and whether it bends."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from theorems.arrays import Floats
from theorems.model.sampled.functions import Functions

_STEPS = 10.0 ** np.arange(3, -31, -1)  # of a difference, times 1 + |θ|/1000
_FEWEST_STEPS = 11
DECADES = 3  # of steps, over which a slope must keep a trend for it to count
_UNSETTLED, _PRECISE, _KINK = 0.5, 0.1, 0.01  # of a slope
_BY_CHANCE = 6  # standard errors
_FADED = 1e-3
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
class Ladder:
    """The mean slope along one axis and its standard error, a row for each shorter step."""

    steps: Floats
    means: Floats
    errors: Floats

    @property
    def _misfits(self) -> Floats:
        gaps = np.abs(np.diff(self.means, axis=0)) + self.errors[:-1]
        misfits = gaps.max(axis=1) / np.abs(self.means[:-1]).max(axis=1)
        return np.where(np.isnan(misfits), np.inf, misfits)

    @property
    def best_step(self) -> Floats:
        return np.asarray(self.steps[np.flatnonzero(self._misfits <= 2 * self._misfits.min())[-1]])

    @property
    def limit(self) -> float | None:
        """0 or infinity, if the slope heads there as the step shrinks, and never settles."""
        sizes = np.abs(self.means).max(axis=1)
        if self._misfits.min() <= _UNSETTLED or not (sizes > 0).any():
            return None
        precise = self.errors.max(axis=1) < _PRECISE * sizes
        measured = sizes[precise][-DECADES - 1 :]
        if len(measured) > DECADES and np.all(measured[1:] < _UNSETTLED * measured[:-1]):
            return 0
        return np.inf if precise[sizes > 0][-1] else None


@dataclass(frozen=True, eq=False)
class Drift:
    functions: Functions
    samples: Floats

    def mean(self, theta: Floats) -> Floats:
        return np.asarray(self.functions.values(theta, self.samples).mean(axis=0))

    def steps(self, theta: Floats) -> Floats:
        """A row for each coordinate: the shortest step that rounding or a kink does not spoil."""
        return np.array([self.ladder(theta, axis).best_step for axis in range(len(theta))])

    def ladder(self, theta: Floats, axis: int) -> Ladder:
        """It goes on down for as long as the slope still changes, so θ may have any scale."""
        unit = (1 + np.abs(theta) / _STEPS[0]) * (np.arange(len(theta)) == axis)
        means, errors = [], []
        for h in _STEPS:
            found = slopes(self.functions.values, theta, h * unit, self.samples)
            means.append(found.mean(axis=0))
            errors.append(found.std(axis=0) / len(found) ** 0.5)
            if len(means) >= _FEWEST_STEPS:
                size, change = np.abs(means[-1]).max(), np.abs(means[-1] - means[-2]).max()
                if not change > _ROUNDING * size > 0:
                    break
        return Ladder(np.outer(_STEPS[: len(means)], unit), np.array(means), np.array(errors))

    def has_kink(self, theta: Floats, steps: Floats) -> bool:
        """The slopes on the two sides differ, and by as much at each of these shrinking steps."""
        centre, bends = self.functions.values(theta, self.samples), []
        slope = slopes(self.functions.values, theta, steps[0], self.samples).mean(axis=0)
        for step in steps:
            ahead, behind = (
                (self.functions.values(theta + side * step, self.samples) - centre)
                / (side * step.max())
                for side in (1, -1)
            )
            size, bend = np.abs(slope).max(), ahead - behind
            if not np.abs((ahead + behind).mean(axis=0) / 2 - slope).max() <= _UNSETTLED * size:
                break  # rounding has taken over
            chance = _BY_CHANCE * bend.std(axis=0) / len(bend) ** 0.5
            bends.append((np.abs(bend.mean(axis=0)) - chance).max() / size)
            if not bends[-1] > max(_KINK, bends[0] / 2):
                return False
        return len(bends) >= DECADES

    def dies_away(self, start: Floats, theta: Floats) -> bool:
        """Every sample's gradient fades on the way to θ and stays so, as on separable data."""
        before, there, beyond = (
            np.abs(self.functions.values(point, self.samples)).mean()
            for point in (start, theta, 2 * theta - start)
        )
        return bool(beyond <= there <= _FADED * before)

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
