"""The gate's statistical evidence, with the entries of θ as its replicates."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from theorems.checks.judging import Finding, Judged, Probe, judge, section
from theorems.gating.evidence import Plan
from theorems.gating.evidence.checkpoints import ExactLaws
from theorems.gating.evidence.independence import Independence
from theorems.gating.evidence.innovations import NoiseLaw
from theorems.gating.trace import Trace
from theorems.gating.trainer.replayed import Replayed
from theorems.gating.trial import Trial
from theorems.results import Section, Verdict

_WHAT = "the statistical checks"


def statistics(replayed: Replayed, seed: int, level: float) -> tuple[list[Section], list[str]]:
    """The sections, and what they leave out. Correct code fails with probability ≤ `level`."""
    course = replayed.course
    steps = min(replayed.shown, len(course.timetable.sizes))
    if not course.task.scenario.update.is_linear:
        return [], [f"{_WHAT}: they need a linear update, with no clipping and no adaptive step"]
    if not np.array_equal(course.path[0], course.task.start):
        return [], [f"{_WHAT}: the trainer changed the parameters before its first step"]
    if not course.rates[:steps].any():
        return [], [f"{_WHAT}: nothing should move in the first epoch"]
    of_iterates, *of_average = _trials(replayed, steps, seed)
    plans = {
        kind: [(trial, kind.plan(trial)) for trial in [of_iterates, *others]]
        for kind, others in ((ExactLaws(), of_average), (NoiseLaw(), []), (Independence(), []))
    }
    every: list[Plan] = [plan for each in plans.values() for _, plan in each]
    threshold = level / max(1, sum(len(plan.probes) for plan in every))  # Bonferroni
    sections = [
        section(judged, name=kind.name, title=kind.name.capitalize(), statement=kind.statement)
        for kind, each in plans.items()
        if (judged := [_once(p, trial, threshold) for trial, plan in each for p in plan.probes])
    ]
    omitted = [f"{what}: {why}" for plan in every for what, why in plan.omitted.items()]
    if course.timetable.epochs > 1:
        omitted.append(f"{_WHAT} after the first epoch, whose rows are no longer fresh")
    return sections, omitted


def _trials(replayed: Replayed, steps: int, seed: int) -> Iterator[Trial]:
    """One of the iterates; and one of the average, if it is that of these steps."""
    course, kept = replayed.course, replayed.course.task.is_replicate
    # Which rows share a batch says nothing of their noise, so the laws may take it as given.
    per_row = [
        tokens.sum() / size for tokens, size in zip(course.tokens, course.sizes, strict=True)
    ]
    tokens = np.round(course.timetable.batches[:steps] * per_row[:steps])
    scenario = course.task.scenario.replace(steps=steps, batch=tokens)
    iterates, samples = course.path[1 : steps + 1, kept, None], np.empty((0, kept.sum(), 1))
    trace = Trace(scenario, np.arange(1, steps + 1), iterates, None, samples, 0, len(kept))
    yield Trial.of([trace], True, seed)
    if replayed.average is not None and steps == course.shown:
        averages = replayed.average.yielded[:, kept]
        last = replace(trace, steps=trace.steps[-1:], iterates=None, averages=averages)
        yield Trial.of([last], True, seed)


def _once(probe: Probe[Trial], trial: Trial, threshold: float) -> Judged:
    """A trainer runs only once, so a p-value decides at once, where the gate would retest."""
    found = probe.measure(trial)
    draw = found.figure
    decided: Finding = replace(
        found,
        pvalue=None,
        verdict=found.verdict if (found.pvalue or 0) > threshold else Verdict.FAILED,
        figure=draw and (lambda _: draw(threshold)),
    )
    [(check, figure)] = judge(
        [replace(probe, measure=lambda _: decided)], lambda _: trial, threshold
    )
    return Judged(check.model_copy(update={"pvalue": found.pvalue}), figure)
