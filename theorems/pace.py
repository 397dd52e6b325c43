"""Says early how long a run will take, if that is over a minute.

Work is counted in random numbers drawn, so the pace is known long before the first block ends. The
notice is a warning of the `theorems` logger, which Python prints on standard error by default.
"""

import logging
import statistics
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

LONG = 60.0  # seconds
_WINDOW = 1.0  # seconds over which one speed is measured
_LEAST_COUNTS = 3  # in a window, so that a pause to compile is not a window of its own
_WINDOWS = 3  # the median of as many speeds ignores one such pause
_LONGEST_SILENCE = 3600.0

_log = logging.getLogger(__name__)
_current: ContextVar["Pace | None"] = ContextVar("pace", default=None)


class Pace:
    """Counts the draws of one run, from any thread. `known` is set once its speed is measured."""

    def __init__(self, planned: float = 0) -> None:
        self.known = threading.Event()
        self._planned, self._done = planned, 0.0
        self._started = time.monotonic()
        self._window: tuple[float, float] | None = None  # its first time, and the draws by then
        self._counts, self._quiet_until = 0, 0.0
        self._speeds: deque[float] = deque(maxlen=_WINDOWS)
        self._lock = threading.Lock()

    def expect(self, draws: float) -> None:
        """At least this many are still to come, as when a retest was not in the plan."""
        with self._lock:
            self._planned = max(self._planned, self._done + draws)

    def skip(self, draws: float) -> None:
        """These were planned, but an earlier run has already made them."""
        with self._lock:
            self._planned -= draws

    def count(self, draws: float) -> None:
        with self._lock:
            now = time.monotonic()
            self._done += draws
            self._counts += 1
            since, before = self._window = self._window or (now, self._done)
            if now - since >= _WINDOW and self._counts >= _LEAST_COUNTS:
                self._speeds.append((self._done - before) / (now - since))
                self._window, self._counts = (now, self._done), 0
                if len(self._speeds) == _WINDOWS:
                    self.known.set()
                    self._announce(now - self._started)

    def _announce(self, elapsed: float) -> None:
        left = (self._planned - self._done) / statistics.median(self._speeds)
        if left > 0 and elapsed + left > LONG and elapsed >= self._quiet_until:
            _log.warning(
                "sgd-theorems: this run will take about %s more, at its present speed (%d%% done).",
                duration(left),
                100 * self._done / self._planned,
            )
            # Each silence is as long as the run so far, which keeps a CI log short.
            self._quiet_until = elapsed + min(max(elapsed, LONG), _LONGEST_SILENCE)


def current_pace() -> Pace:
    return _current.get() or Pace()


@contextmanager
def paced(draws: float, *, apart: bool = False) -> Iterator[Pace]:
    """Work of this many draws, which is part of the enclosing run unless it is `apart`."""
    pace = Pace() if apart else current_pace()
    pace.expect(draws)
    token = _current.set(pace)
    try:
        yield pace
    finally:
        _current.reset(token)


def duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"
