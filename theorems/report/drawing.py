"""A laid-out figure, as the few shapes that the page and the PDFs both draw.

Lengths are in CSS pixels, from the top left corner.
"""

from dataclasses import dataclass, field
from typing import Literal

from theorems.arrays import Floats

FONT_SIZE = 11
INK, PAPER = "#222222", "#ffffff"
# The corners of each marker but the circle, around its centre.
MARKERS: dict[str, list[tuple[float, float]]] = {
    "circle": [],
    "square": [(-1, -1), (1, -1), (1, 1), (-1, 1)],
    "up": [(0, -1.4), (1.3, 1), (-1.3, 1)],
    "diamond": [(0, -1.4), (1.2, 0), (0, 1.4), (-1.2, 0)],
    "down": [(0, 1.4), (1.3, -1), (-1.3, -1)],
    "hourglass": [(-1.1, -1.2), (1.1, -1.2), (-1.1, 1.2), (1.1, 1.2)],
    "right": [(1.4, 0), (-1, 1.3), (-1, -1.3)],
    "bow": [(-1.2, -1.1), (-1.2, 1.1), (1.2, -1.1), (1.2, 1.1)],
    "left": [(-1.4, 0), (1, 1.3), (1, -1.3)],
}


@dataclass(frozen=True)
class Pen:
    stroke: str | None = INK
    fill: str | None = None
    width: float = 1
    dash: tuple[float, ...] = ()


@dataclass(frozen=True)
class Lines:
    """Each piece is an (n, 2) array of points. A pen with a fill closes it."""

    pieces: list[Floats]
    pen: Pen


@dataclass(frozen=True)
class Marks:
    points: Floats
    marker: str
    radius: float
    pen: Pen


@dataclass(frozen=True)
class Text:
    """`y` is the baseline. Upright text reads from the bottom up."""

    x: float
    y: float
    text: str
    anchor: Literal["start", "middle", "end"] = "start"
    upright: bool = False


Shape = Lines | Marks | Text


@dataclass(frozen=True)
class Drawing:
    """The layers are `axes`, `data` and `legend`, and are painted in that order."""

    width: float
    height: float
    layers: dict[str, list[Shape]] = field(default_factory=dict)


def text_width(text: str) -> float:
    """A little over the width in any common sans-serif font, since the reader's is not known."""
    ems = (
        0.36 if c in " .,:;'|ijlft()" else 1 if c in "mwMW%" or c > "\u2e7f" else 0.64 for c in text
    )
    return FONT_SIZE * sum(ems)
