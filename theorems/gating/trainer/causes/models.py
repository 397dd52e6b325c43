"""A trainer's run as the general diagnosis takes it, and the same with other gradients."""

from collections.abc import Iterable, Sequence

from theorems.arrays import Floats
from theorems.gating.diagnosis import Steps
from theorems.gating.shadow import Gradient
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


def reweighted(course: Course, weights: Iterable[Floats]) -> Steps:
    """With these weights on the passes of each step."""
    gradients = [weighted(*each) for each in zip(course.parts, weights, strict=True)]
    return as_steps(course, course.path, gradients)
