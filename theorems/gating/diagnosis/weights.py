"""The weight of each sample in a step. A linear update's moves give its gradients back for this."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg

from theorems.arrays import Floats
from theorems.gating.diagnosis.explanation import Explanation
from theorems.gating.diagnosis.opening import NEAR
from theorems.gating.diagnosis.sampled import Sampled
from theorems.gating.diagnosis.steps import Steps, reproduces, scale
from theorems.gating.shadow import Gradient, rounding

_MOST_WEIGHTS = 300  # fitted in one step
_MOST_TRACED = 80  # samples of a run, each of which is looked for in every step
_SURPLUS = 32  # numbers that a step must have beyond the weights that are fitted to it
_UNEQUAL = 0.01
_OUTLIER = 20  # median deviations from the median
_LISTED = 8


def _implied(steps: Steps) -> Iterator[tuple[int, Floats, Floats, Floats]]:
    """Each step i, θ_{i−1}, the gradient that would make its move, and the scale of that."""
    update, state = steps.update, steps.update.init(steps.start)
    for i, (theta, after) in enumerate(zip(steps.path, steps.path[1:], strict=False), start=1):
        rate, zero = steps.rates[i - 1], np.zeros_like(theta)
        idle = update.apply(theta, zero, state, rate, i)[0]
        slope = update.apply(zero, zero + 1, update.init(zero), rate, i)[0]
        gradient = (after - theta - idle) / slope if rate else steps.gradient(i, theta).mean
        yield i, theta, gradient, scale(theta, after) / np.abs(slope)
        state = update.apply(theta, gradient, state, rate, i)[1]


def _can_be_read(runs: Sequence[Sampled]) -> bool:
    return all(run.steps.update.is_linear and run.steps.can_refute_choices for run in runs)


def _weights(each: Floats, implied: Floats, scales: Floats) -> Floats | None:
    """Those with which these gradients add up to the implied one, if any do."""
    rows = 2 * len(each) + _SURPLUS
    each, implied, scales = each[:, :rows], implied[:rows], scales[:rows]
    scales = scales + np.abs(each).mean(axis=0)
    design, target = (each / scales).reshape(len(each), -1).T, (implied / scales).ravel()
    weights = linalg.lstsq(design, target, lapack_driver="gelsy", check_finite=False)[0]
    return weights if np.abs(design @ weights - target).max() < NEAR else None


def _fits(count: int, run: Sampled) -> bool:
    return count <= min(_MOST_WEIGHTS, run.steps.start.size - _SURPLUS)


def _given(run: Sampled, gradients: Sequence[Floats], room: Sequence[float] = ()) -> Steps:
    def gradient(i: int, theta: Floats) -> Gradient:
        _, sizes, terms = run.steps.gradient(i, theta)
        return Gradient(gradients[i - 1], sizes * (room[i - 1] if room else 1), terms)

    return run.steps.but(gradient=gradient)


def unequal(runs: Sequence[Sampled]) -> Iterator[Explanation]:
    """Some weights fit any step that has fewer numbers than samples, so such a step is passed over.

    The first wrong step of each run must not be one.
    """
    sizes = ((run.sizes[run.steps.miss.step - 1], run) for run in runs if run.steps.miss)
    if not (_can_be_read(runs) and all(_fits(size, run) for size, run in sizes)):
        return
    model, examples = [], []
    for run in runs:
        gradients, room = [], []
        for i, theta, implied, scales in _implied(run.steps) if run.steps.miss else ():
            heaviest = 1.0  # over the stated weight
            if _fits(run.sizes[i - 1], run):
                each = run.each(theta, run.batch(i))
                if (weights := _weights(each, implied, scales)) is None:
                    return
                implied = np.tensordot(weights, each, axes=1)
                heaviest = max(heaviest, len(each) * float(np.abs(weights).max()))
                if np.ptp(weights) > _UNEQUAL * np.abs(weights).max():
                    examples.append((i, weights))
            gradients.append(implied)
            room.append(heaviest)
        model.append(_given(run, gradients, room) if gradients else run.steps)
    if examples:
        step, weights = examples[0]
        shares = [f"{round(share, 5) + 0.0:.3g}" for share in weights]
        listed = ", ".join(shares)
        if len(shares) > _LISTED:
            listed = f"between {shares[weights.argmin()]} and {shares[weights.argmax()]}"
        yield Explanation(f"samples are weighted unequally: step {step} gives them {listed}", model)


def suppressed_outliers(runs: Sequence[Sampled]) -> Iterator[Explanation]:
    """Only replicates that meet an outlier go wrong, and only by giving it or its step less."""
    if not _can_be_read(runs):
        return
    model, halved = [], False
    for run in runs:
        gradients, spared = [], []
        for i, theta, implied, scales in _implied(run.steps) if run.steps.miss else ():
            mean, each = run.steps.gradient(i, theta).mean, run.each(theta, run.batch(i))
            deviations = np.abs(each - np.median(each, axis=(0, 1)))
            outliers = deviations > _OUTLIER * np.median(deviations)
            lowest, highest = (np.where(outliers & (s * each > 0), 0, each) for s in (1, -1))
            skipped = np.where(outliers.any(axis=(0, 2))[:, None], 0, mean)
            low = np.minimum(lowest.mean(axis=0), skipped)
            high = np.maximum(highest.mean(axis=0), skipped)
            gradients.append(np.clip(implied, low, high))
            if not np.all(np.abs(gradients[-1] - implied) < NEAR * (scales + np.abs(mean))):
                return
            if (wrong := np.abs(mean - implied) > NEAR * (scales + np.abs(mean))).any():
                spared.append(1 - wrong.mean())
                halved |= bool(np.any(wrong & (np.abs(implied) < np.abs(mean) / 2)))
        # A fault that shortens every step is no filter, though large batches all hold outliers.
        if spared and np.mean(spared) < 0.5:
            return
        model.append(_given(run, gradients) if gradients else run.steps)
    if halved:
        text = "outliers are suppressed: a step that meets one is cut short or skipped"
        yield Explanation(text, model)


def _assigned(run: Sampled) -> Steps | None:
    """The model in which the batches have their stated sizes, and share out all the samples."""
    samples, batches = run.trace.samples[: run.trace.drawn], []
    for i, theta, implied, scales in _implied(run.steps):
        if (weights := _weights(run.each(theta, samples), implied, scales)) is None:
            return None
        batches.append(np.argsort(-weights)[: run.sizes[i - 1]])
    if len(np.unique(np.concatenate(batches))) < len(samples):
        return None
    return run.steps.but(gradient=run.gradient(lambda i: samples[batches[i - 1]]))


def _adds_up(run: Sampled) -> bool:
    """The steps hold the same total of noise as the samples, as they do in any order."""
    surplus = allowed = np.zeros_like(run.steps.start)
    for i, theta, implied, scales in _implied(run.steps):
        mean, sizes, terms = run.steps.gradient(i, theta)
        surplus = surplus + run.sizes[i - 1] * (implied - mean)
        allowed = allowed + run.sizes[i - 1] * rounding(terms, sizes + scales)
    return bool(np.all(np.abs(surplus) <= allowed))


def is_fair_order(runs: Sequence[Sampled]) -> bool:
    """Every sample drawn is used exactly once, with its batch's weight.

    Where the samples are few, each is traced to its step. The other runs must add up.
    """
    if not _can_be_read(runs) or any(run.trace.drawn != run.sizes.sum() for run in runs):
        return False
    few = [run for run in runs if run.trace.drawn <= _MOST_TRACED and _fits(run.trace.drawn, run)]
    if not any(run.steps.miss for run in few):
        return False
    traced = (model is not None and reproduces([model]) for model in map(_assigned, few))
    return all(traced) and all(_adds_up(run) for run in runs if run not in few)
