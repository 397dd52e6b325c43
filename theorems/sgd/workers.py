"""Runs blocks in threads or on a Dask cluster. Where they run never changes a result."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import joblib

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.model.feasibility import draws_needed
from theorems.provenance import code_digest
from theorems.sgd.block import Block
from theorems.sgd.store import Store

Progress = Callable[[str, int, int], None]  # (scenario, blocks finished, blocks in all)
_WORTH_THREADS = 2e6  # draws; joblib polls for results every 10 ms


def _run(block: Block, digest: str, cancelled: threading.Event | None) -> tuple[Block, Floats]:
    if digest != code_digest():
        raise InputError("a worker has another version of sgd-theorems, NumPy, SciPy or numba")
    return block, block.run(cancelled)


@dataclass(frozen=True)
class Workers:
    count: int
    remote: bool = False
    store: Store | None = None
    progress: Progress | None = None

    def run(self, blocks: Sequence[Block]) -> Iterator[tuple[Block, Floats]]:
        """Each block with its records, in any order."""
        with closing(self._stored_then_fresh(blocks)) as results:
            self.report(blocks, 0)
            for done, result in enumerate(results, start=1):
                self.report(blocks, done)
                yield result

    def report(self, blocks: Sequence[Block], done: int) -> None:
        if self.progress:
            self.progress(blocks[0].scenario.name, done, len(blocks))

    def _stored_then_fresh(self, blocks: Sequence[Block]) -> Generator[tuple[Block, Floats]]:
        missing = []
        for block in blocks:
            if self.store and (records := self.store.load(block)) is not None:
                yield block, records
            else:
                missing.append(block)
        count = self.count if draws_needed(blocks[0].scenario) > _WORTH_THREADS else 1
        parallel = joblib.Parallel(
            n_jobs=-1 if self.remote else count,
            backend=None if self.remote else "threading",  # None: the cluster that `hire` set
            return_as="generator_unordered",
            batch_size=1,
        )
        cancelled = threading.Event()
        job = joblib.delayed(_run)
        flag = None if self.remote else cancelled
        try:
            for block, records in parallel(job(each, code_digest(), flag) for each in missing):
                if self.store:
                    self.store.save(block, records)
                yield block, records
        finally:
            cancelled.set()  # threads cannot be killed, so on Ctrl-C they are asked to stop


@contextmanager
def hire(
    workers: int | None = None,
    scheduler: str | None = None,
    store: Store | str | PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Iterator[Workers]:
    if workers is not None and not 1 <= workers <= 1024:
        raise InputError(f"workers must be between 1 and 1024, not {workers}")
    if store is not None and not isinstance(store, Store):
        store = Store(Path(store))
    with ExitStack() as stack:
        if scheduler:
            try:
                from distributed import Client
            except ImportError:
                raise InputError("a scheduler needs Dask: install the `dask` extra") from None
            try:
                stack.enter_context(Client(scheduler, timeout=10))
            except (OSError, ValueError) as error:
                raise InputError(f"no Dask scheduler at {scheduler}: {error}") from None
            stack.enter_context(joblib.parallel_config(backend="dask"))
        yield Workers(workers or joblib.cpu_count(), bool(scheduler), store, progress)
