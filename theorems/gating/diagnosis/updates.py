"""Which update the steps follow: its rule, its clipping and its settings, by least squares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from theorems.algorithm.update import Update
from theorems.algorithm.updates import Adam, AdamW, KerasAdam, KerasSgd, Sgd
from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.gating.diagnosis import wording
from theorems.gating.diagnosis.explanation import Explanation
from theorems.gating.diagnosis.faulty_updates import (
    Restarted,
    Shrinking,
    UncorrectedAdam,
    UncorrectedAdamW,
    clipped_together,
)
from theorems.gating.diagnosis.opening import NEAR, PINNED, UNSEEN, Opening, least_squares
from theorems.gating.diagnosis.steps import Steps
from theorems.gating.shadow import EPSILON

# The rules of a family are alike enough that a fit of one is a first guess at another.
# The commoner come first, and are named where the steps cannot part them.
_FAMILIES: tuple[tuple[Update, ...], ...] = (
    (
        Sgd(),
        Sgd(momentum=0.9, nesterov=True),
        KerasSgd(),
        KerasSgd(momentum=0.9, nesterov=True),
        Shrinking(),
    ),
    (Adam(), AdamW(), KerasAdam(), UncorrectedAdam(), UncorrectedAdamW()),
)
_TOGETHER = "together"  # one norm over the stacked replicates
_CLIPPINGS = (None, "clip_norm", "clip_value", _TOGETHER)
_SIZES = ("eps", "limit")  # settings that are fitted by their logarithms
# Nearer to 1 than this, the rounding of 1 − β allows so much that any steps would pass the test.
_MEMORIES, _LONGEST_MEMORY = ("momentum", "beta1", "beta2"), 0.9999
_GUESSES = 10
# Settings get the fewest digits that move no step by more than this; failing that, the next.
_SLACKS = (UNSEEN, EPSILON / 2)


def _settings(update: Update) -> dict[str, float]:
    found = {**vars(update), "limit": update.clip_norm or update.clip_value}
    found["beta1"], found["beta2"] = found.get("betas", (None, None))
    names = ("limit", "weight_decay", "dampening", "momentum", "eps", "beta1", "beta2")
    return {name: found[name] for name in names if found.get(name) is not None}


def _form(update: Update) -> tuple[type[Update], bool]:
    return type(update), getattr(update, "nesterov", False)


@dataclass(frozen=True, eq=False)
class Fit:
    """A rule and a kind of clipping, with values for their settings."""

    opening: Opening
    free_rates: bool
    rule: Update
    clipping: str | None
    values: dict[str, float]

    @cached_property
    def update(self) -> Update:
        """Unchecked, since a fit passes through values that no update may have."""
        fields: dict[str, Any] = {"clip_value": None, "clip_norm": None, **self.values}
        if (limit := fields.pop("limit", None)) and self.clipping != _TOGETHER:
            fields[str(self.clipping)] = limit
        if "beta1" in fields:
            fields["betas"] = fields.pop("beta1"), fields.pop("beta2")
        return self.rule.model_copy(update=fields)

    @cached_property
    def errors(self) -> Floats:
        gradients = self.opening.gradients
        if self.clipping == _TOGETHER:
            gradients = gradients / np.maximum(self.opening.call_norms / self.values["limit"], 1)
        return self.opening.errors(self.update, gradients, self.free_rates)

    @property
    def cost(self) -> float:
        return float(self.errors @ self.errors)

    @property
    def is_near(self) -> bool:
        return bool(np.abs(self.errors).max() < NEAR)

    def having(self, **values: float) -> "Fit":
        return replace(self, values=self.values | values)

    def recast(self, rule: Update, clipping: str | None) -> "Fit":
        """Another form, from the values that the two have in common."""
        values = {name: self.values.get(name, value) for name, value in _settings(rule).items()}
        values.pop("limit", None)
        if _form(rule)[1]:
            values.pop("dampening", None)
        if clipping:
            values = {"limit": self.values.get("limit", 1.0), **values}
        return Fit(self.opening, self.free_rates, rule, clipping, values)

    def solved(self) -> "Fit":
        fit = self
        if fit.is_near:
            return fit._descended()
        for name in (name for name in _SIZES if name in self.values):
            guesses = [fit.having(**{name: size}) for size in self.opening.sizes(_GUESSES)]
            fit = min([fit, *guesses], key=lambda each: each.cost)
        return fit._descended()

    def _descended(self) -> "Fit":
        def at(shifts: Floats) -> Fit:
            values = {
                name: value * np.exp(shift) if name in _SIZES else value + shift
                for (name, value), shift in zip(self.values.items(), shifts, strict=True)
            }
            return replace(self, values=values)

        return at(least_squares(lambda shifts: at(shifts).errors, len(self.values)))

    def _imitates(self, other: "Fit", slack: float) -> bool:
        return bool(np.abs(self.errors - other.errors).max() <= slack)

    def rounded(self, declared: Update, slack: float) -> "Fit | None":
        """With the declared values, or else the shortest, that do as well; None if one is loose."""
        fit, usual = self, _settings(type(self.rule)()) | _settings(declared)
        if slack == _SLACKS[0]:
            slack = max(slack, 2 * float(np.abs(self.errors).max()))
        for name, value in self.values.items():
            off = np.inf if name == "limit" else 0.0
            short = (float(f"{value:.{digits}g}") for digits in range(1, 10))
            trials = (fit.having(**{name: v}) for v in (usual.get(name, off), off, *short))
            fit = next((each for each in trials if each._imitates(self, slack)), fit)
        if fit.values.get("limit") == np.inf:
            fit = fit.recast(fit.rule, None)
        for name, value in fit.values.items():
            changed = (fit.having(**{name: value * (1 + s * PINNED)}) for s in (-1, 1))
            stated = value and value != usual.get(name)
            if stated and name in _MEMORIES and value > _LONGEST_MEMORY:
                return None
            if stated and any(each._imitates(fit, slack) for each in changed):
                return None
        return fit


def _search(opening: Opening, runs: Sequence[Steps], free_rates: bool) -> Iterator[Fit]:
    """Fits of the declared form, and then of others, changing the clipping and the rule in turn."""
    declared, d = runs[0].update, opening.before.shape[2]
    clipping = "clip_norm" if declared.clip_norm else "clip_value" if declared.clip_value else None
    idle: dict[str | None, bool] = {
        _TOGETHER: free_rates or all(min(run.call_size, len(run.start)) == 1 for run in runs),
        ("clip_value" if declared.clip_norm else "clip_norm"): d == 1,
    }
    clippings = [each for each in dict.fromkeys((clipping, *_CLIPPINGS)) if not idle.get(each)]
    given = Fit(opening, free_rates, declared, clipping, _settings(declared))
    done: dict[Any, Fit] = {}

    def attempts(origin: Fit, rules: Sequence[Update], ways: Sequence[str | None]) -> Iterator[Fit]:
        for rule, way in ((rule, way) for way in ways for rule in rules):
            earlier = done.get((_form(rule), way))
            guess = origin.recast(rule, way)
            if earlier is None or guess.cost < earlier.cost:
                done[_form(rule), way] = guess.solved()
                yield done[_form(rule), way]

    def best() -> Fit:
        return min(done.values(), key=lambda each: each.cost)

    def family(rule: Update) -> Sequence[Update]:
        return next((f for f in _FAMILIES if _form(rule) in map(_form, f)), ())

    leaders = [declared if family(declared) is each else each[0] for each in _FAMILIES]
    leaders.sort(key=lambda rule: rule is not declared)
    for rule in leaders:
        yield from attempts(given, [rule], clippings)
    for origin in (given, best()):
        yield from attempts(origin, family(best().rule), [best().clipping])
    yield from attempts(best(), [best().rule], clippings)
    yield from attempts(best(), family(best().rule), [best().clipping])


def _checked(fit: Fit, declared: Update) -> Update | None:
    """As a valid update, under the plainest of the names that it has."""
    fields = {name: getattr(fit.update, name) for name in type(fit.rule).model_fields}
    kind: type[Update] = type(fit.rule)
    if fields.get("momentum") == 0:
        fields |= {"nesterov": False} | ({"dampening": 0} if "dampening" in fields else {})
    if not fields["weight_decay"]:
        for twins in ((Adam, AdamW), (UncorrectedAdam, UncorrectedAdamW)):
            kind = twins[isinstance(declared, AdamW)] if kind in twins else kind
    try:
        return kind(**fields)
    except InputError:
        return None


def fitted(runs: Sequence[Steps], declared: bool, free_rates: bool) -> Iterator[Explanation]:
    """Updates that fit the opening steps, the likeliest first. None has met the common test yet.

    With `free_rates` each step may have any rate, and the model's rates are still to be found.
    """
    if (opening := Opening.of(runs)) is None:
        return
    stated, seen = runs[0].update, set()
    for fit in _search(opening, runs, free_rates):
        for slack in _SLACKS if fit.is_near else ():
            short = fit.rounded(stated, slack)
            if not short or not (update := _checked(short, stated)):
                continue
            limit = short.values["limit"] if short.clipping == _TOGETHER else None
            if (update != stated or limit) and (update, limit) not in seen:
                seen.add((update, limit))
                yield _explanation(runs, update, limit, declared)


def _explanation(
    runs: Sequence[Steps], update: Update, together: float | None, declared: bool
) -> Explanation:
    model = [run.but(update=update) for run in runs]
    if together:
        model = [run.but(gradient=clipped_together(run, together)) for run in model]
        update = update.replace(clip_norm=together)
    text, weaker = wording.differences(update, runs[0].update, declared, bool(together))
    table = None if declared else wording.table(update)
    return Explanation(text, model, weaker, declaration=table and {"update": table})


def restarted(runs: Sequence[Steps]) -> Iterator[Explanation]:
    """The state is lost where a run first goes wrong, as on resuming into a new optimiser."""
    steps = [run.miss.step for run in runs if run.miss]
    if min(steps) > 1 and runs[0].update.init(runs[0].start):
        model = [
            run.but(update=Restarted(update=run.update, at=run.miss.step)) if run.miss else run
            for run in runs
        ]
        yield Explanation(f"the optimiser's state is lost at step {steps[0]}", model)
