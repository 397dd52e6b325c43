"""Recomputes each step on the same samples, and the average from the iterates.

Each step starts from the implementation's own previous iterate: under heavy tails, rounding alone
makes whole paths differ by far more than any one step can. Where iterates are hidden, the
tolerance accumulates instead. Tolerances are float32's whatever the dtype.
"""

from collections.abc import Iterator

import numpy as np

from theorems.arrays import Floats
from theorems.checks.judging import Finding
from theorems.gating.trace import Trace
from theorems.model.scenario import Scenario
from theorems.results import Verdict

_EPSILON = float(np.finfo(np.float32).eps)
_FLUSHED = float(np.finfo(np.float32).tiny)
Residual = tuple[int, str, Floats, Floats, Floats]  # step, of what, yielded, expected, tolerance


def rounding(terms: float | Floats, size: Floats) -> Floats:
    """The most that float32 can lose in a sum of that many terms, with 32 operations to spare."""
    return np.asarray(_EPSILON * (32 + terms) * size + _FLUSHED)


def batches(trace: Trace) -> Iterator[tuple[int, float, Floats]]:
    """Each step with its learning rate and its samples."""
    steps = np.arange(1, trace.scenario.steps + 1)
    ends = np.cumsum(trace.scenario.batch.at(steps)).astype(int)
    rates = trace.scenario.learning_rate.at(steps).tolist()
    return zip(steps.tolist(), rates, np.split(trace.samples, ends)[:-1], strict=True)


def step_tolerance(scenario: Scenario, theta: Floats, rate: float, samples: Floats) -> Floats:
    sizes = scenario.problem.term_sizes(theta, samples).mean(axis=0)
    return rounding(len(samples) + scenario.dimension, np.abs(theta) + rate * sizes)


def _step_residuals(trace: Trace, average_from: int) -> Iterator[Residual]:
    scenario, problem = trace.scenario, trace.scenario.problem
    rows = {step: row for row, step in enumerate(trace.steps.tolist())}
    theta = np.tile(scenario.initial_point, (trace.samples.shape[1], 1))
    hidden = trace.iterates is None or len(rows) < scenario.steps
    doubt, total, total_doubt = np.zeros((3, *theta.shape))
    for step, rate, samples in batches(trace):
        tolerance = step_tolerance(scenario, theta, rate, samples)
        theta = theta - rate * problem.gradient(theta, samples).mean(axis=0)
        if hidden:
            shrink = problem.contraction(np.array(rate), np.array(len(samples)))
            tolerance = doubt = shrink * doubt + np.linalg.norm(tolerance, axis=1, keepdims=True)
            if (count := step - average_from + 1) > 0:
                total, total_doubt = (
                    total + theta,
                    total_doubt + doubt + rounding(count, np.abs(theta)),
                )
                if trace.averages is not None and step in rows:
                    slack = total_doubt / count + rounding(count, np.abs(total) / count)
                    yield step, "average", trace.averages[rows[step]], total / count, slack
        if trace.iterates is not None and step in rows:
            yield step, "iterate", trace.iterates[rows[step]], theta, tolerance
            if not hidden:
                theta = trace.iterates[rows[step]]


def _average_residuals(trace: Trace, average_from: int) -> Iterator[Residual]:
    if trace.iterates is not None and trace.averages is not None:
        iterates = trace.iterates[average_from - 1 :]
        counts = np.arange(1.0, len(iterates) + 1)[:, None, None]
        means = iterates.cumsum(axis=0) / counts
        # A running average starts from θ_0, so that rounds into it too.
        sizes = (np.abs(iterates).cumsum(axis=0) + np.abs(trace.scenario.initial_point)) / counts
        for row, tolerance in enumerate(rounding(counts, sizes)):
            step = average_from + row
            yield step, "average", trace.averages[step - 1], means[row], tolerance


def _first_wrong(residuals: Iterator[Residual], source: str) -> Finding:
    quantity, largest = "largest error over its rounding allowance", 0.0
    for step, what, yielded, expected, tolerance in residuals:
        ratios = np.abs(yielded - expected) / tolerance
        if not (peak := float(ratios.max())) <= 1:
            where = np.unravel_index(ratios.argmax(), ratios.shape)
            detail = (
                f"first wrong at step {step}, in {np.mean(ratios.max(axis=1) > 1):.0%} of "
                f"replicates: replicate {where[0]} has the {what} {yielded[where]:.8g}, "
                f"but {source} give {expected[where]:.8g}"
            )
            return Finding(quantity, None, peak, None, detail, Verdict.FAILED)
        largest = max(largest, peak)
    return Finding(quantity, observed=largest)


def replay_steps(trace: Trace, average_from: int) -> Finding:
    return _first_wrong(_step_residuals(trace, average_from), "the same samples")


def replay_average(trace: Trace, average_from: int) -> Finding:
    return _first_wrong(_average_residuals(trace, average_from), "its own iterates")
