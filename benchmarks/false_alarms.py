"""The built-in quick suite on fresh seeds: nothing may fail or be inconclusive.

Usage: python benchmarks/false_alarms.py [SEEDS]
"""

from collections import Counter

from common import fresh_seeds, in_parallel, size_argument

import theorems
from theorems.results import Verdict


def run(seed):
    results = theorems.validate(rng=seed, workers=1)
    if results.problems():
        print(results, flush=True)
    stages = Counter(
        max(c.stages for s in each.sections for c in s.checks) for each in results.scenarios
    )
    return results.counts, stages


if __name__ == "__main__":
    runs = in_parallel(run, zip(fresh_seeds(size_argument(30))))
    counts, stages = (sum(parts, Counter()) for parts in zip(*runs, strict=True))
    print("Checks:", {str(verdict): counts[verdict] for verdict in Verdict})
    print("Scenarios by the stage that settled them:", dict(sorted(stages.items())))
    raise SystemExit(counts[Verdict.FAILED] + counts[Verdict.INCONCLUSIVE] > 0)
