"""Learning rates and batch sizes, as functions of the step i ≥ 1."""

from abc import abstractmethod
from array import array
from collections.abc import Callable
from functools import cached_property
from numbers import Real
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field, SerializeAsAny, field_validator

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.settings import Settings

MAX_LISTED = 10**6
_SMALLEST, _LARGEST = 1e-12, 1e12


class Schedule(Settings):
    @abstractmethod
    def at(self, step: ArrayLike) -> Floats:
        """The value at each of these steps."""

    @property
    def length(self) -> int | None:
        """How many steps it lists; None for a formula."""
        return None

    def over(self, steps: int) -> "Schedule":
        """As a run of that many steps holds it: data, with no code of the user's left to call."""
        return self

    def merged(self, changes: dict[str, Any]) -> Any:
        return changes if self.length or "values" in changes else super().merged(changes)


class LearningRate(Schedule):
    """γ_i = initial · (i + offset)^(−decay)."""

    initial: float = Field(default=0.5, ge=_SMALLEST, le=_LARGEST)
    decay: float = Field(default=0.6, ge=0, le=1)
    offset: float = Field(default=0, ge=0, le=_LARGEST)

    def at(self, step: ArrayLike) -> Floats:
        shifted = np.asarray(step, dtype=float) + self.offset
        return np.asarray(self.initial * shifted**-self.decay)


class Batch(Schedule):
    """b_i = ceil(initial · i^growth)."""

    initial: float = Field(default=1, ge=1e-3, le=_LARGEST)
    growth: float = Field(default=0, ge=0, le=4)

    def at(self, step: ArrayLike) -> Floats:
        # The offset keeps an exact integer, such as 8^(1/3), from being rounded up.
        return np.asarray(
            np.ceil(self.initial * np.asarray(step, dtype=float) ** self.growth - 1e-9)
        )

    def last_step_within(self, size: ArrayLike) -> Floats:
        """The last step whose batch is at most `size`, when batches grow."""
        with np.errstate(over="ignore"):
            return np.asarray(
                np.floor(((np.asarray(size) + 1e-9) / self.initial) ** (1 / self.growth))
            )


class Listed(Schedule):
    """One value for each step. Schedulers look ahead, so past the end the last value holds."""

    values: tuple[float, ...] = Field(min_length=1, max_length=MAX_LISTED)
    source: "Computed | None" = Field(default=None, exclude=True, repr=False)

    @cached_property
    def _table(self) -> "array[float]":
        return array("d", self.values)

    def __hash__(self) -> int:
        return hash((len(self.values), self.values[:: 1 + len(self.values) // 64]))

    def at(self, step: ArrayLike) -> Floats:
        rows = np.asarray(step).astype(np.int64) - 1
        return np.asarray(np.frombuffer(self._table).take(rows, mode="clip"))

    @property
    def length(self) -> int:
        return len(self.values)

    def over(self, steps: int) -> Schedule:
        if steps <= self.length:
            return self
        if self.source is None:
            raise InputError(f"lists {self.length:,} values, but there are {steps:,} steps")
        return self.source.over(steps)


class ListedRates(Listed):
    @field_validator("values")
    @classmethod
    def _are_rates(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        _require(values, lambda rate: 0 <= rate <= _LARGEST, "a rate lies between 0 and 1e12")
        if max(values) < _SMALLEST:
            raise InputError(f"every rate is 0 or under {_SMALLEST:g}, so nothing would move")
        return values


class ListedBatches(Listed):
    @field_validator("values")
    @classmethod
    def _are_sizes(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        rule = "a batch size is a whole number from 1 to 1e12"
        _require(values, lambda size: 1 <= size <= _LARGEST and size % 1 == 0, rule)
        return values


def _require(values: tuple[float, ...], valid: Callable[[float], bool], rule: str) -> None:
    for step, value in enumerate(values, start=1):
        if not valid(value):
            raise InputError(f"step {step} has {value:g}, but {rule}")


class Computed(Schedule):
    """A user's function of the step. It is listed as soon as the number of steps is known."""

    function: Callable[[int], Any]
    listed: type[Listed]

    def at(self, step: ArrayLike) -> Floats:
        return np.asarray(np.vectorize(self._value, otypes=[float])(np.asarray(step).astype(int)))

    def over(self, steps: int) -> Schedule:
        if steps > MAX_LISTED:
            raise InputError(
                f"a function is evaluated at every step, up to {MAX_LISTED:,} of them, "
                f"not {steps:,}; longer runs need a power law"
            )
        return self.listed(values=tuple(map(self._value, range(1, steps + 1))), source=self)

    def _value(self, step: int) -> float:
        try:
            return float(self.function(int(step)))
        except Exception as error:
            raise InputError(f"the function fails at step {step}: {error!r}") from error


Listed.model_rebuild()


def _reader(law: type[Schedule], listed: type[Listed], constant: str) -> Callable[[Any], Any]:
    def read(given: Any) -> Any:
        if isinstance(given, dict):
            if "values" in given and (others := set(given) & set(law.model_fields)):
                raise InputError(f"values lists every step, so leave out {min(others)}")
            return (listed if "values" in given else law)(**given)
        if isinstance(given, Real):
            if law is Batch:
                listed(values=(float(given),))
            return law(**{"initial": given, constant: 0})
        if isinstance(given, list | tuple | range):
            return listed(values=tuple(given))
        if type(given) in (law, listed, Computed):
            return given
        # A subclass may have changed `at`, so it counts as a function and not as a power law.
        if callable(function := given.at if isinstance(given, Schedule) else given):
            return Computed(function=function, listed=listed)
        raise InputError(f"must be a table, a number, a list or a function, not {given!r:.60}")

    return read


RateSchedule = Annotated[
    SerializeAsAny[Schedule], BeforeValidator(_reader(LearningRate, ListedRates, "decay"))
]
BatchSchedule = Annotated[
    SerializeAsAny[Schedule], BeforeValidator(_reader(Batch, ListedBatches, "growth"))
]


def over_steps(name: str, schedule: Schedule, steps: int) -> Schedule:
    """`Schedule.over`, with the setting's name in any error."""
    try:
        return schedule.over(steps)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error.__cause__
