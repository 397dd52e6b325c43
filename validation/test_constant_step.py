from theorems import constant_step

THEOREM = constant_step.THEOREM


def test_constant_step(check):
    check.assert_passed()
