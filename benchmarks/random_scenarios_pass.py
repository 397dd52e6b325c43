"""The reference SGD gets no "failed" verdict and no crash on random valid scenarios.

Usage: python benchmarks/random_scenarios_pass.py [COUNT]
"""

import json
import traceback
import warnings
from collections import Counter

from common import fresh_seeds, in_parallel, size_argument
from random_scenarios import random_scenario

import theorems
from theorems.suite.prediction import predict


def outcome(seed):
    warnings.simplefilter("error", RuntimeWarning)
    scenario = random_scenario(seed)
    try:
        results = theorems.validate(scenario, seed, workers=1)
        if seed % 4 == 0:
            json.dumps(predict(scenario), allow_nan=False)
    except theorems.InputError as error:
        return f"refused ({str(error).split(': ')[1]})", Counter()
    except Exception:
        print(seed, repr(scenario), traceback.format_exc(), flush=True)
        return "CRASHED", Counter()
    if results.exit_status == 1:
        print(seed, repr(scenario), results.summary(), flush=True)
    return results.headline, results.counts


if __name__ == "__main__":
    outcomes = in_parallel(outcome, zip(fresh_seeds(size_argument(200))))
    scenarios = Counter(headline for headline, _ in outcomes)
    print("Scenarios:", dict(scenarios))
    print("Checks:", {str(k): n for k, n in sum((c for _, c in outcomes), Counter()).items()})
    raise SystemExit(scenarios["FAILED"] + scenarios["CRASHED"] > 0)
