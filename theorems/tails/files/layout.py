"""Finds the separator, the header and the numeric columns of a table from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from theorems.errors import InputError
from theorems.tails.files.cells import is_label, is_number, whole_numbers
from theorems.tails.files.table import ROWS_FOR_A_COUNTER, counts_rows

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
    example: list[str]  # the first row of data

    def headings(self, aligned: bool) -> list[list[str]]:
        """The leading rows that have one cell for each column, or those that do not."""
        rows = [uncommented(row, self.separator) for row in self.leading]
        least = _filled_width(self.example)
        fits = [len(row) >= least and _filled_width(row) <= self.width for row in rows]
        return [row for row, fit in zip(rows, fits, strict=True) if fit == aligned]


def uncommented(row: list[str], separator: str) -> list[str]:
    """NumPy writes "# " before a header, and among spaces that looks like one more cell."""
    return row[1:] if separator == " " and row[:1] == ["#"] else row


def _filled_width(row: Sequence[str]) -> int:
    return max((k + 1 for k, cell in enumerate(row) if cell.strip()), default=0)


def _usual_width(rows: Sequence[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if any(map(is_number, row)))
    return widths.most_common(1)[0][0] if widths else 0


def _separator(lines: Sequence[str], decimal: str | None) -> str:
    filled = [line.strip() for line in lines if line.strip()]
    single = sum(map(is_number, filled))
    for separator in _SEPARATORS:
        if not any(separator in line for line in filled):
            continue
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
    # pandas heads an unnamed series with a 0. Where that could be a value, others like it follow.
    if rows[0] == ["0"] and ["0"] not in rows[1:] and rows[1:2] != [["1"]]:
        first = 1
    body = [row for row in rows[first:] if len(row) == width and is_data(row)][:ROWS_FOR_A_COUNTER]
    counters = [k for k in numeric if counts_rows(whole_numbers([row[k] for row in body]))]
    return Layout(separator, width, rows[:first], numeric, counters, body[0] if body else [])
