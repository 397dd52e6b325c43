"""Batches that are a stretch of the samples drawn, but not the stated one."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from theorems.arrays import Floats, Integers
from theorems.gating.diagnosis.explanation import Explanation
from theorems.gating.diagnosis.gradients import scaled
from theorems.gating.diagnosis.opening import NEAR
from theorems.gating.diagnosis.sampled import Sampled
from theorems.gating.diagnosis.steps import Steps, scale
from theorems.gating.shadow import EPSILON

_NUMBERS = 48  # of a step, by which its stretch is recognised
_CERTAIN = 4 * EPSILON  # a guess this near needs no search
_LARGEST_OWN_BATCH = 256
_MOST_SEARCHED = 2e7  # numbers in one run, which take about a second


class Stretch(NamedTuple):
    first: int
    size: int
    divisor: int


def _guesses(run: Sampled, i: int, last: Stretch, skips: Sequence[int]) -> list[Stretch]:
    stated, b, following = int(run.firsts[i - 1]), int(run.sizes[i - 1]), last.first + last.size
    return [
        *(Stretch(following + skip, b, b) for skip in dict.fromkeys(skips)),
        last._replace(first=last.first + int(run.sizes[i - 2])),
        last._replace(first=following),
        last,
        Stretch(stated, b, b),
        Stretch(max(last.first - b, 0), b, b),
    ]


def _all_stretches(run: Sampled, i: int, last: Stretch) -> Integers:
    """Those that keep the expected size, or the expected beginning or end."""
    stated, b, drawn = run.firsts[i - 1], run.sizes[i - 1], len(run.trace.samples)
    anywhere, sizes = np.arange(drawn), np.arange(1, max(4 * b, _LARGEST_OWN_BATCH) + 1)
    pairs = [(first, sizes) for first in (last.first + last.size, stated, stated + b - sizes)]
    found = [(first, size, divisor) for first, size in pairs for divisor in (size, b)]
    found.append((anywhere, b, b))
    table = np.hstack([np.broadcast_arrays(*each) for each in found]).T
    return np.asarray(table[(table[:, 0] >= 0) & (table[:, 0] + table[:, 1] <= drawn)])


def _follow(run: Sampled, skips: Mapping[int, int]) -> list[Stretch] | None:
    """Each step's stretch, found on the replicates with the mildest samples, which hide least.

    A step may hardly depend on its samples, so the `skips` of another run are tried first.
    """
    steps, update = run.steps, run.steps.update
    mildest = np.argsort(np.abs(run.trace.samples).max(axis=(0, 2)))
    rows = mildest[: -(-_NUMBERS // steps.start.shape[1])]
    samples, path = run.trace.samples[:, rows], np.array([theta[rows] for theta in steps.path])
    scales, state = scale(path[:-1], path[1:]), update.init(path[0])
    found, last, last_skip, searched = [], Stretch(0, 0, 1), 0, 0
    for i, (theta, rate) in enumerate(zip(path, steps.rates, strict=False), start=1):

        def errors(gradients: Floats, i: int = i, state: tuple[Floats, ...] = state) -> Floats:
            # An update takes rows alone, so several guesses go in one above another.
            copies, d = gradients.size // path[0].size, path.shape[-1]
            before, *parts = (
                np.tile(x, (copies, 1)) if np.ndim(x) == 2 else x for x in (path[i - 1], *state)
            )
            move = update.apply(
                before, gradients.reshape(-1, d), tuple(parts), steps.rates[i - 1], i
            )[0]
            move = move.reshape(gradients.shape)
            relative = np.abs(path[i - 1] + move - path[i]) / scales[i - 1]
            return np.asarray(relative.max(axis=(-2, -1)))

        for guess in _guesses(run, i, last, (skips.get(i, 0), 0, last_skip)):
            batch = samples[guess.first :][: guess.size]
            gradient = run.each(theta, batch).sum(axis=0) / guess.divisor
            if 0 < len(batch) == guess.size and errors(gradient) <= _CERTAIN:
                break
        else:
            if (searched := searched + samples.size) > _MOST_SEARCHED:
                return None
            table = _all_stretches(run, i, last)
            sums = np.concatenate([0 * theta[None], run.each(theta, samples).cumsum(axis=0)])
            first, size, divisor = table.T
            gradients = (sums[first + size] - sums[first]) / divisor[:, None, None]
            if not (missed := errors(gradients)).min() < NEAR:
                return None
            guess, gradient = Stretch(*table[missed.argmin()].tolist()), gradients[missed.argmin()]
        last_skip = max(guess.first - last.first - last.size, 0) or last_skip
        found.append(last := guess)
        state = update.apply(theta, gradient, state, rate, i)[1]
    return found


def _model(run: Sampled, found: Sequence[Stretch]) -> Steps:
    means = run.gradient(lambda i: run.trace.samples[found[i - 1].first :][: found[i - 1].size])
    shares = np.array([each.size / each.divisor for each in found])
    return run.steps.but(gradient=scaled(means, shares))


def explanations(runs: Sequence[Sampled]) -> Iterator[Explanation]:
    if not all(run.steps.can_refute_choices and run.steps.can_stack for run in runs):
        return
    followed: dict[Sampled, list[Stretch]] = {}
    skips: dict[int, int] = {}
    for run in (run for run in runs if run.steps.miss):
        if (found := _follow(run, skips)) is None:
            return
        gaps = (new.first - old.first - old.size for old, new in pairwise(found))
        skips = skips or {i: gap for i, gap in enumerate(gaps, start=2) if gap > 0}
        followed[run] = found
    tables = [(run, np.array(followed[run]).T) for run in runs if run in followed]
    for describe in (_reused, _resized, _skipped):
        if text := next(filter(None, (describe(run, *table) for run, table in tables)), None):
            model = [_model(run, followed[run]) if run in followed else run.steps for run in runs]
            yield Explanation("; ".join([text, *too_few(runs)]), model)
            return


def _users(run: Sampled, firsts: Integers, sizes: Integers) -> Integers:
    """For each sample, the first step that uses it, or 0."""
    users = np.zeros(len(run.trace.samples), dtype=int)
    for row in reversed(range(len(firsts))):
        users[firsts[row] :][: sizes[row]] = row + 1
    return users


def _reused(run: Sampled, firsts: Integers, sizes: Integers, _: Integers) -> str | None:
    users = _users(run, firsts, sizes)
    for step, (first, size) in enumerate(zip(firsts, sizes, strict=True), start=1):
        if (earlier := users[first:][:size].min()) < step:
            text = f"samples are reused: step {step} uses samples that step {earlier} already used"
            jumps = firsts[1:][firsts[1:] != (firsts + sizes)[:-1]]
            restarts = step > 2 and first == 0 and not jumps.any()
            return f"the loader restarts at step {step}, so {text}" if restarts else text
    return None


def _resized(run: Sampled, firsts: Integers, sizes: Integers, divisors: Integers) -> str | None:
    if not (wrong := np.flatnonzero(sizes != run.sizes)).size:
        return None
    stuck = np.all(sizes == run.sizes[0]) and firsts[-1] == sizes[:-1].sum()
    half = np.all(np.abs(sizes - run.sizes / 2) <= 0.5) and run.sizes.max() > 3
    row = wrong[-1 if stuck or half else 0]  # a rule shows best in the largest batch
    used, stated = sizes[row], run.sizes[row]
    example = f"step {row + 1} uses {used:,} of the stated {stated:,} samples"
    if used > stated:
        example = f"step {row + 1} uses {used:,} samples, not the stated {stated:,}"
    if stuck:
        return f"the batch size never grows: {example}"
    text = "the effective batch is half the stated one" if half else "the batch size is wrong"
    lost = f", and still divides by {stated:,}"
    lost += ", so gradients are lost in accumulation" if used < stated else ""
    return f"{text}: {example}{lost if divisors[row] != used else ''}"


def _skipped(run: Sampled, firsts: Integers, sizes: Integers, _: Integers) -> str | None:
    used = np.flatnonzero(users := _users(run, firsts, sizes))
    if not (unused := np.flatnonzero(users[: used[-1]] == 0)).size:
        return None
    step = users[used[used > unused[0]][0]]
    return (
        f"samples are drawn and never used: {unused.size:,} in {run.trace.scenario.name}, "
        f"the first of them before step {step}"
    )


def too_few(runs: Sequence[Sampled]) -> list[str]:
    """A count, which needs no model."""
    return [
        f"in {run.trace.scenario.name} it draws {run.trace.drawn:,} samples, "
        f"but its batches need {run.sizes.sum():,}"
        for run in runs
        if 0 < run.trace.drawn < run.sizes.sum()
    ][:1]
