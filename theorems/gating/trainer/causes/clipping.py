"""The declared clipping, done at the wrong moment or to the wrong thing."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate

import numpy as np

from theorems.algorithm.update import Update
from theorems.arrays import Floats
from theorems.gating.diagnosis import Explanation, Steps, wording
from theorems.gating.diagnosis.opening import Opening, positive_fit
from theorems.gating.shadow import EPSILON, Gradient
from theorems.gating.trainer.causes.accumulation import loss_scales
from theorems.gating.trainer.causes.models import as_steps
from theorems.gating.trainer.course import Course, weighted

_TORCH_NORM_GUARD = 1e-6  # clip_grad_norm_ adds this to the norm that it divides by
_NORM_ROUNDINGS = 32
_GUESSES = 2.0 ** np.arange(-8, 20)  # times the declared limit, or 1


def clipped(update: Update, gradient: Gradient, tensors: Sequence[slice] = ()) -> Gradient:
    """As a whole, or each of these tensors alone."""
    mean = np.hstack([update.clip(gradient.mean[:, part]) for part in tensors or [slice(None)]])
    if not update.clip_norm:
        return gradient._replace(mean=mean)
    factors = np.divide(mean, gradient.mean, out=np.ones_like(mean), where=gradient.mean != 0)
    guard = _TORCH_NORM_GUARD / update.clip_norm / EPSILON
    return Gradient(mean, gradient.sizes * factors, gradient.terms + guard + _NORM_ROUNDINGS)


def _total(parts: Sequence[Gradient]) -> Gradient:
    return weighted(parts, np.ones(len(parts)))


def _scaled(gradient: Gradient, factor: float) -> Gradient:
    return weighted([gradient], np.array([factor]))


def _micro_batches(course: Course, step: int) -> tuple[list[Gradient], Floats]:
    """The gradient of each micro-batch over all ranks, and its share."""
    ranks = [each.rank for each in course.passes[step]]
    turns = np.array([ranks[:k].count(rank) for k, rank in enumerate(ranks)])
    shares = np.bincount(turns, course.shares[step]).astype(float)
    own = (course.shares[step] * (turns == turn) / share for turn, share in enumerate(shares))
    return [weighted(course.parts[step], each) for each in own], shares


def _models(course: Course, update: Update) -> Iterator[tuple[str, list[Gradient]]]:
    def add_and_clip(total: Gradient, part: Gradient) -> Gradient:
        return clipped(update, _total([total, part]))

    tensors = list(course.task.tensors.values())
    text = "gradients are clipped tensor by tensor, not by the norm of them all"
    yield text, [clipped(update, each, tensors) for each in course.gradients]
    first, *later = course.gradients
    text = "gradients accumulate: they are never zeroed between steps"
    yield text, list(accumulate(later, add_and_clip, initial=clipped(update, first)))
    for scales in loss_scales(course):
        text = f"gradients are clipped while still scaled by {scales[0]:.6g}: unscale them first"
        pairs = zip(course.gradients, scales, strict=True)
        yield text, [_scaled(clipped(update, _scaled(g, s)), 1 / s) for g, s in pairs]
    if course.micro_batches.max() > 1:
        text = "gradients are clipped at each micro-batch, not once before the step"
        steps = [_micro_batches(course, k) for k in range(len(course.passes))]
        shared = [list(map(_scaled, parts, shares)) for parts, shares in steps]
        yield text, [reduce(add_and_clip, each, _scaled(each[0], 0)) for each in shared]
        yield text, [_total([clipped(update, part) for part in each]) for each in shared]
        yield text, [weighted([clipped(update, g) for g in parts], w) for parts, w in steps]
    if course.ranks > 1:
        text = "each rank clips its own gradient, before the ranks are averaged"
        by_step = zip(course.parts, course.shares, strict=True)
        yield text, [weighted([clipped(update, g) for g in parts], w) for parts, w in by_step]


def misplaced(course: Course) -> Iterator[Explanation]:
    update = course.task.scenario.update
    if update.clip_norm or update.clip_value:
        unclipped = update.replace(clip_norm=None, clip_value=None)
        for text, gradients in _models(course, update):
            yield Explanation(
                text, [as_steps(course, course.path, gradients).but(update=unclipped)]
            )


def other_limit(run: Steps) -> Iterator[Explanation]:
    """The limit is fitted alone first: under Adam, one that always acts trades off against ε."""
    if (opening := Opening.of([run])) is None:
        return
    way = "clip_value" if run.update.clip_value else "clip_norm"
    stated = getattr(run.update, way)

    def errors(limit: float) -> Floats:
        return opening.errors(run.update.model_copy(update={way: limit}))

    if (found := positive_fit(errors, (stated or 1) * _GUESSES)) is None:
        return
    update = run.update.replace(**{way: (limit := float(f"{found:.4g}"))})
    model = [run.but(update=update)]
    if stated:
        yield Explanation(f"the clipping limit is {limit:g}, not the declared {stated:g}", model)
    else:
        text = wording.clipped(limit, in_norm=True)
        yield Explanation(text, model, declaration={"update": wording.table(update)})
