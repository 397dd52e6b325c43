"""Wall time and peak memory through the command, pytest and the API, small and ten times as large.

Usage: python benchmarks/interfaces.py [WORD]      (from the checkout; Unix only)

With a WORD, only the rows that have it in their name are run.
"""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from common import header, row

QUICK = 3.0  # seconds; a run shorter than this is repeated, and the median of three is shown
ALPHAS = "sweep pareto-skewed --vary noise.alpha=1.1:1.9:"

# Each row has its small form and its large one. {} is a folder of inputs.
COMMANDS = {
    "`--help`": ["--help"],
    "`predict`, 1 and 10 dimensions": ["predict pareto-skewed", "predict {}/linear10.toml"],
    "`validate`, momentum, 400 and 4,000 steps": [
        "validate {}/momentum400.toml",
        "validate {}/momentum4000.toml",
    ],
    "`validate`, `linear` with mixing, 2 and 20 dimensions": [
        "validate {}/linear2.toml",
        "validate {}/linear20.toml",
    ],
    "`validate`, sampled least squares, 500 and 5,000 steps": [
        "validate examples/least_squares.py:scenario",
        "validate {}/longer.py:scenario",
    ],
    "`validate`, the quick suite": ["validate"],
    "the same with `--out`": ["validate --out {}/suite"],
    "`report` of that run": ["report {}/suite/results.json"],
    "`gate`, NumPy, no recipe": ["gate examples/numpy_sgd.py:sgd"],
    "`gate`, NumPy, a recipe of 100 and 1,000 steps": [
        "gate examples/numpy_sgd.py:sgd --recipe {}/recipe100.toml",
        "gate examples/numpy_sgd.py:sgd --recipe {}/recipe1000.toml",
    ],
    "`gate`, a fault that is diagnosed": ["gate examples/numpy_sgd.py:sgd_with_a_late_scheduler"],
    "`sweep --no-simulation`, 10 and 100 points": [
        f"{ALPHAS}10 --no-simulation --out {{}}/sweep",
        f"{ALPHAS}10 --vary batch.growth=0:0.9:10 --no-simulation --out {{}}/sweep",
    ],
    "`sweep`, 9 simulated points": [f"{ALPHAS}3 --vary batch.growth=0:0.5:3 --out {{}}/sweep"],
    "`tail`, CSV of 10^3 and 10^4 rows": ["tail {}/1000.csv", "tail {}/10000.csv"],
    "`tail`, JSON Lines of 10^5 and 10^6 rows": ["tail {}/100000.jsonl", "tail {}/1000000.jsonl"],
    "`tail`, 10^4 gradients of 100 and 1,000 columns": ["tail {}/100.npy", "tail {}/1000.npy"],
}
TESTS = {
    "`pytest validation/ -n 2`": ["validation/ -n 2"],
    "`pytest`, 1 and 10 tests that call `sgd_gate`": ["{}/test_1.py", "{}/test_10.py"],
}
# What is imported first, and the call, whose `k` is 1 and then 10.
CALLS = {
    "`gate`, torch's AdamW with norm clipping, 40 and 400 steps": (
        "from twins import settings_of, twin; t.gate; import torch._dynamo",
        "r = dict(update={'kind': 'adamw', 'clip_norm': 1.0}, steps=40 * k)\n"
        "t.gate(twin('torch', settings_of(r)), recipe=r).assert_passed()",
    ),
    "`gate_trainer`, a torch loop, 40 and 400 steps": (
        "import trainer_torch as e, torch._dynamo; t.gate_trainer; e.STEPS = 40 * k",
        "r = e.recipe.replace(steps=e.STEPS, learning_rate=lambda i: e.learning_rate(i))\n"
        "t.gate_trainer(e.train, recipe=r).assert_passed()",
    ),
    "`gate_trainer`, Hugging Face, 40 and 400 steps": (
        "import trainer_huggingface as e; t.gate_trainer; e.STEPS = 40 * k",
        "rate = lambda i: 5e-5 * (1 - (i - 1) / e.STEPS)\n"
        "r = e.recipe.replace(steps=e.STEPS, learning_rate=rate)\n"
        "t.gate_trainer(e.train, recipe=r).assert_passed()",
    ),
    "`exact_law` at N = 10^9 and 10^10": (
        "s = t.load_scenario('pareto-skewed'); t.average_limit",
        "t.average_limit.exact_law(s, step=10**9 * k)",
    ),
    "`simulate`, 10^4 replicates, 10^4 and 10^5 steps": (
        "s = t.load_scenario('pareto-unbatched'); t.simulate",
        "t.simulate(s.replace(steps=10**4 * k))",
    ),
}
TIMED_CALL = """
import sys, time, theorems as t
sys.path += ["examples", "validation"]
k = {}
{}
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""


def write_inputs(folder):
    """Fresh at every run, so that nothing is tuned to them."""
    rng = np.random.default_rng()
    for size, suffix in ((10**3, "csv"), (10**4, "csv"), (10**5, "jsonl"), (10**6, "jsonl")):
        table, path = (
            pd.DataFrame({"noise": rng.standard_t(1.5, size)}),
            f"{folder}/{size}.{suffix}",
        )
        if suffix == "csv":
            table.to_csv(path, index=False)
        else:
            table.to_json(path, orient="records", lines=True)
    for width in (100, 1000):
        rows = rng.normal(size=(10**4, width)) * rng.standard_t(1.5, (10**4, 1))
        np.save(folder / f"{width}.npy", rows.astype(np.float32))
    noise = '[noise]\nkind = "pareto"\nalpha = 1.4\nskew = 0.3\n'
    for d in (2, 10, 20):
        A, M = np.eye(d) + rng.normal(size=(2, d, d)) / (3 * np.sqrt(d))
        problem = f'[problem]\nkind = "linear"\njacobian = {A.tolist()}\n'
        text = f"steps = 400\n{problem}{noise}mixing = {M.tolist()}\n"
        (folder / f"linear{d}.toml").write_text(text)
    for steps in (400, 4000):
        text = f"steps = {steps}\n{noise}[update]\nmomentum = 0.5\n"
        (folder / f"momentum{steps}.toml").write_text(text)
    for steps in (100, 1000):
        (folder / f"recipe{steps}.toml").write_text(f"steps = {steps}\nbatch = 16\n")
    sampled, sgd = (
        Path(f"examples/{n}.py").read_text("utf-8") for n in ("least_squares", "numpy_sgd")
    )
    (folder / "longer.py").write_text(sampled.replace("steps=500", "steps=5000"), "utf-8")
    for count in (1, 10):
        tests = (f"\ndef test_{n}(sgd_gate): sgd_gate(sgd)" for n in range(count))
        (folder / f"test_{count}.py").write_text(sgd + "".join(tests), "utf-8")


def measure(words, **environment):
    """Seconds, the largest process's megabytes, and what was printed."""
    start = time.perf_counter()
    process = subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=os.environ | environment
    )
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    verdict = os.waitstatus_to_exitcode(status)
    assert verdict in (0, 3) or b"Diagnosis" in printed, (words, printed)
    return time.perf_counter() - start, round(usage.ru_maxrss / 1024), printed


