"""Finished blocks on disk, so that a killed run can resume."""

import contextlib
import hashlib
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from theorems.arrays import Floats
from theorems.files import write_atomically
from theorems.model.scenario import Scenario
from theorems.provenance import code_digest
from theorems.sgd.block import Block


class Store:
    """A block's file is named by its scenario, seed and code, so changed code finds nothing.

    `run` lists the scenarios of a run whose seed is to be kept until it finishes. Runs of other
    scenarios may share the folder, and never see that seed.
    """

    def __init__(self, folder: Path, run: Sequence[Scenario] = ()) -> None:
        self.folder = folder
        identity = sorted((each.name, each.replicates, each.fingerprint) for each in run)
        self._run = _digest(identity) if run else None
        self._used: set[Path] = set()

    def load(self, block: Block) -> Floats | None:
        if (path := self._path(block)) is None or not path.is_file():
            return None
        content = path.read_bytes()
        if len(content) <= 4 or content[:4] != _checksum(content[4:]):
            return None  # a crash of the machine can leave a renamed file without its data
        self._keep_seed(block.seed)
        return np.frombuffer(content, "<f8", offset=4).reshape(block.shape)

    def save(self, block: Block, records: Floats) -> None:
        if path := self._path(block):
            self._keep_seed(block.seed)
            content = records.astype("<f8").tobytes()
            write_atomically(path, _checksum(content) + content)

    def unfinished_seed(self) -> int | None:
        """The seed of the latest run of these same scenarios that did not finish."""
        with contextlib.suppress(OSError, ValueError):
            notes = self.folder.glob(f"{self._run}.*.seed")
            return int(max(notes, key=lambda note: note.stat().st_mtime).suffixes[0][1:])
        return None

    def finish(self) -> None:
        """Remove this run's files. Another run's stay."""
        names = {path.name for path in self._used}
        partial = [
            p for p in self.folder.glob(".*.partial") if p.name[1:].rsplit(".", 2)[0] in names
        ]
        with contextlib.suppress(OSError):  # the results are saved, and leftovers do no harm
            for path in (*self._used, *partial):
                path.unlink(missing_ok=True)
            self.folder.rmdir()

    def _keep_seed(self, seed: int) -> None:
        note = self.folder / f"{self._run}.{seed}.seed"
        if self._run and note not in self._used:
            write_atomically(note, "")
            self._used.add(note)

    def _path(self, block: Block) -> Path | None:
        if not is_ours(block.scenario):
            return None
        key = (code_digest(), block.scenario.fingerprint, block.checkpoints, block.shape)
        path = self.folder / f"{_digest((*key, block.seed, block.stage, block.index))}.block"
        self._used.add(path)
        return path


def is_ours(part: object) -> bool:
    """Whether this is plain data in this package's classes. No digest vouches for other code."""
    if isinstance(part, BaseModel):
        return type(part).__module__.startswith("theorems.") and all(
            is_ours(getattr(part, name)) for name in type(part).model_fields
        )
    if type(part) in (tuple, list):
        return all(map(is_ours, part))  # type: ignore[call-overload]
    return part is None or type(part) in (bool, int, float, str)


def _digest(key: object) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()[:32]


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
