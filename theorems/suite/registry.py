"""The theorems that the suite runs."""

from theorems import average_limit, constant_step, iterate_limit, moment_bound

THEOREMS = (
    moment_bound.THEOREM,
    iterate_limit.THEOREM,
    average_limit.THEOREM,
    constant_step.THEOREM,
)
