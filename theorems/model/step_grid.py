"""Sums over up to 10^15 steps, from a few thousand of them.

Steps near either end stand for themselves. Between the ends, blocks grow geometrically, and each
is represented by its two middle steps, so that alternating signs survive.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from theorems.algorithm.schedules import Batch
from theorems.arrays import Floats

EVERY_STEP_UP_TO = 5000
_GROWTH = 4e-3  # a block's length over its distance from the nearer end
_JUMPS = np.arange(1500)  # changes of batch size followed exactly, at each end


def _from_both_ends(length: int) -> Floats:
    """Edges of blocks over 0..length."""
    if length * _GROWTH <= 2:
        return np.arange(length + 1.0)
    geometric = np.exp(np.arange(-math.log(_GROWTH), math.log(length / 2), _GROWTH))
    half = np.append(np.arange(1 / _GROWTH), np.floor(geometric))
    return np.append(half, length - half)


@lru_cache(maxsize=64)
def step_grid(steps: int, batch: Batch | None = None, turn: int = 0) -> tuple[Floats, Floats]:
    """Representative steps among 1..steps, and how many steps each stands for. Both are read-only.

    Step `turn`, where an average starts, is treated as one more end.
    """
    nodes, counts = _built(steps, batch, turn)
    nodes.flags.writeable = counts.flags.writeable = False
    return nodes, counts


def _built(steps: int, batch: Batch | None, turn: int) -> tuple[Floats, Floats]:
    if steps <= EVERY_STEP_UP_TO:
        return np.arange(1.0, steps + 1), np.ones(steps)
    turn = turn if 1 < turn < steps else 0
    cuts = [_from_both_ends(turn), turn + _from_both_ends(steps - turn)]
    if batch and batch.growth:
        sizes = np.append(batch.at(1) + _JUMPS, np.maximum(batch.at(steps) - _JUMPS, 1))
        cuts.append(np.minimum(batch.last_step_within(sizes), steps))
    edges = np.unique(np.concatenate(cuts))
    edges = np.union1d(edges, edges[1:][np.diff(edges) % 2 == 1] - 1)
    lengths = np.diff(edges)
    middle = edges[:-1] + np.ceil(lengths / 2)
    nodes = np.column_stack([middle, middle + 1]).ravel()
    counts = np.column_stack([np.ceil(lengths / 2), np.floor(lengths / 2)]).ravel()
    return nodes[counts > 0], counts[counts > 0]


def step_ranges(checkpoints: Sequence[int]) -> Iterator[Floats]:
    """Every step up to the last checkpoint, in bounded pieces that end at each checkpoint."""
    done = 0
    for checkpoint in checkpoints:
        while done < checkpoint:
            end = min(checkpoint, done + 2**12)
            yield np.arange(done + 1.0, end + 1)
            done = end
