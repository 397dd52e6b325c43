"""Do the runs have the right law at the steps that were run? No limit theorem is involved."""

from collections.abc import Sequence
from functools import partial

from theorems.checks import against_law, figures
from theorems.checks.conditions import require_known
from theorems.checks.estimator import Estimator
from theorems.checks.judging import Finding, Probe, not_applicable, shown_if
from theorems.checks.trial import Trial
from theorems.checks.vantage import directions, place, vantage_points
from theorems.errors import NotApplicable
from theorems.inference.laws import numerical_error
from theorems.inference.rates import Slopes
from theorems.sgd.paths import EARLY_STEPS, Paths

ONE_STEP = "a rate needs at least two steps"
_VAGUE = 0.1  # an allowance in the cdf, past which agreeing with a law says little


def _early_and_late(estimator: Estimator) -> dict[str, list[int]]:
    """Long horizons hide faults, so the first steps are judged apart."""
    groups = {
        "early": [step for step in estimator.checkpoints if step in EARLY_STEPS],
        "late": [step for step in estimator.checkpoints if step not in EARLY_STEPS],
    }
    return {when: steps for when, steps in groups.items() if steps}


def exact_law_probes(estimator: Estimator) -> list[Probe[Trial]]:
    def probe(
        name: str, measure: against_law.Measurement, steps: Sequence[int], quiet: bool
    ) -> Probe[Trial]:
        against = partial(_against_exact_law, estimator, measure, steps)
        return Probe(name, against, estimator.subject, quiet, estimator.excuse)

    probes, last = [], [estimator.scenario.steps]
    for when, steps in _early_and_late(estimator).items():
        probes.append(probe(f"KS {when}", against_law.kolmogorov_smirnov, steps, quiet=False))
        probes.append(probe(f"AD {when}", against_law.anderson_darling, steps, quiet=True))
    return [
        *probes,
        probe("Hill", against_law.hill, last, quiet=False),
        probe("tail counts", against_law.tail_counts, last, quiet=True),
        Probe("rate", partial(_rate, estimator), estimator.subject, True, estimator.excuse)
        if len(estimator.checkpoints) > 1
        else not_applicable("rate", ONE_STEP),
    ]


def two_sample_probes(estimator: Estimator) -> list[Probe[Trial]]:
    """For a user's code, which has no other law to be held to."""
    return [
        Probe(f"two-sample {when}", partial(_against_simulator, estimator, steps))
        for when, steps in _early_and_late(estimator).items()
    ]


def _against_exact_law(
    estimator: Estimator, measure: against_law.Measurement, steps: Sequence[int], trial: Trial
) -> Finding:
    if measure is not against_law.kolmogorov_smirnov:
        require_known(estimator.scenario, "this test cannot allow for its error in the tails")
    paths, d = trial.exact_paths(estimator.scenario), estimator.scenario.dimension
    points = [(step, u) for step, u in vantage_points(steps, d) if estimator.spread(u, step)]
    if not points:
        raise NotApplicable("no noise above rounding has reached these steps")
    if estimator.scenario.sampled:
        points = [(i, u) for i, u in points if numerical_error(estimator.exact_law(u, i)) < _VAGUE]
    if not points:
        raise NotApplicable(f"at these steps the pilot does not give the law to within {_VAGUE}")
    errors = {u: estimator.errors(paths, u) for u in directions(d)}
    comparisons = (
        (errors[u][step], estimator.exact_law(u, step), place(step, u)) for step, u in points
    )
    return against_law.compare(measure, comparisons)


def _against_simulator(estimator: Estimator, steps: Sequence[int], trial: Trial) -> Finding:
    scenario = estimator.scenario
    theirs, ours = (
        {u: estimator.errors(paths, u) for u in directions(scenario.dimension)}
        for paths in (trial.paths(scenario, scenario.update.is_linear), trial.reference(scenario))
    )
    comparisons = ((theirs[u][i], ours[u][i], place(i, u)) for u in theirs for i in steps)
    return against_law.compare(against_law.two_sample, comparisons)


def unreadable(*slopes: Slopes) -> str:
    if all(each.is_readable for each in slopes):
        return ""
    share = max(each.clipped for each in slopes)
    return f"; {share:.0%} of the runs lie too far outside the predicted law for a slope to be read"


def slope_finding(
    estimator: Estimator, quantity: str, found: Slopes, paths: Paths, detail: str
) -> Finding:
    """The slope must be that of the exact law."""
    steps, name = estimator.rate_steps, estimator.law_name
    drawn = estimator.as_shown(found, paths)
    return Finding(
        quantity,
        found.predicted,
        drawn.observed,
        found.pvalue(),
        detail + unreadable(found),
        shown_if(found.is_readable),
        figure=lambda limit: figures.slope_difference(drawn, steps, found.radius(limit), name),
    )


def _rate(estimator: Estimator, trial: Trial) -> Finding:
    if len(steps := estimator.rate_steps) < 2:
        raise NotApplicable(ONE_STEP)
    paths, detail = trial.exact_paths(estimator.scenario), f"steps {steps[0]:,} to {steps[-1]:,}"
    return slope_finding(estimator, "slope in log N", estimator.slopes(paths), paths, detail)
