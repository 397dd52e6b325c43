"""Averages that are the wrong function of the iterates."""

import numpy as np
from numpy.typing import ArrayLike

from theorems.gating.diagnosis._old_replay import replay_average, rounding
from theorems.gating.diagnosis.moves import exact_fit
from theorems.gating.trace import Trace
from theorems.results import Verdict


def wrong_weights(trace: Trace, average_from: int) -> str | None:
    """Fits average_i = a_i·average_{i−1} + (1 − a_i)·θ_i, where a_i should be 1 − 1/i."""
    if (
        trace.iterates is None
        or trace.averages is None
        or trace.steps.size < max(5, trace.scenario.steps)
    ):
        return None
    if replay_average(trace, average_from).verdict is not Verdict.FAILED:
        return None
    iterates, averages, fitted = trace.iterates[:64], trace.averages[:64], []
    for theta, old, new in zip(iterates[1:], averages[:-1], averages[1:], strict=True):
        tolerance = rounding(0, np.abs(theta) + np.abs(old) + np.abs(new))
        if (fit := exact_fit([old - theta], new - theta, tolerance)) is None:
            return None
        fitted.append(fit[0])
    kept, i = np.array(fitted), np.arange(2, len(iterates) + 1)
    first = int(np.count_nonzero(np.abs(kept) < 1e-3)) + 1
    swapped = "the averaging weights are swapped: the old average gets the new iterate's weight"
    models: list[tuple[ArrayLike, str]] = [
        (1 / i, swapped),
        (1 / (i + 1), swapped),
        (i / (i + 1), "the average counts the start θ_0 as one of the iterates"),
        (0, "the average is only the last iterate"),
        (kept[0], f"the average is exponential, with decay {kept[0]:.4g}, not uniform"),
    ]
    if first != average_from:
        late = 1 - 1 / np.maximum(i - first + 1, 1)
        models.append(
            (
                late,
                f"averaging starts at step {first}, not {average_from}; "
                f"if intended, declare average_from={first}",
            )
        )
    return next((text for model, text in models if np.allclose(kept, model, atol=1e-4)), None)