def timed(words, inside=False):
    """Seconds and megabytes. With `inside`, the seconds are those that the process prints last."""

    def once():
        seconds, megabytes, printed = measure(words)
        return float(printed.split()[-1]) if inside else seconds, megabytes

    runs = [once()]
    runs += [once() for _ in range(2 * (runs[0][0] < QUICK))]
    return statistics.median(seconds for seconds, _ in runs), runs[0][1]


def show(name, commands, inside=False):
    if all(word in name for word in sys.argv[1:]):
        cells = [cell for words in commands for cell in timed(words, inside)]
        row(name, *cells, *[""] * (4 - len(cells)))


def main(folder):
    with ProcessPoolExecutor(1) as pool:  # apart, since a child inherits its parent's peak memory
        pool.submit(write_inputs, folder).result()
    columns = ("s", "MB", "large: s", "MB")
    header("from the shell", *columns)
    for program, table in (("sgd-theorems", COMMANDS), ("pytest", TESTS)):
        for name, lines in table.items():
            quoted = (line.format(shlex.quote(str(folder))) for line in lines)
            show(name, [[program, *shlex.split(line)] for line in quoted])
    header("first call after import", *columns)
    for name, parts in CALLS.items():
        show(name, [[sys.executable, "-c", TIMED_CALL.format(k, *parts)] for k in (1, 10)], True)
    if not sys.argv[1:]:
        small = ["sgd-theorems", "validate", "regression", "pareto-unbatched", "curved"]
        cold, warm = (measure(small, NUMBA_CACHE_DIR=str(folder / "cache"))[0] for _ in range(2))
        print(f"\nCompilation on first use: {cold - warm:.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
