"""Sets what an implementation yielded beside what the same samples should have given."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from theorems.algorithm.average import Average
from theorems.algorithm.update import Update
from theorems.arrays import Booleans, Floats, Integers
from theorems.checks.figures import series
from theorems.checks.judging import Finding
from theorems.gating.shadow import (
    Gradient,
    Prediction,
    predict_averages,
    predict_path,
    predict_steps,
)
from theorems.gating.trace import Trace
from theorems.results import Axis, Figure, Verdict

_CLEAR = 10  # allowances; a change this large shows an error of a tenth of it
_SHARE = 0.01  # of a step's values, so that one outlier does not vouch for the step
_NO_CHANGE = 1e-12  # of a value; float64's own rounding
_PATHS = 64  # replicates; a hidden path costs nine times a shown one
_DRAWN = 100  # points in a figure
_QUANTITY = "largest error over its rounding allowance"


@dataclass(frozen=True, eq=False)
class Replay:
    """Arrays are (judged step, replicate, d). `changes` is how far the output should have moved."""

    what: str
    source: str
    steps: Integers
    yielded: Floats
    expected: Floats
    allowance: Floats
    changes: Floats

    @cached_property
    def _ratios(self) -> Floats:
        return np.asarray(np.abs(self.yielded - self.expected) / self.allowance)

    @cached_property
    def _peaks(self) -> Floats:
        return np.asarray(self._ratios.max(axis=(1, 2), initial=0))

    @property
    def first_wrong(self) -> int | None:
        wrong = self.steps[~(self._peaks <= 1)]
        return int(wrong[0]) if wrong.size else None

    @cached_property
    def resolved(self) -> Booleans:
        """By step: the change stands clear of rounding, so that agreement shows something."""
        clear = np.abs(self.changes) > _CLEAR * self.allowance
        return np.asarray(clear.mean(axis=(1, 2)) >= _SHARE)

    @property
    def unresolved(self) -> Integers:
        """The steps at which something should change, but by too little to see."""
        changing = (np.abs(self.changes) > _NO_CHANGE * np.abs(self.expected)).any(axis=(1, 2))
        return np.asarray(self.steps[changing & ~self.resolved])

    def finding(self) -> Finding:
        if (step := self.first_wrong) is None:
            detail = f"{self.resolved.sum():,} steps of {self.yielded.shape[1]:,} replicates"
            peak = float(self._peaks.max())
            return Finding(_QUANTITY, None, peak, None, detail, figure=self._figure)
        row = int(np.searchsorted(self.steps, step))
        ratios = self._ratios[row]
        where = (row, *np.unravel_index(ratios.argmax(), ratios.shape))
        detail = (
            f"first wrong at step {step}, in {np.sum(ratios.max(axis=1) > 1):,} of {len(ratios):,} "
            f"replicates: replicate {where[1]} has the {self.what} {self.yielded[where]:.8g}, "
            f"but {self.source} give {self.expected[where]:.8g}"
        )
        peak = float(self._peaks[row])
        return Finding(_QUANTITY, None, peak, None, detail, Verdict.FAILED, figure=self._figure)

    def _figure(self, _: float) -> Figure:
        # The worst step of each stretch, and always the first wrong one.
        stretches = np.array_split(np.arange(len(self.steps)), min(_DRAWN, len(self.steps)))
        worst = [rows[self._peaks[rows].argmax()] for rows in stretches]
        rows = np.union1d(worst, np.flatnonzero(self.steps == self.first_wrong))
        steps, wrong = self.steps[rows], self.first_wrong
        typical = np.median(self._ratios[rows, :_DRAWN].max(axis=2), axis=1)
        return Figure(
            title=f"Replay of the {self.what}"
            + (f", first wrong at step {wrong}" if wrong else ""),
            caption=f"How far each {self.what} is from what {self.source} give, in units of what "
            "float32 rounding can explain. The check passes if every point is in the band.",
            x=Axis(label="step"),
            y=Axis(label="error over its allowance", scale="asinh"),
            series=[
                series("allowed", "band", [steps[0] - 0.5, steps[-1] + 0.5], 0, 1),
                series("worst replicate", "observed", steps, self._peaks[rows]),
                series("median replicate", "other", steps, typical),
            ],
        )


def _stacked(predictions: Iterable[Prediction]) -> Prediction:
    return Prediction(*map(np.array, zip(*predictions, strict=True)))


def _along(
    what: str, source: str, start: Floats, whole: Prediction, steps: Integers, yielded: Floats
) -> Replay:
    """A prediction of every step, judged at some. A change is that over the run's later half."""
    expected = whole.value[steps - 1]
    changes = expected - np.concatenate([start[None], whole.value])[steps // 2]
    return Replay(what, source, steps, yielded, expected, whole.allowance[steps - 1], changes)


def replay_steps(
    update: Update, start: Floats, iterates: Floats, gradients: Iterable[Gradient], rates: Floats
) -> Replay:
    """Each of the (step, replicate, d) iterates, from the one before it."""
    expected, allowance = _stacked(predict_steps(update, start, iterates, gradients, rates))
    changes = expected - np.concatenate([start[None], iterates[:-1]])
    steps = np.arange(1, len(iterates) + 1)
    return Replay("iterate", "the same samples", steps, iterates, expected, allowance, changes)


def replay_average(average: Average, start: Floats, iterates: Floats, averages: Floats) -> Replay:
    """Each average from its start on, from the implementation's own iterates."""
    steps = np.arange(max(average.start, 1), len(iterates) + 1)
    whole = predict_averages(average, start, iterates)
    return _along("average", "its own iterates", start, whole, steps, averages[steps - 1])


def replay_trace(trace: Trace) -> list[Replay]:
    """Against the same samples: step by step if every iterate is shown, and else from θ_0."""
    update, average = trace.scenario.update, trace.scenario.average
    if trace.shows_every_iterate:
        assert trace.iterates is not None
        return [replay_steps(update, trace.start, trace.iterates, trace.gradients, trace.rates)]
    trace, source = trace.thinned(_PATHS), "the same samples"
    path = _stacked(predict_path(update, trace.start, trace.gradient_at, trace.rates))
    found = []
    if trace.iterates is not None:
        found.append(_along("iterate", source, trace.start, path, trace.steps, trace.iterates))
    if trace.averages is not None and (begun := trace.steps >= average.start).any():
        means, steps = predict_averages(average, trace.start, *path), trace.steps[begun]
        found.append(_along("average", source, trace.start, means, steps, trace.averages[begun]))
    return found


def follows(trace: Trace, update: Update | None = None) -> bool:
    """The iterates shown one after another are those of this update; by default, the scenario's."""
    assert trace.iterates is not None
    shown = trace.iterates[trace.steps == np.arange(1, len(trace.steps) + 1)]
    update = update or trace.scenario.update
    predictions = predict_steps(update, trace.start, shown, trace.gradients, trace.rates)
    return all(map(Prediction.admits, predictions, shown))
