"""Turns a caller's data into a checked sample."""

import numpy as np
from numpy.typing import ArrayLike

from theorems.arrays import Floats
from theorems.errors import InputError


def as_sample(data: ArrayLike, at_least: int) -> Floats:
    values = np.asarray(data, dtype=float)
    if sum(length > 1 for length in values.shape) > 1:
        raise InputError(
            f"the data have shape {values.shape}: pass one column, since pooling columns "
            "of unequal scale imitates a heavy tail"
        )
    if bad := np.count_nonzero(~np.isfinite(values)):
        raise InputError(f"{bad} of the {values.size} values are NaN or infinite")
    if values.size < at_least:
        raise InputError(f"{values.size} values are too few: at least {at_least} are needed")
    return values.ravel()
