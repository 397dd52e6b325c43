"""The iterate and the average after finitely many steps, as weighted sums of the noise.

With a linear update and the gradient A·e + ζ, each is a constant plus Σ_i v_i·(mean ζ of batch i).
"""

from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from theorems.algorithm.average import Average
from theorems.arrays import Floats
from theorems.errors import InputError, NotApplicable
from theorems.laws.backward import backward
from theorems.model.feasibility import require_stability
from theorems.model.scenario import Scenario
from theorems.stable.inversion import InvertedLaw
from theorems.stable.law import Stable
from theorems.stable.point_mass import PointMass
from theorems.stable.sums import Sum

EXACT_CENTRE_UP_TO = 10**6
# Past that the centre is good to 1e-5 of itself, which this many spreads from θ* is still harmless.
_MOST_SPREADS = 30
_HARMLESS = 1e-3  # the share of a law's spread that the error of A's modes may make up
_ROUNDING = 1e-14  # of the centre, in a float64 run and in its law
_FAINT = 0.01  # of the noisiest axis
_PROBED_STEPS = 2 ** np.arange(12)

Direction = tuple[float, ...]


class Response(NamedTuple):
    """How the output depends on each node's mean noise, and what it is without noise."""

    nodes: Floats
    counts: Floats
    gains: NDArray[Any]  # (node, eigenvalue)
    centre: Floats  # less θ*


def _respond(scenario: Scenario, averaged: bool, nodes: Floats, counts: Floats) -> Response:
    update, rate, last = scenario.update, scenario.learning_rate, int(nodes[-1])
    average = scenario.average if averaged else Average(start=last)
    middles = (np.append(0, nodes[:-1]) + 1 + nodes) / 2
    forms = update.linear_form(rate.at(nodes), nodes)
    middle_forms = forms if len(nodes) == last else update.linear_form(rate.at(middles), middles)
    weights = average.weights(nodes - 1, last), float(average.weights(nodes[-1:], last)[0])
    eigenvalues, vectors, inverse, _ = scenario.linearisation.modes
    start, optimum = inverse @ scenario.initial_error, inverse @ scenario.problem.optimum
    gains = np.empty((len(nodes), len(eigenvalues)), eigenvalues.dtype)
    centre = np.empty_like(eigenvalues)
    for k, eigenvalue in enumerate(eigenvalues):
        y = backward(nodes, forms, middle_forms, *weights, eigenvalue)
        # Weight decay acts on θ, not on the error, so θ* enters every step as a constant input.
        decay, gains[:, k] = (y[1:, 0] * forms[:, 0, j] + y[1:, 1] * forms[:, 1, j] for j in (0, 2))
        centre[k] = y[0, 0] * start[k] + counts @ decay * optimum[k]
    return Response(nodes, counts, gains, (vectors @ centre).real)


@lru_cache(maxsize=8)
def response(scenario: Scenario, averaged: bool, step: int) -> Response:
    if not scenario.update.is_linear:
        raise NotApplicable("an exact law needs a linear update: no clipping, and no adaptive step")
    run = scenario.replace(steps=step)
    require_stability(run)
    _require_accurate_modes(scenario)
    found = _respond(run, averaged, *run.step_grid())
    moves = run.initial_error.any() or run.update.shrinks
    if moves and len(found.nodes) < step <= min(scenario.steps, EXACT_CENTRE_UP_TO):
        # From every step: a far start can magnify the grid's relative error beyond the noise.
        every = _respond(run, averaged, np.arange(1.0, step + 1), np.ones(step))
        return found._replace(centre=every.centre)
    return found


def sample_weights(
    scenario: Scenario, averaged: bool, direction: Direction, step: int
) -> tuple[Floats, Floats, float]:
    """The vectors v that multiply one sample's ζ, how many samples have each, and the constant."""
    nodes, counts, gains, centre = response(scenario, averaged, step)
    model, u = scenario.linearisation, np.array(direction)
    batches = scenario.batch.over(step).at(nodes)
    v = model.modes.transposed(gains, u) / batches[:, None]
    return v * model.noise.reaches(v), counts * batches, float(u @ centre)


def noise_sum(scenario: Scenario, averaged: bool, direction: Direction, step: int) -> Sum:
    """u·(the iterate or the average at `step`, less θ*), for the recursion linearised at θ*."""
    weights = sample_weights(scenario, averaged, direction, step)
    return scenario.linearisation.noise.weighted_sum(*weights)


