"""Wall time and peak memory through the command, pytest and the API. Unix only.

Usage: python benchmarks/interfaces.py      (from the checkout)
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import header, row

SCENARIO = "t.load_scenario('pareto-skewed')"
CALLS = {
    "`gate`, NumPy implementation": "t.gate(runpy.run_path('examples/numpy_sgd.py')['sgd'], 0)",
    "`exact_law` at N = 10^9": f"t.average_limit.exact_law({SCENARIO}, step=10**9)",
    "`simulate`, 10^4 steps × 10^4 replicates": "t.simulate(s, 0)",
    "ten times the steps": "t.simulate(s.replace(steps=10**5), 0)",
    "ten times the replicates": "t.simulate(s.replace(replicates=10**5), 0)",
}
TIMED_CALL = """
import runpy, time, theorems as t
t.gate, t.simulate, t.average_limit
s = t.load_scenario("pareto-unbatched").replace(steps=10**4)
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""


def measure(words, **environment):
    """Seconds, the largest process's megabytes, and what was printed."""
    start = time.perf_counter()
    process = subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=os.environ | environment
    )
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, (words, printed)
    return time.perf_counter() - start, round(usage.ru_maxrss / 1024), printed


def main(folder):
    rng = np.random.default_rng(0)
    for size in (10**3, 10**6):
        table = np.column_stack([np.arange(size), rng.standard_t(1.5, size)])
        np.savetxt(
            folder / f"{size}.csv", table, ["%d", "%.8g"], ",", header="step,noise", comments=""
        )
    commands = {
        "`--help`": ["--help"],
        "`predict pareto-skewed`": ["predict", "pareto-skewed"],
        "`predict regression-3d`": ["predict", "regression-3d"],
        "`validate stable-light`": ["validate", "stable-light", "--seed", "0"],
        "`validate`": ["validate"],
        "`validate --out`": ["validate", "--out", folder],
        "`report` of that run": ["report", folder / "results.json"],
        "`gate`, NumPy implementation": ["gate", "examples/numpy_sgd.py:sgd"],
        "`tail`, 10^3 rows": ["tail", folder / "1000.csv"],
        "`tail`, 10^6 rows": ["tail", folder / "1000000.csv"],
    }
    header("command", "s", "MB")
    small = ["sgd-theorems", "validate", "regression", "pareto-unbatched", "curved", "--seed", "0"]
    cold, warm = (measure(small, NUMBA_CACHE_DIR=str(folder / "cache"))[0] for _ in range(2))
    row("compilation on first use", cold - warm, "")
    measure(small)
    for name, words in commands.items():
        row(name, *measure(["sgd-theorems", *words])[:2])
    row("`pytest validation/ -n 2`", *measure(["pytest", "validation/", "-n", "2"])[:2])
    print(f"report.html: {(folder / 'report.html').stat().st_size / 1e6:.1f} MB")
    header("first call after import", "s", "MB")
    for name, call in CALLS.items():
        _, megabytes, printed = measure([sys.executable, "-c", TIMED_CALL.format(call)])
        row(name, float(printed), megabytes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
