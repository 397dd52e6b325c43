"""How often a diagnosis is right, on random recipes with random faults in float32.

Usage: python benchmarks/diagnosis.py [cases] [first seed]
"""

import sys
from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from functools import partial

import numpy as np
from common import fresh_seeds, header, row, size_argument
from random_faults import optimiser, random_average, random_fault, random_update, suggested

import theorems

# A sum at a fixed batch size, and a doubled clock on a power law, are exactly a constant factor.
SAME_AS_A_FACTOR = ("summed", "twice a step")
FACTOR = "steps are * times the *"
OUTCOMES = ("named", "unnamed", "wrong")


def with_a_recipe(seed):
    """The fault is named if the diagnosis gives it, with its values, and gives nothing else."""
    rng, results = np.random.default_rng(seed), None
    while results is None or results.passed:  # some faults change nothing, as at a constant rate
        recipe, code, words = random_fault(rng)
        results = theorems.gate(code, seed, recipe=recipe)
    text = "; ".join(results.diagnosis)
    right = words and fnmatchcase(text, words) and ";" not in text
    may_share = any(each in (words or "") for each in SAME_AS_A_FACTOR)
    vague = not text or (may_share and fnmatchcase(text, FACTOR))
    return ("named" if right else "unnamed" if vague else "wrong"), words, text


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
    right = recipe == own and theorems.gate(code, seed, recipe=recipe).passed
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
            outcome, truth, said = trial(seed)
            counts[name if truth else f"{name} that has no model"][outcome] += 1
            if outcome == "wrong" or (truth and outcome == "unnamed"):
                print(f"{outcome}, seed {seed}: {truth} → {said}", flush=True)
    header("code with", *OUTCOMES)
    for name, counted in counts.items():
        row(name, *(counted[outcome] for outcome in OUTCOMES))
    return any(counted["wrong"] for counted in counts.values())


if __name__ == "__main__":
    raise SystemExit(main())
