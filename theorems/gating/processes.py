"""Starts a user's program, and leaves nothing of it behind however the wait ends."""

import os
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from theorems.errors import InputError

# By default these end Python at once, with no `finally` run.
_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def words_of(line: str, windows: bool = os.name == "nt") -> list[str]:
    """Split as the platform's shell would: on Windows a backslash is part of a path."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if windows:
        lexer.escape, lexer.quotes = "", '"'
    try:
        return list(lexer)
    except ValueError as error:
        raise InputError(f"cannot read the command: {error}") from None


class _Ended(BaseException):
    pass


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """A signal that would end this process still does, but only once the block has unwound."""

    def unwind(number: int, _: object) -> None:
        raise _Ended(number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    caught = [n for n in _ENDINGS if in_main_thread and signal.getsignal(n) is signal.SIG_DFL]
    try:
        for number in caught:
            signal.signal(number, unwind)
        yield
    except _Ended as ended:
        signal.signal(ended.args[0], signal.SIG_DFL)
        signal.raise_signal(ended.args[0])
        raise
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def started(words: list[str], log: IO[bytes]) -> Iterator["subprocess.Popen[bytes]"]:
    """On leaving, the program is ended with whatever it started."""
    try:
        process = subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
    except OSError as error:
        raise InputError(f"cannot run the command {words[0]}: {error.strerror}") from None
    try:
        yield process
    finally:
        with suppress(OSError):
            if sys.platform != "win32":
                os.killpg(process.pid, signal.SIGKILL)
            elif process.poll() is None:
                tree = ["taskkill", "/F", "/T", "/PID", str(process.pid)]
                subprocess.run(tree, capture_output=True, check=False)
        process.kill()
        process.wait()
