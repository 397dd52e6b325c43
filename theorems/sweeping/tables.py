"""A sweep's numbers as the tables that the terminal, the summary and the page all show."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from theorems.results import Verdict
from theorems.sweeping.points import ESTIMATORS, EstimatorName, Point, Rate, short, value_text

MISSING = "-"
_MARKS = {None: "*", Verdict.INCONCLUSIVE: "?", Verdict.FAILED: "!"}
LEGEND = {
    "theorem": "the exponent in the limit, which is not compared with runs",
    "at N": "the exponent that the exact law gives over the steps that are run",
    "observed": "estimated from the runs, with the radius of a 95% interval",
    "90% error": "the size that the last error, along the first axis, stays under in 9 runs of 10",
    "worst axis": "the largest 90% error along any axis, by which the points are ranked",
    "limit from": "the step from which the limit law is right to 0.01 in every probability",
    "bound, sharp": "the paper's exponent p − 1, and the true one, both in the limit too",
    "~": "from the recursion linearised at the minimizer, since the point has no exact law",
    "*": "a prediction that no check judged",
    "?": "its check was inconclusive",
    "!": "its check failed",
    MISSING: "the point has no such number",
}
# The columns that hold predictions, and their keys among a rate's verdicts.
_PREDICTIONS = {
    "theorem": "exponent",
    "sharp": "exponent",
    "bound": "bound_exponent",
    "at N": "finite_exponent",
    "90% error": "error_90",
    "worst axis": "worst_error_90",
    "limit from": "steps_until_limit",
}
Columns = dict[str, Callable[[Point], str]]


@dataclass(frozen=True)
class Table:
    """The first `keys` columns name the point. Each row has a note, which may be empty."""

    title: str
    keys: int
    header: list[str]
    rows: list[list[str]]
    notes: list[str]

    def lines(self) -> list[str]:
        rows = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        noted = zip(rows, ["", *self.notes], strict=True)
        body = ("  ".join([*map(str.rjust, row, widths), note]).rstrip() for row, note in noted)
        return [self.title, *body]


def _shown(value: float | None, form: str, point: Point | None = None) -> str:
    """With a `point`, the value is from that point's law."""
    mark = "~" if point and point.law == "linearised" else ""
    return MISSING if value is None else f"{mark}{value:{form}}".removesuffix(".")


def _count(value: int | None) -> str:
    return _shown(value, "," if value and value < 10**9 else ".2e")


def _observed(rate: Rate) -> str:
    text, bar = _shown(rate.observed_exponent, ".3f"), rate.observed_exponent_interval
    return f"{text} ± {(bar[1] - bar[0]) / 2:.3f}" if bar else text


def _estimator_columns(of: EstimatorName) -> Columns:
    def limit_from(point: Point) -> str:
        errors = point.errors(of)
        if not (errors.steps_until_limit or errors.limit_out_of_reach):
            return MISSING
        steps = _count(errors.steps_until_limit) if errors.steps_until_limit else ">1e15"
        return "~" * (point.law == "linearised") + steps

    return {
        "steps": lambda point: _count(point.steps),
        "theorem": lambda point: _shown(point.errors(of).exponent, ".3f"),
        "at N": lambda point: _shown(point.errors(of).finite_exponent, ".3f", point),
        "observed": lambda point: _observed(point.errors(of)),
        "90% error": lambda point: _shown(point.errors(of).predicted_error_90, "#.3g", point),
        "observed error": lambda point: _shown(point.errors(of).observed_error_90, "#.3g"),
        "worst axis": lambda point: _shown(point.errors(of).worst_error_90, "#.3g", point),
        "observed worst": lambda point: _shown(point.errors(of).observed_worst_error_90, "#.3g"),
        "limit from": limit_from,
    }


_MOMENT_COLUMNS: Columns = {
    "p": lambda point: _shown(point.moment.p, ".3f"),
    "bound": lambda point: _shown(point.moment.bound_exponent, ".3f"),
    "sharp": lambda point: _shown(point.moment.exponent, ".3f"),
    "at N": lambda point: _shown(point.moment.finite_exponent, ".3f", point),
    "observed": lambda point: _observed(point.moment),
}


def _note(point: Point, rate: Rate) -> str:
    if point.is_void:
        return point.status
    return f"not applicable: {rate.reason}" if rate.reason else ""


def _cells(point: Point, rate: Rate, columns: Columns, simulated: bool) -> Iterator[str]:
    """Beside runs, a prediction goes unmarked only if its check passed."""
    for heading, cell in columns.items():
        text = cell(point)
        if simulated and heading in _PREDICTIONS and text != MISSING:
            text += _MARKS.get(rate.verdicts.get(_PREDICTIONS[heading]), "")
        yield text


def tables(
    points: list[Point], keys: list[str], simulated: bool, worst_axis: bool
) -> Iterator[Table]:
    parts = {of: (f"The {of}: exponents of N", _estimator_columns(of)) for of in ESTIMATORS}
    moment = "The moment E|error|^p: exponents of γ/b", _MOMENT_COLUMNS
    for name, (title, every) in [*parts.items(), ("moment", moment)]:
        columns = {
            heading: cell
            for heading, cell in every.items()
            if heading not in keys
            and (simulated or not heading.startswith("observed"))
            and (worst_axis or "worst" not in heading)
        }
        rows = [
            [
                *(short(point.settings[key]) for key in keys),
                *_cells(point, getattr(point, name), columns, simulated),
            ]
            for point in points
        ]
        notes = [_note(point, getattr(point, name)) for point in points]
        yield Table(title, len(keys), [*keys, *columns], rows, notes)


def legend(shown: list[Table]) -> dict[str, str]:
    """The entries for the headings and marks that these tables use."""
    used = {heading for table in shown for heading in table.header} | {"bound, sharp"}
    for cell in (cell for table in shown for row in table.rows for cell in row[table.keys :]):
        used |= {cell, cell[-1]} | ({"~"} if cell.startswith("~") else set())
    return {term: meaning for term, meaning in LEGEND.items() if term in used}


def flat(point: Point) -> dict[str, Any]:
    """One row of `points.csv`. An interval is two columns, and curves are left out."""
    row = {k: value_text(v) if isinstance(v, list | dict) else v for k, v in point.settings.items()}
    for name, value in point.model_dump(mode="json", exclude={"settings", "label"}).items():
        if not isinstance(value, dict):
            row.setdefault(name, "; ".join(value) if name == "notes" else value)
            continue
        for key, inner in value.items():
            if key.endswith("_interval"):
                stem = f"{name}.{key.removesuffix('interval')}"
                row[f"{stem}low"], row[f"{stem}high"] = inner or (None, None)
            elif key == "verdicts":
                row[f"{name}.{key}"] = "; ".join(f"{k} {each}" for k, each in inner.items())
            elif key != "curve":
                row[f"{name}.{key}"] = inner
    return row
