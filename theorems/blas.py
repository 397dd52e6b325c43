"""The numerical settings that this package computes under, whatever the caller's are.

BLAS is kept to one thread. Our matrices are small. When the other cores are busy, as under
pytest-xdist, BLAS threads that spin while they wait make each call up to a hundred times slower.

NumPy's handling of floating-point errors is put back to its default. Tail probabilities underflow
by design, which `np.errstate(all="raise")` would turn into a crash.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the controller looks)
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def default_float_errors() -> np.errstate:
    """A context or a decorator, cheap enough for a law's methods."""
    return np.errstate(all="warn", under="ignore")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _controller().limit(limits=1, user_api="blas"), default_float_errors():
        yield
