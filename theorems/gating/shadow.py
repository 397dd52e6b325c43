"""Shadows an optimiser in float64, with a bound on how far float32 code may differ from it.

The optimiser's state is hidden, so it is recomputed along the implementation's own iterates, and a
bound on its rounding, its doubt, is carried with it. How a doubt spreads through a step is measured
by nudging each input of the update's own `step`, so any update can be shadowed, even one that
jumps, as a sign does. Arrays are (replicates, d). Bounds are float32's whatever the dtype.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from theorems.algorithm.average import Average
from theorems.algorithm.update import State, Update
from theorems.arrays import Floats

EPSILON = float(np.finfo(np.float32).eps)
FLUSHED = float(np.finfo(np.float32).tiny)
_SPARE = 32  # operations in a gradient, besides its sums
_FEW = 4  # operations that make a state, a scheduled rate or plain SGD's move
_MOVE = 16  # operations in any other move, such as Adam's
_WRITES = 2  # units of θ's last place; each write of θ, and a decay factor, costs half of one
_TORCH_NORM_GUARD = 2e-6  # twice what clip_grad_norm_ adds to the norm that it divides by
_STRAYED = 0.1  # of the longest move; paths further apart than this need not stay together


def rounding(terms: float | Floats, size: Floats) -> Floats:
    """The most that float32 can lose in a sum of that many terms, with 32 operations to spare."""
    return np.asarray(EPSILON * (_SPARE + terms) * size + FLUSHED)


class Gradient(NamedTuple):
    """A batch's mean gradient, the same with every term in absolute value, and how many terms."""

    mean: Floats
    sizes: Floats
    terms: float


class Prediction(NamedTuple):
    """What a step should give, and how far from that rounding can put it."""

    value: Floats
    allowance: Floats

    def admits(self, yielded: Floats) -> bool:
        return bool((np.abs(yielded - self.value) <= self.allowance).all())


def _sign_patterns(shape: tuple[int, ...]) -> Floats:
    """Up and down, and the same with every other coordinate reversed."""
    alike, alternate = np.ones(shape), np.ones(shape) * (-1.0) ** np.arange(shape[-1])
    return np.array([alike, -alike, alternate, -alternate])


def cancellation(update: Update, steps: Floats) -> Floats:
    """At each step i, the relative error of 1 − β^i in float32, over all that may be a β."""
    settings = update.model_dump(exclude=set(Update.model_fields)).values()
    values = [v for each in settings for v in (each if isinstance(each, tuple) else [each])]
    betas = np.array([v for v in values if isinstance(v, float) and 0.5 < v < 1])[:, None]
    held = np.abs(betas.astype(np.float32) - betas) / (1 - betas)
    return np.asarray((held + EPSILON / 2 / (1 - betas**steps)).sum(axis=0))


def _by_row(part: object) -> bool:
    """A part of the state with a row for each replicate, and not a counter."""
    return np.ndim(part) == 2  # type: ignore[arg-type]


class _Planned(NamedTuple):
    rate: float
    rate_doubt: float
    cancelled: float


def _plans(update: Update, stretches: Iterable[Floats]) -> Iterator[_Planned]:
    done, peak = 0, 0.0
    for rates in stretches:
        steps, peak = done + np.arange(1.0, len(rates) + 1), float(rates.max(initial=peak))
        # A schedule computed in float32 cancels against its peak, and a power loses a little more
        # at each step.
        doubts = EPSILON * (_FEW * (peak - rates) + steps * rates / 2)
        yield from map(_Planned, *np.array([rates, doubts, cancellation(update, steps)]).tolist())
        done += len(rates)


