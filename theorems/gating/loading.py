"""Finds an implementation named as FILE.py:FUNCTION."""

import importlib.util
import sys
from functools import partial
from pathlib import Path
from typing import cast

from theorems.errors import InputError
from theorems.gating.protocol import Implementation, user_traceback
from theorems.settings import unknown


def load_implementation(target: str) -> Implementation:
    file, _, name = target.rpartition(":")
    path = Path(file)
    if path.suffix != ".py" or not name:
        raise InputError(f"expected FILE.py:FUNCTION, not {target!r}")
    spec = importlib.util.spec_from_file_location(_module_name(path), path)
    if not (path.is_file() and spec and spec.loader):
        raise InputError(f"{path}: no such file")
    # As `python FILE.py` does, so that the file can import its neighbours.
    sys.path.insert(0, str(path.resolve().parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} failed to import\n{user_traceback(error)}") from error
    if not callable(found := getattr(module, name, None)):
        functions = [key for key, value in vars(module).items() if callable(value)]
        raise InputError(f"{path}: {unknown('function', name, functions)}")
    return cast(Implementation, found)


def _module_name(path: Path) -> str:
    """Its own if that is free, so that a process that it spawns can import it again."""
    taken = sys.modules.get(path.stem)
    same = taken is None or Path(getattr(taken, "__file__", None) or "").resolve() == path.resolve()
    return path.stem if same and path.stem.isidentifier() else f"gated_{path.stem}"


def name_of(implementation: object) -> str:
    while isinstance(implementation, partial):
        implementation = implementation.func
    return str(getattr(implementation, "__name__", type(implementation).__name__))
