"""Lets the theorem suite run on a user's implementation in place of ours."""

from dataclasses import dataclass
from itertools import tee
from typing import ClassVar

import numpy as np

from theorems.arrays import Floats
from theorems.checks.trial import Simulator
from theorems.errors import InputError, NotApplicable
from theorems.gating.capabilities import Capabilities
from theorems.gating.following import followed
from theorems.gating.protocol import Implementation, Run, drive, sample_allowance
from theorems.model.scenario import Scenario
from theorems.sgd.block import Block, split
from theorems.sgd.paths import Paths, default_checkpoints
from theorems.sgd.simulation import assemble
from theorems.sgd.stream import Stream

_CALL_SIZE = 5000  # replicates: enough to make Python's cost for each step small


@dataclass(frozen=True)
class UserSampler:
    """Its blocks are never stored: no digest can vouch for the user's code."""

    implementation: Implementation
    simulator: Simulator
    keeps_order: bool
    replayed: bool = False  # every step of every run, which raises WrongStep at the first wrong one
    is_ours: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not self.declared.shows_every_iterate:
            raise InputError(
                "the theorem suite needs every iterate; use the gate for this implementation"
            )

    @property
    def declared(self) -> Capabilities:
        return Capabilities.of(self.implementation)

    def supports(self, scenario: Scenario) -> bool:
        return self.declared.adapt(scenario) == scenario

    def paths(self, scenario: Scenario, seed: int, stage: int, linearised: bool) -> Paths:
        if not self.supports(scenario):
            raise NotApplicable("it needs a run that is outside the declared capabilities")
        size = min(_CALL_SIZE, self.declared.call_size(scenario))
        blocks = split(scenario, default_checkpoints(scenario.steps), linearised, seed, stage, size)
        return assemble(blocks, ((block, self._records(block)) for block in blocks))

    def _records(self, block: Block) -> Floats:
        # The linearised twin is ours, on the same samples; the real paths are then overwritten.
        records = block.run() if block.linearised else np.empty(block.shape)
        scenario = block.scenario.model_copy(update={"replicates": block.replicates})
        run = Run(scenario, block.stream().take, sample_allowance(scenario))
        yielded = drive(self.implementation, run, self.declared)
        if self.replayed:
            same = Stream(block.scenario, block.replicates, block.seed, block.stage, block.index)
            yielded = followed(yielded, scenario, same.take)
        outputs, again = tee(yielded)
        iterates = (iterate for iterate, _ in again if iterate is not None)
        # These stand in only if it yields no average, and the results then say so.
        means = scenario.average.running(scenario.initial_point, iterates)
        for step, ((iterate, average), mean) in enumerate(zip(outputs, means, strict=True), 1):
            if step in block.checkpoints:
                shown = np.array([iterate, mean if average is None else average])
                records[0, block.checkpoints.index(step)] = shown - scenario.problem.optimum
        return records
