"""One pass over many random vectors, kept in a few megabytes: weighted atoms, and a power tail.

Vectors are held as z in ζ = centre + z·root, so that no coordinate's units decide what is large.
Every large z is kept, and smaller ones stand for more and more of their neighbours in size. Beyond
the `extremes`, sizes follow the fitted tail, since a sample's own largest values say little.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from theorems.arrays import Floats
from theorems.model.sampled.tail import FEWEST, Departure, PowerTail, departure, fit_tail

RESOLUTION = 8192  # atoms for each factor of e in rank
_FIRST_SHARE, _FEWEST_FIRST = 128, 2**14  # the part that sets units, and stands for the body
_KEPT_SHARE = 32
_EXTREME_SHARE = 16  # of the fitted values: far enough out that the shift leaves directions alone
_FLAT = 1e-12  # a variance, of the largest, below which a direction has only rounding
_LEAST_INDEX = 1.001


@dataclass(frozen=True, eq=False)
class Survey:
    """`body_mean` and `body_square` are E z and E zzᵀ, with zero in place of every extreme.

    An extreme is larger than `edge`. It has one of the `directions`, with those `chances`.
    """

    size: int
    centre: Floats
    root: Floats
    atoms: Floats
    weights: Floats
    body_mean: Floats
    body_square: Floats
    plain_mean: Floats  # of ζ, with no fitted tail
    tail: PowerTail | None
    edge: float
    directions: Floats
    chances: Floats
    ties: float  # the largest chance of one value, in any coordinate
    departure: Departure | None
    span: tuple[float, float]  # the sizes of ζ from where the fit starts to the largest

    @cached_property
    def standard_mean(self) -> Floats:
        """E z."""
        if self.tail is None:
            return self.body_mean
        excess = self.tail.shifted(self.edge) / (max(self.tail.index, _LEAST_INDEX) - 1)
        return np.asarray(self.body_mean + (self.edge + excess) * self.chances @ self.directions)

    @property
    def mean(self) -> Floats:
        return np.asarray(self.centre + self.standard_mean @ self.root)

    @cached_property
    def covariance(self) -> Floats:
        """For a tail index above 2."""
        square = self.body_square - np.outer(self.standard_mean, self.standard_mean)
        if self.tail is not None:
            index = max(self.tail.index, 2 * _LEAST_INDEX)
            excess = self.tail.shifted(self.edge) / (index - 1)
            size = self.edge**2 + 2 * self.edge * excess + 2 * excess**2 * (index - 1) / (index - 2)
            square = square + size * (self.directions.T * self.chances) @ self.directions
        return np.asarray(self.root.T @ square @ self.root)

    def redrawn(self, count: int, rng: np.random.Generator) -> list[Self]:
        """As other pilots might have found it: a bootstrap, with the tail from its fit."""
        normals = rng.standard_normal((count, 3))
        normals /= np.sqrt(np.mean(normals**2, axis=0))
        return [self._redrawn(each, rng) for each in normals]

    def _redrawn(self, normals: Floats, rng: np.random.Generator) -> Self:
        changes = np.sqrt(self.weights / self.size) * rng.standard_normal(len(self.weights))
        return replace(
            self,
            body_mean=self.body_mean + changes @ self.atoms,
            body_square=self.body_square + (self.atoms.T * changes) @ self.atoms,
            tail=self.tail.redrawn(normals) if self.tail else None,
            chances=self.chances * rng.exponential(size=len(self.chances)),
        )


def _sizes(z: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("nd,nd->n", z, z)))


def _units(first: Floats) -> tuple[Floats, Floats, Floats]:
    """The centre, the root and its inverse, from the covariance of values that are clipped."""
    centre = np.median(first, axis=0)
    scales = np.abs(first - centre).mean(axis=0)
    scales = np.maximum(scales, _FLAT * scales.max() or 1.0)
    z = (first - centre) / scales
    sizes = _sizes(z)
    clip = np.partition(sizes, -FEWEST)[-FEWEST] or sizes.max() or 1.0
    z *= (clip / np.maximum(sizes, clip))[:, None]
    variances, axes = np.linalg.eigh(z.T @ z / len(z))
    spreads = np.sqrt(np.maximum(variances, _FLAT * variances[-1] or 1.0))
    return centre, (axes * spreads).T * scales, axes / spreads / scales[:, None]


def _thinned(descending: Floats, each: float, above: float) -> tuple[Floats, Floats]:
    """Atoms, and how many vectors each stands for. A row is `each` vectors, below `above` more."""
    ranks = above + each * np.arange(len(descending) + 1.0)
    _, starts = np.unique(np.floor(RESOLUTION * np.log1p(ranks[:-1])), return_index=True)
    lengths = np.diff(starts, append=len(descending))
    return descending[starts + lengths // 2], each * lengths


def _ties(first: Floats) -> float:
    counts = [np.unique(column, return_counts=True)[1].max() for column in first.T]
    return max((count - 1 for count in counts if count < len(first)), default=0) / len(first)


def _covering_parts(tail: PowerTail, large: Floats, root: Floats, cut: float) -> PowerTail:
    """A lighter part of the noise bends the tail of the sizes, so each part is fitted alone too.

    The parts are the coordinates, and the direction of the largest vector.
    """
    alongs = (np.abs(large @ axis) / np.linalg.norm(axis) for axis in (*root.T, large[0]))
    fits = (fit_tail(-np.sort(-along[along > cut]), tail.size) for along in alongs)
    return tail.covering([each for each in fits if each] or [tail])


def survey(draw: Callable[[int], Floats], size: int, chunk: int, by_parts: bool = False) -> Survey:
    """Of about `size` rows of `draw(chunk)`. `by_parts` is for a tail index that will be stated."""
    chunks = math.ceil(max(size // _FIRST_SHARE, _FEWEST_FIRST) / chunk)
    first = np.concatenate([draw(chunk) for _ in range(chunks)])
    centre, root, inverse = _units(first)
    z = (first - centre) @ inverse
    sizes = _sizes(z)
    order = np.argsort(-sizes, kind="stable")
    cut = sizes[order[len(z) // _KEPT_SHARE]]
    small = z[order[sizes[order] <= cut]]
    # The sums of the small vectors alone, since a large one would round the others away.
    kept, total, square, seen = [z[sizes > cut]], small.sum(axis=0), small.T @ small, len(z)
    offsets, ones = np.tile(centre, (chunk, 1)), np.ones(chunk)
    while seen < size:
        z = (draw(chunk) - offsets) @ inverse
        rows = np.flatnonzero(np.square(z) @ np.ones(len(centre)) > cut**2)
        kept.append(z[rows])
        z[rows] = 0
        total, square, seen = total + ones @ z, square + z.T @ z, seen + chunk

    large = np.concatenate(kept)
    sizes = _sizes(large)
    order = np.argsort(-sizes)
    large, sizes = large[order], sizes[order]
    tail = fit_tail(sizes, seen)
    if by_parts and tail and len(centre) > 1:
        tail = _covering_parts(tail, large, root, cut)
    fitted = _sizes((large[: int(tail.k)] if tail else np.vstack([large[:FEWEST], small])) @ root)
    extremes = int(np.clip(tail.k / _EXTREME_SHARE, FEWEST, RESOLUTION)) if tail else 0
    middle = large[extremes:]
    upper = _thinned(middle, 1, extremes)
    lower = _thinned(small, (seen - len(large)) / len(small), len(large))
    return Survey(
        size=seen,
        centre=centre,
        root=root,
        atoms=np.concatenate([upper[0], lower[0]]),
        weights=np.concatenate([upper[1], lower[1]]) / seen,
        body_mean=(total + middle.sum(axis=0)) / seen,
        body_square=(square + middle.T @ middle) / seen,
        plain_mean=centre + (total + large.sum(axis=0)) / seen @ root,
        tail=tail,
        edge=float(sizes[extremes]) if tail else math.inf,
        directions=large[:extremes] / sizes[:extremes, None],
        chances=np.full(extremes, 1 / seen),
        ties=_ties(first[:_FEWEST_FIRST]),
        departure=departure(sizes, tail),
        span=(float(np.median(fitted[-FEWEST:])), float(fitted.max())),
    )
