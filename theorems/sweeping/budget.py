"""How many samples a run takes, and how many steps a number of samples buys."""

import math
from collections.abc import Iterator
from functools import lru_cache
from numbers import Real

import numpy as np

from theorems.algorithm.schedules import MAX_LISTED, Batch, Listed, Schedule
from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.model.scenario import MAX_STEPS, Scenario
from theorems.model.step_grid import step_grid

MAX_SAMPLES = MAX_STEPS  # float64 still counts them one by one
_COUNTED_UP_TO = 10**6  # steps; a longer run's samples are summed over the step grid
_PIECE = 2**14


def checked_samples(samples: object) -> int:
    whole = isinstance(samples, Real) and not isinstance(samples, bool) and samples % 1 == 0
    if not (whole and 1 <= samples <= MAX_SAMPLES):  # type: ignore[operator]
        raise InputError(
            f"samples must be a whole number from 1 to {MAX_SAMPLES:.0e}, not {samples!r:.60}"
        )
    return int(samples)  # type: ignore[call-overload, no-any-return]


def samples_by(scenario: Scenario, step: int) -> int:
    batch = scenario.batch
    if step <= _COUNTED_UP_TO:
        return int(batch.at(np.arange(1, step + 1)).sum())
    assert isinstance(batch, Batch)  # no list is that long
    nodes, counts = step_grid(step, batch)
    return round(float(counts @ batch.at(nodes)))


@lru_cache(maxsize=256)
def most_steps(batch: Schedule, samples: int) -> tuple[int, int]:
    """The most steps whose batches fit in `samples`, and the samples that they take."""
    steps = used = 0
    for lengths, sizes in _stretches(batch):
        totals = used + np.cumsum(lengths * sizes)
        if whole := int(np.searchsorted(totals, samples, side="right")):
            steps, used = steps + int(lengths[:whole].sum()), int(totals[whole - 1])
        if whole < len(sizes):
            more = (samples - used) // (size := int(sizes[whole]))
            steps, used = steps + more, used + more * size
            break
    else:
        if used < samples:
            raise InputError(f"batch: its {steps:,} listed steps take only {used:,} samples")
    if not steps:
        raise InputError(f"the first batch, of {batch.at(1):,.0f}, needs over {samples:,} samples")
    return steps, used


def _stretches(batch: Schedule) -> Iterator[tuple[Floats, Floats]]:
    """Runs of steps with one batch size, as lengths and sizes, a bounded piece at a time."""
    if isinstance(batch, Listed):
        length = batch.length
        yield np.ones(length), np.array(batch.values)
        while batch.source and length < MAX_LISTED:  # a function, which goes on
            listed, length = length, min(2 * length, MAX_LISTED)
            yield np.ones(length - listed), batch.over(length).at(np.arange(listed, length) + 1)
        return
    assert isinstance(batch, Batch)
    done = 0.0
    while True:
        ends = done + np.arange(1, _PIECE + 1)
        if batch.at(ends[-1]) - batch.at(ends[0]) < _PIECE:  # sizes repeat, so go size by size
            sizes = batch.at(ends[0]) + np.arange(_PIECE)
            lasts = batch.last_step_within(sizes) if batch.growth else np.array([math.inf])
            ends = np.unique(np.clip(lasts, ends[0], done + MAX_SAMPLES + 1))
        yield (
            np.diff(ends, prepend=done),
            batch.at(np.floor((np.append(done, ends[:-1]) + 1 + ends) / 2)),
        )
        done = ends[-1]
