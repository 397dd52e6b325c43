"""How the tail of centred gradients depends on direction."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from theorems.arrays import Floats, Integers
from theorems.results import Estimate, Figure
from theorems.tails.figures import concentration_plot, index_spread_plot

_RANDOM_DIRECTIONS = 200
_MOST_COMPARED = 300
_MOST_AXES = 1000
_ROUNDING = 1e-12  # of the largest variance; single precision leaves less along a null axis
_LEVELS = [0.05, 0.5, 0.95]


@dataclass(frozen=True, eq=False)
class IndexSpread:
    """Hill's estimates at one k, along each coordinate and along random directions.

    An estimate is NaN if its direction has too few distinct sizes.
    """

    k: int
    coordinates: Floats
    random: Floats

    @classmethod
    def measure(cls, noise: Floats, rng: np.random.Generator) -> Self | None:
        k = math.isqrt(len(noise))
        directions = rng.standard_normal((noise.shape[1], _RANDOM_DIRECTIONS))
        spread = cls(k, _hill_by_column(noise, k), _hill_by_column(noise @ directions, k))
        known = np.isfinite(spread.coordinates).any() and np.isfinite(spread.random).any()
        return spread if known else None

    @property
    def chance(self) -> tuple[float, float]:
        """Where 90% of the estimates would lie if all directions shared the median's index."""
        median, radius = float(np.nanmedian(self.coordinates)), 1.645 / math.sqrt(self.k)
        return median * math.exp(-radius), median * math.exp(radius)

    def as_dict(self) -> dict[str, Any]:
        quantiles = {
            name: dict(
                zip(("5%", "50%", "95%"), np.nanquantile(found, _LEVELS).tolist(), strict=True)
            )
            for name, found in (("coordinates", self.coordinates), ("random", self.random))
        }
        return {"k": self.k, **quantiles, "by_chance": self.chance}

    def estimates(self) -> list[Estimate]:
        notes = {
            "coordinates": "; sampling error alone would give {:.2f} to {:.2f}".format(*self.chance)
        }
        estimates = []
        for name, found in (("coordinates", self.coordinates), ("random directions", self.random)):
            low, median, high = np.nanquantile(found, _LEVELS)
            estimates.append(
                Estimate(
                    name=f"median index over {np.isfinite(found).sum():,} {name}",
                    observed=median,
                    note=f"Hill's, at k = {self.k}; 90% lie from {low:.2f} to {high:.2f}"
                    + notes.get(name, ""),
                )
            )
        return estimates

    def figure(self) -> Figure:
        axes, random = (each[np.isfinite(each)] for each in (self.coordinates, self.random))
        return index_spread_plot(axes, random, self.chance)


def heaviest_directions(noise: Floats) -> Iterator[tuple[str, Floats]]:
    """The name and values of the column, then of the principal axis, of least Hill estimate."""
    yield from _heaviest("column", noise)
    if noise.shape[1] <= min(_MOST_AXES, len(noise) // 2):
        variances, axes = np.linalg.eigh(noise.T @ noise)
        real = variances > _ROUNDING * variances[-1]
        yield from _heaviest("principal axis", noise @ axes[:, real][:, ::-1])


def _heaviest(kind: str, columns: Floats) -> Iterator[tuple[str, Floats]]:
    estimates = _hill_by_column(columns, math.isqrt(len(columns)))
    if np.isfinite(estimates).any():
        least = int(np.nanargmin(estimates))
        yield f"{kind} {least + 1}", columns[:, least]


def _hill_by_column(noise: Floats, k: int) -> Floats:
    estimates = np.full(noise.shape[1], np.nan)
    for column, values in enumerate(noise.T):
        # From the median, so that the zeros of a sparse coordinate stay zero.
        top = np.partition(np.abs(values - np.median(values)), -k - 1)[-k - 1 :]
        if 0 < top[0] < top.max():
            estimates[column] = 1 / np.log(top[1:] / top[0]).mean()
    return estimates


@dataclass(frozen=True, eq=False)
class Concentration:
    """The directions of some rows, each scaled to length 1.

    `shares` divide their squared length among their principal directions, largest first.
    `directions` is 1 over the mean squared cosine between two of them: m for rows spread evenly
    over m dimensions. `on_one_coordinate` is a row's mean share in its largest coordinate.
    """

    rows: int
    shares: Floats
    directions: float
    on_one_coordinate: float

    @classmethod
    def measure(cls, rows: Floats) -> Self:
        units = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        cosines, (count, dimension) = units @ units.T, units.shape
        overlap = ((cosines**2).sum() - count) / (count * (count - 1))
        return cls(
            count,
            np.maximum(np.linalg.eigvalsh(cosines)[::-1][:dimension], 0) / count,
            float(1 / max(overlap, 1 / dimension)),
            float((units**2).max(axis=1).mean()),
        )

    def as_dict(self) -> dict[str, float]:
        return {
            "rows": self.rows,
            "effective_directions": self.directions,
            "leading_share": float(self.shares[0]),
            "on_one_coordinate": self.on_one_coordinate,
        }

    def estimate(self, which: str) -> Estimate:
        return Estimate(
            name=f"effective directions of {self.rows} {which} rows",
            observed=self.directions,
            note=f"the leading direction holds {self.shares[0]:.0%} of their squared length, and "
            f"a row's largest coordinate {self.on_one_coordinate:.0%} of its own",
        )


def concentrations(noise: Floats, norms: Floats) -> dict[str, Concentration]:
    """Of the largest rows, and of as many of median norm."""
    ranked: Integers = np.argsort(-norms)[: np.count_nonzero(norms)]
    count = min(math.isqrt(ranked.size), _MOST_COMPARED)
    if count < 2:
        return {}
    starts = {"largest": 0, "ordinary": (ranked.size - count) // 2}
    return {
        name: Concentration.measure(noise[ranked[start : start + count]])
        for name, start in starts.items()
    }


def concentration_figure(found: dict[str, Concentration]) -> Figure:
    return concentration_plot(found["largest"].shares, found["ordinary"].shares)
