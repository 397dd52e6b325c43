"""Timing and tables for the benchmarks."""

import sys
import time
from pathlib import Path

# The faults, variants and random scenarios are shared with the validation suite.
sys.path.insert(0, str(Path(__file__).parents[1] / "validation"))


def best_time(call, repeats=3):
    """Seconds for the fastest call. Each is given its number, so that it can avoid caches."""
    times = []
    for repeat in range(repeats):
        start = time.perf_counter()
        call(repeat)
        times.append(time.perf_counter() - start)
    return min(times)


def row(*cells):
    shown = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def in_parallel(function, arguments):
    from joblib import Parallel, delayed

    return Parallel(n_jobs=-1)(delayed(function)(*each) for each in arguments)


def fresh_seeds(count):
    import secrets

    first = secrets.randbits(31)
    print(f"Seeds {first} to {first + count - 1}", flush=True)
    return range(first, first + count)


def size_argument(default):
    return int(sys.argv[1]) if len(sys.argv) > 1 else default
