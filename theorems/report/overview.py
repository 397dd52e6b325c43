"""The figure across all scenarios: numbers that checks have already judged, side by side."""

import re

from theorems.results import Axis, Check, Figure, Results, Series, Subject, Verdict

# (title, both axes, the checks' names for the quantity)
_PANELS = (
    ("Rates", Axis(label="slope"), re.compile(r"^(slope|exponent)\b")),
    ("Tail indices", Axis(label="tail index", scale="log"), re.compile(r"^Hill estimate")),
)
_FAILED = "where a check failed"


def overview(results: Results) -> list[Figure]:
    """Its panels. There are none for a single scenario, whose own figures say more."""
    if results.kind != "validate" or len(results.scenarios) < 2:
        return []
    panels = (_panel(results, *panel) for panel in _PANELS)
    return [panel for panel in panels if any(each.x for each in panel.series)]


def _panel(results: Results, title: str, axis: Axis, quantity: re.Pattern[str]) -> Figure:
    points: dict[str, list[tuple[float, float]]] = {each: [] for each in results.columns.values()}
    for _, section, check in results.rows():
        if quantity.search(check.quantity) and (point := _point(check)):
            # So that agreement here cannot hide a failure on another quantity.
            group = _FAILED if section.verdict is Verdict.FAILED else section.title
            points.setdefault(group, []).append(point)
    series = [
        Series(label="", group=group, role="observed", x=[x for x, _ in of], y=[y for _, y in of])
        for group, of in points.items()
    ]
    if predicted := [x for each in series for x in each.x]:
        ends = [min(predicted), max(predicted)]
        series.append(Series(label="agreement", role="limit", x=ends, y=ends))
    return Figure(
        title=title,
        caption="",
        x=Axis(label=f"predicted {axis.label}", scale=axis.scale),
        y=Axis(label=f"observed {axis.label}", scale=axis.scale),
        series=series,
    )


def _point(check: Check) -> tuple[float, float] | None:
    if check.subject is not Subject.SGD or check.predicted is None or check.observed is None:
        return None
    return check.predicted, check.observed
