"""Evidence from the law of the outputs, at early and late steps."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from theorems.arrays import Floats
from theorems.checks import against_law
from theorems.checks.judging import Finding, Probe
from theorems.checks.vantage import place, vantage_points
from theorems.gating.evidence.kind import Evidence, Plan, hidden_by_rounding
from theorems.gating.shadow import EPSILON, FLUSHED, cancellation
from theorems.gating.spikes import spike_chance
from theorems.gating.trial import Trial
from theorems.laws.exact import Direction, exact_law
from theorems.model.feasibility import MIN_REPLICATES
from theorems.model.scenario import Scenario
from theorems.stable.point_mass import PointMass

Vantage = tuple[int, Direction]
_DITHER = 100  # roundings; one of them then moves a cdf by less than 0.004
_DITHER_HOLDS = 100  # steps; past that, roundings that all go one way could show through it
_SMALLISH = 1e-3  # a share of the gradients, or of a move, that is too small to shift a cdf
_OUR_EPSILON = float(np.finfo(np.float64).eps)


def _has_exact_law(scenario: Scenario) -> bool:
    return scenario.has_exact_law and not spike_chance(scenario)


class _AtCheckpoints(Evidence):
    tests: ClassVar[dict[str, Callable[..., Finding]]]
    what: ClassVar[str]

    @abstractmethod
    def applies(self, first: Trial) -> bool: ...

    @abstractmethod
    def pair(self, trial: Trial, averaged: bool, step: int, u: Direction) -> tuple[Floats, Any]:
        """The errors along u, and what the tests compare them with: None if nothing is random."""

    def blurred(self, first: Trial, averaged: bool) -> list[int]:
        return first.blurred(averaged)

    def plan(self, first: Trial) -> Plan:
        if not self.applies(first):
            return Plan()
        if first.replicates < MIN_REPLICATES:
            return Plan(omitted={self.what: f"they need {MIN_REPLICATES} replicates"})
        plan = Plan()
        for name, averaged, _ in first.outputs():
            shown, blurred = first.checkpoints(averaged), self.blurred(first, averaged)
            if hidden := [step for step in shown if step in blurred]:
                some = "" if hidden == shown else " at some steps"
                plan.omitted[f"{self.what} of the {name}{some}"] = hidden_by_rounding(hidden)
            sharp = [step for step in shown if step not in blurred]
            points = [
                point
                for point in (vantage_points(sharp, first.scenario.dimension) if sharp else [])
                if self.pair(first, averaged, *point)[1] is not None
            ]
            for test, measure in self.tests.items() if points else ():
                compare = partial(self._compare, measure, averaged, points)
                plan.probes.append(Probe(f"{name} {test}", compare, quiet=bool(plan.probes)))
            plan.last_step = max([plan.last_step, *(step for step, _ in points)])
        return plan

    def _compare(
        self, measure: Callable[..., Finding], averaged: bool, points: list[Vantage], trial: Trial
    ) -> Finding:
        comparisons = ((*self.pair(trial, averaged, *point), place(*point)) for point in points)
        return against_law.compare(measure, comparisons)


class ExactLaws(_AtCheckpoints):
    name = "checkpoints"
    statement = "The outputs are compared with their exact laws, at early and late steps."
    tests: ClassVar = {"KS": against_law.kolmogorov_smirnov, "AD": against_law.anderson_darling}
    what = "exact laws"

    def applies(self, first: Trial) -> bool:
        return _has_exact_law(first.scenario)

    def pair(self, trial: Trial, averaged: bool, step: int, u: Direction) -> tuple[Floats, Any]:
        law = exact_law(trial.scenario, averaged, u, step)
        return trial.errors(averaged, step) @ u, None if isinstance(law, PointMass) else law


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

    def blurred(self, first: Trial, averaged: bool) -> list[int]:
        scenario, found = first.scenario, set(first.blurred(averaged))
        if not scenario.update.is_linear and _underflows(scenario):
            return first.checkpoints(averaged)
        has_no_other_test = scenario.problem.linear_drift and not scenario.update.is_linear
        for step in first.checkpoints(averaged):
            ours, distance, rounded = _simulated(first, averaged, step)
            # Our simulator holds θ − θ*, which loses the moves of a θ that is far smaller than θ*.
            if _OUR_EPSILON * step * np.median(np.abs(ours)) > rounded:
                found.add(step)
            # The dither may hide the noise and still show a drift, such as weight decay's.
            elif has_no_other_test and step <= _DITHER_HOLDS and distance > _DITHER * rounded:
                found.discard(step)
        return sorted(found)

    def pair(self, trial: Trial, averaged: bool, step: int, u: Direction) -> tuple[Floats, Any]:
        """Clipping and signs make atoms, which rounding moves; so both samples are dithered."""
        ours, _, rounded = _simulated(trial, averaged, step)
        rng = np.random.default_rng([trial.seed, trial.stage, step])
        sample, reference = (
            each @ u + rng.normal(0, _DITHER * rounded, len(each))
            for each in (trial.errors(averaged, step), ours)
        )
        return sample, reference if rounded else None


def _underflows(scenario: Scenario) -> bool:
    """Float32 would lose the squares of everyday gradients, and that would change their moves."""
    update, gradient = scenario.update, np.geomspace([_SMALLISH], [1]) * scenario.noise_size
    move, state = update.apply(0 * gradient, gradient, update.init(gradient), 1.0, 1)
    return bool(np.any(update.underflow(state, 1.0, 1, FLUSHED) > _SMALLISH * np.abs(move)))


def _simulated(trial: Trial, averaged: bool, step: int) -> tuple[Floats, float, float]:
    """Our simulator's errors, how far its runs have moved, and what float32 would round them by."""
    paths, scenario = trial.reference, trial.scenario
    errors = paths.average_errors if averaged else paths.iterate_errors
    ours = errors[np.searchsorted(paths.checkpoints, step)]
    size, distance = (
        float(np.median(np.abs(ours + offset).max(axis=1)))
        for offset in (scenario.problem.optimum, -scenario.initial_error)
    )
    cancelled = cancellation(scenario.update, np.ones(1))[0]
    return ours, distance, EPSILON * size * np.sqrt(step) + (EPSILON + cancelled) * distance
