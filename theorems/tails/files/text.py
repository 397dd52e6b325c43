"""Tables in text: CSV, TSV and plain columns."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.tails.files.cells import is_label, is_number, is_overflow, to_numbers
from theorems.tails.files.layout import Layout, find_layout, is_comment, split_rows, uncommented
from theorems.tails.files.table import Cells, Table, require_size

_HEAD_LINES, _HEAD_CHARACTERS = 300, 10**6
_CELLS_AT_ONCE = 2 * 10**6
_SUMMARY = re.compile(r"\s*(grand |sub)?(total|sum|mean|average)s?\W*", re.IGNORECASE)


def text_table(path: Path, decimal: str | None) -> Table:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = file.readlines(_HEAD_CHARACTERS)[:_HEAD_LINES]
    if any("\0" in line for line in head):
        raise InputError("not UTF-8 text; save it as CSV in UTF-8, or as .npy")
    try:
        layout = find_layout(head, decimal)
    except csv.Error as error:
        raise InputError(str(error)) from None
    read = partial(_read, path, layout, decimal)
    header, astray = layout.headings(aligned=True), layout.headings(aligned=False)
    return Table(header, layout.width, layout.numeric, layout.counters, read, astray=astray)


def _read(path: Path, layout: Layout, decimal: str | None, columns: list[int]) -> Cells:
    skipped = Counter({"title rows": max(0, sum(map(any, layout.leading)) - 1)})
    rows, count = _data_rows(path, layout, columns, skipped), 0
    blocks: list[Floats] = [np.empty(0)]
    while block := list(islice(rows, _CELLS_AT_ONCE // len(columns) + 1)):
        require_size(count := count + len(block), len(columns))
        cells = [cell for _, row in block for cell in row]
        lines = np.repeat([line for line, _ in block], len(columns))
        values, unusable = to_numbers(cells, lines, decimal)
        blocks.append(values)
        skipped.update(unusable)
    return np.concatenate(blocks).reshape(-1, len(columns)), skipped


def _data_rows(
    path: Path, layout: Layout, columns: list[int], skipped: Counter[str]
) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Each line's number and its chosen cells."""
    first, blanks = len(layout.leading), []
    header = _names(next(filter(any, reversed(layout.headings(aligned=True))), []))
    names = set(filter(is_label, header))
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        rows = islice(split_rows(file, layout.separator), first, None)
        try:
            for line, row in enumerate(rows, start=first + 1):
                if not names.isdisjoint(row):
                    _require_same_header(_names(uncommented(row, layout.separator)), header, line)
                if is_comment(row) and not (len(row) == layout.width and is_overflow(row[0])):
                    skipped["comments"] += 1
                elif len(row) > 1 and _SUMMARY.fullmatch(row[0]):
                    skipped["totals"] += 1
                elif _misaligned(row, layout):
                    raise InputError(
                        f"line {line} has {len(row)} cells, but the others have {layout.width}"
                    )
                else:
                    row += [""] * (layout.width - len(row))
                    blanks.append((line, tuple(map(row.__getitem__, columns))))
                    if any(map(str.strip, blanks[-1][1])):  # trailing blank lines are not cells
                        yield from blanks
                        blanks = []
                    elif len(blanks) % _CELLS_AT_ONCE == 0:
                        require_size(len(blanks))
        except csv.Error as error:
            raise InputError(str(error)) from None


def _names(row: list[str]) -> list[str]:
    return [cell.strip(" #") for cell in row]


def _require_same_header(row: list[str], header: list[str], line: int) -> None:
    """A resumed run may write its header again."""
    moved = {name for k, name in enumerate(header) if name in row and row[k : k + 1] != [name]}
    if moved - {""} and len({*row} & {*header} - {""}) > 1 and not any(map(is_number, row)):
        raise InputError(f"line {line} is a second header, in another order; split the file there")


def _misaligned(row: list[str], layout: Layout) -> bool:
    """Could this row's numbers be in the wrong columns? A line of prose holds none."""
    width, spaced = layout.width, layout.separator == " "
    if len(row) == width:
        return False
    labels = [each for each in layout.example if is_label(each)] if spaced else []
    # A padded number, as in "norm: 1.5", touches its label once it is large.
    if any(c.startswith(each) and is_number(c[len(each) :]) for c in row for each in labels):
        return True
    shifted = any(row[width:]) or (spaced and len(row) < width)
    return shifted and all(re.search(r"\d|^$", cell) for cell in row) and any(row)
