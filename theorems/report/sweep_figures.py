"""A sweep's figures: numbers that its points already hold, side by side."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from theorems.report.sweep_layout import Layout, apart, key_axis, spread_out, symbols_text
from theorems.results import Axis, Figure, Series
from theorems.sweeping.coverage import points_text
from theorems.sweeping.points import ESTIMATORS, EstimatorName, Interval, Point, Rate
from theorems.sweeping.record import Sweep

_Number = Callable[[Point], float | None]
_Role = Literal["observed", "predicted", "limit", "other"]
_ERROR = Axis(label="90% quantile of |error|", scale="log")
_MOST_RUNS = 9  # as many as there are markers
_BARS = "Bars are 95% intervals."


class _Layer(NamedTuple):
    label: str
    role: _Role
    value: _Number
    interval: Callable[[Point], Interval | None] = lambda _: None


def sweep_figures(sweep: Sweep) -> dict[str, list[Figure]]:
    """Under their headings. A figure with nothing to show is left out."""
    layout = Layout.of(sweep)
    found: dict[str, list[Figure | None]] = {
        "Rates": [
            *(_exponents(sweep, layout, of) for of in ESTIMATORS if layout),
            _moment_exponents(sweep, layout) if layout else None,
            _agreement(sweep),
        ],
        "Errors": [
            *(_last_errors(sweep, layout, of) for of in ESTIMATORS if layout),
            *(_error_curves(sweep, of, by) for by in ("steps", "samples") for of in ESTIMATORS),
        ],
        "Tails": [_tail_indices(sweep, layout, of) for of in ESTIMATORS if layout],
        "When the limits hold": [
            *(_steps_until(sweep, layout, of) for of in ESTIMATORS if layout),
            _map(sweep),
        ],
    }
    drawn = {title: [f for f in part if f and f.series] for title, part in found.items()}
    return {title: part for title, part in drawn.items() if part}


def _law(sweep: Sweep) -> str:
    laws = sorted({point.law for point in sweep.points if point.law})
    return f"{' or '.join(laws)} law"


def _unjudged(sweep: Sweep, name: str, key: str, value: str = "") -> str:
    """For a caption, since a line beside the runs looks as if it had been checked against them."""
    rates = (getattr(point, name) for point in sweep.points if sweep.simulated)
    count = sum(getattr(r, value or key) is not None and key not in r.verdicts for r in rates)
    return f" No check judged the {_law(sweep)}'s value at {points_text(count)}." * bool(count)


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value


def _series(layer: _Layer, points: Sequence[Point], x: Sequence[float], group: str) -> list[Series]:
    """A missing number breaks the line, and a layer with none is left out."""
    y = [_or_nan(layer.value(point)) for point in points]
    bars = [layer.interval(point) or (math.nan, math.nan) for point in points]
    intervals = bars if layer.role == "observed" else None
    made = Series(
        label=layer.label, role=layer.role, x=list(x), y=y, intervals=intervals, group=group
    )
    return [] if all(map(math.isnan, y)) else [made]


def _along(layout: Layout, title: str, caption: str, y: Axis, *layers: _Layer) -> Figure:
    """Each layer against the layout's key, once for each group of points."""
    series: list[Series] = []
    for layer in layers:
        each = [
            found
            for group in layout.groups
            for found in _series(layer, *layout.placed(group, layer.role != "observed"), group)
        ]
        # A theorem's line that is the same in every group is drawn once.
        shared = layer.role in ("limit", "other") and len({repr((s.x, s.y)) for s in each}) == 1
        if shared and each[1:]:
            # As a second line of the theorem's kind, it gets a colour that no group has.
            second = any(other.role == "limit" and not other.group for other in series)
            role = "limit" if second else layer.role
            each = [each[0].model_copy(update={"group": "", "role": role})]
        series += each
    bars = _BARS if any(each.intervals for each in series) else ""
    remark = layout.remark(lambda point: any(each.value(point) is not None for each in layers))
    caption = " ".join(filter(None, [caption, bars, remark]))
    order = list(layout.groups)
    series.sort(key=lambda each: order.index(each.group) if each.group in order else len(order))
    return Figure(title=title, caption=caption, x=layout.axis, y=y, series=series)


