"""The exact law of the error as a vector, at the last step, as the means of waves.

A wave is exp(i·t·u·error). It is bounded, so its test needs no moments. Its mean is known at the
horizon itself, so correct SGD is never held to a limit that it has yet to reach.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from theorems.arrays import Complexes, Floats
from theorems.checks.estimator import Estimator
from theorems.checks.joint_vantage import JointVantage
from theorems.inference.laws import numerical_error
from theorems.laws.joint import characteristic_function
from theorems.laws.sectors import FREQUENCIES
from theorems.sgd.paths import Paths

_MOST_RUNS = 100_000  # the waves of each take some kilobytes
# A wave's mean moves by at most its total variation times the error in a cdf. This is that of two
# periods, which hold the bulk of the law at these frequencies.
_PER_CDF_ERROR = 8
_PER_PILOT_ERROR = 2  # a pilot's error is Hoeffding's, and a wave has twice the range of a cdf


@dataclass(frozen=True)
class ExactJoint:
    estimator: Estimator

    @cached_property
    def vantage(self) -> JointVantage:
        scenario = self.estimator.scenario
        return JointVantage(scenario.dimension, lambda u: self.estimator.spread(u, scenario.steps))

    @cached_property
    def means(self) -> Complexes:
        """For each vector of the vantage, at each of `FREQUENCIES`."""
        scenario, averaged = self.estimator.scenario, self.estimator.averaged
        return characteristic_function(scenario, averaged, self.vantage.vectors, FREQUENCIES)

    @cached_property
    def error(self) -> float:
        """Of those means."""
        steps = self.estimator.scenario.steps
        laws = (self.estimator.exact_law(u, steps) for u in self.estimator.directions)
        factor = _PER_PILOT_ERROR if self.estimator.scenario.sampled else _PER_CDF_ERROR
        return factor * max(map(numerical_error, laws))


@lru_cache(maxsize=8)
def exact_joint(estimator: Estimator) -> ExactJoint:
    return ExactJoint(estimator)


def last_errors(estimator: Estimator, paths: Paths) -> Floats:
    """As (replicate, d)."""
    return (paths.average_errors if estimator.averaged else paths.iterate_errors)[-1, :_MOST_RUNS]
