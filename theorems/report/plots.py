"""Lays out a figure of a results record. The legend lies above the axes, so it covers no data.

matplotlib's own axes take some 25 ms a figure, and a report has hundreds.
"""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from theorems.arrays import Floats
from theorems.report.drawing import (
    FONT_SIZE,
    PAPER,
    Drawing,
    Lines,
    Marks,
    Pen,
    Shape,
    Text,
    text_width,
)
from theorems.report.looks import Look, looks
from theorems.report.scales import Scale, drawable
from theorems.results import Figure, Series, printable

WIDTH = 336  # fills a phone, or half of an A4 page, with the text at its full size
_AXES_HEIGHT, _MARGIN, _TICK, _SAMPLE, _RADIUS = 184, 4, 4, 22, 2.3
_LINE = FONT_SIZE + 3
_MARKS_ON_A_LINE = 8
_BAND_HEADROOM = 1.6  # times the largest value: a band that runs off must not flatten the data


@dataclass(frozen=True)
class _Frame:
    left: float
    top: float
    width: float
    height: float

    def place(self, x: Floats, y: Floats) -> Floats:
        """Points, from their shares of each axis."""
        return np.column_stack([self.left + self.width * x, self.top + self.height * (1 - y)])


@np.errstate(all="ignore")
def lay_out(plot: Figure) -> Drawing:
    x = Scale(plot.x, [value for each in plot.series for value in each.x])
    y = Scale(plot.y, _heights(plot))
    chosen, entries = looks(plot.series)
    legend, top = _legend([*entries, *_off_scale(plot)])
    frame, axes, bottom = _axes(x, y, top)
    order = {"cell": 0, "band": 0, "observed": 2}
    pairs = sorted(zip(plot.series, chosen, strict=True), key=lambda p: order.get(p[0].role, 1))
    data = [shape for each, look in pairs for shape in _series(each, look, x, y, frame)]
    return Drawing(WIDTH, bottom, {"axes": axes, "data": data, "legend": legend})


def _heights(plot: Figure) -> Floats:
    values = np.array([v for each in plot.series if each.role != "band" for v in each.y])
    values = values[np.isfinite(values)]
    bands = [each for each in plot.series if each.role == "band"]
    edges = [v for each in bands for v in each.y + (each.upper or [])]
    floors = [v for each in bands for v in each.y if v < np.inf]  # stay in view, however high
    bars = [end for each in plot.series for bar in each.intervals or [] for end in bar]
    positive = plot.y.scale == "linear" and values.size and values.min() > 0
    ceiling = _BAND_HEADROOM * max([values.max(), *floors]) if positive else np.inf
    return np.concatenate([values, np.minimum(edges, ceiling), bars])


def _off_scale(plot: Figure) -> list[tuple[str, None]]:
    """Observations that cannot be drawn, such as zeros on a log axis, are owned up to."""
    lost = 0
    for each in plot.series:
        if each.role == "observed":
            gone = np.isnan(drawable(each.x, plot.x) + drawable(each.y, plot.y))
            lost += int((gone & ~np.isnan(each.x) & ~np.isnan(each.y)).sum())
    return [(f"({lost} observed at 0 or off the scale)", None)] if lost else []


def _wrap(text: str, width: float) -> list[str]:
    text = printable(text)
    letters = int(len(text) * width / max(text_width(text), 1))
    return textwrap.wrap(text, max(letters, 1), max_lines=3, placeholder="…")


def _legend(entries: Iterable[tuple[str, Look | None]]) -> tuple[list[Shape], float]:
    """The entries flow like words. Also gives the height that they take."""
    shapes: list[Shape] = []
    left, baseline = float(WIDTH), 0.0
    for label, look in entries:
        indent = _SAMPLE + _MARGIN if look else 0
        lines = _wrap(label, WIDTH - indent - 4 * _MARGIN)
        width = indent + max(map(text_width, lines), default=0)
        if left + width > WIDTH - _MARGIN or len(lines) > 1:
            left, baseline = _MARGIN, baseline + _LINE
        shapes += _sample(look, left, baseline - FONT_SIZE / 3) if look else []
        shapes += [Text(left + indent, baseline + _LINE * n, line) for n, line in enumerate(lines)]
        baseline += _LINE * max(len(lines) - 1, 0)
        left += width + 2 * _MARGIN if len(lines) < 2 else WIDTH
    return shapes, baseline + _LINE


def _sample(look: Look, left: float, middle: float) -> list[Shape]:
    centre, shapes = np.array([[left + _SAMPLE / 2, middle]]), list[Shape]()
    if look.area:
        shapes.append(Lines(_boxes(centre, _SAMPLE, FONT_SIZE), Pen(None, look.tint)))
    if look.dash is not None:
        shapes.append(_curve([np.array([[left, middle], [left + _SAMPLE, middle]])], look))
    return shapes + ([_marks(centre, look)] if look.marker else [])


