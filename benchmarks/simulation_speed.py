"""Nanoseconds per random number, against peers pinned to one core. Linux only.

Usage: python benchmarks/simulation_speed.py [WORD ...], to keep the cases that have every WORD.
"""

import itertools
import os
import sys

CORES = sorted(os.sched_getaffinity(0))
os.sched_setaffinity(0, CORES[:1])  # before the peers start their thread pools

import numpy as np  # noqa: E402
import peers_sgd  # noqa: E402
from common import best_time, header, row  # noqa: E402

import theorems  # noqa: E402
from theorems.model.feasibility import draws_needed  # noqa: E402
from theorems.sgd.stream import LARGEST_CHUNK  # noqa: E402

NOISES = ("pareto", "log-pareto", "stable", "student", "gaussian")
REPLICATES, DRAWS = 1024, 8e6


def scenario_for(problem, noise, d, batch, steps=None):
    return theorems.Scenario(
        steps=steps or max(2, round(DRAWS / (REPLICATES * d * batch))),
        replicates=REPLICATES,
        problem={"kind": problem, "hessian": np.eye(d) + 0.3 / d},
        noise={"kind": noise} | ({} if noise == "gaussian" else {"alpha": 1.5}),
        learning_rate={"initial": 0.1},
        batch={"initial": batch},
    )


def ours(scenario, workers):
    os.sched_setaffinity(0, CORES[:workers])
    # On a short run joblib's polling would be a tenth of the time.
    longer = scenario.replace(steps=scenario.steps * (8 if draws_needed(scenario) < 5e7 else 1))
    theorems.simulate(scenario.replace(steps=1), 0, workers)
    seconds = best_time(lambda _: theorems.simulate(longer, 0, workers), 2)
    os.sched_setaffinity(0, CORES[:1])
    return 1e9 * seconds / draws_needed(longer)


def generator_alone(scenario):
    rng = np.random.Generator(np.random.SFC64(0))
    count = max(1, LARGEST_CHUNK // (256 * scenario.problem.sample_width))
    draw = scenario.problem.draw
    seconds = best_time(lambda _: [draw(scenario.noise, rng, count, 256).size for _ in range(100)])
    return 1e9 * seconds / (100 * count * 256 * scenario.problem.sample_width)


def compare(scenario):
    peers = {
        "NumPy": peers_sgd.with_numpy,
        "JAX": peers_sgd.with_jax,
        "torch": peers_sgd.with_torch,
    }
    if scenario.noise.kind == "stable" and scenario.problem.kind == "quadratic":
        peers["SciPy"] = peers_sgd.with_scipy
    times = {}
    for name, build in peers.items():
        run = build(scenario)
        repeats = 1 if name == "SciPy" or draws_needed(scenario) > 5e7 else 2
        times[name] = 1e9 * best_time(lambda _, run=run: run(), repeats) / draws_needed(scenario)
    one, two, fastest = ours(scenario, 1), ours(scenario, 2), min(times.values())
    against_scipy = times.pop("SciPy") / one if "SciPy" in times else ""
    share = f"{min(1, generator_alone(scenario) / one):.0%}"
    return (*times.values(), one, two, fastest / one, fastest / two, against_scipy, share)


if __name__ == "__main__":
    header(
        "case", "NumPy", "JAX", "torch", "ours", "2 workers", "gain", "on 2", "on SciPy", "drawing"
    )
    cases = [
        *itertools.product(("quadratic", "curved", "regression"), NOISES, (1, 2, 10), (1, 128))
    ]
    for case in [*cases, *(("quadratic", noise, 1, 1, 10**5) for noise in NOISES)]:
        words = [case[0], case[1], f"d={case[2]}", f"b={case[3]}", *(f"N={n}" for n in case[4:])]
        if set(sys.argv[1:]) <= set(words):
            row(" ".join(words), *compare(scenario_for(*case)))
