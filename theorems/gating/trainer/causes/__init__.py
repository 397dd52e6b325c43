"""Says what a failed trainer did in place of what was declared.

What the model saw for itself is said outright. Any other cause is named only when a model of it
reproduces every step, to rounding.
"""

from collections.abc import Callable

import numpy as np

from theorems.algorithm.recipe import Recipe
from theorems.gating.diagnosis import advice
from theorems.gating.recipes import declared
from theorems.gating.trainer.causes.average import explain_average
from theorems.gating.trainer.causes.batches import explain_batches, only_redoes_work
from theorems.gating.trainer.causes.parameters import explain_parameters, lost_at_a_resume
from theorems.gating.trainer.causes.search import explain_steps
from theorems.gating.trainer.judgement import Judgement


def diagnose(judgement: Judgement, stated: Recipe, passes: Callable[[Recipe], bool]) -> list[str]:
    """A line each on the rows, the steps and the average, where they are wrong."""
    course, replayed, failed = judgement.course, judgement.replayed, judgement.failed
    with np.errstate(all="ignore"):  # a wrong model may overflow, and then fails the test
        batches = None if course.diverged or not course.has_moved else explain_batches(course)
        parameters = explain_parameters(judgement)
        if lost_at_a_resume(judgement) and only_redoes_work(course):
            batches = None
        steps = average = None
        if "replay" in failed and not parameters:
            steps = explain_steps(course, declared=stated.update is not None)
        # After a jump that nothing explains, the iterates seen may not be those that were averaged.
        jumps = "replay" in failed and not steps and not replayed.only_the_last_is_wrong
        may_hold_one = replayed.only_the_last_is_wrong and not steps and failed
        if ("averaging" in failed and not jumps) or may_hold_one:
            average = explain_average(replayed)
    found = [each for each in (steps, average) if each]
    lines = [each for each in (batches, parameters) if each]
    suggestion = (
        advice(found, stated if declared(stated) else None, passes) if found and not lines else None
    )
    lines += [each.text for each in found]
    if suggestion:
        lines[-1] += suggestion
    return lines
