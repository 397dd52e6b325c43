"""The results of a sweep, which is what its `results.json` holds."""

import textwrap
from collections import Counter
from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, model_validator

from theorems.results import Results, number, printable
from theorems.sweeping import tables
from theorems.sweeping.best import Best
from theorems.sweeping.coverage import points_text, what_was_shown
from theorems.sweeping.points import Point, Status, axes_of

if TYPE_CHECKING:
    import pandas as pd

_WIDTH = 100


class Sweep(Results):
    """`scenarios` holds the checks of the points that were simulated, in the order of `points`."""

    kind: Literal["sweep"] = "sweep"
    name: str
    settings: dict[str, Any]  # of the scenario that was varied
    vary: dict[str, list[Any]]
    samples: int | None = None
    simulated: bool
    best: list[Best] = Field(default_factory=list)
    prediction: str = ""  # what `predict` printed, for a report of that one point
    points: list[Point] = Field(min_length=1)

    @model_validator(mode="after")
    def _points_are_on_the_grid(self) -> Self:
        for point in self.points:
            given = point.settings
            if given.keys() != self.vary.keys() or any(given[k] not in self.vary[k] for k in given):
                raise ValueError("a point is not on the grid")
        return self

    @property
    def axes(self) -> list[str]:
        return axes_of(self.vary)

    @property
    def exit_status(self) -> int:
        """Predictions alone judge nothing, and succeed as `predict` does."""
        return super().exit_status if self.simulated else 0

    @property
    def headline(self) -> str:
        return super().headline if self.simulated else "PREDICTED"

    @property
    def census(self) -> str:
        counts, total = Counter(point.status for point in self.points), len(self.points)
        marked = [f"{counts[each]} {each}" for each in Status if each != "ok" and counts[each]]
        return points_text(total) + (f" ({', '.join(marked)})" if marked else "")

    @property
    def outcome(self) -> str:
        """What the headline rests on."""
        if not self.simulated:
            return f"{self.census}, with no simulation, so nothing was judged."
        checks = f"Checks: {self.tally}. False-alarm level {number(self.level)}."
        return f"{self.census}. {what_was_shown(self.points)} {checks}"

    @property
    def ranks_several_axes(self) -> bool:
        return bool(self.samples) and any((point.dimension or 1) > 1 for point in self.points)

    @property
    def advice(self) -> list[str]:
        """The best points, or why there is none."""
        if self.best or not self.samples:
            return [best.sentence for best in self.best]
        return ["No point is named best, since none has an error that can be trusted without runs."]

    @property
    def tables(self) -> list[tables.Table]:
        keys = self.axes or list(self.vary)
        return list(tables.tables(self.points, keys, self.simulated, self.ranks_several_axes))

    @property
    def remarks(self) -> list[str]:
        """The points' notes. One that holds for them all is given once."""
        found: dict[str, list[str]] = {}
        for point in self.points:
            for note in point.notes:
                marked = point.status != "ok" and note is point.notes[-1]
                found.setdefault(f"{point.status}: {note}" if marked else note, []).append(
                    point.label
                )
        return [
            f"At {'every point' if len(labels) == len(self.points) else _some(labels)}: {note}."
            for note, labels in found.items()
        ]

    def to_frame(self) -> "pd.DataFrame":
        """One row for each point, with the columns of `points.csv`."""
        import pandas as pd

        return pd.DataFrame(map(tables.flat, self.points))

    def summary(self, every_check: bool = False) -> str:
        budget = f", each with {self.samples:,} samples" if self.samples else ""
        lines, shown = [f"Sweep of {self.name}: {self.census}{budget}", ""], self.tables
        for table in shown:
            lines += [*table.lines(), ""]
        terms = " ".join(f"{term}: {meaning}." for term, meaning in tables.legend(shown).items())
        lines += [*textwrap.wrap(terms, _WIDTH), ""]
        for block in (self.remarks, self.advice):
            lines += [*block, ""] if block else []
        lines += self._listing() if every_check else self._problems()
        lines += [f"{self.headline}: {self.outcome}", f"Repeat with: {self.command}"]
        return printable("\n".join(lines))

    def __str__(self) -> str:
        return self.summary()


def _some(labels: list[str], most: int = 3) -> str:
    return "; ".join(labels[:most]) + (f" and {len(labels) - most} more" if labels[most:] else "")
