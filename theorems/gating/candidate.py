"""The code under test, and how it is run on a block of replicates to give a trace."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from theorems.arrays import Floats
from theorems.gating.capabilities import Capabilities
from theorems.gating.protocol import (
    BrokenImplementation,
    Implementation,
    Output,
    Run,
    drive,
    sample_allowance,
)
from theorems.gating.trace import Trace
from theorems.model.scenario import Scenario
from theorems.sgd.block import Block
from theorems.sgd.paths import default_checkpoints

_CONSECUTIVE = 6  # early steps, on which a diagnosis can fit its models


class _Tape:
    """A block's samples, kept so that several calls, and then the replay, can read them."""

    def __init__(self, block: Block) -> None:
        self._stream = block.stream()
        needed = block.scenario.batch.at(np.arange(1, block.scenario.steps + 1)).sum()
        self.samples = self._stream.take(int(needed))

    def run(self, scenario: Scenario, columns: slice, allowance: int) -> Run:
        def source(count: int) -> Floats:
            if (short := run.drawn - len(self.samples)) > 0:
                more = self._stream.take(max(short, len(self.samples) // 2))
                self.samples = np.concatenate([self.samples, more])
            return self.samples[run.drawn - count : run.drawn, columns].copy()

        run = Run(scenario, source, allowance)
        return run


@dataclass(frozen=True)
class Candidate:
    """With `fixed_length`, its schedule may depend on the number of steps, so no run is cut."""

    implementation: Implementation
    capabilities: Capabilities
    fixed_length: bool = False

    def record(self, block: Block) -> Trace:
        scenario, tape = block.scenario, _Tape(block)
        lengths = self._run_lengths(scenario.steps)
        size = min(block.replicates, self.capabilities.call_size(scenario))
        allowance = sample_allowance(scenario.model_copy(update={"replicates": block.replicates}))
        calls: list[list[Output]] = []
        for low in range(0, block.replicates, size):
            calls.append([])
            for length in lengths:
                update = {"steps": length, "replicates": min(size, block.replicates - low)}
                run = tape.run(
                    scenario.model_copy(update=update), slice(low, low + size), allowance
                )
                calls[-1] += drive(self.implementation, run, self.capabilities)
        iterates, averages = (
            join([_stacked([output[k] for output in call]) for call in calls]) for k in range(2)
        )
        steps = np.concatenate([self.capabilities.shown_steps(length) for length in lengths])
        return Trace(scenario, steps, iterates, averages, tape.samples, run.drawn, size)

    def _run_lengths(self, steps: int) -> list[int]:
        """Code that shows only its last step is run once to each step that is wanted."""
        if self.fixed_length or 1 in self.capabilities.shown_steps(steps):
            return [steps]
        return sorted({*range(1, min(steps, _CONSECUTIVE) + 1), *default_checkpoints(steps)})


def _present(parts: Sequence[Floats | None]) -> list[Floats]:
    present = [part for part in parts if part is not None]
    if 0 < len(present) < len(parts):
        raise BrokenImplementation("it yields an average in some runs and not in others")
    return present


def _stacked(outputs: Sequence[Floats | None]) -> Floats | None:
    return np.array(present) if (present := _present(outputs)) else None


def join(parts: Sequence[Floats | None]) -> Floats | None:
    """Several (step, replicate, d) arrays as one, or None if none was yielded."""
    if len(present := _present(parts)) > 1:
        return np.concatenate(present, axis=1)
    return present[0] if present else None
