"""Known linear models disguised as sampled ones: are they judged, and estimated, rightly?

    python benchmarks/sampled_problems.py true|false [MODELS] [SEED]

`true` gives each its real minimizer. `false` gives it a wrong minimizer or a wrong tail index.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

import theorems

sys.path.insert(0, str(Path(__file__).parents[1] / "validation"))
from disguises import covered, disguised, random_known

LIMITS = (theorems.iterate_limit, theorems.average_limit)


def true_claims(models, rng):
    verdicts, near, intervals, errors = Counter(), 0, defaultdict(list), []
    for number in range(models):
        known = random_known(rng)
        seed = int(rng.integers(2**32))
        scenario = disguised(known, minimizer=known.problem.minimizer, pilot_seed=seed)
        results = theorems.validate(scenario, seed, workers=1)
        verdicts[results.verdict.value] += 1
        error = max(abs(t.limit_law(scenario).scale / t.limit_law(known).scale - 1) for t in LIMITS)
        errors.append(error)
        near += error <= 0.1
        for name, found in covered(known, scenario).items():
            intervals[name] += found
        open_checks = sorted({check.name for _, _, check in results.problems()})
        noise = f"{known.noise.kind} α={known.noise.alpha} skew={known.noise.skew}"
        print(number, noise, f"scale off by {error:.1%}", results.verdict, open_checks, flush=True)
    print("verdicts:", dict(verdicts))
    print(f"both limits' scales within 10%: {near} of {models}; median {np.median(errors):.1%}")
    for name, found in intervals.items():
        print(f"95% intervals that cover, {name}: {sum(found)} of {len(found)}")


def false_claims(models, rng):
    verdicts = defaultdict(Counter)
    for number in range(models):
        known = random_known(rng)
        given = {"minimizer": known.problem.optimum, "pilot_seed": int(rng.integers(2**32))}
        if number % 2:
            # From a third of the scale of the average's limit to ten times it.
            what, size = "minimizer", 10 ** rng.uniform(-0.5, 1)
            u = rng.standard_normal(known.dimension)
            u /= np.linalg.norm(u)
            given[what] = given[what] + size * u * LIMITS[1].limit_law(known, u).scale
        else:
            what, size = "tail_index", rng.uniform(0.1, 0.5)
            wrong = known.noise.alpha + rng.choice([-1, 1]) * size
            given[what] = wrong if wrong > 1.02 else known.noise.alpha + size
        results = theorems.validate(disguised(known, **given), given["pilot_seed"], workers=1)
        verdicts[what][results.verdict.value] += 1
        print(number, f"{what} off by {size:.2f}", results.verdict, flush=True)
    for what, counts in verdicts.items():
        print(f"false {what}:", dict(counts))


if __name__ == "__main__":
    claims, models, seed = (*sys.argv[1:], *("true", 50, 0)[len(sys.argv) - 1 :])
    run = {"true": true_claims, "false": false_claims}[claims]
    run(int(models), np.random.default_rng([int(seed), claims == "true"]))
