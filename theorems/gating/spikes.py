"""Planted outliers, for filters whose threshold follows the size of the noise.

No noise scale trips such a filter, and a short run meets no natural outlier past about 10^4 scales.
"""

from typing import ClassVar

import numpy as np
from scipy import special

from theorems.arrays import Floats
from theorems.model.noises import Gaussian
from theorems.model.scenario import Scenario

SPIKE = 1e12  # in noise scales
_CUT = 3.0


class SpikedGaussian(Gaussian):
    """Each draw above `_CUT` scales becomes a spike. The inherited laws describe the others."""

    spike_chance: ClassVar[float] = float(special.ndtr(-_CUT))

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        draws = super().draw(rng, shape)
        return np.where(draws > _CUT * self.scale, SPIKE * self.scale, draws)


def spike_chance(scenario: Scenario) -> float:
    """Of one draw. Where it is not 0, the noise's stated law is not that of the samples."""
    return float(getattr(scenario.noise, "spike_chance", 0))
