"""Tables in JSON and JSON Lines."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from theorems.errors import InputError
from theorems.tails.files.cells import is_number, to_numbers, whole_numbers
from theorems.tails.files.table import ROWS_FOR_A_COUNTER, Cells, Table, counts_rows, require_size

MAX_JSON_BYTES = 2 * 10**8  # parsed, it takes about ten times its size
_LIST_ENTRY = re.compile(r"(\D.*?)(\.\d+)+")
# Numbers stay text, to be read as the cells of any other table are.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def json_table(path: Path) -> Table:
    """A list of records, alone or under one key; or a list of numbers under each column's name."""
    content = _decode(_text(path), "")
    if not isinstance(content, dict):
        return _table(content if isinstance(content, list) else [])
    lists = {key: value for key, value in content.items() if isinstance(value, list) and value}
    nested = [key for key, value in lists.items() if isinstance(value[0], dict | list)]
    if len(nested) > 1:
        raise InputError(
            f"it has a list of records under each of {', '.join(map(repr, nested[:12]))}; "
            "save the one that you want alone"
        )
    if nested:
        return _table(lists[nested[0]])
    rows: defaultdict[int, dict[str, Any]] = defaultdict(dict)
    for key, values in lists.items():
        for row, value in enumerate(values):
            rows[row][key] = value
    return _table(rows.values())


def json_lines_table(path: Path) -> Table:
    lines = enumerate(_text(path).split("\n"), start=1)
    return _table(_decode(line, f"line {number}: ") for number, line in lines if line.strip())


def _text(path: Path) -> str:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise InputError("JSON over 200 MB is past the limit; save it as Parquet or .npy")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text; save it as UTF-8") from None


def _decode(text: str, where: str) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise InputError(f"{where}its JSON is nested too deeply") from None
    except json.JSONDecodeError as error:
        if where:
            raise InputError(f"{where}not valid JSON: {error.msg}") from None
        hint = "; if it has a record on each line, name it .jsonl" * (error.msg == "Extra data")
        raise InputError(f"not valid JSON: {error}{hint}") from None


def _fields(record: Any, name: str = "", depth: int = 4) -> Iterator[tuple[str, str]]:
    """A record's text and numbers, with nested names joined by dots."""
    if isinstance(record, str):
        yield name or "values", record
    elif depth and isinstance(record, dict | list):
        for key, value in record.items() if isinstance(record, dict) else enumerate(record, 1):
            yield from _fields(value, f"{name}.{key}" if name else str(key), depth - 1)


def _table(records: Iterable[Any]) -> Table:
    found: defaultdict[str, dict[int, str]] = defaultdict(dict)
    rows = 0
    for rows, record in enumerate(records, start=1):
        for name, cell in _fields(record):
            found[name][rows] = cell
    names, columns = list(found), list(found.values())
    starts = [list(islice(each.values(), ROWS_FOR_A_COUNTER)) for each in columns]
    numeric = [k for k, start in enumerate(starts) if any(map(is_number, start))]
    if not numeric:
        raise InputError("found no list of records that hold numbers")

    def read(chosen: list[int]) -> Cells:
        require_size(rows, len(chosen))
        values, skipped = np.full((rows, len(chosen)), np.nan), Counter[str]()
        for place, cells in enumerate(columns[k] for k in chosen):
            numbers = np.fromiter(cells, int)
            parsed, unusable = to_numbers(list(cells.values()), numbers, None, unit="record")
            values[numbers - 1, place] = parsed
            skipped.update(unusable)
            skipped["missing"] += rows - len(cells)
        return values, skipped

    counters = [k for k in numeric if counts_rows(whole_numbers(starts[k]))]
    entries: defaultdict[str, list[int]] = defaultdict(list)
    for k in numeric:
        if entry := _LIST_ENTRY.fullmatch(names[k]):
            entries[entry[1]].append(k)
    lists = {name: partial(read, chosen) for name, chosen in entries.items()}
    return Table([names], len(names), numeric, counters, read, lists)
