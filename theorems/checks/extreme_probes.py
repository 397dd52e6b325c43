"""Do the large errors point the way that the limit's spectral measure says?

At a finite horizon and size their angles are not yet the limit's, so there are two links. The runs
must have the angles of the exact law, and those must tend to the spectral measure.
"""

from contextlib import suppress
from functools import lru_cache, partial

import numpy as np

from theorems.arrays import Complexes, Floats
from theorems.checks.conditions import FAR_HORIZONS, require_known
from theorems.checks.estimator import Estimator
from theorems.checks.exact_joint import exact_joint, last_errors
from theorems.checks.figures import series
from theorems.checks.joint_vantage import ANGLE
from theorems.checks.judging import Finding, Probe, shown_if
from theorems.checks.limit import Limit
from theorems.checks.trial import Trial
from theorems.errors import NotApplicable
from theorems.inference.bounded import BoundedMeans
from theorems.laws.joint import FAN, stable_exponent, tail_exponents
from theorems.laws.sectors import LARGE, SECTORS, sector_values, sector_weights, spectral_shares
from theorems.model.scenario import MAX_STEPS, Scenario
from theorems.results import Axis, Figure, Subject, Verdict

_DEGREES = np.degrees(SECTORS)
_SPECTRAL = "limit's spectral measure"


def _has_angles(scenario: Scenario) -> bool:
    """A normal law has no spectral measure of its own."""
    return scenario.dimension > 1 and scenario.linearisation.noise.alpha < 2


def extreme_probes(estimator: Estimator, limit: Limit | None = None) -> list[Probe[Trial]]:
    """The limit is only drawn."""
    probe = Probe(
        "extreme directions",
        partial(_directions, estimator, limit),
        estimator.subject,
        excuse=estimator.excuse,
    )
    return [probe] if _has_angles(estimator.scenario) else []


def spectral_probes(limit: Limit) -> list[Probe[Trial]]:
    probe = Probe[Trial]("spectral measure", lambda _: _spectral(limit), Subject.FORMULAS, True)
    return [probe] if _has_angles(limit.scenario) else []


@lru_cache(maxsize=8)
def limit_exponents(limit: Limit) -> Complexes:
    """The limit's log CF along the fan; zero where the noise does not reach."""
    exponents = np.zeros(len(FAN), dtype=complex)
    for j, u in enumerate(exact_joint(limit.estimator).vantage.fan):
        with suppress(NotApplicable):
            law = limit.law(tuple(u.tolist()), limit.scenario.steps)
            mass = law.scale**law.alpha
            exponents[j] = stable_exponent(law.alpha, mass, law.beta * mass)
    return exponents


def _directions(estimator: Estimator, limit: Limit | None, trial: Trial) -> Finding:
    require_known(estimator.scenario, "a pilot holds too few extremes of a sum to test them")
    scenario, joint = estimator.scenario, exact_joint(estimator)
    alpha, vantage = scenario.linearisation.noise.alpha, joint.vantage
    weights = sector_weights(alpha)
    predicted = np.tensordot(weights, joint.means[: len(FAN)] - 1).real
    variation = np.abs(weights).sum(axis=(1, 2))
    if joint.error * variation.max() > np.abs(predicted).max():
        raise NotApplicable(f"the {estimator.law_name} is too rough to place the large errors")
    points = last_errors(estimator, trial.exact_paths(scenario)) @ vantage.plane.T
    bound = (variation + np.abs(weights.sum(axis=(1, 2)).real)).max()
    test = BoundedMeans(sector_values(alpha, points), bound, predicted, joint.error * variation)
    k, step = test.furthest, f"step {scenario.steps:,}"

    def figure(threshold: float) -> Figure:
        radii = test.radii(threshold)
        lines = [
            series("allowed", "band", _DEGREES, predicted - radii, predicted + radii),
            series(estimator.law_name, "predicted", _DEGREES, predicted),
            series("observed", "observed", _DEGREES, test.observed),
        ]
        if limit and (exponents := limit_exponents(limit)).any():
            shares = spectral_shares(alpha, exponents)
            lines.append(series(_SPECTRAL, "limit", _DEGREES, shares * predicted.sum()))
        return Figure(
            title=f"Angles of the large errors at {step}",
            caption=f"A smoothed share of the runs that lie beyond about {LARGE:g} spreads, by "
            f"angle in the plane of {vantage.plane_name}. The check passes if the points are in "
            "the band, whose edges are approximate.",
            x=ANGLE,
            y=Axis(label=f"weight in each {_DEGREES[1]:.0f}°"),
            series=lines,
        )

    detail = f"{step}, at {_DEGREES[k]:.0f}° in the plane of {vantage.plane_name}"
    return Finding(
        "weight of large errors", predicted[k], test.observed[k], test.pvalue, detail, figure=figure
    )


def _arc_distance(first: Floats, second: Floats) -> float:
    """The most that two sets of shares differ by on any arc."""
    return float(np.ptp(np.cumsum(first - second)))


def _spectral(limit: Limit) -> Finding:
    """Far out, do the angles of the exact law's tail agree with the limit's spectral measure?"""
    require_known(limit.scenario, FAR_HORIZONS)
    scenario, expect = limit.scenario, limit.scenario.expect
    alpha, vantage = scenario.linearisation.noise.alpha, exact_joint(limit.estimator).vantage
    if not (exponents := limit_exponents(limit)).any():
        raise NotApplicable(f"the limit has no part in the plane of {vantage.plane_name}")
    if limit.overshoots_by(MAX_STEPS):
        return Finding(detail="continued, the steps overshoot", verdict=Verdict.INCONCLUSIVE)
    stated = spectral_shares(alpha, exponents)
    for step in (max(expect.horizon, scenario.steps), MAX_STEPS):
        tail = tail_exponents(scenario, limit.estimator.averaged, vantage.plane, step)
        if not tail.any():
            raise NotApplicable(f"far out, no noise shows in the plane of {vantage.plane_name}")
        exact = spectral_shares(alpha, tail)
        if (distance := _arc_distance(exact, stated)) <= expect.margin:
            break
    verdict = shown_if(distance <= expect.margin)
    if expect.distance and distance > max(expect.margin, expect.distance):
        verdict = Verdict.FAILED

    def figure(_: float) -> Figure:
        return Figure(
            title=f"Angles of the largest errors at N = {step:.3g}",
            caption=f"Computed with no sampling, in the plane of {vantage.plane_name}. On every "
            f"arc the two shares must be within {expect.margin:g}.",
            x=ANGLE,
            y=Axis(label=f"smoothed share in each {_DEGREES[1]:.0f}°"),
            series=[
                series(limit.estimator.law_name, "predicted", _DEGREES, exact),
                series(_SPECTRAL, "limit", _DEGREES, stated),
            ],
        )

    detail = f"must be at most {expect.margin:g} on every arc at N = {step:.3g}"
    return Finding(
        "tail's angles to the limit's", None, distance, None, detail, verdict, figure=figure
    )
