"""The law of a constant, which is what an iterate is until some noise has reached it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from theorems.arrays import Floats


@dataclass(frozen=True)
class PointMass:
    loc: float

    def cdf(self, x: ArrayLike) -> Floats:
        return np.heaviside(np.subtract(x, self.loc), 1.0)

    def sf(self, x: ArrayLike) -> Floats:
        return 1 - self.cdf(x)

    def logcdf(self, x: ArrayLike) -> Floats:
        return np.where(self.cdf(x), 0, -np.inf)

    def logsf(self, x: ArrayLike) -> Floats:
        return np.where(self.sf(x), 0, -np.inf)

    def ppf(self, q: ArrayLike) -> Floats:
        return np.full(np.shape(q), self.loc)
