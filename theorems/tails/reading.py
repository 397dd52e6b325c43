"""Reads a column of values, or a matrix of gradients, from a file."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.tails.files.arrays import npy_table, parquet_table
from theorems.tails.files.counts import (
    NO_COUNTS,
    refuse_counts_as_values,
    refuse_values_without_counts,
    repeated,
    value_columns,
)
from theorems.tails.files.records import json_lines_table, json_table
from theorems.tails.files.table import Cells, Table, is_whole
from theorems.tails.files.text import text_table

MAX_BYTES = 10**9
_BY_SUFFIX = {
    ".npy": npy_table,
    ".json": json_table,
    ".jsonl": json_lines_table,
    ".ndjson": json_lines_table,
    ".parquet": parquet_table,
    ".pq": parquet_table,
}


@dataclass(frozen=True, eq=False)
class Data:
    """`skipped` counts, by cause, everything in the file that is not among `values`."""

    name: str
    values: Floats
    skipped: dict[str, int]


def read_data(
    path: Path,
    column: str | None = None,
    decimal: str | None = None,
    counts: str | None = None,
    gradients: bool = False,
) -> Data:
    """A .npy matrix holds gradients, unless a column is named or it may be a log or a tally."""
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    with _naming(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError("the file is over the limit of 1 GB; take a sample of its rows")
        reader = _BY_SUFFIX.get(path.suffix.lower())
        table = reader(path) if reader else text_table(path, decimal)
        if gradients and table.lists and not counts:
            return _listed_gradients(table, column)
        if gradients and (column or counts):
            raise InputError("--gradients takes every column, so leave out --column and --counts")
        if table.lists and column is None:
            raise InputError(
                f"column {next(iter(table.lists))!r} holds lists; pass --gradients if each is one "
                "sample's gradient, or choose a column of numbers with --column"
            )
        if gradients or (reader is npy_table and not (column or counts) and _is_matrix(table)):
            return _gradients(table)
        if counts and counts != NO_COUNTS:
            return _counted(table, column, table.find(counts))
        return _column(table, column, ask=counts is None)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _is_matrix(table: Table) -> bool:
    if table.width == 1 or table.counters:
        return False
    return table.width > 2 or not any(map(is_whole, table.read([0, 1])[0].T))


def _only(table: Table, choices: list[int]) -> int:
    if not choices:
        raise InputError("its only numeric column counts the rows; name one with --column")
    if len(choices) > 1:
        raise InputError(
            f"there are {len(choices)} numeric columns ({table.listed(choices)}); choose one with "
            "--column, since pooling columns of unequal scale imitates a heavy tail. Add --counts "
            "if another says how often each value occurred, or pass --gradients if each row is "
            "one sample's gradient"
        )
    return choices[0]


def _complete_rows(cells: Floats, skipped: Counter[str]) -> Cells:
    skipped["infinite"] = int(np.isinf(cells).sum())
    complete = np.isfinite(cells).all(axis=1)
    return cells if complete.all() else cells[complete], skipped


def _column(table: Table, wanted: str | None, ask: bool) -> Data:
    chosen = _only(table, table.measured) if wanted is None else table.find(wanted)
    cells, skipped = _complete_rows(*table.read([chosen]))
    if ask and cells.size:
        refuse = refuse_counts_as_values if wanted is None else refuse_values_without_counts
        refuse(table, chosen, cells[:, 0])
    return Data(table.name(chosen), cells[:, 0], dict(+skipped))


def _counted(table: Table, wanted: str | None, counts: int) -> Data:
    choices = [k for k in value_columns(table) if k != counts]
    chosen = _only(table, choices) if wanted is None else table.find(wanted)
    if chosen == counts:
        raise InputError("--column and --counts name the same column")
    cells, skipped = _complete_rows(*table.read([chosen, counts]))
    values = repeated(*cells.T)
    skipped["at random, past the limit on rows"] = int(cells[:, 1].sum()) - values.size
    return Data(f"{table.name(chosen)} by {table.name(counts)}", values, dict(+skipped))


def _listed_gradients(table: Table, wanted: str | None) -> Data:
    names = [name for name in table.lists if wanted in (None, name)]
    if len(names) != 1:
        choices = ", ".join(map(repr, list(table.lists)[:12]))
        raise InputError(f"choose the list that holds the gradients with --column: {choices}")
    cells, skipped = _complete_rows(*table.lists[names[0]]())
    return Data(names[0], cells, dict(+skipped))


def _gradients(table: Table) -> Data:
    cells, skipped = _complete_rows(*table.read(table.measured or table.numeric))
    # Among real numbers, a column of varied whole ones is an index or a label.
    labels = np.array([is_whole(abs(each)) and np.unique(each).size > 1 for each in cells.T])
    if table.header and labels.any() and not labels.all():
        cells = cells[:, ~labels]
    if cells.shape[1] == 1 and table.width > len(table.numeric):
        raise InputError(
            "it has only one column of measurements, so it holds no gradients that can be read; "
            "give each coordinate a column, or leave out --gradients"
        )
    skipped["columns of whole numbers"] = len(table.numeric) - cells.shape[1]
    return Data("gradients", cells, dict(+skipped))
