"""Refuses a user's update that does not keep to what an update promises."""

from functools import lru_cache
from typing import NoReturn

import numpy as np

from theorems.algorithm.update import Update
from theorems.arrays import Floats
from theorems.errors import InputError

_STEPS, _REPLICATES, _DIMENSION, _RATE = 4, 5, 3, 0.1


def _refuse(update: Update, fault: str) -> NoReturn:
    raise InputError(f"{type(update).__name__} is not a valid update: its `step` {fault}")


def _path(update: Update, start: Floats, gradients: Floats) -> Floats:
    theta, state, thetas = start, update.init(start.copy()), []
    for i, gradient in enumerate(gradients, start=1):
        given = [theta.copy(), gradient.copy(), *map(np.copy, state)]
        move, following = update.apply(given[0], given[1], tuple(given[2:]), _RATE, i)
        if not all(map(np.array_equal, given, [theta, gradient, *state])):
            _refuse(update, "changes its arguments; return new arrays instead")
        if np.shape(move) != theta.shape or not np.isfinite(move).all():
            _refuse(update, "must return a finite move in the shape of theta, and the new state")
        theta, state = theta + move, following
        thetas.append(theta)
    return np.array(thetas)


def _linear_path(update: Update, start: Floats, gradients: Floats) -> Floats:
    steps = np.arange(1.0, _STEPS + 1)
    theta, memory, thetas = start, 0 * start, []
    for form, gradient in zip(
        update.linear_form(np.full(_STEPS, _RATE), steps), gradients, strict=True
    ):
        move, memory = np.tensordot(form, [theta, memory, gradient], axes=1)
        thetas.append(theta := theta + move)
    return np.array(thetas)


@lru_cache(maxsize=64)
def require_valid(update: Update) -> None:
    if update.is_built_in:
        return
    start, *gradients = np.random.default_rng(0).normal(size=(1 + _STEPS, _REPLICATES, _DIMENSION))
    inputs = start, np.array(gradients)
    path = _path(update, *inputs)
    if not np.array_equal(path, _path(update, *inputs)):
        _refuse(update, "gives different moves for the same inputs")
    if not np.allclose(path[:, :1], _path(update, start[:1], inputs[1][:, :1])):
        _refuse(update, "mixes the rows, which are separate replicates")
    if update.is_linear:
        try:
            agrees = np.allclose(path, _linear_path(update, *inputs))
        except (ValueError, TypeError, IndexError):
            agrees = False
        if not agrees:
            _refuse(update, "is not of the kind that `linear = True` declares")
