"""An average that is the wrong function of the iterates. Only its last value is seen."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize

from theorems.algorithm.average import Average
from theorems.arrays import Floats
from theorems.gating import diagnosis
from theorems.gating.diagnosis import Explanation
from theorems.gating.trainer.causes.models import as_steps
from theorems.gating.trainer.course import Course
from theorems.gating.trainer.replayed import Replayed

_STARTS = 100  # steps that are tried as the average's first
_LOGITS = (-8, 14)  # the decays that are searched, from 0.0003 to 0.999999


def explain_average(replayed: Replayed) -> Explanation | None:
    """Of the average handed back; with none, of a last step that may be one."""
    course, returned = replayed.course, replayed.average is not None
    handed_back = replayed.handed_back
    seen = handed_back.theta if returned and handed_back else course.path[-1]
    path, doubts = replayed.averaged_path if returned else replayed.right_path

    def fits(average: Average, iterates: Floats) -> bool:
        doubt = None if doubts is None else np.broadcast_to(doubts[-1], iterates[1:].shape)
        return replayed.average_of(average, iterates, doubt).admits(seen)

    prefix = "" if returned else "the model is left holding an average: "
    for text, average, iterates in _slips(course, path):
        if returned and fits(average, iterates):
            return Explanation(text, [])
    for average in _other_averages(course, path, seen):
        if fits(average, path) and (found := _described(course, path, average)):
            return Explanation(prefix + found.text, found.model, declaration=found.declaration)
    return None


def _slips(course: Course, path: Floats) -> Iterator[tuple[str, Average, Floats]]:
    """Each with the iterates that it would have been an average of."""
    stated = course.task.scenario.average
    yield "the model that was returned is only the last iterate", Average(), path[[-1, -1]]
    yield "the average is never updated", Average(), path[[0, 0]]
    for step in course.resumes[-1:]:
        text = f"the average is lost at the resume before step {step}, and starts afresh"
        yield text, stated, path[step - 1 :]
        yield text, stated.replace(start=0), path[step - 1 :]
        yield text, stated.replace(start=1), path[step - 1 :]
        yield text, stated.replace(start=0), np.vstack([path[:1], path[step:]])
    text = "the average is updated before the step, so it lags one step behind"
    yield text, stated, np.vstack([path[:1], path[:-1]])
    if course.micro_batches.max() > 1:
        counts = np.append(course.micro_batches, 1)
        text = "the average is updated at every micro-batch, not at every step"
        yield text, stated, np.repeat(path, counts, axis=0)


def _other_averages(course: Course, path: Floats, seen: Floats) -> Iterator[Average]:
    """The nearest of those with the declared decay, of the uniform ones, and with any decay."""
    stated, last = course.task.scenario.average, len(path) - 1
    numbers, scales = np.arange(last + 1.0), np.abs(path).max(axis=0) + np.finfo(float).tiny

    def error(average: Average) -> float:
        return float(np.linalg.norm((average.weights(numbers, last) @ path - seen) / scales))

    def with_logit(logit: float, start: int) -> Average:
        return Average(start=start, decay=1 / (1 + np.exp(-logit)))

    starts = {*range(min(last, _STARTS)), *(max(stated.start + k, 0) for k in (-1, 0, 1))}
    for decay in dict.fromkeys([stated.decay, None]):
        yield min((Average(start=start, decay=decay) for start in starts), key=error)
    for start in dict.fromkeys([stated.start, 0, 1]):
        best = optimize.minimize_scalar(
            lambda logit, start=start: error(with_logit(logit, start)) ** 2,
            bounds=_LOGITS,
            options={"xatol": 1e-8},
        )
        decay = with_logit(best.x, start).decay
        assert decay is not None
        for short in dict.fromkeys(round(decay, digits) for digits in range(1, 8)):
            if 0 < short < 1:
                yield Average(start=start, decay=short)


def _described(course: Course, path: Floats, found: Average) -> Explanation | None:
    """In the general diagnosis's words, which takes the average after every step."""
    averages = np.array(list(found.running(path[:1], path[1:, None])))
    return diagnosis.explain_average(
        [as_steps(course, path, course.gradients).but(averages=averages)]
    )
