"""Draws the figures and formulas of a results record."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib import figure, mathtext, ticker
from matplotlib.axis import Axis as PlotAxis

from theorems.report.style import default_style
from theorems.results import Figure, Series, printable

# Okabe–Ito colours; the roles also differ by marker or dash.
_STYLES: dict[str, dict[str, Any]] = {
    "observed": {
        "color": "#D55E00",
        "marker": "o",
        "markersize": 3.2,
        "linestyle": "",
        "zorder": 3,
    },
    "predicted": {"color": "#0072B2", "linewidth": 1.4},
    "limit": {"color": "#222222", "linewidth": 1.1, "linestyle": "--"},
    "other": {"color": "#009E73", "linewidth": 1.4, "linestyle": ":"},
}
_BAND = "#CDE3F2"
_SETTINGS: Any = {
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "sgd-theorems",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # labels may hold users' names
}
_NO_DATES = {
    "svg": {"Date": None, "Creator": None, "Type": None, "Format": None},
    "pdf": {"CreationDate": None},
}


class Canvas:
    """One set of axes, reused: building axes costs more than drawing on them."""

    def __init__(self) -> None:
        self._figure = figure.Figure(figsize=(4.0, 3.1))
        self._axes = self._figure.add_axes((0.17, 0.145, 0.8, 0.835))

    def render(self, plot: Figure, form: str) -> bytes:
        axes = self._axes
        for artist in (*axes.lines, *axes.collections):
            artist.remove()
        xs, ys = [], []
        for each in plot.series:
            x, *rows = _drawable(each, plot)
            label = printable(each.label)
            if each.role == "band":
                axes.fill_between(x, rows[0], rows[-1], color=_BAND, linewidth=0, label=label)
            else:
                joined: dict[str, Any] = (
                    {"marker": "", "linestyle": "-"}
                    if len(x) > 60 and each.role == "observed"
                    else {}
                )
                axes.plot(x, rows[0], label=label, **(_STYLES[each.role] | joined))
            xs.append(x)
            # A band or a limit that runs off to infinity must not flatten the data.
            ys += [np.minimum(row, _ceiling(plot)) for row in rows]
        for axis, wanted, values in ((axes.xaxis, plot.x, xs), (axes.yaxis, plot.y, ys)):
            name = "x" if axis is axes.xaxis else "y"
            axes.set(**{f"{name}scale": wanted.scale, f"{name}label": printable(wanted.label)})
            limits = _limits(np.concatenate([[], *values]), wanted.scale)
            axes.set(**{f"{name}lim": limits})
            _ticks(axis, wanted.scale, limits)
        axes.xaxis.set_label_coords(0.5, -0.11)
        axes.yaxis.set_label_coords(-0.165, 0.5)
        axes.set_title("", y=1)  # a fixed position skips the search for a free one
        if plot.series:
            axes.legend(
                edgecolor="none",
                framealpha=0.85,
                fontsize=8,
                loc="best",
                handlelength=1.6,
                labelspacing=0.3,
            )
        content = io.BytesIO()
        self._figure.savefig(content, format=form, metadata=_NO_DATES.get(form))
        return content.getvalue()


@contextmanager
def canvas() -> Iterator[Canvas]:
    with default_style(_SETTINGS), np.errstate(all="ignore"):
        yield Canvas()


def _drawable(series: Series, plot: Figure) -> list[Any]:
    rows = [(series.x, plot.x), (series.y, plot.y)]
    rows += [] if series.upper is None else [(series.upper, plot.y)]
    arrays = [(np.array(values, dtype=float), axis.scale) for values, axis in rows]
    return [
        np.where((np.abs(a) < 1e200) & ((a > 1e-200) | (scale != "log")), a, np.nan)
        for a, scale in arrays
    ]


def _ceiling(plot: Figure) -> float:
    seen = [y for each in plot.series if each.role != "band" for y in each.y if np.isfinite(y)]
    return 1.6 * max(seen) if plot.y.scale == "linear" and seen and min(seen) > 0 else np.inf


def _limits(values: Any, scale: str) -> tuple[float, float]:
    forward, back = {"log": (np.log, np.exp), "asinh": (np.arcsinh, np.sinh)}.get(
        scale, (np.asarray,) * 2
    )
    positions = forward(values[np.isfinite(values)])
    low, high = (positions.min(), positions.max()) if positions.size else (0, 1)
    pad = 0.05 * (high - low) or 0.1 * max(abs(low), 1)
    return float(back(low - pad)), float(back(high + pad))


def _ticks(axis: PlotAxis, scale: str, limits: tuple[float, float]) -> None:
    if scale == "asinh":
        decades = int(np.log10(max(*map(abs, limits), 1)))
        powers = 10.0 ** np.arange(decades, -1, -(1 + decades // 3))
        powers = powers if decades < 3 else powers[powers > 1]
        axis.set_major_locator(ticker.FixedLocator([0, *powers, *-powers]))
    elif scale == "log" and limits[1] > 4 * limits[0]:
        steps = (1, 2, 5) if limits[1] < 200 * limits[0] else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=6))
    else:
        axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(ticker.FuncFormatter(_tick_label))


def _tick_label(value: float, _: object) -> str:
    text = f"{value:.4g}" if abs(value) >= 1e-3 or not value else f"{value:.2e}".replace(".00", "")
    return text.replace("e+0", "e").replace("e-0", "e-").replace("e+", "e").replace("-", "−")


@lru_cache(maxsize=64)
def formula(tex: str) -> bytes:
    """An SVG of outlines, so that it needs no font and no network."""
    content = io.BytesIO()
    style: Any = {
        "mathtext.fontset": "cm",
        "font.size": 14,
        "svg.fonttype": "path",
        "text.parse_math": True,
    }
    with default_style(style):
        width, height, depth, *_ = mathtext.MathTextParser("path").parse(f"${tex}$", dpi=72)
        sheet = figure.Figure(figsize=((width + 4) / 72, (height + 4) / 72))
        sheet.text(0, (depth + 2) / (height + 4), f"${tex}$")
        sheet.savefig(content, format="svg", metadata=_NO_DATES["svg"], transparent=True)
    return content.getvalue()
