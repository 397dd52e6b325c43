"""What every kind of file gives: named columns, some of which hold numbers."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.tails.files.cells import tidy

MAX_ROWS = 2 * 10**7
MAX_CELLS = 10**8
ROWS_FOR_A_COUNTER = 20

Cells = tuple[Floats, Counter[str]]


@dataclass(frozen=True)
class Table:
    """`read` gives the chosen columns, with NaN for no number, and counts those cells by cause."""

    header: list[list[str]]  # the rows above the data; the last that names a column counts
    width: int
    numeric: list[int]
    counters: list[int]  # numeric columns that start by rising in equal whole steps
    read: Callable[[list[int]], Cells]
    # For each column that holds a list of numbers in every row, what reads it as a matrix.
    lists: Mapping[str, Callable[[], Cells]] = field(default_factory=dict)
    astray: Sequence[list[str]] = ()  # rows above the data with too few or too many cells

    @property
    def measured(self) -> list[int]:
        return sorted(set(self.numeric) - set(self.counters))

    def name(self, column: int) -> str:
        names = [row[column].strip(" #") for row in self.header if column < len(row)]
        return next(filter(None, reversed(names)), f"column {column + 1}")

    def listed(self, columns: Sequence[int]) -> str:
        shown = ", ".join(repr(self.name(column)) for column in columns[:12])
        return shown + (", …" if len(columns) > 12 else "")

    def find(self, wanted: str) -> int:
        """By name, or by number from 1."""
        for fold in (str.strip, lambda text: tidy(text).strip(" #").casefold()):
            rows = [row[: self.width] for row in self.header]
            found = {k for row in rows for k, cell in enumerate(row) if fold(cell) == fold(wanted)}
            if len(found) > 1:
                raise InputError(
                    f"{len(found)} columns are called {wanted!r}; choose one by number"
                )
            if found:
                return found.pop()
        if wanted.isdecimal() and 1 <= int(wanted) <= self.width:
            return int(wanted) - 1
        for row in self.astray:
            if wanted.strip().casefold() in " ".join(row).casefold():
                raise InputError(
                    f"the header that names {wanted!r} has {len(row)} cells, but the rows have "
                    f"{self.width}, so it may mean another column; choose by number, from 1"
                )
        raise InputError(f"no column {wanted!r}; the numeric ones are {self.listed(self.numeric)}")


def counts_rows(first: Floats) -> bool:
    """Given a column's first numbers."""
    if first.size < 2 or not is_whole(first):
        return False
    steps = np.diff(first)
    return bool(steps[0] > 0 and (steps == steps[0]).all())


def is_whole(values: Floats) -> bool:
    """Are they all 0, 1, 2, …?"""
    return bool((np.isfinite(values) & (values >= 0) & (values == np.floor(values))).all())


def require_size(rows: int, columns: int = 1) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"it has over {MAX_ROWS:,} rows, which is the limit; take a sample")
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"it has over {MAX_CELLS:,} entries, which is the limit; keep one layer's columns, "
            "or fewer rows"
        )
