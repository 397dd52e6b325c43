"""Judges the predictions that a sweep prints for one point.

Checked. The runs have the exact law, with its slope and its tail; the limit's scale falls at the
theorem's exponent; and the moment bound's checks. With only a linearised law, the runs' slope must
be shown within a margin of it.

Not shown by a pass. That a limit theorem holds at this horizon. A grid crosses points that are far
from their limits, so it reports that distance, and `validate` judges the whole chain.
"""

from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from theorems import moment_bound
from theorems.blas import one_blas_thread
from theorems.checks import formula_probes, rate_probes
from theorems.checks.horizon_probes import ONE_STEP, exact_law_probes
from theorems.checks.judging import Finding, Probe, judge, not_applicable, section
from theorems.checks.limit_theorem import LimitTheorem
from theorems.checks.pilot_section import pilot_sections
from theorems.checks.trial import Simulator, Trial
from theorems.inference.retesting import Stage
from theorems.model.scenario import Scenario
from theorems.results import Section, Subject
from theorems.sgd.paths import Paths
from theorems.sweeping.first_axis import FirstAxis
from theorems.sweeping.points import Errors, Point
from theorems.sweeping.prediction import LIMITS


@one_blas_thread()
def judged(
    point: Point, scenario: Scenario, first: Trial, level: float
) -> tuple[list[Section], Paths]:
    """Also gives the last sample, since one that was retested is set aside."""
    plans = {
        "iterate": _estimator_probes(LIMITS[0], scenario, point.iterate),
        "average": _estimator_probes(LIMITS[1], scenario, point.average),
        "moment": _moment_probes(scenario, point, first.sampler.simulator),
    }
    trials = [first]

    def trial_at(stage: Stage) -> Trial:
        if stage.number > first.stage.number:
            trials[:] = [Trial(first.sampler, first.seed, stage)]
        return trials[0]

    probes = [replace(probe, quiet=True) for plan in plans.values() for probe in plan]
    checks = iter(judge(probes, trial_at, level))
    titles = {name: f"Rate of the {name}" for name in plans}
    if point.moment.applies and None in (point.moment.exponent, point.moment.finite_exponent):
        titles["moment"] = "Envelope of the moment"
    sections = [
        section(islice(checks, len(plan)), name=f"{name}_rate", title=titles[name])
        for name, plan in plans.items()
    ]
    return pilot_sections(scenario, level) + sections, trials[0].paths(scenario)


def _estimator_probes(
    theorem: LimitTheorem, scenario: Scenario, found: Errors
) -> list[Probe[Trial]]:
    estimator = FirstAxis(scenario, theorem.averaged)
    if not (estimator.has_law and estimator.has_spread):
        return [not_applicable("rate", "there is no law to compare the runs with")]
    if scenario.has_exact_law:
        probes = exact_law_probes(estimator)
    elif found.applies and found.finite_exponent is not None:
        slope = estimator, "slope in log N", np.log(estimator.rate_steps)
        probes = [Probe("rate", partial(rate_probes.predicted_slope, *slope))]
    else:
        probes = [not_applicable("rate", found.reason or ONE_STEP)]
    if found.applies:
        limit = theorem.limit(scenario)
        probes.append(Probe("exponent", lambda _: formula_probes.exponent(limit), Subject.FORMULAS))
    return probes


def _moment_probes(scenario: Scenario, point: Point, ours: Simulator) -> list[Probe[Trial]]:
    if not point.moment.applies:
        return [not_applicable("assumptions", point.moment.reason)]
    # The sweep is itself the comparison of batch growths, and needs no companion run.
    return [
        replace(each, measure=partial(_of_the_moment, each, point.moment.p or 1))
        if each.name == "sharp exponent"
        else each
        for each in moment_bound.THEOREM.probes(scenario, ours)
        if each.name != "batch growth"
    ]


def _of_the_moment(probe: Probe[Trial], p: float, trial: Trial) -> Finding:
    """The slope of log|error| times p, which is the exponent in the sweep's table."""
    found = probe.measure(trial)
    if found.predicted is None or found.observed is None:
        return found
    return replace(
        found,
        quantity="exponent of γ/b",
        predicted=p * found.predicted,
        observed=p * found.observed,
        detail=f"p = {p:.4g} times the slope of log|error|; that slope: {found.detail}",
    )
