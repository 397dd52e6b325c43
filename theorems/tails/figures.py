"""The figures of a series' order, and of a matrix's directions."""

import numpy as np

from theorems.arrays import Floats
from theorems.checks.figures import series
from theorems.results import Axis, Figure
from theorems.tails.independence import Order
from theorems.tails.order import autocorrelation_limits, autocorrelations, rank_scores
from theorems.tails.residuals import block_quantiles

_MARKED = 30
_MOST_CORRELATED = 250_000


def order_plots(order: Order) -> list[Figure]:
    return [] if order.sorted else [_series_plot(order), _autocorrelation_plot(order)]


def _series_plot(order: Order) -> Figure:
    x = order.series
    low, centre, high = np.quantile(x, [0.25, 0.5, 0.75])
    z = (x - centre) / (high - low or 1)
    middles, (lower, median, upper) = block_quantiles(z, [0.1, 0.5, 0.9])
    extreme = np.sort(np.argpartition(-np.abs(z), _MARKED)[:_MARKED])
    lines = [
        series("10% to 90%", "band", middles, lower, upper),
        series("running median", "predicted", middles, median),
        series(f"the {_MARKED} most extreme", "observed", extreme + 1, z[extreme]),
    ]
    if order.part and order.part.first > 1:
        start = [order.part.first] * 2
        lines.append(series("analysed from here", "limit", start, [z.min(), z.max()]))
    return Figure(
        title="Order",
        caption="For independent draws the band is level and of even width, and the extreme "
        "values are scattered from left to right. Heights turn logarithmic past 1. The median "
        f"is {centre:.4g}, and the interquartile range {high - low:.3g}.",
        x=Axis(label="place in the series"),
        y=Axis(label="interquartile ranges from the median", scale="asinh"),
        series=lines,
    )


def _autocorrelation_plot(order: Order) -> Figure:
    x = order.series[-_MOST_CORRELATED:]
    level = autocorrelations(rank_scores(x))
    size = autocorrelations(rank_scores(np.abs(x - np.median(x))))
    lags = np.unique(np.geomspace(1, level.size, 45).round().astype(int))
    lags = np.union1d(lags, [np.abs(level).argmax() + 1, np.abs(size).argmax() + 1])
    limits = autocorrelation_limits(x.size, lags.astype(float))
    return Figure(
        title="Serial dependence",
        caption="For independent draws both sets of correlations stay in the band. A trend, "
        "smoothing or momentum lifts them out of it.",
        x=Axis(label="lag", scale="log"),
        y=Axis(label="autocorrelation of ranks"),
        series=[
            series("if independent", "band", lags, -limits, limits),
            series("values", "observed", lags, level[lags - 1]),
            series("distances from the median", "other", lags, size[lags - 1]),
        ],
    )


def index_spread_plot(axes: Floats, random: Floats, chance: tuple[float, float]) -> Figure:
    levels = np.linspace(0, 1, 41)
    return Figure(
        title="Tail index by direction",
        caption="If every direction had the median index of the coordinates, 90% of them would "
        "lie in the band. A curve that leaves it early has directions of unlike tails.",
        x=Axis(label="share of directions"),
        y=Axis(label="Hill estimate of α", scale="log"),
        series=[
            series("sampling error alone", "band", [0, 1], *chance),
            series("coordinates", "observed", levels, np.quantile(axes, levels)),
            series("random directions", "other", levels, np.quantile(random, levels)),
        ],
    )


def concentration_plot(large: Floats, ordinary: Floats) -> Figure:
    count = np.arange(1, min(large.size, ordinary.size, 50) + 1)
    return Figure(
        title="Directions of the largest rows",
        caption="Each row is scaled to length 1. The faster the curve of the largest rows rises "
        "above that of as many ordinary ones, the fewer directions the large noise takes.",
        x=Axis(label="number of leading directions"),
        y=Axis(label="share of squared length"),
        series=[
            series("largest rows", "observed", count, np.cumsum(large)[count - 1]),
            series("ordinary rows", "other", count, np.cumsum(ordinary)[count - 1]),
        ],
    )
