"""What is left of a jump along u as time passes, as vectors v_t and their durations."""

from dataclasses import replace

import numpy as np

from theorems.arrays import Floats
from theorems.laws.exact import Direction, response
from theorems.model.linearisation import Linearisation
from theorems.model.scenario import MAX_STEPS, Scenario

_DIED_AWAY = 60  # relaxation times of the slowest mode; enough even for a Jordan block
_JUST_BEGUN = 1e-11  # relaxation times of the fastest
_SPACING = 0.002  # in log t; the kinks of |v|^α then cost under 1e-7
_TURNS_RESOLVED, _MOST_REFINEMENT = 10, 50  # radians for each relaxation time, at that spacing


def continuous_flow(model: Linearisation, kappa: float, u: Direction) -> tuple[Floats, Floats]:
    """v_t = exp(−(A − κI)ᵀt)·u."""
    # Shifted first, since the modes are accurate only beside the slowest rate of their own matrix.
    modes = (replace(model, A=model.A - kappa * np.eye(len(u))) if kappa else model).modes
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
