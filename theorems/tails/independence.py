"""Finds the part of a series that may be treated as independent draws, and says which it is."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from theorems.arrays import Floats
from theorems.tails.order import (
    DEPENDENCES,
    TRENDS,
    Departure,
    Pattern,
    departures,
    is_sorted_sample,
    rank_scores,
)
from theorems.tails.residuals import innovations, without_level, without_level_or_scale

FEWEST_FOR_A_CONCLUSION = 500
_MOST_SEARCHED = 250_000  # the latest values, when the whole series fails
_AUTOREGRESSION = "an autoregression"
_STEADY_CORRELATION = 0.66  # of 20 block means with time; by chance, 1 time in 500


@dataclass(frozen=True, eq=False)
class Part:
    """`values` stand for the series from number `first` on. `removed` is what a residual lacks."""

    values: Floats
    first: int = 1
    removed: str = ""

    def __str__(self) -> str:
        rows = f"values {self.first:,} to {self.first + self.values.size - 1:,}"
        return f"the residuals of {rows} after removing {self.removed}" if self.removed else rows


@dataclass(frozen=True, eq=False)
class Order:
    """`part` passes the tests that the series failed in `departures`; it is None if none does."""

    series: Floats
    departures: list[Departure]
    part: Part | None
    sorted: bool = False

    def as_dict(self) -> dict[str, Any]:
        part = self.part
        return {
            "sorted": self.sorted,
            "departures": [asdict(each) for each in self.departures],
            "analysed": part
            and {"first": part.first, "n": part.values.size, "removed": part.removed},
        }

    @property
    def description(self) -> str:
        if self.sorted:
            return "The values are sorted, so their order says nothing and was not tested."
        if not self.departures:
            return ""
        found = f"The values are not independent draws: they show {_listed(self.departures)}."
        if self.part is None and self.departures[-1].pattern is Pattern.PERIOD:
            return f"{found} Those steps have a law of their own. Supply the values without them."
        if self.part is None:
            return (
                f"{found} No stretch or residual of {FEWEST_FOR_A_CONCLUSION} values or more is "
                "free of that, and the tail cannot be read through it. Supply unsmoothed values "
                "from a steady stretch, or per-sample gradients at fixed parameters. If the rows "
                "are only grouped or ranked, and not in order of time, shuffle them."
            )
        return f"{found} The conclusion is only about {self.part}, which pass the same tests."


def examine_order(x: Floats, residuals: bool = True) -> Order:
    """A stretch is always a candidate for the independent part, and a residual if allowed."""
    if is_sorted_sample(x):
        return Order(x, [], Part(x), sorted=True)
    if not (found := departures(x)):
        return Order(x, [], Part(x))
    if {each.pattern for each in found} - {Pattern.SCALE_DEPENDENCE} == {Pattern.PERIOD}:
        return Order(x, found, None)  # a stretch would pass only by holding fewer cycles
    recent, part = x[-_MOST_SEARCHED:], None
    for series, removed, length in _candidates(recent, residuals):
        if length >= FEWEST_FOR_A_CONCLUSION and not departures(series[-length:]):
            values = _longest_end(series, length)
            part = Part(values, x.size - values.size + 1, removed)
            break
    return Order(x, _causes(recent, found, part), part)


def _candidates(x: Floats, residuals: bool) -> Iterator[tuple[Floats, str, int]]:
    """The least altered first, each with the length of the end that must pass."""
    half = min(max(x.size // 2, FEWEST_FOR_A_CONCLUSION), x.size - 8)
    yield x, "", half
    if residuals and half >= FEWEST_FOR_A_CONCLUSION:
        for series, removed in _residuals(x):
            # What is left of a noiseless curve is rounding error.
            if np.median(np.abs(series[-half:])) > 1e-12 * np.median(np.abs(x[-half:])):
                yield series, removed, half
    yield x, "", x.size // 4
    yield x, "", x.size // 8


def _residuals(x: Floats) -> Iterator[tuple[Floats, str]]:
    trendless = {"the running median": without_level(x)}
    if (rescaled := without_level_or_scale(x)) is not None:
        trendless["the running median and scale"] = rescaled
    yield from ((series, removed) for removed, series in trendless.items())
    for order in (1, 4):
        model = f"{_AUTOREGRESSION} of order {order}"
        yield innovations(x, order), model
        for removed, series in trendless.items():
            yield innovations(series, order), f"{removed}, then {model}"


def _longest_end(x: Floats, passing: int) -> Floats:
    """Cuts ever less from the start, and stays a step clear of the first cut that fails.

    A cut that only just passes may leave the last of a warm-up, which would look like a tail.
    """
    safe = cut = x.size - passing
    while cut:
        shorter = cut // 4 if cut > 16 else 0
        if departures(x[shorter:]):
            return x[min(safe, 2 * cut) :]
        cut = shorter
    return x


def _causes(x: Floats, found: list[Departure], part: Part | None) -> list[Departure]:
    """A trend sets off the tests of dependence, and dependence those of trend. Which is it?"""
    patterns = {each.pattern for each in found}
    if patterns & TRENDS and patterns & DEPENDENCES:
        if (part and _AUTOREGRESSION not in part.removed) or not _dependent_without_trend(x):
            patterns -= DEPENDENCES
        elif Pattern.DEPENDENCE in patterns and not _moves_steadily(x):
            patterns.discard(Pattern.LEVEL_TREND)
            if not _moves_steadily(np.abs(without_level(x))):
                patterns.discard(Pattern.SCALE_TREND)
    # A change of level is also one of distance from the median, and either crowds the extremes.
    if Pattern.LEVEL_TREND in patterns and not _moves_steadily(np.abs(without_level(x))):
        patterns.discard(Pattern.SCALE_TREND)
    if Pattern.DEPENDENCE in patterns:
        patterns -= {Pattern.SCALE_DEPENDENCE, Pattern.PERIOD}
    if len(patterns) > 1:
        patterns.discard(Pattern.BURST)
    return [each for each in found if each.pattern in patterns]


def _dependent_without_trend(x: Floats) -> bool:
    if x.size < FEWEST_FOR_A_CONCLUSION:  # too few to follow a trend
        return not _moves_steadily(x)
    rescaled = without_level_or_scale(x)
    left = (without_level(x) if rescaled is None else rescaled)[x.size // 2 :]
    return any(each.pattern in DEPENDENCES for each in departures(left))


def _moves_steadily(x: Floats) -> bool:
    means = np.array([block.mean() for block in np.array_split(rank_scores(x), 20)])
    return bool(abs(rank_scores(means) @ rank_scores(np.arange(20.0)) / 20) > _STEADY_CORRELATION)


def _listed(found: list[Departure]) -> str:
    return " and ".join(map(str, found))
