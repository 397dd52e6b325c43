"""The way in for a column of values, or a matrix of gradients."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from theorems.arrays import Floats, Seed
from theorems.blas import one_blas_thread
from theorems.errors import InputError
from theorems.inference.hill import FEWEST
from theorems.seeds import resolve_seed
from theorems.stable.samples import as_real_array, as_sample
from theorems.tails.column import TailAnalysis, analyse_column
from theorems.tails.gradients import analyse_gradients, as_gradients
from theorems.tails.repeats import without_copies


@one_blas_thread()
def analyse_tail(x: ArrayLike, k: int | None = None, rng: Seed = None) -> TailAnalysis:
    """Are these values heavy-tailed, are they stable, and do the theorems apply?

    `x` is a column of values in the order in which they arose, or a matrix with one row for each
    sample's gradient. `k` adds Hill's estimate at that k; the conclusion uses the automatic one.
    """
    array, seed = as_real_array(x).squeeze(), resolve_seed(rng)
    is_column = array.ndim < 2
    rows = _squarable((as_sample if is_column else as_gradients)(array, FEWEST))
    distinct = without_copies(rows)
    analysis = (analyse_column if is_column else analyse_gradients)(distinct, k, seed)
    return replace(analysis, copies=len(rows) - len(distinct))


def _squarable(values: Floats) -> Floats:
    largest = max(values.max(), -values.min())
    if largest > 1e140 or 0 < largest < 1e-140:
        raise InputError(f"values of size {largest:.0e} cannot be squared; rescale them")
    return np.asarray(values)