class Shadow:
    """An update's state and its doubt. Call `step` once for each of the rates, in order.

    The rates come in stretches, so that a very long run need not hold them all.
    """

    def __init__(self, update: Update, start: Floats, rates: Iterable[Floats]) -> None:
        self._update, self._plans, self._step = update, _plans(update, rates), 0
        self._state: State = update.init(start)
        self._doubts = [0 * part for part in self._state]
        self._plain = update.is_plain
        # In the built-in updates it only scales the move. In another it could tip a sign.
        self._misweighted = 0 if update.is_built_in else cancellation(update, np.ones(1))[0]
        self._apply = update.step if update.clip_norm else update.apply
        # One nudge shows all that a linear update does with an input.
        self._patterns = 1 if update.linear and not update.clip_value else 4
        self._nudges: dict[tuple[int, ...], Floats] = {}

    def step(self, theta: Floats, gradient: Gradient) -> Prediction:
        """θ_i, from θ_{i−1} and the gradient there."""
        plan = next(self._plans)
        mean, doubt = gradient.mean, rounding(gradient.terms, gradient.sizes)
        if self._update.clip_norm:
            mean, doubt = self._norm_clipped(gradient, doubt, self._update.clip_norm)
        size, few = np.abs(theta), EPSILON * _FEW
        relative = (few if self._plain else EPSILON * _MOVE) + plan.cancelled
        inputs = [theta, mean, *self._state]
        doubts = [few * size, doubt + self._misweighted * np.abs(mean), *self._doubts]
        (move, *state), (move_doubt, *self._doubts) = self._spread(inputs, doubts, plan)
        self._state = tuple(state)
        self._doubts = [
            each + few * np.abs(part) + FLUSHED
            for each, part in zip(self._doubts, state, strict=True)
        ]
        # Plain SGD may write θ once for each sample.
        writes = _SPARE + gradient.terms if self._plain else _WRITES
        writes += (self._step == 1) / 2  # θ_0 is rounded as it is read
        allowance = move_doubt + relative * np.abs(move) + (EPSILON * writes * size + FLUSHED)
        # Each step may have flushed a square to zero. Twice, since the longer move rounds too.
        lost = self._step * FLUSHED
        allowance += 2 * self._update.underflow(self._state, plan.rate, self._step, lost)
        return Prediction(theta + move, allowance)

    def _norm_clipped(
        self, gradient: Gradient, doubt: Floats, limit: float
    ) -> tuple[Floats, Floats]:
        clipped = self._update.clip(gradient.mean)
        norm = np.linalg.norm(gradient.mean, axis=-1, keepdims=True)
        norm_doubt = np.linalg.norm(doubt, axis=-1, keepdims=True) + rounding(gradient.terms, norm)
        factor, least = (
            limit / np.maximum(each, limit)
            for each in (norm, norm + norm_doubt + _TORCH_NORM_GUARD)
        )
        most = limit / np.maximum(norm - norm_doubt, limit)
        change = np.maximum(most - factor, factor - least)
        return clipped, most * doubt + change * np.abs(gradient.mean)

    def _spread(
        self, inputs: Sequence[Floats], doubts: Sequence[Floats], plan: _Planned
    ) -> tuple[list[Floats], list[Floats]]:
        """The move and the new state, and the sum of what each input's doubt does to them."""
        rate, rate_doubt, _ = plan
        step = self._step = self._step + 1
        copies = 1 + len(inputs) * self._patterns
        stacked = [
            self._nudged(value, doubt, k, copies) if _by_row(value) else value
            for k, (value, doubt) in enumerate(zip(inputs, doubts, strict=True))
        ]
        with np.errstate(all="ignore"):  # a nudge may take a square below zero
            move, state = self._apply(stacked[0], stacked[1], tuple(stacked[2:]), rate, step)
            faster = self._apply(inputs[0], inputs[1], tuple(inputs[2:]), rate + rate_doubt, step)
        values, spreads = [], []
        for part, other in zip((move, *state), (faster[0], *faster[1]), strict=True):
            value, spread = part, 0
            if _by_row(part):
                rows = part.reshape(copies, -1, part.shape[1])
                value = rows[0]
                changes = np.abs(rows[1:] - value).reshape(-1, self._patterns, *value.shape)
                spread = np.fmax.reduce(changes, axis=1, initial=0).sum(axis=0)
            values.append(value)
            spreads.append(spread + np.abs(other - value))
        return values, spreads

    def _nudged(self, value: Floats, doubt: Floats, k: int, copies: int) -> Floats:
        """Copies of input k, one above another; those that are its turn are moved by its doubt."""
        if value.shape not in self._nudges:
            self._nudges[value.shape] = _sign_patterns(value.shape)[: self._patterns]
        rows = np.empty((copies, *value.shape))
        rows[:] = value
        first = 1 + k * self._patterns
        rows[first : first + self._patterns] += self._nudges[value.shape] * doubt
        return rows.reshape(-1, value.shape[1])


