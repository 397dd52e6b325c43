"""The rounding bound holds for float32 arithmetic, and is tight enough to be of use."""

import numpy as np
import pytest

from theorems.algorithm.average import Average
from theorems.algorithm.updates import Adam, AdamW, KerasAdam, KerasSgd, Sgd
from theorems.gating.replay import replay_average, replay_steps
from theorems.gating.shadow import Gradient, predict_path


class SignWithCounter(Sgd):
    """Jumps, and keeps a state that has no rows."""

    def init(self, theta):
        return np.zeros_like(theta), np.float32(0)

    def step(self, theta, gradient, state, rate, i):
        m, count = self.momentum * state[0] + gradient, state[1] + 1
        return -rate * np.sign(m) / np.sqrt(count), (m, count)


UPDATES = [
    Sgd(),
    Sgd(momentum=0.99, nesterov=True, weight_decay=0.1),
    Sgd(momentum=0.9, dampening=0.5, clip_value=1),
    KerasSgd(momentum=0.9, clip_norm=2),
    Adam(weight_decay=0.1, clip_norm=2),
    AdamW(weight_decay=0.1, eps=1e-2),
    KerasAdam(),
    SignWithCounter(momentum=0.9),
]
STEPS, SHAPE = 80, (200, 3)
RATES = 0.02 * np.sin(np.linspace(0, 3, STEPS))
START = np.random.default_rng(0).normal(size=SHAPE)
NOISE = np.random.default_rng(1).standard_t(1.5, (STEPS, *SHAPE))


def gradient_at(step, theta):
    noise = np.tile(NOISE[step - 1], (len(theta) // SHAPE[0], 1))
    return Gradient(theta + noise, np.abs(theta) + np.abs(noise), 2)


def in_float32(update, rates=RATES):
    theta, iterates = START.astype(np.float32), []
    state = update.init(theta)
    for step, (rate, noise) in enumerate(zip(rates, NOISE.astype(np.float32), strict=True), 1):
        move, state = update.apply(theta, theta + noise, state, np.float32(rate), step)
        iterates.append(theta := (theta + move).astype(np.float32))
    return np.array(iterates, dtype=float)


def replayed(update, iterates):
    gradients = map(gradient_at, range(1, STEPS + 1), [START, *iterates])
    return replay_steps(update, START, iterates, gradients, RATES)


@pytest.mark.parametrize("update", UPDATES, ids=repr)
def test_each_step_is_within_its_bound_until_the_rate_is_off(update):
    assert replayed(update, in_float32(update)).first_wrong is None
    slipped = in_float32(update, RATES * np.where(np.arange(1, STEPS + 1) < 37, 1, 1.002))
    assert replayed(update, slipped).first_wrong == 37


@pytest.mark.parametrize("update", UPDATES, ids=repr)
def test_a_hidden_path_is_within_its_bound_until_the_rate_is_off(update):
    path = list(predict_path(update, START, gradient_at, RATES))
    assert all(each.admits(theta) for each, theta in zip(path, in_float32(update), strict=True))
    assert not path[-1].admits(in_float32(update, 1.02 * RATES)[-1])


@pytest.mark.parametrize(("start", "decay"), [(0, None), (1, None), (9, None), (3, 0.999)])
def test_an_average_is_within_its_bound_until_it_starts_late(start, decay):
    iterates = in_float32(Sgd(momentum=0.5))
    every = np.concatenate([START[None], iterates]).astype(np.float32)

    def averages(first):
        found = every.copy()
        for i in range(first + 1, STEPS + 1):
            kept = np.float32(decay or 0)
            blended = kept * found[i - 1] + (1 - kept) * every[i]
            found[i] = blended if decay else every[first : i + 1].mean(axis=0)
        return found[1:].astype(float)

    average = Average(start=start, decay=decay)
    assert replay_average(average, START, iterates, averages(start)).first_wrong is None
    assert replay_average(average, START, iterates, averages(start + 2)).first_wrong <= start + 2
