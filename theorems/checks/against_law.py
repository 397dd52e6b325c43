"""Measurements of one sample against one law. The suite and the gate both use these."""

from collections.abc import Callable, Iterable

import numpy as np

from theorems.arrays import Floats
from theorems.checks.judging import Finding, most_suspicious
from theorems.inference.goodness import ad_uniform, ks_uniform
from theorems.inference.hill import descending_magnitudes, hill_estimates
from theorems.inference.hill_law import HillLaw
from theorems.inference.laws import Law, numerical_error
from theorems.inference.means import binomial_pvalues

Measurement = Callable[[Floats, Law, str], Finding]
Comparison = tuple[Floats, Law, str]  # a sample, its law, and where it was taken

_TAIL_LEVELS = np.array([1e-2, 1e-3, 1e-4])


def compare(measure: Measurement, comparisons: Iterable[Comparison]) -> Finding:
    return most_suspicious(measure(*comparison) for comparison in comparisons)


def kolmogorov_smirnov(sample: Floats, law: Law, where: str) -> Finding:
    test = ks_uniform(law.cdf(np.sort(sample)), numerical_error(law))
    typical = 0.8276 / np.sqrt(sample.size)  # the median of Kolmogorov's law
    return Finding(
        "KS distance",
        typical,
        test.statistic,
        test.pvalue,
        _located(sample, law, where, test.pvalue),
    )


def anderson_darling(sample: Floats, law: Law, where: str) -> Finding:
    test = ad_uniform(law.cdf(np.sort(sample)), numerical_error(law))
    return Finding(
        "A²", 1.0, test.statistic, test.pvalue, _located(sample, law, where, test.pvalue)
    )


def _located(sample: Floats, law: Law, where: str, pvalue: float) -> str:
    """For a poor fit, add what the data imply: how far the spread and the centre are off."""
    if pvalue > 1e-4:
        return where
    levels = [0.25, 0.5, 0.75]
    seen, wanted = np.quantile(sample, levels), law.ppf(levels)
    return (
        f"{where}: median {seen[1]:.4g} (predicted {wanted[1]:.4g}), "
        f"spread {np.ptp(seen) / np.ptp(wanted):.3g} times the predicted"
    )


def tail_counts(sample: Floats, law: Law, where: str) -> Finding:
    findings, n, error = [], sample.size, numerical_error(law)
    for side, bounds in (("below", law.ppf(_TAIL_LEVELS)), ("above", law.ppf(1 - _TAIL_LEVELS))):
        for bound in bounds:
            count = int(np.count_nonzero(sample < bound if side == "below" else sample > bound))
            chance = float(law.cdf(bound) if side == "below" else law.sf(bound))
            nearest = np.clip(count / n, chance - error, chance + error)
            pvalue = float(binomial_pvalues(count, n, nearest))
            findings.append(Finding(f"values {side} {bound:.3g}", n * chance, count, pvalue, where))
    return most_suspicious(findings)


def hill_size(replicates: int) -> int:
    return max(20, replicates // 40)


def hill(sample: Floats, law: Law, where: str) -> Finding:
    k = hill_size(sample.size)
    top = descending_magnitudes(sample)[: k + 1]
    if top.size <= k:
        return Finding("Hill estimate", pvalue=0.0, detail=f"{where}: nearly every error is zero")
    estimate, reference = float(hill_estimates(top)[-1]), HillLaw(law, float(top[-1]), k)
    detail = f"{where}, k = {k}"
    return Finding("Hill estimate", reference.typical, estimate, reference.pvalue(estimate), detail)
