"""Reads the values of `--vary KEY=VALUES`."""

import json
import re
import tomllib
from contextlib import suppress
from typing import Any

from theorems.errors import InputError
from theorems.sweeping.grid import Grid, require_room

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def parse_grid(options: list[str]) -> Grid:
    grid: Grid = {}
    for option in options:
        key, equals, values = (part.strip() for part in option.partition("="))
        if not (key and equals and values):
            raise InputError(
                f"--vary needs KEY=VALUES, as in noise.alpha=1.2,1.5, not {option!r:.60}"
            )
        if key in grid:
            raise InputError(f"{key}: is varied twice; list all its values in one --vary")
        try:
            grid[key] = [value for item in _items(values) for value in _values(item)]
        except InputError as error:
            raise InputError(f"{key}: {error}") from None
    return grid


def _items(text: str) -> list[str]:
    """Split at the commas that lie outside any list or table."""
    items, depth = [""], 0
    for character in text:
        depth += (character in "[{") - (character in "]}")
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item.strip()]


def _values(item: str) -> list[Any]:
    if item.lower() in _WORDS:
        return [_WORDS[item.lower()]]
    if re.fullmatch(r"[A-Za-z][\w-]*", item):
        return [item]
    if ":" in item and item[0] not in "[{\"'":
        return _evenly_spaced(item)
    # JSON is how a sweep's own command writes a table, and TOML is how a scenario file does.
    for read in (int, float, json.loads, lambda text: tomllib.loads(f"value = {text}")["value"]):
        with suppress(ValueError, RecursionError):
            return [read(item)]
    raise InputError(f"cannot read {item!r:.60}; separate the values with commas")


def _evenly_spaced(item: str) -> list[float]:
    try:
        first, last, number = item.split(":")
        low, high, count = float(first), float(last), int(number)
    except ValueError:
        count = 0
    if count < 2:
        raise InputError(
            f"a range is FIRST:LAST:COUNT, with a count of 2 or more, not {item!r:.60}"
        )
    require_room(count)
    # Six digits, so that 0:1:11 holds 0.3 and not 0.30000000000000004.
    return [float(f"{(low * (count - 1 - k) + high * k) / (count - 1):.6g}") for k in range(count)]
