"""Evidence that the innovations are independent.

Each test multiplies a fair sign by something that it must not depend on.
"""

from collections.abc import Iterator

import numpy as np

from theorems.arrays import Floats, Integers
from theorems.checks.judging import Finding, Probe, most_suspicious
from theorems.gating.evidence.coins import agreement
from theorems.gating.evidence.innovations import obstacle
from theorems.gating.evidence.kind import Evidence, Plan
from theorems.gating.innovations import Innovations, signs
from theorems.gating.spikes import spike_chance
from theorems.gating.trial import Trial

_MOST_PAIRED = 2048  # steps or replicates compared pair by pair
_ROWS_AT_ONCE = 128
_PAIRED_STEPS = 48  # enough to tell a copy of a replicate from chance
_LAGS = (1, 2, 3, 4)
_LARGE, _TYPICAL_OF = 4, 100  # a large state is this many medians of so many replicates


class Independence(Evidence):
    name = "independence"
    statement = (
        "That noise must be independent across steps, replicates and coordinates, and of the state."
    )

    def plan(self, first: Trial) -> Plan:
        if spike_chance(first.scenario) or obstacle(first):
            return Plan()
        steps, replicates, dimension = first.innovations.values.shape
        tests = [
            ("replicates", _across_replicates, replicates),
            ("steps", _across_steps, steps),
            ("state", _against_state, steps),
            ("coordinates", _across_coordinates, dimension),
        ]
        return Plan([Probe(name, test, quiet=True) for name, test, count in tests if count > 1])


def _across_steps(trial: Trial) -> Finding:
    found = trial.innovations
    findings = [
        agreement(coins[lag:] * coins[:-lag], f"{name}s at steps i and i + {lag}")
        for name, coins in found.coins.items()
        for lag in _LAGS
        if lag < len(coins)
    ]
    by_step = found.coins["sign"].reshape(len(found.steps), -1)
    return most_suspicious([*findings, _closest_pair(by_step, "steps", found.steps)])


def _across_replicates(trial: Trial) -> Finding:
    coins = trial.innovations.coins["sign"]
    neighbours = agreement(coins[:, 1:] * coins[:, :-1], "signs in neighbouring replicates")
    rows = coins[:_PAIRED_STEPS].transpose(1, 0, 2).reshape(coins.shape[1], -1)
    return most_suspicious([neighbours, _closest_pair(rows, "replicates", np.arange(len(rows)))])


def _across_coordinates(trial: Trial) -> Finding:
    return most_suspicious(
        agreement(coins[..., 1:] * coins[..., :-1], f"{name}s in neighbouring coordinates")
        for name, coins in trial.innovations.coins.items()
    )


def _against_state(trial: Trial) -> Finding:
    """A wrong drift leaks the state into the innovations, most when the error is large."""
    return most_suspicious(
        agreement(trial.innovations.coins["sign"][1:] * known, f"the sign and {name}")
        for name, known in _known_signs(trial.innovations)
    )


def _known_signs(found: Innovations) -> Iterator[tuple[str, Floats]]:
    states = {"the error": found.errors[1:], "the last move": np.diff(found.errors, axis=0)}
    for name, state in states.items():
        known, sizes = signs(state > 0), np.abs(state)
        yield f"that of {name}", known
        # Each step's own threshold, so that it is known before that step's noise is drawn.
        typical = np.median(sizes[:, :_TYPICAL_OF], axis=1, keepdims=True)
        yield f"that of {name}, where large", known * (sizes > _LARGE * typical)


def _closest_pair(coins: Floats, what: str, numbers: Integers) -> Finding:
    """The two rows whose signs agree, or disagree, the most."""
    rows = coins[:_MOST_PAIRED]
    best, pair = -1.0, (0, 0)
    for low in range(0, len(rows) - 1, _ROWS_AT_ONCE):
        sums = np.abs(rows[low : low + _ROWS_AT_ONCE] @ rows[low:].T)
        np.fill_diagonal(sums, -1)
        if sums.flat[flat := int(sums.argmax())] > best:
            row, column = divmod(flat, sums.shape[1])
            best, pair = float(sums.flat[flat]), (low + row, low + column)
    pairs = len(rows) * (len(rows) - 1) // 2
    named = f"{what} {numbers[pair[0]]} and {numbers[pair[1]]}, the closest of {pairs:,} pairs"
    return agreement(rows[pair[0]] * rows[pair[1]] * bool(pairs), named, max(pairs, 1))
