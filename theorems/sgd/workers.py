"""Runs blocks in threads or on a Dask cluster. Where they run never changes a result."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager, nullcontext
from contextvars import copy_context
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.pace import current_pace
from theorems.sgd.block import Block
from theorems.sgd.cluster import Cluster, connect
from theorems.sgd.store import Store

Progress = Callable[[str, int, int], None]  # (scenario, blocks finished, blocks in all)
_WORTH_THREADS = 5e5  # draws; fewer are done before threads have started


@dataclass(frozen=True)
class Threads:
    """With no `count`, one for each core."""

    count: int | None

    def run(self, blocks: Sequence[Block]) -> Generator[tuple[Block, Floats]]:
        if self.count == 1 or sum(block.draws for block in blocks) < _WORTH_THREADS:
            yield from ((block, block.run()) for block in blocks)
            return
        from joblib import cpu_count  # which respects a container's share of the cores

        cancelled, pool = threading.Event(), ThreadPoolExecutor(self.count or cpu_count())
        try:
            # Each thread gets a copy of the context, which holds the pace.
            jobs = {pool.submit(copy_context().run, b.run, cancelled): b for b in blocks}
            for job in as_completed(jobs):
                yield jobs.pop(job), job.result()
        finally:
            cancelled.set()  # threads cannot be killed, so on Ctrl-C they are asked to stop
            pool.shutdown(wait=False, cancel_futures=True)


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
    threads = Threads(workers)
    with connect(scheduler) if scheduler else nullcontext(threads) as place:
        yield Workers(place, store, progress)
