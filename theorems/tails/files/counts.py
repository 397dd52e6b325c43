"""Tables of values and how often each occurred."""

import re
from contextlib import suppress

import numpy as np

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.tails.files.table import MAX_ROWS, Table, is_whole

NO_COUNTS = "none"
_TIME = re.compile(
    r"(^|[\W_])(steps?|iter(ation)?s?|epochs?|batch|index|idx|id|rows?|rownames)$", re.I
)
_COUNT = re.compile(r"n|(.*[\W_])?(counts?|freq(uenc(y|ies))?|occurrences)", re.I)
_SHARE = re.compile(r"prob(ability)?|share|proportion|percent(age)?|density|weight", re.I)


def value_columns(table: Table) -> list[int]:
    """The numeric columns that could be data. Values 1, 2, 3, … look like a count of the rows."""
    times = [k for k in table.counters if _TIME.search(table.name(k))]
    return [k for k in table.numeric if k not in times]


def refuse_counts_as_values(table: Table, chosen: int, values: Floats) -> None:
    """When `chosen` was picked only because every other column seems to count the rows."""
    others, name = [k for k in value_columns(table) if k != chosen], table.name(chosen)
    if others and (is_whole(values) or _COUNT.fullmatch(name) or _SHARE.fullmatch(name)):
        word = _word(table, chosen)
        raise InputError(
            f"{name!r} may say how often each of {table.name(others[-1])!r} occurred. If so, pass "
            f"--counts {word}; if it is itself the data, --column {word}"
        )


def refuse_values_without_counts(table: Table, chosen: int, values: Floats) -> None:
    """When the user named `chosen`, and another column may hold its counts."""
    others = [k for k in value_columns(table) if k != chosen]
    steps = np.diff(values)
    in_order = bool((steps > 0).all() or (steps < 0).all())
    for other in set(others) - set(table.counters):
        signs = [len(others) == 1, in_order, _COUNT.fullmatch(table.name(other)) is not None]
        if (
            sum(signs) >= 2
            and np.unique(values).size == values.size
            and _holds_counts(table, other)
        ):
            raise InputError(
                f"{table.name(other)!r} may say how often each of {table.name(chosen)!r} occurred. "
                f"If so, pass --counts {_word(table, other)}; if not, --counts {NO_COUNTS}"
            )


def _holds_counts(table: Table, column: int) -> bool:
    with suppress(InputError):
        cells = table.read([column])[0]
        counts = cells[~np.isnan(cells)]
        return is_whole(counts) and np.unique(counts).size > 1
    return False


def _word(table: Table, column: int) -> str:
    """How to name the column on the command line."""
    name = table.name(column)
    return name if name.isidentifier() else str(column + 1)


def repeated(values: Floats, counts: Floats) -> Floats:
    """Each value as often as it occurred, sorted; past the limit on rows, a random part of them."""
    wrong = counts[(counts < 0) | (counts != np.floor(counts))]
    if wrong.size:
        raise InputError(
            f"counts must be whole numbers, not {wrong[0]:g}. Shares do not say how many values "
            "there were; if the point groups thousands, pass --decimal ,"
        )
    if counts.sum() > 1e18:
        raise InputError("the counts add up to over 10^18, which is the limit")
    order = np.argsort(values)
    times = counts[order].astype(np.int64)
    if (total := times.sum()) > MAX_ROWS:
        times = np.random.default_rng(0).binomial(times, MAX_ROWS / 2 / total)
    return np.repeat(values[order], times)
