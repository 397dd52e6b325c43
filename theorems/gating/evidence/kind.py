"""What a kind of evidence provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from theorems.checks.judging import Probe
from theorems.gating.trial import Trial


@dataclass
class Plan:
    """The checks for one scenario, why others are `omitted`, and the last step that they judge.

    `first_wrong` is the first wrong step, where the evidence is exact enough to name one.
    `lesser` is the kind of evidence that the checks amount to, if not the one that planned them.
    """

    probes: list[Probe[Trial]] = field(default_factory=list)
    omitted: dict[str, str] = field(default_factory=dict)
    last_step: int = 0
    first_wrong: int | None = None
    lesser: "type[Evidence] | None" = None


class Evidence(ABC):
    """One section of a scenario's results. Each of its findings brings its own figure."""

    name: ClassVar[str]
    statement: ClassVar[str]

    @abstractmethod
    def plan(self, first: Trial) -> Plan:
        """From the first trial. The probes are then measured on it, and on any retest."""


def hidden_by_rounding(steps: Sequence[int]) -> str:
    if len(steps) == 1:
        return f"float32 rounding would hide step {steps[0]:,}"
    return f"float32 rounding would hide {len(steps):,} steps, from {steps[0]:,} to {steps[-1]:,}"
