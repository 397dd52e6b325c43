"""All that came of running a trainer, on one rank or on all of them."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from theorems.arrays import Floats
from theorems.gating.trainer import journal
from theorems.gating.trainer.journal import Entry


class Outcome(NamedTuple):
    """`returned` holds the parameters of each model handed back. `error` says what broke."""

    entries: list[Entry]
    returned: list[Floats]
    error: str

    def encode(self) -> bytes:
        head = json.dumps([[each.tolist() for each in self.returned], self.error])
        return head.encode() + b"\n" + journal.encode(self.entries)

    @classmethod
    def decode(cls, content: bytes) -> "Outcome":
        head, _, entries = content.partition(b"\n")
        returned, error = json.loads(head)
        return cls(list(journal.decode(entries)), [np.array(each) for each in returned], error)

    @classmethod
    def joined(cls, by_rank: Sequence["Outcome"]) -> "Outcome":
        errors = (f"on rank {k} {each.error}" for k, each in enumerate(by_rank) if each.error)
        return cls(
            [entry for each in by_rank for entry in each.entries],
            [values for each in by_rank for values in each.returned],
            next(errors, ""),
        )
