"""The gate passes correct SGD, and catches each listed fault by statistics alone."""

import pytest
from implementations import CORRECT, CORRECT_WITHOUT_REPLAY, FAULTS

import theorems


def test_the_implementation_passes_the_gate(sgd, sgd_gate, seed, spare_level):
    assert sgd_gate(sgd, rng=seed, level=spare_level).passed


@pytest.mark.parametrize("name", CORRECT | CORRECT_WITHOUT_REPLAY)
def test_correct_variant_passes(name, seed, spare_level):
    implementation = (CORRECT | CORRECT_WITHOUT_REPLAY)[name]
    theorems.gate(implementation, seed, replay=name in CORRECT, level=spare_level).assert_passed()


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_caught_and_named(name, seed):
    implementation, cause = FAULTS[name]
    results = theorems.gate(implementation, seed, replay=False)
    assert results.exit_status == 1
    assert len(results.diagnosis) == 1
    assert cause in results.diagnosis[0]
