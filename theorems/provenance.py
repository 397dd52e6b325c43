"""Which code produced a result."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path


@cache
def versions() -> dict[str, str]:
    packages = ("sgd-theorems", "numpy", "scipy", "numba")
    return {name: version(name) for name in packages} | {"python": platform.python_version()}


@cache
def code_digest() -> str:
    """Changes with any edit to this package, and with the libraries that it computes by."""
    digest = hashlib.sha256(
        repr([versions()[name] for name in ("numpy", "scipy", "numba")]).encode()
    )
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
