"""Runs an implementation on a block of replicates, and keeps what it was given and yielded."""

from dataclasses import dataclass, replace

import numpy as np

from theorems.arrays import Floats, Integers
from theorems.gating.capabilities import Capabilities
from theorems.gating.protocol import (
    BrokenImplementation,
    Implementation,
    Output,
    Run,
    drive,
    sample_allowance,
)
from theorems.model.scenario import Scenario
from theorems.sgd.block import Block


@dataclass(frozen=True, eq=False)
class Trace:
    """`iterates` and `averages` are (shown step, replicate, d), or None if not yielded."""

    scenario: Scenario
    steps: Integers
    iterates: Floats | None
    averages: Floats | None
    samples: Floats
    drawn: int
    call_size: int

    def thinned(self, replicates: int) -> "Trace":
        """At most that many replicates, evenly spread."""
        stride = -(-self.samples.shape[1] // replicates)
        iterates, averages = (
            None if part is None else part[:, ::stride].copy()
            for part in (self.iterates, self.averages)
        )
        samples = self.samples[:, ::stride].copy()
        return replace(self, iterates=iterates, averages=averages, samples=samples)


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


def record(implementation: Implementation, block: Block, capabilities: Capabilities) -> Trace:
    scenario, tape = block.scenario, _Tape(block)
    # An implementation that shows only its last step is run once to each checkpoint.
    ends = block.checkpoints if capabilities.last_step_only else (scenario.steps,)
    size = min(block.replicates, capabilities.max_replicates or block.replicates)
    allowance = sample_allowance(scenario.model_copy(update={"replicates": block.replicates}))
    calls: list[list[Output]] = []
    for low in range(0, block.replicates, size):
        calls.append([])
        for end in ends:
            update = {"steps": end, "replicates": min(size, block.replicates - low)}
            run = tape.run(scenario.model_copy(update=update), slice(low, low + size), allowance)
            calls[-1] += drive(implementation, run, capabilities)
    iterates, averages = (
        join([[output[k] for output in call] for call in calls]) for k in range(2)
    )
    steps = np.array(ends) if capabilities.last_step_only else np.arange(1, scenario.steps + 1)
    return Trace(scenario, steps, iterates, averages, tape.samples, run.drawn, size)


def join(parts: list[list[Floats | None]]) -> Floats | None:
    """Outputs by call and by step, as one (step, replicate, d) array."""
    missing = {output is None for part in parts for output in part}
    if len(missing) > 1:
        raise BrokenImplementation("it yields an average in some runs and not in others")
    return None if missing == {True} else np.concatenate([np.array(p) for p in parts], axis=1)
