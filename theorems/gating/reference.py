"""This package's own compiled recursion, behind the gate's protocol."""

from collections.abc import Iterator

import numpy as np

from theorems.arrays import Floats
from theorems.gating.protocol import Run
from theorems.sgd.recursion import Recursion


def reference_sgd(run: Run) -> Iterator[tuple[Floats, Floats]]:
    problem = run.scenario.problem
    recursion = Recursion(run.scenario, problem, run.replicates)
    for step in range(1, run.steps + 1):
        recursion.plan(np.array([float(step)]))
        recursion.consume(run.draw(run.batch_size(step)))
        iterate, average = recursion.record() + problem.optimum
        yield iterate, average
