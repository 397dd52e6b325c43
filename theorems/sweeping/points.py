"""What a sweep finds at one point of its grid. A number that a point does not have is None."""

import json
from collections.abc import Iterable
from enum import StrEnum
from typing import Any, Literal

from pydantic import Field

from theorems.results import Record, Verdict

Interval = tuple[float, float]  # at 95%
EstimatorName = Literal["iterate", "average"]
ESTIMATORS: tuple[EstimatorName, ...] = ("iterate", "average")
ERROR_LEVEL = 0.9
NEAR_LIMIT = 0.01  # a KS distance
_LONGEST_VALUE = 48  # characters


def value_text(value: object) -> str:
    """As the command line takes it."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def short(value: object) -> str:
    """For a table or a legend."""
    text = value_text(float(f"{value:.10g}") if isinstance(value, float) else value)
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + "..."


def settings_text(settings: dict[str, Any], keys: Iterable[str]) -> str:
    return ", ".join(f"{key}={short(settings[key])}" for key in keys)


def axes_of(grid: dict[str, list[Any]]) -> list[str]:
    """The keys that take more than one value."""
    return [key for key, values in grid.items() if len(values) > 1]


class Status(StrEnum):
    OK = "ok"
    INVALID = "invalid"
    DIVERGES = "diverges"
    NOT_SIMULATED = "not simulated"  # past a limit of the simulator; its predictions stand


class Rate(Record):
    """The exponent at which something falls. `reason` says why its theorem does not apply.

    `verdicts` has, by its key, each prediction that a check judged. No check judged the rest.
    """

    applies: bool = False
    reason: str = ""
    exponent: float | None = None
    finite_exponent: float | None = None  # that of the point's `law`, over the steps that are run
    observed_exponent: float | None = None
    observed_exponent_interval: Interval | None = None
    verdicts: dict[str, Verdict] = Field(default_factory=dict)


class Moment(Rate):
    """Of E‖error‖^p, against γ/b. `exponent` is the sharp one."""

    p: float | None = None
    bound_exponent: float | None = None


class Curve(Record):
    """The 90% error along the run."""

    steps: list[int] = Field(default_factory=list)
    samples: list[float] = Field(default_factory=list)
    predicted: list[float] = Field(default_factory=list)
    observed: list[float] = Field(default_factory=list)


class Errors(Rate):
    """Of the iterate or the average, along the first axis. Exponents are against N.

    The worst errors are the largest over all axes, and are found only where points are ranked.
    """

    error_90: float | None = None
    linearised_error_90: float | None = None
    observed_error_90: float | None = None
    observed_error_90_interval: Interval | None = None
    worst_error_90: float | None = None  # by the point's `law`
    observed_worst_error_90: float | None = None
    observed_worst_error_90_interval: Interval | None = None
    tail_index: float | None = None
    finite_hill: float | None = None
    observed_hill: float | None = None
    observed_hill_interval: Interval | None = None
    limit_distance: float | None = None
    steps_until_limit: int | None = None
    limit_out_of_reach: bool = False  # it takes over 10^15 steps
    curve: Curve = Curve()

    @property
    def predicted_error_90(self) -> float | None:
        return self.linearised_error_90 if self.error_90 is None else self.error_90


class Point(Record):
    """`law` is where the finite-horizon numbers come from. `verdict` is None if nothing was run.

    `may_blow_up` says that the runs could grow where the linearised law does not.
    """

    settings: dict[str, Any]
    label: str
    status: Status = Status.OK
    notes: list[str] = Field(default_factory=list)
    steps: int | None = None
    samples: int | None = None
    alpha: float | None = None
    dimension: int | None = None
    law: Literal["exact", "linearised"] | None = None
    may_blow_up: bool = False
    verdict: Verdict | None = None
    iterate: Errors = Errors()
    average: Errors = Errors()
    moment: Moment = Moment()

    @property
    def is_void(self) -> bool:
        return self.status in (Status.INVALID, Status.DIVERGES)

    def errors(self, of: EstimatorName) -> Errors:
        return self.iterate if of == "iterate" else self.average

    def marked(self, status: Status, reason: str) -> "Point":
        """A void point keeps no number but its length."""
        point = self.model_copy(update={"status": status, "notes": [*self.notes, reason]})
        kept = {"settings", "label", "status", "notes", "steps", "samples"}
        return Point(**point.model_dump(include=kept)) if point.is_void else point
