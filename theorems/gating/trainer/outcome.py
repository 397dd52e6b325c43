"""All that came of running a trainer, on one rank or on all of them."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from theorems.arrays import Booleans, Floats
from theorems.gating.trainer import journal
from theorems.gating.trainer.journal import Entry


class Returned(NamedTuple):
    """The parameters of a model that was handed back. `is_average` if its own form says so.

    `low` and `high` bound what they were before any rounding to half precision.
    """

    is_average: bool
    theta: Floats
    low: Floats
    high: Floats

    def nearest(self, theta: Floats) -> Floats:
        """To this, of all that the parameters may have been."""
        return np.asarray(np.clip(theta, self.low, self.high))

    def equals(self, path: Floats) -> Booleans:
        """By iterate."""
        return np.asarray((self.nearest(path) == path).all(axis=-1))


class Outcome(NamedTuple):
    """`returned` holds each model handed back. `error` says what broke."""

    entries: list[Entry]
    returned: list[Returned]
    error: str

    def encode(self) -> bytes:
        head = json.dumps([self.returned, self.error], default=np.ndarray.tolist)
        return head.encode() + b"\n" + journal.encode(self.entries)

    @classmethod
    def decode(cls, content: bytes) -> "Outcome":
        head, _, entries = content.partition(b"\n")
        returned, error = json.loads(head)
        models = [Returned(is_average, *np.array(arrays)) for is_average, *arrays in returned]
        return cls(list(journal.decode(entries)), models, error)

    @classmethod
    def joined(cls, by_rank: Sequence["Outcome"]) -> "Outcome":
        errors = (f"on rank {k} {each.error}" for k, each in enumerate(by_rank) if each.error)
        return cls(
            [entry for each in by_rank for entry in each.entries],
            [values for each in by_rank for values in each.returned],
            next(errors, ""),
        )
