"""Turns a caller's data into a checked sample."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theorems.arrays import Floats
from theorems.errors import InputError


def as_real_array(data: ArrayLike) -> np.ma.MaskedArray[Any, np.dtype[np.float64]]:
    """The data as floats, with the mask that they came with."""
    try:
        # np.ma looks for a mask in each item of a list, which is slow.
        array = data if np.ma.isMaskedArray(data) else np.asarray(data)
        if np.iscomplexobj(array):
            raise TypeError("they are complex")
        return np.ma.asarray(array, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the data are not an array of real numbers: {error}") from None


def as_sample(data: ArrayLike, at_least: int) -> Floats:
    """One column of finite values. Masked entries are left out."""
    array = as_real_array(data)
    if sum(length > 1 for length in array.shape) > 1:
        raise InputError(
            f"the data have shape {array.shape}: pass one column, since pooling columns "
            "of unequal scale imitates a heavy tail"
        )
    values: Floats = np.asarray(array.compressed())
    if bad := np.count_nonzero(~np.isfinite(values)):
        raise InputError(f"{bad} of the {values.size} values are NaN or infinite")
    if values.size < at_least:
        raise InputError(f"{values.size} values are too few: at least {at_least} are needed")
    return values
