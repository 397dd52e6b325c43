"""The point with the least error on its worst axis, when all have the same number of samples."""

from collections.abc import Iterator
from typing import Any, Literal

from theorems.results import Record, number
from theorems.sweeping.coverage import points_text
from theorems.sweeping.points import ESTIMATORS, EstimatorName, Point, settings_text

Basis = Literal["exact", "observed", "linearised"]
_NOT_CHOSEN = ("noise", "problem", "start")  # the task, of which no value is better than another
_NEARLY = 1.1  # times the least error
_BASES: tuple[Basis, ...] = ("exact", "observed", "linearised")  # the most trusted first


class Choice(Record):
    """Points are ranked by `worst_error_90`. `error_90` is along the first axis, as everywhere."""

    settings: dict[str, Any]
    label: str
    steps: int
    dimension: int
    error_90: float
    worst_error_90: float

    def __str__(self) -> str:
        axis = " on its worst axis" if self.dimension > 1 else ""
        cost = f"error {number(self.worst_error_90)}{axis} in {self.steps:,} steps"
        return f"{self.label} ({cost})"


class Best(Choice):
    """Among the points that share the settings `given`.

    `quicker` takes the fewest steps of those within 10% of this error. `tied` counts the points
    that the runs cannot tell from this one, and `unranked` those with no error to trust.
    """

    of: EstimatorName
    given: dict[str, Any]
    basis: Basis
    quicker: Choice | None
    tied: int
    unranked: int

    @property
    def sentence(self) -> str:
        given = f", given {settings_text(self.given, self.given)}" if self.given else ""
        basis = {"observed": ", by the runs", "linearised": ", by the linearised law"}
        parts = [f"Best for the {self.of}{given}{basis.get(self.basis, '')}: {self}."]
        parts += [f"Within 10% of it in the fewest steps: {self.quicker}."] * bool(self.quicker)
        parts += [f"The runs cannot tell it from {self.tied} more."] * bool(self.tied)
        unranked = f"Not ranked, for want of an error to trust: {points_text(self.unranked)}."
        parts += [unranked] * bool(self.unranked)
        return " ".join(parts)


def best_points(points: list[Point], varied: list[str]) -> Iterator[Best]:
    task = [key for key in varied if key.partition(".")[0] in _NOT_CHOSEN]
    task = task if len(task) < len(varied) else []
    chosen = [key for key in varied if key not in task]
    groups: dict[str, list[Point]] = {}
    for point in points:
        if not point.is_void:
            groups.setdefault(repr([point.settings[key] for key in task]), []).append(point)
    for group in groups.values():
        for of in ESTIMATORS:
            if best := _best(group, of, {key: group[0].settings[key] for key in task}, chosen):
                yield best


def _worst_error(point: Point, of: EstimatorName, basis: Basis) -> float | None:
    if basis == "observed":
        return point.errors(of).observed_worst_error_90
    trusted = point.law in ("exact", basis) and not point.may_blow_up
    return point.errors(of).worst_error_90 if trusted else None


def _best(
    points: list[Point], of: EstimatorName, given: dict[str, Any], chosen: list[str]
) -> Best | None:
    def ranking(basis: Basis) -> list[tuple[float, Point]]:
        errors = ((_worst_error(point, of, basis), point) for point in points)
        return [(error, point) for error, point in errors if error is not None]

    def choice(error: float, point: Point) -> Choice:
        errors = point.errors(of)
        return Choice(
            settings=point.settings,
            label=settings_text(point.settings, chosen) or point.label,
            steps=point.steps or 0,
            dimension=point.dimension or 1,
            error_90=(
                errors.observed_error_90 if basis == "observed" else errors.predicted_error_90
            )
            or 0,
            worst_error_90=error,
        )

    # One basis for all: the first of those that rank the most points.
    basis = max(_BASES, key=lambda each: len(ranking(each)))
    if not (ranked := ranking(basis)):
        return None
    least, winner = min(ranked, key=lambda each: (each[0], each[1].steps))
    near = (each for each in ranked if each[0] <= _NEARLY * least)
    quickest = min(near, key=lambda each: (each[1].steps, each[0]))
    bars = [point.errors(of).observed_worst_error_90_interval for _, point in ranked]
    own = winner.errors(of).observed_worst_error_90_interval if basis == "observed" else None
    return Best(
        **dict(choice(least, winner)),
        of=of,
        given=given,
        basis=basis,
        quicker=None if quickest[1] is winner else choice(*quickest),
        tied=sum(bar[0] <= own[1] for bar in bars if bar) - 1 if own else 0,
        unranked=len(points) - len(ranked),
    )
