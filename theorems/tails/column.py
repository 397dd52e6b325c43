"""The order, the tail index, the stable fit and the conclusion, for one column of data."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from theorems.arrays import Floats
from theorems.checks import figures
from theorems.checks.estimates import fit_estimates
from theorems.errors import InputError
from theorems.inference.hill import (
    FAR_FROM_ZERO,
    NO_POWER_TAIL,
    NoTail,
    TailIndex,
    descending_magnitudes,
    offset,
    tail_index,
)
from theorems.provenance import versions
from theorems.results import Estimate, Figure, Results, ScenarioResult, Section
from theorems.stable.fit import StableFit, fit_stable
from theorems.tails.bootstrap import Bootstrap, bootstrap
from theorems.tails.conclusion import Conclusion, StableEvidence, conclude, describe
from theorems.tails.far_tail import may_be_lognormal
from theorems.tails.figures import order_plots
from theorems.tails.independence import Order, examine_order
from theorems.tails.norms import above_floor, look_like_norms

MOST_TESTED = 10_000
MOST_FITTED = 1_000_000
_TIED = 0.1  # with that share of values at the end of the body, rounding has moved the end


@dataclass(frozen=True, eq=False)
class TailAnalysis:
    """`values` are what was analysed, less `centre`: the independent part, if `order` found one.

    `index` is the automatic tail index, on which the conclusion rests, and `asked` is Hill's
    estimate from the whole series at the caller's k. `tests` are of the stable law `fit`.
    """

    values: Floats
    order: Order
    conclusion: Conclusion
    finding: str
    seed: int
    index: TailIndex | None = None
    asked: TailIndex | None = None
    fit: StableFit | None = None
    tests: Bootstrap | None = None
    copies: int = 0  # rows left out because they repeat earlier ones

    @property
    def hill(self) -> TailIndex | None:
        return self.asked or self.index

    @property
    def centre(self) -> float:
        return self.index.centre if self.index else 0.0

    @property
    def reason(self) -> str:
        return f"{self._preface} {self.finding}".strip()

    @property
    def _preface(self) -> str:
        copies = f"The same values recur, as over epochs, so {self.copies:,} copies were left out. "
        return f"{copies * bool(self.copies)}{self.order.description}".strip()

    def with_infinite(self, count: int) -> Self:
        """Allows for infinite values that were left out: they may be the tail itself."""
        if not count or self.conclusion is not Conclusion.FINITE_VARIANCE:
            return self
        finding = (
            f"The finite values have a light tail, but the data also hold {count:,} infinite, as "
            "after an overflow, and the tail may lie there. Supply them in a wider number type."
        )
        return replace(self, conclusion=Conclusion.CANNOT_TELL, finding=finding)

    def as_dict(self) -> dict[str, Any]:
        fit = None
        if self.fit:
            errors = {k: v if np.isfinite(v) else None for k, v in self.fit.standard_errors.items()}
            fit = {**asdict(self.fit.law), "standard_errors": errors, "at_edge": self.fit.at_edge}
        return {
            "n": self.order.series.size,
            "copies": self.copies,
            "order": self.order.as_dict(),
            "centre": self.centre,
            "index": _index_as_dict(self.index),
            "hill": _index_as_dict(self.hill),
            "stable_fit": fit,
            "bootstrap": self.tests and asdict(self.tests),
            "conclusion": self.conclusion,
            "reason": self.reason,
            "seed": self.seed,
        }

    def results(
        self, name: str = "data", command: str = "", note: str = "", plots: bool = True
    ) -> Results:
        """The record that the report is drawn from."""
        section = Section(
            name="tail",
            title="Tail",
            estimates=self.estimates(),
            figures=self.figures() if plots else [],
        )
        description = "; ".join(filter(None, [self.description(), note]))
        return Results(
            kind="tail",
            seed=self.seed,
            command=command or f"theorems.analyse_tail(x, rng={self.seed})",
            versions=versions(),
            conclusion=self.headline(),
            scenarios=[ScenarioResult(name=name, description=description, sections=[section])],
        )

    def __str__(self) -> str:
        return str(self.results(plots=False))

    def headline(self) -> str:
        """What can be told comes first."""
        parts = [f"Conclusion: {self.conclusion}.", self.finding]
        if self.conclusion is Conclusion.CANNOT_TELL:
            parts.reverse()
        return " ".join(filter(None, [self._preface, *parts]))

    def description(self) -> str:
        moved = f"; sizes are distances from {self.centre:.6g}" if self.centre else ""
        return f"{self.order.series.size:,} values{moved}"

    def figures(self) -> list[Figure]:
        plots = []
        if self.order.part:
            if hill := self.index:
                plots.append(figures.hill_plot(self.values, hill.alpha, f"at k = {hill.k}"))
            laws: dict[str, Any] = {"stable fit": self.fit.law} if self.fit else {}
            plots.append(figures.tail_plot(self.values, laws))
            if self.fit and self.index:
                plots.append(figures.quantile_plot(self.values, self.fit.law, "stable fit"))
        order = order_plots(self.order)
        return order + plots if self.order.departures else plots + order

    def estimates(self) -> list[Estimate]:
        estimates = []
        if index := self.index:
            note = f"Hill's, at k = {index.k:,}"
            if self.conclusion is Conclusion.STABLE:
                note += "; it reads high on stable data, so the conclusion rests on the fit"
            estimates.append(
                Estimate(
                    name="tail index", observed=index.alpha, interval=index.interval, note=note
                )
            )
        if asked := self.asked:
            values = "all values"
            if self.order.departures:
                values += ", which are not independent, so it has no interval"
            estimates.append(
                Estimate(
                    name=f"Hill estimate at your k = {asked.k:,}",
                    observed=asked.alpha,
                    interval=None if self.order.departures else asked.interval,
                    note=f"of {values}; from size {asked.threshold:.3g} on. It changes with k, by "
                    "chance and by bias, so the conclusion uses the k that the data choose",
                )
            )
        if self.fit and self.tests:
            estimates += fit_estimates(self.fit, {}) if self.tests.fits else []
            estimates += self._pvalues(self.fit, self.tests)
        return estimates

    def _pvalues(self, fit: StableFit, tests: Bootstrap) -> list[Estimate]:
        estimates = []
        for name, test in (("KS", tests.ks), ("Anderson–Darling", tests.ad)):
            hits = round(test.pvalue * (tests.draws + 1) - 1)
            misses = tests.draws - hits
            low = special.betaincinv(hits, misses + 1, 0.025) if hits else 0  # Clopper and Pearson
            high = special.betaincinv(hits + 1, misses, 0.975) if misses else 1
            estimates.append(
                Estimate(
                    name=f"{name} p-value",
                    observed=test.pvalue,
                    interval=(low, high),
                    note=f"statistic {test.statistic:.3g} against the best stable law, which "
                    f"{'fits' if tests.fits else 'is rejected'}; {tests.draws} bootstrap draws of "
                    f"{min(self.values.size, MOST_TESTED):,} values",
                )
            )
        return estimates


def _index_as_dict(index: TailIndex | None) -> dict[str, Any] | None:
    if index is None:
        return None
    # JSON has no infinity, so the largest float stands for it.
    return asdict(index) | {"interval": np.nan_to_num(index.interval).tolist()}


def automatic_index(values: Floats) -> TailIndex | None:
    with suppress(InputError):  # no tail, or hardly any values but zero
        index = tail_index(values)
        return index if index.alpha < NO_POWER_TAIL else None
    return None


def hill_as_asked(x: Floats, k: int | None) -> TailIndex | None:
    """The plain estimate, from the median only if that is far from zero."""
    if k is None:
        return None
    centre = offset(x, ranges=FAR_FROM_ZERO)
    with suppress(NoTail):
        return replace(tail_index(x - centre, k), centre=centre)
    return None


def at_most(values: Floats, size: int, rng: np.random.Generator) -> Floats:
    return values if values.size <= size else rng.choice(values, size, replace=False)


def stable_evidence(values: Floats, rng: np.random.Generator) -> StableEvidence | None:
    """None if most of the values are equal, so that no stable law can be fitted."""
    sample = at_most(values, MOST_TESTED, rng)
    with suppress(InputError):
        fit = fit_stable(sample)
        return StableEvidence(sample, fit, bootstrap(sample, fit, rng))
    return None


def _doubt_about_norms(x: Floats) -> str:
    index = automatic_index(above_floor(x)) if look_like_norms(x) else None
    if index is None or index.interval[1] < 2:
        return ""
    return (
        f"Up to {x.max():.3g}, the distances from the median have a heavy tail. But norms of many "
        "coordinates show that even when the variance is finite, and if these are such norms, "
        f"their index is {index}. Supply the gradients themselves, one row for each sample."
    )


def _shifted_lognormal(x: Floats, index: TailIndex) -> str:
    """An offset disguises a lognormal tail, so this measures from the far end of the body."""
    x = x if x.max() - np.median(x) > np.median(x) - x.min() else -x
    sizes = descending_magnitudes(x - x.min())
    pareto_throughout, rounded = index.k == x.size - 1, sizes.size < (1 - _TIED) * x.size
    return "" if pareto_throughout or rounded else may_be_lognormal(sizes, 0)


def analyse_column(x: Floats, k: int | None, seed: int) -> TailAnalysis:
    order, rng = examine_order(x), np.random.default_rng(seed)
    asked = hill_as_asked(x, k)
    if order.part is None:
        return TailAnalysis(x, order, Conclusion.CANNOT_TELL, "", seed, asked=asked)
    index = automatic_index(order.part.values)
    values = order.part.values - (index.centre if index else 0.0)
    stable = stable_evidence(values, rng)
    conclusion, finding = conclude(values, index, stable)
    if conclusion.infinite_variance and (doubt := _doubt_about_norms(order.part.values)):
        conclusion, finding = Conclusion.CANNOT_TELL, doubt
    if (
        index
        and conclusion.infinite_variance
        and (doubt := _shifted_lognormal(order.part.values, index))
    ):
        conclusion, finding = Conclusion.CANNOT_TELL, f"{describe(index)} {doubt}"
    fit, tests = (stable.fit, stable.tests) if stable else (None, None)
    if stable and stable.tests.fits and values.size > MOST_TESTED:
        fit = fit_stable(at_most(values, MOST_FITTED, rng), start=stable.fit.law)
    return TailAnalysis(values, order, conclusion, finding, seed, index, asked, fit, tests)
