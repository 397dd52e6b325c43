"""Under correct code, each kind of check's p-values must be uniform or conservative.

Usage: python benchmarks/calibration.py [RUNS]
"""

from collections import defaultdict

import numpy as np
from common import fresh_seeds, header, in_parallel, row, size_argument
from implementations import plain
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import theorems
from theorems.checks.trial import Simulator, Trial
from theorems.gating.candidate import Candidate
from theorems.gating.evidence import KINDS
from theorems.gating.scenarios import GATE_SCENARIOS
from theorems.gating.trial import gather
from theorems.inference.retesting import stages
from theorems.sgd.workers import Threads, Workers
from theorems.suite.registry import THEOREMS

SMALL = [
    theorems.load_scenario("pareto-skewed").replace(steps=40, replicates=500),
    theorems.load_scenario("curved").replace(steps=100, replicates=500),
    theorems.load_scenario("regression").replace(
        steps=40, replicates=500, expect={"near_limit": False}
    ),
    theorems.load_scenario("constant-step").replace(steps=50, replicates=4000),
]
GATED = [GATE_SCENARIOS[0].replace(steps=16, replicates=200), GATE_SCENARIOS[-1]]


def pvalue_of(probe, trial):
    try:
        return probe.measure(trial).pvalue
    except theorems.NotApplicable:
        return None


def pvalues(seed):
    stage, found = next(stages(1e-6)), {}
    trial = Trial(Simulator(Workers(Threads(1))), seed, stage)
    for scenario in SMALL:
        for theorem in THEOREMS:
            for probe in theorem.plan(scenario, trial.sampler):
                if probe.subject == "formulas":
                    continue
                kind = probe.name.split(" p=")[0]
                found[kind, scenario.name, theorem.name, probe.name] = pvalue_of(probe, trial)
    for scenario in GATED:
        gathered = gather(Candidate(plain, theorems.Capabilities()), scenario, False, seed, stage)
        for kind in KINDS:
            for probe in kind.plan(gathered).probes:
                found[(f"gate {kind.name}: {probe.name}",)] = probe.measure(gathered).pvalue
    return {key: pvalue for key, pvalue in found.items() if pvalue is not None}


if __name__ == "__main__":
    runs = in_parallel(pvalues, zip(fresh_seeds(size_argument(500))))
    kinds = defaultdict(list)
    for key in set.intersection(*map(set, runs)):
        kinds[key[0]].append(np.array([run[key] for run in runs]))
    # Runs are independent within one series, so each series is tested alone.
    series_count, liberal = sum(map(len, kinds.values())), False
    header("check", "series", "p ≤ 0.01", "p ≤ 0.05", "p ≤ 0.5", "worst at 0.05 (95%)", "liberal?")
    for kind, series in sorted(kinds.items()):
        smallest = min(
            stats.kstest(each, "uniform", alternative="greater").pvalue for each in series
        )
        worst = max(int((each <= 0.05).sum()) for each in series)
        interval = "{:.3f} to {:.3f}".format(*proportion_confint(worst, len(runs), method="beta"))
        liberal |= (rejected := smallest * series_count < 0.01)
        shares = (float(np.mean(np.array(series) <= level)) for level in (0.01, 0.05, 0.5))
        row(kind, len(series), *shares, interval, "YES" if rejected else "no")
    raise SystemExit(int(liberal))
