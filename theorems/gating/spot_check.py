"""Replay on a few replicates of any scenario, for the theorem suite."""

from functools import partial
from typing import NamedTuple

import numpy as np

from theorems.checks.theorem import LEVEL
from theorems.gating.candidate import Candidate
from theorems.gating.capabilities import Capabilities
from theorems.gating.evidence import Replayed
from theorems.gating.judgement import weigh
from theorems.gating.protocol import Implementation
from theorems.gating.trace import Trace
from theorems.gating.trial import TAPE_VALUES, gather
from theorems.model.scenario import Scenario
from theorems.results import Section

_MOST_STEPS = 20_000
_MOST_REPLICATES, _ONE_BY_ONE = 100, 4  # the latter where each takes a call of its own
_CHEAP = 2e6  # sample values, past which replicates are given up before steps are
_ARRAYS = 10  # that replay holds, each as large as the iterates


class SpotCheck(NamedTuple):
    """The section has no checks if nothing could be judged."""

    section: Section
    trace: Trace | None
    first_wrong: str
    not_exercised: list[str]


def spot_check(
    implementation: Implementation,
    scenario: Scenario,
    capabilities: Capabilities,
    seed: int,
    replay: bool = True,
) -> SpotCheck:
    """Replay as many of the first steps as fit in memory. Raises BrokenImplementation."""
    kind, width = Replayed(), scenario.problem.sample_width
    empty = Section(name=kind.name, title=kind.name.capitalize(), statement=kind.statement)
    sizes = scenario.batch.at(np.arange(1, min(scenario.steps, _MOST_STEPS) + 1))
    values = np.cumsum((sizes + _ARRAYS) * width)
    if not (steps := int(np.searchsorted(values, TAPE_VALUES, side="right"))):
        return SpotCheck(empty, None, "", [])
    most = _MOST_REPLICATES if capabilities.call_size(scenario) > 1 else _ONE_BY_ONE
    replicates = int(np.clip(_CHEAP / values[steps - 1], 1, most))
    short = capabilities.with_average(scenario).replace(steps=steps, replicates=replicates)
    trial_at = partial(gather, Candidate(implementation, capabilities), short, replay, seed)
    found = weigh(trial_at, LEVEL, [kind])
    skipped = [f"{what} in {scenario.name}: {why}" for what, why in found.omitted.items()]
    if not replay:
        skipped.append("replay on the same samples")
    return SpotCheck(next(iter(found.sections), empty), found.trace, found.first_wrong, skipped)
