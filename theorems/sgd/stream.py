"""The stream of samples that a block of replicates consumes."""

import numpy as np

from theorems.arrays import Floats
from theorems.model.scenario import Scenario

# Numbers drawn at once. Chunks start small, so that a short run wastes few, and double: each NumPy
# call hands over the GIL, which on small chunks costs threads their gain. The largest fits a cache.
FIRST_CHUNK, LARGEST_CHUNK = 2**13, 2**17


class Stream:
    """Samples that depend on (seed, scenario, stage, block) alone, however they are taken."""

    def __init__(
        self, scenario: Scenario, replicates: int, seed: int, stage: int, block: int
    ) -> None:
        sequence = np.random.SeedSequence(seed, spawn_key=(stage, block, scenario.fingerprint))
        self._rng = np.random.Generator(np.random.SFC64(sequence))
        self._scenario, self._replicates = scenario, replicates
        self._chunk = FIRST_CHUNK
        self._unread: Floats = np.empty((0, replicates, scenario.problem.sample_width))

    def take_some(self, at_most: int) -> Floats:
        """At least one sample, without a copy."""
        if not len(self._unread):
            problem = self._scenario.problem
            count = max(1, self._chunk // (self._replicates * problem.sample_width))
            self._chunk = min(2 * self._chunk, LARGEST_CHUNK)
            self._unread = problem.draw(self._scenario.noise, self._rng, count, self._replicates)
        taken, self._unread = self._unread[:at_most], self._unread[at_most:]
        return taken

    def take(self, count: int) -> Floats:
        samples, filled = np.empty((count, *self._unread.shape[1:])), 0
        while filled < count:
            some = self.take_some(count - filled)
            # Column by column: NumPy is slow over a short, strided last axis.
            for column in range(some.shape[2]):
                samples[filled : filled + len(some), :, column] = some[:, :, column]
            filled += len(some)
        return samples
