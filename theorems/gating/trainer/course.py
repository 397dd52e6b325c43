"""Sorts the recorded passes into optimiser steps, with no help from the trainer.

A step ends where the parameters change. A step at a rate of 0 changes nothing, so a stretch of
passes that holds several whole batches is cut into those.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, repeat, zip_longest

import numpy as np

from theorems.arrays import Booleans, Floats, Integers
from theorems.gating.shadow import Gradient
from theorems.gating.trainer.journal import Entry
from theorems.gating.trainer.task import Task
from theorems.gating.trainer.timetable import Timetable

_DIVERGED = 1e30  # float32 overflows soon after


@dataclass(frozen=True, eq=False)
class Course:
    """`passes` are those of each step, over all ranks. `paths` holds θ_0, θ_1, … for each rank.

    A path is short of its last iterate if that was never seen, or if the run `diverged`.
    `redone` counts the rows whose work was lost, and done again from a checkpoint.
    """

    task: Task
    timetable: Timetable
    passes: list[list[Entry]]
    paths: dict[int, Floats]
    diverged: bool
    redone: int

    @classmethod
    def of(cls, entries: Sequence[Entry], task: Task, timetable: Timetable) -> "Course":
        by_rank, paths, diverged, redone = [], {}, False, 0
        for rank in sorted({entry.rank for entry in entries}):
            own = [entry for entry in entries if entry.rank == rank]
            sound = [np.abs(entry.theta).max() < _DIVERGED for entry in own]
            if not all(sound):
                own, diverged = own[: max(sound.index(False), 1)], True
            shares = (timetable.batches / own[0].ranks).tolist()
            passes = _surviving([entry for entry in own if len(entry.rows)], sum(shares))
            redone += _count(own) - _count(passes)
            by_rank.append(steps := list(_steps(passes, shares)))
            left = [e.theta for e in own if not len(e.rows) and e.copy == passes[-1].copy]
            paths[rank] = np.array([*(step[0].theta for step in steps), *left[-1:]])
        together = [list(chain(*step)) for step in zip_longest(*by_rank, fillvalue=[])]
        return cls(task, timetable, together, paths, diverged, redone)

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


def _count(passes: Sequence[Entry]) -> int:
    return sum(len(each.rows) for each in passes)


def _surviving(passes: Sequence[Entry], due: float) -> list[Entry]:
    """Without the work that was lost when a run stopped, and was done again from a checkpoint."""
    kept: list[Entry] = []
    firsts: dict[bytes, int] = {}  # where each θ was first met
    spare, last = _count(passes) - due, None
    for entry in passes:
        theta = entry.theta.tobytes()
        first = firsts.setdefault(theta, len(kept))
        if (theta, entry.copy) != last and 0 < (lost := _count(kept[first:])) <= spare:
            spare -= lost
            del kept[first:]
            firsts = {key: index for key, index in firsts.items() if index <= first}
        kept.append(entry)
        last = theta, entry.copy
    return kept if spare == 0 else list(passes)


def _steps(passes: Sequence[Entry], shares: list[float]) -> Iterator[list[Entry]]:
    stretches = [list(each) for _, each in groupby(passes, lambda entry: entry.theta.tobytes())]
    usual, times = Counter(map(_count, stretches)).most_common(1)[0]
    if 2 * times > len(stretches) > 1 and usual not in shares and _count(stretches[0]) % usual == 0:
        shares = [usual]  # it has a batch size of its own
    taken = 0
    for stretch in stretches:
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
