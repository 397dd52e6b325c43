"""The declared settings that a run which passed could not have told from clearly other values."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from theorems.algorithm.recipe import Recipe
from theorems.algorithm.update import Update
from theorems.errors import InputError, NotApplicable
from theorems.gating.evidence.checkpoints import Simulator
from theorems.gating.replay import follows, replay_trace
from theorems.gating.scenarios import AT_MINIMUM, FAR_START, FLAT
from theorems.gating.trace import Trace
from theorems.gating.trial import Trial, simulated
from theorems.inference.retesting import STAGES
from theorems.model.scenario import Scenario
from theorems.sgd.paths import default_checkpoints

_DEFAULT_DECAYS = (0.01, 1e-4)  # of torch's AdamW and optax's, which are easily left on
_UNUSED_STAGE = STAGES + 1  # its samples are not those of any test


class Change(NamedTuple):
    """`fields` replace a scenario's. Or else `schedule` names one that is doubled."""

    name: str
    value: str
    fields: dict[str, Any]
    schedule: str = ""

    def made_in(self, scenario: Scenario) -> Scenario:
        if not self.schedule:
            return scenario.replace(**self.fields)
        values = getattr(scenario, self.schedule).at(np.arange(1, scenario.steps + 1))
        return scenario.replace(**{self.schedule: (2 * values).tolist()})


def _halved(value: float) -> float:
    """For what may be a β, it is 1 − β that is halved."""
    return (1 + value) / 2 if 0.5 <= value < 1 else value / 2


def _other_values(name: str, value: object) -> Iterator[tuple[str, str, object]]:
    """The name of each number or switch in a setting, another value, and the setting with that."""
    if value is True:
        yield name, "false", False
    elif value and isinstance(value, float):
        yield name, f"{_halved(value):.8g}", _halved(value)
    elif isinstance(value, tuple):
        for k, part in enumerate(value):
            for label, text, other in _other_values(f"{name.removesuffix('s')}{k + 1}", part):
                yield label, text, (*value[:k], other, *value[k + 1 :])


def _update_changes(update: Update) -> Iterator[Change]:
    if vars(update).get("weight_decay") == 0:
        for decay in _DEFAULT_DECAYS:
            other_update = update.replace(weight_decay=decay)
            yield Change("weight_decay", f"an undeclared {decay:g}", {"update": other_update})
    for name in type(update).model_fields:
        for label, text, other in _other_values(name, getattr(update, name)):
            with suppress(InputError):  # the other value may be no setting at all
                yield Change(label, text, {"update": update.replace(**{name: other})})


def _replay_tells(change: Change, trace: Trace) -> bool:
    if trace.shows_every_iterate and "update" in change.fields:
        return not follows(trace, change.fields["update"])
    other = replace(trace, scenario=change.made_in(trace.scenario))
    return any(each.first_wrong for each in replay_trace(other))


def _statistics_tell(change: Change, trace: Trace, seed: int, level: float) -> bool:
    """Our simulator, with the change, fails the two-sample test outright: with no retest."""
    scenario = trace.scenario
    with suppress(InputError, NotApplicable):
        paths = simulated(change.made_in(scenario), scenario.replicates, seed, _UNUSED_STAGE)
        shown = np.isin(steps := np.array(default_checkpoints(scenario.steps)), trace.steps)
        iterates, averages = (
            None if yielded is None else errors[shown] + scenario.problem.optimum
            for yielded, errors in (
                (trace.iterates, paths.iterate_errors),
                (trace.averages, paths.average_errors),
            )
        )
        seen = replace(trace, steps=steps[shown], iterates=iterates, averages=averages)
        trial = Trial.of([seen], False, seed)
        pvalues = (probe.measure(trial).pvalue for probe in _Everywhere().plan(trial).probes)
        return any(pvalue is not None and pvalue < level for pvalue in pvalues)
    return False


class _Everywhere(Simulator):
    """It stands in for the tests against an exact law too, which see more than it does."""

    def applies(self, first: Trial) -> bool:
        return True


def _changes(recipe: Recipe, trace: Trace) -> Iterator[Change]:
    yield from _update_changes(recipe.update) if recipe.update else ()
    if (average := recipe.average) and average.decay and not trace.shows_every_iterate:
        decay = _halved(average.decay)
        yield Change("the average's decay", f"{decay:.8g}", {"average": {"decay": decay}})


def unseen_by_replay(recipe: Recipe, traces: Sequence[Trace]) -> list[str]:
    shortest_first = sorted(traces, key=lambda trace: trace.scenario.steps)
    return [
        f"{change.name}: {change.value} gives the same steps, to float32 rounding"
        for change in _changes(recipe, traces[0])
        if not any(_replay_tells(change, trace) for trace in shortest_first)
    ]


def unseen_by_statistics(
    recipe: Recipe, traces: Sequence[Trace], seed: int, level: float
) -> list[str]:
    """`level` is that of one scenario."""
    schedules = [name for name in ("learning_rate", "batch") if getattr(recipe, name)]
    doubled = [Change(name, "twice as much", {}, name) for name in schedules]
    # Each try costs a simulation, so only the scenarios that are made to show settings are tried.
    names = {AT_MINIMUM.name, FAR_START.name, FLAT.name, *traces[0].scenario.update.thresholds}
    telling = [trace for trace in traces if trace.scenario.name in names] or traces
    lines = [
        f"{change.name}: the statistics may not tell it from {change.value}"
        for change in (*_changes(recipe, traces[0]), *doubled)
        if not any(_statistics_tell(change, trace, seed, level) for trace in telling)
    ]
    if not all(trace.scenario.update.is_linear for trace in traces):
        lines.append("single steps: without replay, a nonlinear update shows only gross faults")
    return lines
