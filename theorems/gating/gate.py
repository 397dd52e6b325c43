"""The gate: a verdict on someone's optimiser, with a diagnosis."""

from collections.abc import Sequence
from functools import partial

from theorems.arrays import Seed
from theorems.blas import one_blas_thread
from theorems.checks.theorem import LEVEL, scenario_result
from theorems.errors import InputError
from theorems.gating.candidate import Candidate
from theorems.gating.capabilities import Capabilities
from theorems.gating.choosing import Choice, Chooser, with_replicates
from theorems.gating.diagnosis import diagnose
from theorems.gating.evidence import Replayed
from theorems.gating.idle import unseen_by_replay, unseen_by_statistics
from theorems.gating.judgement import Judgement, omissions, require_late_steps, weigh
from theorems.gating.protocol import BrokenImplementation, Implementation
from theorems.gating.recipes import RecipeSource, as_recipe, declared, describe
from theorems.gating.scenarios import LONGEST
from theorems.gating.trial import gather
from theorems.inference.retesting import RETEST_SIZE, require_level
from theorems.laws.exact import require_resolved_centre
from theorems.model.feasibility import MIN_REPLICATES, draws_needed, require_testable
from theorems.model.loading import Source, as_scenarios
from theorems.model.scenario import Scenario
from theorems.provenance import versions
from theorems.results import Check, Results, Section, Verdict
from theorems.seeds import resolve_seed
from theorems.sgd.simulation import MAX_KEPT, require_room
from theorems.user_code import name_of

_FEW = 50  # replicates, on which a suggested recipe is tried


@one_blas_thread()
def gate(
    implementation: Implementation,
    rng: Seed = None,
    *,
    recipe: RecipeSource = None,
    replay: bool = True,
    level: float = LEVEL,
    replicates: int | None = None,
    scenarios: Source | Sequence[Source] | None = None,
    capabilities: Capabilities | None = None,
) -> Results:
    """Test an implementation of SGD. A correct one fails with probability at most `level`.

    `recipe` declares what it does: a `Recipe`, a dict of the same keys, or a TOML file. The gate
    chooses what that leaves out, and the update and the average are then those of plain SGD.
    `replay=False` leaves only the statistics, for code that assigns samples to batches in its own
    order. `replicates` is that of the largest scenario, and the others keep their proportions.
    """
    if not callable(implementation):
        raise InputError(f"the implementation must be a generator function, not {implementation!r}")
    if not isinstance(capabilities, Capabilities | None):
        raise InputError(f"capabilities must be a theorems.Capabilities, not {capabilities!r}")
    require_level(level)
    seed, limits = resolve_seed(rng), capabilities or Capabilities.of(implementation)
    given = None if scenarios is None else as_scenarios(scenarios)
    longest = max(each.steps for each in given) if given else LONGEST
    stated = as_recipe(recipe, limits, longest)
    chosen, skipped = _choose(Chooser(stated, limits, replay), given, replicates)
    skipped = limits.not_exercised() + ([] if replay else ["replay on the same samples"]) + skipped
    candidate = Candidate(implementation, limits, fixed_length=stated.steps is not None)

    judgements: list[Judgement] = []
    crash = []
    for scenario in chosen:
        try:
            trial_at = partial(gather, candidate, scenario, replay, seed)
            judgements.append(weigh(trial_at, level / len(chosen)))
        except BrokenImplementation as error:
            crash = [scenario_result(scenario, [broken_section(error)], "")]
            if rest := ", ".join(each.name for each in chosen[len(judgements) + 1 :]):
                skipped.append(f"the scenarios {rest}: not run, since it broke in {scenario.name}")
            break

    traces, diagnosis = [each.trace for each in judgements], []
    skipped += omissions(judgements, by_scenario=scenarios is not None)
    if failed := {name for each in judgements for name in each.failed}:
        diagnosis = diagnose(
            traces,
            recipe=stated if declared(stated) else None,
            only_replay_failed=replay and failed == {Replayed.name},
            passes=partial(passes_replay, implementation, seed, capabilities=limits),
        )
    elif traces and not crash:
        require_late_steps(judgements)
        if stated.average and all(trace.averages is None for trace in traces):
            judgements[0].sections.append(_missing_average())
        if replay:
            skipped += unseen_by_replay(stated, traces)
        else:
            skipped += unseen_by_statistics(stated, traces, seed, level / len(chosen))

    name = name_of(implementation)
    options = {"rng": seed, "replay": replay, "level": level, "replicates": replicates}
    objects = {"recipe": recipe, "scenarios": scenarios, "capabilities": capabilities}
    arguments = [name if name.isidentifier() else "implementation"]
    arguments += [f"{key}={value!r}" for key, value in options.items() if value is not None]
    arguments += [f"{key}={key}" for key, value in objects.items() if value is not None]
    own_updates = stated.update is None and not all(each.update.is_plain for each in chosen)
    return Results(
        kind="gate",
        seed=seed,
        level=level,
        command=f"theorems.gate({', '.join(arguments)})",
        versions=versions(),
        tested=f"{name}, as {'its scenarios say' if own_updates else describe(stated, longest)}",
        first_wrong=next(filter(None, (each.first_wrong for each in judgements)), ""),
        diagnosis=diagnosis,
        not_exercised=skipped,
        scenarios=[scenario_result(j.trace.scenario, j.sections, "") for j in judgements] + crash,
    )


