from theorems import finite_horizon

THEOREM = finite_horizon.THEOREM


def test_finite_horizon(check):
    check.assert_passed()
