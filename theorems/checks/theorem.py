"""What a theorem module provides, and how theorems are run on scenarios."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from theorems.arrays import Seed
from theorems.blas import one_blas_thread
from theorems.checks.judging import Probe, judge, not_applicable
from theorems.checks.trial import Sampler, Trial, own_sampler
from theorems.errors import NotApplicable
from theorems.inference.retesting import RETEST_SIZE, Stage, stages
from theorems.laws.exact import require_resolved_start
from theorems.model.feasibility import require_testable
from theorems.model.scenario import Scenario
from theorems.provenance import versions
from theorems.results import Assumption, Estimate, Figure, Results, ScenarioResult, Section
from theorems.sgd.paths import default_checkpoints
from theorems.sgd.simulation import require_room
from theorems.sgd.stream import resolve_seed
from theorems.sgd.workers import hire

LEVEL = 1e-6
Description = tuple[list[Estimate], list[Figure]]


def unmet(assumptions: Iterable[Assumption]) -> str:
    return "; ".join(str(each) for each in assumptions if not each.holds)


@dataclass(frozen=True)
class Theorem:
    """`predict` and `probes` see the scenario alone; only a probe's `measure` sees simulations."""

    name: str
    title: str
    statement: str
    formulas: list[str]
    assumptions: Callable[[Scenario], list[Assumption]]
    predict: Callable[[Scenario], dict[str, Any]]
    probes: Callable[[Scenario], list[Probe[Trial]]]
    describe: Callable[[Scenario, Trial], Description]

    def require(self, scenario: Scenario) -> None:
        if reason := unmet(self.assumptions(scenario)):
            raise NotApplicable(f"{self.name} {reason}")

    def plan(self, scenario: Scenario) -> list[Probe[Trial]]:
        reason = unmet(self.assumptions(scenario))
        return [not_applicable("assumptions", reason)] if reason else self.probes(scenario)

    def check(
        self, scenario: Scenario, rng: Seed = None, level: float = LEVEL, workers: int | None = None
    ) -> Results:
        """Test this theorem on simulated SGD."""
        seed = resolve_seed(rng)
        command = f"theorems.{self.name}.check(scenario, rng={seed}, level={level!r})"
        require_runnable(scenario)
        with hire(workers) as hired:
            result = run_theorems([self], scenario, own_sampler(hired), seed, level, command)
        return Results(
            kind="validate",
            seed=seed,
            level=level,
            command=command,
            versions=versions(),
            scenarios=[result],
        )


def require_runnable(scenario: Scenario) -> None:
    require_testable(scenario)
    require_resolved_start(scenario)
    arrays = len(default_checkpoints(scenario.steps)) * (2 if scenario.problem.has_exact_law else 4)
    require_room(scenario, RETEST_SIZE * arrays * scenario.replicates * scenario.dimension)


@one_blas_thread()
def run_theorems(
    theorems: Sequence[Theorem],
    scenario: Scenario,
    sampler: Sampler,
    seed: int,
    level: float,
    command: str,
) -> ScenarioResult:
    """The theorems share one simulation and one false-alarm level."""
    first = Trial(sampler, seed, next(stages(level)))

    def trial_at(stage: Stage) -> Trial:
        return first if stage.number == 1 else Trial(sampler, seed, stage)

    plans = [theorem.plan(scenario) for theorem in theorems]
    checks = iter(judge([probe for plan in plans for probe in plan], trial_at, level))
    sections = []
    for theorem, plan in zip(theorems, plans, strict=True):
        assumptions = theorem.assumptions(scenario)
        estimates, figures = ([], []) if unmet(assumptions) else theorem.describe(scenario, first)
        sections.append(
            Section(
                name=theorem.name,
                title=theorem.title,
                statement=theorem.statement,
                formulas=theorem.formulas,
                assumptions=assumptions,
                checks=[next(checks) for _ in plan],
                estimates=estimates,
                figures=figures,
            )
        )
    return scenario_result(scenario, sections, command)


def scenario_result(scenario: Scenario, sections: list[Section], command: str) -> ScenarioResult:
    settings = scenario.model_dump(mode="json", exclude={"name", "description"}, exclude_none=True)
    return ScenarioResult(
        name=scenario.name,
        description=scenario.description,
        settings=settings,
        command=command,
        sections=sections,
    )
