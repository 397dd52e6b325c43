"""One scenario's verdict on a user's SGD: a replay of its steps, then the theorems on its runs."""

from typing import NamedTuple

from theorems.checks.rounding import blurred
from theorems.checks.theorem import run_theorems
from theorems.gating.gate import broken_section
from theorems.gating.protocol import BrokenImplementation
from theorems.gating.spot_check import spot_check
from theorems.model.scenario import Scenario
from theorems.results import Check, Section, Subject, Verdict
from theorems.suite.registry import THEOREMS
from theorems.suite.user_sampler import UserSampler


class Outcome(NamedTuple):
    scenario: Scenario
    sections: list[Section]
    diagnosis: tuple[str, ...] = ()
    first_wrong: str = ""
    not_exercised: tuple[str, ...] = ()


def as_declared(scenario: Scenario, sampler: UserSampler) -> Scenario:
    """With the user's own start of the average, for which the scenario has made no claim."""
    moved = sampler.declared.with_average(scenario)
    unclaimed = {"near_limit": False, "gap_falls": False}
    return scenario if moved == scenario else moved.replace(expect=unclaimed)


def judge_users_code(scenario: Scenario, sampler: UserSampler, seed: int, level: float) -> Outcome:
    scenario = as_declared(scenario, sampler)
    if not sampler.supports(scenario):
        reason = "the scenario is outside the implementation's declared capabilities"
        check = Check(name="protocol", verdict=Verdict.NOT_APPLICABLE, detail=reason)
        sections = [Section(name="protocol", title="Protocol", checks=[check])]
        return Outcome(scenario, sections, not_exercised=(f"the scenario {scenario.name}",))
    try:
        spot = spot_check(
            sampler.implementation, scenario, sampler.declared, seed, sampler.keeps_order
        )
        wrong = spot.section.verdict is Verdict.FAILED
        sections = run_theorems(THEOREMS, scenario, sampler, seed, level, wrong)
    except BrokenImplementation as error:
        return Outcome(scenario, [broken_section(error)])
    if not wrong:
        sections = _excusing_rounding(scenario, sections)
    sections += [spot.section] if spot.section.checks else []
    skipped = (*sampler.declared.not_exercised(), *spot.not_exercised)
    return Outcome(scenario, sections, tuple(spot.diagnosis), spot.first_wrong, skipped)


def _excusing_rounding(scenario: Scenario, sections: list[Section]) -> list[Section]:
    """Where float32 cannot resolve the noise, correct code can fail a statistic."""
    if not any(section.verdict is Verdict.FAILED for section in sections):
        return sections
    if not (steps := blurred(scenario, averaged=False) + blurred(scenario, averaged=True)):
        return sections
    note = (
        f"rounding could explain this: at step {min(steps):,} θ is so large beside the noise that "
        "float32 would blur it; bring the start and the minimizer nearer 0, or raise noise.scale"
    )

    def excused(check: Check) -> Check:
        if check.verdict is not Verdict.FAILED or check.subject is not Subject.SGD:
            return check
        changes = {"verdict": Verdict.INCONCLUSIVE, "detail": f"{check.detail}; {note}"}
        return check.model_copy(update=changes)

    return [s.model_copy(update={"checks": list(map(excused, s.checks))}) for s in sections]
