"""A limit theorem's formulas against the exact law and against their definitions. No SGD is run."""

import math
from collections.abc import Callable

import numpy as np

from theorems.arrays import Floats
from theorems.checks.conditions import FAR_HORIZONS, require_known
from theorems.checks.figures import STEPS, series
from theorems.checks.judging import Finding, shown_if
from theorems.checks.limit import Limit
from theorems.checks.vantage import place
from theorems.model.noises.normal_product import normal_moment
from theorems.model.scenario import MAX_STEPS, Scenario
from theorems.results import Axis, Figure, Verdict

_FAR = 10**12  # with MAX_STEPS, the two horizons that stand for N → ∞
_ARRIVED = 1e-3  # a distance that takes millions of replicates to see
_FALLS_TO = 0.99  # over three decades; a wrong limit levels off instead
EXPONENT_MARGIN = 0.01
_RANDOM_DIRECTIONS, _STANDARD_ERRORS = 20_000, 6


def convergence(limit: Limit) -> Finding:
    """Does the exact law tend to the limit?"""
    require_known(limit.scenario, FAR_HORIZONS)
    scenario, expect = limit.scenario, limit.scenario.expect
    required, step = expect.distance or expect.margin, max(expect.horizon, scenario.steps)
    step = expect.horizon if expect.distance else step
    distance, trend, falls = limit.largest_distance(step), "", True
    if not expect.distance and distance <= min(_ARRIVED, required):
        required = min(_ARRIVED, required)
    elif not expect.distance:
        earlier, step = limit.largest_distance(_FAR), MAX_STEPS
        distance = limit.largest_distance(step)
        falls = distance <= max(_FALLS_TO * earlier, _ARRIVED)
        trend = (
            f"; it is still falling, from {earlier:.3g} at N = {_FAR:.0e}"
            if falls
            else f"; the distance does not fall: it is {earlier:.3g} at N = {_FAR:.0e}"
        )
    verdict = shown_if(distance <= required and falls)
    if limit.overshoots_by(step):
        trend = "; continued that far, the steps overshoot, so lower the learning rate"
    elif expect.distance and distance > required:
        verdict = Verdict.FAILED
    u = max(limit.directions, key=lambda each: limit.distance(each, step))

    def figure(_: float) -> Figure:
        first = limit.estimator.checkpoints[0]
        far = [_FAR] if step > _FAR else []
        steps = sorted(i for i in {10, 100, 10**4, 10**6, scenario.steps, *far, step} if i >= first)
        distances = [max(limit.distance(u, i), 1e-6) for i in steps]
        return Figure(
            title="Distance to the limit",
            caption=f"Computed with no sampling. It must be under the line at {place(step, u)}.",
            x=STEPS,
            y=Axis(label="KS distance", scale="log"),
            series=[
                series(f"{limit.estimator.law_name} to limit", "predicted", steps, distances),
                series("required", "other", steps, required),
            ],
        )

    detail = f"must be at most {required:g} at N = {step:.3g}{trend}"
    return Finding("exact law to limit", None, distance, None, detail, verdict, figure=figure)


def exponent(limit: Limit) -> Finding:
    """Does the limit's scale fall at the stated power of N?"""
    require_known(limit.scenario, FAR_HORIZONS)
    scenario, steps = limit.scenario, np.array([_FAR, MAX_STEPS])
    scales = np.array([limit.law(limit.directions[0], int(step)).scale for step in steps])
    span, noise = math.log(MAX_STEPS / _FAR), scenario.linearisation.noise
    observed = math.log(scales[1] / scales[0]) / span
    # Two things that the exponent leaves out are still felt there: a slowly varying factor in the
    # tail, taken at its nearest, and the rounding of batch sizes.
    level = math.log(noise.solve_T(np.array([_FAR**0.5]), np.ones(1)))
    index = float(np.diff(noise.log_T(np.array([level + 1, level])))[0])
    slow = abs(1 / index - 1 / noise.alpha) * max(1, abs(limit.exponent) / (1 - 1 / noise.alpha))
    batches = scenario.batch.at(steps)
    margin = EXPONENT_MARGIN + slow + math.log1p(1 / batches[0]) / span * (batches[1] > 1)
    verdict = shown_if(abs(observed - limit.exponent) <= margin)
    if verdict is not Verdict.PASSED and scenario.expect.distance:
        verdict = Verdict.FAILED

    def figure(_: float) -> Figure:
        lines = [
            scales[0] * (steps / _FAR) ** (limit.exponent + each) for each in (-margin, 0, margin)
        ]
        return Figure(
            title="The limit's scale, far out",
            caption="Computed with no sampling. It must fall at the stated power of N.",
            x=STEPS,
            y=Axis(label="scale of the limit law", scale="log"),
            series=[
                series("allowed", "band", steps, lines[0], lines[2]),
                series("stated exponent", "limit", steps, lines[1]),
                series("computed", "observed", steps, scales),
            ],
        )

    detail = f"from N = {_FAR:.0e} to {MAX_STEPS:.0e}; must be within {margin:.2g}"
    return Finding("exponent of N", limit.exponent, observed, None, detail, verdict, figure=figure)


def near(quantity: str, wanted: float, found: float, margin: float, detail: str) -> Finding:
    """An identity between two of our formulas."""

    def figure(_: float) -> Figure:
        return Figure(
            title=quantity[0].upper() + quantity[1:],
            caption=f"Computed with no sampling: {detail}.",
            x=Axis(label="required value"),
            y=Axis(label="computed value"),
            series=[
                series(
                    "allowed", "band", [wanted - 1, wanted + 1], wanted - margin, wanted + margin
                ),
                series("computed", "observed", [wanted], [found]),
            ],
        )

    verdict = Verdict.PASSED if abs(found - wanted) <= margin else Verdict.FAILED
    return Finding(quantity, wanted, found, None, detail, verdict, figure=figure)


def normaliser(scenario: Scenario, jumps: Callable[[Scenario], tuple[Floats, Floats]]) -> Finding:
    """A normaliser is the size that one jump of the noise is expected to reach, among `jumps`.

    T cancels between a normaliser and its limit law, so no law can show its constant. It is the
    tail of the norm exactly when Λ has mass 1, that is when m(g) averages E|N(0, 1)|^α over
    standard normal vectors g.
    """
    require_known(scenario, "its tail and the normaliser come from the same fit")
    noise, (counts, sizes) = scenario.linearisation.noise, jumps(scenario)
    expected, error = float(counts @ np.exp(noise.log_T(np.log(sizes)))), 0.0
    if noise.alpha == 2:
        expected = float(counts @ sizes**-2.0)
    else:
        g = np.random.default_rng(0).standard_normal((_RANDOM_DIRECTIONS, scenario.dimension))
        # Over the same average for independent coordinates, which removes most of the spread.
        masses, plain = noise.m(g), (np.abs(g) ** noise.alpha).mean(axis=1)
        mass = masses.mean() / plain.mean()
        error = (masses / mass - plain).std() / normal_moment(noise.alpha) / math.sqrt(len(g))
        expected *= float(mass)
    detail = "at the size that the normaliser sets, one jump of the noise must be expected"
    return near("expected jumps", 1, expected, 1e-6 + _STANDARD_ERRORS * error, detail)
