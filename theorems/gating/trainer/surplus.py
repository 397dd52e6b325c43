"""Finds the backward passes that a run did not need, such as a dry run or one to log a norm.

They are chosen by their rows alone, so only a replay can show that no step applied them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from theorems.gating.trainer.journal import Entry
from theorems.gating.trainer.timetable import Timetable


class _Stretch(NamedTuple):
    """One rank's passes at one θ, of which `due` rows are needed."""

    step: int
    due: float
    passes: list[Entry]


def count(passes: Sequence[Entry]) -> int:
    return sum(len(each.rows) for each in passes)


def stretches(passes: Sequence[Entry]) -> list[list[Entry]]:
    """Split where the parameters change."""
    return [list(each) for _, each in groupby(passes, lambda entry: entry.theta.tobytes())]


def without_visitors(entries: Sequence[Entry], due: float) -> list[Entry]:
    """One rank's entries, less those of copies that are only looked at, as an average may be.

    Such a copy begins while another is still in use, or never moves; and the run is whole without.
    """
    by_copy: dict[tuple[int, int], list[Entry]] = {}
    for entry in entries:
        by_copy.setdefault(entry.copy, []).append(entry)
    spare, in_use_until, visitors = count(entries) - due, -np.inf, set()
    for copy, own in by_copy.items():
        is_still = in_use_until > -np.inf and len(stretches(own)) == 1
        if (own[0].time < in_use_until or is_still) and count(own) <= spare:
            visitors.add(copy)
            spare -= count(own)
        else:
            in_use_until = max([in_use_until, *(each.time for each in own if len(each.rows))])
    kept = [entry for entry in entries if entry.copy not in visitors]
    last = next(entry.copy for entry in reversed(kept) if len(entry.rows))
    return [entry for entry in kept if len(entry.rows) or entry.copy == last]


def needed(by_rank: dict[int, list[Entry]], timetable: Timetable) -> dict[int, list[Entry]] | None:
    """Passes that give each step its rows and use each row once an epoch, if those can be found."""
    laid = [each for passes in by_rank.values() for each in _laid_out(passes, timetable)]
    if any(count(each.passes) < each.due for each in laid):
        return None
    kept: dict[int, list[Entry]] = {rank: [] for rank in by_rank}
    laid.sort(key=lambda each: each.step)
    for _, group in groupby(laid, lambda each: each.step // len(timetable.sizes)):
        epoch = list(group)
        uses = Counter(row for each in epoch for p in each.passes for row in p.rows.tolist())
        used: set[int] = set()
        for stretch in epoch:
            chosen = _thinned(stretch, uses, used)
            if count(chosen) != stretch.due:
                return None
            for entry in chosen:
                kept[entry.rank].append(entry)
                used.update(entry.rows.tolist())
        if max(uses.values()) > 1 and epoch[0].due:
            return None
    return kept


def _laid_out(passes: list[Entry], timetable: Timetable) -> Iterator[_Stretch]:
    """Each stretch runs to the next step whose rate is not 0. One more may follow the last step."""
    moves = np.flatnonzero(timetable.schedule.at(np.arange(1, timetable.steps + 1))) + 1
    bounds, found = [0, *moves.tolist(), timetable.steps], stretches(passes)
    if len(found) >= len(bounds):
        yield _Stretch(0, np.inf, passes)  # it moved too often for any choice to be right
        return
    found += [[]] * (len(bounds) - 1 - len(found))
    for first, end, each in zip(bounds, bounds[1:], found, strict=False):
        if (due := timetable.batches[first:end].sum() / passes[0].ranks) or each:
            yield _Stretch(first, due, each)


def _thinned(stretch: _Stretch, uses: Counter[int], used: set[int]) -> list[Entry]:
    """Leaves out passes whose rows all have other `uses`, the likeliest and the earliest first."""
    spare = count(stretch.passes) - stretch.due
    if not spare or not stretch.due:
        return stretch.passes if stretch.due else []
    rows = {k: each.rows.tolist() for k, each in enumerate(stretch.passes)}

    def fewest_uses(k: int) -> int:
        return min(uses[row] for row in rows[k])

    for k in sorted(
        rows, key=lambda k: (used.isdisjoint(rows[k]), len(rows[k]) != spare, -fewest_uses(k))
    ):
        if len(rows[k]) <= spare and fewest_uses(k) > 1:
            spare -= len(rows[k])
            uses.subtract(rows.pop(k))
    return [stretch.passes[k] for k in rows]
