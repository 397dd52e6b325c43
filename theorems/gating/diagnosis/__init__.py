"""Says what a failed implementation does in place of what was declared.

A cause is named only when its model reproduces every step of every scenario, to rounding. Where two
do, only what they share is said. Where none does, the failed checks remain as the evidence.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from theorems.algorithm.recipe import Recipe
from theorems.errors import InputError
from theorems.gating.diagnosis.averaging import explain_average
from theorems.gating.diagnosis.explanation import Explanation
from theorems.gating.diagnosis.sampled import Sampled
from theorems.gating.diagnosis.search import explain_steps
from theorems.gating.diagnosis.steps import Steps, reproduces
from theorems.gating.diagnosis.stretches import too_few
from theorems.gating.diagnosis.weights import is_fair_order
from theorems.gating.trace import Trace

__all__ = ["Explanation", "Steps", "advice", "diagnose", "explain_average", "explain_steps"]

_FAIR_ORDER = (
    "samples reach the batches in another order, and each is used exactly once; "
    "if that is intended, turn replay off"
)


def diagnose(
    traces: Sequence[Trace],
    *,
    recipe: Recipe | None = None,
    only_replay_failed: bool = False,
    passes: Callable[[Recipe], bool] | None = None,
) -> list[str]:
    """At most one line on the steps and one on the average, from the traces of all scenarios.

    A declaration is suggested only if `passes` says that the code passes under it.
    """
    runs = [Sampled(trace) for trace in traces]
    if not runs or any(trace.iterates is None for trace in traces):
        return too_few(runs)
    declared = bool(recipe and recipe.update) or not runs[0].steps.update.is_plain
    with np.errstate(all="ignore"):
        average = explain_average([run.steps for run in runs])
        cause = _with_own_batch(runs, declared) or _explain(runs, declared)
        if cause is None and only_replay_failed and is_fair_order(runs):
            return [_FAIR_ORDER, *([average.text] if average else [])]
    found = [each for each in (cause, average) if each]
    lines = ([] if cause else too_few(runs)) + [each.text for each in found]
    if passes and found and (suggestion := advice(found, recipe, passes)):
        lines[-1] += suggestion
    return lines


def _explain(runs: Sequence[Sampled], declared: bool) -> Explanation | None:
    return explain_steps([run.steps for run in runs], declared, sampled=runs)


def _with_own_batch(runs: Sequence[Sampled], declared: bool) -> Explanation | None:
    """Code that draws the same number of samples for every step may have a batch size built in."""
    size, *others = {run.trace.drawn / len(run.sizes) for run in runs}
    if others or not size or size % 1 or all(np.all(run.sizes == size) for run in runs):
        return None
    scenarios = (run.trace.scenario.replace(batch=size) for run in runs)
    resized = [Sampled(replace(r.trace, scenario=s)) for r, s in zip(runs, scenarios, strict=True)]
    text = f"the batch size is {size:.0f} at every step, not the stated one"
    model = [run.steps for run in resized]
    batch = Explanation(text, model, declaration={"batch": int(size)})
    if reproduces(model):
        return batch
    # A fault in the samples would bring the size itself into doubt, so none is looked for.
    further = explain_steps(model, declared)
    return further and batch.then(further)


def advice(
    found: Sequence[Explanation], recipe: Recipe | None, passes: Callable[[Recipe], bool]
) -> str | None:
    """It only adds to a recipe: a setting that was declared and is not followed is a bug."""
    fields: dict[str, Any] = {}
    for each in found:
        if not each.declaration:
            return None
        fields |= each.declaration
    if any(getattr(recipe, name, None) is not None for name in fields):
        return None
    try:
        whole = (recipe or Recipe()).replace(**fields)
    except InputError:
        return None
    if not passes(whole):
        return None
    if recipe:
        return f"; if that is intended, add {_arguments(fields)} to the recipe"
    return f"; if that is intended, declare recipe=theorems.Recipe({_arguments(fields)})"


def _arguments(fields: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in fields.items()).replace("'", '"')
