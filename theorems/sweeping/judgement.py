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
from theorems.checks import figures, formula_probes, rate_probes
from theorems.checks.horizon_probes import ONE_STEP, exact_law_probes
from theorems.checks.judging import (
    EQUIVALENCE_ERROR,
    RETRIES,
    Finding,
    Probe,
    judge,
    not_applicable,
    section,
    shown_if,
)
from theorems.checks.limit_theorem import LimitTheorem
from theorems.checks.trial import Simulator, Trial
from theorems.inference.retesting import Stage
from theorems.model.scenario import Scenario
from theorems.results import Figure, Section, Subject
from theorems.sgd.paths import Paths
from theorems.sweeping.first_axis import FirstAxis
from theorems.sweeping.observation import replicate_slopes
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
    sections = [
        section(islice(checks, len(plan)), name=f"{name}_rate", title=f"Rate of the {name}")
        for name, plan in plans.items()
    ]
    return sections, trials[0].paths(scenario)


def _estimator_probes(
    theorem: LimitTheorem, scenario: Scenario, found: Errors
) -> list[Probe[Trial]]:
    estimator = FirstAxis(scenario, theorem.averaged)
    if not (estimator.has_law and estimator.has_spread):
        return [not_applicable("rate", "there is no law to compare the runs with")]
    if scenario.has_exact_law:
        probes = exact_law_probes(estimator)
    elif found.applies and found.finite_exponent is not None:
        probes = [Probe("rate", partial(_near_linearised, estimator))]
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
    return [p for p in moment_bound.THEOREM.probes(scenario, ours) if p.name != "batch growth"]


def _near_linearised(estimator: FirstAxis, trial: Trial) -> Finding:
    paths, steps, margin = (
        trial.paths(estimator.scenario),
        estimator.rate_steps,
        rate_probes.SLOPE_MARGIN,
    )
    found, own = estimator.slopes(paths), replicate_slopes(estimator, paths, np.log(steps))
    # Runs far from the law are winsorised onto it, so their own slope must agree as well.
    slope = float(own.mean()) if own.size else None
    near = slope is not None and abs(slope - found.predicted) < margin
    shown = near and found.equivalence_pvalue(margin) <= EQUIVALENCE_ERROR

    def figure(_: float) -> Figure:
        errors = estimator.errors(paths, estimator.axis)
        levels = np.log(np.abs([errors[step] for step in steps])).mean(axis=1)
        drawn = replace(found, values=own, observed_levels=levels) if own.size else found
        # Drawn only when not shown, so the band is the margin less the sampling radius, at most.
        room = margin - found.radius(2 * EQUIVALENCE_ERROR)
        allowed = max(min(room, abs(drawn.observed - found.predicted)), 0)
        return figures.slope_difference(drawn, steps, allowed, estimator.law_name)

    return Finding(
        "slope in log N",
        found.predicted,
        slope,
        detail=f"{'within' if shown else 'not shown within'} {margin} of the linearised law's",
        verdict=shown_if(shown),
        retry=near and trial.stage.number < RETRIES,
        advice=lambda: "more replicates may settle it" if near else "the runs stray from that law",
        figure=figure,
    )
