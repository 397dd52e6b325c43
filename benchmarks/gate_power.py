"""What the gate catches, what it passes, and the smallest errors that it sees.

Usage: python benchmarks/gate_power.py [faults] [correct] [smallest]
"""

import sys
from unittest import mock

from common import fresh_seeds, header, in_parallel, row
from implementations import (
    CORRECT,
    CORRECT_WITHOUT_REPLAY,
    FAULTS,
    OTHER_FAULTS,
    scaled_batch,
    scaled_rate,
    weight_decay,
)

import theorems


def verdict(implementation, seed, replay):
    results = theorems.gate(implementation, seed, replay=replay)
    return results.exit_status, results.diagnosis


def fails(implementation, seed, replay):
    """The verdict alone, which takes half the time."""
    with mock.patch("theorems.gating.gate.diagnose", return_value=[]):
        return verdict(implementation, seed, replay)[0] == 1


def verdicts(implementation, seeds, replay):
    return in_parallel(verdict, ((implementation, seed, replay) for seed in seeds))


def faults():
    seeds, missed = fresh_seeds(20), 0
    header(
        "fault", "seeds", "caught without replay", "with replay", "cause named", "wrong diagnosis"
    )
    for name, (implementation, cause) in (FAULTS | OTHER_FAULTS).items():
        used = seeds if name in FAULTS else seeds[:4]
        off, on = (verdicts(implementation, used, replay) for replay in (False, True))
        caught = [sum(status == 1 for status, _ in each) for each in (off, on)]
        right = [bool(cause) and cause in text for _, texts in off + on for text in texts]
        row(name, len(used), *caught, sum(right), len(right) - sum(right))
        missed += name in FAULTS and (min(caught) < len(used) or not all(right))
    return missed


def correct():
    seeds, failed = fresh_seeds(50), 0
    header("correct variant", "replay", f"passed of {len(seeds)}")
    for name, implementation in (CORRECT | CORRECT_WITHOUT_REPLAY).items():
        passed = sum(status == 0 for status, _ in verdicts(implementation, seeds, name in CORRECT))
        row(name, name in CORRECT, passed)
        failed += len(seeds) - passed
    return failed


def smallest():
    """Walks up a 1-2-5 ladder to the first error that is caught in 18 of 20 seeds."""
    seeds = fresh_seeds(20)
    ladder = [float(f"{digit}e{power}") for power in range(-7, 0) for digit in (1, 2, 5)]
    families = {
        "learning rate, relative": (lambda size: scaled_rate(1 + size), 2e-6),
        "batch size, relative": (lambda size: scaled_batch(1 - size), 2e-4),
        "weight decay": (weight_decay, 1e-6),
    }
    header("error", "replay", "smallest caught", "of 20")
    for name, (family, floor) in families.items():
        for replay in (True, False):
            for size in (each for each in ladder if each >= floor):
                caught = 0
                for tried in (slice(0, 4), slice(4, 20)):
                    cases = ((family(size), seed, replay) for seed in seeds[tried])
                    caught += sum(in_parallel(fails, cases))
                    if caught < 2:  # 18 is already out of reach
                        break
                if caught >= 18:
                    row(name, replay, size, caught)
                    break
    return 0


if __name__ == "__main__":
    parts = {"faults": faults, "correct": correct, "smallest": smallest}
    raise SystemExit(sum(parts[name]() for name in sys.argv[1:] or parts) > 0)
