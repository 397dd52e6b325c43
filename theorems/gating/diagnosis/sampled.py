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

    @cached_property
    def sizes(self) -> Integers:
        return np.array([len(batch) for batch in self.trace.batches])

    @cached_property
    def firsts(self) -> Integers:
        """Where each batch begins among the samples."""
        return np.asarray(self.sizes.cumsum() - self.sizes)

    @cached_property
    def steps(self) -> Steps:
        """With the model that was declared."""
        trace, scenario = self.trace, self.trace.scenario
        assert trace.iterates is not None
        iterates = dict(zip(trace.steps.tolist(), trace.iterates, strict=True))

        def gradient(i: int, theta: Floats) -> Gradient:
            known = theta is iterates.get(i - 1) and i <= len(trace.gradients)
            return trace.gradients[i - 1] if known else trace.gradient_at(i, theta)

        return Steps(
            trace.start,
            iterates,
            gradient,
            scenario.update,
            trace.rates,
            scenario.learning_rate,
            self.sizes,
            scenario.average,
            trace.averages,
            trace.call_size,
        )

    def batch(self, i: int) -> Floats:
        return self.trace.batches[i - 1]

    def each(self, theta: Floats, samples: Floats) -> Floats:
        """One gradient for each sample."""
        return self.trace.scenario.problem.gradient(theta, _for_copies(samples, theta))

    def gradient(self, batch: Callable[[int], Floats]) -> GradientAt:
        """The mean gradient of other batches than the stated ones."""

        def gradient(i: int, theta: Floats) -> Gradient:
            samples = _for_copies(batch(i), theta)
            sizes = self.trace.scenario.problem.term_sizes(theta, samples).mean(axis=0)
            mean = self.each(theta, samples).mean(axis=0)
            return Gradient(mean, sizes, len(samples) + theta.shape[1])

        return gradient


def _for_copies(samples: Floats, theta: Floats) -> Floats:
    copies = len(theta) // samples.shape[1]
    return samples if copies == 1 else np.tile(samples, (1, copies, 1))
