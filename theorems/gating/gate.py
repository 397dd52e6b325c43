"""The gate: a verdict on someone's SGD, with a diagnosis."""

from collections.abc import Sequence
from functools import partial
from os import PathLike

from theorems.arrays import Seed
from theorems.blas import one_blas_thread
from theorems.checks.judging import judge, section
from theorems.checks.theorem import LEVEL, scenario_result
from theorems.errors import InputError
from theorems.gating.capabilities import Capabilities
from theorems.gating.diagnosis import diagnose
from theorems.gating.evidence import Evidence, gather, probes
from theorems.gating.innovations import has_innovations
from theorems.gating.protocol import BrokenImplementation, Implementation
from theorems.gating.scenarios import GATE_SCENARIOS
from theorems.inference.retesting import RETEST_SIZE, require_level, stages
from theorems.model.feasibility import require_testable
from theorems.model.loading import as_scenarios
from theorems.model.scenario import Scenario
from theorems.provenance import versions
from theorems.results import Check, Results, Section, Verdict
from theorems.sgd.simulation import require_room
from theorems.sgd.stream import resolve_seed

_STATEMENTS = {
    "replay": "Each step is recomputed from the implementation's own previous iterate and the same "
    "samples, and the average from its own iterates, to float32 rounding.",
    "checkpoints": "The outputs are compared with their exact laws, at early and late steps.",
    "innovations": "The noise that each step implies must have the noise's own law.",
    "independence": "That noise must be independent across steps, replicates and coordinates, and "
    "of the state.",
    "outliers": "Planted outliers must reach the iterates, as often as they are drawn.",
}


@one_blas_thread()
def gate(
    implementation: Implementation,
    rng: Seed = None,
    *,
    replay: bool = True,
    level: float = LEVEL,
    replicates: int | None = None,
    scenarios: Sequence[Scenario | str | PathLike[str]] | None = None,
    capabilities: Capabilities | None = None,
) -> Results:
    """Test an implementation of SGD. A correct one fails with probability at most `level`.

    `replay=False` leaves only the statistics, for code that assigns samples to batches in its own
    order. `replicates` is that of the largest scenario, and the others keep their proportions.
    """
    if not callable(implementation):
        raise InputError(f"the implementation must be a generator function, not {implementation!r}")
    require_level(level)
    seed, declared = resolve_seed(rng), capabilities or Capabilities.of(implementation)
    chosen = _fit_scenarios(scenarios, replicates, declared)
    options = {"rng": seed, "replay": replay, "level": level, "replicates": replicates}
    arguments = [getattr(implementation, "__name__", "implementation")]
    arguments += [f"{key}={value!r}" for key, value in options.items() if value is not None]
    arguments += ["scenarios=scenarios"] if scenarios is not None else []
    arguments += ["capabilities=capabilities"] if capabilities else []
    outcomes, suspects, diagnosis = [], [], []
    skipped = declared.not_exercised() + ([] if replay else ["replay on the same samples"])
    for scenario in chosen:
        try:
            sections, first = _judge_scenario(
                implementation, declared, scenario, replay, seed, level / len(chosen)
            )
        except BrokenImplementation as error:
            outcomes.append(scenario_result(scenario, [broken_section(error)], ""))
            break
        outcomes.append(scenario_result(scenario, sections, ""))
        if outcomes[-1].verdict is Verdict.FAILED:
            suspects.append(first.trace)
        skipped += ["averaging: no average was yielded"] if first.averages is None else []
        if not has_innovations(scenario) and scenarios is not None:
            skipped.append(f"innovations in {scenario.name}, which need additive stable noise")
    diagnosis += diagnose(suspects, declared.average_from)
    return Results(
        kind="gate",
        seed=seed,
        level=level,
        command=f"theorems.gate({', '.join(arguments)})",
        versions=versions(),
        diagnosis=diagnosis,
        not_exercised=list(dict.fromkeys(skipped)),
        scenarios=outcomes,
    )


def broken_section(error: BrokenImplementation) -> Section:
    check = Check(name="protocol", verdict=Verdict.FAILED, detail=str(error))
    return Section(name="protocol", title="Protocol", checks=[check])


def _fit_scenarios(
    given: Sequence[Scenario | str | PathLike[str]] | None,
    replicates: int | None,
    declared: Capabilities,
) -> list[Scenario]:
    scenarios = list(GATE_SCENARIOS) if given is None else as_scenarios(given)
    if replicates is not None:
        if replicates < 100:
            raise InputError(f"replicates must be at least 100, not {replicates}")
        factor = replicates / max(each.replicates for each in scenarios)
        scenarios = [
            s.replace(replicates=max(100, round(s.replicates * factor))) for s in scenarios
        ]
    fitted = [each for each in map(declared.adapt, scenarios) if each]
    for scenario in fitted:
        require_testable(scenario)
        outputs = scenario.steps * scenario.replicates * scenario.dimension
        require_room(scenario, 8 * RETEST_SIZE * outputs)  # every step, and arrays made from them
    return fitted


def _judge_scenario(
    implementation: Implementation,
    declared: Capabilities,
    scenario: Scenario,
    replay: bool,
    seed: int,
    level: float,
) -> tuple[list[Section], Evidence]:
    evidence_at = partial(gather, implementation, declared, scenario, replay, seed)
    first = evidence_at(next(stages(level)))
    plan = probes(first)
    flat = [probe for each in plan.values() for probe in each]
    checks = iter(
        judge(flat, lambda stage: first if stage.number == 1 else evidence_at(stage), level)
    )
    sections = [
        section(
            [next(checks) for _ in each],
            name=name,
            title=name.capitalize(),
            statement=_STATEMENTS[name],
        )
        for name, each in plan.items()
    ]
    return sections, first
