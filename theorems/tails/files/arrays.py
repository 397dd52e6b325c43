"""Tables whose columns have a type: .npy and Parquet."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.tails.files.table import (
    ROWS_FOR_A_COUNTER,
    Cells,
    Table,
    counts_rows,
    require_size,
)

_MOST_COLUMNS = 10**6


def npy_table(path: Path) -> Table:
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # never unpickles
    except (ValueError, EOFError) as error:
        raise InputError(f"not a .npy array of numbers: {error}") from None
    if array.dtype.kind not in "iuf":
        raise InputError(f"it holds {array.dtype}, not real numbers")
    table = np.squeeze(np.asarray(array))
    if table.ndim > 2:
        raise InputError(f"it has shape {array.shape}; flatten each gradient to one row")
    table = table if table.ndim == 2 else table.reshape(-1, 1)
    rows, width = table.shape
    require_size(rows)
    if width > _MOST_COLUMNS:
        raise InputError(
            f"it has over {_MOST_COLUMNS:,} columns, which is the limit; keep one layer's"
        )

    def cells(columns: list[int], most: int) -> Floats:
        return np.asarray(np.take(table[:most], columns, axis=1), dtype=float)

    return _typed_table([["array"]] if width == 1 else [], width, list(range(width)), rows, cells)


def parquet_table(path: Path) -> Table:
    try:
        import pyarrow as arrow
        from pyarrow import parquet
    except ImportError:
        raise InputError("reading Parquet needs pyarrow: pip install pyarrow") from None
    try:
        file = parquet.ParquetFile(path.resolve())
    except arrow.ArrowException as error:
        raise InputError(f"not a Parquet file: {error}") from None
    schema, kinds = file.schema_arrow, arrow.types
    tests = kinds.is_integer, kinds.is_floating, kinds.is_decimal
    numeric = [k for k, each in enumerate(schema.types) if any(test(each) for test in tests)]
    require_size(file.metadata.num_rows)

    def cells(columns: list[int], most: int) -> Floats:
        names = [schema.names[k] for k in columns]
        if wrong := set(columns) - set(numeric):
            field = schema[min(wrong)]
            raise InputError(f"column {field.name!r} holds {field.type}, not numbers")
        try:
            batches = file.iter_batches(max(most, 1), columns=names)
            batch = next(batches, schema.empty_table())
            floats = [batch[name].cast(arrow.float64(), safe=False) for name in names]
        except (arrow.ArrowException, KeyError) as error:
            raise InputError(f"cannot read it as Parquet: {error}") from None
        return np.column_stack([each.to_numpy(zero_copy_only=False) for each in floats])

    def matrix(name: str) -> Cells:
        try:
            entries = file.read([name])[name].combine_chunks()
        except (arrow.ArrowException, KeyError) as error:
            raise InputError(f"cannot read it as Parquet: {error}") from None
        missing, rows = entries.null_count, len(entries) - entries.null_count
        while hasattr(entries, "value_lengths"):
            if len(entries.value_lengths().drop_null().unique()) != 1:
                raise InputError(f"the lists in column {name!r} must all have one length")
            entries = entries.flatten()
        require_size(rows, len(entries) // rows)
        if len(entries) % rows or not len(entries):
            raise InputError(f"the lists in column {name!r} are empty or incomplete")
        values = entries.cast(arrow.float64(), safe=False).to_numpy(zero_copy_only=False)
        return values.reshape(rows, -1), Counter(missing=missing + int(np.isnan(values).sum()))

    def lists_numbers(kind: Any) -> bool:
        if kinds.is_dictionary(kind) or not hasattr(kind, "value_type"):
            return False
        return any(test(kind.value_type) for test in tests) or lists_numbers(kind.value_type)

    lists = {each.name: partial(matrix, each.name) for each in schema if lists_numbers(each.type)}
    if lists and not numeric:
        return Table([schema.names], len(schema), [], [], lambda k: (cells(k, 0), Counter()), lists)
    table = _typed_table([schema.names], len(schema), numeric, file.metadata.num_rows, cells)
    return replace(table, lists=lists)


def _typed_table(
    header: list[list[str]],
    width: int,
    numeric: list[int],
    rows: int,
    cells: Callable[[list[int], int], Floats],
) -> Table:
    """`cells` gives the first so many rows of some columns."""
    if not numeric:
        raise InputError("found no column of numbers")

    def read(columns: list[int]) -> Cells:
        require_size(rows, len(columns))
        values = cells(columns, rows)
        return values, Counter(missing=int(np.isnan(values).sum()))

    first = cells(numeric, ROWS_FOR_A_COUNTER).T
    counters = [k for k, start in zip(numeric, first, strict=True) if counts_rows(start)]
    return Table(header, width, numeric, counters if width > 1 else [], read)
