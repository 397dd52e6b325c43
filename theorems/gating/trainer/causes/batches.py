"""Wrong rows, batches and numbers of steps, which the model saw for itself."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from theorems.arrays import Integers
from theorems.gating.trainer.bookkeeping import first_difference, repeats
from theorems.gating.trainer.course import Course

_CHANCE = 5  # standard deviations within which a count of repeats looks like independent draws
_MOST_VARIANCE = 0.11  # of the number of distinct rows, for each row in the dataset


def explain_batches(course: Course) -> str | None:
    if dropped := _short_batches_dropped(course):
        return dropped
    return "; ".join([*_repeats(course), *_sizes(course), *_skipped(course)]) or None


def only_redoes_work(course: Course) -> bool:
    """The rows are right without the last steps before a resume, which a crash may have lost."""
    extra = len(course.passes) - course.timetable.steps
    for step in course.resumes:
        if 0 < extra < step:
            rest = replace(
                course, passes=course.passes[: step - 1 - extra] + course.passes[step - 1 :]
            )
            if np.array_equal(rest.sizes, course.timetable.batches) and not repeats(rest).any():
                return True
    return False


def _skipped(course: Course) -> Iterator[str]:
    timetable, rows = course.timetable, np.concatenate(course.rows)
    missing = timetable.batches.sum() - len(rows)
    is_left_out = np.sum(rows == course.task.costly_row) < timetable.epochs
    if 0 < missing <= timetable.batch * timetable.epochs and is_left_out:
        yield "the one row with a large loss is left out, so look for a rule that skips such losses"


def _short_batches_dropped(course: Course) -> str | None:
    timetable = course.timetable
    *full, short = timetable.sizes
    if short == timetable.batch or course.sizes.tolist() != full * timetable.epochs:
        return None
    epochs = np.concatenate(course.rows).reshape(timetable.epochs, -1)
    if not np.diff(np.sort(epochs)).all():
        return None
    return (
        f"the {short} rows left at the end of each epoch are dropped: they are never "
        f"differentiated, so it takes {len(course.sizes)} of the {timetable.steps} steps"
    )


def _sizes(course: Course) -> Iterator[str]:
    timetable, sizes = course.timetable, course.sizes
    taken, due, batch = len(sizes), timetable.steps, timetable.batch
    if (step := first_difference(timetable.batches, sizes)) is None:
        if taken != due:
            what = "it stops early" if taken < due else "it takes too many steps"
            yield f"{what}: the run ends after step {taken:,}, not {due:,}"
        return
    used, wanted = int(sizes[step - 1]), int(timetable.batches[step - 1])
    if step == 1:
        text = f"the effective batch is {used:,} rows, not the declared {batch:,}"
        if course.ranks > 1 and used == course.ranks * batch:
            text += f": each of the {course.ranks} ranks takes a whole batch"
        elif used < batch and course.micro_batches.max() == 1:
            text += ": it steps after every backward pass"
        yield text
    elif wanted < batch and wanted < used and not repeats(course).any() and taken > step:
        yield (
            f"the rows left at the end of an epoch get no step of their own: step {step} takes "
            f"them with {used - wanted:,} of the next epoch's"
        )
    else:
        yield f"the effective batch of step {step} is {used:,} rows, not the declared {wanted:,}"


def _repeats(course: Course) -> Iterator[str]:
    again, size = repeats(course), course.timetable.rows
    if not again.any():
        return
    step, rows = int(again.astype(bool).argmax()) + 1, np.concatenate(course.rows)
    first_epoch = rows[:size]
    unused = size - len(np.unique(first_epoch))
    by_rank: dict[int, list[int]] = defaultdict(list)
    for entry in (entry for passes in course.passes for entry in passes):
        by_rank[entry.rank] += entry.rows.tolist()
    shards = [each[: size // len(by_rank)] for each in by_rank.values()]
    distinct = all(len(set(each)) == len(each) for each in shards)
    if len(shards) > 1 and all(set(each) == set(shards[0]) for each in shards):
        yield f"every rank reads the same shard, so each row is used {len(shards)} times"
    elif len(shards) > 1 and distinct and unused:
        yield f"the ranks' shards overlap: {unused:,} rows are used twice in the first epoch"
    elif resume := next((k for k in course.resumes if _afresh_from(course, k)), None):
        yield (
            f"the loader's place is lost at the resume before step {resume}: "
            "rows from earlier in the epoch are used again"
        )
    elif _starts_over(course, step):
        yield f"the loader loses its place at step {step}, and starts over on rows already used"
    elif _look_independent(first_epoch, size):
        yield (
            f"rows are sampled with replacement: {unused:,} of {size:,} are not used in the first "
            "epoch, and others are used several times"
        )
    else:
        yield f"rows are used again within an epoch, {again.sum():,} times from step {step} on"


def _afresh_from(course: Course, step: int) -> bool:
    """No row is repeated before this step, nor among the rest of its epoch's."""
    left = -(step - 1) % len(course.timetable.sizes)
    if not left or repeats(course)[: step - 1].any():
        return False
    later = np.concatenate(course.rows[step - 1 :][:left])
    return bool(len(np.unique(later)) == len(later) and repeats(course)[step - 1 :][:left].any())


def _starts_over(course: Course, step: int) -> bool:
    """Two steps running have the rows of two earlier ones, and in the same order."""
    later = [rows.tolist() for rows in course.rows[step - 1 : step + 1]]
    earlier = [rows.tolist() for rows in course.rows[: step - 1]]
    return any(earlier[k : k + 2] == later for k in range(len(earlier) - 1))


def _look_independent(rows: Integers, size: int) -> bool:
    """Each part of the epoch, and the whole, has as many distinct rows as independent draws give.

    A loader that starts over, or that doubles its batches, repeats as often but not as evenly.
    """
    parts = [rows, *np.array_split(rows, 2), rows[: len(rows) // 4]]
    for part in parts:
        expected = len(part) - size * (1 - (1 - 1 / size) ** len(part))
        again = len(part) - len(np.unique(part))
        # The count of repeats varies less than a Poisson count does.
        if abs(again - expected) > _CHANCE * np.sqrt(min(expected, size * _MOST_VARIANCE)) + 1:
            return False
    return bool(np.bincount(rows).max() > 2)
