"""Steps that use the wrong samples, or weigh them wrongly."""

import numpy as np

from theorems.arrays import Floats
from theorems.gating.diagnosis.moves import Moves, exact_fit
from theorems.gating.diagnosis.rates import factor_text
from theorems.gating.trace import Trace

_STEPS = 20
_MOST_SAMPLES = 140


def copied_replicates(moves: Moves) -> str | None:
    """Every path is an exact copy of one that is correct on its own samples."""
    trace = moves.trace
    assert trace.iterates is not None
    total = trace.iterates.shape[1]
    paths = trace.iterates[:_STEPS].transpose(1, 0, 2).reshape(total, -1)
    group = np.unique(paths, axis=0, return_inverse=True)[1].ravel()
    if (distinct := group.max() + 1) == total or not (whole := Moves.of(trace, total)):
        return None
    if np.unique(group[whole.agree(whole.planned).all(axis=(0, 2))]).size < distinct:
        return None
    return (
        "replicates are not independent: they share samples, "
        f"and only {distinct} of {total} are distinct"
    )


def _weights(moves: Moves) -> Floats | None:
    """The weight that each early step gives each sample, if its move is a weighted sum of them."""
    samples = moves.samples[:_MOST_SAMPLES]
    ends = np.cumsum([len(batch) for batch in moves.batches[:_STEPS]])
    count = int(np.count_nonzero(ends <= len(samples)))
    if count < 3 or moves.before[0].size < 2 * len(samples):
        return None
    weights = np.zeros((count, len(samples)))
    for row, wrong in enumerate(moves.clearly_wrong()[:count]):
        if not wrong:
            size = len(moves.batches[row])
            weights[row, ends[row] - size : ends[row]] = 1 / size
            continue
        gradients = moves.rates[row] * moves.scenario.problem.gradient(moves.before[row], samples)
        # The rounding that matters is that of the samples used, which may not be the stated ones.
        tolerance = moves.tolerance[row] + 1e-6 * np.abs(gradients).max(axis=0)
        tolerance = np.minimum(tolerance, moves.loosest[row])
        if (fit := exact_fit(list(gradients), moves.descent[row], tolerance)) is None:
            return None
        weights[row] = fit
    return weights


def sample_weights(moves: Moves) -> str | None:
    if (weights := _weights(moves)) is None:
        return None
    used = np.abs(weights) > 0.01 * np.abs(weights).max(axis=1, keepdims=True)
    counts, totals = used.sum(axis=1), weights.sum(axis=1)
    stated = np.array([len(batch) for batch in moves.batches[: len(weights)]])
    if (repeats := np.argwhere(used & (used.cumsum(axis=0) > 1))).size:
        row, sample = repeats[0]
        earlier = used[:, sample].argmax()
        return (
            f"samples are reused: step {row + 1} uses samples that step {earlier + 1} already used"
        )
    for row, taken in enumerate(weights):
        if np.ptp(shares := taken[used[row]]) > 0.01 * np.abs(shares).max():
            listed = ", ".join(f"{share:.3g}" for share in shares)
            return f"samples are weighted unequally: step {row + 1} gives them {listed}"
    if np.any(counts != stated):
        return _wrong_count(counts, stated, totals)
    if np.allclose(totals, 1, atol=1e-5):
        if np.all(used.argmax(axis=1) == stated.cumsum() - stated):
            return None  # the early steps are right, so the fault comes later
        return (
            "samples reach the batches in another order, which is fair in the first "
            f"{len(weights)} steps; if that is intended, turn replay off"
        )
    if np.ptp(totals) < 1e-5:
        return f"steps are {factor_text(totals[0])} times the learning rate"
    return None


def _wrong_count(counts: Floats, stated: Floats, totals: Floats) -> str:
    row = int(np.flatnonzero(counts != stated)[-1])
    example = f"step {row + 1} uses {counts[row]} of the stated {stated[row]} samples"
    if counts[row] > stated[row]:
        example = f"step {row + 1} uses {counts[row]} samples, not the stated {stated[row]}"
    if np.ptp(counts) == 0 and np.ptp(stated) > 1:
        return f"the batch size never grows: {example}"
    half = np.all(np.abs(counts - stated / 2) <= 0.5) and stated.max() > 3
    text = "the effective batch is half the stated one" if half else "the batch size is wrong"
    if np.allclose(totals, counts / stated, atol=1e-3):
        return (
            f"{text}: {example}, and still divides by {stated[row]}, "
            "so gradients are lost in accumulation"
        )
    return f"{text}: {example}"


def too_few(trace: Trace) -> str | None:
    needed = int(trace.scenario.batch.at(np.arange(1, trace.scenario.steps + 1)).sum())
    if 0 < trace.drawn < needed:
        return (
            f"in {trace.scenario.name} it draws {trace.drawn:,} samples, "
            f"but its batches need {needed:,}"
        )
    return None
