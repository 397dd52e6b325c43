"""The first steps of a few replicates of every run, stacked, on which a model is cheap to fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize

from theorems.algorithm.update import Update
from theorems.arrays import Floats, Integers
from theorems.gating.diagnosis.faulty_updates import call_norms
from theorems.gating.diagnosis.steps import Steps, scale
from theorems.gating.shadow import EPSILON

_LONGEST = 100
_SHORTEST = 6  # a state has to build up before its settings show
_NUMBERS = 48  # taken from each step of each run
_ITERATIONS = 40
_ORIGIN = 100.0
# A fit this far off is not rounding. Adam's bias correction in float32 comes nearest, at 3e-5.
NEAR = 3e-4
# A number is stated only if changing it by the fraction PINNED moves some step by more than UNSEEN.
PINNED, UNSEEN = 0.05, 16 * EPSILON


@dataclass(frozen=True, eq=False)
class Opening:
    """Arrays are (step, row, d), padded with zeros. `rows` are the replicates kept of each run."""

    rows: list[Integers]
    before: Floats
    moves: Floats
    weights: Floats
    gradients: Floats
    call_norms: Floats
    rates: Floats
    members: Floats  # (row, run): 1 where the row is of that run

    @classmethod
    def of(cls, runs: Sequence[Steps], shortest: int = _SHORTEST) -> "Opening | None":
        """Long enough to hold the earliest miss; None if that is hidden or too late."""
        misses = [run.miss.step for run in runs if run.miss and run.miss.step < len(run.path)]
        if not misses or min(misses) > _LONGEST:
            return None
        length = max(shortest, min(misses) + 2)
        rows = [_telling_rows(run) for run in runs]
        parts = [_arrays(run, kept, length) for run, kept in zip(runs, rows, strict=True)]
        d = max(run.start.shape[1] for run in runs)
        stacked = []
        for index, arrays in enumerate(zip(*parts, strict=True)):
            width = d if index < 4 else 1
            padded = [
                np.pad(each, ((0, length - len(each)), (0, 0), (0, width - each.shape[2])))
                for each in arrays
            ]
            stacked.append(np.concatenate(padded, axis=1))
        members = np.repeat(np.eye(len(runs)), [len(kept) for kept in rows], axis=0)
        before, moves, weights, gradients, norms, rates = stacked
        return cls(rows, before, moves, weights, gradients, norms, rates, members)

    def errors(
        self, update: Update, gradients: Floats | None = None, free_rates: bool = False
    ) -> Floats:
        """The update's errors over the steps' scale, on a log scale where they are large."""
        apply: Any = update.apply  # the rates differ by row
        state, moves = update.init(self.before[0]), []
        given = self.gradients if gradients is None else gradients
        for row, (theta, gradient) in enumerate(zip(self.before, given, strict=True)):
            rate = self.rates[row]
            if free_rates:
                idle, unit = (apply(theta, gradient, state, r, row + 1)[0] for r in (0.0, 1.0))
                slope = (unit - idle) * self.weights[row]
                target = (self.moves[row] - idle) * self.weights[row]
                along, squares = np.sum([slope * target, slope**2], axis=2) @ self.members
                rate = (self.members @ (along / np.where(squares, squares, 1)))[:, None]
            move, state = apply(theta, gradient, state, rate, row + 1)
            moves.append(move)
        errors = np.arcsinh((np.array(moves) - self.moves) * self.weights).ravel()
        return np.where(np.isfinite(errors), errors, 100)

    def sizes(self, count: int) -> Floats:
        """That many sizes, spread over those of the gradients: first guesses at a threshold."""
        sizes = np.abs(self.gradients[self.gradients != 0])
        return np.asarray(np.quantile(sizes, np.linspace(0, 0.99, count) ** 0.7))


def _telling_rows(run: Steps) -> Integers:
    """Half of them go wrong first, if so many do, so that a rare fault is among them."""
    wanted = -(-_NUMBERS // run.start.shape[1])
    wrong = np.flatnonzero(run.miss.replicates)[: wanted // 2 + 1] if run.miss else np.arange(0)
    others = np.setdiff1d(np.arange(min(wanted, len(run.start))), wrong)
    return np.concatenate([wrong, others])[:wanted]


def _arrays(run: Steps, rows: Integers, length: int) -> list[Floats]:
    path = np.array([theta[rows] for theta in run.path[: length + 1]])
    gradients = [run.gradient(i, run.path[i - 1]).mean for i in range(1, len(path))]
    norms = np.array([call_norms(each, run)[rows] for each in gradients])
    rates = np.broadcast_to(run.rates[: len(gradients), None, None], norms.shape)
    weights = 1 / scale(path[:-1], path[1:])
    kept = np.array([each[rows] for each in gradients])
    return [path[:-1], np.diff(path, axis=0), weights, kept, norms, rates]


def least_squares(errors: Callable[[Floats], Floats], count: int) -> Floats:
    """The shifts from a first guess that make the errors least."""
    # MINPACK's differences are relative to the point, so it is kept far from zero.
    found = optimize.leastsq(
        lambda point: errors(point - _ORIGIN),
        np.full(count, _ORIGIN),
        full_output=True,
        ftol=1e-3,  # a fit that gains less than this in an iteration is as good as it will get
        xtol=EPSILON / _ORIGIN**2,
        maxfev=_ITERATIONS * (count + 1),
        factor=1 / _ORIGIN,
    )
    return np.asarray(found[0] - _ORIGIN)


def positive_fit(errors: Callable[[float], Floats], guesses: Floats) -> float | None:
    """The positive number at which the errors are near zero, if there is just one."""
    guess = min(guesses, key=lambda each: float(np.sum(errors(each) ** 2)))
    found = float(guess * np.exp(least_squares(lambda x: errors(guess * np.exp(x[0])), 1)[0]))
    least = errors(found)
    changes = (np.abs(errors(found * (1 + sign * PINNED)) - least).max() for sign in (-1, 1))
    return found if np.abs(least).max() < NEAR and min(changes) > UNSEEN else None
