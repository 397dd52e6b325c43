"""Measurements of one sample against one law, each with its figure, for the suite and the gate."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from theorems.arrays import Floats, Integers
from theorems.checks import figures
from theorems.checks.figures import series
from theorems.checks.judging import Finding, most_suspicious
from theorems.inference.estimated import pilot_radius
from theorems.inference.goodness import ad_critical, ad_uniform, ks_radius, ks_uniform
from theorems.inference.hill import descending_magnitudes, hill_estimates
from theorems.inference.hill_law import HillLaw
from theorems.inference.laws import Law, numerical_error
from theorems.inference.means import binomial_pvalues
from theorems.inference.two_sample import compare_samples
from theorems.results import Axis, Figure

Prediction = TypeVar("Prediction", Law, Floats)  # a law, or a sample from our simulator
Measurement = Callable[[Floats, Law, str], Finding]
Comparison = tuple[Floats, Law, str]  # a sample, its law, and where it was taken

_TAIL_LEVELS = np.array([1e-4, 1e-3, 1e-2])
_KOLMOGOROV_MEDIAN = 0.8276
_POOR_FIT = 1e-4  # a p-value
_QUARTILES = [0.25, 0.5, 0.75]
_IN_THE_BAND = "The check passes if the whole curve stays in the band."


def compare(
    measure: Callable[[Floats, Prediction, str], Finding],
    comparisons: Iterable[tuple[Floats, Prediction, str]],
) -> Finding:
    return most_suspicious(measure(*comparison) for comparison in comparisons)


def kolmogorov_smirnov(sample: Floats, law: Law, where: str) -> Finding:
    ordered, error = law.cdf(np.sort(sample)), numerical_error(law)
    test = ks_uniform(ordered, error)

    def figure(threshold: float) -> Figure:
        gaps, radius = figures.cdf_gaps(ordered), ks_radius(sample.size, threshold) + error
        return figures.cdf_difference(ordered, gaps, radius, "predicted law", where, _IN_THE_BAND)

    typical = _KOLMOGOROV_MEDIAN / np.sqrt(sample.size)
    detail = _located(sample, law.ppf, where, test.pvalue)
    detail += f"; {error:.2g} is allowed for the pilot's error" if pilot_radius(law) else ""
    return Finding("KS distance", typical, test.statistic, test.pvalue, detail, figure=figure)


def anderson_darling(sample: Floats, law: Law, where: str) -> Finding:
    ordered = law.cdf(np.sort(sample))
    test = ad_uniform(ordered, numerical_error(law))

    def figure(threshold: float) -> Figure:
        n = sample.size
        inside = np.clip(ordered, 0.1 / n, 1 - 0.1 / n)
        edges = np.concatenate([[0], (inside[1:] + inside[:-1]) / 2, [1]])
        parts = np.cumsum(figures.cdf_gaps(inside) ** 2 / (inside * (1 - inside)) * np.diff(edges))
        kept = np.linspace(0, n - 1, 67).round().astype(int)
        return Figure(
            title=f"Anderson–Darling statistic at {where}",
            caption="A² adds up squared gaps between the two cdfs, with more weight in the tails. "
            "It rises where they differ, and the check passes if it ends in the band.",
            x=Axis(label="share of the runs, from the lowest"),
            y=Axis(label="A² so far"),
            series=[
                series("allowed", "band", [0, 1], 0, ad_critical(n, threshold)),
                series(
                    "observed", "observed", kept / (n - 1), parts[kept] * test.statistic / parts[-1]
                ),
            ],
        )

    detail = _located(sample, law.ppf, where, test.pvalue)
    return Finding("A²", 1.0, test.statistic, test.pvalue, detail, figure=figure)


def two_sample(sample: Floats, reference: Floats, where: str) -> Finding:
    """Against independent runs of our simulator, where there is no exact law."""
    test = compare_samples(sample, reference)

    def figure(threshold: float) -> Figure:
        levels = np.searchsorted(np.sort(reference), test.x, side="right") / reference.size
        radius = test.radius(threshold)
        return figures.cdf_difference(levels, test.gaps, radius, "simulator", where, _IN_THE_BAND)

    typical = _KOLMOGOROV_MEDIAN / np.sqrt(test.effective_size)
    detail = _located(sample, lambda q: np.quantile(reference, q), where, test.pvalue)
    return Finding(
        "KS distance to our simulator", typical, test.distance, test.pvalue, detail, figure=figure
    )


def _located(
    sample: Floats, quantiles: Callable[[list[float]], Floats], where: str, pvalue: float
) -> str:
    """For a poor fit, add what the data imply: how far the spread and the centre are off."""
    if pvalue > _POOR_FIT:
        return where
    seen, wanted = np.quantile(sample, _QUARTILES), quantiles(_QUARTILES)
    text = f"{where}: median {seen[1]:.4g} (predicted {wanted[1]:.4g})"
    if not np.ptp(wanted):
        return text
    return f"{text}, spread {np.ptp(seen) / np.ptp(wanted):.3g} times the predicted"


def _count_pvalues(counts: Integers, n: int, chance: float, error: float) -> Floats:
    return binomial_pvalues(counts, n, np.clip(counts / n, chance - error, chance + error))


def tail_counts(sample: Floats, law: Law, where: str) -> Finding:
    n, error = sample.size, numerical_error(law)

    def side(name: str, bounds: Floats, counts: Integers, chances: Floats) -> Iterable[Finding]:
        def figure(threshold: float) -> Figure:
            tried = np.arange(n + 1)
            allowed = [tried[_count_pvalues(tried, n, each, error) > threshold] for each in chances]
            limits = np.array([each[[0, -1]] for each in allowed]).T
            return Figure(
                title=f"Counts {name} the predicted quantiles at {where}",
                caption=f"How many runs lie {name} the values that should leave these shares "
                f"{name} them. The check passes if each count is in the band.",
                x=Axis(label=f"predicted share {name}", scale="log"),
                y=Axis(label="runs", scale="asinh"),
                series=[
                    series("allowed", "band", _TAIL_LEVELS, *limits),
                    series("predicted", "predicted", _TAIL_LEVELS, n * chances),
                    series("observed", "observed", _TAIL_LEVELS, counts),
                ],
            )

        for bound, count, chance in zip(bounds, counts, chances, strict=True):
            pvalue = float(_count_pvalues(count, n, chance, error))
            quantity = f"values {name} {bound:.3g}"
            yield Finding(quantity, n * chance, count, pvalue, where, figure=figure)

    low, high = law.ppf(_TAIL_LEVELS), law.ppf(1 - _TAIL_LEVELS)
    below, above = (sample < low[:, None]).sum(axis=1), (sample > high[:, None]).sum(axis=1)
    return most_suspicious(
        [*side("below", low, below, law.cdf(low)), *side("above", high, above, law.sf(high))]
    )


def hill_size(replicates: int) -> int:
    return max(20, replicates // 40)


def hill(sample: Floats, law: Law, where: str) -> Finding:
    k = hill_size(sample.size)
    top = descending_magnitudes(sample)[: k + 1]
    if top.size <= k or top[0] == top[k]:
        detail = f"{where}: the largest errors are all equal"
        spread = kolmogorov_smirnov(sample, law, where).figure
        return Finding("Hill estimate", pvalue=0.0, detail=detail, figure=spread)
    estimate, reference = float(hill_estimates(top)[-1]), HillLaw(law, float(top[-1]), k)

    def figure(threshold: float) -> Figure:
        drawn = figures.hill_plot(sample, None, "", law, k, threshold)
        return drawn.model_copy(update={"title": f"Hill plot at {where}"})

    pvalue, detail = reference.pvalue(estimate), f"{where}, k = {k}"
    return Finding("Hill estimate", reference.typical, estimate, pvalue, detail, figure=figure)
