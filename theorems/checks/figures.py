"""The numbers behind each figure of one sample. The report draws them and computes nothing."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from theorems.arrays import Floats, Integers
from theorems.inference.hill import descending_magnitudes, hill_estimates, hill_interval
from theorems.inference.hill_law import HillLaw
from theorems.inference.laws import Law, magnitude_sf
from theorems.inference.rates import Slopes
from theorems.results import Axis, Figure, Series

Role = Literal["observed", "predicted", "limit", "other", "band"]
STEPS = Axis(label="steps N", scale="log")
_CDF_POINTS = 67
_NO_ROOM = (
    " Here the allowance for sampling exceeds the margin, so the band is empty: no run of this "
    "size could pass."
)


def series(
    label: str, role: Role, x: ArrayLike, y: ArrayLike, upper: ArrayLike | None = None
) -> Series:
    def rounded(values: ArrayLike) -> list[float]:
        return [float(f"{value:.5g}") for value in np.broadcast_to(values, np.shape(x)).tolist()]

    top = None if upper is None else rounded(upper)
    return Series(label=label, role=role, x=rounded(x), y=rounded(y), upper=top)


def _ranks(low: int, high: int, count: int) -> Integers:
    return np.unique(np.geomspace(low, max(low, high), count).round().astype(int))


def quantile_plot(
    sample: Floats,
    law: Law,
    name: str,
    limit: Law | None = None,
    where: str = "",
    miss: float = 0.05,
) -> Figure:
    n = sample.size
    lower = _ranks(1, n // 2, 22)
    ranks = np.union1d(lower, n + 1 - lower)
    levels = (ranks - 0.5) / n
    low, centre, high = law.ppf([0.25, 0.5, 0.75])

    def reduced(values: Floats) -> Floats:
        return np.asarray((values - centre) / (high - low))

    x, error = reduced(law.ppf(levels)), miss / 2 / ranks.size
    band = [
        reduced(law.ppf(special.betaincinv(ranks, n + 1 - ranks, q))) for q in (error, 1 - error)
    ]
    lines = [
        series(f"{100 - 100 * miss:g}% band", "band", x, *band),
        series(name, "predicted", x, x),
        series("observed", "observed", x, reduced(np.sort(sample)[ranks - 1])),
    ]
    if limit:
        lines.append(series("stable limit", "limit", x, reduced(limit.ppf(levels))))
    return Figure(
        title=f"Q–Q plot at {where}" if where else "Q–Q plot",
        caption=f"If the {name} holds, all points lie in the band {100 - 100 * miss:g}% of the "
        "time; the axes are in interquartile ranges and turn logarithmic past 1, so that outliers "
        "fit.",
        x=Axis(label=f"quantile of the {name}", scale="asinh"),
        y=Axis(label="observed quantile", scale="asinh"),
        series=lines,
    )


def cdf_difference(
    levels: Floats, gaps: Floats, radius: float, name: str, where: str, rule: str
) -> Figure:
    """`gaps` is the sample's cdf less the other's, at sorted `levels` of the other."""
    even = np.linspace(0, levels.size - 1, _CDF_POINTS).round().astype(int)
    kept = np.union1d(even, [gaps.argmin(), gaps.argmax()])
    return Figure(
        title=f"Distribution at {where}",
        caption=f"The share of runs below each value, less the share under the {name}. The largest "
        f"gap is the KS distance. {rule}" + ("" if radius > 0 else _NO_ROOM),
        x=Axis(label=f"cdf of the {name}"),
        y=Axis(label=f"observed cdf minus the {name}'s"),
        series=[
            series("allowed", "band", [0, 1], -radius, radius),
            series("observed", "observed", levels[kept], gaps[kept]),
        ],
    )


def cdf_gaps(ordered: Floats) -> Floats:
    """From sorted probabilities: the larger gap on either side of each step of the sample's cdf."""
    n = ordered.size
    middle = (np.arange(n) + 0.5) / n - ordered
    return np.asarray(middle + np.copysign(0.5 / n, middle))


def slope_difference(found: Slopes, steps: Sequence[int], radius: float, name: str) -> Figure:
    """The slope that was judged, as a line through the departures from the predicted levels."""
    centred = found.abscissae - found.abscissae.mean()
    departures = found.observed_levels - found.predicted_levels
    reach = np.abs(centred) * radius * found.is_readable
    remark = "" if radius > 0 else _NO_ROOM
    if not found.is_readable:
        remark = " Here too many runs lie far outside that law for any slope to pass."
    return Figure(
        title=f"Slope less that of the {name}",
        caption="The mean of log|error| less its prediction, with the common level removed. The "
        f"check passes if the fitted line stays in the band.{remark}",
        x=STEPS,
        y=Axis(label="departure of mean log|error|"),
        series=[
            series("allowed", "band", steps, -reach, reach),
            series("fitted", "other", steps, (found.observed - found.predicted) * centred),
            series("observed", "observed", steps, departures - departures.mean()),
        ],
    )


def tail_plot(sample: Floats, laws: dict[str, Law]) -> Figure:
    ordered = descending_magnitudes(sample)
    ranks = _ranks(1, ordered.size // 2, 36) if ordered.size else np.arange(0)
    x = ordered[ranks - 1]
    lines = [series("observed", "observed", x, ranks / sample.size)]
    roles: tuple[Role, ...] = ("predicted", "limit")
    for (name, law), role in zip(laws.items(), roles, strict=False):
        above = magnitude_sf(law, x)
        lines.append(series(name, role, x, np.where(above > 0.01 / sample.size, above, np.nan)))
    return Figure(
        title="Tail",
        caption="A power tail is a straight line of slope −α; the last few points scatter widely "
        "even when the law is right.",
        x=Axis(label="size x", scale="log"),
        y=Axis(label="P(|value| > x)", scale="log"),
        series=lines,
    )


def hill_plot(
    sample: Floats,
    alpha: float | None,
    label: str,
    law: Law | None = None,
    judged: int | None = None,
    miss: float = 0.05,
) -> Figure:
    ordered = descending_magnitudes(sample)
    k = _ranks(10, ordered.size // 4, 10 if law else 40) if ordered.size > 10 else np.arange(0)
    k = np.union1d(k, [judged]) if judged and judged < ordered.size else k
    estimates = hill_estimates(ordered)[k - 1]
    if law:
        bands = [HillLaw(law, ordered[j], j).band(miss) for j in k.tolist()]
        limits = np.reshape(bands, (-1, 2)).T
        caption = (
            "Hill's estimate of the tail index from the k largest errors. The band is where the "
            "predicted law puts it; it leaves α because the estimator is biased at larger k."
        )
    else:
        limits = hill_interval(estimates, k)
        caption = (
            "A power tail shows as a level stretch at α; a steady drift means that k reaches "
            "into the body, or that there is no power tail."
        )
    return Figure(
        title="Hill plot",
        caption=caption + (f" The check is at k = {judged}." if judged else ""),
        x=Axis(label="k, the number of largest values", scale="log"),
        y=Axis(label="Hill estimate of α"),
        series=[
            series("allowed" if law else "95% interval", "band", k, *limits),
            *([] if alpha is None else [series(label, "limit", k, alpha)]),
            series("observed", "observed", k, estimates),
        ],
    )
