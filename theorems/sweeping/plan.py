"""A sweep's points, settled before any work, so that bad input is refused at once."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from theorems.blas import one_blas_thread
from theorems.checks.theorem import LEVEL, require_runnable
from theorems.errors import InputError
from theorems.model.feasibility import MAX_DRAWS, draws_needed, require_stability
from theorems.model.loading import Source, as_scenarios
from theorems.model.scenario import Scenario
from theorems.sweeping.budget import checked_samples, most_steps, samples_by
from theorems.sweeping.grid import Grid, checked_grid, combinations_of, plain, scenario_at
from theorems.sweeping.points import Point, Status, axes_of, settings_text, value_text

_LONGEST_NAME = 200


class Planned(NamedTuple):
    """A void point has no scenario."""

    point: Point
    scenario: Scenario | None


@dataclass(frozen=True)
class Plan:
    source: Source
    base: Scenario
    vary: Grid  # as plain data
    samples: int | None
    simulate: bool
    points: list[Planned]

    @property
    def runs(self) -> list[Scenario]:
        """The scenarios that will be simulated."""
        ok = [each.scenario for each in self.points if each.point.status is Status.OK]
        return [each for each in ok if each and self.simulate]

    def command(self, seed: int, level: float, only: Point | None = None) -> str:
        """A shell command if one can say it all, and otherwise a Python call."""
        vary = {key: [value] for key, value in only.settings.items()} if only else self.vary
        options: dict[str, object] = {"samples": self.samples} if self.samples else {}
        if self.simulate:
            options |= {"seed": seed} | ({} if level == LEVEL else {"level": level})
        if isinstance(self.source, Scenario):
            options |= {} if self.simulate else {"simulate": False}
            named = (f"{'rng' if k == 'seed' else k}={v!r}" for k, v in options.items())
            return f"theorems.sweep({', '.join(['scenario', repr(vary), *named])})"
        words = ["sgd-theorems", "sweep", str(self.source)]
        for key, values in vary.items():
            words += ["--vary", f"{key}={','.join(map(value_text, values))}"]
        words += [word for key, value in options.items() for word in (f"--{key}", str(value))]
        return shlex.join(words + ([] if self.simulate else ["--no-simulation"]))


@one_blas_thread()
def plan_sweep(
    source: Source, vary: Mapping[str, Iterable[Any]], samples: float | None, simulate: bool
) -> Plan:
    (base,) = as_scenarios([source])
    grid = checked_grid(base, vary)
    budget = None if samples is None else checked_samples(samples)
    if budget and "steps" in grid:
        raise InputError("steps: cannot be varied when the number of samples sets it")
    if not any(key.startswith(("problem", "noise")) for key in grid):
        _ = base.linearisation  # every point shares it, so a fault in it is found only once
    keys = axes_of(grid) or list(grid)
    points = [
        _planned(base, settings, keys, budget, simulate) for settings in combinations_of(grid)
    ]
    shown = {key: [plain(value) for value in values] for key, values in grid.items()}
    plan = Plan(source, base, shown, budget, simulate, points)
    _require_work(plan)
    return plan


def cause(error: Exception, scenario: Scenario) -> str:
    """Less what the point's label and status already say."""
    return str(error).removeprefix(f"{scenario.name}: ").removeprefix("the schedule diverges: ")


def _planned(
    base: Scenario, settings: dict[str, Any], keys: list[str], budget: int | None, run: bool
) -> Planned:
    shown = {key: plain(value) for key, value in settings.items()}
    point = Point(settings=shown, label=settings_text(shown, keys) or base.name)
    try:
        scenario, notes = scenario_at(base, settings)
        steps, samples = scenario.steps, None
        if budget:
            steps, samples = most_steps(scenario.batch, budget)
        scenario = scenario.replace(steps=steps, name=point.label[:_LONGEST_NAME])
        point = Point(
            settings=shown,
            label=point.label,
            notes=notes,
            steps=steps,
            samples=samples or samples_by(scenario, steps),
            alpha=scenario.linearisation.noise.alpha,
            dimension=scenario.dimension,
        )
    except InputError as error:
        return Planned(point.marked(Status.INVALID, str(error)), None)
    try:
        require_stability(scenario)
    except InputError as error:
        return Planned(point.marked(Status.DIVERGES, cause(error, scenario)), None)
    try:
        if run:
            require_runnable(scenario)
    except InputError as error:
        point = point.marked(Status.NOT_SIMULATED, cause(error, scenario))
    return Planned(point, scenario)


def _require_work(plan: Plan) -> None:
    points = [each.point for each in plan.points]
    cheaper = "--no-simulation gives the predictions alone"
    if all(point.is_void for point in points):
        first = points[0]
        raise InputError(
            f"no point can be run. At {first.label}: {first.status}: {first.notes[-1]}"
        )
    if plan.simulate and not plan.runs:
        first = next(point for point in points if not point.is_void)
        raise InputError(
            f"no point can be simulated. At {first.label}: {first.notes[-1]}; {cheaper}"
        )
    if (draws := sum(map(draws_needed, plan.runs))) > MAX_DRAWS:
        raise InputError(
            f"the sweep needs {draws:.2g} random samples, and the limit is {MAX_DRAWS:.0e}; "
            f"vary fewer values, or lower steps or replicates; {cheaper}"
        )
