"""Where the rounding of correct float32 code could pass for a fault."""

from functools import lru_cache

import numpy as np

from theorems.arrays import Floats
from theorems.inference.two_sample import tolerance, undetectable_shift
from theorems.model.scenario import Scenario
from theorems.sgd.block import Block
from theorems.sgd.paths import default_checkpoints

_EPSILON = float(np.finfo(np.float32).eps)
_PILOT_RUNS = 64
_STALLS_WITHIN = 10  # units of the last place; smaller moves are rounded with a bias
_UNSEEN_BIAS = 1e-4  # of the noise; no sample of the usual size shows it


@lru_cache(maxsize=16)
def _pilot(scenario: Scenario) -> Floats:
    steps = default_checkpoints(scenario.steps)
    block = Block(scenario, steps, False, seed=0, stage=0, index=0, replicates=_PILOT_RUNS)
    return np.asarray(block.run()[0])


def _is_biased(scenario: Scenario) -> bool:
    """Terms that cancel at the minimizer, as a logistic's do, leave their rounding behind."""
    if scenario.sampled:
        return False
    centred, origin = scenario.problem.replace(minimizer=None), np.zeros((1, scenario.dimension))
    terms = centred.term_sizes(origin, np.zeros((1, 1, centred.sample_width))).max()
    return bool(terms and _EPSILON * terms > _UNSEEN_BIAS * scenario.noise_size)


def blurred(scenario: Scenario, averaged: bool) -> list[int]:
    """The checkpoints at which float32 rounding could show in a statistic, by a pilot of ours.

    Rounding is relative to θ, so it matters when θ is far larger than the spread of the runs.
    """
    if _is_biased(scenario):
        return list(default_checkpoints(scenario.steps))
    steps = np.array(default_checkpoints(scenario.steps))[:, None]
    errors = _pilot(scenario)[:, int(averaged)]  # (checkpoint, replicate, d)
    sizes = np.median(np.abs(errors + scenario.problem.optimum), axis=1)
    before = np.vstack([np.abs(scenario.initial_point), sizes[:-1]])
    unit = _EPSILON * np.maximum(sizes, before).max(axis=1, keepdims=True)
    thinning = np.sqrt(errors.shape[1] / scenario.replicates)
    # Where runs are compared with an exact law nothing excuses a shift; with ours, a little does.
    unseen = (undetectable_shift if scenario.update.is_linear else tolerance)(errors, axis=1)
    visible = unit * np.sqrt(steps) > unseen * thinning
    stalled = (
        unit * _STALLS_WITHIN * (steps - 1)
        > np.ptp(np.quantile(errors, [0.25, 0.75], axis=1), axis=0) + unseen
    )
    has_a_law = np.ptp(errors, axis=1) > 0
    found: list[int] = steps[((visible | stalled) & has_a_law).any(axis=1), 0].tolist()
    return found
