"""Checks of what a sampled problem was given, against its pilot.

A pilot is drawn once, so nothing here is retested. A claim fails only at the pilot's own error
probability, and passes only when it is shown to be within a margin.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import special

from theorems.checks.figures import series
from theorems.checks.judging import EQUIVALENCE_ERROR, Finding, shown_if
from theorems.checks.vantage import direction_name, directions
from theorems.inference.estimated import PILOT_ERROR, TO_REJECT
from theorems.model.feasibility import draws_needed
from theorems.model.sampled.pilot import VARIANTS
from theorems.model.sampled.problem import SampledProblem
from theorems.model.scenario import Scenario
from theorems.model.text import as_text
from theorems.results import Assumption, Axis, Figure, Verdict

INDEX_MARGIN = 0.1
ROOT_MARGIN = 0.1  # interquartile ranges; such a shift moves a stable cdf by about 0.05
LARGER_PILOT = "a larger pilot_size would narrow it"
_SHOWN = float(-special.ndtri(EQUIVALENCE_ERROR))  # standard errors
_DIGITS = 1e-6  # relative; a minimizer need not be typed in beyond this


def _false_minimizer(problem: SampledProblem) -> str:
    """The plain mean must be off too, so that no misfit of the far tail can refute a true root."""
    if problem.minimizer is None:
        return ""
    pilot, found = problem.pilot, problem.pilot.estimate.noise.survey
    error = pilot.standard_error(lambda each: each.noise.survey.mean)
    rounding = _DIGITS * (np.abs(problem.jacobian) @ np.abs(problem.optimum) + error.max())
    allowed = rounding - special.stdtrit(VARIANTS, PILOT_ERROR / problem.dimension) * error
    if np.all(np.minimum(np.abs(found.mean), np.abs(found.plain_mean)) <= allowed):
        return ""
    return (
        f"the mean gradient at {as_text(problem.optimum)} is {as_text(found.mean)}, "
        f"which puts the root near {as_text(pilot.estimate.root)}"
    )


def _false_index(problem: SampledProblem) -> str:
    given, tail = problem.tail_index, problem.pilot.tail
    if given is None:
        return ""
    far = problem.estimate.noise.survey.departure
    if far and far.is_heavier == (given < (tail.index if tail else 2)):
        return ""  # the largest values are on the side of the claim
    if tail is None:
        light = f"{given:g} was given and the tail is light, out to the pilot's largest gradient"
        return light if given < 2 else ""
    # A factor log x in the tail, which the theorems allow, moves its slope here by this share.
    slow = 1 / math.log(tail.size / tail.k)
    low, high = tail.interval(TO_REJECT)
    too_light, too_heavy = given * (1 - slow) > high, given * (1 + slow) < low and given != 2
    return f"{given:g} was given and the pilot finds {tail.index:.3g}" * (too_light or too_heavy)


@lru_cache(maxsize=4)
def refuted(problem: SampledProblem) -> list[Assumption]:
    reasons = {
        "the given minimizer to be a root": _false_minimizer(problem),
        "the given tail index to be the noise's": _false_index(problem),
    }
    return [Assumption(condition=k, numbers=why, holds=False) for k, why in reasons.items() if why]


def _interval_figure(
    title: str, found: float, interval: tuple[float, float], *band: float
) -> Figure:
    point = series("pilot", "observed", [1], [found])
    return Figure(
        title=title,
        caption="The check passes if the whole interval lies in the band.",
        x=Axis(label="", ticks=["", "pilot", ""]),
        y=Axis(label=title),
        series=[
            series("allowed", "band", [0, 2], *band),
            point.model_copy(update={"intervals": [interval]}),
        ],
    )


def minimizer(scenario: Scenario, problem: SampledProblem) -> Finding:
    """Its error must be small beside that of the best use of one run's samples: their mean."""
    pilot, model = problem.pilot, problem.estimate.linearisation
    n = draws_needed(scenario) / scenario.replicates / problem.sample_width
    vectors = np.array(directions(problem.dimension))
    offsets = np.abs(vectors @ (pilot.estimate.root - problem.optimum))
    errors = _SHOWN * pilot.standard_error(lambda each: vectors @ each.root)
    laws = (
        model.noise.weighted_sum(v[None] / n, np.array([n]), 0).law
        for v in np.linalg.solve(model.A.T, vectors.T).T
    )
    spreads = np.array([np.ptp(law.ppf([0.25, 0.75])) for law in laws])
    spreads += _DIGITS * (np.abs(problem.optimum).max() + spreads.max()) / ROOT_MARGIN
    k = int(np.argmax((offsets + errors) / spreads))
    offset, error = float(offsets[k] / spreads[k]), float(errors[k] / spreads[k])
    shown, false = offset + error <= ROOT_MARGIN, _false_minimizer(problem)
    detail = (
        f"along {direction_name(tuple(vectors[k]))}, in interquartile ranges of the mean of one "
        f"run's {n:,.0f} samples; with the pilot's error {error:.2g}, "
        + (f"within {ROOT_MARGIN}" if shown else f"not shown within {ROOT_MARGIN}; {LARGER_PILOT}")
    )
    return Finding(
        "distance to the pilot's root",
        0,
        offset,
        detail=false or detail,
        verdict=Verdict.FAILED if false else shown_if(shown),
        figure=lambda _: _interval_figure(
            "Distance to the root", offset, (max(offset - error, 0), offset + error), 0, ROOT_MARGIN
        ),
    )


