"""Wrong weights on the passes of a step.

A factor on the whole gradient can look just like another learning rate, or another ε. It is laid to
the loss only if backward was seen to carry it.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from theorems.arrays import Floats, Integers
from theorems.gating.diagnosis import Explanation
from theorems.gating.trainer.bookkeeping import first_difference
from theorems.gating.trainer.causes.models import as_steps, reweighted
from theorems.gating.trainer.course import Course, weighted

_SAME = 1e-5  # weights this near differ by float32 rounding
_LISTED = 6


def _alike(one: Sequence[Floats], other: Sequence[Floats]) -> bool:
    return bool(np.allclose(np.concatenate(one), np.concatenate(other), rtol=_SAME, atol=0))


def _times(weights: Sequence[Floats], factors: Floats | Integers) -> list[Floats]:
    return [each * factor for each, factor in zip(weights, factors, strict=True)]


def _equal(course: Course) -> list[Floats]:
    return [np.full(len(step), 1 / len(step)) for step in course.passes]


def weights(course: Course) -> Iterator[Explanation]:
    """The most specific first."""
    kinds = (_leaks, _uneven, _divisors, _scales, _seen)
    for text, model in (each for kind in kinds for each in kind(course)):
        if not _alike(model, course.shares):
            yield Explanation(text, [reweighted(course, model)])


def _leaks(course: Course) -> Iterator[tuple[str, list[Floats]]]:
    if course.lean and (step := first_difference(course.timetable.batches, course.sizes)):
        text = f"the gradient of an extra backward pass, as for evaluation, leaks into step {step}"
        yield text, course.carried


def _uneven(course: Course) -> Iterator[tuple[str, list[Floats]]]:
    """Weights that differ from pass to pass, or from step to step, as no rate could."""
    unit = "tokens" if course.task.tokens.max() > 1 else "rows"
    counts, most = course.micro_batches, course.micro_batches.max()
    parts = "micro-batches" if most > 1 else "ranks"
    unequal = f"with unequal numbers of {unit} are weighted equally: the loss is a mean of means"
    yield f"{parts} {unequal}", _equal(course)
    by_rank = []
    for step, tokens in zip(course.passes, course.tokens, strict=True):
        ranks = np.array([each.rank for each in step])
        by_rank.append(tokens / np.bincount(ranks, tokens)[ranks] / course.ranks)
    yield f"ranks {unequal}", by_rank
    short = "the short last step of an epoch is divided by the full"
    text = f"{short} accumulation count, {most}, though it has fewer micro-batches"
    yield text, _times(course.shares, counts / most)
    yield f"{text}; {parts} {unequal}", _times(_equal(course), counts / most)
    yield f"{short} batch size", _times(course.shares, course.sizes / course.timetable.batch)
    if most == 1:
        return
    lasts = []
    for step in course.passes:
        final = {each.rank: k for k, each in enumerate(step)}
        lasts.append(np.isin(np.arange(len(step)), list(final.values())))
    wiped = "only the last micro-batch of a step counts: gradients are zeroed during accumulation"
    for base in (course.shares, course.carried, _times(course.shares, counts)):
        yield wiped, [each * last for each, last in zip(base, lasts, strict=True)]


def _divisors(course: Course) -> Iterator[tuple[str, list[Floats]]]:
    counts, ranks = course.micro_batches, course.ranks
    if course.sizes.max() > course.sizes[0]:  # a swollen step's passes are no accumulation count
        return
    count, every = f"the accumulation count, {counts.max()}", np.ones(len(counts))
    totals = np.array([tokens.sum() for tokens in course.tokens])
    for base in (course.shares, _equal(course)):
        for text, factors in (
            (f"the loss is not divided by {count}: micro-batches are summed", counts),
            (f"the loss is divided twice by {count}", 1 / counts),
            (f"the loss is divided twice by {count}", 1 / counts.max() * every),
            (f"the loss is divided twice by {count}", counts / counts.max() ** 2),
            (f"the loss is divided by the {ranks} ranks, which are averaged anyway", every / ranks),
            (f"the loss is multiplied by the {ranks} ranks", every * ranks),
            ("the loss is summed over the batch, not averaged", course.sizes),
            ("the loss is summed over the tokens, not averaged", totals),
        ):
            if _alike(model := _times(base, factors), course.carried):
                yield text, model


def loss_scales(course: Course) -> Iterator[Floats]:
    """What each step's loss may have been scaled by; the mean may also be taken after backward."""
    totals = np.array([each.sum() for each in course.carried])
    for scales in (totals, totals / course.micro_batches):
        if scales[0] > 1 + _SAME and _is_steady(scales):
            yield scales


