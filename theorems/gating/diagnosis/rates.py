"""Steps in the right direction, of the wrong length: the rates used, and the rules behind them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from theorems.algorithm.schedules import LearningRate
from theorems.arrays import Floats, Integers
from theorems.gating.diagnosis.explanation import Explanation, factor_text, length_text, survivors
from theorems.gating.diagnosis.opening import NEAR
from theorems.gating.diagnosis.steps import Steps, scale

_PACES = range(1, 17)
_OFFSETS = range(-16, 17)
_LONGEST_EPOCH = 200
_DIGITS = (4, 7)  # those that people write, and those that float32 holds
_FAR = 0.01  # a step that no rate brings this near, over its scale, has the wrong direction


@dataclass(frozen=True, eq=False)
class Rates:
    """The rate that fits each step of a run's `path` best, and how far off it may be."""

    run: Steps
    used: Floats
    doubts: Floats

    @classmethod
    def of(cls, run: Steps) -> "Rates | None":
        """Every update's move is affine in the rate, so two trial steps give the best one."""
        apply, state, found = run.update.apply, run.update.init(run.start), []
        for i, (theta, after) in enumerate(zip(run.path, run.path[1:], strict=False), start=1):
            gradient = run.gradient(i, theta).mean
            idle, unit = (apply(theta, gradient, state, rate, i)[0] for rate in (0.0, 1.0))
            weights = 1 / scale(theta, after)
            slope, target = (unit - idle) * weights, (after - theta - idle) * weights
            squares = float(np.vdot(slope, slope))
            rate = float(np.vdot(slope, target)) / squares if squares else run.rates[i - 1]
            if not np.abs(target - rate * slope).mean() < _FAR:
                return None
            found.append((rate, NEAR * np.sqrt(slope.size / squares) if squares else np.inf))
            if state:
                state = apply(theta, gradient, state, rate, i)[1]
        used, doubts = np.array(found).reshape(-1, 2).T
        return cls(run, used, doubts)

    @property
    def stated(self) -> Floats:
        return self.run.rates[: len(self.used)]

    def allows(self, rates: Floats) -> bool:
        return bool(np.all(np.abs(rates[: len(self.used)] - self.used) <= self.doubts))


def of_all(runs: Sequence[Steps]) -> list[Rates]:
    """Empty unless every run's steps have the right direction."""
    found = []
    for run in runs:
        if (rates := Rates.of(run)) is None:
            return []
        found.append(rates)
    return found


def _proposal(
    found: Sequence[Rates], text: str, rates: Sequence[Floats], **declaration: Any
) -> Iterator[Explanation]:
    pairs = list(zip(found, rates, strict=True))
    as_stated = all(np.array_equal(new, each.run.rates) for each, new in pairs)
    if not as_stated and all(each.allows(new) for each, new in pairs):
        factors = [new / each.run.rates for each, new in pairs]
        model = [each.run.but(rates=new) for each, new in pairs]
        yield Explanation(text, model, length_text(factors), declaration=declaration or None)


def _multiple(found: Sequence[Rates], shapes: Sequence[Floats]) -> float:
    """The multiple of these shapes that is nearest to the rates used."""
    pairs = list(zip(found, shapes, strict=True))
    x = np.concatenate([shape[: len(each.used)] / each.doubts for each, shape in pairs])
    y = np.concatenate([each.used / each.doubts for each in found])
    return float(x @ y / (x @ x))


def named(found: Sequence[Rates]) -> Iterator[Explanation]:
    """Rules that turn the stated rates into those used."""
    if found:
        for rules in (_factors, _clocks, _restarts, _floors):
            yield from rules(found)


def _factors(found: Sequence[Rates]) -> Iterator[Explanation]:
    runs = [each.run for each in found]
    stated = [run.rates for run in runs]
    factor = _multiple(found, stated)
    text = f"steps are {factor_text(factor)} times the learning rate"
    text = f"{text}: they go uphill" if factor < 0 else text
    yield from _proposal(found, text, [factor * rates for rates in stated])
    if len({run.call_size for run in runs}) > 1:
        text = (
            f"steps are {factor_text(1 / runs[0].call_size)} times the learning rate: the gradient "
            "is divided by the number of replicates; sum the loss over them"
        )
        yield from _proposal(found, text, [run.rates / run.call_size for run in runs])


def _clock(found: Sequence[Rates], text: str, clocks: Iterator[Integers]) -> Iterator[Explanation]:
    """The stated schedule, read at other steps. Most clocks fail on the first run."""
    rates = []
    for each, clock in zip(found, clocks, strict=True):
        rates.append(each.run.schedule.at(np.maximum(clock, 1)))
        if not each.allows(rates[-1]):
            return
    yield from _proposal(found, text, rates)