def broken_section(error: BrokenImplementation) -> Section:
    check = Check(name="protocol", verdict=Verdict.FAILED, detail=str(error))
    return Section(name="protocol", title="Protocol", checks=[check])


def _missing_average() -> Section:
    detail = (
        "the recipe declares an average, but none was yielded; yield (theta, average), "
        "or from a program write `averages`, or else take the average out of the recipe"
    )
    check = Check(name="averaging", verdict=Verdict.INCONCLUSIVE, detail=detail)
    return Section(name="averaging", title="Averaging", checks=[check])


def _choose(chooser: Chooser, given: Sequence[Scenario] | None, replicates: int | None) -> Choice:
    chosen, skipped = chooser.own() if given is None else chooser.given(given)
    if replicates is not None:
        chosen = with_replicates(chosen, replicates)
    for scenario in chosen:
        if given is not None:
            _require_gateable(scenario)
        outputs = scenario.steps * scenario.replicates * scenario.dimension
        require_room(scenario, 8 * RETEST_SIZE * outputs)  # every step, and arrays made from them
    return Choice(chosen, skipped)


def _require_gateable(scenario: Scenario) -> None:
    one_by_one = scenario.update.clip_norm  # the gate has cut its replicates down
    require_testable(scenario.replace(replicates=MIN_REPLICATES) if one_by_one else scenario)
    require_resolved_centre(scenario)
    if (values := draws_needed(scenario) / scenario.replicates) > MAX_KEPT / 2:
        raise InputError(
            f"{scenario.name}: one replicate's samples would take {values * 8e-9:.1f} GB, which "
            "is too much to keep for replay; lower the steps or the batch sizes"
        )


def passes_replay(
    implementation: Implementation,
    seed: int,
    recipe: RecipeSource,
    capabilities: Capabilities | None = None,
) -> bool:
    """A quick look at a recipe: replay and averaging alone, on a few replicates."""
    limits = capabilities or Capabilities.of(implementation)
    try:
        stated = as_recipe(recipe, limits)
        candidate = Candidate(implementation, limits, fixed_length=stated.steps is not None)
        for scenario in Chooser(stated, limits, replay=True).own().scenarios:
            few = scenario.replace(replicates=min(_FEW, scenario.replicates))
            if weigh(partial(gather, candidate, few, True, seed), LEVEL, [Replayed()]).failed:
                return False
    except (InputError, BrokenImplementation):
        return False
    return True
