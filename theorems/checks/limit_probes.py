"""The runs against a theorem's limit law, and against the linearised recursion that has it.

A KS test against the limit itself would reject correct SGD, because the limits arrive slowly. So
these checks must show nearness, and a run too short for that is inconclusive.
"""

import math

import numpy as np

from theorems.arrays import Booleans, Floats
from theorems.checks import figures, trend
from theorems.checks.figures import STEPS, series
from theorems.checks.given import LARGER_PILOT
from theorems.checks.judging import EQUIVALENCE_ERROR, RETRIES, Finding, Probe, shown_if
from theorems.checks.limit import Limit
from theorems.checks.trial import Trial
from theorems.checks.vantage import place
from theorems.inference.goodness import dkw_pvalue, dkw_radius
from theorems.inference.means import binomial_pvalues
from theorems.inference.retesting import RETEST_SIZE
from theorems.model.feasibility import MAX_DRAWS, draws_needed
from theorems.model.sampled.pilot import VARIANTS
from theorems.model.scenario import MAX_STEPS
from theorems.results import Axis, Figure, Verdict
from theorems.sgd.paths import Paths

_TO_REJECT = 4  # times a pilot's 95% error, which it then passes about once in 10^9
_ROUNDING_GAP = 1e-5  # of the limit's scale; float32 leaves as much, so it need not fall
_MOST_ADVISED = 200_000  # replicates; past that, more steps are the cheaper way


def assumption_probes(limit: Limit) -> list[Probe[Trial]]:
    """An estimate may meet a theorem's assumptions by less than its own error."""
    if not limit.scenario.sampled or len(limit.variants) == VARIANTS:
        return []
    detail = f"they hold for the estimate, but not across the pilot's error; {LARGER_PILOT}"
    return [Probe("assumptions", lambda _: Finding(detail=detail, verdict=Verdict.INCONCLUSIVE))]


def equivalence(limit: Limit, trial: Trial) -> Finding:
    scenario, paths = limit.scenario, trial.paths(limit.scenario)
    steps, margin, n = scenario.steps, scenario.expect.margin, paths.scenario.replicates
    levels = {
        u: limit.law(u, steps).cdf(np.sort(limit.estimator.errors(paths, u)[steps]))
        for u in limit.directions
    }
    gaps = {u: figures.cdf_gaps(each) for u, each in levels.items()}
    u = max(gaps, key=lambda each: np.abs(gaps[each]).max())
    observed, predicted = float(np.abs(gaps[u]).max()), limit.largest_distance(steps)
    radius, doubt = dkw_radius(n, EQUIVALENCE_ERROR), limit.largest_pilot_error
    room = margin - doubt
    shown = observed + radius <= room
    # With no exact law, the real runs' own distance is known only from this sample.
    distance = predicted if scenario.has_exact_law else max(predicted, observed - radius / 2)
    reachable = distance + dkw_radius(RETEST_SIZE * scenario.replicates, EQUIVALENCE_ERROR) < room
    pvalue = min(1.0, len(gaps) * dkw_pvalue(n, observed - margin - _TO_REJECT * doubt))
    rule = "It passes if the curve stays in the band: the margin less the sampling radius."
    allowed, course = f"the sampling radius {radius:.3f}", ""
    if scenario.sampled:
        rule = "It passes if the curve stays in the band: the margin less both errors."
        allowed += f" and the pilot's error {doubt:.3f}"
        course = f"; {trend.trend_text(trend.distances(limit, paths, u))}"

    def advice() -> str:
        if scenario.sampled:
            return _what_is_in_the_way(observed, radius, doubt, margin)
        return _what_would_settle(limit, distance, observed <= predicted + radius)

    return Finding(
        "simulation to limit",
        predicted,
        observed,
        pvalue if scenario.expect.near_limit else None,
        f"{place(steps, u)}: with {allowed}, "
        f"{'within' if shown else 'not shown within'} {margin:g}{course}",
        shown_if(shown),
        retry=scenario.expect.near_limit or (reachable and trial.stage.number < RETRIES),
        advice=advice,
        figure=lambda _: figures.cdf_difference(
            levels[u], gaps[u], max(room - radius, 0), "limit law", place(steps, u), rule
        ),
    )


def _round_up(value: float) -> int:
    """To one significant digit."""
    unit = 10 ** math.floor(math.log10(value))
    return int(math.ceil(value / unit) * unit)


def _replicates_for(room: float) -> int:
    """So that a retest's sampling radius fits in `room` twice: for the bound, and for luck."""
    return _round_up(math.log(2 / EQUIVALENCE_ERROR) / 2 / (room / 2) ** 2 / RETEST_SIZE)


