"""`tail_index` against tailestim, and how often the conclusion of `tail` is right, at n = 10,000.

Usage: python benchmarks/tail_accuracy.py [index] [conclusions]      (index needs tailestim)
"""

import sys
import time
import warnings
from collections import Counter

import numpy as np
from common import fresh_seeds, header, in_parallel, row
from scipy import stats

import theorems

N = 10_000
WITH_AN_INDEX = {
    "Pareto 1.5": (stats.pareto(1.5), 1.5),
    "Student 1.2": (stats.t(1.2), 1.2),
    "Student 1.5": (stats.t(1.5), 1.5),
    "Student 1.8": (stats.t(1.8), 1.8),
    "Student 3": (stats.t(3), 3),
    "stable 1.5": (stats.levy_stable(1.5, 0), 1.5),
    "stable 1.8": (stats.levy_stable(1.8, 0), 1.8),
}
RIGHT_CONCLUSIONS = {
    **{f"stable {alpha}": (stats.levy_stable(alpha, 0), "stable") for alpha in (1.2, 1.5, 1.8)},
    "Pareto 1.5": (stats.pareto(1.5), "heavy-tailed, not stable"),
    **{f"Student {alpha}": (stats.t(alpha), "heavy-tailed, not stable") for alpha in (1.2, 1.5)},
    "Student 4": (stats.t(4), "finite variance"),
    "Gaussian": (stats.norm(), "finite variance"),
    "lognormal": (stats.lognorm(1), "finite variance"),
}


def timed(estimate, samples):
    start = time.perf_counter()
    return [estimate(x) for x in samples], 1e3 * (time.perf_counter() - start) / len(samples)


def index():
    from tailestim import HillEstimator

    def peer(x):
        estimator = HillEstimator(base_seed=0)
        estimator.fit(np.abs(x))
        return 1 / estimator.get_result().xi_star_

    warnings.simplefilter("ignore")
    seeds = fresh_seeds(1000)
    theorems.tail_index(np.arange(100))
    header("law", "RMSE", "tailestim's", "ms", "tailestim's", "coverage of the 95% interval")
    for name, (law, alpha) in WITH_AN_INDEX.items():
        samples = [law.rvs(N, random_state=seed) for seed in seeds]
        ours, our_time = timed(theorems.tail_index, samples)
        theirs, their_time = timed(peer, samples[:60])
        errors = np.array([[each.alpha for each in ours[:60]], theirs]) - alpha
        covered = np.mean([each.interval[0] <= alpha <= each.interval[1] for each in ours])
        row(name, *np.sqrt(np.mean(errors**2, axis=1)), our_time, their_time, covered)


def conclusion(law, seed):
    return str(theorems.analyse_tail(law.rvs(N, random_state=seed), rng=seed).conclusion)


def conclusions():
    seeds = fresh_seeds(100)
    header("law", "right", "cannot tell", "wrong")
    for name, (law, right) in RIGHT_CONCLUSIONS.items():
        found = Counter(in_parallel(conclusion, ((law, seed) for seed in seeds)))
        row(name, found.pop(right, 0), found.pop("cannot tell", 0), dict(found) or 0)


if __name__ == "__main__":
    parts = {"index": index, "conclusions": conclusions}
    for part in sys.argv[1:] or parts:
        parts[part]()
