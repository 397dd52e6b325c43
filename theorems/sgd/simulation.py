"""Simulates one-pass mini-batch SGD with Polyak averaging, over independent replicates."""

import math
from collections.abc import Iterable, Sequence
from os import PathLike

import numpy as np

from theorems.arrays import Floats, Seed
from theorems.blas import default_float_errors
from theorems.errors import InputError
from theorems.model.feasibility import require_feasible
from theorems.model.scenario import Scenario
from theorems.pace import paced
from theorems.seeds import resolve_seed
from theorems.sgd.block import Block, split
from theorems.sgd.paths import Paths, default_checkpoints
from theorems.sgd.workers import Workers, hire

MAX_KEPT = 5e8  # float64 values: 4 GB


@default_float_errors()
def simulate(
    scenario: Scenario,
    rng: Seed = None,
    workers: int | None = None,
    *,
    checkpoints: Sequence[int] | None = None,
    linearised: bool = False,
    scheduler: str | None = None,
    store: str | PathLike[str] | None = None,
) -> Paths:
    """Draw and average every sample of every batch, and record the paths at the checkpoints.

    The result is the same, bit for bit, for any `workers` (by default, all cores), on the Dask
    cluster at `scheduler`, and when resumed from the blocks in the folder `store`.
    """
    require_feasible(scenario)
    steps = default_checkpoints(scenario.steps)
    if checkpoints is not None:
        if not all(step == int(step) and 1 <= step <= scenario.steps for step in checkpoints):
            raise InputError(f"checkpoints must be whole steps from 1 to {scenario.steps}")
        steps = tuple(sorted({*map(int, checkpoints), scenario.steps}))
    with hire(workers, scheduler, store) as hired:
        return run_blocks(split(scenario, steps, linearised, resolve_seed(rng), stage=1), hired)


def run_blocks(blocks: Sequence[Block], workers: Workers) -> Paths:
    paths = assemble(blocks, workers.run(blocks))
    if not np.abs(paths.iterate_errors).max() < 1e150:
        raise InputError(
            f"{paths.scenario.name}: the schedule diverges: the iterates overflow; "
            "lower learning_rate.initial or raise batch.initial"
        )
    return paths


def require_room(scenario: Scenario, values: float) -> None:
    if values > MAX_KEPT:
        raise InputError(
            f"{scenario.name}: the results would take {values * 8e-9:.1f} GB, and the limit is "
            f"{MAX_KEPT * 8e-9:.0f} GB; lower replicates"
        )


def assemble(blocks: Sequence[Block], finished: Iterable[tuple[Block, Floats]]) -> Paths:
    first = blocks[0]
    shape = (*first.shape[:3], first.scenario.replicates, first.shape[4])
    require_room(first.scenario, math.prod(shape))
    records = np.empty(shape)
    with paced(sum(block.draws for block in blocks)):
        for block, part in finished:
            offset = block.index * first.replicates
            records[:, :, :, offset : offset + block.replicates] = part
    return Paths.from_records(first.scenario, first.checkpoints, records)
