"""Averages that are the wrong function of the iterates."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from theorems.algorithm.average import Average
from theorems.arrays import Booleans, Floats
from theorems.gating.diagnosis.explanation import Explanation, shared
from theorems.gating.diagnosis.steps import Steps, scale
from theorems.gating.shadow import EPSILON, predict_averages

_LATER = 2  # steps after its start that an average needs, to be more than a coincidence


class _Listed(Average):
    """Gives each new iterate a listed share."""

    shares: Any

    def share(self, step: ArrayLike) -> Floats:
        # The rounding bound divides by a share.
        return np.asarray(np.maximum(self.shares[np.asarray(step) - 1], EPSILON**2))


def _agreements(run: Steps) -> Booleans:
    """By step: the model's average of the run's iterates is the one shown, to rounding."""
    assert run.averages is not None
    value, allowance = predict_averages(run.average, run.start, np.array(run.path[1:]))
    return np.asarray(np.all(np.abs(run.averages - value) <= allowance, axis=(1, 2)))


def _is_reproduced(run: Steps, declared: Average) -> bool:
    """Before it starts, an average may also be held at its first value."""
    assert run.averages is not None
    held = np.all(run.averages == run.averages[0], axis=(1, 2)) | (run.numbers < declared.start)
    return bool(np.all(_agreements(run) | (held & (run.numbers < run.average.start))))


def _equals_iterate(run: Steps) -> Booleans:
    return _agreements(run.but(average=Average(start=len(run.rates))))


def _decay(runs: Sequence[Steps], starts: Sequence[int]) -> float:
    """The one weight on the old average that fits all the steps after these starts best."""
    along = squares = 0.0
    for run, start in zip(runs, starts, strict=True):
        assert run.averages is not None
        late = slice(max(start, 1), None)
        thetas, new = np.array(run.path[1:])[late], run.averages[late]
        old = run.averages[late.start - 1 : -1]
        if len(new):
            weights = 1 / scale(old, thetas)
            along += float(np.vdot((old - thetas) * weights, (new - thetas) * weights))
            squares += float(np.sum(((old - thetas) * weights) ** 2))
    return along / squares if squares else 0


def _differences(found: Average, stated: Average) -> str:
    parts = []
    if found.decay != stated.decay:
        if found.decay and stated.decay:
            parts.append(f"the average's decay is {found.decay}, not the declared {stated.decay}")
        elif found.decay:
            parts.append(f"the average is exponential, with decay {found.decay}, not uniform")
        else:
            parts.append("the average is uniform, not exponential")
    if found.start == 0 < stated.start:
        parts.append("the average counts the start θ_0 as one of the iterates")
    elif found.start != stated.start:
        parts.append(f"averaging starts at step {found.start}, not {stated.start}")
    return "; ".join(parts)


def _other_averages(runs: Sequence[Steps], equal: Sequence[Booleans]) -> Iterator[Explanation]:
    """It starts at the last step at which it is the iterate: the same in every run, or its own."""
    own = [int(np.flatnonzero(each)[-1]) + 1 if each.any() else 0 for each in equal]
    longest = int(np.argmax([len(each) for each in equal]))
    if own[longest] + _LATER > len(equal[longest]):
        return
    for starts in dict.fromkeys([(own[longest],) * len(runs), tuple(own)]):
        fitted = _decay(runs, starts)
        short = dict.fromkeys(round(fitted, digits) for digits in range(1, 9))
        for decay in (runs[0].average.decay, None, *(each for each in short if 0 < each < 1)):
            found = [Average(start=start, decay=decay) for start in starts]
            texts = (_differences(a, run.average) for a, run in zip(found, runs, strict=True))
            table: dict[str, Any] = {"average": found[0].model_dump(exclude_defaults=True)}
            model = [run.but(average=each) for run, each in zip(runs, found, strict=True)]
            if text := next(filter(None, texts), None):
                yield Explanation(text, model, declaration=table if len(set(found)) == 1 else None)


def _listed(runs: Sequence[Steps], text: str, shares: Callable[[Steps], Floats]) -> Explanation:
    averages = [_Listed.model_construct(start=r.average.start, shares=shares(r)) for r in runs]
    return Explanation(text, [run.but(average=a) for run, a in zip(runs, averages, strict=True)])


def _slips(runs: Sequence[Steps], equal: Sequence[Booleans]) -> Iterator[Explanation]:
    yield _listed(runs, "the average is only the last iterate", lambda run: 1.0 + 0 * run.numbers)
    if all(each.all() for each in equal):
        return
    swapped = "the averaging weights are swapped: the old average gets the new iterate's weight"
    yield _listed(runs, swapped, lambda run: 1 - run.average.share(run.numbers))
    yield _listed(runs, swapped, lambda run: 1 - run.average.share(run.numbers + 1))
    yield _listed(
        runs, swapped, lambda run: np.where((s := run.average.share(run.numbers)) < 1, 1 - s, 1)
    )
    # A restart follows at least one step of real averaging; otherwise it is a late start.
    restarts = {
        run: run.numbers[each & (run.numbers > run.average.start)]
        for run, each in zip(runs, equal, strict=True)
    }
    firsts = [(steps[0], run.average.start) for run, steps in restarts.items() if steps.size]
    if firsts and all(step > start + 1 for step, start in firsts):

        def shares(run: Steps) -> Floats:
            begun = np.maximum.accumulate(run.numbers * np.isin(run.numbers, restarts[run]))
            clock = np.where(begun, run.numbers - begun + run.average.start, run.numbers)
            return run.average.share(clock)

        text = f"the average restarts at step {firsts[0][0]}, and forgets the iterates before it"
        yield _listed(runs, text, shares)


def explain_average(runs: Sequence[Steps]) -> Explanation | None:
    """What the averages shown are, if they are not the declared ones and a model fits them all."""
    if any(run.averages is None or not run.is_all_shown for run in runs):
        return None
    if all(_is_reproduced(run, run.average) for run in runs):
        return None

    def fits(each: Explanation) -> bool:
        pairs = sorted(zip(each.model, runs, strict=True), key=lambda pair: len(pair[1].rates))
        return all(_is_reproduced(model, run.average) for model, run in pairs)

    equal = [_equals_iterate(run) for run in runs]
    if fitting := list(filter(fits, _slips(runs, equal))):
        return shared(fitting)
    return next(filter(fits, _other_averages(runs, equal)), None)
