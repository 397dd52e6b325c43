"""A sweep's numbers as the tables that the terminal, the summary and the page all show."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from theorems.sweeping.points import ESTIMATORS, EstimatorName, Point, Rate, short, value_text

MISSING = "-"
LEGEND = {
    "theorem": "the exponent in the limit",
    "at N": "the exponent that the exact law gives over the steps that are run",
    "observed": "from the runs, with the radius of a 95% interval",
    "90% error": "the size that the last error, along the first axis, stays under in 9 runs of 10",
    "limit from": "the step from which the limit law is right to 0.01 in every probability",
    "bound, sharp": "the paper's exponent p − 1, and the true one",
    "~": "from the recursion linearised at the minimizer, since the point has no exact law",
    MISSING: "the point has no such number",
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


def tables(points: list[Point], keys: list[str], simulated: bool) -> Iterator[Table]:
    parts = {of: (f"The {of}: exponents of N", _estimator_columns(of)) for of in ESTIMATORS}
    moment = "The moment E|error|^p: exponents of γ/b", _MOMENT_COLUMNS
    for name, (title, every) in [*parts.items(), ("moment", moment)]:
        columns = {
            heading: cell
            for heading, cell in every.items()
            if heading not in keys and (simulated or not heading.startswith("observed"))
        }
        rows = [
            [*(short(point.settings[key]) for key in keys), *(c(point) for c in columns.values())]
            for point in points
        ]
        notes = [_note(point, getattr(point, name)) for point in points]
        yield Table(title, len(keys), [*keys, *columns], rows, notes)


def legend(shown: list[Table]) -> dict[str, str]:
    """The entries for the headings and marks that these tables use."""
    used = {heading for table in shown for heading in table.header} | {"bound, sharp"}
    for cell in (cell for table in shown for row in table.rows for cell in row[table.keys :]):
        used.add("~" if cell.startswith("~") else cell)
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
            elif key != "curve":
                row[f"{name}.{key}"] = inner
    return row
