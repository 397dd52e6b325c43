"""The chain that validates a limit theorem.

1. The simulation has the exact finite-horizon law.
2. The exact law tends to the stable limit; this is computed, with no sampling.
3. The simulation is within a stated margin of the limit.

A KS test against the limit itself would reject correct SGD, because the limits arrive slowly.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from theorems.arrays import Floats
from theorems.checks import against_law
from theorems.checks.claim import Claim, place, vantage_points
from theorems.checks.judging import EQUIVALENCE_ERROR, Finding, Probe, not_applicable
from theorems.checks.trial import Trial
from theorems.inference.goodness import dkw_pvalue, dkw_radius, ks_uniform
from theorems.inference.means import binomial_pvalues
from theorems.inference.rates import Slopes, log_slopes
from theorems.inference.retesting import RETEST_SIZE
from theorems.model.scenario import MAX_STEPS
from theorems.results import Verdict
from theorems.sgd.paths import EARLY_STEPS, Paths, default_checkpoints

ONE_STEP = "a rate needs at least two steps"


def limit_probes(claim: Claim) -> list[Probe[Trial]]:
    scenario = claim.scenario
    checkpoints = default_checkpoints(scenario.steps)
    groups = {
        "early": [step for step in checkpoints if step in EARLY_STEPS],
        "late": [step for step in checkpoints if step not in EARLY_STEPS],
    }
    tests = {"KS": against_law.kolmogorov_smirnov, "AD": against_law.anderson_darling}
    probes = [
        Probe(f"{test} {when}", partial(_against_exact_law, claim, measure, steps))
        for when, steps in groups.items()
        for test, measure in tests.items()
        if steps
    ]
    last = [scenario.steps]
    probes += [
        Probe("Hill", partial(_against_exact_law, claim, against_law.hill, last)),
        Probe("tail counts", partial(_against_exact_law, claim, against_law.tail_counts, last)),
        Probe("rate", partial(_rate, claim))
        if scenario.steps > 1
        else not_applicable("rate", ONE_STEP),
        Probe("convergence", lambda _: _convergence(claim)),
        Probe("equivalence", partial(_equivalence, claim)),
    ]
    if scenario.expect.gap_falls and not scenario.problem.has_exact_law and scenario.steps > 1:
        probes.append(Probe("coupling", partial(_coupling, claim)))
    return probes


def rate_steps(steps: int) -> list[int]:
    checkpoints = default_checkpoints(steps)
    late = [step for step in checkpoints if step not in EARLY_STEPS and step >= steps / 100]
    return late if len(late) > 1 else list(checkpoints[-3:])


def slopes(claim: Claim, paths: Paths, abscissae: Floats | None = None) -> Slopes:
    """Of log|error| along the first axis, against log N unless other abscissae are given."""
    steps, axis = rate_steps(claim.scenario.steps), claim.directions[0]
    errors = claim.errors(paths, axis)
    return log_slopes(
        np.log(steps) if abscissae is None else abscissae,
        np.array([errors[step] for step in steps]),
        [claim.exact_law(axis, step) for step in steps],
    )


def normalised_gaps(claim: Claim, paths: Paths) -> dict[int, Floats]:
    """|real − linearised| along the first axis, in units of the limit's scale."""
    axis = claim.directions[0]
    real, linear = claim.errors(paths, axis), claim.errors(paths.linearised or paths, axis)
    return {i: np.abs(real[i] - linear[i]) / claim.limit_law(axis, i).scale for i in real}


def _against_exact_law(
    claim: Claim, measure: against_law.Measurement, steps: Sequence[int], trial: Trial
) -> Finding:
    paths = trial.exact_paths(claim.scenario)
    prefix = "" if claim.scenario.problem.has_exact_law else "linearised, "
    errors = {u: claim.errors(paths, u) for u in claim.directions}
    comparisons = (
        (errors[u][step], claim.exact_law(u, step), prefix + place(step, u))
        for step, u in vantage_points(steps, claim.scenario.dimension)
    )
    return against_law.compare(measure, comparisons)


def _rate(claim: Claim, trial: Trial) -> Finding:
    found = slopes(claim, trial.exact_paths(claim.scenario))
    detail = f"the theorem's exponent, reached as N → ∞, is {claim.exponent:.4g}"
    return Finding("slope in log N", found.predicted, found.observed, found.pvalue(), detail)


def _convergence(claim: Claim) -> Finding:
    expect = claim.scenario.expect
    required = expect.distance or expect.margin
    for step in [expect.horizon] if expect.distance else [expect.horizon, MAX_STEPS]:
        distance = max(claim.distance(direction, step) for direction in claim.directions)
        detail = f"must be at most {required:g} at N = {step:.3g}"
        if distance <= required:
            return Finding("exact law to limit", observed=distance, detail=detail)
    if expect.distance:
        return Finding("exact law to limit", required, distance, None, detail, Verdict.FAILED)
    detail += "; the limit arrives later still, and faster decay or growth would bring it nearer"
    return Finding("exact law to limit", None, distance, None, detail, Verdict.INCONCLUSIVE)


def _equivalence(claim: Claim, trial: Trial) -> Finding:
    scenario, paths = claim.scenario, trial.paths(claim.scenario)
    steps, margin, n = scenario.steps, scenario.expect.margin, paths.scenario.replicates
    observed = max(
        ks_uniform(claim.limit_law(u, steps).cdf(np.sort(claim.errors(paths, u)[steps]))).statistic
        for u in claim.directions
    )
    predicted = max(claim.distance(u, steps) for u in claim.directions)
    radius = dkw_radius(n, EQUIVALENCE_ERROR)
    shown = observed + radius <= margin
    outcome = "within" if shown else "not shown within"
    detail = f"with the sampling radius {radius:.3f}, {outcome} {margin:g}"
    reachable = (
        predicted + dkw_radius(RETEST_SIZE * scenario.replicates, EQUIVALENCE_ERROR) < margin
    )
    if not shown and predicted < margin and not reachable:
        needed = math.log(2 / EQUIVALENCE_ERROR) / 2 / (margin - predicted) ** 2
        detail += f"; about {needed:.1g} replicates would settle it"
    elif not shown:
        detail += "; more steps would settle it"
    pvalue = min(1.0, len(claim.directions) * dkw_pvalue(n, observed - margin))
    return Finding(
        "simulation to limit",
        predicted,
        observed,
        pvalue if scenario.expect.near_limit else None,
        detail,
        Verdict.PASSED if shown else Verdict.INCONCLUSIVE,
        retry=scenario.expect.near_limit or (reachable and trial.stage.number == 1),
    )


def _coupling(claim: Claim, trial: Trial) -> Finding:
    gaps = normalised_gaps(claim, trial.paths(claim.scenario))
    first, *_, last = rate_steps(claim.scenario.steps)
    n, rose = gaps[last].size, int(np.count_nonzero(gaps[last] > gaps[first]))
    lopsided = float(binomial_pvalues(rose, n, 0.5)) / 2
    fell = rose < n / 2 and lopsided <= EQUIVALENCE_ERROR
    return Finding(
        "median gap to the linearised recursion",
        observed=float(np.median(gaps[last])),
        pvalue=lopsided if rose > n / 2 else 1.0,
        detail=f"must fall from {np.median(gaps[first]):.3g} at step {first:,}; "
        f"it fell in {1 - rose / n:.0%} of the replicates",
        verdict=Verdict.PASSED if fell else Verdict.INCONCLUSIVE,
        retry=True,
    )
