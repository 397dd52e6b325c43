"""The user's gradient and sampler, called so that a mistake in either gets one clear line."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.model.text import as_text
from theorems.user_code import user_traceback

_TRIED_ROWS = 101  # more than any dimension, so that a transposed result cannot fit
_DIVERGED = 1e15  # past this θ, a gradient that overflows is the fault of the SGD
_SAME = 1e-4  # relative; float32 sums in another order differ by less


def _call(name: str, function: Callable[..., Any], *arguments: Any) -> Floats:
    try:
        with np.errstate(all="ignore"):
            result = function(*arguments)
    except (Exception, SystemExit) as error:
        raise InputError(f"`{name}` raised an exception\n{user_traceback(error)}") from error
    try:
        return np.asarray(result).astype(float, casting="same_kind")
    except (TypeError, ValueError, RuntimeError):
        kind = type(result).__name__
        raise InputError(f"`{name}` must return one array of real numbers, not {kind}") from None


@dataclass(frozen=True, eq=False)
class Functions:
    """Both functions get copies, so they may work in place."""

    gradient: Callable[[Floats, Floats], Any]
    sample: Callable[[np.random.Generator, int], Any]
    dimension: int

    @cached_property
    def width(self) -> int:
        """The numbers in one sample. Finding it also shows that the seed decides them."""
        rngs = [np.random.default_rng(seed) for seed in (0, 0, 1)]
        first, again, other = (self._rows(rng, _TRIED_ROWS) for rng in rngs)
        if not np.array_equal(first, again):
            raise InputError(
                "`sample` ignores its `rng`: one seed gave two different results; "
                "draw every random number from `rng`"
            )
        # A sampler of rare events may give the same few rows, but it still moves its generator.
        if np.array_equal(first, other) and rngs[0].random() == np.random.default_rng(0).random():
            raise InputError(
                "`sample` ignores its `rng`: two seeds gave the same result; "
                "draw every random number from `rng`"
            )
        return int(first.shape[1])

    def draw(self, rng: np.random.Generator, n: int) -> Floats:
        width, samples = self.width, self._rows(rng, n)
        if samples.shape[1] != width:
            raise InputError(
                f"`sample` returned shape {samples.shape}, but earlier its rows had width {width}"
            )
        return samples

    def values(self, theta: Floats, samples: Floats) -> Floats:
        """The gradients, finite or not. `theta` is repeated until it has a row for each sample."""
        n, d = len(samples), self.dimension
        rows = np.tile(theta, (n * d // theta.size, 1))
        found = _call("gradient", self.gradient, rows, samples.copy(order="K"))
        if found.shape != (n, d):
            raise InputError(
                f"`gradient` returned shape {found.shape} for {n} samples; it must return "
                f"(n, dimension) = {(n, d)}, one row for each sample"
            )
        return found

    def at(self, theta: Floats, samples: Floats) -> Floats:
        found = self.values(theta, samples)
        if not np.isfinite(found).all():
            row, points = np.isfinite(found).all(axis=1).argmin(), np.atleast_2d(theta)
            if np.abs(point := points[row % len(points)]).max() < _DIVERGED:
                raise InputError(
                    f"`gradient` returned NaN or infinity at θ = {as_text(point)}, "
                    f"for the sample {as_text(samples[row])}"
                )
        return found

    def require_row_by_row(self, near: Floats, rng: np.random.Generator) -> None:
        """Each row stands for another run, so it must depend on its own θ and sample alone."""
        samples = self.draw(rng, _TRIED_ROWS)
        theta = near + 0.01 * (1 + np.abs(near)) * rng.random((_TRIED_ROWS, self.dimension))
        whole, part = self.at(theta, samples)[1::2], self.at(theta[1::2], samples[1::2])
        slack = _SAME * (np.abs(whole) + np.median(np.abs(whole), axis=0))
        if np.any(np.abs(whole - part) > slack):
            raise InputError(
                "`gradient` must work row by row, with no randomness of its own, but a row's "
                "result changed when it was asked for again among other rows"
            )

    def _rows(self, rng: np.random.Generator, n: int) -> Floats:
        samples = _call("sample", self.sample, rng, n)
        if samples.ndim != 2 or len(samples) != n or not samples.size:
            raise InputError(
                f"`sample(rng, {n})` returned shape {samples.shape}; it must return "
                f"(n, width) = ({n}, width), one row for each sample"
            )
        if not np.isfinite(samples).all():
            raise InputError("`sample` returned NaN or infinite values")
        return samples
