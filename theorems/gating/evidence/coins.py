"""Tests that signs are fair coins. Their null law is exactly binomial."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from theorems.arrays import Floats
from theorems.checks.figures import series
from theorems.checks.judging import Finding
from theorems.inference.means import binomial_pvalues
from theorems.results import Axis, Figure

_DRAWN = 100  # points in a figure


def share_figure(
    title: str, quantity: str, x: ArrayLike, label: str, sums: Floats, counts: Floats, miss: float
) -> Figure:
    """The share of heads in each sum of that many coins, in the band that a fair one stays in."""
    counts = np.maximum(counts, 1)
    spaced = np.linspace(0, len(sums) - 1, min(_DRAWN, len(sums))).round().astype(int)
    rows = np.union1d(spaced, [np.argmax(sums**2 / counts)])
    places, shares = np.asarray(x)[rows], (1 + sums[rows] / counts[rows]) / 2
    radius = np.minimum(-special.ndtri(miss / 2) / (2 * np.sqrt(counts[rows])), 0.5)
    return Figure(
        title=title,
        caption="Each value counted is a fair coin if the implementation is right, so the share "
        "should be a half. The band shows how far chance can take it.",
        x=Axis(label=label),
        y=Axis(label=quantity),
        series=[
            series("allowed", "band", places, 0.5 - radius, 0.5 + radius),
            series("observed", "observed", places, shares),
        ],
    )


def fairness(
    sums: Floats,
    counts: ArrayLike,
    quantity: str,
    where: Callable[[int], str],
    figure: Callable[[float], Figure],
    looks: int | None = None,
) -> Finding:
    """The least likely of several sums of fair signs, which is one of `looks`."""
    trials, among = np.broadcast_to(counts, sums.shape), looks or sums.size
    pvalues = binomial_pvalues((sums + trials) / 2, trials, 0.5)
    k = int(pvalues.argmin())
    share, pvalue = (
        float((1 + sums[k] / max(trials[k], 1)) / 2),
        min(1.0, float(pvalues[k]) * among),
    )
    return Finding(quantity, 0.5, share, pvalue, where(k), figure=lambda p: figure(p / among))


def agreement(products: Floats, what: str, looks: int = 1) -> Finding:
    """Products of a fair sign and something that it must not depend on; zeros do not count."""
    flat = products.ravel() if products.size else np.zeros(1)

    def figure(miss: float) -> Figure:
        sums, counts = flat.cumsum(dtype=float), np.cumsum(flat != 0)
        later = slice(len(flat) // _DRAWN, None)  # the first few would widen the axis
        label = "pairs counted, from the first step on"
        title, pairs = f"Agreement of {what}", counts[later]
        return share_figure(title, "share that agree", pairs, label, sums[later], pairs, miss)

    total = np.array([flat.sum(dtype=float)])
    return fairness(
        total, np.count_nonzero(flat != 0), "share that agree", lambda _: what, figure, looks
    )
