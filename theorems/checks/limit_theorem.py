"""All that the two limit theorems share. Each is validated as a chain of links.

1. The runs have the exact law of their horizon (`horizon_probes`). On a nonlinear problem the
   linearised recursion has it, the runs are coupled to that, and a user's runs must match ours.
2. The exact law tends to the limit, at the stated rate and normaliser (`formula_probes`).
3. The runs are within a stated margin of the limit (`limit_probes`).

In several dimensions the first two links are also shown for the joint law (`dependence_probes`,
`extreme_probes`).
"""

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from theorems.arrays import Floats
from theorems.blas import default_float_errors
from theorems.checks import formula_probes, limit_probes
from theorems.checks.cloud import cloud_figures
from theorems.checks.dependence_probes import dependence_probes, two_sample_dependence_probes
from theorems.checks.description import describe_estimator
from theorems.checks.estimator import Estimator
from theorems.checks.extreme_probes import extreme_probes, spectral_probes
from theorems.checks.horizon_probes import exact_law_probes, two_sample_probes
from theorems.checks.judging import Probe
from theorems.checks.limit import Limit
from theorems.checks.theorem import Description, Theorem
from theorems.checks.trial import Sampler, Trial
from theorems.errors import InputError, NotApplicable
from theorems.inference.laws import Law
from theorems.laws.exact import Direction
from theorems.model.scenario import MAX_STEPS, Scenario
from theorems.results import Subject
from theorems.stable.law import Stable

_FINEST = 1e-5  # the accuracy of an exact law at a long horizon


class LimitTheorem(Theorem):
    averaged: ClassVar[bool]
    normaliser_symbol: ClassVar[str]

    @abstractmethod
    def normaliser_at(self, scenario: Scenario, N: int) -> float: ...

    @abstractmethod
    def jumps(self, scenario: Scenario) -> tuple[Floats, Floats]:
        """The equation that defines the normaliser, as the k and x for which Σ k·T(x) = 1."""

    @abstractmethod
    def law(self, scenario: Scenario, u: Direction, N: int) -> Stable:
        """The limit law of the error along u, not normalised."""

    @abstractmethod
    def exponent(self, scenario: Scenario) -> float:
        """Errors shrink like N to this power."""

    def limit(self, scenario: Scenario) -> Limit:
        self.require(scenario)
        estimator = Estimator(scenario, self.averaged)
        return Limit(estimator, self.law, self.exponent(scenario), self.applies)

    @default_float_errors()
    def normaliser(self, scenario: Scenario, step: int | None = None) -> float:
        """It is defined for any power law, whether or not the theorem applies."""
        return self.normaliser_at(scenario, _horizon(scenario, step))

    @default_float_errors()
    def limit_law(
        self, scenario: Scenario, direction: ArrayLike | None = None, step: int | None = None
    ) -> Stable:
        """The theorem's law for the error along `direction`, not normalised."""
        return self.limit(scenario).law(_direction(scenario, direction), _horizon(scenario, step))

    @default_float_errors()
    def exact_law(
        self,
        scenario: Scenario,
        direction: ArrayLike | None = None,
        step: int | None = None,
        *,
        linearised: bool = False,
    ) -> Law:
        """The true law of that error, whether or not the theorem applies."""
        _require_exact(scenario, linearised)
        estimator = Estimator(scenario, self.averaged)
        return estimator.exact_law(_direction(scenario, direction), _horizon(scenario, step))

    @default_float_errors()
    def steps_until(
        self,
        scenario: Scenario,
        distance: float = 0.01,
        direction: ArrayLike | None = None,
        *,
        linearised: bool = False,
    ) -> int | None:
        """The step from which the limit law stays that accurate, to 1%; None if past 10^15."""
        limit = self.limit(scenario)
        if not _FINEST <= distance < 1:
            raise InputError(f"distance must lie in [{_FINEST:g}, 1), not {distance}")
        _require_exact(scenario, linearised)
        return limit.steps_until(distance, _direction(scenario, direction))

    def predict(self, scenario: Scenario) -> dict[str, Any]:
        return {
            self.normaliser_symbol: self.normaliser(scenario),
            **self.limit(scenario).prediction(),
        }

    def probes(self, scenario: Scenario, sampler: Sampler) -> list[Probe[Trial]]:
        limit, formulas = self.limit(scenario), Subject.FORMULAS
        estimator = limit.estimator
        probes = limit_probes.assumption_probes(limit) + exact_law_probes(estimator)
        probes += dependence_probes(estimator) + extreme_probes(estimator, limit)
        if not scenario.has_exact_law:
            if not sampler.is_ours:
                probes += two_sample_probes(estimator) + two_sample_dependence_probes(estimator)
            coupling = Probe("coupling", partial(limit_probes.coupling, limit))
            probes.append(
                coupling if sampler.keeps_order else replace(coupling, subject=Subject.LINEARISED)
            )
        return [
            *probes,
            Probe("convergence", lambda _: formula_probes.convergence(limit), formulas),
            *spectral_probes(limit),
            Probe("exponent", lambda _: formula_probes.exponent(limit), formulas, quiet=True),
            Probe(
                "normaliser",
                lambda _: formula_probes.normaliser(scenario, self.jumps),
                formulas,
                quiet=True,
            ),
            Probe("equivalence", partial(limit_probes.equivalence, limit)),
        ]

    def describe(self, scenario: Scenario, trial: Trial) -> Description:
        limit = self.limit(scenario)
        estimates, figures = describe_estimator(limit.estimator, trial, limit)
        return estimates, figures + cloud_figures(limit, trial)


def _direction(scenario: Scenario, given: ArrayLike | None) -> Direction:
    return tuple(scenario.direction(given).tolist())


def _horizon(scenario: Scenario, step: int | None) -> int:
    if step is None:
        return scenario.steps
    if not 1 <= step <= MAX_STEPS or step != int(step):
        raise InputError(f"step must be a whole number from 1 to {MAX_STEPS:.0e}, not {step}")
    return int(step)


def _require_exact(scenario: Scenario, linearised: bool) -> None:
    if not (linearised or scenario.problem.has_exact_law):
        raise NotApplicable(
            "an exact law needs a linear problem with additive noise; pass linearised=True "
            "for the law of the recursion linearised at the minimizer"
        )
