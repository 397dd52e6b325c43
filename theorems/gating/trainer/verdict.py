"""Turns what came of one run into the findings of a `Results`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from theorems.algorithm.recipe import Recipe
from theorems.checks.judging import Finding
from theorems.errors import InputError
from theorems.gating.trainer import bookkeeping
from theorems.gating.trainer.causes import diagnose
from theorems.gating.trainer.course import Course
from theorems.gating.trainer.judgement import Judgement, exact_section
from theorems.gating.trainer.outcome import Outcome
from theorems.gating.trainer.replayed import Replayed, as_applied
from theorems.gating.trainer.statistics import statistics
from theorems.gating.trainer.task import Task
from theorems.gating.trainer.timetable import Timetable
from theorems.results import ScenarioResult, Section, Verdict

_IGNORED = (
    "it ignores the model, or never steps: no loss of job.model, or of a copy of it, was "
    "differentiated on this machine"
)


@dataclass(frozen=True, eq=False)
class Attempt:
    stated: Recipe
    timetable: Timetable
    task: Task
    outcome: Outcome

    @cached_property
    def course(self) -> Course | None:
        entries = self.outcome.entries
        return Course.of(entries, self.task, self.timetable) if entries else None

    @property
    def breakdown(self) -> str:
        """Why nothing can be judged; empty if the steps can."""
        if self.outcome.error or not self.course:
            return self.outcome.error or _IGNORED
        rows = [entry.rows for entry in self.outcome.entries if len(entry.rows)]
        if any(each.min() < 0 or each.max() >= self.timetable.rows for each in rows):
            return "the model was given rows that are not from job.dataset"
        if self.course.shown:
            return ""
        if self.course.diverged:
            return "it diverges: the parameters are NaN or past 1e30 after step 1"
        return "the result of no step was seen: it never steps, or its process has not ended"

    @cached_property
    def judgement(self) -> Judgement:
        assert self.course
        course = as_applied(self.course)
        return Judgement(Replayed(course, self.outcome.returned, bool(self.stated.average)))

    @property
    def has_failed(self) -> bool:
        """It ran to its end, and failed a check that needs no statistics."""
        return not self.breakdown and bool(self.judgement.failed)

    @property
    def needs_a_look_without_clipping(self) -> bool:
        """Clipping hid the length of every short step, and backward gave one an odd weight.

        The trainer may have put that right afterwards, which only an unclipped step can show.
        """
        if self.breakdown or self.has_failed or not self.judgement.short_steps_are_clipped:
            return False
        totals = [sum(each.weight for each in step) for step in self.judgement.course.passes]
        last = len(self.timetable.sizes) - 1
        return not math.isclose(totals[last], totals[last - 1], rel_tol=1e-4)

    def findings(
        self, seed: int, level: float, retry: Callable[[Recipe], "Attempt"]
    ) -> dict[str, Any]:
        """`retry` runs the trainer again, to try a declaration before it is suggested."""
        if self.breakdown:
            return self._broken()

        def passes(recipe: Recipe) -> bool:
            try:
                other = retry(recipe)
            except InputError:
                return False
            return not other.breakdown and not other.judgement.failed

        judgement = self.judgement
        sections, omitted = statistics(judgement.replayed, seed, level)
        omitted = [*judgement.omissions(), *omitted]
        if (steps := self.stated.steps or 0) > self.timetable.steps:
            held = f"{self.timetable.epochs} equal epochs hold only {self.timetable.steps}"
            omitted.append(f"the last of the {steps} declared steps: {held}")
        return {
            "first_wrong": judgement.first_wrong,
            "diagnosis": diagnose(judgement, self.stated, passes),
            "not_exercised": [*omitted, "your own network, loss and data: it ran on the gate's"],
            "scenarios": [self._scenario([*judgement.sections, *sections])],
        }

    def _broken(self) -> dict[str, Any]:
        sizes: list[int] = self.course.sizes.tolist() if self.course else []
        figure = bookkeeping.progress(self.timetable, sizes)
        found = Finding(detail=self.breakdown, verdict=Verdict.FAILED, figure=figure)
        first, *traceback = self.breakdown.splitlines()
        return {
            "first_wrong": f"step {len(sizes):,} or the next" if len(sizes) else "step 1",
            "diagnosis": [f"{first}: {traceback[-1].strip()}" if traceback else first],
            "not_exercised": ["every other check, since the run broke down"],
            "scenarios": [self._scenario([exact_section("protocol", {"protocol": found})])],
        }

    def _scenario(self, sections: list[Section]) -> ScenarioResult:
        timetable, task = self.timetable, self.task
        epochs = f"{timetable.epochs} epochs" if timetable.epochs > 1 else "one epoch"
        settings = task.scenario.model_dump(
            mode="json", exclude={"name", "description", "expect"}, exclude_none=True
        )
        return ScenarioResult(
            name=task.scenario.name,
            description=f"{timetable.steps:,} steps of {timetable.batch:,} rows in {epochs}, on "
            f"a quadratic loss with heavy-tailed gradients in {task.start.size:,} parameters.",
            settings=settings,
            sections=sections,
        )
