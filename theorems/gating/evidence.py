"""One stage's evidence about an implementation, and the probes that weigh it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from theorems.arrays import Floats, Integers
from theorems.checks import against_law
from theorems.checks.judging import Finding, Probe
from theorems.checks.vantage import place, vantage_points
from theorems.gating.capabilities import Capabilities
from theorems.gating.innovations import Innovations, has_innovations
from theorems.gating.protocol import Implementation
from theorems.gating.replay import replay_average, replay_steps
from theorems.gating.spikes import SpikedGaussian, count_spikes
from theorems.gating.trace import Trace, join, record
from theorems.inference.retesting import Stage
from theorems.laws.exact import exact_law
from theorems.model.feasibility import draws_needed
from theorems.model.problem import AdditiveProblem
from theorems.model.scenario import Scenario
from theorems.model.step_grid import EVERY_STEP_UP_TO
from theorems.sgd.block import split
from theorems.sgd.paths import default_checkpoints

_TAPE_VALUES = 2e7  # samples held at once


@dataclass(frozen=True, eq=False)
class Evidence:
    """The outputs of all replicates, the first block's whole trace, and the replays' findings."""

    scenario: Scenario
    iterates: Floats | None
    averages: Floats | None
    trace: Trace
    replays: dict[str, Finding]
    average_from: int

    @property
    def steps(self) -> Integers:
        return self.trace.steps

    @cached_property
    def innovations(self) -> Innovations:
        assert self.iterates is not None
        return Innovations.of(self.scenario, self.iterates)

    def comparisons(self, averaged: bool) -> Iterator[against_law.Comparison]:
        scenario, outputs = self.scenario, self.averages if averaged else self.iterates
        assert outputs is not None
        scenario = scenario.replace(average={"start": self.average_from})
        steps = exact_steps(scenario, self.average_from if averaged else 1)
        for step, u in vantage_points(steps, scenario.dimension):
            errors = outputs[np.searchsorted(self.steps, step)] - scenario.problem.optimum
            yield errors @ u, exact_law(scenario, averaged, u, step), place(step, u)


def exact_steps(scenario: Scenario, first: int) -> list[int]:
    """The checkpoints at which the output has an exact law."""
    if isinstance(scenario.noise, SpikedGaussian):
        return []
    if scenario.problem.has_exact_law:
        last = scenario.steps if first == 1 else EVERY_STEP_UP_TO
    else:  # a first step from the minimizer is pure noise, whatever the problem
        last = 0 if scenario.initial_error.any() else 1
    return [step for step in default_checkpoints(scenario.steps) if first <= step <= last]


def gather(
    implementation: Implementation,
    capabilities: Capabilities,
    scenario: Scenario,
    replay: bool,
    seed: int,
    stage: Stage,
) -> Evidence:
    size = int(
        np.clip(scenario.replicates * _TAPE_VALUES / draws_needed(scenario), 1, scenario.replicates)
    )
    sized = scenario.model_copy(update={"replicates": scenario.replicates * stage.size_factor})
    visible = capabilities.shows_every_iterate
    traces: list[Trace] = []
    replays: dict[str, list[Finding]] = {}
    for block in split(sized, default_checkpoints(scenario.steps), False, seed, stage.number, size):
        trace = record(implementation, block, capabilities)
        # With hidden iterates the tolerance must be carried along, which needs additive noise.
        if (
            replay
            and stage.number == 1
            and (visible or isinstance(scenario.problem, AdditiveProblem))
        ):
            replays.setdefault("replay", []).append(replay_steps(trace, capabilities.average_from))
        if visible and trace.averages is not None and capabilities.average_from <= scenario.steps:
            replays.setdefault("averaging", []).append(
                replay_average(trace, capabilities.average_from)
            )
        traces.append(replace(trace, samples=np.empty(0)) if traces else trace)
    iterates, averages = (
        join([[None] if part is None else list(part) for part in parts])
        for parts in ([t.iterates for t in traces], [t.averages for t in traces])
    )
    worst = {
        name: min(found, key=lambda each: (each.verdict.urgency, -(each.observed or 0)))
        for name, found in replays.items()
    }
    return Evidence(scenario, iterates, averages, traces[0], worst, capabilities.average_from)


def probes(first: Evidence) -> dict[str, list[Probe[Evidence]]]:
    """By section. Which exist depends on what the implementation yields, never on the values."""
    scenario = first.scenario
    tests = {"KS": against_law.kolmogorov_smirnov, "AD": against_law.anderson_darling}
    found: dict[str, list[Probe[Evidence]]] = {
        "replay": [Probe(name, partial(_replayed, name)) for name in first.replays],
        "checkpoints": [
            Probe(f"{name} {test}", partial(_at_checkpoints, measure, name == "averages"))
            for name, outputs, start in (
                ("iterates", first.iterates, 1),
                ("averages", first.averages, first.average_from),
            )
            for test, measure in tests.items()
            if outputs is not None and exact_steps(scenario, start)
        ],
    }
    every_step = first.iterates is not None and len(first.steps) == scenario.steps
    if every_step and isinstance(scenario.noise, SpikedGaussian):
        found["outliers"] = [Probe("count", lambda e: count_spikes(scenario, e.innovations.values))]
    elif every_step and has_innovations(scenario):
        pooled = {**tests, "tail counts": against_law.tail_counts}
        found["innovations"] = [
            *(Probe(name, partial(_pooled, measure)) for name, measure in pooled.items()),
            Probe("by step", lambda e: e.innovations.by_step()),
        ]
        found["independence"] = [Probe("replicates", lambda e: e.innovations.across_replicates())]
        if scenario.steps > 1:
            found["independence"] += [
                Probe("steps", lambda e: e.innovations.across_steps()),
                Probe("state", lambda e: e.innovations.against_state()),
            ]
        if scenario.dimension > 1:
            found["independence"].append(
                Probe("coordinates", lambda e: e.innovations.across_coordinates())
            )
    return {name: each for name, each in found.items() if each}


def _replayed(name: str, evidence: Evidence) -> Finding:
    return evidence.replays[name]


def _at_checkpoints(
    measure: against_law.Measurement, averaged: bool, evidence: Evidence
) -> Finding:
    return against_law.compare(measure, evidence.comparisons(averaged))


def _pooled(measure: against_law.Measurement, evidence: Evidence) -> Finding:
    return evidence.innovations.pooled(measure)
