"""Validates scenarios, on this package's SGD or on the user's."""

import shlex
from collections import Counter
from collections.abc import Sequence
from os import PathLike

from theorems.arrays import Seed
from theorems.checks.theorem import LEVEL, require_runnable, run_theorems, scenario_result
from theorems.checks.trial import Sampler, Simulator
from theorems.gating.capabilities import Capabilities
from theorems.gating.gate import broken_section
from theorems.gating.loading import load_implementation
from theorems.gating.protocol import BrokenImplementation, Implementation
from theorems.inference.retesting import require_level
from theorems.model.loading import Source, as_scenarios, built_in_scenarios
from theorems.model.scenario import Scenario
from theorems.provenance import versions
from theorems.results import Check, Results, ScenarioResult, Section, Verdict
from theorems.sgd.store import Store
from theorems.sgd.stream import resolve_seed
from theorems.sgd.workers import Progress, hire
from theorems.suite.registry import THEOREMS
from theorems.suite.user_sampler import UserSampler


def validate(
    scenario: Source | Sequence[Source] | None = None,
    rng: Seed = None,
    *,
    level: float = LEVEL,
    profile: str = "quick",
    workers: int | None = None,
    sgd: Implementation | str | None = None,
    scheduler: str | None = None,
    store: Store | str | PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Results:
    """Test every theorem that applies, on one scenario, on several, or on the profile's built-ins.

    Correct SGD fails with probability at most `level`, over all scenarios together. `sgd` is an
    implementation, or FILE.py:FUNCTION, to run in place of ours. See `simulate` for the rest.
    """
    require_level(level)
    seed, built_ins = resolve_seed(rng), built_in_scenarios(profile)
    scenarios = built_ins if scenario is None else as_scenarios(scenario)
    sources: Sequence[Source] = [each.name for each in built_ins]
    if scenario is not None:
        sources = [scenario] if isinstance(scenario, Scenario | str | PathLike) else scenario
    for each in scenarios:
        require_runnable(each)
    implementation = load_implementation(sgd) if isinstance(sgd, str) else sgd
    share, outcomes, seen = level / len(scenarios), [], Counter[str]()
    with hire(workers, scheduler, store, progress) as hired:
        ours = Simulator(hired)
        sampler = UserSampler(implementation, ours, False) if implementation else ours
        for each, source in zip(scenarios, sources, strict=True):
            seen[each.name] += 1
            if seen[each.name] > 1:
                each = each.replace(name=f"{each.name[:190]} ({seen[each.name]})")
            command = repeat_command([source], seed, share, profile, sgd)
            outcomes.append(_run(each, sampler, implementation, seed, share, command))
    return Results(
        kind="validate",
        seed=seed,
        level=level,
        command=repeat_command([] if scenario is None else sources, seed, level, profile, sgd),
        versions=versions(),
        not_exercised=Capabilities.of(implementation).not_exercised(),
        scenarios=outcomes,
    )


def for_implementation(scenario: Scenario) -> Scenario:
    """A user's code may assign samples to batches its own way, which uncouples it from ours."""
    return scenario.replace(expect={"gap_falls": False})


def _run(
    scenario: Scenario,
    sampler: Sampler,
    implementation: Implementation | None,
    seed: int,
    level: float,
    command: str,
) -> ScenarioResult:
    if implementation:
        scenario = for_implementation(scenario)
        if Capabilities.of(implementation).adapt(scenario) != scenario:
            reason = "the scenario is outside the implementation's declared capabilities"
            check = Check(name="protocol", verdict=Verdict.NOT_APPLICABLE, detail=reason)
            section = Section(name="protocol", title="Protocol", checks=[check])
            return scenario_result(scenario, [section], command)
    try:
        return scenario_result(
            scenario, run_theorems(THEOREMS, scenario, sampler, seed, level), command
        )
    except BrokenImplementation as error:
        return scenario_result(scenario, [broken_section(error)], command)


def repeat_command(
    sources: Sequence[Source],
    seed: int,
    level: float,
    profile: str,
    sgd: Implementation | str | None,
) -> str:
    """A shell command if everything came from files, and otherwise a Python call."""
    options = {
        "level": level if level != LEVEL else None,
        "profile": profile if not sources and profile != "quick" else None,
    }
    if callable(sgd) or any(isinstance(source, Scenario) for source in sources):
        arguments = ["scenario"] if sources else []
        arguments += [f"{k}={v!r}" for k, v in {"rng": seed, **options}.items() if v is not None]
        return f"theorems.validate({', '.join(arguments + (['sgd=sgd'] if sgd else []))})"
    words = ["sgd-theorems", "validate", *map(str, sources)]
    for key, value in {"seed": seed, **options, "sgd": sgd}.items():
        words += [] if value is None else [f"--{key}", str(value)]
    return shlex.join(words)
