"""The gate on torch.optim and optax in float32, under random recipes.

Usage: python benchmarks/gate_recipes.py [RECIPES]

Each recipe's twin must pass the whole gate. With any one setting changed by half it must fail; that
is judged by replay on 50 replicates, which is a part of the gate and far quicker than the whole.
The first 20 recipes that use a setting also give the smallest change in it that is caught.
"""

import time
from collections import Counter, defaultdict

import numpy as np
from common import fresh_seeds, header, row, size_argument
from twins import changeable, changed, random_recipe, settings_of, twin

import theorems
from theorems.gating.gate import passes_replay

LADDER = [float(f"{digit}e{power}") for power in range(-6, 0) for digit in (1, 2, 5)]
NOT_NUMBERS = ("batch", "kind", "nesterov", "start")
ON_THE_LADDER = 20


def caught(library, recipe, name, size, seed):
    wrong = twin(library, changed(settings_of(recipe), name, size))
    return not passes_replay(wrong, seed, recipe)


def smallest(library, recipe, name, seed):
    """By bisection; the top of the ladder is known to be caught."""
    low, high = -1, len(LADDER) - 1
    while high - low > 1:
        middle = (low + high) // 2
        found = caught(library, recipe, name, LADDER[middle], seed)
        low, high = (low, middle) if found else (middle, high)
    return LADDER[high]


def measure(library, seeds):
    passed, seconds, tried, found, sizes = 0, [], Counter(), Counter(), defaultdict(list)
    for seed in seeds:
        recipe = random_recipe(np.random.default_rng(seed), dampening=library == "torch")
        start = time.process_time()
        results = theorems.gate(twin(library, settings_of(recipe)), seed, recipe=recipe)
        seconds.append(time.process_time() - start)
        passed += results.passed
        if not results.passed:
            print(f"{library} fails with seed {seed}: {results.tested}", flush=True)
        for name in changeable(recipe):
            tried[name] += 1
            if not caught(library, recipe, name, LADDER[-1], seed):
                print(f"{library}: {name} is missed with seed {seed}: {results.tested}", flush=True)
                continue
            found[name] += 1
            if library == "torch" and name not in NOT_NUMBERS and len(sizes[name]) < ON_THE_LADDER:
                sizes[name].append(smallest(library, recipe, name, seed))
    median, most = np.quantile(seconds[1:], [0.5, 1])  # the first one imports the library
    print(f"\n{library}: {passed} of {len(seeds)} passed; CPU {median:.2f} s, {most:.2f} at most")
    header("setting", "changed", "caught", "smallest caught: median", "in every recipe")
    for name in sorted(tried):
        ladder = sorted(sizes[name]) or [""]
        row(name, tried[name], found[name], ladder[len(ladder) // 2], ladder[-1])
    return len(seeds) - passed + tried.total() - found.total()


if __name__ == "__main__":
    seeds = fresh_seeds(size_argument(200))
    raise SystemExit(sum(measure(library, seeds) for library in ("torch", "optax")) > 0)
