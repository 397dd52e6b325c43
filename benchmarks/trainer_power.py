"""What the gate for trainers catches, names and passes.

Usage: python benchmarks/trainer_power.py [faults] [twins] [recipes]
"""

import sys
import time

import numpy as np
from common import fresh_seeds, header, row
from trainers import CASES, FAULTS, TWINS, Case, Loop, gate_each, on_ranks

import theorems


def outcomes(names, seeds):
    """Each case with its results, and the median CPU seconds of a gate in this process."""
    together = [name for name in names if "ranks" in CASES[name].options]
    first, *others = on_ranks(gate_each, together, seeds)
    assert all(each == first for each in others), "the ranks' verdicts differ"
    for name in names:
        if name in together:
            yield name, first[together.index(name) * len(seeds) :][: len(seeds)], ""
            continue
        results, clock = [], [time.process_time()]
        for seed in seeds:
            results.append(CASES[name].gate(seed))
            clock.append(time.process_time())
        yield name, results, float(np.median(np.diff(clock)))


def faults():
    seeds, missed = fresh_seeds(20), 0
    header("fault", f"caught of {len(seeds)}", "named", "named wrongly", "CPU seconds")
    for name, results, seconds in outcomes(FAULTS, seeds):
        right = [[FAULTS[name].cause in line for line in each.diagnosis] for each in results]
        caught = sum(each.exit_status == 1 for each in results)
        wrong = sum(not all(each) for each in right)
        row(name, caught, sum(map(any, right)), wrong, seconds)
        missed += len(seeds) - caught + wrong
    return missed


def rounding_used(results):
    return max(c.observed for c in results.checks if c.name in ("replay", "averaging"))


def twins():
    seeds, failed = fresh_seeds(50), 0
    header("correct twin", f"passed of {len(seeds)}", "most of the allowance used", "CPU seconds")
    for name, results, seconds in outcomes(TWINS, seeds):
        passed = sum(each.passed for each in results)
        row(name, passed, max(map(rounding_used, results)), seconds)
        failed += len(seeds) - passed
    return failed


def random_case(rng):
    def spread(low, high):
        return float(10 ** rng.uniform(low, high))

    update = {"kind": str(rng.choice(["sgd", "adam", "adamw"]))}
    if update["kind"] == "sgd":
        update["momentum"] = float(rng.choice([0, 0.5, 0.9, 0.99]))
        update["nesterov"] = bool(update["momentum"] and rng.random() < 0.3)
    else:
        update |= {"eps": spread(-12, -3), "betas": (1 - spread(-2, -0.3), 1 - spread(-4, -1))}
    update["weight_decay"] = spread(-5, -0.5) * rng.integers(2)
    if way := rng.choice(["", "clip_norm", "clip_value"]):
        update[str(way)] = spread(-2, 2)
    steps, peak, warm_up = int(rng.integers(8, 100)), spread(-6, 0), int(rng.integers(1, 6))
    first = int(rng.integers(2))  # of the warm-up; 0 makes the first rate 0
    recipe = theorems.Recipe(
        update=update,
        learning_rate=lambda i: peak * min((i - 1 + first) / warm_up, (steps - i + 1) / steps),
        batch=4 * int(rng.integers(1, 9)),
        steps=steps,
        average={"decay": 1 - spread(-3, -0.5)} if rng.integers(2) else {},
    )
    options = {"epochs": int(rng.integers(1, 4)), "uneven_rows": bool(rng.integers(2))}
    return Case(Loop, recipe, options)


def recipes():
    seeds = fresh_seeds(300)
    results = [random_case(np.random.default_rng(seed)).gate(seed) for seed in seeds]
    failed = [each for each in results if not each.passed]
    print(*failed, sep="\n")
    header("random recipes", "passed", "most of the allowance used")
    row(len(seeds), len(seeds) - len(failed), max(map(rounding_used, results)))
    return len(failed)


if __name__ == "__main__":
    parts = {"faults": faults, "twins": twins, "recipes": recipes}
    raise SystemExit(sum(parts[name]() for name in sys.argv[1:] or parts) > 0)
