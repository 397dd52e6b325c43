"""Seconds for whole `sweep` commands, with start-up and the report."""

import subprocess
import sys
import tempfile

from common import best_time, header, row

COMMAND = [sys.executable, "-c", "from theorems.cli.app import main; main()", "sweep"]
PREDICTED = "--vary noise.alpha=1.1:1.9:10 --vary batch.growth=0:0.9:10 --no-simulation"
SIMULATED = "--vary noise.alpha=1.2,1.5,1.8 --vary batch.growth=0,0.25,0.5"


def seconds(words):
    with tempfile.TemporaryDirectory() as folder:
        line = [*COMMAND, *words.split(), "--out", folder]
        return best_time(lambda _: subprocess.run(line, check=True, capture_output=True), 1)


header("scenario", "100 points, no simulation", "the same on one core", "9 simulated points")
for name in sys.argv[1:] or ("pareto-skewed", "log-pareto", "stable-2d"):
    grids = (PREDICTED, f"{PREDICTED} --workers 1", SIMULATED)
    row(name, *(seconds(f"{name} {grid}") for grid in grids))
