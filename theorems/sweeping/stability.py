"""Whether runs could blow up although the recursion linearised at the minimizer does not."""

import numpy as np

from theorems.model.scenario import Scenario

_MOST_GROWTH = 2  # a first step or two may overshoot, as with a rate of 1, and do no lasting harm
_FORGOTTEN = 1e3  # a log contraction past which nothing is left; it keeps the sums finite


def why_runs_may_blow_up(scenario: Scenario) -> str:
    """By the moment bound's q, which counts multiplicative noise and the curvature far from θ*."""
    if not scenario.problem.has_contraction:
        return "nothing bounds how much a step multiplies errors by"
    nodes, counts = scenario.step_grid()
    rates = scenario.learning_rate.at(nodes) * scenario.update.gain  # momentum lengthens the steps
    q = scenario.problem.contraction(rates, scenario.batch.at(nodes))
    with np.errstate(divide="ignore"):
        levels = np.append(0, np.cumsum(np.maximum(counts * np.log(q), -_FORGOTTEN)))
    if q[-1] > 1 or (levels - np.minimum.accumulate(levels)).max() > np.log(_MOST_GROWTH):
        return f"a step multiplies errors by up to q = {q.max():.4g}"
    return ""
