"""A suspected cause with its model, and what may be said of those that survive the test."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from theorems.gating.diagnosis.steps import Steps, put_to_test

# What one set of rivals may cost: so many replays of every run, and so many further steps.
_REPLAYS, _SPARE_STEPS = 4, 2000


class TooManyRivals(Exception):
    """Some were left untested, so none may be named."""


@dataclass(frozen=True, eq=False)
class Explanation:
    """`weaker` says less than `text`, in words that a rival explanation may share.

    `declaration` holds the fields of a recipe that would describe it, if it may be intended.
    """

    text: str
    model: Sequence[Steps]
    weaker: str | None = None
    declaration: Mapping[str, Any] | None = field(default=None, kw_only=True)
    causes: int = field(default=1, kw_only=True)

    def then(self, other: "Explanation") -> "Explanation":
        """Both causes, where `other` was found in this one's model."""
        both = self.declaration and other.declaration and {**self.declaration, **other.declaration}
        weaker = other.weaker and f"{self.text}; {other.weaker}"
        return Explanation(f"{self.text}; {other.text}", other.model, weaker, declaration=both)


def survivors(candidates: Iterable[Explanation]) -> list[Explanation]:
    found, spent = [], 0
    for each in candidates:
        if spent > _REPLAYS * sum(len(run.rates) for run in each.model) + _SPARE_STEPS:
            raise TooManyRivals
        fits, steps = put_to_test(each.model)
        found += [each] if fits else []
        spent += steps
    return found


def shared(fitting: Sequence[Explanation]) -> Explanation | None:
    """The most that all of them say."""
    first = fitting[0]
    for text in filter(None, (first.text, first.weaker)):
        if all(text in (each.text, each.weaker) for each in fitting):
            return first if text == first.text else Explanation(text, first.model)
    return None


def factor_text(factor: float) -> str:
    """With enough digits to show how it differs from 1."""
    if not 0.1 <= round(abs(factor), 4) < 1000:
        return f"{factor:.3g}"
    digits = int(np.clip(1 - np.log10(abs(factor - 1) + 1e-9), 2, 7))
    return f"{factor:.{min(digits + 1, 7)}f}".removesuffix("0")


def length_text(factors: Sequence[Any]) -> str | None:
    """What steps that are these multiples of the stated ones show, if the multiple is constant."""
    every = np.concatenate([np.ravel(each) for each in factors])
    every = every[~np.isnan(every)]  # 0/0, where a rate is 0
    if not np.allclose(every, every[0], rtol=1e-9, atol=0):
        return None
    return f"steps are {factor_text(every[0])} times the learning rate"
