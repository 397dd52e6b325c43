"""Updates that nobody would declare. They have no kind, so no recipe can name them."""

from typing import Any

import numpy as np

from theorems.algorithm.update import State, Update
from theorems.algorithm.updates import Adam, AdamW, Sgd
from theorems.arrays import Floats
from theorems.gating.diagnosis.steps import GradientAt, Steps
from theorems.gating.shadow import Gradient


class UncorrectedAdam(Adam):
    def direction(self, g: Floats, state: State, i: int) -> tuple[Floats, State]:
        never: Any = np.inf  # by which step the corrections are 1
        return super().direction(g, state, never)


class UncorrectedAdamW(UncorrectedAdam, AdamW):
    pass


class Shrinking(Sgd):
    """Weight decay takes λθ off at each step, whatever the rate."""

    def step(
        self, theta: Floats, gradient: Floats, state: State, rate: float, i: int
    ) -> tuple[Floats, State]:
        move, state = super().step(0 * theta, gradient, state, rate, i)
        return move - self.weight_decay * theta, state


class DecayedLate(Update):
    """`update`, which has no weight decay, and then a decay of the θ that it gave."""

    update: Update
    decay: float

    def init(self, theta: Floats) -> State:
        return self.update.init(theta)

    def step(
        self, theta: Floats, gradient: Floats, state: State, rate: float, i: int
    ) -> tuple[Floats, State]:
        move, state = self.update.apply(theta, gradient, state, rate, i)
        return move - rate * self.decay * (theta + move), state


class Restarted(Update):
    """`update`, built afresh before step `at`."""

    update: Update
    at: int

    def init(self, theta: Floats) -> State:
        return self.update.init(theta)

    def step(
        self, theta: Floats, gradient: Floats, state: State, rate: float, i: int
    ) -> tuple[Floats, State]:
        state = self.init(theta) if i == self.at else state
        return self.update.apply(
            theta, gradient, state, rate, i if i < self.at else i - self.at + 1
        )


def call_norms(gradient: Floats, run: Steps) -> Floats:
    """For each row, the norm of the whole array that it was stacked in."""
    rows = np.arange(len(gradient))
    calls = rows - rows % len(run.start) % run.call_size
    return np.asarray(np.sqrt(np.bincount(calls, np.sum(gradient**2, axis=1)))[calls, None])


def clipped_together(run: Steps, limit: float) -> GradientAt:
    """Clipped by the norm over all the replicates of a call."""

    def gradient(i: int, theta: Floats) -> Gradient:
        mean, sizes, terms = run.gradient(i, theta)
        norms = np.maximum(call_norms(mean, run), limit)
        sizes = sizes + np.abs(mean) * call_norms(sizes, run) / norms
        return Gradient(mean * limit / norms, sizes * limit / norms, terms)

    return gradient
