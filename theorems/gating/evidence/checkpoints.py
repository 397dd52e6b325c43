"""Evidence from the law of the outputs, at early and late steps."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from theorems.checks import against_law
from theorems.checks.judging import Finding, Probe
from theorems.checks.vantage import place, vantage_points
from theorems.gating.evidence.kind import Evidence, Plan, hidden_by_rounding
from theorems.gating.spikes import spike_chance
from theorems.gating.trial import Trial
from theorems.laws.exact import Direction, exact_law
from theorems.model.feasibility import MIN_REPLICATES
from theorems.model.scenario import Scenario
from theorems.stable.point_mass import PointMass

Vantage = tuple[int, Direction]


def _has_exact_law(scenario: Scenario) -> bool:
    return scenario.has_exact_law and not spike_chance(scenario)


class _AtCheckpoints(Evidence):
    tests: ClassVar[dict[str, Callable[..., Finding]]]
    what: ClassVar[str]

    @abstractmethod
    def applies(self, first: Trial) -> bool: ...

    @abstractmethod
    def prediction(self, trial: Trial, averaged: bool, step: int, u: Direction) -> Any:
        """What the tests compare the errors with; None if they cannot."""

    def plan(self, first: Trial) -> Plan:
        if not self.applies(first):
            return Plan()
        if first.replicates < MIN_REPLICATES:
            return Plan(omitted={self.what: f"they need {MIN_REPLICATES} replicates"})
        plan = Plan()
        for name, averaged, _ in first.outputs():
            shown, blurred = first.checkpoints(averaged), first.blurred(averaged)
            if hidden := [step for step in shown if step in blurred]:
                some = "" if hidden == shown else " at some steps"
                plan.omitted[f"{self.what} of the {name}{some}"] = hidden_by_rounding(hidden)
            sharp = [step for step in shown if step not in blurred]
            points = [
                point
                for point in (vantage_points(sharp, first.scenario.dimension) if sharp else [])
                if self.prediction(first, averaged, *point) is not None
            ]
            for test, measure in self.tests.items() if points else ():
                compare = partial(self._compare, measure, averaged, points)
                plan.probes.append(Probe(f"{name} {test}", compare, quiet=bool(plan.probes)))
            plan.last_step = max([plan.last_step, *(step for step, _ in points)])
        return plan

    def _compare(
        self, measure: Callable[..., Finding], averaged: bool, points: list[Vantage], trial: Trial
    ) -> Finding:
        comparisons = (
            (trial.errors(averaged, i) @ u, self.prediction(trial, averaged, i, u), place(i, u))
            for i, u in points
        )
        return against_law.compare(measure, comparisons)


class ExactLaws(_AtCheckpoints):
    name = "checkpoints"
    statement = "The outputs are compared with their exact laws, at early and late steps."
    tests: ClassVar = {"KS": against_law.kolmogorov_smirnov, "AD": against_law.anderson_darling}
    what = "exact laws"

    def applies(self, first: Trial) -> bool:
        return _has_exact_law(first.scenario)

    def prediction(self, trial: Trial, averaged: bool, step: int, u: Direction) -> Any:
        law = exact_law(trial.scenario, averaged, u, step)
        return None if isinstance(law, PointMass) else law


class Simulator(_AtCheckpoints):
    name = "simulator"
    statement = (
        "There is no exact law, so the outputs are compared with independent runs of this "
        "package's simulator, at early and late steps."
    )
    tests: ClassVar = {"KS": against_law.two_sample}
    what = "two-sample tests"

    def applies(self, first: Trial) -> bool:
        """A replay of every step shows all that this could."""
        stepwise = first.replay and first.trace.shows_every_iterate
        return not (stepwise or _has_exact_law(first.scenario))

    def prediction(self, trial: Trial, averaged: bool, step: int, u: Direction) -> Any:
        paths = trial.reference
        errors = paths.average_errors if averaged else paths.iterate_errors
        return errors[np.searchsorted(paths.checkpoints, step)] @ u
