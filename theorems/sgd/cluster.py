"""Runs blocks on a Dask cluster."""

import contextlib
import logging
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

from theorems.arrays import Floats
from theorems.blas import default_float_errors
from theorems.errors import InputError
from theorems.pace import current_pace, paced
from theorems.provenance import code_digest
from theorems.sgd.block import Block

PATIENCE = 10  # seconds to wait for the scheduler, and for its first worker
_SLOW_BLOCK = 1e9  # draws: blocks this large end too seldom to show the pace


@default_float_errors()
def _run(block: Block, digest: str) -> Floats:
    if digest != code_digest():
        raise InputError("a worker has another version of sgd-theorems, NumPy, SciPy or numba")
    return block.run()


@dataclass(frozen=True)
class Cluster:
    address: str
    client: Any

    def run(self, blocks: Sequence[Block]) -> Generator[tuple[Block, Floats]]:
        from distributed import KilledWorker, as_completed

        pace, waiting = current_pace(), {}
        try:
            # Submitted before waiting, since an adaptive cluster starts workers only for work.
            for block in blocks:
                waiting[self.client.submit(_run, block, code_digest(), pure=False)] = block
            self._require_a_worker()
            self._time_slow_blocks(blocks)
            for future in as_completed(list(waiting), loop=self.client.loop):
                block = waiting.pop(future)
                yield block, future.result()
                future.release()
                pace.count(block.draws)
        except KilledWorker:
            raise InputError(
                f"one block kept killing the workers at {self.address}; they may lack memory"
            ) from None
        except Exception as error:
            if self.client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise InputError(f"lost the Dask scheduler at {self.address}") from None

    def _require_a_worker(self) -> None:
        try:
            self.client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise InputError(f"the Dask cluster at {self.address} has no workers") from None

    def _time_slow_blocks(self, blocks: Sequence[Block]) -> None:
        """Run the start of one block here, and take each of the cluster's threads to be as fast."""
        if blocks and blocks[0].draws > _SLOW_BLOCK:
            threads = max(1, sum(self.client.nthreads().values()))
            rounds = -(-len(blocks) // threads)
            with (
                paced(rounds * blocks[0].draws, apart=True) as pace,
                contextlib.suppress(InterruptedError),
            ):
                blocks[0].run(pace.known)


@contextlib.contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise InputError("a scheduler needs Dask: install the `dask` extra") from None
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler at {address}: {error}") from None
    try:
        yield Cluster(address, client)
    finally:
        # If the scheduler is gone, closing cancels a reconnection, whose traceback Dask would log.
        with silence_logging_cmgr(logging.CRITICAL), contextlib.suppress(OSError):
            client.close()
