"""The one way that this package compiles a loop."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A damaged cache file or a full disk costs a compilation, and never the run."""

    def load_overload(self, signature: object, context: object) -> object:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: object, result: object) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, result)


def compiled(function: Function, signature: object = None) -> Function:
    """Compile serially and without the GIL, so that blocks can run in threads.

    A kernel may call only kernels of its own file: numba's cache misses edits elsewhere.
    """
    # Fused multiply-add alone: the other fast-math flags assume finite values or reorder sums.
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
    kernel = numba.njit(**options)(function)
    if kernel is function:  # NUMBA_DISABLE_JIT is set
        return function
    with contextlib.suppress(RuntimeError):  # neither the install nor the home folder is writable
        kernel._cache = _ForgivingCache(function)
    if signature is not None:
        kernel.compile(signature)
        kernel.disable_compile()
    return cast(Function, kernel)
