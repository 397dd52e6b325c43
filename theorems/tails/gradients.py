"""The tail of a matrix with one row for each sample's gradient. Columns are never pooled."""

from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.inference.hill import TailIndex, descending_magnitudes
from theorems.results import Estimate, Figure
from theorems.tails.column import TailAnalysis, automatic_index, hill_as_asked, stable_evidence
from theorems.tails.conclusion import Answer, Conclusion, conclude, describe
from theorems.tails.directions import (
    Concentration,
    IndexSpread,
    concentration_figure,
    concentrations,
    heaviest_directions,
)
from theorems.tails.far_tail import may_be_lognormal, stops_short
from theorems.tails.files.table import require_size
from theorems.tails.independence import FEWEST_FOR_A_CONCLUSION, examine_order
from theorems.tails.measured_noise import MeasuredNoise, measure_noise
from theorems.tails.norms import above_floor, row_norms
from theorems.tails.scenario_file import TO_SUPPLY, write_scenario

_ROWS_FOR_WIDTHS = 2000
_ABOVE_HILL = 1.1
_CLEARLY_LIGHT = 5  # Hill's estimate reads under it on stable noise, and over it on Gaussian
_APART = 1.25  # the least of many estimates lies about that far below their common index


@dataclass(frozen=True, eq=False, kw_only=True)
class GradientAnalysis(TailAnalysis):
    """`order` is that of the centred norms, and `values` are their lengths above the floor.

    `noise` is None if no scenario can stand for these gradients.
    """

    columns: int
    spread: IndexSpread | None = None
    concentration: dict[str, Concentration] = field(default_factory=dict)
    noise: MeasuredNoise | None = None
    scenario_file: Path | None = None

    def with_scenario_file(self, folder: str | PathLike[str]) -> Self:
        """Writes the measured noise to `scenario.toml` in the folder, if there is any."""
        return replace(
            self, scenario_file=write_scenario(self.noise, self.conclusion, Path(folder))
        )

    def headline(self) -> str:
        if self.noise is None:
            more = "No scenario can be made: it takes 500 independent rows that vary, and a mean."
        elif self.scenario_file is None:
            more = "The measured noise can be written as a scenario, with --out."
        else:
            source = ""
            if self.conclusion is Conclusion.CANNOT_TELL:
                source = " That is a best guess."
            elif self.index and self.index.interval[1] < 2:
                source = " That α is the middle of the index's interval above 1."
            more = (
                f"{self.scenario_file} holds the measured noise, as {self.noise}.{source} "
                f"You must still supply {TO_SUPPLY}."
            )
        return f"{super().headline()} {more}"

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {
            "columns": self.columns,
            "index_by_direction": self.spread and self.spread.as_dict(),
            "concentration": {name: each.as_dict() for name, each in self.concentration.items()},
            "noise": self.noise and self.noise.as_dict(),
            "scenario_file": self.scenario_file and str(self.scenario_file),
            "to_supply": self.scenario_file and TO_SUPPLY,
        }

    def description(self) -> str:
        return (
            f"{self.order.series.size:,} gradients of {self.columns:,} coordinates; a row's size "
            f"is √(r² − m²), for its centred norm r and the median norm m = "
            f"{np.median(self.order.part.values if self.order.part else self.order.series):.4g}"
        )

    def estimates(self) -> list[Estimate]:
        estimates = super().estimates()
        if self.index:
            estimates[0] = estimates[0].model_copy(
                update={"name": "tail index of the centred norm"}
            )
        estimates += self.spread.estimates() if self.spread else []
        return estimates + [each.estimate(name) for name, each in self.concentration.items()]

    def figures(self) -> list[Figure]:
        plots = super().figures() + ([self.spread.figure()] if self.spread else [])
        return plots + ([concentration_figure(self.concentration)] if self.concentration else [])


def as_gradients(array: np.ma.MaskedArray[Any, Any], at_least: int) -> Floats:
    """A row with a masked entry is left out."""
    if array.ndim != 2:
        raise InputError(f"the data have shape {array.shape}; flatten each gradient to one row")
    require_size(*array.shape)
    rows = np.asarray(array)
    if np.ma.is_masked(array):
        rows = rows[~np.ma.getmaskarray(array).any(axis=1)]
    if len(rows) < at_least:
        raise InputError(
            f"{len(rows)} rows are too few: at least {at_least} are needed, one for each sample"
        )
    if bad := np.count_nonzero(~np.isfinite(rows).all(axis=1)):
        raise InputError(f"{bad} of the {len(rows)} rows hold NaN or infinite values")
    return rows


