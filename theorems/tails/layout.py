"""Finds the separator, the header and the numeric columns of a table from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from theorems.errors import InputError
from theorems.tails.cells import is_label, is_number, tidy

_SEPARATORS = ("\t", ";", ",", "|", " ")
_DECIMAL_COMMA = re.compile(r"[+-]?[\d.]+(,\d+)*([eE][+-]?\d+)?")


def split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    leading: list[list[str]]  # the rows above the data; the last that names columns is the header
    numeric: list[int]
    counters: list[int]  # numeric columns that only count the rows

    def name(self, column: int) -> str:
        names = [row[column].strip(" #") for row in self.leading if column < len(row)]
        return next(filter(None, reversed(names)), f"column {column + 1}")

    def choose(self, wanted: str | None) -> int:
        choices = [column for column in self.numeric if column not in self.counters]
        listed = ", ".join(repr(self.name(column)) for column in choices[:12])
        if wanted is None:
            if not choices:
                raise InputError("its only numeric column counts the rows; name one with --column")
            if len(choices) > 1:
                raise InputError(
                    f"there are {len(choices)} numeric columns ({listed}); choose one with "
                    "--column, since pooling columns of unequal scale imitates a heavy tail"
                )
            return choices[0]
        for fold in (str.strip, lambda text: tidy(text).strip(" #").casefold()):
            rows = [row[: self.width] for row in self.leading]
            found = {k for row in rows for k, cell in enumerate(row) if fold(cell) == fold(wanted)}
            if len(found) > 1:
                raise InputError(
                    f"{len(found)} columns are called {wanted!r}; choose one by number"
                )
            if found:
                return found.pop()
        if wanted.isdecimal() and 1 <= int(wanted) <= self.width:
            return int(wanted) - 1
        raise InputError(f"no column {wanted!r}; the numeric ones are {listed}")


def _usual_width(rows: Sequence[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if any(map(is_number, row)))
    return widths.most_common(1)[0][0] if widths else 0


def _separator(lines: Sequence[str], decimal: str | None) -> str:
    filled = [line.strip() for line in lines if line.strip()]
    single = sum(map(is_number, filled))
    for separator in _SEPARATORS:
        rows = list(split_rows(filled, separator))
        split = sum(len(row) > 1 and any(map(is_number, row)) for row in rows)
        if split <= len(rows) / 2 and (split == 0 or single > len(rows) / 2):
            continue
        if (
            separator == ","
            and single >= split
            and all(_DECIMAL_COMMA.fullmatch(line) for line in filled if is_number(line))
        ):
            header = [row for row in rows[:20] if all(map(is_label, row))]
            if decimal == "," or (header and len(header[-1]) == 1):
                return "\t"
            if not header and decimal is None:
                raise InputError(
                    f"{next(line for line in filled if ',' in line)[:40]!r} is ambiguous: pass "
                    "--decimal , for one column with decimal commas, or --decimal . for two columns"
                )
        return separator
    return "\t"  # one column


def _counts_rows(cells: Sequence[str]) -> bool:
    numbers = [tidy(cell) for cell in cells if is_number(cell)]
    if not all(re.fullmatch(r"\d+([.,]0+)?", number) for number in numbers):
        return False
    counts = [int(re.split("[.,]", number)[0]) for number in numbers]
    steps = {after - before for before, after in pairwise(counts)}
    return len(steps) == 1 and min(steps) > 0


def is_comment(row: Sequence[str]) -> bool:
    """A leading # also starts a spreadsheet's errors, such as #N/A and #DIV/0!."""
    return bool(row) and row[0].startswith("#") and not re.fullmatch(r"#[A-Z/0]+[!?]?", row[0])


def find_layout(lines: Sequence[str], decimal: str | None) -> Layout:
    separator = _separator(lines, decimal)
    rows = list(split_rows(lines, separator))
    width = _usual_width(rows)
    full = [row for row in rows if len(row) == width]
    numeric = [
        column
        for column in range(width)
        if sum(is_number(row[column]) for row in full) > sum(is_label(row[column]) for row in full)
    ]
    if not numeric:
        raise InputError("found no column of numbers")

    def is_data(row: list[str]) -> bool:
        cells = [row[column] for column in numeric if column < len(row) and row[column].strip()]
        return bool(cells) and not is_comment(row) and not all(map(is_label, cells))

    def is_header(row: list[str]) -> bool:
        if len(row) != width or width == 1:
            return False
        # pandas names unnamed columns 0, 1, 2, …
        numbered = [cell for cell in row if cell] == [str(k) for k in range(width - (not row[0]))]
        return numbered or (all(is_label(cell) for cell in row if cell) and sum(map(bool, row)) > 1)

    first = next(k for k, row in enumerate(rows) if is_data(row))
    # A title block can hold numbers of its own, such as a date or a seed.
    headers = [k for k, row in enumerate(rows[: first + 4]) if is_header(row)]
    if headers and headers[0] >= first:
        first = headers[0] + 1
    body = [row for row in rows[first:] if len(row) == width and is_data(row)][:20]
    counters = [column for column in numeric if _counts_rows([row[column] for row in body])]
    return Layout(separator, width, rows[:first], numeric, counters)
