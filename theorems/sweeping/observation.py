"""What the runs at one point show. These are estimates; `theorems.sweeping.judgement` judges."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import special

from theorems.arrays import Floats
from theorems.checks.against_law import hill_size
from theorems.checks.estimates import normal_interval
from theorems.checks.estimator import unclipped_slopes
from theorems.errors import InputError
from theorems.inference.hill import tail_index
from theorems.model.feasibility import MAX_AMPLIFICATION
from theorems.model.scenario import Scenario
from theorems.sgd.paths import Paths
from theorems.sweeping.first_axis import FirstAxis
from theorems.sweeping.points import ERROR_LEVEL, Errors, Interval, Point


def observed(point: Point, scenario: Scenario, paths: Paths, ranked: bool) -> Point:
    iterate, average = FirstAxis(scenario, False), FirstAxis(scenario, True)
    found: dict[str, Any] = {
        "iterate": _errors(point.iterate, iterate, paths, ranked),
        "average": _errors(point.average, average, paths, ranked),
    }
    if point.moment.p and (levels := iterate.noise_levels) is not None:
        slopes = point.moment.p * replicate_slopes(iterate, paths, levels)
        found["moment"] = point.moment.model_copy(update=_exponent(slopes))
    return point.model_copy(update=found)


def has_blown_up(paths: Paths) -> bool:
    """Multiplicative noise can do this where the mean gradient contracts."""
    sizes = np.median(np.abs(paths.iterate_errors).max(axis=2), axis=1)
    first = max(np.abs(paths.scenario.initial_error).max(), sizes[np.argmax(sizes > 0)])
    return not paths.scenario.has_exact_law and bool(sizes[-1] > MAX_AMPLIFICATION * first)


def replicate_slopes(estimator: FirstAxis, paths: Paths, abscissae: Floats) -> Floats:
    """Of log|error|, as the checks show them where there is a law."""
    if len(abscissae) < 2 or (logs := estimator.log_sizes(paths)) is None:
        return np.empty(0)
    if estimator.has_law:
        return estimator.as_shown(estimator.slopes(paths, abscissae), paths).values
    return unclipped_slopes(abscissae, logs)


def _exponent(slopes: Floats) -> dict[str, Any]:
    if not slopes.size:
        return {}
    mean, error = float(slopes.mean()), float(slopes.std() / np.sqrt(slopes.size))
    return {"observed_exponent": mean, "observed_exponent_interval": normal_interval(mean, error)}


def _errors(predicted: Errors, estimator: FirstAxis, paths: Paths, ranked: bool) -> Errors:
    errors = estimator.errors(paths, estimator.axis)
    last = errors[estimator.scenario.steps]
    sizes = [float(np.quantile(np.abs(errors[i]), ERROR_LEVEL)) for i in predicted.curve.steps]
    found = {
        **_exponent(replicate_slopes(estimator, paths, np.log(estimator.rate_steps))),
        "observed_error_90": sizes[-1],
        "observed_error_90_interval": _quantile_interval(np.abs(last)),
        "curve": predicted.curve.model_copy(update={"observed": sizes}),
    }
    if ranked:
        step = estimator.scenario.steps
        worst = max(
            (np.abs(estimator.errors(paths, axis)[step]) for axis in estimator.every_axis),
            key=lambda each: float(np.quantile(each, ERROR_LEVEL)),
        )
        found["observed_worst_error_90"] = float(np.quantile(worst, ERROR_LEVEL))
        found["observed_worst_error_90_interval"] = _quantile_interval(worst)
    with suppress(InputError):  # the errors may have no tail, as when the start outweighs the noise
        # A retest has more replicates, and the same share of them keeps Hill's bias the same.
        planned = estimator.scenario.replicates
        hill = tail_index(last, hill_size(planned) * (last.size // planned))
        found |= {"observed_hill": hill.alpha, "observed_hill_interval": hill.interval}
    return predicted.model_copy(update=found)


def _quantile_interval(sizes: Floats) -> Interval:
    """Two order statistics, which hold the quantile with probability 0.95 under any law."""
    below = special.bdtr(np.arange(sizes.size), sizes.size, ERROR_LEVEL)
    low, high = np.searchsorted(below, [0.025, 0.975])
    ordered = np.sort(sizes)
    return float(ordered[low - 1]), float(ordered[high])