def predict_steps(
    update: Update,
    start: Floats,
    iterates: Iterable[Floats],
    gradients: Iterable[Gradient],
    rates: Floats,
) -> Iterator[Prediction]:
    """Each of θ_1, θ_2, …, from the implementation's own previous iterate and the gradient there.

    Whole paths are not compared: under heavy tails rounding parts them by more than any one step.
    """
    shadow, theta = Shadow(update, start, [rates]), start
    for following, gradient in zip(iterates, gradients, strict=False):
        yield shadow.step(theta, gradient)
        theta = following


def predict_path(
    update: Update, start: Floats, gradient_at: Callable[[int, Floats], Gradient], rates: Floats
) -> Iterator[Prediction]:
    """Each of θ_1, θ_2, …, from θ_0 alone, for an implementation that hides its iterates.

    Eight more paths are pushed by the whole allowance at each step, four steadily and four at
    random, and the furthest of them gives the allowance. It is infinite once they have strayed.
    `gradient_at(i, theta)` gets several copies of the replicates, one above another.
    """
    shadow, steady = Shadow(update, start, [rates]), _sign_patterns(start.shape)
    rng = np.random.default_rng(0)  # any signs will do
    paths, rows = np.tile(start, (9, 1, 1)), len(start)
    state = update.init(np.concatenate(paths[1:]))
    longest, strayed = np.zeros((rows, 1)), np.zeros((rows, 1), bool)
    for step, rate in enumerate(rates.tolist(), start=1):
        flat = paths.reshape(-1, start.shape[1])
        mean, sizes, terms = gradient_at(step, flat)
        value, allowance = shadow.step(flat[:rows], Gradient(mean[:rows], sizes[:rows], terms))
        moves, state = update.apply(flat[rows:], mean[rows:], state, rate, step)
        longest = np.maximum(longest, np.abs(value - paths[0]).max(axis=1, keepdims=True))
        erratic = np.sign(rng.random((2, *start.shape)) - 0.5)
        pushes = np.concatenate([steady, erratic, -erratic]) * allowance
        paths = np.concatenate([value[None], paths[1:] + moves.reshape(pushes.shape) + pushes])
        apart = np.abs(paths[1:] - value).max(axis=0).max(axis=1, keepdims=True)
        if not update.is_linear:
            strayed |= (apart > _STRAYED * longest) & (longest > 0)
        yield Prediction(value, np.where(strayed, np.inf, apart + allowance))


def predict_averages(
    average: Average, start: Floats, iterates: Floats, doubts: Floats | None = None
) -> Prediction:
    """The average after each of the (step, replicate, d) iterates, which may have doubts."""

    def running(first: Floats, values: Floats) -> Floats:
        return np.array(list(average.running(first, values)))

    magnitudes = np.abs(iterates)
    sizes = running(np.abs(start), magnitudes)
    # Each step rounds the old average, the new iterate and their blend, and all of that is kept.
    fresh = EPSILON * (np.concatenate([np.abs(start)[None], sizes[:-1]]) + magnitudes + sizes)
    shares = average.share(np.arange(1, len(iterates) + 1))[:, None, None]
    inherited = 0 if doubts is None else np.where(np.isinf(doubts), 0, doubts)
    allowance = running(0 * start, fresh / shares + inherited) + rounding(0, sizes)
    if doubts is not None:
        allowance[np.isinf(doubts)] = np.inf
    return Prediction(running(start, iterates), allowance)
