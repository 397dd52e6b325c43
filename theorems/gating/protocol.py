"""The protocol between the gate and an implementation: a generator function of one `Run`."""

import operator
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from theorems.algorithm.recipe import Recipe
from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.gating.capabilities import Capabilities
from theorems.model.feasibility import draws_needed
from theorems.model.scenario import Scenario
from theorems.user_code import user_traceback

_SPARE_DRAWS = 1e8  # numbers that may be drawn ahead of need
_END = object()
_OF_A_JOB = ("model", "dataset", "epochs")


class BrokenImplementation(Exception):
    """The implementation did not follow the protocol, so nothing else can be judged."""


class Run:
    """One run of SGD over independent replicates, stacked in one parameter array.

    `start` is (replicates, d) and is the caller's own. `steps` is the number of steps to take.
    """

    def __init__(self, scenario: Scenario, source: Callable[[int], Floats], rows: int) -> None:
        self.scenario = scenario
        self.capabilities = Capabilities()  # `drive` sets those that the run is held to
        self.steps, self.replicates = scenario.steps, scenario.replicates
        self.start = np.tile(scenario.initial_point, (self.replicates, 1))
        self.drawn = 0
        self._source, self._most = source, rows

    @cached_property
    def recipe(self) -> Recipe:
        """What this run must follow: the declared recipe, and the gate's choice of the rest."""
        return Recipe(**{name: getattr(self.scenario, name) for name in Recipe.model_fields})

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            hint = "; gate a trainer with --trainer, or gate_trainer" * (name in _OF_A_JOB)
            raise AttributeError(f"'Run' object has no attribute {name!r}{hint}")

    def learning_rate(self, step: int) -> float:
        """γ_i, for any i ≥ 1."""
        return float(self.scenario.learning_rate.at(_step(step)))

    def batch_size(self, step: int) -> int:
        """b_i, for any i ≥ 1."""
        return int(self.scenario.batch.at(_step(step)))

    def draw(self, count: int) -> Floats:
        """The next samples, as float64 (count, replicates, width)."""
        if (count := operator.index(count)) < 0:
            raise ValueError(f"cannot draw {count} samples")
        self.drawn += count
        if self.drawn > self._most:
            raise BrokenImplementation(f"it drew {self.drawn:,} samples, far more than it needs")
        return self._source(count)

    def gradient(self, theta: Any, samples: Any) -> Floats:
        """One gradient per sample, as a NumPy array (count, replicates, d)."""
        theta, samples = _to_numpy(theta), _to_numpy(samples)
        if samples.ndim != 3 or theta.shape != (samples.shape[1], self.scenario.dimension):
            raise ValueError(
                "gradient needs theta (replicates, d) and samples (count, replicates, width), "
                f"but got {theta.shape} and {samples.shape}"
            )
        return self.scenario.problem.gradient(theta, samples)

    def loss(self, theta: Any, samples: Any) -> Any:
        """One loss per sample, (count, replicates), in the library of `theta`: NumPy, torch or JAX.

        Differentiate `loss.mean(0).sum()`: the replicates are separate problems.
        """
        return self.scenario.problem.loss(theta, samples)


Implementation: TypeAlias = Callable[[Run], Iterable[Any]]
Output: TypeAlias = tuple[Floats | None, Floats | None]  # the iterate and the average


def sample_allowance(scenario: Scenario) -> int:
    """How many samples per replicate a run of this scenario may draw."""
    per_sample = scenario.replicates * scenario.problem.sample_width
    return int((4 * draws_needed(scenario) + _SPARE_DRAWS) / per_sample)


def drive(implementation: Implementation, run: Run, capabilities: Capabilities) -> Iterator[Output]:
    """Checked copies of what the implementation yields, one for each step that it must show."""
    run.capabilities = capabilities
    shown, shape = capabilities.shown_steps(run.steps), run.start.shape
    outputs = _guarded(lambda: implementation(run), "at the start")
    if not isinstance(outputs, Iterator | list):
        raise BrokenImplementation(
            f"it returned {type(outputs).__name__}; it must be a generator that yields theta"
        )
    stream, with_average = iter(outputs), None
    for count, step in enumerate(shown):
        value = _guarded(lambda: next(stream, _END), f"at step {step}")
        if value is _END:
            raise BrokenImplementation(f"too few steps: it yielded {count} of {len(shown)} times")
        parts = value if isinstance(value, tuple) and len(value) == 2 else (value,)
        if with_average not in (None, len(parts) == 2):
            raise BrokenImplementation(f"at step {step} it changed whether it yields an average")
        with_average = len(parts) == 2
        arrays = [_checked(part, shape, step) for part in parts]
        names = capabilities.outputs
        named = dict(zip(names, arrays[-len(names) :], strict=False))
        yield named.get("iterates"), named.get("averages")
    if _guarded(lambda: next(stream, _END), "after the last step") is not _END:
        raise BrokenImplementation(f"too many steps: it yielded more than {len(shown)} times")


def _step(step: int) -> int:
    if step < 1:
        raise ValueError(f"steps are numbered from 1, not {step}")
    return step


def _to_numpy(value: Any) -> Floats:
    if hasattr(value, "detach"):  # torch
        value = value.detach().cpu().double()
    return np.asarray(value)


def _guarded(call: Callable[[], Any], when: str) -> Any:
    try:
        return call()
    except (BrokenImplementation, InputError):
        raise
    except (Exception, SystemExit) as error:
        raise BrokenImplementation(
            f"it raised an exception {when}\n{user_traceback(error)}"
        ) from error


def _checked(value: Any, shape: tuple[int, ...], step: int) -> Floats:
    try:
        array = _to_numpy(value).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        raise BrokenImplementation(
            f"at step {step} it yielded {type(value).__name__}, not an array of real numbers"
        ) from None
    if array.shape != shape:
        raise BrokenImplementation(
            f"wrong shape at step {step}: it yielded {array.shape}, not (replicates, d) = {shape}"
        )
    if not np.isfinite(array).all():
        raise BrokenImplementation(f"at step {step} it yielded NaN or infinite values")
    if np.abs(array).max() > 1e100:
        raise BrokenImplementation(f"it diverges: at step {step} it yielded values above 1e100")
    return array
