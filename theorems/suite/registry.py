"""The theorems that the suite runs."""

from theorems import average_limit, constant_step, finite_horizon, iterate_limit, moment_bound

THEOREMS = (
    moment_bound.THEOREM,
    iterate_limit.THEOREM,
    average_limit.THEOREM,
    constant_step.THEOREM,
    finite_horizon.THEOREM,
)
