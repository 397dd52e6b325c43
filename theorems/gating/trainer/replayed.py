"""Replays a trainer's steps on the rows that they used, and its average on its own iterates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from theorems.algorithm.average import Average
from theorems.arrays import Floats
from theorems.checks.judging import Finding
from theorems.gating.replay import Replay, replay_steps
from theorems.gating.shadow import Gradient, Prediction, predict_averages
from theorems.gating.trace import Trace
from theorems.gating.trainer.course import Course, weighted
from theorems.gating.trainer.outcome import Returned
from theorems.results import Verdict


@dataclass(frozen=True, eq=False)
class _Recorded(Trace):
    """All of θ as one replicate, with the gradients of the rows that were really used."""

    course: Course

    @property
    def shows_every_iterate(self) -> bool:
        """Up to the last that was seen, which may not be the run's last."""
        return True

    @cached_property
    def start(self) -> Floats:
        return self.course.path[:1]

    @cached_property
    def gradients(self) -> list[Gradient]:
        return self.course.gradients

    @cached_property
    def rates(self) -> Floats:
        return self.course.rates


def _replay(course: Course, gradients: Iterable[Gradient]) -> Replay:
    path = course.path[:, None]
    return replay_steps(course.task.scenario.update, path[0], path[1:], gradients, course.rates)


def as_applied(course: Course) -> Course:
    """Without the passes that it did not need, unless the replay gets further with them."""
    lean = course.lean
    if lean is None or not lean.shown:
        return course
    if (wrong := _replay(lean, lean.gradients).first_wrong) is None:
        return lean
    for gradients in (course.gradients, list(map(weighted, course.parts, course.carried))):
        if (_replay(course, gradients).first_wrong or np.inf) > wrong:
            return course
    return lean


@dataclass(frozen=True, eq=False)
class Replayed:
    """`returned` holds each model that the trainer handed back."""

    course: Course
    returned: Sequence[Returned]
    average_is_declared: bool

    @cached_property
    def whole(self) -> Replay:
        """Of every step shown, whatever the model was left with."""
        return _replay(self.course, self.course.gradients)

    @property
    def only_the_last_is_wrong(self) -> bool:
        return self.whole.first_wrong == len(self.course.passes) > 1

    @cached_property
    def ends_on_the_average(self) -> bool:
        """Some trainers write the average over the parameters when they finish."""
        if not self.only_the_last_is_wrong or self.course.is_idle[-1]:
            return False
        average = self.course.task.scenario.average
        return self.average_of(average, *self.right_path).admits(self.course.path[-1])

    @cached_property
    def reloaded(self) -> int | None:
        """The earlier step whose parameters the model was left with, as from a best checkpoint."""
        path = self.course.path
        same = np.flatnonzero((path[1:-2] == path[-1]).all(axis=1))
        is_overwritten = self.only_the_last_is_wrong and not self.course.is_idle[-1]
        return int(same[0]) + 1 if same.size and is_overwritten else None

    @property
    def right_path(self) -> tuple[Floats, Floats]:
        """The path with the last iterate as it should have been, and the doubt of each iterate."""
        return self.put_right(self.course.shown)

    def put_right(self, step: int) -> tuple[Floats, Floats]:
        """The same, for the path up to this step."""
        path = self.course.path[: step + 1].copy()
        doubts, whole = np.zeros_like(path[1:]), self.whole
        path[-1], doubts[-1] = whole.expected[step - 1, 0], whole.allowance[step - 1, 0]
        return path, doubts

    @cached_property
    def shown(self) -> int:
        """The steps whose own result was seen."""
        return self.course.shown - bool(self.ends_on_the_average or self.reloaded)

    @cached_property
    def steps(self) -> Replay:
        """With each entry of θ as a replicate."""
        whole, kept = self.whole, slice(self.shown)
        arrays = (whole.yielded, whole.expected, whole.allowance, whole.changes)
        by_entry = (each[kept].transpose(0, 2, 1) for each in arrays)
        return Replay("parameter", "the same rows", whole.steps[kept], *by_entry)

    @property
    def trace(self) -> Trace:
        course, steps = self.course, np.arange(1, self.shown + 1)
        iterates, samples = course.path[steps, None], np.empty((0, 1, 0))
        return _Recorded(course.task.scenario, steps, iterates, None, samples, 0, 1, course)

    @cached_property
    def handed_back(self) -> Returned | None:
        """The average: the first model that says it is one, or else that holds no iterate.

        One that holds an iterate counts if an average was declared, or if nothing but the
        untrained parameters came back.
        """
        path, returned, last = self.course.path, self.returned, self.course.path[-1]
        found = [each for each in returned if each.is_average]
        found += [each for each in returned if not each.equals(path).any()]
        found += [Returned(True, last, last, last)] if self.ends_on_the_average else []
        if self.average_is_declared or all(each.equals(path[0]) for each in returned):
            found += sorted(returned, key=lambda each: bool(each.equals(last)))
        return found[0] if found else None

    @cached_property
    def averaged_path(self) -> tuple[Floats, Floats | None]:
        return self.right_path if self.shown < self.course.shown else (self.course.path, None)

    @cached_property
    def average(self) -> Replay | None:
        course, average = self.course, self.course.task.scenario.average
        if self.handed_back is None or course.shown < max(len(course.passes), average.start):
            return None
        expected, allowance = self.average_of(average, *self.averaged_path)
        arrays = (
            self.handed_back.nearest(expected),
            expected,
            allowance,
            expected - course.path[0],
        )
        by_entry = (each[None, :, None] for each in arrays)
        return Replay("average", "its own iterates", np.array([course.shown]), *by_entry)

    @staticmethod
    def average_of(average: Average, path: Floats, doubts: Floats | None) -> Prediction:
        """After the last iterate of this path."""
        stacked = None if doubts is None else doubts[:, None]
        every = predict_averages(average, path[:1], path[1:, None], stacked)
        return Prediction(every.value[-1, 0], every.allowance[-1, 0])

    def finding(self, replay: Replay) -> Finding:
        """In the words of a model, with its tensors' names."""
        found = replay.finding()
        if (step := replay.first_wrong) is None:
            if replay.resolved.any():
                entries = f"{replay.yielded.shape[1]:,} parameters"
                return replace(found, detail=f"{entries}, to step {replay.steps[-1]:,}")
            detail = "no change stands clear of float32 rounding"
            return replace(found, verdict=Verdict.INCONCLUSIVE, detail=detail)
        row = int(np.searchsorted(replay.steps, step))
        seen, due = replay.yielded[row, :, 0], replay.expected[row, :, 0]
        entry = int(np.argmax(np.abs(seen - due) / replay.allowance[row, :, 0]))
        tensors = self.course.task.tensors.items()
        name, part = next((name, part) for name, part in tensors if entry < part.stop)
        detail = (
            f"after step {step}, entry {entry - part.start} of {name} is {seen[entry]:.8g}, "
            f"but {replay.source} give {due[entry]:.8g}"
        )
        return replace(found, detail=detail)
