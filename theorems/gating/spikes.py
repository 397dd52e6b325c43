"""Planted outliers, for filters whose threshold follows the size of the noise.

No noise scale trips such a filter, and a short run meets no natural outlier past about 10^4 scales.
"""

import numpy as np
from scipy import special

from theorems.arrays import Floats
from theorems.checks.judging import Finding
from theorems.inference.means import binomial_pvalues
from theorems.model.noises import Gaussian
from theorems.model.scenario import Scenario

SPIKE = 1e12  # in noise scales
_CUT = 3.0


class SpikedGaussian(Gaussian):
    """Each draw above `_CUT` scales becomes a spike. The inherited laws describe the others."""

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        draws = super().draw(rng, shape)
        return np.where(draws > _CUT * self.scale, SPIKE * self.scale, draws)


def count_spikes(scenario: Scenario, innovations: Floats) -> Finding:
    """Samples stay independent, so the count is binomial however they are assigned to batches."""
    sizes = scenario.batch.at(np.arange(1, len(innovations) + 1))[:, None, None]
    arrived = float(np.clip(np.round(innovations * np.sqrt(sizes) / SPIKE), 0, sizes).sum())
    draws, chance = int(sizes.sum()) * innovations[0].size, float(special.ndtr(-_CUT))
    pvalue = float(binomial_pvalues(arrived, draws, chance))
    detail = f"of {draws:,} draws, those of {SPIKE:.0e} noise scales that moved the iterate in full"
    return Finding("spikes", draws * chance, arrived, pvalue, detail)
