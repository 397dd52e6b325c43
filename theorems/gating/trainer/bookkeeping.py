"""Checks that only count: the steps, the rows in each, the tensors that move, and the ranks."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from theorems.arrays import Floats, Integers
from theorems.checks.figures import series
from theorems.checks.judging import Finding
from theorems.gating.trainer.course import Course
from theorems.gating.trainer.timetable import Timetable
from theorems.results import Axis, Figure, Verdict

_DRAWN = 200  # points in a figure


def _verdict(right: object) -> Verdict:
    return Verdict.PASSED if right else Verdict.FAILED


def _by_step(
    title: str, caption: str, label: str, due: ArrayLike, seen: ArrayLike
) -> Callable[[float], Figure]:
    def figure(_: float) -> Figure:
        wanted, found = np.asarray(due), np.asarray(seen)
        wrong = first_difference(wanted, found) or 1

        def thinned(values: Floats) -> tuple[Integers, Floats]:
            steps = np.arange(1, len(values) + 1)
            kept = np.isin(steps, [wrong, len(values)]) | (steps % -(-len(steps) // _DRAWN) == 0)
            return steps[kept], values[kept]

        lines = [series("declared", "predicted", *thinned(wanted))]
        lines += [series("observed", "observed", *thinned(found))] if len(found) else []
        return Figure(
            title=title, caption=caption, x=Axis(label="step"), y=Axis(label=label), series=lines
        )

    return figure


def first_difference(due: ArrayLike, seen: ArrayLike) -> int | None:
    """The first step at which these differ, among those that both have."""
    pairs = zip(np.asarray(due).tolist(), np.asarray(seen).tolist(), strict=False)
    return next((step for step, (a, b) in enumerate(pairs, start=1) if a != b), None)


def progress(timetable: Timetable, sizes: ArrayLike) -> Callable[[float], Figure]:
    caption = "The rows that were differentiated. The two curves should end at the same point."
    return _by_step(
        "Progress of the run", caption, "rows so far", timetable.batches.cumsum(), np.cumsum(sizes)
    )


def steps_taken(course: Course) -> Finding:
    due = course.timetable.steps
    taken = len(course.passes) if course.has_moved else 0
    detail = "" if taken == due else "it stops early" if taken < due else "it takes too many"
    detail = detail if taken else "it never steps"
    figure = progress(course.timetable, course.sizes[:taken])
    return Finding("steps", due, taken, None, detail, _verdict(taken == due), figure=figure)


def effective_batch(course: Course) -> Finding:
    due, seen = course.timetable.batches, course.sizes
    wrong = first_difference(due, seen)
    caption = "The rows behind each optimiser step, over all micro-batches and ranks."
    return Finding(
        f"rows in step {wrong}" if wrong else "rows in a full step",
        due[(wrong or 1) - 1],
        seen[(wrong or 1) - 1],
        verdict=_verdict(not wrong),
        figure=_by_step("Effective batch", caption, "rows", due, seen),
    )


def repeats(course: Course) -> Integers:
    """By step, the rows that had already been used in the same epoch.

    An epoch ends once it has had as many rows as the dataset holds.
    """
    rows, size = np.concatenate(course.rows), course.timetable.rows
    firsts = np.unique(np.arange(len(rows)) // size * size + rows, return_index=True)[1]
    again = np.isin(np.arange(len(rows)), firsts, invert=True)
    return np.add.reduceat(again.astype(int), course.sizes.cumsum() - course.sizes)


def rows_once(course: Course) -> Finding:
    timetable, again = course.timetable, repeats(course)
    uses = np.bincount(np.concatenate(course.rows), minlength=timetable.rows)
    fewer, more = np.sum(uses < timetable.epochs), np.sum(uses > timetable.epochs)
    faults = {
        f"{fewer:,} are used too seldom": fewer,
        f"{more:,} are used too often": more,
        f"step {again.astype(bool).argmax() + 1} is the first to use one again": again.any(),
    }
    detail = ", ".join(text for text, found in faults.items() if found)
    caption = "Each use of a row counts once in an epoch, so a repeat adds nothing."
    seen = np.cumsum(course.sizes - again)
    figure = _by_step("Use of the rows", caption, "rows so far", timetable.batches.cumsum(), seen)
    right, quantity = int(timetable.rows - fewer - more), "rows used once an epoch"
    return Finding(
        quantity, timetable.rows, right, None, detail, _verdict(not detail), figure=figure
    )


def unmoved(course: Course) -> list[str]:
    """The tensors that never change, on some rank."""
    return [
        name
        for name, part in course.task.tensors.items()
        if not all(np.ptp(path[:, part], axis=0).any() for path in course.paths.values())
    ]


def tensors_move(course: Course) -> Finding:
    tensors, still = course.task.tensors, unmoved(course)

    def figure(_: float) -> Figure:
        moves = np.diff(course.path, axis=0) != 0
        counts = [moves[:, part].any(axis=1).sum() for part in tensors.values()]
        places = np.arange(len(tensors))
        return Figure(
            title="Steps that move each tensor",
            caption="Every step whose learning rate is not 0 should move every tensor.",
            x=Axis(label="tensor", ticks=list(tensors)),
            y=Axis(label="steps"),
            series=[
                series("declared", "predicted", places, np.count_nonzero(course.rates)),
                series("observed", "observed", places, counts),
            ],
        )

    detail = f"never moved: {', '.join(still)}" if still else ""
    moving = len(tensors) - len(still)
    return Finding(
        "tensors", len(tensors), moving, None, detail, _verdict(not still), figure=figure
    )


def rank_gaps(course: Course, allowance: Floats) -> Floats:
    """For θ_0, θ_1, … and each entry: how far apart the ranks are, over what rounding allows.

    Ranks may sum in different orders, so each step may part them by the allowances of both.
    """
    shown = min(map(len, course.paths.values()))
    allowed = 2 * np.vstack([np.zeros(course.path.shape[1]), allowance]).cumsum(axis=0)
    gaps = np.ptp([path[:shown] for path in course.paths.values()], axis=0)[: len(allowed)]
    return np.asarray(gaps / np.maximum(allowed[:shown], np.finfo(np.float32).tiny))


def ranks_agree(course: Course, gaps: Floats) -> Finding:
    due, peaks = course.timetable.ranks or course.ranks, gaps.max(axis=1)
    if len(course.paths) != due:
        figure = progress(course.timetable, course.sizes)
        return Finding("ranks", due, len(course.paths), verdict=Verdict.FAILED, figure=figure)
    apart = np.flatnonzero(peaks > 1)
    detail = f"they first differ after step {apart[0]}" if apart.size else f"{due} ranks"
    caption = "The largest gap between the ranks' parameters, over what rounding can explain."
    return Finding(
        "largest gap over its rounding allowance",
        observed=float(peaks[apart[0]] if apart.size else peaks.max()),
        detail=detail,
        verdict=_verdict(not apart.size),
        figure=_by_step("Agreement of the ranks", caption, "gap", 0 * peaks[1:], peaks[1:]),
    )
