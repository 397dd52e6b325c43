"""Imports matplotlib even if MPLBACKEND names a backend that is not installed.

Jupyter sets that variable for every program that it starts. We draw to files and need no backend.
"""

import contextlib
import os
import sys


def import_matplotlib() -> None:
    if "matplotlib" in sys.modules or not (wanted := os.environ.pop("MPLBACKEND", None)):
        return
    try:
        import matplotlib

        with contextlib.suppress(ValueError):
            matplotlib.rcParams["backend"] = wanted  # for the user's own plots
    finally:
        os.environ["MPLBACKEND"] = wanted
