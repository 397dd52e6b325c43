"""Steps in the right direction, of the wrong length."""

from dataclasses import replace

import numpy as np

from theorems.arrays import Floats, Integers
from theorems.gating.diagnosis.moves import Moves


def factor_text(factor: float) -> str:
    """With enough digits to show how it differs from 1."""
    if abs(factor) < 0.1:
        return f"{round(factor, 9) + 0.0:.3g}"
    digits = int(np.clip(1 - np.log10(abs(factor - 1) + 1e-9), 2, 7))
    return f"{factor:.{digits}f}"


def _same(found: Floats, model: Floats | float) -> bool:
    return bool(np.allclose(found, model, rtol=2e-4, atol=0))


def yields_early(moves: Moves) -> str | None:
    whole = moves.trace
    assert whole.iterates is not None
    if moves.descent[0].any():
        return None
    shifted = Moves.of(replace(whole, steps=whole.steps[:-1], iterates=whole.iterates[1:]))
    if shifted and shifted.are_correct():
        return "it yields θ before the update, so step i shows θ_{i−1}"
    return None


def scaled_steps(moves: Moves) -> str | None:
    fitted = []
    for row in range(len(moves.rates)):
        if (fit := moves.explain([moves.planned], slice(row, row + 1))) is None:
            return None
        fitted.append(fit[0])
    factors = np.array(fitted)
    if np.abs(factors).max() < 1e-9:
        return f"in {moves.scenario.name} the iterates never move"
    return (
        _constant(moves, factors)
        or _divisor(moves, factors)
        or _schedule(moves, factors)
        or _departure(factors)
    )


def _constant(moves: Moves, factors: Floats) -> str | None:
    factor = float(np.median(factors))
    if not _same(factors, factor) or np.ptp(factors) > 0.1 * abs(factor - 1):
        return None
    text = f"steps are {factor_text(factor)} times the learning rate"
    if moves.trace.call_size > 2 and _same(factors, 1 / moves.trace.call_size):
        return (
            f"{text}: the gradient is divided by the number of replicates; sum the loss over them"
        )
    return f"{text}: they go uphill" if factor < 0 else text


def _divisor(moves: Moves, factors: Floats) -> str | None:
    sizes = np.array([len(batch) for batch in moves.batches])
    if factors.min() <= 0 or np.ptp(sizes) == 0:
        return None
    divisors = sizes / factors
    if _same(divisors, 1):
        return "gradients are summed over the batch, not averaged"
    if _same(divisors, divisors[0]):
        return (
            f"in batches of {sizes.min()} to {sizes.max()}, the summed gradient is divided by "
            f"{divisors[0]:.4g}, not by the batch size"
        )
    if (excess := round(divisors[0] - sizes[0])) and _same(divisors, sizes + excess):
        sign = "+" if excess > 0 else "−"
        return f"the batch's summed gradient is divided by b {sign} {abs(excess)}, not by b"
    return None


def _schedule(moves: Moves, factors: Floats) -> str | None:
    schedule, steps = moves.scenario.learning_rate, np.arange(1, factors.size + 1)
    used = factors * moves.rates.ravel()
    if used.min() <= 0:
        return None
    if schedule.decay:
        # The step of the stated schedule that has each rate.
        clock = np.round(np.clip(used / schedule.initial, 1e-9, 1e9) ** (-1 / schedule.decay))
        if clock.min() >= 1 and _same(used, schedule.at(clock)) and (text := _clock(clock, steps)):
            return text
    slope, intercept = np.polyfit(np.log(steps), np.log(used), 1)
    if _same(used, np.exp(intercept) * steps**slope) and abs(slope + schedule.decay) > 2e-4:
        return (
            f"the learning rate decays with exponent {-slope:.4g}, not {schedule.decay:g}: "
            f"it is {np.exp(intercept):.4g}·i^({slope:.4g})"
        )
    if _same(used, np.maximum(moves.rates.ravel(), used[-1])) and _same(used[-3:], used[-1]):
        return f"the learning rate stops decaying at {used[-1]:.4g}"
    return None


def _clock(clock: Floats, steps: Integers) -> str | None:
    if np.all(clock == 1):
        return "the learning rate never decays"
    pace = int(clock[-1] - clock[-2])
    offset = int(clock[-1] - pace * steps[-1])
    if (
        pace > 0
        and (pace, offset) != (1, 0)
        and np.all(clock == np.maximum(pace * steps + offset, 1))
    ):
        index = f"{pace if pace > 1 else ''}i" + (
            f"{offset:+d}".replace("-", "−") if offset else ""
        )
        hint = (
            f"the schedule advances {pace} times per step"
            if pace > 1
            else f"the schedule is off by {abs(offset)}"
        )
        return f"the rate used at step i is that of step {index}: {hint}"
    restarts = np.flatnonzero(clock[1:] == 1) + 1
    if restarts.size and np.all((np.diff(clock) == 1) | (clock[1:] == 1)):
        return f"the learning-rate schedule restarts at step {restarts[0] + 1}"
    return None


def _departure(factors: Floats) -> str | None:
    wrong = np.flatnonzero(np.abs(factors - 1) > 2e-4)
    if not wrong.size:
        return None
    return (
        f"steps have the right direction but the wrong length in {wrong.size} of {factors.size} "
        f"steps; step {wrong[0] + 1} is the first, "
        f"at {factor_text(factors[wrong[0]])} times the stated"
    )
