"""Hill's estimate, the stable fit and its tests, and the conclusion, for one column of data."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theorems.arrays import Floats, Seed
from theorems.blas import one_blas_thread
from theorems.checks import figures
from theorems.checks.description import fit_estimates
from theorems.errors import InputError
from theorems.inference.hill import NoTail, TailIndex, tail_index
from theorems.provenance import versions
from theorems.results import Estimate, Results, ScenarioResult, Section
from theorems.sgd.stream import resolve_seed
from theorems.stable.fit import StableFit, fit_stable
from theorems.stable.samples import as_sample
from theorems.tails.bootstrap import Bootstrap, bootstrap
from theorems.tails.conclusion import Conclusion, conclude

MOST_TESTED = 10_000
MOST_FITTED = 1_000_000
_NO_POWER_TAIL = 25  # an index at which a tenfold value is rarer than one in 10^25


@dataclass(frozen=True, eq=False)
class TailAnalysis:
    """`values` are the data less `centre`; `hill`, `fit` and `tests` are None if there are none."""

    values: Floats
    centre: float
    hill: TailIndex | None
    fit: StableFit | None
    tests: Bootstrap | None
    conclusion: Conclusion
    reason: str
    seed: int

    def as_dict(self) -> dict[str, Any]:
        fit = None
        if self.fit:
            errors = {k: v if np.isfinite(v) else None for k, v in self.fit.standard_errors.items()}
            fit = {**asdict(self.fit.law), "standard_errors": errors, "at_edge": self.fit.at_edge}
        return {
            "n": self.values.size,
            "centre": self.centre,
            "hill": self.hill and asdict(self.hill),
            "stable_fit": fit,
            "bootstrap": self.tests and asdict(self.tests),
            "conclusion": self.conclusion,
            "reason": self.reason,
            "seed": self.seed,
        }

    def results(self, name: str = "data", command: str = "", note: str = "") -> Results:
        """The record that the report is drawn from."""
        notes = [f"{self.values.size:,} values", note]
        notes += [f"the median {self.centre:.6g} was subtracted"] if self.centre else []
        plots = [figures.tail_plot(self.values, {"stable fit": self.fit.law} if self.fit else {})]
        if self.hill:
            plots.insert(
                0, figures.hill_plot(self.values, self.hill.alpha, f"at k = {self.hill.k}")
            )
        if self.fit:
            plots.append(figures.quantile_plot(self.values, self.fit.law, "stable fit"))
        section = Section(
            name="tail",
            title="Tail",
            estimates=self._estimates(),
            figures=plots,
        )
        return Results(
            kind="tail",
            seed=self.seed,
            command=command or f"theorems.analyse_tail(x, rng={self.seed})",
            versions=versions(),
            conclusion=f"Conclusion: {self.conclusion}. {self.reason}",
            scenarios=[
                ScenarioResult(
                    name=name, description="; ".join(filter(None, notes)), sections=[section]
                )
            ],
        )

    def __str__(self) -> str:
        return str(self.results())

    def _estimates(self) -> list[Estimate]:
        from statsmodels.stats.proportion import proportion_confint

        estimates = []
        if hill := self.hill:
            note = f"k = {hill.k}"
            if self.conclusion is Conclusion.STABLE:
                note += "; Hill reads high on stable data, so prefer the fit"
            estimates.append(
                Estimate(
                    name="Hill tail index", observed=hill.alpha, interval=hill.interval, note=note
                )
            )
        if self.fit:
            estimates += fit_estimates(self.fit, {})
        if tests := self.tests:
            for name, test in (("KS", tests.ks), ("Anderson–Darling", tests.ad)):
                exceeded = round(test.pvalue * (tests.draws + 1) - 1)
                estimates.append(
                    Estimate(
                        name=f"{name} p-value",
                        observed=test.pvalue,
                        interval=proportion_confint(exceeded, tests.draws, method="beta"),
                        note=f"statistic {test.statistic:.3g} against the stable fit; "
                        f"{tests.draws} bootstrap draws of "
                        f"{min(self.values.size, MOST_TESTED):,} values",
                    )
                )
        return estimates


@one_blas_thread()
def analyse_tail(x: ArrayLike, k: int | None = None, rng: Seed = None) -> TailAnalysis:
    """Are these values heavy-tailed, are they stable, and do the theorems apply?

    `k` sets the Hill estimate that is reported. The conclusion always uses the automatic one.
    """
    values, seed = as_sample(x, at_least=50), resolve_seed(rng)
    if np.abs(values).max() > 1e150:
        raise InputError("values above 1e150 cannot be squared; rescale them")
    generator = np.random.default_rng(seed)
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
    # Hill's estimator takes ratios, so a large offset would hide any tail from it.
    centre = float(median) if abs(median) > 3 * (high - low) else 0.0
    values = values - centre

    automatic = None
    with suppress(NoTail):
        automatic = tail_index(values)
        automatic = automatic if automatic.alpha < _NO_POWER_TAIL else None
    hill = automatic if k is None or automatic is None else tail_index(values, k)

    def at_most(size: int) -> Floats:
        return values if values.size <= size else generator.choice(values, size, replace=False)

    tested, fit, small_fit, tests = at_most(MOST_TESTED), None, None, None
    with suppress(InputError):  # with mostly equal values there is no stable fit
        fit = small_fit = fit_stable(tested)
        tests = bootstrap(tested, small_fit.law, generator)
        if values.size > tested.size:
            fit = fit_stable(at_most(MOST_FITTED), start=small_fit.law)
    conclusion, reason = conclude(values, automatic, tested, small_fit, tests)
    return TailAnalysis(values, centre, hill, fit, tests, conclusion, reason, seed)
