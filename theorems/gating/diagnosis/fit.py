"""An update's settings, fitted to the opening steps and cut to the digits that those show."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from theorems.algorithm.update import Update
from theorems.arrays import Floats
from theorems.gating.diagnosis.opening import NEAR, PINNED, Opening, least_squares
from theorems.gating.shadow import EPSILON

TOGETHER = "together"  # clipping by one norm over the stacked replicates
_SIZES = ("eps", "limit")  # settings that are fitted by their logarithms
# Nearer to 1 than this, the rounding of 1 − β allows so much that any steps would pass the test.
_MEMORIES, _LONGEST_MEMORY = ("momentum", "beta1", "beta2"), 0.9999
_GUESSES = 10
_WRITTEN, _ALL_DIGITS = 3, 17  # the digits that people write, and those of a float64
_NUDGE = 1e-6  # for derivatives
# The relative error that a library's own habits put in a fit, such as a guard added to a norm.
_HABITS = 1e-4


def settings(update: Update) -> dict[str, float]:
    known = vars(update) if update.is_built_in else {}
    found = {**known, "limit": update.clip_norm or update.clip_value}
    found["beta1"], found["beta2"] = found.get("betas", (None, None))
    names = ("limit", "weight_decay", "dampening", "momentum", "eps", "beta1", "beta2")
    return {name: found[name] for name in names if found.get(name) is not None}


def _roundings(value: float, most: int, from_one: bool = False) -> list[float]:
    """To 1, 2, … significant digits, of the value or of its distance from 1."""
    if from_one:
        return [round(1 - each, _ALL_DIGITS - 2) for each in _roundings(1 - value, most)]
    return [float(f"{value:.{digits}g}") for digits in range(1, most + 1)]


def form(update: Update) -> tuple[type[Update], bool]:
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
        if (limit := fields.pop("limit", None)) and self.clipping != TOGETHER:
            fields[str(self.clipping)] = limit
        if "beta1" in fields:
            fields["betas"] = fields.pop("beta1"), fields.pop("beta2")
        return self.rule.model_copy(update=fields)

    @cached_property
    def errors(self) -> Floats:
        gradients = self.opening.gradients
        if self.clipping == TOGETHER:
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
        values = {name: self.values.get(name, value) for name, value in settings(rule).items()}
        values.pop("limit", None)
        if form(rule)[1]:
            values.pop("dampening", None)
        if clipping:
            values = {"limit": self.values.get("limit", 1.0), **values}
        return Fit(self.opening, self.free_rates, rule, clipping, values)

    def solved(self) -> "Fit":
        fit = self
        for name in (name for name in _SIZES if name in self.values and not self.is_near):
            guesses = [fit.having(**{name: size}) for size in self.opening.sizes(_GUESSES)]
            fit = min([fit, *guesses], key=lambda each: each.cost)
        return fit._descended()

    def _shifted(self, shifts: Floats) -> "Fit":
        values = {
            name: value * np.exp(shift) if name in _SIZES else value + shift
            for (name, value), shift in zip(self.values.items(), shifts, strict=True)
        }
        return replace(self, values=values)

    def _descended(self) -> "Fit":
        return self._shifted(least_squares(lambda x: self._shifted(x).errors, len(self.values)))

    @cached_property
    def _doubts(self) -> dict[str, float]:
        """How far each setting can move, the others making up for it, until the cost doubles."""
        nudges = _NUDGE * np.eye(len(self.values))
        slopes = np.array([self._shifted(each).errors - self.errors for each in nudges]).T / _NUDGE
        room, doubts = np.sqrt(self.cost + len(self.errors) * (EPSILON / 4) ** 2), {}
        for k, (name, value) in enumerate(self.values.items()):
            others = np.delete(slopes, k, axis=1)
            own = slopes[:, k] - others @ np.linalg.lstsq(others, slopes[:, k])[0]
            doubt = room / np.linalg.norm(own)
            doubts[name] = value * np.expm1(doubt) if name in _SIZES else doubt
        return doubts

    def rounded(self, declared: Update, closely: bool) -> "Fit | None":
        """With the declared values, or else ones that people would write, if those fit as well.

        Any other keeps its digits down to one standard error, as all that differ do if `closely`.
        None if a value would have to be stated that the steps do not pin down.
        """
        usual, values = settings(type(self.rule)()) | settings(declared), {}
        for name, value in self.values.items():
            doubt = self._doubts[name]
            room = max(doubt, _HABITS * abs(1 - value if name in _MEMORIES else value))
            plain = [usual[name]] if name in usual else []
            plain += [] if name in _SIZES else [0.0]
            written = [] if closely else _roundings(value, _WRITTEN, name in _MEMORIES)
            error = doubt / np.sqrt(len(self.errors))
            choices = [v for v in (*plain, *written) if abs(v - value) <= room]
            choices += [v for v in _roundings(value, _ALL_DIGITS) if abs(v - value) <= error]
            chosen = choices[0] if choices else np.nan
            too_long = name in _MEMORIES and chosen > _LONGEST_MEMORY
            if chosen not in plain and (too_long or not doubt < PINNED * chosen):
                return None
            values[name] = chosen
        return replace(self, values=values)
