from theorems import average_limit

THEOREM = average_limit.THEOREM


def test_average_limit(check):
    check.assert_passed()
