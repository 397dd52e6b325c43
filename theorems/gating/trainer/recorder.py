"""One process's part in a journal: the passes of its models, and what it leaves them with."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.util import Finalize
from typing import Any, ClassVar

import numpy as np
import torch
from torch import distributed

from theorems.arrays import Floats
from theorems.gating.trainer import journal
from theorems.gating.trainer.journal import Entry


class Runaway(Exception):
    """Stops a trainer that would never stop by itself."""


def numbers(tensor: torch.Tensor) -> Floats:
    return np.array(tensor.tolist(), dtype=float)  # a tensor inside torch.func has no .numpy()


def place() -> tuple[int, int]:
    """This process's rank, and how many ranks there are."""
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


def group_store() -> Any:
    """The store of the process group. It outlives the group for as long as it is held."""
    return distributed.distributed_c10d._get_default_store()


class Recorder:
    _open: ClassVar[dict[tuple[str, int], "Recorder"]] = {}

    def __init__(self, folder: str) -> None:
        self._folder, self._rows = folder, 0
        self._last: dict[int, tuple[Callable[[], torch.Tensor], Entry]] = {}  # for each copy
        self.store: Any = None
        # A process that multiprocessing forked runs these as it ends, and no atexit handler.
        self._at_exit = Finalize(None, self.close, exitpriority=0)

    @classmethod
    def of(cls, folder: str) -> "Recorder":
        if (key := (folder, os.getpid())) not in cls._open:
            cls._open[key] = cls(folder)
        return cls._open[key]

    def note(self, model: Any, theta: torch.Tensor, rows: torch.Tensor, weight: float) -> None:
        if not os.path.isdir(self._folder):
            return
        rank, ranks = place()
        self.store = group_store() if ranks > 1 else self.store
        seen = weight, numbers(rows).ravel().astype(int), numbers(theta)
        entry = Entry(time.monotonic(), rank, ranks, os.getpid(), id(model), *seen)
        self._last[entry.model] = model.flat, entry
        journal.append(self._folder, entry)
        self._rows += len(entry.rows)
        if self._rows > model.most_rows:
            raise Runaway(f"it does not stop: it has differentiated {self._rows:,} rows")

    def close(self) -> None:
        """No pass follows the last step, so its result is read from the model itself."""
        self._at_exit.cancel()
        self._open.pop((self._folder, os.getpid()), None)
        for flat, last in self._last.values():
            with suppress(RuntimeError):  # sharded parameters cannot be read outside a pass
                theta = numbers(flat())
                if theta.shape == last.theta.shape:
                    left = last._replace(time=time.monotonic(), rows=last.rows[:0], theta=theta)
                    journal.append(self._folder, left)
