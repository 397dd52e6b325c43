"""Figures and formulas as SVG, which stands in a page or in a file of its own."""

from functools import cache, lru_cache
from html import escape

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath

from theorems.report.drawing import FONT_SIZE, INK, MARKERS, PAPER, Lines, Marks, Pen, Shape, Text
from theorems.report.plots import lay_out
from theorems.report.style import default_style
from theorems.results import Figure, printable

_FORMULA_SIZE = 17
_COMMANDS = {Path.MOVETO: "M", Path.LINETO: "L", Path.CURVE3: "Q", Path.CURVE4: "C"}


def figure_svg(plot: Figure) -> str:
    """On its own white ground, so that it reads the same in any colour scheme."""
    drawing = lay_out(plot)
    width, height = drawing.width, round(drawing.height)
    label = escape(printable(f"{plot.title}: {plot.y.label} against {plot.x.label}"))
    layers = "".join(
        f'<g class="{name}">{"".join(map(_element, shapes))}</g>'
        for name, shapes in drawing.layers.items()
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="plot" role="img" aria-label="{label}" '
        f'width="{width}" height="{height}" viewBox="0 0 {width} {height}" fill="{INK}" '
        f'font-family="sans-serif" font-size="{FONT_SIZE}" stroke-linejoin="round">'
        f'<rect width="{width}" height="{height}" fill="{PAPER}"/>{layers}</svg>'
    )


def _element(shape: Shape) -> str:
    match shape:
        case Text(x, y, text, anchor, upright):
            turn = f' transform="rotate(-90 {x:.1f} {y:.1f})"' if upright else ""
            return (
                f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{turn}>{escape(text)}</text>'
            )
        case Lines(pieces, pen):
            outline = "".join(
                "M" + " ".join(f"{v:.1f}" for v in piece.ravel().tolist()) + "z" * bool(pen.fill)
                for piece in pieces
            )
        case Marks(points, marker, radius, pen):
            around = _marker(marker, radius)
            outline = "".join(f"M{x:.1f} {y:.1f}{around}" for x, y in points.tolist())
    return f'<path d="{outline}" {_attributes(pen)}/>' if outline else ""


@cache
def _marker(marker: str, radius: float) -> str:
    """Its outline, from its centre."""
    if not (corners := MARKERS[marker]):
        r, across = f"{radius:.1f}", f"{2 * round(radius, 1):.1f}"
        return f"m-{r} 0a{r} {r} 0 1 0 {across} 0a{r} {r} 0 1 0-{across} 0"
    moves = zip([(0.0, 0.0), *corners], corners, strict=False)
    steps = (f"{radius * (x - x0):.1f} {radius * (y - y0):.1f}" for (x0, y0), (x, y) in moves)
    return f"m{' '.join(steps)}z"


@cache
def _attributes(pen: Pen) -> str:
    dash = f' stroke-dasharray="{" ".join(map(str, pen.dash))}"' if pen.dash else ""
    stroke = f' stroke="{pen.stroke}" stroke-width="{pen.width}"' if pen.stroke else ""
    return f'fill="{pen.fill or "none"}"{stroke}{dash}'


@lru_cache(maxsize=64)
def formula_svg(tex: str) -> str:
    """Outlines in the colour of the text around them, which need no font and no network."""
    font = FontProperties(size=_FORMULA_SIZE, math_fontfamily="cm")
    label = escape(printable(tex))
    try:
        with default_style({}):
            path = TextPath((0, 0), f"${tex}$", prop=font)
    except (ValueError, RecursionError):
        return f"<code>{label}</code>"
    outline = "".join(
        _COMMANDS[code] + " ".join(f"{v:.2f}" for v in points) if code in _COMMANDS else "z"
        for points, code in path.iter_segments(simplify=False)
    )
    corners = np.asarray(path.vertices)[path.codes != Path.CLOSEPOLY]
    if not len(corners):
        return ""
    (left, low), (right, high) = corners.min(axis=0) - 1, corners.max(axis=0) + 1
    width, height = f"{right - left:.0f}", f"{high - low:.0f}"
    return (
        f'<svg class="formula" role="img" aria-label="{label}" width="{width}" height="{height}" '
        f'viewBox="{left:.1f} {-high:.1f} {width} {height}">'
        f'<path transform="scale(1 -1)" fill="currentColor" d="{outline}"/></svg>'
    )
