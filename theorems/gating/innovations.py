"""The innovations: the noise that each step implies.

A linear update can be undone, which gives each batch's mean gradient g_i. Under additive stable
noise, (g_i − H(θ_{i−1})) / b_i^(1/α−1) is then a fresh draw of the noise law at every step,
replicate and coordinate.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from theorems.arrays import Booleans, Floats, Integers
from theorems.gating.scaling import rates_of
from theorems.gating.shadow import EPSILON
from theorems.model.scenario import Scenario
from theorems.stable.law import Stable

_TYPICAL_OF = 100  # replicates, whose median sets a step's rounding
_UNKNOWN = 10.0  # noise scales of doubt about a gradient that a rate of 0 hid
# Rounding may blur an innovation by this much of its scale, and by less once n is so large that
# the tests resolve 4/√n.
_MOST_BLUR, _RESOLVED = 0.01, 4


def obstacle_to_innovations(scenario: Scenario) -> str:
    """Why this scenario has none; empty if it has."""
    noise = scenario.noise
    if not (hasattr(scenario.problem, "drift") and noise.stable_law):
        return "they need additive stable noise"
    if noise.mixing is not None or noise.elliptical:
        return "they need noise with independent coordinates"
    return "" if scenario.update.is_linear else "they need a linear update"


def signs(positive: Booleans) -> Floats:
    return 2 * positive.astype(np.float32) - 1


@dataclass(frozen=True, eq=False)
class Innovations:
    """At the `steps` where float32 rounding leaves them sharp, or else at the sharpest alone.

    Arrays are (step, replicate, d); `errors` are those that each step starts from.
    """

    steps: Integers
    values: Floats
    errors: Floats
    law: Stable
    sharp: bool

    @classmethod
    def of(cls, scenario: Scenario, iterates: Floats) -> Self:
        problem: Any = scenario.problem
        law, steps = scenario.noise.stable_law, np.arange(1, len(iterates) + 1)
        assert law is not None
        start = np.broadcast_to(scenario.initial_point, (1, *iterates.shape[1:]))
        before = np.concatenate([start, iterates[:-1]])
        errors = before - problem.optimum
        drift = problem.drift(errors.reshape(-1, scenario.dimension)).reshape(errors.shape)
        units = scenario.noise.scale * scenario.batch.at(steps) ** (1 / law.alpha - 1)
        gradients, doubts = _undo(scenario, before, iterates - before, drift)
        blur = doubts / units
        pooled = scenario.steps * scenario.replicates * scenario.dimension
        allowed = min(_MOST_BLUR, _RESOLVED / math.sqrt(pooled))
        kept = blur <= max(allowed, blur.min())
        values = (gradients - drift)[kept] / units[kept, None, None]
        # Rounding puts them on a lattice, which a dither of the same size smooths away.
        coarse = blur[kept] > allowed / 100
        dither = np.random.default_rng(0).random(values[coarse].shape) - 0.5
        values[coarse] += dither * blur[kept][coarse, None, None]
        return cls(steps[kept], values, errors[kept], law, bool(blur.min() <= allowed))

    @cached_property
    def coins(self) -> dict[str, Floats]:
        """Two fair signs for each innovation."""
        low, middle, high = self.law.ppf([0.25, 0.5, 0.75])
        outer = (self.values < low) | (self.values > high)
        return {"sign": signs(self.values > middle), "size": signs(outer)}


def _undo(
    scenario: Scenario, before: Floats, moves: Floats, drift: Floats
) -> tuple[Floats, Floats]:
    """The mean gradients that made these moves, and their typical rounding at each step."""
    steps, d = np.arange(1.0, len(moves) + 1), scenario.dimension
    forms = scenario.update.linear_form(rates_of(scenario), steps)
    typical = np.median(np.abs(before[:, :_TYPICAL_OF]), axis=1)
    silence = np.zeros((1, len(typical), d))
    terms = scenario.problem.term_sizes(typical, silence)[0].max(axis=1) + scenario.noise.scale
    gradients, doubts = drift.copy(), np.full(len(moves), _UNKNOWN * scenario.noise.scale)
    memory, memory_doubt = np.zeros_like(moves[0]), 0.0
    for i, (((a, b, g), (c, kept, h)), size) in enumerate(
        zip(forms.tolist(), typical.max(axis=1).tolist(), strict=True)
    ):
        if g:
            gradients[i] = (moves[i] - (a * before[i] + b * memory if a or b else 0)) / g
            fresh = EPSILON * (size / abs(g) + terms[i])
            doubts[i] = fresh + abs(b / g) * memory_doubt
            memory_doubt = abs(kept - h * b / g) * memory_doubt + abs(h) * fresh
        else:
            memory_doubt = abs(kept) * memory_doubt + abs(h) * doubts[i]
        if c or kept or h:
            memory = c * before[i] + kept * memory + h * gradients[i]
    return gradients, doubts
