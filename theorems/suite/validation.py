"""Validates scenarios, on this package's SGD or on the user's."""

import shlex
from collections import Counter
from collections.abc import Sequence
from functools import partial
from os import PathLike

from theorems.arrays import Seed
from theorems.checks.theorem import (
    LEVEL,
    OUR_SGD,
    require_runnable,
    run_theorems,
    scenario_result,
)
from theorems.checks.trial import Simulator
from theorems.gating.loading import load_implementation
from theorems.gating.protocol import Implementation
from theorems.inference.retesting import require_level
from theorems.model.feasibility import draws_needed
from theorems.model.loading import Source, as_scenarios, built_in_scenarios
from theorems.model.scenario import Scenario
from theorems.pace import paced
from theorems.provenance import versions
from theorems.results import Results, Verdict
from theorems.seeds import resolve_seed
from theorems.sgd.store import Store
from theorems.sgd.workers import Progress, hire
from theorems.suite.registry import THEOREMS
from theorems.suite.user_code import Outcome, judge_users_code
from theorems.suite.user_sampler import UserSampler
from theorems.user_code import name_of


def validate(
    scenario: Source | Sequence[Source] | None = None,
    rng: Seed = None,
    *,
    level: float = LEVEL,
    profile: str = "quick",
    workers: int | None = None,
    sgd: Implementation | str | None = None,
    replay: bool = True,
    scheduler: str | None = None,
    store: Store | str | PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Results:
    """Test every theorem that applies, on one scenario, on several, or on the profile's built-ins.

    Correct SGD fails with probability at most `level`, over all scenarios together. `sgd` is an
    implementation, or FILE.py:FUNCTION, to run in place of ours; turn `replay` off if it assigns
    samples to batches in its own order. See `simulate` for the rest.
    """
    require_level(level)
    seed, sources, skipped = resolve_seed(rng), *_sources(scenario, profile, sgd is not None)
    scenarios = _named_apart(as_scenarios(sources))
    for each in scenarios:
        require_runnable(each)
    implementation = load_implementation(sgd) if isinstance(sgd, str) else sgd
    share = level / len(scenarios)
    work = paced(sum(map(draws_needed, scenarios)))
    with work, hire(workers, scheduler, store, progress) as hired:
        ours = Simulator(hired)
        if implementation is None:
            outcomes = [Outcome(s, run_theorems(THEOREMS, s, ours, seed, share)) for s in scenarios]
        else:
            theirs = UserSampler(implementation, ours, replay)
            outcomes = [judge_users_code(each, theirs, seed, share) for each in scenarios]
    repeat = partial(repeat_command, seed=seed, profile=profile, sgd=sgd, replay=replay)
    parts = [
        _results(outcome, _tested(sgd), seed, share, repeat([source], level=share))
        for outcome, source in zip(outcomes, sources, strict=True)
    ]
    return combined(parts, level, repeat([] if scenario is None else sources, level=level), skipped)


def _results(outcome: Outcome, tested: str, seed: int, level: float, command: str) -> Results:
    scenario, skipped = outcome.scenario, list(outcome.not_exercised)
    if not any(theorem.applies(scenario) for theorem in THEOREMS if theorem.assumptions(scenario)):
        skipped.append(f"any theorem in {scenario.name}, since none applies")
    return Results(
        kind="validate",
        seed=seed,
        level=level,
        command=command,
        versions=versions(),
        tested=tested,
        first_wrong=outcome.first_wrong,
        diagnosis=list(outcome.diagnosis),
        not_exercised=skipped,
        scenarios=[scenario_result(scenario, outcome.sections, command)],
    )


def combined(
    parts: Sequence[Results], level: float, command: str, skipped: Sequence[str] = ()
) -> Results:
    """Single scenarios' results, as one. A cause is named only if it explains every failure."""
    failed = [part for part in parts if part.verdict is Verdict.FAILED]
    causes = failed[0].diagnosis if failed else []
    unexercised = [*skipped, *(item for part in parts for item in part.not_exercised)]
    return parts[0].model_copy(
        update={
            "level": level,
            "command": command,
            "first_wrong": next(filter(None, (part.first_wrong for part in parts)), ""),
            "diagnosis": [
                text for text in causes if all(text in each.diagnosis for each in failed)
            ],
            "not_exercised": list(dict.fromkeys(unexercised)),
            "scenarios": [each for part in parts for each in part.scenarios],
        }
    )


def profile_scenarios(profile: str, users_code: bool) -> list[Scenario]:
    """A user's code is taken for plain SGD, unless it is given a scenario with another update."""
    return [s for s in built_in_scenarios(profile) if s.update.is_plain or not users_code]


def _tested(sgd: Implementation | str | None) -> str:
    if sgd is None:
        return OUR_SGD
    return f"your SGD, {sgd if isinstance(sgd, str) else name_of(sgd)}, against the theorems"


def _sources(
    given: Source | Sequence[Source] | None, profile: str, users_code: bool
) -> tuple[Sequence[Source], list[str]]:
    """What to run, and which of the profile's scenarios are left out."""
    names = [each.name for each in profile_scenarios(profile, users_code)]
    if given is not None:
        return [given] if isinstance(given, Scenario | str | PathLike) else given, []
    others = [each.name for each in built_in_scenarios(profile) if each.name not in names]
    return names, [f"the scenario {name}, whose update is not plain SGD" for name in others]


def _named_apart(scenarios: list[Scenario]) -> list[Scenario]:
    seen, named = Counter[str](), []
    for each in scenarios:
        seen[each.name] += 1
        count = seen[each.name]
        named.append(each.replace(name=f"{each.name[:190]} ({count})") if count > 1 else each)
    return named


def repeat_command(
    sources: Sequence[Source],
    seed: int,
    level: float,
    profile: str,
    sgd: Implementation | str | None,
    replay: bool = True,
) -> str:
    """A shell command if everything came from files, and otherwise a Python call."""
    options = {
        "level": level if level != LEVEL else None,
        "profile": profile if not sources and profile != "quick" else None,
    }
    if callable(sgd) or any(isinstance(source, Scenario) for source in sources):
        arguments = ["scenario"] if sources else []
        arguments += [f"{k}={v!r}" for k, v in {"rng": seed, **options}.items() if v is not None]
        arguments += ["sgd=sgd"] * bool(sgd) + ["replay=False"] * (not replay)
        return f"theorems.validate({', '.join(arguments)})"
    words = ["sgd-theorems", "validate", *map(str, sources)]
    for key, value in {"seed": seed, **options, "sgd": sgd}.items():
        words += [] if value is None else [f"--{key}", str(value)]
    return shlex.join(words + ["--no-replay"] * (not replay))