def _clocks(found: Sequence[Rates]) -> Iterator[Explanation]:
    numbers = [each.run.numbers for each in found]
    yield from _clock(found, "the learning rate never decays", (0 * i for i in numbers))
    for pace in _PACES:
        for offset in _OFFSETS if pace == 1 else (0, 1 - pace):
            index = f"{pace if pace > 1 else ''}i{f'{offset:+d}' if offset else ''}"
            times = "twice" if pace == 2 else f"{pace} times"
            hint = f"advances {times} a step" if pace > 1 else f"is off by {abs(offset)}"
            text = f"the rate used at step i is that of step {index.replace('-', '−')}"
            clocks = (pace * i + offset for i in numbers)
            yield from _clock(found, f"{text}: the schedule {hint}", clocks)
    for period in range(2, min(_LONGEST_EPOCH, max(map(len, numbers)))):
        text = f"the schedule advances only once in {period} steps"
        yield from _clock(found, text, ((i - 1) // period + 1 for i in numbers))


def _restarts(found: Sequence[Rates]) -> Iterator[Explanation]:
    """A run's clock goes back to 1 wherever it would otherwise go wrong."""
    clocks, restarts = [], []
    for each in found:
        clock, shown = each.run.numbers, len(each.used)
        while (wrong := np.abs(each.run.rates[clock - 1][:shown] - each.used) > each.doubts).any():
            if clock[row := int(wrong.argmax())] <= 2:  # at every step, it is no clock at all
                return
            clock = np.concatenate([clock[:row], each.run.numbers[: len(clock) - row]])
            restarts.append(row + 1)
        clocks.append(clock)
    if restarts:
        text = f"the learning-rate schedule restarts at step {restarts[0]}"
        yield from _clock(found, text, iter(clocks))


def _floors(found: Sequence[Rates]) -> Iterator[Explanation]:
    lowest = min(found, key=lambda each: each.stated.min())
    guess = lowest.used[lowest.stated.argmin()]
    held = [1.0 * (each.run.rates < guess) for each in found]
    floor = _multiple(found, held)
    if any(np.any(each.run.rates > floor) for each in found):
        rates = [np.maximum(each.run.rates, floor) for each in found]
        yield from _proposal(found, f"the learning rate stops decaying at {floor:.4g}", rates)


def _power_law(each: Rates) -> tuple[float, float]:
    """Its first rate and its exponent."""
    logs = np.log(each.run.numbers[: len(each.used)]), np.log(each.used)
    slope, intercept = np.polyfit(*logs, 1, w=each.used / each.doubts)
    return float(np.exp(intercept)), float(-slope)


def _own_schedule(found: Sequence[Rates], decay: float, digits: int) -> Iterator[Explanation]:
    decay = round(decay, digits - 1) + 0.0
    shapes = [each.run.numbers**-decay for each in found]
    initial = float(f"{_multiple(found, shapes):.{digits}g}")
    text = f"the learning rate is {initial:g}{f'·i^({-decay:g})' if decay else ' at every step'}"
    own = {"initial": initial, "decay": decay} if decay else initial
    rates = [initial * shape for shape in shapes]
    yield from _proposal(found, f"{text}, not the stated one", rates, learning_rate=own)


def power_laws(found: Sequence[Rates]) -> Iterator[Explanation]:
    """One power law or constant for all runs, whatever is stated; failing that, one for each."""
    if not found or any(len(each.used) < 3 or each.used.min() <= 0 for each in found):
        return
    laws = [_power_law(each) for each in found]
    _, decay = laws[int(np.argmax([np.sum(each.used / each.doubts) for each in found]))]
    for digits in _DIGITS:
        if common := survivors(_own_schedule(found, decay, digits)):
            yield from common
            return
    rates = [c * each.run.numbers**-rho for each, (c, rho) in zip(found, laws, strict=True)]
    for each, (initial, decay) in zip(found, laws, strict=True):
        stated = each.run.schedule
        if isinstance(stated, LearningRate) and round(decay, 4) != round(stated.decay, 4):
            text = (
                f"the learning rate decays with exponent {round(decay, 4):.4g}, not "
                f"{stated.decay:g}: it is {initial:.4g}·i^({round(-decay, 4):.4g})"
            )
            yield from _proposal(found, text, rates)
            return


def unnamed(found: Sequence[Rates]) -> Iterator[Explanation]:
    """Each step has a rate of its own."""
    if not all(each.run.can_refute_choices for each in found):
        return
    for each in found:
        if (wrong := np.flatnonzero(np.abs(each.used - each.stated) > each.doubts / 10)).size:
            used, stated = each.used[wrong[0]], each.stated[wrong[0]]
            length = (
                f"{factor_text(used / stated)} times the stated" if stated else f"rate {used:g}"
            )
            text = (
                f"steps have the right direction but the wrong length in at least {wrong.size} of "
                f"{len(each.used)} steps; step {wrong[0] + 1} is the first, at {length}"
            )
            yield from _proposal(found, text, [each.used for each in found])
            return
