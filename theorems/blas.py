"""Keeps BLAS to one thread.

Our matrices are small. When the other cores are busy, as under pytest-xdist, BLAS threads that
spin while they wait make each call up to a hundred times slower.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the controller looks)
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _controller().limit(limits=1, user_api="blas"):
        yield
