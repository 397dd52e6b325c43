"""An array on one line of a message."""

from typing import Any

import numpy as np

from theorems.arrays import Floats


def as_text(values: Floats) -> str:
    short: Any = {"float": "{:.4g}".format}
    text = np.array2string(np.squeeze(values), separator=", ", threshold=16, formatter=short)
    return text.replace("\n", "")
