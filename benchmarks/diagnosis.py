"""How often a diagnosis is right, on random recipes with random faults in float32.

Usage: python benchmarks/diagnosis.py [cases] [first seed]
"""

import sys
from collections import Counter, defaultdict
from functools import partial

import numpy as np
from common import fresh_seeds, header, row, size_argument
from random_faults import (
    optimiser,
    outcome,
    random_average,
    random_fault,
    random_update,
    says,
    suggested,
)

import theorems

OUTCOMES = ("named", "unnamed", "wrong")


def with_a_recipe(seed):
    rng, results = np.random.default_rng(seed), None
    while results is None or results.passed:  # some faults change nothing, as at a constant rate
        recipe, code, words = random_fault(rng)
        results = theorems.gate(code, seed, recipe=recipe)
    return outcome(results.diagnosis, words), words, results.diagnosis


def with_no_recipe(seed):
    """The code is named if the declaration printed is its own, and passes the whole gate."""
    rng = np.random.default_rng(seed)
    update, average = random_update(rng), random_average(rng)
    code = partial(optimiser, update=update, average=average)
    diagnosis = theorems.gate(code, seed).diagnosis
    if (recipe := suggested(diagnosis)) is None:
        return "unnamed", update, diagnosis
    if update["kind"] == "adamw" and "weight_decay" not in update:
        update = update | {"kind": "adam"}  # the same update
    own = theorems.Recipe(update=update, average=average or None)
    right = says(repr(recipe), repr(own)) and theorems.gate(code, seed, recipe=recipe).passed
    return ("named" if right else "wrong"), update, diagnosis


def main():
    cases = size_argument(100)
    first = int(sys.argv[2]) if len(sys.argv) > 2 else fresh_seeds(cases).start
    counts = defaultdict(Counter)
    for name, trial, count in (
        ("a recipe and a fault", with_a_recipe, cases),
        ("no recipe", with_no_recipe, cases // 4),
    ):
        for seed in range(first, first + count):
            found, truth, said = trial(seed)
            counts[name if truth else f"{name} that has no model"][found] += 1
            if found == "wrong" or (truth and found == "unnamed"):
                print(f"{found}, seed {seed}: {truth} → {said}", flush=True)
    header("code with", *OUTCOMES)
    for name, counted in counts.items():
        row(name, *(counted[each] for each in OUTCOMES))
    return any(counted["wrong"] for counted in counts.values())


if __name__ == "__main__":
    raise SystemExit(main())
