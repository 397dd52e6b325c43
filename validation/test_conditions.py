"""The theorems' conditions are checked, and they matter."""

import numpy as np
import pytest

import theorems
from theorems import NotApplicable, average_limit, iterate_limit
from theorems.checks.theorem import unmet
from theorems.model.loading import built_in_scenarios
from theorems.suite.registry import THEOREMS

USUAL = {"moment_bound", "iterate_limit", "average_limit"}
UNUSUAL = {
    "constant-step": {"constant_step"},
    "constant-step-10d": {"constant_step"},
    "decay-one": {"moment_bound", "iterate_limit"},
    "decay-one-gaussian": {"moment_bound", "iterate_limit"},
    "outside-large-jumps": {"moment_bound", "iterate_limit"},
    "outside-weak-drift": {"moment_bound"},
}


def test_no_theorem_is_skipped_by_mistake():
    for scenario in built_in_scenarios("full"):
        applying = {each.name for each in THEOREMS if not unmet(each.assumptions(scenario))}
        assert applying == UNUSUAL.get(scenario.name, USUAL), scenario.name


def test_with_a_weak_drift_the_normalised_iterates_spread_for_ever(seed, spare_level):
    scenario = theorems.load_scenario("outside-weak-drift")
    with pytest.raises(NotApplicable, match=r"μ = 1 and κ = 2\.5"):
        iterate_limit.limit_law(scenario)
    sample = theorems.simulate(scenario, seed).errors()[-1]
    assert theorems.ks_test(sample, iterate_limit.exact_law(scenario)).pvalue > spare_level

    def spread(step):
        quartiles = iterate_limit.exact_law(scenario, step=step).ppf([0.25, 0.75])
        return np.ptp(quartiles) * iterate_limit.normaliser(scenario, step)

    # It grows like N^(c(κ − μ)) = N^0.3.
    assert spread(10**9) / spread(10**6) == pytest.approx(1000**0.3, rel=0.01)


def test_with_large_jumps_the_averages_leave_their_linearisation(seed):
    scenario = theorems.load_scenario("outside-large-jumps").replace(steps=65_536, replicates=1000)
    with pytest.raises(NotApplicable, match=r"αρ \+ r\(α − 1\) = 0\.6"):
        average_limit.limit_law(scenario)
    paths = theorems.simulate(scenario, seed, checkpoints=[16], linearised=True)
    gaps = np.abs(paths.errors(averaged=True) - paths.linearised.errors(averaged=True))
    early, late = (
        gap * step / average_limit.normaliser(scenario, int(step))
        for gap, step in zip(gaps, paths.checkpoints, strict=True)
    )
    assert np.median(late) > 3 * np.median(early)
