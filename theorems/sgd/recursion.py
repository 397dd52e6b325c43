"""The SGD recursion. There is one, for every problem, noise law, update and average."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numba
import numpy as np
from numba import types
from numba.extending import is_jitted

from theorems.arrays import Floats, Integers
from theorems.compiled import compiled
from theorems.model.oracle import Kernel, Oracle
from theorems.model.scenario import Scenario

# The rows of the state, each (d, replicates). The first two are errors: θ* has been subtracted.
_ITERATE, _AVERAGE, _GRADIENT_TOTAL, _MEMORY = range(4)
# A step's plan is a 3×3 matrix: the update's linear form, and then a row of these.
_SHARE, _RATE, _NUMBER = range(3)

Step: TypeAlias = Callable[[Floats, Floats, Floats, int], None]  # state, plan, θ*, batch size

_VECTOR, _MATRIX, _CUBE = types.float64[::1], types.float64[:, ::1], types.float64[:, :, ::1]
_KERNEL = types.void(_MATRIX, _CUBE, _MATRIX, _MATRIX)
_STEP = types.void(_CUBE, _MATRIX, _VECTOR, types.int64)


@compiled
def _linear_step(state: Floats, plan: Floats, optimum: Floats, size: int) -> None:
    share, kept = plan[2, _SHARE], 1 - plan[2, _SHARE]
    a, b, g = plan[0, 0], plan[0, 1], plan[0, 2] / size
    c, d, h = plan[1, 0], plan[1, 1], plan[1, 2] / size
    for k in range(state.shape[1]):
        errors, average = state[_ITERATE, k], state[_AVERAGE, k]
        total, memory, centre = state[_GRADIENT_TOTAL, k], state[_MEMORY, k], optimum[k]
        if a or b or c or d or h:
            for r in range(len(errors)):
                theta, old, gradient = errors[r] + centre, memory[r], total[r]
                errors[r] += a * theta + b * old + g * gradient
                memory[r] = c * theta + d * old + h * gradient
                average[r] = kept * average[r] + share * errors[r]
                total[r] = 0.0
        else:  # the same, less the terms that are zero
            for r in range(len(errors)):
                errors[r] += g * total[r]
                average[r] = kept * average[r] + share * errors[r]
                total[r] = 0.0


def _consume(
    add_gradients: Kernel,
    parameters: Floats,
    take_step: Step,
    optimum: Floats,
    state: Floats,
    samples: Floats,
    plans: Floats,
    batches: Integers,
    cursor: Integers,
) -> None:
    """Use up the samples. They may end within a batch; `cursor` is (step, samples of it used)."""
    errors, gradient_total = state[_ITERATE], state[_GRADIENT_TOTAL]
    step, used, position = cursor[0], cursor[1], 0
    while position < len(samples):
        count = min(batches[step] - used, len(samples) - position)
        add_gradients(errors, samples[position : position + count], parameters, gradient_total)
        position += count
        used += count
        if used == batches[step]:
            take_step(state, plans[step], optimum, used)
            step, used = step + 1, 0
    cursor[0], cursor[1] = step, used


@cache
def _by_address(function: Any, signature: Any) -> Any:
    """Passing functions by address lets one cached recursion serve every problem."""
    pointer = types.CompileResultWAP(function.get_compile_result(signature))
    pointer._numba_type_ = types.FunctionType(signature)  # or numba infers it on every call
    return pointer


@cache
def _consume_by_address() -> Callable[..., None]:
    kernel, step, indices = types.FunctionType(_KERNEL), types.FunctionType(_STEP), types.int64[::1]
    arguments = (kernel, _MATRIX, step, _VECTOR, _CUBE, _CUBE, _CUBE, indices, indices)
    return compiled(_consume, types.void(*arguments))


# A call by address swallows exceptions, so a user's kernel gets a recursion compiled for itself.
_consume_inline = numba.njit(nogil=True)(_consume)


class Recursion:
    """Runs a scenario's algorithm on `problem`, for a block of replicates."""

    def __init__(self, scenario: Scenario, problem: Oracle, replicates: int) -> None:
        self._scenario, self._problem, self._optimum = scenario, problem, problem.optimum
        self._state = np.zeros((4, problem.dimension, replicates))
        self._state[[_ITERATE, _AVERAGE]] = scenario.initial_error[:, None]
        kernel, parameters = problem.kernel or (self._plain_kernel, None)
        step: Step = _linear_step
        self._consume: Callable[..., None] = _consume
        if not scenario.update.is_linear:
            step = self._plain_step
            self._update_state = scenario.update.init(self._state[_ITERATE].T + self._optimum)
        elif is_jitted(kernel) and kernel.__module__.startswith("theorems."):
            self._consume = _consume_by_address()
            kernel, step = _by_address(kernel, _KERNEL), _by_address(step, _STEP)
        elif is_jitted(kernel):
            self._consume = _consume_inline
        self._fixed = (kernel, parameters, step, self._optimum, self._state)

    def plan(self, steps: Floats) -> None:
        """Set the next steps, once the previous ones are complete."""
        scenario, plans = self._scenario, np.empty((len(steps), 3, 3))
        rates = scenario.learning_rate.at(steps)
        if scenario.update.is_linear:
            plans[:, :2] = scenario.update.linear_form(rates, steps)
        plans[:, 2, _SHARE] = scenario.average.share(steps)
        plans[:, 2, _RATE], plans[:, 2, _NUMBER] = rates, steps
        self._planned = (plans, scenario.batch.at(steps).astype(np.int64), np.zeros(2, np.int64))

    def consume(self, samples: Floats) -> None:
        by_replicate = np.ascontiguousarray(samples.transpose(0, 2, 1), dtype=float)
        self._consume(*self._fixed, by_replicate, *self._planned)

    def record(self) -> Floats:
        """The errors of the iterate and of the average, each (replicates, d)."""
        return self._state[[_ITERATE, _AVERAGE]].transpose(0, 2, 1)

    def _plain_kernel(self, errors: Floats, samples: Floats, _: Any, total: Floats) -> None:
        theta = errors.T + self._optimum
        total += self._problem.gradient(theta, samples.transpose(0, 2, 1)).sum(axis=0).T

    def _plain_step(self, state: Floats, plan: Floats, optimum: Floats, size: int) -> None:
        share, rate, number = plan[2].tolist()
        theta, gradient = state[_ITERATE].T + optimum, state[_GRADIENT_TOTAL].T / size
        move, self._update_state = self._scenario.update.apply(
            theta, gradient, self._update_state, rate, int(number)
        )
        state[_ITERATE] += move.T
        state[_AVERAGE] = (1 - share) * state[_AVERAGE] + share * state[_ITERATE]
        state[_GRADIENT_TOTAL] = 0
