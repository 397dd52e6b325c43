"""The steps that an implementation took, beside what plain SGD would have done."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from theorems.arrays import Booleans, Floats
from theorems.gating.diagnosis._old_replay import batches, rounding, step_tolerance
from theorems.gating.trace import Trace

_REPLICATES = 300  # plenty to pin down a few coefficients


class Moves:
    """Arrays are (step, replicate, d). `descent` is θ_{i−1} − θ_i, which should be γ_i·g_i."""

    def __init__(self, whole: Trace, steps: int, replicates: int) -> None:
        trace = whole.thinned(replicates)
        assert trace.iterates is not None
        self.trace, self.scenario, self.samples = whole, whole.scenario, trace.samples
        self.after = iterates = trace.iterates[:steps]
        start = np.broadcast_to(self.scenario.initial_point, (1, *iterates.shape[1:]))
        self.before = np.concatenate([start, iterates[:-1]])
        self.descent = self.before - iterates
        plan = list(islice(batches(trace), len(iterates)))
        self.rates = np.array([rate for _, rate, _ in plan])[:, None, None]
        self.batches = [samples for _, _, samples in plan]
        self.gradients = self.gradients_at(self.before)
        self.mean = np.array([each.mean(axis=0) for each in self.gradients])
        self.planned = self.rates * self.mean
        allowed = [
            step_tolerance(self.scenario, theta, rate, samples)
            for theta, (_, rate, samples) in zip(self.before, plan, strict=True)
        ]
        # Steps far shorter than planned are within the plan's rounding, where any model would fit.
        longest = np.abs(self.descent).max(axis=(1, 2), keepdims=True)
        self.loosest = 1e-3 * longest + rounding(0, np.abs(self.before) + np.abs(iterates))
        self.tolerance = np.minimum(rounding(0, np.abs(iterates)) + allowed, self.loosest)

    @classmethod
    def of(cls, trace: Trace, replicates: int = _REPLICATES) -> "Moves | None":
        """From the steps shown consecutively since the first, if there are enough to go on."""
        shown = int((trace.steps == np.arange(1, trace.steps.size + 1)).sum())
        return None if trace.iterates is None or shown < 3 else cls(trace, shown, replicates)

    def gradients_at(self, thetas: Floats) -> list[Floats]:
        gradient = self.scenario.problem.gradient
        return [
            gradient(theta, samples) for theta, samples in zip(thetas, self.batches, strict=True)
        ]

    def agree(self, predicted: Floats, slack: float | Floats = 1) -> Floats:
        return np.asarray(np.abs(self.descent - predicted) <= self.tolerance * slack)

    def are_correct(self) -> bool:
        return bool(self.agree(self.planned).all())

    def clearly_wrong(self) -> Booleans:
        """By step. A flexible model also fits a step that only just misses, and means nothing."""
        return np.asarray(~self.agree(self.planned, 4).all(axis=(1, 2)))

    def explain(self, features: Sequence[Floats], steps: slice) -> Floats | None:
        """The coefficients with which these features reproduce those steps, if any do."""
        return exact_fit(
            [each[steps] for each in features], self.descent[steps], self.tolerance[steps]
        )


def exact_fit(features: Sequence[Floats], target: Floats, tolerance: Floats) -> Floats | None:
    design = np.array([(feature / tolerance).ravel() for feature in features]).T
    norms = np.maximum(np.linalg.norm(design, axis=0), 1e-300)
    scaled = (target / tolerance).ravel()
    coefficients = np.linalg.lstsq(design / norms, scaled)[0] / norms
    # Larger coefficients magnify the rounding in what they multiply.
    slack = 2 * max(1.0, float(np.abs(coefficients).max()))
    return coefficients if np.abs(design @ coefficients - scaled).max() <= min(slack, 2e3) else None
