"""What the theorems and the exact laws say of one point, with no simulation."""

from contextlib import suppress
from typing import Any

import numpy as np

from theorems import average_limit, constant_step, iterate_limit, moment_bound
from theorems.arrays import Floats
from theorems.blas import one_blas_thread
from theorems.checks.against_law import hill_size
from theorems.checks.conditions import outside_the_model, unmet, update_text
from theorems.checks.limit_theorem import LimitTheorem
from theorems.errors import InputError, NotApplicable
from theorems.inference.hill_law import HillLaw
from theorems.inference.laws import magnitude_isf, magnitude_quantile
from theorems.inference.rates import log_slopes
from theorems.model.scenario import Scenario
from theorems.sweeping.arrival import steps_until_limit
from theorems.sweeping.budget import samples_by
from theorems.sweeping.first_axis import FirstAxis
from theorems.sweeping.plan import Planned, cause
from theorems.sweeping.points import ERROR_LEVEL, Curve, Errors, Moment, Point, Status
from theorems.sweeping.stability import why_runs_may_blow_up

LIMITS = (iterate_limit.THEOREM, average_limit.THEOREM)


@one_blas_thread()
def predicted(planned: Planned, ranked: bool) -> Point:
    """A point that is `ranked` needs the law along every axis."""
    point, scenario = planned
    if scenario is None:
        return point
    try:
        iterate, average = (_errors(theorem, scenario, ranked) for theorem in LIMITS)
        found = {"iterate": iterate, "average": average, "moment": _moment(scenario)}
    except (InputError, ArithmeticError) as error:
        return point.marked(Status.INVALID, cause(error, scenario))
    estimator, notes = FirstAxis(scenario, False), list(point.notes)
    if not estimator.has_law:
        linear = scenario.update.is_linear
        notes.append("no exact law" + ("" if linear else f": {update_text(scenario)}"))
    elif not estimator.has_spread:
        notes.append("the noise does not reach the first axis")
    law = ("exact" if scenario.has_exact_law else "linearised") if estimator.has_law else None
    if risk := law == "linearised" and why_runs_may_blow_up(scenario):
        notes.append(f"the runs may blow up, which the linearised law cannot show: {risk}")
    return point.model_copy(update={**found, "law": law, "may_blow_up": bool(risk), "notes": notes})


def _errors(theorem: LimitTheorem, scenario: Scenario, ranked: bool) -> Errors:
    estimator, reason = FirstAxis(scenario, theorem.averaged), unmet(theorem.assumptions(scenario))
    steps = estimator.checkpoints
    curve = Curve(steps=steps, samples=[samples_by(scenario, step) for step in steps])
    found: dict[str, Any] = {}
    if not reason:
        try:
            found |= _in_the_limit(theorem, estimator)
        except NotApplicable as error:
            reason = str(error)
    if estimator.has_law:
        sizes = [magnitude_quantile(estimator.law(step), ERROR_LEVEL) for step in steps]
        curve = curve.model_copy(update={"predicted": sizes})
        found["error_90" if scenario.has_exact_law else "linearised_error_90"] = sizes[-1]
        if ranked:
            laws = (estimator.exact_law(axis, scenario.steps) for axis in estimator.every_axis)
            found["worst_error_90"] = max(magnitude_quantile(law, ERROR_LEVEL) for law in laws)
    if estimator.has_law and estimator.has_spread:
        found["finite_exponent"] = _finite_slope(estimator, np.log(estimator.rate_steps))
        found["finite_hill"] = _typical_hill(estimator)
        # At 2 the variance is finite, and no more is known.
        alpha = scenario.linearisation.noise.alpha
        if alpha < 2 and (scenario.has_exact_law or not reason):
            found["tail_index"] = alpha
    if not theorem.averaged and constant_step.THEOREM.applies(scenario):
        # Its tail comes from the multiplicative noise, which the linearised law leaves out.
        found |= constant_step.THEOREM.predict(scenario) | {"finite_hill": None}
    return Errors(applies=not reason, reason=reason, curve=curve, **found)


def _in_the_limit(theorem: LimitTheorem, estimator: FirstAxis) -> dict[str, Any]:
    limit, axis, steps = theorem.limit(estimator.scenario), estimator.axis, estimator.scenario.steps
    limit.law(axis, steps)  # refuses a limit that is degenerate along this axis
    found: dict[str, Any] = {"exponent": limit.exponent + 0.0}
    if estimator.has_law:
        found["limit_distance"] = limit.distance(axis, steps)
        with suppress(NotApplicable):  # an estimated noise law does not reach the far horizons
            until = steps_until_limit(limit, axis)
            found |= {"steps_until_limit": until, "limit_out_of_reach": until is None}
    return found


def _finite_slope(estimator: FirstAxis, abscissae: Floats) -> float | None:
    laws = [estimator.law(step) for step in estimator.rate_steps]
    return log_slopes(abscissae, np.ones((len(laws), 1)), laws).predicted if laws[1:] else None


def _typical_hill(estimator: FirstAxis) -> float | None:
    """Hill's estimate is biased, so it is this that a sample should give, and not α."""
    law, n = estimator.law(estimator.scenario.steps), estimator.scenario.replicates
    if (k := hill_size(n)) >= n:
        return None
    hill = HillLaw(law, float(magnitude_isf(law, np.array([k / n]))[0]), k)
    return hill.typical if hill.possible else None


def _moment(scenario: Scenario) -> Moment:
    """The bound has its order only for power laws, and the sharp exponent needs the limit."""
    if reason := unmet(moment_bound.THEOREM.assumptions(scenario)) or unmet(
        outside_the_model(scenario)
    ):
        return Moment(reason=reason)
    p, iterate = moment_bound.powers(scenario)[1], FirstAxis(scenario, False)
    sharp = moment_bound.sharp_exponent(p, scenario.linearisation.noise.alpha)
    levels = iterate.noise_levels if iterate.has_law else None
    slope = None if levels is None else _finite_slope(iterate, levels)
    return Moment(
        applies=True,
        p=p,
        bound_exponent=moment_bound.bound_exponent(p),
        exponent=sharp if iterate_limit.THEOREM.applies(scenario) else None,
        finite_exponent=None if slope is None else p * slope,
    )
