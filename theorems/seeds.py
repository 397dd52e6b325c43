"""The seed of a run."""

import secrets

import numpy as np

from theorems.arrays import Seed
from theorems.errors import InputError


def resolve_seed(rng: Seed) -> int:
    """The integer that is recorded, and that repeats the run."""
    if rng is None:
        return secrets.randbits(32)
    if isinstance(rng, np.random.Generator):
        return int(rng.integers(2**32))
    if not isinstance(rng, int | np.integer) or rng < 0:
        raise InputError(f"the seed must be a non-negative integer or a Generator, not {rng!r}")
    return int(rng)
