"""Chooses the gate's scenarios for a recipe, so that each declared setting matters.

The recipe's rates are the user's, so it is the problem that is scaled: its curvature until a step
at the peak rate undoes a tenth of the error, and its noise until the gradients straddle each size
at which the update changes what it does.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from theorems.algorithm.recipe import Recipe
from theorems.errors import InputError
from theorems.gating.capabilities import Capabilities
from theorems.gating.innovations import obstacle_to_innovations
from theorems.gating.recipes import MAX_SAMPLES, MAX_STEPS, declared, following
from theorems.gating.scaling import rates_of, rescaled, resized, stride
from theorems.gating.scenarios import AT_MINIMUM, FAR_START, FLAT, GATE_SCENARIOS, LONGEST
from theorems.model.feasibility import MIN_REPLICATES, draws_needed
from theorems.model.scenario import Scenario

_PULL = 0.1  # stable even at a constant rate, with one sample of multiplicative noise
_LARGEST_LENGTH = 1e14  # with its outliers, this stays within float32
_LARGEST_SQUARED = 1e8  # and so does the square of such a gradient
_SMALLEST_SQUARED = 1e-12  # and a small share of the square of this one
_WIDE, _WIDE_DIMENSION = "curved", 5  # it has no exact laws, whose cost grows with the dimension
_NORM_DIMENSION = 8  # one replicate of this size stands in for several
_PAST_START = 16  # steps that a run goes on for, once a late average has started

# What one gate affords: steps in all, and samples and steps over one scenario's replicates.
_STEPS, _SAMPLES, _ITERATES = 3000, 1e6, 1.3e5
_BY_STATISTICS_ALONE, _MORE_WORK = 1000, 10  # replicates, and how much more they may cost
_ONE_BY_ONE = 200  # replicates for statistics, where each takes a call of its own

# Stand-ins for the quadratic problem, with the settings that make them most like it.
_STAND_INS = {"linear": {}, "curved": {"curvature": 0}, "regression": {}}


class Choice(NamedTuple):
    scenarios: list[Scenario]
    not_exercised: list[str]


def samples_needed(scenario: Scenario) -> float:
    """By one replicate."""
    return draws_needed(scenario) / scenario.replicates / scenario.problem.sample_width


@dataclass(frozen=True)
class Chooser:
    recipe: Recipe
    capabilities: Capabilities
    replay: bool

    def own(self) -> Choice:
        """The gate's scenarios. Those that a declared setting needs come before the rest."""
        chosen: list[Scenario] = []
        dropped: list[str] = []
        for template, needed in self._templates():
            if (supported := self._supported(template)) is None:
                continue
            scenario = self._following(supported)
            steps = scenario.steps + sum(each.steps for each in chosen)
            lengthened = scenario.steps > template.steps and not self._judges_average(template)
            one_by_one = scenario.update.clip_norm and not self.replay
            slow = (lengthened and steps > _STEPS) or one_by_one or self._too_large(scenario)
            if slow and not needed:
                dropped.append(scenario.name)
                continue
            scenario = self._scaled(scenario)
            chosen.append(scenario.replace(replicates=self._replicates(scenario, not chosen)))
        left_out = f"the scenarios {', '.join(dropped)}: they would take too long under this recipe"
        return Choice(chosen, [left_out] if dropped else [])

    def given(self, scenarios: Sequence[Scenario]) -> Choice:
        """The user's scenarios, with the recipe and within the limits, but not scaled."""
        chosen, skipped = [], []
        for each in scenarios:
            each = self.capabilities.with_average(following(self.recipe, each))
            adapted = self.capabilities.adapt(each, self.recipe.learning_rate is not None)
            if adapted is None:
                skipped.append(f"the scenario {each.name}: it is outside the declared limits")
            elif adapted.update.clip_norm:
                chosen.append(adapted.replace(replicates=self._replicates(adapted, False)))
            else:
                chosen.append(adapted)
        return Choice(chosen, skipped)

    def _templates(self) -> Iterator[tuple[Scenario, bool]]:
        """Each with whether it is needed however long it takes."""
        yield AT_MINIMUM, True
        update = self.recipe.update or AT_MINIMUM.update
        for setting in update.thresholds:
            description = f"The gradients lie on either side of {setting}."
            yield AT_MINIMUM.replace(name=setting, description=description), True
        if stride(AT_MINIMUM.replace(update=update), gradient=0, theta=1):
            yield FLAT, True
        for template in GATE_SCENARIOS[1:]:
            if not (template.name == "large-batches" and self.recipe.batch):
                yield template, template is FAR_START

    def _supported(self, template: Scenario) -> Scenario | None:
        kinds, settings = self.capabilities.problems, template.problem.model_dump()
        if kinds is None or (kind := settings.pop("kind")) in kinds:
            return template
        stand_in = next((each for each in _STAND_INS if each in kinds), None)
        if kind != "quadratic" or stand_in is None:
            return None
        if stand_in == "linear":
            settings["jacobian"] = settings.pop("hessian")
        return template.replace(problem={"kind": stand_in, **settings, **_STAND_INS[stand_in]})

    def _judges_average(self, template: Scenario) -> bool:
        """The one run that is lengthened to reach a late average, beside the iterates."""
        longest = template.steps == LONGEST
        return longest and not self.recipe.steps and "iterates" in self.capabilities.outputs

    def _following(self, template: Scenario) -> Scenario:
        """The template with the recipe's settings, and with its own where the recipe has none."""
        recipe, steps = self.recipe, template.steps
        start = max(self.capabilities.average_from, recipe.average.start if recipe.average else 1)
        needs_average = (
            self._judges_average(template) or "iterates" not in self.capabilities.outputs
        )
        if recipe.update and recipe.update.clip_norm:
            template = resized(template, _NORM_DIMENSION)
        elif template.name == _WIDE and declared(recipe):
            template = resized(template, _WIDE_DIMENSION)
        if needs_average and steps <= start < MAX_STEPS:
            steps = start + _PAST_START
        if (steps := recipe.steps or steps) > template.steps:  # the last batch stays as it was
            growth = template.batch.model_dump()["growth"] * math.log(template.steps, steps)
            template = template.replace(batch={"growth": growth})
        scenario = following(recipe, self.capabilities.within_sizes(template.replace(steps=steps)))
        if not recipe.learning_rate and (decay := stride(scenario, gradient=0, theta=1)) > _PULL:
            initial = rates_of(scenario)[0] * _PULL / decay
            scenario = scenario.replace(learning_rate={"initial": initial})
        return self.capabilities.with_average(scenario)

    def _too_large(self, scenario: Scenario) -> bool:
        return samples_needed(scenario) > (MAX_SAMPLES if self.recipe.batch else _SAMPLES)

    def _scaled(self, scenario: Scenario) -> Scenario:
        recipe, update = self.recipe, scenario.update
        keep_rates = recipe.learning_rate is not None
        if update.is_plain and not (keep_rates or recipe.batch or scenario.steps == recipe.steps):
            return self.capabilities.within_gradient(scenario, keep_rates)

        def length(gradient: float) -> float:
            """The error that a gradient of this size should stand for."""
            return (stride(scenario, gradient) or gradient) / _PULL

        if not scenario.problem.linear_drift:  # its lengths are fixed, so the gradients give way
            factor = min(1 / length(1), math.inf if update.is_linear else 1)
            return self.capabilities.within_gradient(rescaled(scenario, factor, 1), keep_rates)
        size = scenario.noise.scale
        if threshold := update.thresholds.get(scenario.name):
            batch = float(np.median(scenario.batch.at(np.arange(1, scenario.steps + 1))))
            threshold = max(threshold, _SMALLEST_SQUARED)
            size *= threshold / (scenario.noise_size * batch ** (1 / scenario.noise.alpha - 1))
        elif not update.is_linear:
            size = min(size, _LARGEST_SQUARED)
        factor = size * min(1, _LARGEST_LENGTH / length(size)) / scenario.noise.scale
        scenario = self.capabilities.within_gradient(rescaled(scenario, factor, factor), keep_rates)
        return rescaled(scenario, 1, length(scenario.noise.scale) / scenario.noise.scale)

    def _replicates(self, scenario: Scenario, first: bool) -> int:
        every_iterate, linear = self.capabilities.shows_every_iterate, scenario.update.is_linear
        if scenario.update.clip_norm:
            enough = math.ceil(AT_MINIMUM.steps / scenario.steps) if every_iterate else 4
            return enough if self.replay else _ONE_BY_ONE
        samples = samples_needed(scenario)
        affordable = int(min(_SAMPLES / samples, _ITERATES / scenario.steps))
        if self.replay and (every_iterate or linear):
            if linear and first and affordable * _MORE_WORK >= MIN_REPLICATES:
                affordable = max(affordable, MIN_REPLICATES)
            return max(2, min(scenario.replicates if linear else MIN_REPLICATES, affordable))
        wanted = scenario.replicates
        if not every_iterate or obstacle_to_innovations(scenario):
            wanted = max(wanted, _BY_STATISTICS_ALONE)
        return max(MIN_REPLICATES, min(wanted, affordable * _MORE_WORK))


def with_replicates(scenarios: Sequence[Scenario], largest: int) -> list[Scenario]:
    """The largest scenario gets that many replicates, and the others keep their proportions."""
    if largest < MIN_REPLICATES:
        raise InputError(f"replicates must be at least {MIN_REPLICATES}, not {largest}")
    factor = largest / max((each.replicates for each in scenarios), default=1)
    return [
        s.replace(replicates=max(min(s.replicates, MIN_REPLICATES), round(s.replicates * factor)))
        for s in scenarios
    ]
