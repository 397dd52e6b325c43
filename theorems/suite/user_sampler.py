"""Lets the theorem suite run on a user's implementation in place of ours."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from theorems.arrays import Floats
from theorems.checks.trial import Simulator
from theorems.errors import InputError
from theorems.gating.capabilities import Capabilities
from theorems.gating.protocol import Implementation, Run, drive, sample_allowance
from theorems.model.scenario import Scenario
from theorems.sgd.block import Block, split
from theorems.sgd.paths import Paths, default_checkpoints
from theorems.sgd.simulation import assemble

_CALL_SIZE = 5000


@dataclass(frozen=True)
class UserSampler:
    """Its blocks are never stored: no digest can vouch for the user's code."""

    implementation: Implementation
    simulator: Simulator
    keeps_order: bool
    is_ours: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.declared.last_step_only or self.declared.average_only:
            raise InputError(
                "the theorem suite needs every iterate; use the gate for this implementation"
            )

    @property
    def declared(self) -> Capabilities:
        return Capabilities.of(self.implementation)

    def paths(self, scenario: Scenario, seed: int, stage: int, linearised: bool) -> Paths:
        size = min(_CALL_SIZE, self.declared.max_replicates or _CALL_SIZE)
        blocks = split(scenario, default_checkpoints(scenario.steps), linearised, seed, stage, size)
        return assemble(
            blocks, ((b, _records(self.implementation, self.declared, b)) for b in blocks)
        )


def _records(implementation: Implementation, declared: Capabilities, block: Block) -> Floats:
    # The linearised twin is ours, on the same samples; the real paths are then overwritten.
    records = block.run() if block.linearised else np.empty(block.shape)
    scenario = block.scenario.model_copy(update={"replicates": block.replicates})
    run = Run(scenario, block.stream().take, sample_allowance(scenario))
    total = np.zeros(block.shape[-2:])
    for step, (iterate, average) in enumerate(drive(implementation, run, declared), start=1):
        assert iterate is not None
        total += iterate
        if step in block.checkpoints:
            mean = total / step if average is None or declared.average_from > 1 else average
            records[0, block.checkpoints.index(step)] = (
                np.array([iterate, mean]) - scenario.problem.optimum
            )
    return records
