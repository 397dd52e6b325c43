"""This package's own compiled recursion, behind the gate's protocol."""

from collections.abc import Iterator

import numpy as np

from theorems.arrays import Floats
from theorems.gating.protocol import Run
from theorems.sgd.recursion import Recursion


def reference_sgd(run: Run) -> Iterator[tuple[Floats, Floats]]:
    problem = run.scenario.problem
    recursion = Recursion(problem, run.scenario.initial_error, run.replicates)
    for step in range(1, run.steps + 1):
        size = run.batch_size(step)
        recursion.schedule(np.array([run.learning_rate(step)]), np.array([size]))
        recursion.consume(run.draw(size))
        iterate, average = recursion.record(step) + problem.optimum
        yield iterate, average
