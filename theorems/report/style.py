"""Keeps the user's matplotlib settings out of our drawings, and ours out of theirs."""

from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style


def default_style(settings: dict[str, Any]) -> AbstractContextManager[None]:
    return matplotlib.style.context(["default", settings])
