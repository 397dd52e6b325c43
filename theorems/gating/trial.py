"""The data of one stage of testing, on one scenario."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from theorems.arrays import Floats
from theorems.checks.rounding import blurred
from theorems.gating.candidate import Candidate, join
from theorems.gating.innovations import Innovations
from theorems.gating.trace import Trace
from theorems.inference.retesting import Stage
from theorems.model.feasibility import draws_needed
from theorems.model.scenario import Scenario
from theorems.sgd.block import Block, split
from theorems.sgd.paths import Paths, default_checkpoints

TAPE_VALUES = 2e7  # samples held at once
_REFERENCE_SIZE = 2  # runs of our simulator, for each of the implementation's
_REFERENCE_BLOCK = 10**7  # past every block that the implementation is given


@dataclass(frozen=True, eq=False)
class Trial:
    """The outputs of all replicates, and the whole trace of the first block of them."""

    trace: Trace
    iterates: Floats | None
    averages: Floats | None
    replay: bool
    seed: int
    stage: int

    @classmethod
    def of(cls, traces: Sequence[Trace], replay: bool, seed: int, stage: int = 1) -> Self:
        iterates, averages = join([t.iterates for t in traces]), join([t.averages for t in traces])
        return cls(traces[0], iterates, averages, replay, seed, stage)

    @property
    def scenario(self) -> Scenario:
        return self.trace.scenario

    @property
    def replicates(self) -> int:
        return int(next(self.outputs())[2].shape[1])

    def outputs(self) -> Iterator[tuple[str, bool, Floats]]:
        """The name of each that was yielded, whether it is the average, and its values."""
        for name, values in (("iterates", self.iterates), ("averages", self.averages)):
            if values is not None:
                yield name, name == "averages", values

    def errors(self, averaged: bool, step: int) -> Floats:
        values = self.averages if averaged else self.iterates
        assert values is not None
        return np.asarray(
            values[np.searchsorted(self.trace.steps, step)] - self.scenario.problem.optimum
        )

    def checkpoints(self, averaged: bool) -> list[int]:
        """Those at which the output was shown and is defined."""
        first = self.scenario.average.start if averaged else 1
        steps = default_checkpoints(self.scenario.steps)
        return [step for step in steps if step >= first and step in self.trace.steps]

    def blurred(self, averaged: bool) -> list[int]:
        """The checkpoints at which correct float32 code could fail a statistic."""
        return blurred(self.scenario, averaged)

    @cached_property
    def innovations(self) -> Innovations:
        assert self.iterates is not None
        return Innovations.of(self.scenario, self.iterates)

    @cached_property
    def reference(self) -> Paths:
        """Our simulator, on samples of its own."""
        return simulated(self.scenario, _REFERENCE_SIZE * self.replicates, self.seed, self.stage)


def simulated(scenario: Scenario, replicates: int, seed: int, stage: int) -> Paths:
    steps = default_checkpoints(scenario.steps)
    block = Block(scenario, steps, False, seed, stage, _REFERENCE_BLOCK, replicates)
    return Paths.from_records(scenario, steps, block.run())


def gather(
    candidate: Candidate, scenario: Scenario, replay: bool, seed: int, stage: Stage
) -> Trial:
    held = scenario.replicates * TAPE_VALUES / draws_needed(scenario)
    size = int(np.clip(held, 1, scenario.replicates))
    # model_copy, since a retest may pass the limit that users' replicates are held to.
    sized = scenario.model_copy(update={"replicates": scenario.replicates * stage.size_factor})
    traces: list[Trace] = []
    for block in split(sized, default_checkpoints(scenario.steps), False, seed, stage.number, size):
        trace = replace(candidate.record(block), scenario=scenario)
        traces.append(replace(trace, samples=np.empty(0)) if traces else trace)
    return Trial.of(traces, replay, seed, stage.number)
