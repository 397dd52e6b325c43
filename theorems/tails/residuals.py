"""What is left of a series once its trend, or its dependence on earlier values, is taken out."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from theorems.arrays import Floats, Integers

_BLOCKS = 24
_SHORTEST_BLOCK = 30
_GROWTH = 1.4  # of the early blocks, since training changes fastest at its start


def block_edges(n: int) -> Integers:
    longest, edges = max(n / _BLOCKS, 2 * _SHORTEST_BLOCK), [0.0]
    while edges[-1] < n:
        edges.append(edges[-1] + np.clip((_GROWTH - 1) * edges[-1], _SHORTEST_BLOCK, longest))
    return np.asarray((np.array(edges) * n / edges[-1]).round().astype(int))


def block_quantiles(x: Floats, levels: list[float]) -> tuple[Floats, Floats]:
    """The middle of each block, counted from 1, and a row of quantiles for each level."""
    edges = block_edges(x.size)
    quantiles = [np.quantile(block, levels) for block in np.split(x, edges[1:-1])]
    return (edges[:-1] + edges[1:] + 1) / 2, np.transpose(quantiles)


def _running_median(x: Floats) -> Floats:
    """Straight between the blocks' medians against log time, and on to the end."""
    middles, (medians,) = block_quantiles(x, [0.5])
    knots, times = np.log(middles), np.log(np.arange(1.0, x.size + 1))
    slope = (medians[-1] - medians[-2]) / (knots[-1] - knots[-2])
    return np.asarray(np.interp(times, knots, medians) + slope * np.maximum(times - knots[-1], 0))


def without_level(x: Floats) -> Floats:
    residuals = x - _running_median(x)
    # Where the trend is steep, a block's median sees the trend and little of the noise.
    return residuals - _running_median(residuals)


def without_level_or_scale(x: Floats) -> Floats | None:
    """In units of the running median deviation; None if that is zero somewhere."""
    residuals = without_level(x)
    middles, (deviations,) = block_quantiles(np.abs(residuals), [0.5])
    if not deviations.all():
        return None
    times = np.log(np.arange(1.0, x.size + 1))
    return np.asarray(residuals / np.exp(np.interp(times, np.log(middles), np.log(deviations))))


def innovations(x: Floats, order: int) -> Floats:
    """The residuals of an autoregression, which undoes exponential smoothing.

    Least squares needs no variance here: heavy tails make it converge faster (Davis and Resnick).
    """
    windows = sliding_window_view(x, order + 1)
    centred = windows - windows.mean(axis=0)
    coefficients = np.linalg.lstsq(centred[:, :-1], centred[:, -1])[0]
    residuals = centred[:, -1] - centred[:, :-1] @ coefficients
    return np.asarray(residuals - np.median(residuals))