def _rate_layers(sweep: Sweep, rate: Callable[[Point], Rate], theorem: str) -> list[_Layer]:
    return [
        _Layer(theorem, "limit", lambda point: rate(point).exponent),
        _Layer(_law(sweep), "predicted", lambda point: rate(point).finite_exponent),
        _Layer(
            "observed",
            "observed",
            lambda point: rate(point).observed_exponent,
            lambda point: rate(point).observed_exponent_interval,
        ),
    ]


def _exponents(sweep: Sweep, layout: Layout, of: EstimatorName) -> Figure:
    formula = "−(1 − 1/α)(r + ρ)" if of == "iterate" else "−(1 − 1/α)(1 + r)"
    return _along(
        layout,
        f"Rate of the {of}",
        f"The error along the first axis falls like N to this power. The theorem's is {formula}, "
        f"drawn where it applies; the {_law(sweep)}'s is for the steps that are run."
        + _unjudged(sweep, of, "finite_exponent"),
        Axis(label=f"exponent of N, {of}"),
        *_rate_layers(sweep, lambda point: point.errors(of), "theorem"),
    )


def _moment_exponents(sweep: Sweep, layout: Layout) -> Figure:
    return _along(
        layout,
        "Rate of the moment",
        "The paper bounds the moment by (γ/b) to the power p − 1, and the sharp power is "
        "p(1 − 1/α). Here p is midway through the range that the bound allows."
        + _unjudged(sweep, "moment", "finite_exponent"),
        Axis(label="exponent of γ/b, p-th moment"),
        *_rate_layers(sweep, lambda point: point.moment, "sharp"),
        _Layer("bound", "other", lambda point: point.moment.bound_exponent),
    )


def _agreement(sweep: Sweep) -> Figure | None:
    series = []
    for of in ESTIMATORS:
        points = [point for point in sweep.points if point.errors(of).exponent is not None]
        x = [_or_nan(point.errors(of).exponent) for point in points]
        _, finite, observed = _rate_layers(sweep, partial(Point.errors, of=of), "")
        series += _series(
            observed._replace(label=f"observed (hollow: {_law(sweep)})"), points, x, of
        )
        series += _series(finite._replace(label=""), *apart(points, x), of)
    exponents = {x for each in series for x in each.x if not math.isnan(x)}
    if not sweep.axes or len(exponents) < 2:
        return None
    ends = [min(exponents), max(exponents)]
    return Figure(
        title="Exponents against the theorems'",
        caption="Every point at which a limit theorem applies. Hollow marks are the "
        f"{_law(sweep)}'s exponents over the steps that are run: their distance from the dashed "
        "line is the finite horizon's, and not sampling error.",
        x=Axis(label="the theorem's exponent of N"),
        y=Axis(label="exponent of N at this horizon"),
        series=[*series, Series(label="theorem", role="limit", x=ends, y=ends)],
    )


def _last_errors(sweep: Sweep, layout: Layout, of: EstimatorName) -> Figure:
    when = f"after {sweep.samples:,} samples" if sweep.samples else "at the last step"
    axis, key, predicted = "the first axis", "error_90", "predicted_error_90"
    if sweep.ranks_several_axes:
        axis, key, predicted = "the point's worst axis", "worst_error_90", "worst_error_90"
    return _along(
        layout,
        f"Error of the {of} {when}",
        f"Nine runs in ten end with a smaller error along {axis}."
        + _unjudged(sweep, of, key, predicted),
        _ERROR.model_copy(update={"label": f"{_ERROR.label}, {of}"}),
        _Layer(_law(sweep), "predicted", lambda point: getattr(point.errors(of), predicted)),
        _Layer(
            "observed",
            "observed",
            lambda point: getattr(point.errors(of), f"observed_{key}"),
            lambda point: getattr(point.errors(of), f"observed_{key}_interval"),
        ),
    )


