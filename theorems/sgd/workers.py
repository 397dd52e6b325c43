"""Runs blocks in threads or on a Dask cluster. Where they run never changes a result."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from contextvars import copy_context
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import joblib

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.sgd.block import Block
from theorems.sgd.cluster import Cluster, connect
from theorems.sgd.pace import current_pace
from theorems.sgd.store import Store

Progress = Callable[[str, int, int], None]  # (scenario, blocks finished, blocks in all)
_WORTH_THREADS = 2e6  # draws; joblib polls for results every 10 ms


@dataclass(frozen=True)
class Threads:
    count: int

    def run(self, blocks: Sequence[Block]) -> Generator[tuple[Block, Floats]]:
        parallel = joblib.Parallel(
            n_jobs=self.count if sum(block.draws for block in blocks) > _WORTH_THREADS else 1,
            backend="threading",
            return_as="generator_unordered",
            batch_size=1,
        )
        cancelled, context = threading.Event(), copy_context()

        def job(block: Block) -> tuple[Block, Floats]:
            return block, context.copy().run(block.run, cancelled)  # the context holds the pace

        try:
            yield from parallel(map(joblib.delayed(job), blocks))
        finally:
            cancelled.set()  # threads cannot be killed, so on Ctrl-C they are asked to stop


@dataclass(frozen=True)
class Workers:
    place: Threads | Cluster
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
                current_pace().skip(block.draws)
                yield block, records
            else:
                missing.append(block)
        with closing(self.place.run(missing)) as fresh:
            for block, records in fresh:
                if self.store:
                    self.store.save(block, records)
                yield block, records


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
    threads = Threads(workers or joblib.cpu_count())
    with connect(scheduler) if scheduler else nullcontext(threads) as place:
        yield Workers(place, store, progress)
