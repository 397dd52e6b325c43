"""How far a sampled problem's pilot may have put a limit law from the true one."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from theorems.model.sampled.pilot import INTERVAL
from theorems.model.scenario import Scenario
from theorems.stable.law import Stable

_LEVELS = np.linspace(0.05, 0.95, 19)
_LOG_STEP = 0.02
_T = np.exp(np.arange(-8, 3.5, _LOG_STEP))  # times the scale; beyond these, two CFs hardly differ


def variants_of(scenario: Scenario) -> list[Scenario]:
    """The scenario as other pilots might have found it. A known one has no variants."""
    problems = scenario.sampled.variants if scenario.sampled else []
    return [scenario.model_copy(update={"problem": each}) for each in problems]


@dataclass(frozen=True)
class PilotError:
    """From a law and its variants. Each statement holds at 95%."""

    law: Stable
    variants: list[Stable]

    @classmethod
    def of(
        cls,
        scenario: Scenario,
        variants: list[Scenario],
        direction: tuple[float, ...],
        law_of: Callable[[Scenario], Stable],
    ) -> "PilotError":
        """Errors are measured from the estimated minimizer, so a variant's own shifts its law."""
        u, centre = np.array(direction), scenario.problem.optimum
        laws = [replace(law_of(v), loc=float(u @ (v.problem.optimum - centre))) for v in variants]
        return cls(law_of(scenario), laws)

    @property
    def scale_interval(self) -> tuple[float, float]:
        logs = [math.log(each.scale / self.law.scale) for each in self.variants]
        factor = math.exp(INTERVAL * math.sqrt(np.mean(np.square(logs))))
        return self.law.scale / factor, self.law.scale * factor

    @cached_property
    def distance(self) -> float:
        """Between cdfs, by Gil-Pelaez's formula, since a table for every variant would be slow."""
        t = _T / self.law.scale
        changes = np.exp([each.log_cf(t) for each in self.variants]) - np.exp(self.law.log_cf(t))
        gaps = (changes @ np.exp(-1j * np.outer(t, self.law.ppf(_LEVELS)))).imag * _LOG_STEP / np.pi
        return min(INTERVAL * math.sqrt(np.square(gaps).mean(axis=0).max()), 1.0)
