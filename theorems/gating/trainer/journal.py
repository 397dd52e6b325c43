"""What the model saw, kept in files, so that every copy of it in every process can add to it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from theorems.arrays import Floats, Integers

_HEADER = 8  # numbers before an entry's rows


class Entry(NamedTuple):
    """One differentiated pass; or, with no rows, the parameters that a model was left with.

    `model` tells the copies apart. `weight` is what backward multiplied the pass's mean loss by.
    """

    time: float
    rank: int
    ranks: int
    process: int
    model: int
    weight: float
    rows: Integers
    theta: Floats

    @property
    def copy(self) -> tuple[int, int]:
        return self.process, self.model


def encode(entries: Iterable[Entry]) -> bytes:
    return b"".join(
        np.concatenate([[*each[:6], len(each.rows), len(each.theta)], *each[6:]]).tobytes()
        for each in entries
    )


def decode(content: bytes) -> Iterator[Entry]:
    """A process that was killed may have left half an entry, which is dropped."""
    numbers = np.frombuffer(content, count=len(content) // 8)
    while len(numbers) >= _HEADER:
        time, rank, ranks, process, model, weight, rows, entries = numbers[:_HEADER].tolist()
        middle = _HEADER + int(rows)
        if (end := middle + int(entries)) > len(numbers):
            return
        body = numbers[_HEADER:middle].astype(int), numbers[middle:end]
        yield Entry(time, int(rank), int(ranks), int(process), int(model), weight, *body)
        numbers = numbers[end:]


def append(folder: str, entry: Entry) -> None:
    # The folder is gone once the verdict is in, and the model is then an ordinary one.
    with suppress(FileNotFoundError), Path(folder, str(os.getpid())).open("ab") as file:
        file.write(encode([entry]))


def read(folder: str) -> list[Entry]:
    entries = (entry for path in Path(folder).iterdir() for entry in decode(path.read_bytes()))
    return sorted(entries, key=lambda entry: entry.time)
