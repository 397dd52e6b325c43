"""The numbers behind each figure of one sample. The report draws them and computes nothing."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from theorems.arrays import Floats, Integers
from theorems.inference.goodness import dkw_radius
from theorems.inference.hill import descending_magnitudes, hill_estimates, hill_interval
from theorems.inference.hill_law import HillLaw
from theorems.inference.laws import Law, magnitude_sf
from theorems.results import Axis, Figure, Series

Role = Literal["observed", "predicted", "limit", "other", "band"]
STEPS = Axis(label="steps N", scale="log")


def series(
    label: str, role: Role, x: ArrayLike, y: ArrayLike, upper: ArrayLike | None = None
) -> Series:
    def rounded(values: ArrayLike) -> list[float]:
        return [float(f"{value:.5g}") for value in np.broadcast_to(values, np.shape(x)).tolist()]

    top = None if upper is None else rounded(upper)
    return Series(label=label, role=role, x=rounded(x), y=rounded(y), upper=top)


def _ranks(low: int, high: int, count: int) -> Integers:
    return np.unique(np.geomspace(low, max(low, high), count).round().astype(int))


def quantile_plot(sample: Floats, law: Law, name: str, limit: Law | None = None) -> Figure:
    n = sample.size
    lower = _ranks(1, n // 2, 22)
    ranks = np.union1d(lower, n + 1 - lower)
    levels = (ranks - 0.5) / n
    low, centre, high = law.ppf([0.25, 0.5, 0.75])

    def reduced(values: Floats) -> Floats:
        return np.asarray((values - centre) / (high - low))

    x, error = reduced(law.ppf(levels)), 0.025 / ranks.size
    band = [
        reduced(law.ppf(special.betaincinv(ranks, n + 1 - ranks, q))) for q in (error, 1 - error)
    ]
    lines = [
        series("95% band", "band", x, *band),
        series(name, "predicted", x, x),
        series("observed", "observed", x, reduced(np.sort(sample)[ranks - 1])),
    ]
    if limit:
        lines.append(series("stable limit", "limit", x, reduced(limit.ppf(levels))))
    return Figure(
        title="Q–Q plot",
        caption=f"If the {name} holds, all points lie in the band 95% of the time; the axes are "
        "in interquartile ranges and turn logarithmic past 1, so that outliers fit.",
        x=Axis(label=f"quantile of the {name}", scale="asinh"),
        y=Axis(label="observed quantile", scale="asinh"),
        series=lines,
    )


def ecdf_difference(
    sample: Floats, law: Law, name: str, limit: Law | None = None, where: str = ""
) -> Figure:
    levels = np.linspace(0.005, 0.995, 67)
    x, radius = law.ppf(levels), dkw_radius(sample.size, 0.05)
    empirical = np.searchsorted(np.sort(sample), x, side="right") / sample.size
    lines = [
        series("95% band", "band", [0, 1], -radius, radius),
        series("observed", "observed", levels, empirical - levels),
    ]
    if limit:
        lines.append(series("stable limit", "limit", levels, limit.cdf(x) - levels))
    return Figure(
        title=f"ECDF difference at {where}" if where else "ECDF difference",
        caption=f"If the {name} holds, the whole observed curve stays in the band 95% of the time"
        + (", and the limit's curve shows how far off the theorem still is." if limit else "."),
        x=Axis(label=f"cdf of the {name}"),
        y=Axis(label=f"cdf minus the {name}'s"),
        series=lines,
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


def hill_plot(sample: Floats, alpha: float, label: str, law: Law | None = None) -> Figure:
    ordered = descending_magnitudes(sample)
    k = _ranks(10, ordered.size // 4, 14 if law else 40) if ordered.size > 10 else np.arange(0)
    estimates = hill_estimates(ordered)[k - 1]
    if law:
        limits = np.reshape([HillLaw(law, ordered[j], j).band() for j in k.tolist()], (-1, 2)).T
        caption = (
            "Under the predicted law each estimate lies in the band at least 95% of the time; "
            "the band leaves α because Hill's estimator is biased at larger k."
        )
    else:
        limits = hill_interval(estimates, k)
        caption = (
            "A power tail shows as a level stretch at α; a steady drift means that k reaches "
            "into the body, or that there is no power tail."
        )
    return Figure(
        title="Hill plot",
        caption=caption,
        x=Axis(label="k, the number of largest values", scale="log"),
        y=Axis(label="Hill estimate of α"),
        series=[
            series("predicted band" if law else "95% interval", "band", k, *limits),
            series(label, "limit", k, alpha),
            series("observed", "observed", k, estimates),
        ],
    )