def _departing(problem: SampledProblem) -> str:
    """Why the pilot cannot know the tail. One that steepens leaves a finite variance finite."""
    found, tail = problem.estimate.noise.survey, problem.pilot.tail
    if (far := found.departure) is None or (not far.is_heavier and tail and tail.index >= 2):
        return ""
    return (
        (f"most of the tail has index {tail.index:.3g}" if tail else "most of the tail is light")
        + f", but it {'grows heavier' if far.is_heavier else 'steepens'} at its far end, in "
        f"{far.values} of the pilot's {found.size:,} gradients, up to size {found.span[1]:.3g}; "
        "a larger pilot_size may show how it ends"
    )


def tail_index(problem: SampledProblem) -> Finding:
    """Whether or not it was given, the pilot must show on which side of 2 it lies."""
    given, tail, false = problem.tail_index, problem.pilot.tail, _false_index(problem)
    finite = "the noise has finite variance, so the limits are Gaussian"
    if not false and (unknown := _departing(problem)):
        return Finding(detail=unknown, verdict=Verdict.INCONCLUSIVE)
    start, end = problem.estimate.noise.survey.span
    if tail is None:
        verdict = Verdict.FAILED if false else Verdict.PASSED
        light = f"its tail is light as far as the pilot sees, to size {end:.3g}: {finite}"
        return Finding(detail=false or light, verdict=verdict)
    low, high = tail.interval(_SHOWN)
    high = min(high, 2 * tail.index)  # past that, only its side of 2 matters
    if given and given < 2:
        band = given - INDEX_MARGIN, min(given + INDEX_MARGIN, 2)
        claim = f"the tail index is within {INDEX_MARGIN} of the given one, and below 2"
    elif given or tail.index >= 2:
        band, claim = (2, max(high, 3)), finite
    else:
        band, claim = (1, 2), "the tail is that of infinite variance, so the stable limits are used"
    shown = band[0] <= low and high <= band[1]
    doubt = f"it lies between {low:.3g} and {high:.3g}, which does not show that {claim}"
    within_reach = band[0] < tail.index < band[1]
    seen = f"for sizes from {start:.3g} to {end:.3g}, where the pilot ends, {claim}"
    return Finding(
        "tail index",
        given,
        tail.index,
        detail=false or (seen if shown else doubt + f"; {LARGER_PILOT}" * within_reach),
        verdict=Verdict.FAILED if false else shown_if(shown),
        figure=lambda _: _interval_figure("Tail index", tail.index, (low, high), *band),
    )