def _is_steady(scales: Floats) -> bool:
    """A loss scale stays put for a while, or changes by a power of 2."""
    changes = np.log2(scales[1:] / scales[:-1])
    return bool(np.mean(np.abs(changes - changes.round()) < _SAME) > 0.5) if changes.size else True


def _scales(course: Course) -> Iterator[tuple[str, list[Floats]]]:
    for scales in loss_scales(course):
        scale = f"{scales[0]:.6g}"
        text = f"the loss scale, {scale}, is divided out twice"
        yield text, _times(course.shares, 1 / scales)
        text = f"the loss is scaled by {scale} for backward, and the gradient is never unscaled"
        yield text, _times(course.shares, scales)


def _seen(course: Course) -> Iterator[tuple[str, list[Floats]]]:
    """Whatever weights backward carried: as they were, or with a loss scale taken out."""
    seen = course.carried
    totals = np.array([each.sum() for each in seen])
    for model in (seen, _times(seen, 1 / totals), [each / totals[0] for each in seen]):
        pairs = enumerate(zip(model, course.shares, strict=True), start=1)
        for step, (used, due) in pairs:
            if not _alike([used], [due]):
                given, wanted = (
                    ", ".join(f"{x:.4g}" for x in each[:_LISTED]) + ", …" * (len(each) > _LISTED)
                    for each in (used, due)
                )
                yield f"the losses of step {step} are weighted {given}, not {wanted}", model
                break


def lookalikes(course: Course) -> Iterator[Explanation]:
    """Factors that may have been applied after backward, where the model cannot see them."""
    for name, count in (
        ("the accumulation count", int(course.micro_batches.max())),
        ("the number of ranks", course.ranks),
    ):
        for how, factor in (("dividing twice", 1 / count), ("not dividing", count)):
            if count > 1:
                model = reweighted(course, (factor * each for each in course.shares))
                yield Explanation(f"{how} by {name}, {count}, gives these steps", [model])


def leftovers(course: Course) -> Iterator[Explanation]:
    """Passes that were differentiated, and got no step."""
    idle = np.flatnonzero(course.is_idle)
    if not idle.size or len(idle) == course.shown:
        return
    kept = np.flatnonzero(~course.is_idle)
    path = course.path[np.append(0, kept + 1)]
    which = "the micro-batches left at the end of an epoch"
    if not at_epoch_ends(course):
        which = f"the rows of step {idle[0] + 1}" + f", and of {len(idle) - 1} more," * (
            len(idle) > 1
        )
    text = f"{which} are thrown away: they are differentiated, but get no step"
    models = [(text, course.gradients)]
    for base in (course.carried, _times(course.shares, course.sizes / course.timetable.batch)):
        carried = [weighted(*each) for each in zip(course.parts, base, strict=True)]
        for k in idle[idle + 1 < len(carried)]:
            carried[k + 1] = weighted(carried[k : k + 2], np.ones(2))
        text = f"{which} get no step of their own: their gradients are added to the next step's"
        models.append((text, carried))
    for text, gradients in models:
        run = as_steps(course, path, [gradients[k] for k in kept])
        for rates in (run.rates, course.rates[kept]):  # the schedule may have moved on regardless
            yield Explanation(text, [run.but(rates=rates)])


def at_epoch_ends(course: Course) -> bool:
    """Every step that did nothing is the last of an epoch."""
    steps = np.flatnonzero(course.is_idle) + 1
    return course.timetable.epochs > 1 and not np.any(steps % len(course.timetable.sizes))
