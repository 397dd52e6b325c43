"""Finished blocks on disk, so that a killed run can resume."""

import contextlib
import hashlib
import zlib
from pathlib import Path

import numpy as np

from theorems.arrays import Floats
from theorems.files import write_atomically
from theorems.provenance import code_digest
from theorems.sgd.block import Block


class Store:
    """A block's file is named by its scenario, seed and code, so changed code finds nothing."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._seed_file = folder / "seed"
        self._noted: int | None = None
        self._used: set[Path] = set()

    def load(self, block: Block) -> Floats | None:
        if (path := self._path(block)) is None or not path.is_file():
            return None
        content = path.read_bytes()
        if len(content) <= 4 or content[:4] != _checksum(content[4:]):
            return None  # a crash of the machine can leave a renamed file without its data
        return np.frombuffer(content, "<f8", offset=4).reshape(block.shape)

    def save(self, block: Block, records: Floats) -> None:
        if path := self._path(block):
            if self._noted != block.seed:
                write_atomically(self._seed_file, str(block.seed))
                self._noted = block.seed
            content = records.astype("<f8").tobytes()
            write_atomically(path, _checksum(content) + content)

    def unfinished_seed(self) -> int | None:
        with contextlib.suppress(OSError, ValueError):
            return int(self._seed_file.read_text())
        return None

    def finish(self) -> None:
        """Remove this run's files. Another run's blocks stay."""
        for path in (*self._used, self._seed_file, *self.folder.glob(".*.block.*.partial")):
            path.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            self.folder.rmdir()

    def _path(self, block: Block) -> Path | None:
        parts = (block.scenario.problem, block.scenario.noise)
        if not all(type(part).__module__.startswith("theorems.") for part in parts):
            return None  # the digest does not cover a user's classes
        key = (code_digest(), block.scenario.fingerprint, block.checkpoints, block.shape)
        identity = repr((*key, block.seed, block.stage, block.index))
        path = self.folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:32]}.block"
        self._used.add(path)
        return path


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)