def centred(rows: Floats) -> Floats:
    """Less their mean, taken without the farthest 1%: one huge row must not move all the rest."""
    noise = rows - np.median(rows, axis=0)
    norms = row_norms(noise)
    near = norms <= np.quantile(norms, 0.99)
    noise -= near @ noise / near.sum()
    return np.asarray(noise)


def analyse_gradients(rows: Floats, k: int | None, seed: int) -> GradientAnalysis:
    rng, columns, noise = np.random.default_rng(seed), rows.shape[1], centred(rows)
    order = examine_order(row_norms(noise), residuals=False)
    asked = hill_as_asked(above_floor(order.series), k)
    if order.part is None:
        return GradientAnalysis(
            order.series, order, Conclusion.CANNOT_TELL, "", seed, asked=asked, columns=columns
        )
    if order.part.first > 1:
        noise = centred(rows := rows[order.part.first - 1 :])
    norms = row_norms(noise)
    values = above_floor(norms)
    index, spread = automatic_index(values), IndexSpread.measure(noise, rng)
    hidden = np.count_nonzero(norms) - np.count_nonzero(values)
    answer, alpha = conclude(values, index, None, int(hidden)), 2.0
    if index and answer[0].infinite_variance:
        # Centring puts a floor under rows that are nearly zero, which disguises a lognormal tail.
        if seen := may_be_lognormal(descending_magnitudes(row_norms(rows)), 0):
            answer = Conclusion.CANNOT_TELL, f"{describe(index)} {seen}"
        # Hill's estimate is biased, and the interval reaches from it towards the truth.
        alpha = (max(index.interval[0], 1) + index.interval[1]) / 2
    elif index and answer[0] is Conclusion.CANNOT_TELL:
        answer, alpha = _sharpened(answer, noise, index, rng)
    if answer[0] is Conclusion.FINITE_VARIANCE and (seen := _heavy_direction(noise, index, rng)):
        answer = Conclusion.CANNOT_TELL, seen
    usable = len(noise) >= FEWEST_FOR_A_CONCLUSION and alpha > 1 and norms.any()
    return GradientAnalysis(
        values,
        order,
        *answer,
        seed,
        index,
        asked,
        columns=columns,
        spread=spread,
        concentration=concentrations(noise, norms),
        noise=measure_noise(noise, alpha, rng) if usable else None,
    )


def _heavy_direction(noise: Floats, index: TailIndex | None, rng: np.random.Generator) -> str:
    """A heavy direction of small scale is lost in the norm of so few rows."""
    for name, values in heaviest_directions(noise):
        column = values - np.median(values)
        if (own := automatic_index(column)) is None:
            continue
        column -= own.centre
        conclusion, finding = conclude(column, own, stable_evidence(column, rng))
        # The norm speaks only for directions whose tail may be as light as its own.
        heavier = own.alpha < _CLEARLY_LIGHT and (
            not index or own.alpha < index.interval[0] / _APART
        )
        # A tail that is seen to end, as that of a bounded gradient does, leaves no doubt.
        in_doubt = conclusion is Conclusion.CANNOT_TELL and not stops_short(
            descending_magnitudes(column)
        )
        if conclusion.infinite_variance or (in_doubt and heavier):
            return (
                f"The norm's tail is light up to {row_norms(noise).max():.3g}, but that of {name} "
                f"may be heavy, and would then rule the norm in the end. Of {name} alone: {finding}"
            )
    return ""


def _sharpened(
    answer: Answer, noise: Floats, index: TailIndex, rng: np.random.Generator
) -> tuple[Answer, float]:
    """And a value for α. On stable noise Hill's estimate reads high, and a fit does not."""
    widest = int(np.minimum(np.abs(noise[:_ROWS_FOR_WIDTHS]), index.threshold).sum(axis=0).argmax())
    column = noise[:, widest]
    stable, own = stable_evidence(column, rng), automatic_index(column)
    # A fit well above Hill's estimate has followed a Gaussian body, and not the tail.
    if stable and own and index.interval[0] < stable.fit.law.alpha < _ABOVE_HILL * index.alpha:
        conclusion, finding = conclude(column - own.centre, own, stable)
        if conclusion is Conclusion.STABLE:
            finding = f"{describe(index)} Column {widest + 1}, the widest, tells more. {finding}"
            return (Conclusion.HEAVY, finding), stable.fit.law.alpha
    return answer, index.alpha
