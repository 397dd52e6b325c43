"""Tensors that never move, ranks that part, and parameters that go back."""

import numpy as np

from theorems.gating.diagnosis.gradients import low_precision
from theorems.gating.diagnosis.steps import reproduces
from theorems.gating.trainer.bookkeeping import unmoved
from theorems.gating.trainer.causes.models import as_steps, declared
from theorems.gating.trainer.course import Course
from theorems.gating.trainer.judgement import Judgement


def explain_parameters(judgement: Judgement) -> str | None:
    course = judgement.course
    if not course.has_moved:
        return (
            "the parameters never move: the optimiser never steps, or it holds a copy of the "
            "model and not the one that is differentiated"
        )
    if still := unmoved(course):
        verb = "moves" if len(still) == 1 else "move"
        return f"{' and '.join(still)} never {verb}: frozen, or never given to the optimiser"
    if "ranks agree" in judgement.failed:
        return _ranks(judgement)
    if "replay" in judgement.failed and (rounded := next(low_precision([declared(course)]), None)):
        return rounded.text  # it is seen in the numbers themselves
    return lost_at_a_resume(judgement) or _overwritten_by_the_average(judgement)


def lost_at_a_resume(judgement: Judgement) -> str | None:
    course = judgement.course
    if (step := judgement.replayed.steps.first_wrong) and step + 1 in course.resumes:
        earlier = np.flatnonzero((course.path[: step - 1] == course.path[step]).all(axis=1))
        if earlier.size:
            origin = f"those of step {earlier[0]}" if earlier[0] else "the initial ones"
            return f"the resume before step {step + 1} loses the parameters: they are {origin}"
    return None


def _overwritten_by_the_average(judgement: Judgement) -> str | None:
    replayed, average = judgement.replayed, judgement.course.task.scenario.average
    step = replayed.steps.first_wrong
    # An average of only two iterates looks just like a shorter step.
    if step is None or not max(average.start, 1) + 1 < step < len(judgement.course.passes):
        return None
    if not replayed.average_of(average, *replayed.put_right(step)).admits(
        judgement.course.path[step]
    ):
        return None
    return f"the average is written over the parameters after step {step}, and is trained on"


def _ranks(judgement: Judgement) -> str:
    course, apart = judgement.course, judgement.rank_gaps > 1
    if len(course.paths) != (due := course.timetable.ranks or course.ranks):
        return f"the model was trained on {len(course.paths)} of the ranks, not on {due}"
    if not (step := int(apart.any(axis=1).argmax())):
        return "the ranks start from different parameters"
    if _each_goes_alone(course):
        return (
            "the ranks drift apart: each steps on its own gradient, so the all-reduce is bypassed"
        )
    names = [name for name, part in course.task.tensors.items() if apart[:, part].any()]
    return f"the ranks drift apart at step {step}, in {', '.join(names)}"


def _each_goes_alone(course: Course) -> bool:
    """On the mean over its own rows, or on that as its share of the whole batch's."""
    for factor in (1, 1 / course.ranks):
        runs = []
        for rank, path in course.paths.items():
            own = ([each.rows for each in step if each.rank == rank] for step in course.passes)
            batches = [np.concatenate(rows) for rows in own if rows]
            gradients = [
                found._replace(mean=factor * found.mean, sizes=factor * found.sizes)
                for found in map(course.task.gradient, path, batches)
            ]
            runs.append(as_steps(course, path, gradients))
        if reproduces(runs):
            return True
    return False
