"""What a theorem module provides, and how theorems are run on scenarios."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import islice
from typing import Any, ClassVar

from theorems.arrays import Seed
from theorems.blas import one_blas_thread
from theorems.checks.conditions import unmet
from theorems.checks.judging import Probe, judge, not_applicable, section
from theorems.checks.pilot_section import pilot_sections
from theorems.checks.trial import Sampler, Simulator, Trial
from theorems.errors import NotApplicable
from theorems.inference.retesting import RETEST_SIZE, Stage
from theorems.laws.exact import require_resolved_centre
from theorems.model.feasibility import require_testable
from theorems.model.scenario import Scenario
from theorems.provenance import versions
from theorems.results import Assumption, Estimate, Figure, Results, ScenarioResult, Section
from theorems.seeds import resolve_seed
from theorems.sgd.paths import default_checkpoints
from theorems.sgd.simulation import require_room
from theorems.sgd.workers import hire

LEVEL = 1e-6
OUR_SGD = "the theorems, on this package's own SGD"
Description = tuple[list[Estimate], list[Figure]]


class Theorem(ABC):
    """`predict` and `probes` see the scenario alone; only a probe's `measure` sees simulations."""

    name: ClassVar[str]
    title: ClassVar[str]
    statement: ClassVar[str]
    formulas: ClassVar[list[str]] = []  # in TeX

    @abstractmethod
    def assumptions(self, scenario: Scenario) -> list[Assumption]: ...

    @abstractmethod
    def predict(self, scenario: Scenario) -> dict[str, Any]: ...

    @abstractmethod
    def probes(self, scenario: Scenario, sampler: Sampler) -> list[Probe[Trial]]: ...

    @abstractmethod
    def describe(self, scenario: Scenario, trial: Trial) -> Description:
        """Estimates and figures that are shown, and not judged."""

    def applies(self, scenario: Scenario) -> bool:
        return not unmet(self.assumptions(scenario))

    def require(self, scenario: Scenario) -> None:
        if reason := unmet(self.assumptions(scenario)):
            raise NotApplicable(f"{self.name} {reason}")

    def plan(self, scenario: Scenario, sampler: Sampler) -> list[Probe[Trial]]:
        if reason := unmet(self.assumptions(scenario)):
            return [not_applicable("assumptions", reason)]
        return self.probes(scenario, sampler)

    def check(
        self, scenario: Scenario, rng: Seed = None, level: float = LEVEL, workers: int | None = None
    ) -> Results:
        """Test this theorem on simulated SGD."""
        seed = resolve_seed(rng)
        command = f"theorems.{self.name}.check(scenario, rng={seed}, level={level!r})"
        require_runnable(scenario)
        with hire(workers) as hired:
            sections = run_theorems([self], scenario, Simulator(hired), seed, level)
        return Results(
            kind="validate",
            seed=seed,
            level=level,
            command=command,
            versions=versions(),
            tested=OUR_SGD,
            scenarios=[scenario_result(scenario, sections, command)],
        )


def require_runnable(scenario: Scenario) -> None:
    require_testable(scenario)
    require_resolved_centre(scenario)
    arrays = len(default_checkpoints(scenario.steps)) * (2 if scenario.has_exact_law else 4)
    require_room(scenario, RETEST_SIZE * arrays * scenario.replicates * scenario.dimension)


@one_blas_thread()
def run_theorems(
    theorems: Sequence[Theorem],
    scenario: Scenario,
    sampler: Sampler,
    seed: int,
    level: float,
    known_to_fail: bool = False,
) -> list[Section]:
    """The theorems share one simulation and one false-alarm level."""
    trials: list[Trial] = []

    def trial_at(stage: Stage) -> Trial:
        trials[:] = [
            *[each for each in trials if each.has_run(scenario)][-1:],
            Trial(sampler, seed, stage),
        ]
        return trials[-1]

    plans = [theorem.plan(scenario, sampler) for theorem in theorems]
    probes = [probe for plan in plans for probe in plan]
    sections = pilot_sections(scenario, level)
    judged = iter(judge(probes, trial_at, level, known_to_fail))
    # A sample that was retested is set aside, so what is shown comes from the last one.
    last = trials[-1] if trials[-1].has_run(scenario) else trials[0]
    for theorem, plan in zip(theorems, plans, strict=True):
        if not plan:
            continue
        assumptions = theorem.assumptions(scenario)
        estimates, figures = ([], []) if unmet(assumptions) else theorem.describe(scenario, last)
        sections.append(
            section(
                islice(judged, len(plan)),
                figures,
                name=theorem.name,
                title=theorem.title,
                statement=theorem.statement,
                formulas=theorem.formulas,
                assumptions=assumptions,
                estimates=estimates,
            )
        )
    return sections


def scenario_result(scenario: Scenario, sections: list[Section], command: str) -> ScenarioResult:
    settings = scenario.model_dump(mode="json", exclude={"name", "description"}, exclude_none=True)
    return ScenarioResult(
        name=scenario.name,
        description=scenario.description,
        settings=settings,
        command=command,
        sections=sections,
    )
