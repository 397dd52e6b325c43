"""Turns a column of text into numbers, and accounts for every cell that is not one."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from theorems.arrays import Floats, Integers
from theorems.errors import InputError

_MISSING = {"", "-", "--", "–", "—", "?", ".", "na", "n/a", "#n/a", "nan", "none", "null", "<na>"}
_TIDY = str.maketrans({"−": "-", "’": " ", "'": " "})
_WITH_A_UNIT = re.compile(r"[+-]?\d[\d.,]* ?[^\W\d]{1,2}")  # such as 1.2k
# Python, mathematics, Microsoft's C, Fortran and spreadsheets each write an overflow their own way.
_OVERFLOW = re.compile(r"[+-]?(inf|infinity|∞|1\.#inf0*)|\*{3,}|#{3,}", re.IGNORECASE)
_NUMBER_LIKE = re.compile(r"\W*\d[\W\deE]*")


def _number(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group} ]\d{{3}})+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?")


_STYLES = {".": _number(".", ","), ",": _number(",", ".")}


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).translate(_TIDY).strip()


def is_number(cell: str) -> bool:
    return any(style.fullmatch(tidy(cell)) for style in _STYLES.values())


def is_overflow(cell: str) -> bool:
    return bool(_OVERFLOW.fullmatch(cell))


def is_label(cell: str) -> bool:
    word = tidy(cell).lower()
    return not (_NUMBER_LIKE.fullmatch(word) or word in _MISSING or is_overflow(word))


def whole_numbers(cells: Sequence[str]) -> Floats:
    """The numbers among the cells, with NaN for any that is not written as 0, 1, 2, …"""
    found = [re.fullmatch(r"(\d+)([.,]0+)?", tidy(cell)) for cell in cells if is_number(cell)]
    return np.array([float(each[1]) if each else np.nan for each in found])


def _decimal_mark(cells: Sequence[str], commas_in_use: bool) -> str:
    """The mark that the cells prove; 1,234 proves neither."""
    if not commas_in_use:
        return "."
    unproven = None
    for cell in map(tidy, cells):
        marks = [mark for mark, style in _STYLES.items() if style.fullmatch(cell)]
        if len(marks) == 1:
            return marks[0]
        if marks and "," in cell:
            unproven = cell
    if unproven:
        raise InputError(
            f"{unproven!r} is ambiguous: pass --decimal , if its comma is a decimal mark, "
            "or --decimal . if it groups thousands"
        )
    return "."


def _plain_number(cell: str) -> float:
    try:
        return np.nan if "_" in cell else float(cell)  # float takes a name like 2024_01 too
    except ValueError:
        return np.nan


def to_numbers(
    cells: Sequence[str], lines: Integers, decimal: str | None, unit: str = "line"
) -> tuple[Floats, dict[str, int]]:
    """The cells' values, NaN where there is none, and the counts of those by cause."""
    mark = decimal or _decimal_mark(cells, any("," in cell for cell in cells))
    values = np.full(len(cells), np.nan)
    if mark == ".":
        values[:] = list(map(_plain_number, cells))
    plain = str.maketrans({"," if mark == "." else ".": None, " ": None, mark: "."})
    skipped = {"missing": 0, "non-numeric": 0}
    for row in np.flatnonzero(np.isnan(values)).tolist():
        cell = tidy(cells[row])
        if _STYLES[mark].fullmatch(cell):
            values[row] = float(cell.translate(plain))
        elif cell.lower() in _MISSING:
            skipped["missing"] += 1
        elif is_overflow(cell):
            values[row] = np.inf
        elif _NUMBER_LIKE.fullmatch(cell) or _WITH_A_UNIT.fullmatch(cell):
            # Skipping a number in a form we cannot read might skip just the largest ones.
            raise InputError(
                f"{unit} {lines[row]}: cannot read {cell[:40]!r} as a number with the decimal "
                f"mark {mark!r}; save it as a plain number, or set --decimal"
            )
        else:
            skipped["non-numeric"] += 1
    return values, skipped
