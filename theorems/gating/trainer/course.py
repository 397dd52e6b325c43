"""Sorts the recorded passes into optimiser steps, with no help from the trainer.

A step ends where the parameters change. A step at a rate of 0 changes nothing, so a stretch of
passes that holds several whole batches is cut into those.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, repeat, zip_longest

import numpy as np

from theorems.arrays import Booleans, Floats, Integers
from theorems.gating.shadow import Gradient
from theorems.gating.trainer.journal import Entry
from theorems.gating.trainer.surplus import count, needed, stretches, without_visitors
from theorems.gating.trainer.task import Task
from theorems.gating.trainer.timetable import Timetable

_DIVERGED = 1e30  # float32 overflows soon after


@dataclass(frozen=True, eq=False)
class Course:
    """`passes` are those of each step, over all ranks. `paths` holds θ_0, θ_1, … for each rank.

    A path is short of its last iterate if that was never seen, or if the run `diverged`.
    `redone` counts the rows whose work was lost, and done again from a checkpoint. `lean` is
    the same run without the passes that it did not need, and has their rows as `unapplied`.
    """

    task: Task
    timetable: Timetable
    passes: list[list[Entry]]
    paths: dict[int, Floats]
    diverged: bool
    redone: int
    unapplied: int = 0
    lean: "Course | None" = None

    @classmethod
    def of(cls, entries: Sequence[Entry], task: Task, timetable: Timetable) -> "Course":
        made, surviving, ends, diverged = {}, {}, {}, False
        visits = 0
        for rank in sorted({entry.rank for entry in entries}):
            seen = [entry for entry in entries if entry.rank == rank]
            due = timetable.batches.sum() / seen[0].ranks
            own = without_visitors(seen, due)
            visits += count(seen) - count(own)
            sound = [np.abs(entry.theta).max() < _DIVERGED for entry in own]
            if not all(sound):
                own, diverged = own[: max(sound.index(False), 1)], True
            passes = [entry for entry in own if len(entry.rows)]
            surviving[rank] = _surviving(passes, due)
            made[rank] = surviving[rank] if count(surviving[rank]) == due else passes
            left = [e.theta for e in own if not len(e.rows) and e.copy == passes[-1].copy]
            ends[rank] = left[-1:]

        def rows(by_rank: dict[int, list[Entry]]) -> int:
            return sum(map(count, by_rank.values()))

        def sorted_into_steps(by_rank: dict[int, list[Entry]], redone: int) -> "Course":
            steps = {
                rank: list(_steps(passes, (timetable.batches / passes[0].ranks).tolist()))
                for rank, passes in by_rank.items()
            }
            paths = {r: np.array([*(each[0].theta for each in steps[r]), *ends[r]]) for r in steps}
            together = [list(chain(*step)) for step in zip_longest(*steps.values(), fillvalue=[])]
            return cls(task, timetable, together, paths, diverged, redone, visits)

        whole = sorted_into_steps(made, 0 if diverged else count(entries) - visits - rows(made))
        spare = rows(surviving) - int(timetable.batches.sum())
        if diverged or spare <= 0 or not (kept := needed(surviving, timetable)):
            return whole
        for rank, passes in surviving.items():
            last = passes[-1].theta
            if not any(np.array_equal(last, each) for each in [kept[rank][-1].theta, *ends[rank]]):
                return whole  # a pass after the last step moved the parameters
        lean = sorted_into_steps(kept, count(entries) - visits - rows(surviving))
        return replace(whole, lean=replace(lean, unapplied=visits + spare))

    @property
    def path(self) -> Floats:
        """That of the first rank."""
        return next(iter(self.paths.values()))

    @property
    def shown(self) -> int:
        """The steps whose result was seen."""
        return len(self.path) - 1

    @property
    def has_moved(self) -> bool:
        return bool(np.ptp(self.path, axis=0).any())

    @property
    def ranks(self) -> int:
        return self.passes[0][0].ranks

    @cached_property
    def rows(self) -> list[Integers]:
        return [np.concatenate([each.rows for each in step]) for step in self.passes]

    @cached_property
    def sizes(self) -> Integers:
        return np.array([len(rows) for rows in self.rows])

    @cached_property
    def micro_batches(self) -> Integers:
        """How many passes a rank makes in each step."""
        return np.array([max(Counter(each.rank for each in step).values()) for step in self.passes])

    @cached_property
    def rates(self) -> Floats:
        """As declared, for the steps shown."""
        return self.timetable.schedule.at(np.arange(1, self.shown + 1))

    @cached_property
    def is_idle(self) -> Booleans:
        """By step shown: nothing moved, though the rate is not 0."""
        return np.asarray(~np.diff(self.path, axis=0).any(axis=1) & (self.rates != 0))

    @cached_property
    def resumes(self) -> list[int]:
        """The steps at which another copy of the model takes over."""
        copies = [step[-1].copy for step in self.passes]
        return [k + 1 for k in range(1, len(copies)) if copies[k] != copies[k - 1]]

    @cached_property
    def tokens(self) -> list[Floats]:
        """By step and pass."""
        counts = self.task.tokens
        return [np.array([counts[each.rows].sum() for each in step], float) for step in self.passes]

    @cached_property
    def shares(self) -> list[Floats]:
        """The weight that each pass should have in its step."""
        return [tokens / tokens.sum() for tokens in self.tokens]

    @cached_property
    def carried(self) -> list[Floats]:
        """The weight that backward gave each pass, once the ranks are averaged."""
        return [np.array([each.weight / each.ranks for each in step]) for step in self.passes]

    @cached_property
    def parts(self) -> list[list[Gradient]]:
        """The gradient of each pass."""
        return [[self.task.gradient(p.theta, p.rows) for p in step] for step in self.passes]

    @cached_property
    def gradients(self) -> list[Gradient]:
        """What each step should follow, on the rows that it used."""
        return list(map(weighted, self.parts, self.shares))


def weighted(parts: Sequence[Gradient], weights: Floats) -> Gradient:
    means, sizes, terms = zip(*parts, strict=True)
    return Gradient(
        np.tensordot(weights, means, 1), np.tensordot(np.abs(weights), sizes, 1), sum(terms)
    )


def _surviving(passes: Sequence[Entry], due: float) -> list[Entry]:
    """Without the work that was lost when a run stopped, and was done again from a checkpoint."""
    kept: list[Entry] = []
    firsts: dict[bytes, int] = {}  # where each θ was first met
    spare, last = count(passes) - due, None
    for entry in passes:
        theta = entry.theta.tobytes()
        first = firsts.setdefault(theta, len(kept))
        if (theta, entry.copy) != last and 0 < (lost := count(kept[first:])) <= spare:
            spare -= lost
            del kept[first:]
            firsts = {key: index for key, index in firsts.items() if index <= first}
        kept.append(entry)
        last = theta, entry.copy
    return kept


def _steps(passes: Sequence[Entry], shares: list[float]) -> Iterator[list[Entry]]:
    found = stretches(passes)
    usual, times = Counter(map(count, found)).most_common(1)[0]
    if 2 * times > len(found) > 1 and usual not in shares and count(found[0]) % usual == 0:
        shares = [usual]  # it has a batch size of its own
    taken = 0
    for stretch in found:
        steps = _cut(stretch, chain(shares[taken:], repeat(shares[0])))
        taken += len(steps)
        yield from steps


def _cut(stretch: list[Entry], shares: Iterator[float]) -> list[list[Entry]]:
    """Into batches of these sizes, if it is made of just those."""
    steps: list[list[Entry]] = []
    room = 0.0
    for entry in stretch:
        if room == 0:
            steps.append([])
            room = next(shares)
        steps[-1].append(entry)
        room -= len(entry.rows)
    return steps if room == 0 else [stretch]
