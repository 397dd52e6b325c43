"""The order in which causes of wrong steps are tried: a trainer's own, then any optimiser's."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from theorems.gating import diagnosis
from theorems.gating.diagnosis import Explanation
from theorems.gating.diagnosis.explanation import survivors
from theorems.gating.diagnosis.steps import reproduces
from theorems.gating.shadow import Gradient
from theorems.gating.trainer.causes import accumulation, clipping, clocks, models
from theorems.gating.trainer.course import Course

_CLEAR = 5  # rounding allowances


def _first(candidates: Iterable[Explanation]) -> Explanation | None:
    return next((each for each in candidates if reproduces(each.model)), None)


def explain_steps(course: Course, declared: bool) -> Explanation | None:
    """`declared` says that the user chose the update."""
    run = models.declared(course)
    own = chain(
        accumulation.leftovers(course) if accumulation.at_epoch_ends(course) else (),
        accumulation.weights(course),
        clipping.misplaced(course),
        clocks.schedules(course, run),
        clocks.resumes(course, run),
        clipping.other_limit(run),
        accumulation.leftovers(course),
    )
    if found := _first(own):
        return found
    found = diagnosis.explain_steps([models.declared(course)], declared) or _in_some_tensors(
        course, declared
    )
    if found and found.model and (alike := survivors(accumulation.lookalikes(course))):
        return replace(found, text="; ".join(each.text for each in [found, *alike]))
    return found


def _in_some_tensors(course: Course, declared: bool) -> Explanation | None:
    """A parameter group may have settings of its own. Once clipped, the tensors are independent."""
    update = course.task.scenario.update
    gradients = [clipping.clipped(update, each) for each in course.gradients]
    runs = {
        name: models.as_steps(
            course,
            course.path[:, part],
            [Gradient(mean[:, part], sizes[:, part], terms) for mean, sizes, terms in gradients],
        ).but(update=update.replace(clip_norm=None, clip_value=None))
        for name, part in course.task.tensors.items()
    }
    wrong = {name: run for name, run in runs.items() if run.miss}
    if not 0 < len(wrong) < len(runs):
        return None
    # A fault that barely clears rounding in one tensor may be just under it in the others.
    if not any(excess.max() > _CLEAR for run in wrong.values() for _, excess in run.excesses()):
        return None
    where = f"in {' and '.join(wrong)} only"
    found = diagnosis.explain_steps(list(wrong.values()), declared)
    return Explanation(f"{where}, {found.text if found else 'the steps are wrong'}", [])
