"""Compiled evaluation and inversion of a tabulated stable law.

Row 0 of every table is the log density. Row 1 is the log of the outer probability: the cdf left
of zero, and the sf from zero on. Beyond the table's edges the tail series takes over.
"""

import math
import sys

from theorems.arrays import Floats
from theorems.compiled import compiled

DENSITY, OUTER = 0, 1
_LARGEST = sys.float_info.max


@compiled
def _beyond(z: float, row: int, alpha: float, series: Floats) -> float:
    side = int(z > 0)
    log_z = math.log(abs(z))
    if log_z == math.inf:
        return -math.inf
    if series[side, row, 0] == 0:  # a light tail, by the saddle point
        power = alpha / (alpha - 1)
        log_g = power * (log_z - math.log(alpha)) + math.log(alpha - 1)
        value = -min(math.exp(log_g), _LARGEST) - (math.log(2 * math.pi * alpha) + log_g) / 2
        return value if row == OUTER else value + math.log(power) + log_g - log_z
    ratio = math.exp(-alpha * log_z)
    total = 0.0
    for k in range(series.shape[2] - 1, -1, -1):
        total = total * ratio + series[side, row, k]
    return math.log(total) - (alpha + 1 - row) * log_z


@compiled
def fill_logs(
    points: Floats,
    out: Floats,
    row: int,
    alpha: float,
    edges: Floats,
    pieces: Floats,
    series: Floats,
) -> None:
    for i in range(points.size):
        z = points[i]
        if not edges[0] < z < edges[-1]:
            out[i] = z if math.isnan(z) else _beyond(z, row, alpha, series)
            continue
        piece, size = 0, len(pieces)
        while size > 1:  # no branch depends on z, so none is mispredicted
            half = size // 2
            piece += half * (edges[piece + half] <= z)
            size -= half
        low, high = edges[piece], edges[piece + 1]
        x = (2 * z - low - high) / (high - low)
        square, even, odd = x * x, 0.0, 0.0
        for k in range(14, -1, -2):
            even = even * square + pieces[piece, row, k]
            odd = odd * square + pieces[piece, row, k + 1]
        out[i] = even + x * odd
