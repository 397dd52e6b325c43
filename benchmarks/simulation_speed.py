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
REPLICATES, DRAWS = 1024, 4e6


def scenario_for(family, noise, d, batch, steps=None):
    matrix = np.eye(d) + 0.3 / d
    turning = matrix + np.triu(np.ones((d, d)), 1) / d
    changes = {
        "curved": {"problem": {"kind": "curved", "hessian": matrix}},
        "regression": {"problem": {"kind": "regression", "hessian": matrix}},
        "linear": {"problem": {"kind": "linear", "jacobian": turning}},
        "momentum": {"update": {"momentum": 0.9}},
        "mixed": {"noise": {"mixing": turning}},
    }
    return theorems.Scenario(
        steps=steps or max(2, round(DRAWS / (REPLICATES * d * batch))),
        replicates=REPLICATES,
        problem={"hessian": matrix},
        noise={"kind": noise} | ({} if noise == "gaussian" else {"alpha": 1.5}),
        learning_rate={"initial": 0.1},
        batch={"initial": batch},
    ).replace(**changes.get(family, {}))


def ours(scenario, workers):
    """A short case runs eight times the steps, or starting the threads would be much of it."""
    if draws_needed(scenario) < 2 * DRAWS:
        scenario = scenario.replace(steps=8 * scenario.steps)
    os.sched_setaffinity(0, CORES[:workers])
    theorems.simulate(scenario.replace(steps=1), 0, workers)
    seconds = best_time(lambda _: theorems.simulate(scenario, 0, workers), 3)
    os.sched_setaffinity(0, CORES[:1])
    return 1e9 * seconds / draws_needed(scenario)


def generator_alone(scenario):
    rng = np.random.Generator(np.random.SFC64(0))
    count = max(1, LARGEST_CHUNK // (256 * scenario.problem.sample_width))
    draw = scenario.problem.draw
    seconds = best_time(lambda _: [draw(scenario.noise, rng, count, 256).size for _ in range(20)])
    return 1e9 * seconds / (20 * count * 256 * scenario.problem.sample_width)


def compare(scenario):
    peers = {
        "NumPy": peers_sgd.with_numpy,
        "JAX": peers_sgd.with_jax,
        "torch": peers_sgd.with_torch,
    }
    times = {}
    for name, build in peers.items():
        run = build(scenario)
        repeats = 1 if draws_needed(scenario) > 5e7 else 2
        times[name] = 1e9 * best_time(lambda _, run=run: run(), repeats) / draws_needed(scenario)
    one, two, fastest = ours(scenario, 1), ours(scenario, 2), min(times.values())
    share = f"{min(1, generator_alone(scenario) / one):.0%}"
    return (*times.values(), one, two, fastest / one, fastest / two, share)


if __name__ == "__main__":
    header("case", "NumPy", "JAX", "torch", "ours", "2 workers", "gain", "on 2", "drawing")
    cases = [
        *itertools.product(("quadratic", "curved", "regression"), NOISES, (1, 2, 10), (1, 128))
    ]
    cases += [("quadratic", "pareto", 1, 1, 10**5)]
    cases += itertools.product(
        ("momentum", "linear", "mixed"), ("pareto", "gaussian"), (2, 10), (1, 128)
    )
    gains = []
    for case in cases:
        words = [case[0], case[1], f"d={case[2]}", f"b={case[3]}", *(f"N={n}" for n in case[4:])]
        if set(sys.argv[1:]) <= set(words):
            row(" ".join(words), *(found := compare(scenario_for(*case))))
            gains.append(found[5:7])
    one, two = np.transpose(gains)
    print(f"\nMedian gain {np.median(one):.2f} on one worker and {np.median(two):.2f} on two.")
    print(
        f"Of {len(one)} cases, {sum(one < 2)} miss 2 on one, and {sum(two < 3.5)} miss 3.5 on two."
    )
