"""Reads one column of numbers from a text table or a .npy file."""

import csv
import re
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.tails.cells import to_numbers
from theorems.tails.layout import find_layout, is_comment, split_rows

MAX_BYTES = 10**9
MAX_VALUES = 2 * 10**7
_SUMMARY = re.compile(r"\s*(grand |sub)?(total|sum|mean|average)s?\W*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Column:
    """`skipped` counts, by cause, everything in the file that is not among `values`."""

    name: str
    values: Floats
    skipped: dict[str, int]


def read_column(path: Path, column: str | None = None, decimal: str | None = None) -> Column:
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError("the file is over the limit of 1 GB; take a sample of its rows")
        is_array = path.suffix.lower() == ".npy"
        found = _read_array(path, column) if is_array else _read_text(path, column, decimal)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    skipped = found.skipped | {"infinite": int(np.isinf(found.values).sum())}
    values = found.values[np.isfinite(found.values)]
    return Column(found.name, values, {cause: count for cause, count in skipped.items() if count})


def _require_fewer(count: int) -> None:
    if count > MAX_VALUES:
        raise InputError(f"it has over {MAX_VALUES:,} rows, which is the limit; take a sample")


def _read_array(path: Path, column: str | None) -> Column:
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # never unpickles
    except (ValueError, EOFError) as error:
        raise InputError(f"not a .npy array of numbers: {error}") from None
    if array.dtype.kind not in "iuf":
        raise InputError(f"it holds {array.dtype}, not real numbers")
    table, name = np.squeeze(array), "array"
    if table.ndim > 2:
        raise InputError(f"it has shape {array.shape}; save one column, or a table of them")
    if table.ndim == 2:
        if not (column and column.isdecimal() and 1 <= int(column) <= table.shape[1]):
            raise InputError(
                f"it has {table.shape[1]} columns; choose one with --column 1 to {table.shape[1]}, "
                "since pooling columns of unequal scale imitates a heavy tail"
            )
        table, name = table[:, int(column) - 1], f"column {column}"
    elif column not in (None, "1"):
        raise InputError(f"no column {column!r}; the array has just one")
    _require_fewer(table.size)
    values = np.array(table, dtype=float).ravel()
    return Column(name, values, {"missing": int(np.isnan(values).sum())})


def _read_text(path: Path, column: str | None, decimal: str | None) -> Column:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = list(islice(file, 300))
        if any("\0" in line for line in head):
            raise InputError("not UTF-8 text; save it as CSV in UTF-8, or as .npy")
        layout = find_layout(head, decimal)
        chosen, first = layout.choose(column), len(layout.leading)
        cells, lines = [], []
        skipped = {
            "title rows": max(0, sum(map(any, layout.leading)) - 1),
            "comments": 0,
            "totals": 0,
        }
        rows = split_rows(chain(head, file), layout.separator)
        for line, row in enumerate(islice(rows, first, MAX_VALUES + first + 1), start=first + 1):
            if is_comment(row):
                skipped["comments"] += 1
            elif len(row) > 1 and chosen and _SUMMARY.fullmatch(row[0]):
                skipped["totals"] += 1
            elif _misaligned(row, layout.width, layout.separator):
                raise InputError(
                    f"line {line} has {len(row)} cells, but the others have {layout.width}"
                )
            else:
                cells.append(row[chosen] if chosen < len(row) else "")
                lines.append(line)
    _require_fewer(len(cells))
    while cells and not cells[-1].strip():  # trailing blank lines are not cells
        cells.pop()
    values, unusable = to_numbers(cells, lines, decimal)
    return Column(layout.name(chosen), values, skipped | unusable)


def _misaligned(row: list[str], width: int, separator: str) -> bool:
    """Could this row's numbers be in the wrong columns? A line of prose holds none."""
    if len(row) == width:
        return False
    shifted = any(row[width:]) or (separator == " " and len(row) < width)
    return shifted and all(re.search(r"\d|^$", cell) for cell in row) and any(row)
