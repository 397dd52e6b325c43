"""What is left of a jump along u as time passes, as vectors v_t and their durations."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import numpy as np

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.laws.exact import Direction, response
from theorems.model.linearisation import Linearisation
from theorems.model.modes import Modes
from theorems.model.scenario import MAX_STEPS, Scenario

_DIED_AWAY = 60  # relaxation times of the slowest mode; enough even for a Jordan block
_JUST_BEGUN = 1e-11  # relaxation times of the fastest
_SPACING = 0.002  # in log t; the kinks of |v|^α then cost under 1e-7
_TURNS_RESOLVED, _MOST_REFINEMENT = 10, 50  # radians for each relaxation time, at that spacing


@lru_cache(maxsize=16)
def shifted_modes(model: Linearisation, kappa: float) -> Modes | None:
    """Those of A − κI, if they can be computed. A's own suit only A's slowest rate."""
    with suppress(InputError):
        return replace(model, A=model.A - kappa * np.eye(len(model.A))).modes
    return None


def continuous_flow(model: Linearisation, kappa: float, u: Direction) -> tuple[Floats, Floats]:
    """v_t = exp(−(A − κI)ᵀt)·u."""
    modes = shifted_modes(model, kappa) if kappa else model.modes
    assert modes  # the theorem's assumptions ask for them
    rates = modes.eigenvalues
    turns = np.abs(rates.imag / rates.real).max()
    spacing = _SPACING / np.clip(turns / _TURNS_RESOLVED, 1, _MOST_REFINEMENT)
    first, last = _JUST_BEGUN / np.abs(rates).max(), _DIED_AWAY / (model.mu - kappa)
    t = np.exp(np.arange(np.log(first), np.log(last), spacing))
    return modes.transposed(np.exp(-np.outer(t, rates)), np.array(u)), t * spacing


def discrete_flow(scenario: Scenario, u: Direction) -> tuple[Floats, Floats]:
    """At a constant step c: v_k = (I − cA)ᵀ^k·u, each for a time c. Momentum has its own powers."""
    rate, model = scenario.learning_rate.at([1]), scenario.linearisation
    decay = -float(scenario.update.log_growth(rate, model.eigenvalues)[0])
    # A first step is undampened, so the run is at least long enough to forget it.
    memory = int(min(_DIED_AWAY / decay + _DIED_AWAY, MAX_STEPS))
    _, counts, gains, _ = response(scenario.replace(start=None, batch=1), False, memory)
    c = float(rate[0]) * scenario.update.gain
    return model.modes.transposed(-gains / c, np.array(u)), c * counts
