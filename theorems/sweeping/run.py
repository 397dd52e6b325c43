"""Runs a sweep: the predictions of every point, and then its simulation."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from typing import Any

import joblib

from theorems.arrays import Seed
from theorems.checks.theorem import LEVEL, scenario_result
from theorems.checks.trial import Simulator, Trial
from theorems.errors import InputError
from theorems.inference.retesting import require_level, stages
from theorems.model.feasibility import draws_needed
from theorems.model.loading import Source
from theorems.model.scenario import Scenario
from theorems.pace import paced
from theorems.provenance import versions
from theorems.results import ScenarioResult
from theorems.seeds import resolve_seed
from theorems.sgd.store import Store, is_ours
from theorems.sgd.workers import Progress, hire
from theorems.sweeping.best import best_points
from theorems.sweeping.coverage import with_verdicts
from theorems.sweeping.judgement import judged
from theorems.sweeping.observation import has_blown_up, observed
from theorems.sweeping.plan import Plan, cause, plan_sweep
from theorems.sweeping.points import Point, Status, axes_of
from theorems.sweeping.prediction import predicted
from theorems.sweeping.record import Sweep

_POINTS_A_PROCESS = 12  # with fewer, a process costs more to start than it saves


def sweep(
    scenario: Source,
    vary: Mapping[str, Iterable[Any]],
    samples: float | None = None,
    *,
    simulate: bool = True,
    rng: Seed = None,
    level: float = LEVEL,
    workers: int | None = None,
    scheduler: str | None = None,
    store: Store | str | PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Rates and errors at each combination of the values in `vary`, as in {"noise.alpha": [...]}.

    With `samples`, each point takes the most steps whose batches fit in that many, and the best
    point is named. Without `simulate`, the exact laws alone are used. Correct predictions fail with
    probability at most `level`, over all points together. See `validate` for the rest.
    """
    plan = plan_sweep(scenario, vary, samples, simulate)
    return run_plan(plan, rng, level, workers, scheduler, store, progress)


def run_plan(
    plan: Plan,
    rng: Seed = None,
    level: float = LEVEL,
    workers: int | None = None,
    scheduler: str | None = None,
    store: Store | str | PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Sweep:
    require_level(level)
    seed, runs, outcomes = resolve_seed(rng), plan.runs, []
    report, done = progress or (lambda *_: None), 0

    def within_a_point(name: str, blocks_done: int, blocks: int) -> None:
        report(f"point {done + 1} of {len(runs)}: {name}", blocks_done, blocks)

    with hire(workers, scheduler, store, within_a_point) as hired:
        points = list(_predictions(plan, workers or joblib.cpu_count(), report))
        with paced(sum(map(draws_needed, runs))):
            for index, (point, (_, scenario)) in enumerate(zip(points, plan.points, strict=True)):
                if plan.simulate and scenario and point.status is Status.OK:
                    share = level / len(runs)
                    trial = Trial(Simulator(hired), seed, next(stages(share)))
                    points[index], outcome = _simulated(point, scenario, trial, share, plan)
                    outcomes += [outcome] if outcome else []
                    done += 1
    return Sweep(
        seed=seed if plan.simulate else 0,
        level=level if plan.simulate else None,
        command=plan.command(seed, level),
        versions=versions(),
        scenarios=outcomes,
        name=plan.base.name,
        settings=scenario_result(plan.base, [], "").settings,
        vary=plan.vary,
        samples=plan.samples,
        simulated=plan.simulate,
        best=list(best_points(points, axes_of(plan.vary))) if plan.samples else [],
        points=points,
    )


def _predictions(plan: Plan, workers: int, progress: Progress) -> Iterator[Point]:
    """In processes, since a law is many small NumPy calls, which threads would take in turn."""
    total = len(plan.points)
    portable = all(is_ours(each.scenario) for each in plan.points)
    processes = max(1, min(workers, joblib.cpu_count(), total // _POINTS_A_PROCESS))
    parallel = joblib.Parallel(n_jobs=processes if portable else 1, return_as="generator")
    progress("predicting", 0, total)
    tasks = (joblib.delayed(predicted)(each, bool(plan.samples)) for each in plan.points)
    with paced(total, apart=True) as pace:
        for done, point in enumerate(parallel(tasks), 1):
            pace.count(1)
            progress("predicting", done, total)
            yield point


def _simulated(
    point: Point, scenario: Scenario, trial: Trial, level: float, plan: Plan
) -> tuple[Point, ScenarioResult | None]:
    try:
        if has_blown_up(trial.paths(scenario, linearised=False)):
            return point.marked(Status.DIVERGES, "the runs' errors grow a millionfold"), None
        sections, paths = judged(point, scenario, trial, level)
    except InputError as error:
        if "diverges" not in str(error):  # as for a lost cluster, which no other point survives
            raise
        return point.marked(Status.DIVERGES, cause(error, scenario)), None
    outcome = scenario_result(scenario, sections, plan.command(trial.seed, level, only=point))
    return with_verdicts(observed(point, scenario, paths, bool(plan.samples)), outcome), outcome
