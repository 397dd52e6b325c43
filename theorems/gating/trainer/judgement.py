"""Weighs one run of a trainer, and says what was not judged."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from theorems.algorithm.recipe import Recipe
from theorems.arrays import Booleans, Floats
from theorems.checks.judging import Finding, Probe, judge, section
from theorems.gating.evidence.kind import hidden_by_rounding
from theorems.gating.idle import unseen_by_replay
from theorems.gating.trainer import bookkeeping
from theorems.gating.trainer.course import Course
from theorems.gating.trainer.replayed import Replayed
from theorems.gating.trainer.task import LARGE_LOSS
from theorems.results import Section, Verdict

_STATEMENTS = {
    "protocol": "The trainer must run to its end, on the model that it was handed.",
    "batches": "The run must take the declared steps, each on the declared number of rows, and use "
    "every row once in each epoch.",
    "parameters": "Every tensor must move, and all ranks must hold the same parameters.",
    "replay": "Each step is recomputed from the trainer's own previous parameters and the rows "
    "that it used, and the average from its own iterates, to float32 rounding.",
}


def exact_section(name: str, findings: dict[str, Finding]) -> Section:
    """Of checks that need no statistics."""
    probes: list[Probe[Finding]] = [
        Probe(title, lambda _, found=found: found, quiet=title != "replay")  # type: ignore[misc]
        for title, found in findings.items()
    ]
    judged = judge(probes, lambda _: Finding(), level=0.5)  # no p-value meets this level
    return section(judged, name=name, title=name.capitalize(), statement=_STATEMENTS[name])


@dataclass(frozen=True, eq=False)
class Judgement:
    replayed: Replayed

    @property
    def course(self) -> Course:
        return self.replayed.course

    @cached_property
    def rank_gaps(self) -> Floats:
        return bookkeeping.rank_gaps(self.course, self.replayed.whole.allowance[:, 0])

    @property
    def has_ranks(self) -> bool:
        return max(self.course.ranks, self.course.timetable.ranks or 1) > 1

    @cached_property
    def sections(self) -> list[Section]:
        course = self.course
        batches = {
            "steps": bookkeeping.steps_taken(course),
            "effective batch": bookkeeping.effective_batch(course),
            "rows": bookkeeping.rows_once(course),
        }
        if course.diverged:  # later steps cannot be told apart
            figure = bookkeeping.progress(course.timetable, course.sizes)
            detail = (
                f"it diverges: the parameters are NaN or past 1e30 after step {course.shown + 1}"
            )
            batches = {"steps": Finding(detail=detail, verdict=Verdict.FAILED, figure=figure)}
        parameters = {"tensors move": bookkeeping.tensors_move(course)}
        if self.has_ranks:
            parameters["ranks agree"] = bookkeeping.ranks_agree(course, self.rank_gaps)
        parts = {"batches": batches, "parameters": parameters, "replay": dict(self._replays())}
        return [exact_section(*each) for each in parts.items()]

    def _replays(self) -> Iterator[tuple[str, Finding]]:
        replayed, course = self.replayed, self.course
        yield "replay", replayed.finding(replayed.steps)
        if replayed.average is not None:
            yield "averaging", replayed.finding(replayed.average)
        elif replayed.reloaded:
            detail = (
                f"the model was left with the parameters of step {replayed.reloaded}, which hides "
                "the last step; leave that reload out, and it can be judged"
            )
            yield "last step", Finding(detail=detail, verdict=Verdict.INCONCLUSIVE)
        if replayed.handed_back is None and replayed.average_is_declared:
            detail = (
                "the recipe declares an average, but none was returned; return the averaged model "
                "from the trainer, or take the average out of the recipe"
            )
            yield "averaging", Finding(detail=detail, verdict=Verdict.INCONCLUSIVE)
        if min(map(len, course.paths.values())) <= len(course.passes) and not course.diverged:
            detail = "its result was not seen; let the ranks' processes end, with whole parameters"
            yield "last step", Finding(detail=detail, verdict=Verdict.INCONCLUSIVE)

    @cached_property
    def failed(self) -> set[str]:
        """The names of the checks that did."""
        return {
            c.name for each in self.sections for c in each.checks if c.verdict is Verdict.FAILED
        }

    @property
    def first_wrong(self) -> str:
        course, replayed = self.course, self.replayed
        taken, due = len(course.passes), course.timetable.steps
        steps = [
            replayed.steps.first_wrong,
            bookkeeping.first_difference(course.timetable.batches, course.sizes),
            *np.flatnonzero(bookkeeping.repeats(course)) + 1,
            *np.flatnonzero(self.rank_gaps.max(axis=1) > 1),
            course.shown + 1 if course.diverged else min(taken, due) + 1 if taken != due else None,
        ]
        if found := [step for step in steps if step is not None]:
            return f"step {min(found):,}" if min(found) else "the parameters before step 1"
        return f"the average after step {course.shown:,}" if "averaging" in self.failed else ""

    def omissions(self) -> Iterator[str]:
        course, replayed, timetable = self.course, self.replayed, self.course.timetable
        if (hidden := replayed.steps.unresolved).size:
            yield f"replay at some steps: {hidden_by_rounding(hidden.tolist())}"
        if replayed.handed_back is None and replayed.returned:
            yield "averaging: what was returned holds only iterates, and no average is declared"
        elif replayed.handed_back is None:
            yield "averaging: no averaged model was returned"
        elif replayed.average is None:
            yield "averaging: the average's steps were not all seen"
        if course.redone:
            yield f"the first attempt at {course.redone:,} rows that were trained on again"
        if course.unapplied:
            yield f"extra backward passes on {course.unapplied:,} rows, which no step needed"
        yield from self._clipping()
        if not self.failed:
            update = course.task.scenario.update
            yield from unseen_by_replay(Recipe(update=update), [replayed.trace])
        unmet = {
            "accumulation: each step was one backward pass": course.micro_batches.max() == 1,
            "several epochs (epochs=)": timetable.epochs == 1,
            "shuffling: each epoch took the rows in the same order": self._repeats_its_order,
            "a short last batch": timetable.sizes[-1] == timetable.batch,
            "rows with unequal numbers of tokens (uneven_rows=)": course.task.tokens.max() == 1,
            f"losses far above {LARGE_LOSS}": True,
            "several ranks": not self.has_ranks,
            "resuming into a fresh model": not course.resumes,
        }
        if missing := [what for what, absent in unmet.items() if absent]:
            yield "; ".join(missing)

    @property
    def _repeats_its_order(self) -> bool:
        steps, rows = len(self.course.timetable.sizes), self.course.rows
        return len(rows) > steps and all(map(np.array_equal, rows, rows[steps:]))

    @cached_property
    def _clipped(self) -> Booleans:
        """By step: the declared clipping acts."""
        means = np.concatenate([each.mean for each in self.course.gradients])
        return np.asarray((self.course.task.scenario.update.clip(means) != means).any(axis=1))

    @property
    def short_steps_are_clipped(self) -> bool:
        """By norm, which leaves no trace of how their loss was divided."""
        course = self.course
        short = self._clipped[course.sizes < course.timetable.batch]
        return bool(course.task.scenario.update.clip_norm and short.size and short.all())

    def _clipping(self) -> Iterator[str]:
        update = self.course.task.scenario.update
        if (update.clip_norm or update.clip_value) and not self._clipped.any():
            yield "clipping: no gradient reached the limit"
        if update.clip_norm and self._clipped.all():
            yield "the length of the gradient: every step was clipped"
        elif self.short_steps_are_clipped:
            yield "the length of a short batch's gradient: each was clipped"