def _axes(x: Scale, y: Scale, top: float) -> tuple[_Frame, list[Shape], float]:
    """The frame of the data, the shapes around it, and the height of the whole."""
    y_title = _wrap(y.axis.label, _AXES_HEIGHT + 2 * _LINE)
    y_ticks = _spaced(y.ticks(), _AXES_HEIGHT, _LINE)
    y_ticks = [(at, textwrap.fill(name, 20, max_lines=1, placeholder="…")) for at, name in y_ticks]
    names = max((text_width(name) for _, name in y_ticks), default=0)
    left = _LINE * len(y_title) + names + _TICK + 2 * _MARGIN
    frame = _Frame(left, top, WIDTH - left - 3 * _MARGIN, _AXES_HEIGHT)
    right, bottom = left + frame.width, top + frame.height

    strokes = [np.array([[left, top], [left, bottom], [right, bottom]])]
    texts = [
        Text(_LINE * (n + 1) - 2, top + frame.height / 2, line, "middle", upright=True)
        for n, line in enumerate(y_title)
    ]
    for at, name in y_ticks:
        level = bottom - at * frame.height
        strokes.append(np.array([[left - _TICK, level], [left, level]]))
        texts.append(Text(left - _TICK - 2, level + FONT_SIZE / 3, name, "end"))

    x_ticks = x.ticks()
    widest = max((text_width(name) for _, name in x_ticks), default=0)
    # Names cannot be guessed from their neighbours as numbers can, so they turn rather than thin.
    turned = bool(x.axis.ticks) and widest * len(x_ticks) > frame.width
    for at, name in _spaced(x_ticks, frame.width, _LINE if turned else widest):
        place = left + at * frame.width
        strokes.append(np.array([[place, bottom], [place, bottom + _TICK]]))
        if turned:
            texts.append(Text(place + FONT_SIZE / 3, bottom + _TICK + 2, name, "end", upright=True))
        else:
            inside = min(place, WIDTH - text_width(name) / 2)
            texts.append(Text(inside, bottom + _TICK + FONT_SIZE, name, "middle"))
    baseline = bottom + _TICK + (widest if turned else FONT_SIZE) + 2
    for line in _wrap(x.axis.label, frame.width):
        baseline += _LINE
        texts.append(Text(left + frame.width / 2, baseline, line, "middle"))
    return frame, [Lines(strokes, Pen(width=0.8)), *texts], baseline + 2 * _MARGIN


def _spaced(ticks: list[tuple[float, str]], length: float, room: float) -> list[tuple[float, str]]:
    """Leave out each tick that would crowd the one before it."""
    kept = ticks[:1]
    for tick in ticks[1:]:
        if (tick[0] - kept[-1][0]) * length >= room:
            kept.append(tick)
    return kept


def _series(series: Series, look: Look, x: Scale, y: Scale, frame: _Frame) -> list[Shape]:
    across = x.share(series.x)
    if series.role == "band":
        low = frame.place(across, y.clamped(series.y))
        high = frame.place(across, y.clamped(series.upper or series.y))
        runs = _runs(np.hstack([low, high]))
        # The outline keeps a band of one point in sight.
        outlines = [np.vstack([run[:, :2], run[::-1, 2:]]) for run in runs]
        return [Lines(outlines, Pen(look.tint, look.tint, 1 if len(series.x) > 1 else 12))]
    runs = _runs(frame.place(across, y.share(series.y)))
    points = np.vstack([np.empty((0, 2)), *runs])
    shapes: list[Shape] = []
    if series.role == "cell":
        width, height = np.ptp(frame.place(x.share([0, 1]), y.share([0, 1])), axis=0)
        shapes.append(Lines(_boxes(points, width, height), Pen(PAPER, look.tint)))
    if series.intervals:
        ends = [frame.place(across, y.clamped(end)) for end in np.transpose(series.intervals)]
        bars = [bar for bar in np.stack(ends, axis=1) if np.isfinite(bar).all()]
        shapes.append(Lines(bars, Pen(look.colour)))
    if look.dash is None:
        return [*shapes, _marks(points, look)]
    # A point with no neighbour would not show as a line.
    marked = [run for run in runs if len(run) == 1]
    marked += [points[:: 1 + len(points) // _MARKS_ON_A_LINE]] if look.marker else []
    return [*shapes, _curve(runs, look), *([_marks(np.vstack(marked), look)] if marked else [])]


def _runs(points: Floats) -> list[Floats]:
    """The stretches between points that cannot be drawn."""
    breaks = np.flatnonzero(np.isnan(points).any(axis=1)).tolist()
    bounds = zip([-1, *breaks], [*breaks, len(points)], strict=True)
    return [points[before + 1 : after] for before, after in bounds if after - before > 1]


def _boxes(centres: Floats, width: float, height: float) -> list[Floats]:
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [width / 2, height / 2]
    return [centre + corners for centre in centres]


def _curve(pieces: list[Floats], look: Look) -> Lines:
    return Lines(pieces, Pen(look.colour, width=1.4, dash=look.dash or ()))


def _marks(points: Floats, look: Look) -> Marks:
    hollow = look.dash is not None
    pen = Pen(look.colour, PAPER if hollow else look.colour, 0.9 if hollow else 0.4)
    return Marks(points, look.marker or "circle", _RADIUS * (1.4 if hollow else 1), pen)
