"""Each scenario as a whole, which with --sgd takes in the replay of the user's steps."""

import pytest

from theorems.results import Verdict


def test_the_scenario_passes(scenario_run):
    if scenario_run.verdict is Verdict.NOT_APPLICABLE:
        pytest.skip("outside the declared capabilities")
    if not scenario_run.passed:
        pytest.fail(scenario_run.summary(), pytrace=False)
