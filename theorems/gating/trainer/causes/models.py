"""A trainer's run as the general diagnosis takes it, and the same with other gradients."""

from collections.abc import Iterable, Sequence

import numpy as np

from theorems.arrays import Floats
from theorems.gating.diagnosis import Steps
from theorems.gating.shadow import Gradient, rounding
from theorems.gating.trainer.course import Course, weighted


def as_steps(course: Course, path: Floats, gradients: Sequence[Gradient]) -> Steps:
    """The declared update and schedule, held to this path on these gradients."""
    scenario, sizes = course.task.scenario, course.sizes[: len(path) - 1].tolist()
    return Steps.from_arrays(
        path[:1],
        path[1:, None],
        gradients,
        scenario.update,
        course.timetable.schedule,
        sizes,
        average=scenario.average,
    )


def declared(course: Course) -> Steps:
    return as_steps(course, course.path, course.gradients)


def with_sure_signs(course: Course) -> Steps:
    """As declared, but up to the first move no entry's rounding may reach across zero.

    Clipping by norm spreads one entry's doubt over them all, so a model that jumps at zero would
    fit any run. Less doubt can only make a model fail.
    """
    gradients = list(course.gradients)
    if course.task.scenario.update.clip_norm:
        for k in range(int(np.argmax(course.rates != 0)) + 1):
            mean, sizes, terms = gradients[k]
            room = np.abs(mean) / (2 * rounding(terms, sizes))
            gradients[k] = Gradient(mean, sizes * np.minimum(room, 1), terms)
    return as_steps(course, course.path, gradients)


def reweighted(course: Course, weights: Iterable[Floats]) -> Steps:
    """With these weights on the passes of each step."""
    gradients = [weighted(*each) for each in zip(course.parts, weights, strict=True)]
    return as_steps(course, course.path, gradients)
