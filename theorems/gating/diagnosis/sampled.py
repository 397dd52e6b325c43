"""A run whose samples are known, so that a model can make other gradients from them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from theorems.arrays import Floats, Integers
from theorems.gating.diagnosis.steps import GradientAt, Steps
from theorems.gating.shadow import Gradient
from theorems.gating.trace import Trace


@dataclass(frozen=True, eq=False)
class Sampled:
    trace: Trace
    sizes: Integers

    @classmethod
    def of(cls, trace: Trace) -> "Sampled":
        scenario = trace.scenario
        return cls(trace, scenario.batch.at(np.arange(1, scenario.steps + 1)).astype(int))

    @cached_property
    def steps(self) -> Steps:
        """With the model that was declared."""
        trace, scenario = self.trace, self.trace.scenario
        assert trace.iterates is not None
        start = np.tile(scenario.initial_point, (trace.samples.shape[1], 1))
        iterates = dict(zip(trace.steps.tolist(), trace.iterates, strict=True))
        stated = self.gradient()
        known: dict[int, tuple[Floats, Gradient]] = {}

        def remembered(i: int, theta: Floats) -> Gradient:
            if i not in known or known[i][0] is not theta:
                known[i] = theta, stated(i, theta)
            return known[i][1]

        return Steps(
            start,
            iterates,
            remembered,
            scenario.update,
            scenario.learning_rate.at(np.arange(1, scenario.steps + 1)),
            scenario.learning_rate,
            self.sizes,
            scenario.average,
            trace.averages,
            trace.call_size,
        )

    @cached_property
    def firsts(self) -> Integers:
        """Where each batch begins among the samples."""
        return np.asarray(self.sizes.cumsum() - self.sizes)

    def batch(self, i: int) -> Floats:
        return self.trace.samples[self.firsts[i - 1] :][: self.sizes[i - 1]]

    def each(self, theta: Floats, samples: Floats) -> Floats:
        """One gradient for each sample."""
        return self.trace.scenario.problem.gradient(theta, _for_copies(samples, theta))

    def gradient(
        self,
        batch: Callable[[int], Floats] | None = None,
    ) -> GradientAt:
        """The mean gradient of each step's batch; by default, the stated one."""
        problem = self.trace.scenario.problem

        def gradient(i: int, theta: Floats) -> Gradient:
            samples = _for_copies((batch or self.batch)(i), theta)
            means = (f(theta, samples).mean(axis=0) for f in (problem.gradient, problem.term_sizes))
            return Gradient(next(means), next(means), len(samples) + theta.shape[1])

        return gradient


def _for_copies(samples: Floats, theta: Floats) -> Floats:
    copies = len(theta) // samples.shape[1]
    return samples if copies == 1 else np.tile(samples, (1, copies, 1))
