"""The one way that this package compiles a loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, signature: object = None) -> Function:
    """Compile serially and without the GIL, so that blocks can run in threads.

    A kernel may call only kernels of its own file: numba's cache misses edits elsewhere.
    """
    # Fused multiply-add alone: the other fast-math flags assume finite values or reorder sums.
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    try:
        return cast(Function, numba.njit(signature, cache=True, **options)(function))
    except RuntimeError:  # neither the install nor the home folder is writable
        return cast(Function, numba.njit(signature, **options)(function))
