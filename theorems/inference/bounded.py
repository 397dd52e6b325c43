"""Do several bounded statistics all have their predicted means?"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from theorems.arrays import Floats
from theorems.inference.means import mean_outside, outside_radius


@dataclass(frozen=True, eq=False)
class BoundedMeans:
    """`values` has a row of independent draws for each statistic, none above `bound` in size.

    Each true mean is within its `allowance` of the prediction, if the hypothesis holds.
    """

    values: Floats
    bound: float
    predicted: Floats
    allowance: Floats

    @cached_property
    def observed(self) -> Floats:
        return np.asarray(self.values.mean(axis=1))

    @cached_property
    def furthest(self) -> int:
        """The statistic that is furthest off. Testing it alone can only raise the least p-value."""
        excess = np.abs(self.observed - self.predicted) - self.allowance
        return int(np.argmax(excess / (self.radii(0.01) - self.allowance)))

    @property
    def pvalue(self) -> float:
        k, support = self.furthest, (-self.bound, self.bound)
        low, high = self.predicted[k] - self.allowance[k], self.predicted[k] + self.allowance[k]
        return min(1.0, len(self.values) * mean_outside(self.values[k], low, high, support))

    def radii(self, threshold: float) -> Floats:
        """About how far each mean may be from its prediction, for a p-value above `threshold`."""
        looks, n = self.values.shape
        return self.allowance + outside_radius(self._deviations, n, self.bound, threshold / looks)

    @cached_property
    def _deviations(self) -> Floats:
        return np.asarray(self.values.std(axis=1))
