"""The SGD recursion. There is one, for every problem and noise law."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import types

from theorems.arrays import Floats, Integers
from theorems.compiled import compiled
from theorems.model.problem import Kernel, Problem

_MATRIX, _CUBE = types.float64[:, ::1], types.float64[:, :, ::1]
_KERNEL = types.void(_MATRIX, _CUBE, _MATRIX, _MATRIX)


@compiled
def _step(state: Floats, gain: float) -> None:
    for k in range(state.shape[1]):
        for r in range(state.shape[2]):
            state[0, k, r] -= gain * state[2, k, r]
            state[1, k, r] += state[0, k, r]
            state[2, k, r] = 0.0


def _consume(
    add_gradients: Kernel,
    parameters: Floats,
    state: Floats,
    samples: Floats,
    rates: Floats,
    batches: Integers,
    cursor: Integers,
) -> None:
    """Use up the samples. They may end within a batch; `cursor` is (step, samples of it used)."""
    errors, gradient_total = state[0], state[2]
    step, used, position = cursor[0], cursor[1], 0
    while position < len(samples):
        count = min(batches[step] - used, len(samples) - position)
        add_gradients(errors, samples[position : position + count], parameters, gradient_total)
        position += count
        used += count
        if used == batches[step]:
            _step(state, rates[step] / used)
            step, used = step + 1, 0
    cursor[0], cursor[1] = step, used


@cache
def _by_address(kernel: Any) -> object:
    """Passing a kernel by address lets one cached recursion serve every problem."""
    pointer = types.CompileResultWAP(kernel.get_compile_result(_KERNEL))
    pointer._numba_type_ = types.FunctionType(_KERNEL)  # or numba infers it on every call
    return pointer


@cache
def _compiled_consume() -> Callable[..., None]:
    vector, indices = types.float64[::1], types.int64[::1]
    arguments = (types.FunctionType(_KERNEL), _MATRIX, _CUBE, _CUBE, vector, indices, indices)
    return compiled(_consume, types.void(*arguments))


class Recursion:
    """The errors θ − θ* of a block of replicates, and their running sums."""

    def __init__(self, problem: Problem, initial_error: Floats, replicates: int) -> None:
        self._problem = problem
        self._state = np.zeros((3, problem.dimension, replicates))  # errors, sums, gradients
        self._state[0] = initial_error[:, None]
        self._consume: Callable[..., None] = _consume
        self._kernel: object = self._plain_kernel
        self._parameters: Floats | None = None
        if kernel := problem.kernel:
            self._consume, self._parameters = _compiled_consume(), kernel[1]
            self._kernel = _by_address(kernel[0])

    def schedule(self, rates: Floats, batches: Integers) -> None:
        """Set the next steps, once the previous ones are complete."""
        self._schedule = (rates, batches, np.zeros(2, dtype=np.int64))

    def consume(self, samples: Floats) -> None:
        by_replicate = np.ascontiguousarray(samples.transpose(0, 2, 1), dtype=float)
        self._consume(self._kernel, self._parameters, self._state, by_replicate, *self._schedule)

    def record(self, step: int) -> Floats:
        """The errors of the iterate and of the average, each (replicates, d)."""
        return np.array([self._state[0].T, self._state[1].T / step])

    def _plain_kernel(self, errors: Floats, samples: Floats, _: None, total: Floats) -> None:
        theta = errors.T + self._problem.optimum
        total += self._problem.gradient(theta, samples.transpose(0, 2, 1)).sum(axis=0).T
