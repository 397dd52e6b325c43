"""Finds what the user names as FILE.py:NAME, and speaks of it in messages."""

import importlib.util
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from theorems.errors import InputError
from theorems.settings import unknown

_PREFIX = "loaded_"


def names_code(target: str) -> bool:
    return target.endswith(".py") or target.rpartition(":")[0].endswith(".py")


def load_named(
    target: str, what: str, fits: Callable[[object], bool], *, portable: bool = False
) -> object:
    """Run the file, and return the `what` of that name.

    A cluster's workers cannot import the file. A `portable` one is not left among the modules, so
    that Dask sends what it defines whole, and not by name.
    """
    file, _, name = target.rpartition(":")
    path = Path(file)
    if path.suffix != ".py" or not name:
        raise InputError(f"expected FILE.py:{what.upper()}, not {target!r}")
    spec = importlib.util.spec_from_file_location(_module_name(path, portable), path)
    if not (path.is_file() and spec and spec.loader):
        raise InputError(f"{path}: no such file")
    # As `python FILE.py` does, so that the file can import its neighbours.
    sys.path.insert(0, str(path.resolve().parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} failed to import\n{user_traceback(error)}") from error
    if portable:
        del sys.modules[spec.name]
    fitting = {key: value for key, value in vars(module).items() if fits(value)}
    if name in fitting:
        return fitting[name]
    if hasattr(module, name):
        raise InputError(f"{path}: {name} is a {type(vars(module)[name]).__name__}, not a {what}")
    if not fitting:
        raise InputError(f"{path}: unknown {what} {name!r}; the file defines none")
    raise InputError(f"{path}: {unknown(what, name, fitting)}")


def _module_name(path: Path, portable: bool) -> str:
    """Its own if that is free, so that a process that it spawns can import it again."""
    taken = sys.modules.get(path.stem)
    same = taken is None or Path(getattr(taken, "__file__", None) or "").resolve() == path.resolve()
    return path.stem if same and path.stem.isidentifier() and not portable else _PREFIX + path.stem


def name_of(function: object) -> str:
    while isinstance(function, partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def user_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is the user's."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(
        ("theorems.", "importlib")
    ):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
