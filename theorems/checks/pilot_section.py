"""What the pilot found of a sampled problem, as the section that comes before the theorems."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from theorems.checks import given
from theorems.checks.judging import Probe, judge, section
from theorems.checks.vantage import direction_name, directions
from theorems.laws.exact import Direction
from theorems.model.sampled.pilot import INTERVAL, Pilot, Variant
from theorems.model.sampled.problem import SampledProblem
from theorems.model.scenario import Scenario
from theorems.results import Assumption, Estimate, Section, Subject

_WHOLE_JACOBIAN_UP_TO, _MOST_LISTED = 4, 10  # dimensions


def pilot_sections(scenario: Scenario, level: float) -> list[Section]:
    """There is none for a problem whose linearisation is known."""
    if (problem := scenario.sampled) is None:
        return []
    probes = [Probe[None]("tail index", lambda _: given.tail_index(problem), Subject.PILOT, True)]
    if problem.minimizer is not None:
        root = partial(given.minimizer, scenario, problem)
        probes.insert(0, Probe[None]("minimizer", lambda _: root(), Subject.PILOT, True))
    found = section(
        judge(probes, lambda _: None, level),
        name="pilot",
        title="Your problem",
        statement=f"All that the theorems need of this problem is estimated from a pilot of "
        f"{problem.pilot.size:,} samples that no run uses. What was given is checked against it.",
        assumptions=list(_assumptions(problem)),
        estimates=list(_estimates(problem)),
    )
    return [found]


def _assumptions(problem: SampledProblem) -> Iterator[Assumption]:
    """A problem that breaks one of these has already been refused."""
    mu, tail = problem.estimate.linearisation.mu, problem.pilot.tail
    shape = "linear" if problem.linear_drift else "not linear"
    numbers = f"μ = {mu:.4g}, and the gradient is {shape} in θ"
    yield Assumption(condition="a stable root, μ > 0", numbers=numbers, holds=True)
    numbers = f"its tail index is {tail.index:.4g}" if tail else "its tail is light"
    yield Assumption(condition="noise with a mean, α > 1", numbers=numbers, holds=True)


def _estimate(pilot: Pilot, name: str, quantity: Callable[[Variant], float]) -> Estimate:
    value, radius = quantity(pilot.estimate), INTERVAL * float(pilot.standard_error(quantity))
    return Estimate(name=name, observed=value, interval=(value - radius, value + radius))


def _size(
    pilot: Pilot, name: str, quantity: Callable[[Variant], float], note: str = ""
) -> Estimate:
    """Of what cannot be negative. Its error is a factor, unless some variant finds none of it."""
    value, *others = map(quantity, (pilot.estimate, *pilot.variants))
    if min(value, *others) > 0:
        factor = math.exp(INTERVAL * pilot.standard_error(lambda each: math.log(quantity(each))))
        interval = value / factor, value * factor
    else:
        interval = 0, value + INTERVAL * float(pilot.standard_error(quantity))
    return Estimate(name=name, observed=value, interval=interval, note=note)


def _root(k: int, found: Variant) -> float:
    return float(found.root[k])


def _entry(place: tuple[int, int], found: Variant) -> float:
    return float(found.linearisation.A[place])


def _variance(u: Direction, found: Variant) -> float:
    return float(found.noise.m(np.array([u]))[0])


def _tail_constant(u: Direction, side: int, found: Variant) -> float:
    noise, v = found.noise, np.array([u])
    return float(noise.m(v)[0] + side * noise.n(v)[0]) / 2 * math.exp(noise.log_T(np.zeros(1))[0])


def _estimates(problem: SampledProblem) -> Iterator[Estimate]:
    pilot, d, noise = problem.pilot, problem.dimension, problem.estimate.noise
    listed = range(min(d, _MOST_LISTED))
    for k in listed:
        found = _estimate(pilot, f"minimizer, axis {k + 1}", partial(_root, k))
        stated = problem.minimizer[k] if problem.minimizer else None
        yield found.model_copy(update={"predicted": stated})
    for i, j in ((i, j) for i in listed for j in listed if i == j or d <= _WHOLE_JACOBIAN_UP_TO):
        yield _estimate(pilot, f"Jacobian ({i + 1}, {j + 1})", partial(_entry, (i, j)))
    yield _estimate(pilot, "μ", lambda each: each.linearisation.mu)
    if tail := pilot.tail:
        yield Estimate(
            name="tail index",
            predicted=problem.tail_index,
            observed=tail.index,
            interval=interval if math.isfinite((interval := tail.interval(INTERVAL))[1]) else None,
            note=f"from the {tail.k:,.0f} largest gradients",
        )
    note = "the C for which a size x is passed with a chance of about C·x^−α"
    for u in directions(d):
        where = f" along {direction_name(u)}" if d > 1 else ""
        if noise.alpha == 2:
            yield _size(pilot, f"variance{where}", partial(_variance, u))
            continue
        for side, name in ((1, "right"), (-1, "left")):
            yield _size(pilot, f"{name} tail{where}", partial(_tail_constant, u, side), note)
            note = ""
