"""Steps along something other than the mean gradient, and iterates that are not the steps' own."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from theorems.arrays import Floats
from theorems.gating.diagnosis.explanation import Explanation, factor_text, length_text
from theorems.gating.diagnosis.opening import Opening, positive_fit
from theorems.gating.diagnosis.steps import GradientAt, Steps
from theorems.gating.diagnosis.wording import as_if_scaled
from theorems.gating.shadow import EPSILON, Gradient, rounding

_FORMATS = {8: "bfloat16", 11: "float16"}  # by significant bits
_FACTORS = 4.0 ** np.arange(-10, 11)


def _with(runs: Sequence[Steps], change: Callable[[Steps], GradientAt]) -> list[Steps]:
    return [run.but(gradient=change(run)) for run in runs]


def scaled(stated: GradientAt, factors: Floats) -> GradientAt:
    def gradient(i: int, theta: Floats) -> Gradient:
        mean, sizes, terms = stated(i, theta)
        return Gradient(factors[i - 1] * mean, abs(factors[i - 1]) * sizes, terms)

    return gradient


def _scaled(runs: Sequence[Steps], text: str, factors: Sequence[Floats]) -> Explanation:
    model = [
        run.but(gradient=scaled(run.gradient, each))
        for run, each in zip(runs, factors, strict=True)
    ]
    weaker = length_text(factors)
    if weaker and not runs[0].update.linear:
        weaker = as_if_scaled(factors[0][0])
    return Explanation(text, model, weaker)


def divisors(runs: Sequence[Steps]) -> Iterator[Explanation]:
    sizes = [run.sizes.astype(float) for run in runs]
    yield _scaled(runs, "gradients are summed over the batch, not averaged", sizes)
    if np.ptp(np.concatenate(sizes)):  # or else any constant factor is some divisor
        for sign, excess in (("+", 1), ("−", -1)):
            text = f"the batch's summed gradient is divided by b {sign} 1, not by b"
            yield _scaled(runs, text, [b / np.maximum(b + excess, 1) for b in sizes])


def factors(runs: Sequence[Steps]) -> Iterator[Explanation]:
    """A constant factor on the mean gradient, or on the sum."""
    if factor := _factor(runs):
        size = factor_text(factor)
        text = f"the gradient is {size} times the batch's mean before the update takes it"
        yield _scaled(runs, text, [np.full(len(run.rates), factor) for run in runs])
    elif factor := _factor(_with(runs, lambda run: scaled(run.gradient, 1.0 * run.sizes))):
        text = f"the summed gradient is divided by {1 / factor:.4g}, not by the batch size"
        yield _scaled(runs, text, [factor * run.sizes for run in runs])


def _factor(runs: Sequence[Steps]) -> float | None:
    if not runs[0].can_stack or (opening := Opening.of(runs)) is None:
        return None
    return positive_fit(lambda f: opening.errors(runs[0].update, f * opening.gradients), _FACTORS)


def _accumulated(run: Steps) -> GradientAt:
    totals: dict[int, Floats] = {}

    def gradient(i: int, theta: Floats) -> Gradient:
        mean, sizes, terms = run.gradient(i, theta)
        totals[i] = totals.get(i - 1, 0) + np.array([mean, sizes])
        return Gradient(totals[i][0], totals[i][1], terms)

    return gradient


def _previous(run: Steps) -> GradientAt:
    earlier = {}

    def gradient(i: int, theta: Floats) -> Gradient:
        earlier[i] = run.gradient(i, theta)
        return earlier[max(i - 1, 1)]

    return gradient


def _after_none(run: Steps) -> GradientAt:
    return scaled(_previous(run), 1.0 * (run.numbers > 1))


def _sign(run: Steps) -> GradientAt:
    def gradient(i: int, theta: Floats) -> Gradient:
        mean, sizes, terms = run.gradient(i, theta)
        may_flip = np.abs(mean) <= rounding(terms, sizes)
        return Gradient(np.sign(mean), may_flip / EPSILON, 0)

    return gradient


def _normalised(run: Steps) -> GradientAt:
    def gradient(i: int, theta: Floats) -> Gradient:
        mean, sizes, terms = run.gradient(i, theta)
        norm, size = (np.linalg.norm(each, axis=1, keepdims=True) for each in (mean, sizes))
        return Gradient(mean / norm, (sizes + size) / norm, terms)

    return gradient


def substitutes(runs: Sequence[Steps]) -> Iterator[Explanation]:
    late = "the gradient is stale: step i applies the gradient of step i−1"
    for text, change in (
        ("gradients accumulate: they are never zeroed between steps", _accumulated),
        (late, _previous),
        (late, _after_none),
        ("steps follow the gradient's sign, not the gradient", _sign),
        ("gradients are scaled to a norm of 1", _normalised),
    ):
        # One sign that may flip would swamp a clipped norm, and then any steps would fit.
        if not (change is _sign and runs[0].update.clip_norm):
            yield Explanation(text, _with(runs, change))


def low_precision(runs: Sequence[Steps]) -> Iterator[Explanation]:
    for bits, name in _FORMATS.items():
        thetas = (theta for run in runs for theta in run.iterates.values())
        if not any(np.any(np.frexp(theta)[0] * 2**bits % 1) for theta in thetas):
            model = [run.but(precision=2.0 ** (1 - bits)) for run in runs]
            yield Explanation(f"parameters are rounded to {name}, which loses small updates", model)
            return


def frozen(runs: Sequence[Steps]) -> Iterator[Explanation]:
    yield Explanation("the iterates never move", [run.but(rates=0 * run.rates) for run in runs])


def yields_early(runs: Sequence[Steps]) -> Iterator[Explanation]:
    if all(np.allclose(run.path[1], run.start, rtol=1e-6, atol=0) for run in runs):
        model = [
            run.but(
                iterates={i - 1: theta for i, theta in run.iterates.items() if i > 1},
                rates=run.rates[:-1],
            )
            for run in runs
        ]
        yield Explanation("it yields θ before the update, so step i shows θ_{i−1}", model)
