"""A block of replicates: the unit of work, of seeding and of storage."""

import threading
from dataclasses import dataclass

import numpy as np

from theorems.arrays import Floats
from theorems.model.feasibility import draws_needed
from theorems.model.problems import Linear
from theorems.model.scenario import Scenario
from theorems.model.step_grid import step_ranges
from theorems.pace import current_pace
from theorems.sgd.recursion import Recursion
from theorems.sgd.stream import Stream

BLOCK_SIZE = 256


class _PacedStream(Stream):
    """Tells the run's pace of every sample, whether our SGD takes it or the user's."""

    def __init__(self, block: "Block") -> None:
        super().__init__(block.scenario, block.replicates, block.seed, block.stage, block.index)
        self._pace = current_pace()
        self._pace.expect(block.draws)

    def take_some(self, at_most: int) -> Floats:
        samples = super().take_some(at_most)
        self._pace.count(samples.size)
        return samples


@dataclass(frozen=True)
class Block:
    scenario: Scenario
    checkpoints: tuple[int, ...]
    linearised: bool
    seed: int
    stage: int
    index: int
    replicates: int

    @property
    def shape(self) -> tuple[int, ...]:
        d = self.scenario.dimension
        return 1 + self.linearised, len(self.checkpoints), 2, self.replicates, d

    @property
    def draws(self) -> float:
        return draws_needed(self.scenario) * self.replicates / self.scenario.replicates

    def stream(self) -> Stream:
        return _PacedStream(self)

    def run(self, cancelled: threading.Event | None = None) -> Floats:
        """The records that `Paths.from_records` reads."""
        scenario, stream = self.scenario, self.stream()
        problems = [scenario.problem]
        if self.linearised:
            A, optimum = scenario.linearisation.A, scenario.problem.optimum
            problems.append(Linear(jacobian=A.tolist(), minimizer=optimum.tolist()))
        recursions = [Recursion(scenario, each, self.replicates) for each in problems]
        records = np.empty(self.shape)
        for steps in step_ranges(self.checkpoints):
            for recursion in recursions:
                recursion.plan(steps)
            remaining = int(scenario.batch.at(steps).sum())
            while remaining:
                if cancelled and cancelled.is_set():
                    raise InterruptedError
                samples = stream.take_some(remaining)
                remaining -= len(samples)
                recursions[0].consume(samples)
                if self.linearised:
                    recursions[1].consume(scenario.problem.gradient_noise(samples))
            if (step := int(steps[-1])) in self.checkpoints:
                records[:, self.checkpoints.index(step)] = [r.record() for r in recursions]
        return records


def split(
    scenario: Scenario,
    checkpoints: tuple[int, ...],
    linearised: bool,
    seed: int,
    stage: int,
    size: int = BLOCK_SIZE,
) -> list[Block]:
    total = scenario.replicates
    return [
        Block(scenario, checkpoints, linearised, seed, stage, index, min(size, total - first))
        for index, first in enumerate(range(0, total, size))
    ]
