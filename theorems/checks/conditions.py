"""The symbols of the theorems, and the assumptions that more than one of them makes."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from theorems.algorithm.schedules import Batch, LearningRate
from theorems.checks.given import refuted
from theorems.errors import NotApplicable
from theorems.model.scenario import Scenario
from theorems.results import Assumption

FAR_HORIZONS = "no pilot reaches the far horizons that this needs"

_KEPT_BY_THE_MODES = 0.1  # of a step's contraction; a defective A's modes are nudged apart


class Symbols(NamedTuple):
    """γ_i = c·i^(−ρ) and b_i = ⌈b₀·i^r⌉, for large i. c includes the gain of any momentum."""

    alpha: float
    c: float
    rho: float
    r: float


def unmet(assumptions: Iterable[Assumption]) -> str:
    return "; ".join(str(each) for each in assumptions if not each.holds)


def broken(condition: str, numbers: str) -> list[Assumption]:
    return [Assumption(condition=condition, numbers=numbers, holds=False)]


def update_text(scenario: Scenario) -> str:
    settings = scenario.update.model_dump(exclude_defaults=True)
    kind, others = settings.pop("kind"), ", ".join(f"{k} = {v}" for k, v in settings.items())
    return f"the update is {kind}" + (f" with {others}" if others else "")


def false_claims(scenario: Scenario) -> list[Assumption]:
    """No prediction is made from a minimizer or a tail index that a pilot has refuted."""
    return list(refuted(scenario.sampled)) if scenario.sampled else []


def require_known(scenario: Scenario, reason: str) -> None:
    """For what means nothing if the linearisation is estimated."""
    if scenario.sampled:
        raise NotApplicable(f"the noise law is estimated, and {reason}")


def outside_the_model(scenario: Scenario) -> list[Assumption]:
    """Those of the conditions behind `symbols` that fail."""
    update, failing = scenario.update, false_claims(scenario)
    if not update.is_linear or update.shrinks:
        failing += broken("SGD with no clipping and no weight decay", update_text(scenario))
    for name, schedule in (("learning rate", scenario.learning_rate), ("batch", scenario.batch)):
        if schedule.length:
            failing += broken(f"a {name} that is a power law", "it is given step by step")
    return failing


def symbols(scenario: Scenario) -> Symbols:
    rate, batch = scenario.learning_rate, scenario.batch
    if reason := unmet(outside_the_model(scenario)):
        raise NotApplicable(f"the theorem {reason}")
    assert isinstance(rate, LearningRate)
    assert isinstance(batch, Batch)
    alpha = scenario.linearisation.noise.alpha
    return Symbols(alpha, rate.initial * scenario.update.gain, rate.decay, batch.growth)


def noise_vanishes(scenario: Scenario) -> Assumption:
    _, _, rho, r = symbols(scenario)
    return Assumption(
        condition="r + ρ > 0 (a decaying step or growing batches)",
        numbers=f"r = {r:g} and ρ = {rho:g}",
        holds=r + rho > 0,
    )


def constant_step_contracts(scenario: Scenario) -> list[Assumption]:
    if symbols(scenario).rho > 0:
        return []
    c = scenario.learning_rate.at([1])
    growth = float(scenario.update.log_growth(c, scenario.linearisation.eigenvalues)[0])
    computed = scenario.update.log_growth(c, scenario.linearisation.modes.eigenvalues)[0]
    if growth < 0 and computed > growth * _KEPT_BY_THE_MODES:
        numbers = f"at c = {c[0]:g} it contracts by only {-growth:.2g}"
        return broken("a step that contracts by more than the error in A's eigenvalues", numbers)
    factor = "max |1 − cλ|" if scenario.update.is_plain else "the step's spectral radius"
    return [
        Assumption(
            condition=f"{factor} < 1, at ρ = 0",
            numbers=f"c = {c[0]:g} and {factor} = {math.exp(growth):.4g}",
            holds=growth < 0,
        )
    ]