def _error_curves(sweep: Sweep, of: EstimatorName, against: str) -> Figure:
    having = [
        p for p in sweep.points if p.errors(of).curve.predicted or p.errors(of).curve.observed
    ]
    winners = [best.settings for best in sweep.best]
    chosen, series = (
        spread_out(having, [p for p in having if p.settings in winners], _MOST_RUNS),
        [],
    )
    for point in chosen:
        curve, group = point.errors(of).curve, symbols_text(point, sweep.axes)
        rows: list[tuple[str, _Role, list[float]]] = [
            (_law(sweep), "predicted", curve.predicted),
            ("observed", "observed", curve.observed),
        ]
        series += [
            Series(label=label, role=role, x=getattr(curve, against), y=y, group=group)
            for label, role, y in rows
            if y
        ]
    some = f" {len(chosen)} of the {len(having)} points are drawn." * (len(chosen) < len(having))
    cost = "sequential updates" if against == "steps" else "gradients computed"
    return Figure(
        title=f"Error of the {of} against {against}",
        caption=f"The error along the first axis, by the number of {cost}.{some}"
        + _unjudged(sweep, of, "error_90", "predicted_error_90"),
        x=Axis(label="steps N" if against == "steps" else "samples", scale="log"),
        y=_ERROR.model_copy(update={"label": f"{_ERROR.label}, {of}"}),
        series=series,
    )


def _tail_indices(sweep: Sweep, layout: Layout, of: EstimatorName) -> Figure:
    return _along(
        Layout.of(sweep, "noise.alpha") or layout,
        f"Tail index of the {of}",
        "Hill's estimate, from the largest errors at the last step. It is biased, the more so near "
        f"α = 2, so the runs should follow the {_law(sweep)}'s estimate and not the true index."
        + _unjudged(sweep, of, "finite_hill"),
        Axis(label=f"tail index, {of}"),
        _Layer("true index", "limit", lambda point: point.errors(of).tail_index),
        _Layer(_law(sweep), "predicted", lambda point: point.errors(of).finite_hill),
        _Layer(
            "observed",
            "observed",
            lambda point: point.errors(of).observed_hill,
            lambda point: point.errors(of).observed_hill_interval,
        ),
    )


def _steps_until(sweep: Sweep, layout: Layout, of: EstimatorName) -> Figure:
    late = sum(point.errors(of).limit_out_of_reach for point in sweep.points)
    return _along(
        layout,
        f"Steps until the limit of the {of} holds",
        f"From this step on, the limit law is within KS distance 0.01 of the {_law(sweep)}."
        + (f" Not drawn, since they need over 1e15 steps: {late} of the points." if late else ""),
        Axis(label=f"steps until the limit, {of}", scale="log"),
        _Layer(_law(sweep), "predicted", lambda point: point.errors(of).steps_until_limit),
    )


def _applying(point: Point) -> str:
    names = [name for name in ("moment", *ESTIMATORS) if getattr(point, name).applies]
    return point.status if point.is_void else ", ".join(names) or "none"


def _map(sweep: Sweep) -> Figure | None:
    if len(sweep.axes) != 2:
        return None
    (x, across), (y, up) = (key_axis(sweep, key, as_ticks=True) for key in sweep.axes)
    kinds: dict[str, list[Point]] = {}
    for point in sorted(sweep.points, key=lambda each: -len(_applying(each))):
        kinds.setdefault(_applying(point), []).append(point)
    return Figure(
        title="Where each theorem applies",
        caption="Each cell lists the theorems whose conditions hold there: the moment bound, the "
        "limit of the iterate and the limit of the average.",
        x=x,
        y=y,
        series=[
            Series(label=label, role="cell", x=list(map(across, of)), y=list(map(up, of)))
            for label, of in kinds.items()
        ],
    )
