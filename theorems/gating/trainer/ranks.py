"""Gives one seed and one outcome to ranks that each call the gate.

They talk through the process group's store, and not through collectives: those would pair up with
the trainer's own if one rank raised, and would be gone if it destroyed the group.
"""

import os
from contextlib import suppress
from datetime import timedelta
from typing import Any

from torch.distributed import PrefixStore, rendezvous

from theorems.errors import InputError
from theorems.gating.trainer.outcome import Outcome
from theorems.gating.trainer.recorder import group_store, place

_PATIENCE = timedelta(minutes=5)
_AFTER_AN_ERROR = timedelta(seconds=5)  # the others may be stuck in an all-reduce with this rank
_CHUNK = 2**22  # bytes; a store refuses a value of twice this
_LAUNCHER = ("RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")


class Ranks:
    def __init__(self, store: Any, rank: int, count: int) -> None:
        call = store.add(f"sgd-theorems/calls/{rank}", 1)
        self._store = PrefixStore(f"sgd-theorems/{call}", store)
        self.rank, self.count = rank, count

    @classmethod
    def find(cls) -> "Ranks | None":
        """Those of the process group; before there is one, those that a launcher has started."""
        if (found := place())[1] > 1:
            return cls(group_store(), *found)
        if not all(name in os.environ for name in _LAUNCHER) or os.environ["WORLD_SIZE"] == "1":
            return None
        try:
            return cls(*next(rendezvous("env://", timeout=_PATIENCE)))
        except (RuntimeError, ValueError) as error:
            raise InputError(f"WORLD_SIZE is set, but the ranks cannot meet: {error}") from error

    def seed(self, own: int) -> int:
        """That of rank 0."""
        if self.rank == 0:
            self._store.set("seed", str(own))
        try:
            self._store.wait(["seed"], _PATIENCE)
        except RuntimeError as error:
            raise InputError("every rank must call the gate, and rank 0 has not") from error
        return int(self._store.get("seed"))

    def gather(self, own: Outcome) -> Outcome:
        patience = _AFTER_AN_ERROR if own.error else _PATIENCE
        missing = Outcome([], [], "" if own.error else "the gate was not called, or did not return")
        outcomes = [own if rank == self.rank else missing for rank in range(self.count)]
        with suppress(RuntimeError):  # a rank never came, or took the store with it
            self._send(own.encode())
            for rank in range(self.count):
                outcomes[rank] = Outcome.decode(self._receive(rank, patience))
            # Rank 0 may hold the store, so it leaves last.
            self._store.set(f"read/{self.rank}", "1")
            if self.rank == 0:
                self._store.wait([f"read/{rank}" for rank in range(self.count)], patience)
        return Outcome.joined(outcomes)

    def _send(self, content: bytes) -> None:
        starts = range(0, len(content), _CHUNK)
        for number, start in enumerate(starts):
            self._store.set(f"part/{self.rank}/{number}", content[start : start + _CHUNK])
        self._store.set(f"parts/{self.rank}", str(len(starts)))

    def _receive(self, rank: int, patience: timedelta) -> bytes:
        self._store.wait([f"parts/{rank}"], patience)
        parts = range(int(self._store.get(f"parts/{rank}")))
        return b"".join(self._store.get(f"part/{rank}/{number}") for number in parts)