def _what_is_in_the_way(observed: float, radius: float, doubt: float, margin: float) -> str:
    """A pilot does not reach far enough to promise a number of steps."""
    if observed - radius - doubt > margin:
        return "the limit has not arrived, and only more steps can bring it nearer"
    if doubt >= max(observed, radius):
        return f"the pilot's error is the largest part; {LARGER_PILOT}"
    return f"more {'steps' if observed > radius else 'replicates'} may settle it"


def _what_would_settle(limit: Limit, distance: float, as_predicted: bool) -> str:
    scenario, margin = limit.scenario, limit.scenario.expect.margin
    if not as_predicted:
        return (
            f"the runs are further from the limit than the {limit.estimator.law_name} is, so it "
            "cannot say how many steps would settle this"
        )
    if scenario.has_exact_law and distance < margin:
        replicates = _replicates_for(margin - distance)
        if scenario.replicates < replicates <= _MOST_ADVISED:
            return f"{replicates:,} replicates would settle it"
    steps, replicates = scenario.steps, max(_replicates_for(margin / 2), scenario.replicates)
    while limit.largest_distance(steps) > margin / 2:
        steps = _round_up(2 * steps)
        longer = scenario.replace(steps=min(steps, MAX_STEPS), replicates=replicates)
        if draws_needed(longer) > MAX_DRAWS:
            return "no run within the size limits comes near enough to the limit to settle it"
    needs = [f"{steps:,} steps"] * (steps > scenario.steps)
    needs += [f"{replicates:,} replicates"] * (replicates > scenario.replicates)
    if not needs:
        return ""
    also = "" if scenario.has_exact_law else ", if the runs keep to the linearised law"
    return f"{' and '.join(needs)} would settle it{also}"


def normalised_gaps(limit: Limit, paths: Paths) -> dict[int, Floats]:
    """|real − linearised| in units of the limit's scale, along the worst direction."""
    gaps: dict[int, Floats] = {
        step: np.zeros(paths.scenario.replicates) for step in limit.estimator.checkpoints
    }
    for u in limit.directions:
        real, linear = (
            limit.estimator.errors(each, u) for each in (paths, paths.linearised or paths)
        )
        for i, largest in gaps.items():
            np.maximum(largest, np.abs(real[i] - linear[i]) / limit.law(u, i).scale, out=largest)
    return gaps


def _sign_test(successes: Booleans) -> float:
    """The p-value for a chance of success of at most a half."""
    count, n = int(np.count_nonzero(successes)), successes.size
    return float(binomial_pvalues(count, n, 0.5)) / 2 if count > n / 2 else 1.0


def coupling(limit: Limit, trial: Trial) -> Finding:
    """On the same samples, the gap to the linearised recursion must be falling, or negligible."""
    expect, gaps = limit.scenario.expect, normalised_gaps(limit, trial.coupled(limit.scenario))
    steps = limit.estimator.rate_steps
    first, last = gaps[steps[0]], gaps[steps[-1]]
    falling = _sign_test(last < first) <= EQUIVALENCE_ERROR / 2
    negligible = _sign_test(last < expect.margin) <= EQUIVALENCE_ERROR / 2
    rising = _sign_test(last > first)
    nil = bool(np.median(last) < _ROUNDING_GAP)
    shown = falling or nil or (negligible and not expect.gap_falls)
    detail = (
        f"it must fall from {np.median(first):.3g} at step {steps[0]:,}"
        + ("" if expect.gap_falls else f", or be under {expect.margin:g}")
        + f"; it fell in {np.mean(last < first):.0%} of the replicates"
    )
    if not trial.sampler.keeps_order:
        detail += "; with replay off, measured on our simulator"

    def figure(_: float) -> Figure:
        drawn = [step for step in gaps if step > 1] or steps
        medians = [np.median(gaps[step]) for step in drawn]
        return Figure(
            title="Gap to the linearised recursion",
            caption="Both recursions run on the same samples. The check passes if the gap at the "
            f"last step is below that at step {steps[0]:,} in most runs, or below the margin.",
            x=STEPS,
            y=Axis(label="median gap / limit's scale", scale="log"),
            series=[
                series("margin", "other", drawn, expect.margin),
                series("observed", "observed", drawn, medians),
            ],
        )

    return Finding(
        "median gap to the linearised recursion",
        None,
        float(np.median(last)),
        rising if expect.gap_falls and not nil else None,
        detail,
        shown_if(shown),
        retry=expect.gap_falls or (rising > EQUIVALENCE_ERROR and trial.stage.number < RETRIES),
        figure=figure,
    )