@lru_cache(maxsize=256)
def exact_law(
    scenario: Scenario, averaged: bool, direction: Direction, step: int
) -> Stable | InvertedLaw | PointMass:
    v, counts, loc = sample_weights(scenario, averaged, direction, step)
    modes, noise = scenario.linearisation.modes, scenario.linearisation.noise
    # Noise that is not well above the error of A's modes may be nothing but that error.
    if modes.error and noise.strength(v) <= min(modes.error / _HARMLESS, _FAINT):
        return PointMass(loc)
    return noise.weighted_sum(v, counts, loc).law


@lru_cache(maxsize=256)
def resolved_spread(scenario: Scenario, averaged: bool, direction: Direction, step: int) -> float:
    """Half the exact law's interquartile range, or 0 if the error of its centre could hide that."""
    spread = float(np.ptp(exact_law(scenario, averaged, direction, step).ppf([0.25, 0.75])))
    size = np.abs(direction).sum() * np.abs(response(scenario, averaged, step).centre).max()
    return spread / 2 if _HARMLESS * spread > _ROUNDING * size else 0.0


@lru_cache(maxsize=8)
def _error_of_the_modes(scenario: Scenario) -> float:
    """How far the backward pass is from the recursion itself, on a run with no noise.

    Each coordinate is held to its own size, since one may grow to 1e9 times another.
    """
    if not scenario.has_exact_law or not scenario.linearisation.modes.error:
        return 0
    A, update = scenario.linearisation.A, scenario.update
    theta = np.random.default_rng(0).standard_normal((1, len(A)))  # any generic start will do
    run = scenario.replace(start=theta[0], problem={"minimizer": None})
    state, sizes, worst = update.init(theta), np.ones(len(A)), 0.0
    steps = np.arange(1.0, min(scenario.steps, _PROBED_STEPS[-1]) + 1)
    for i, rate in enumerate(scenario.learning_rate.at(steps).tolist(), start=1):
        move, state = update.step(theta, theta @ A.T, state, rate, i)
        sizes, theta = np.maximum(sizes, np.abs(theta)), theta + move
        if i in _PROBED_STEPS or i == len(steps):
            centre = _respond(run, False, steps[:i], np.ones(i)).centre
            worst = max(worst, (np.abs(centre - theta) / sizes).max())
    return worst


def _require_accurate_modes(scenario: Scenario) -> None:
    """A defective A has inexact modes, and steps that overshoot magnify that."""
    if _error_of_the_modes(scenario) > _HARMLESS:
        raise InputError(
            f"{scenario.name}: these steps magnify errors too much for the laws of this jacobian "
            "to be computed; lower the learning rate"
        )


def _require_near_start(scenario: Scenario) -> None:
    """A far start magnifies the error of the modes too."""
    if not (error := _error_of_the_modes(scenario)):
        return
    reach = np.abs(scenario.initial_error) + scenario.update.shrinks * np.abs(
        scenario.problem.optimum
    )
    for axis in np.eye(scenario.dimension)[[0, -1]]:
        law = exact_law(scenario, False, tuple(axis), scenario.steps)
        if 0 < _HARMLESS * np.ptp(law.ppf([0.25, 0.75])) < error * reach.max():
            raise InputError(
                f"{scenario.name}: the laws of this jacobian are good to {error:.0e} of the start, "
                "which is too much beside the noise; start nearer, or raise noise.scale"
            )


def require_resolved_centre(scenario: Scenario) -> None:
    """Refuse the runs in which an error of ours could be mistaken for a fault."""
    if not scenario.update.is_linear:
        return
    _require_near_start(scenario)
    if scenario.steps <= EXACT_CENTRE_UP_TO:
        return
    for axis, averaged in product(np.eye(scenario.dimension), (False, True)):
        total = noise_sum(scenario, averaged, tuple(axis), EXACT_CENTRE_UP_TO)
        if abs(total.loc) > _MOST_SPREADS * np.ptp(total.law.ppf([0.25, 0.75])):
            raise InputError(
                f"{scenario.name}: after {EXACT_CENTRE_UP_TO:,} steps the start still outweighs "
                "the noise, or weight decay does, which is past the exact law's accuracy; "
                "lower steps, or start nearer"
            )
