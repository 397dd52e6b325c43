"""Standard output and error that cannot end a run, or make a user's `print` crash their SGD."""

import codecs
import errno
import io
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_CLOSED_PIPE = (errno.EPIPE, errno.EINVAL)  # Windows gives the second
_PLAIN = {"−": "-", "–": "-", "≥": ">=", "≤": "<=", "·": "*", "×": "*", "→": "->", "∞": "inf"}


def _spell(character: str) -> str:
    name = unicodedata.name(character, "")
    if name.startswith("GREEK"):
        return name.split()[-1].lower().replace("lamda", "lambda")
    return _PLAIN.get(character) or ascii(character)[1:-1]


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """Keeps a formula readable where the encoding has no Greek: `rho < 1`, not an escape."""
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_spell, error.object[error.start : error.end])), error.end


codecs.register_error("spell_out", _spell_out)


class _Outlet(io.FileIO):
    """Drops what it cannot write. A reader that left wanted no more; any other fault is kept."""

    fault: OSError | None = None

    def write(self, content: Any, /) -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno not in _CLOSED_PIPE:
                self.fault = error
            return len(content)


@contextmanager
def _forgiving(name: str) -> Iterator[_Outlet | None]:
    original = getattr(sys, name)
    if original is None or original is not getattr(sys, f"__{name}__"):
        yield None  # closed, or already replaced by the program that called us
    elif original.isatty():
        original.reconfigure(errors="spell_out")
        yield None
    else:
        outlet = _Outlet(original.fileno(), "w", closefd=False)
        stream = io.TextIOWrapper(
            io.BufferedWriter(outlet), original.encoding, "spell_out", line_buffering=True
        )
        setattr(sys, name, stream)
        try:
            yield outlet
        finally:
            stream.flush()


@contextmanager
def forgiving_streams() -> Iterator[list[OSError]]:
    """On leaving, the list holds whatever kept standard output from being written."""
    faults: list[OSError] = []
    with _forgiving("stderr"), _forgiving("stdout") as outlet:
        yield faults
    faults += [outlet.fault] if outlet and outlet.fault else []
