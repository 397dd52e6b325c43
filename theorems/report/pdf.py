"""A figure as a PDF for a paper: 3.5 inches wide, with its fonts embedded."""

import io
import warnings

import numpy as np
from matplotlib import figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Transform

from theorems.report.drawing import FONT_SIZE, INK, MARKERS, Lines, Marks, Shape, Text
from theorems.report.plots import lay_out
from theorems.report.style import default_style
from theorems.results import Figure

_PIXELS_AN_INCH = 96
_POINTS = 72 / _PIXELS_AN_INCH  # in a pixel
_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}


def figure_pdf(plot: Figure) -> bytes:
    drawing, content = lay_out(plot), io.BytesIO()
    size = drawing.width / _PIXELS_AN_INCH, drawing.height / _PIXELS_AN_INCH
    with default_style({"pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in another script
        sheet = figure.Figure(figsize=size)
        flip = Affine2D().scale(1 / drawing.width, -1 / drawing.height).translate(0, 1)
        for shapes in drawing.layers.values():
            for shape in shapes:
                _draw(shape, sheet, flip + sheet.transFigure)
        sheet.savefig(content, format="pdf", metadata={"CreationDate": None})
    return content.getvalue()


def _draw(shape: Shape, sheet: figure.Figure, transform: Transform) -> None:
    match shape:
        case Text(x, y, text, anchor, upright):
            sheet.text(
                x,
                y,
                text,
                transform=transform,
                color=INK,
                fontsize=FONT_SIZE * _POINTS,
                horizontalalignment=_ALIGNMENTS[anchor],
                rotation=90 * upright,
                rotation_mode="anchor",
                parse_math=False,  # labels may hold users' names
            )
            return
        case Lines(pieces, pen):
            paths = [_polygon(piece) if pen.fill else Path(piece) for piece in pieces]
        case Marks(points, marker, radius, pen):
            unit = _polygon(MARKERS[marker]) if MARKERS[marker] else Path.unit_circle()
            paths = [Path(radius * np.asarray(unit.vertices) + at, unit.codes) for at in points]
    patch = PathPatch(
        Path.make_compound_path(*paths),
        transform=transform,
        facecolor=pen.fill or "none",
        edgecolor=pen.stroke or "none",
        linewidth=pen.width * _POINTS,
        linestyle=(0, [length / pen.width for length in pen.dash]) if pen.dash else "-",
        joinstyle="round",
    )
    sheet.add_artist(patch)


def _polygon(corners: object) -> Path:
    points = np.asarray(corners, dtype=float)
    return Path(np.vstack([points, points[:1]]), closed=True)
