from theorems import moment_bound

THEOREM = moment_bound.THEOREM


def test_moment_bound(check):
    check.assert_passed()
