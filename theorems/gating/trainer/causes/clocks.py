"""Schedules and optimisers that keep time by something other than the step."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from theorems.gating.diagnosis import Explanation, Steps
from theorems.gating.trainer.causes.models import as_steps
from theorems.gating.trainer.course import Course


def schedules(course: Course, run: Steps) -> Iterator[Explanation]:
    counts, steps, ranks = course.micro_batches[: course.shown], run.numbers, course.ranks
    done, most = counts.cumsum(), counts.max()
    clocks = []
    if most > 1:
        also = f" or once for each of the {ranks} ranks" if np.all(counts == ranks) else ""
        text = f"the schedule advances at every micro-batch{also}, {most} times a step"
        clocks += [(text, done), (text, done - counts + 1), (text, done + 1)]
    if ranks > 1:
        text = f"the schedule advances once for each of the {ranks} ranks, at every step"
        clocks.append((text, ranks * (steps - 1) + 1))
    if course.timetable.epochs > 1:
        epoch = (steps - 1) // len(course.timetable.sizes) + 1
        clocks.append(("the schedule advances once an epoch, not at every step", epoch))
    for text, clock in clocks:
        yield Explanation(text, [run.but(rates=run.schedule.at(clock))])
    text = "the schedule is one step late: step 1 has the rate 0, and step i that of step i−1"
    yield Explanation(text, [run.but(rates=np.append(0, run.rates[:-1]))])


def resumes(course: Course, run: Steps) -> Iterator[Explanation]:
    """What a resume failed to restore."""
    steps = [step for step in course.resumes if step <= course.shown]
    if not steps:
        return
    begun = np.maximum.accumulate(np.where(np.isin(run.numbers, steps), run.numbers, 1))
    rates, at = run.rates[run.numbers - begun], f"at the resume before step {steps[0]}"
    state, schedule = "the optimiser's state is lost", "the learning-rate schedule restarts"
    yield Explanation(f"{schedule} {at}", [run.but(rates=rates)])
    # With its state lost, each stretch between resumes is a run of its own.
    for text, used in (
        (state, run.rates),
        (state, np.where(begun == run.numbers, run.rates[0], run.rates)),  # the rate is part of it
        (f"{state} and {schedule}", rates),
    ):
        model = [
            as_steps(course, course.path[low : high + 1], course.gradients[low:high]).but(
                rates=used[low:high]
            )
            for low, high in pairwise([0, *(step - 1 for step in steps), course.shown])
        ]
        yield Explanation(f"{text} {at}", model)
