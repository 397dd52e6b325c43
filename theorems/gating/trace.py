"""What one way in gives: the samples that an implementation was given, and what it yielded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from theorems.arrays import Floats, Integers
from theorems.gating.scaling import rates_of
from theorems.gating.shadow import Gradient
from theorems.model.oracle import Oracle
from theorems.model.scenario import Scenario

_AT_ONCE = 2**15  # sample values in one call of a gradient; more would leave the cache


def batch_gradient(problem: Oracle, theta: Floats, samples: Floats) -> Gradient:
    return Gradient(
        problem.gradient(theta, samples).mean(axis=0),
        problem.term_sizes(theta, samples).mean(axis=0),
        len(samples) + problem.dimension,
    )


@dataclass(frozen=True, eq=False)
class Trace:
    """`iterates` and `averages` are (shown step, replicate, d), or None if not yielded.

    `samples` is (count, replicate, width), in the order of the stream; it covers both the `drawn`
    and those that the batches need. `call_size` replicates shared one call.
    """

    scenario: Scenario
    steps: Integers
    iterates: Floats | None
    averages: Floats | None
    samples: Floats
    drawn: int
    call_size: int

    @property
    def replicates(self) -> int:
        return int(self.samples.shape[1])

    @property
    def shows_every_iterate(self) -> bool:
        return self.iterates is not None and len(self.steps) == self.scenario.steps

    @cached_property
    def start(self) -> Floats:
        return np.tile(self.scenario.initial_point, (self.replicates, 1))

    @cached_property
    def rates(self) -> Floats:
        return rates_of(self.scenario)

    @cached_property
    def batches(self) -> list[Floats]:
        """The samples that each step should use."""
        sizes = self.scenario.batch.at(np.arange(1, self.scenario.steps + 1))
        return np.split(self.samples, np.cumsum(sizes).astype(int))[:-1]

    def gradient_at(self, step: int, theta: Floats) -> Gradient:
        """Of that step's batch. `theta` may be several copies of the replicates."""
        return self._gradient(theta, [self.batches[step - 1]] * (len(theta) // self.replicates))

    @cached_property
    def gradients(self) -> list[Gradient]:
        """At each step, from the iterate before it, for as long as every iterate is shown."""
        shown = int(np.count_nonzero(self.steps == np.arange(1, len(self.steps) + 1)))
        before = [self.start, *([] if self.iterates is None else self.iterates[:shown])]
        found: list[Gradient] = []
        # Steps with batches of one size are stacked, as if they were further replicates.
        for _, alike in groupby(self.batches[: len(before)], key=len):
            batches = list(alike)
            together = 1 + _AT_ONCE // batches[0].size
            for low in range(0, len(batches), together):
                some = batches[low : low + together]
                theta = np.concatenate(before[len(found) : len(found) + len(some)])
                mean, sizes, terms = self._gradient(theta, some)
                means, all_sizes = (x.reshape(-1, *self.start.shape) for x in (mean, sizes))
                found += [Gradient(*pair, terms) for pair in zip(means, all_sizes, strict=True)]
        return found

    def _gradient(self, theta: Floats, batches: Sequence[Floats]) -> Gradient:
        samples = batches[0] if len(batches) == 1 else np.concatenate(batches, axis=1)
        return batch_gradient(self.scenario.problem, theta, samples)

    def thinned(self, replicates: int) -> "Trace":
        """At most that many replicates, evenly spread."""
        if (stride := -(-self.replicates // replicates)) == 1:
            return self
        iterates, averages = (
            None if part is None else part[:, ::stride].copy()
            for part in (self.iterates, self.averages)
        )
        samples = self.samples[:, ::stride].copy()
        return replace(self, iterates=iterates, averages=averages, samples=samples)
