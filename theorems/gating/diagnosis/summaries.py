"""The right samples, but not the mean of their gradients at the last iterate."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from theorems.algorithm.update import Update
from theorems.algorithm.updates import Sgd
from theorems.arrays import Floats
from theorems.gating.diagnosis import wording
from theorems.gating.diagnosis.explanation import Explanation
from theorems.gating.diagnosis.opening import Opening, positive_fit
from theorems.gating.diagnosis.sampled import Sampled
from theorems.gating.diagnosis.steps import GradientAt, Steps
from theorems.gating.shadow import Gradient

_GUESSES = 12
_MOST_CANCELLATION = 100  # the terms of a clipped gradient, in clipping limits
_ALIKE_STEPS = 20  # paths that agree for so long are copies


def median(runs: Sequence[Sampled]) -> Iterator[Explanation]:
    def gradient(run: Sampled, i: int, theta: Floats) -> Gradient:
        middle = np.median(run.each(theta, run.batch(i)), axis=0)
        return run.steps.gradient(i, theta)._replace(mean=middle)

    model = [run.steps.but(gradient=partial(gradient, run)) for run in runs]
    yield Explanation("the batch's median gradient is used, not its mean", model)


def stale(runs: Sequence[Sampled]) -> Iterator[Explanation]:
    def lagging(run: Sampled) -> GradientAt:
        thetas, stated = {}, run.trace.gradient_at

        def gradient(i: int, theta: Floats) -> Gradient:
            thetas[i] = theta
            return stated(i, thetas[max(i - 1, 1)])

        return gradient

    model = [run.steps.but(gradient=lagging(run)) for run in runs]
    yield Explanation("the gradient is stale: step i takes it at θ_{i−2}, not θ_{i−1}", model)


def copied_replicates(runs: Sequence[Sampled]) -> Iterator[Explanation]:
    """Every path is an exact copy of one that is right on its own samples."""
    model, counts = [], []
    for run in runs:
        steps = run.steps
        paths = np.hstack(steps.path[:_ALIKE_STEPS])
        group = np.unique(paths, axis=0, return_inverse=True)[1].ravel()
        if (distinct := group.max() + 1) == len(group):
            model.append(steps)
            continue
        counts.append(f"only {distinct} of {len(group)} are distinct")
        early = zip(range(_ALIKE_STEPS), steps.excesses(), strict=False)
        order = np.argsort(sum(excess.max(axis=1) for _, (_, excess) in early))
        source = order[np.unique(group[order], return_index=True)[1]][group]
        gradient = run.gradient(lambda i, run=run, source=source: run.batch(i)[:, source])  # type: ignore[misc]
        model.append(steps.but(gradient=gradient))
    if counts:
        text = f"replicates are not independent: they share samples, and {counts[0]}"
        yield Explanation(text, model)


def _clipped(run: Sampled, clip: Update, early: bool) -> GradientAt:
    def gradient(i: int, theta: Floats) -> Gradient:
        mean, sizes, terms = run.steps.gradient(i, theta)
        each = run.each(theta, run.batch(i)) if early else mean[None]
        # Clipping a large gradient shrinks its rounding with it.
        most = _MOST_CANCELLATION * (clip.clip_value or clip.clip_norm or 0)
        return Gradient(clip.clip(each).mean(axis=0), np.minimum(sizes, most), terms)

    return gradient


def _clip(way: str, limit: float) -> Update:
    return Sgd().model_copy(update={way: limit})


def _limit(run: Sampled, update: Update, way: str, early: bool) -> float | None:
    if not run.steps.can_stack or (opening := Opening.of([run.steps])) is None:
        return None
    shown = range(min(len(opening.before), len(run.steps.path) - 1))
    batches = [run.each(opening.before[k], run.batch(k + 1)[:, opening.rows[0]]) for k in shown]
    batches = batches if early else [each.mean(axis=0, keepdims=True) for each in batches]

    def errors(limit: float) -> Floats:
        gradients, clip = np.zeros_like(opening.gradients), _clip(way, limit)
        gradients[shown] = [clip.clip(each).mean(axis=0) for each in batches]
        return opening.errors(update, gradients)

    sizes = np.abs(np.concatenate(batches))
    guesses = np.geomspace(np.quantile(sizes[sizes > 0], 0.01), 0.9 * sizes.max(), _GUESSES)
    return positive_fit(errors, guesses)


def clipping(runs: Sequence[Sampled]) -> Iterator[Explanation]:
    """Sample by sample, or at a limit that follows the noise. An update can do neither."""
    first = min((run for run in runs if run.steps.miss), key=_distance_from_the_limit)
    update = first.steps.update.replace(clip_value=None, clip_norm=None)
    scales = [run.trace.scenario.noise.scale for run in runs]
    unit = first.trace.scenario.noise.scale
    for way in ("clip_value", "clip_norm")[: first.steps.start.shape[1]]:
        for early in (True, False):
            if (limit := _limit(first, update, way, early)) is None:
                continue

            def model(limits: Sequence[float], way: str = way, early: bool = early) -> list[Steps]:
                return [
                    run.steps.but(update=update, gradient=_clipped(run, _clip(way, each), early))
                    for run, each in zip(runs, limits, strict=True)
                ]

            when = "sample by sample" if early else "after averaging"
            if early:
                text = wording.clipped(limit, way == "clip_norm")
                yield Explanation(f"{text}, {when}", model([limit] * len(runs)), text)
            if len(set(scales)) > 1:
                text = wording.clipped(limit / unit, way == "clip_norm", " noise scales")
                limits = [limit / unit * each for each in scales]
                yield Explanation(
                    f"{text}, {when}, so outliers are suppressed",
                    model(limits),
                    wording.clipped(limit, way == "clip_norm"),
                )


def _distance_from_the_limit(run: Sampled) -> tuple[int, float]:
    """The earliest miss shows the limit best."""
    assert run.steps.miss
    return run.steps.miss.step, -run.steps.miss.replicates.mean()
