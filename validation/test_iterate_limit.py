from theorems import iterate_limit

THEOREM = iterate_limit.THEOREM


def test_iterate_limit(check):
    check.assert_passed()
