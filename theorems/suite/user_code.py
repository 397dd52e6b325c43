"""One scenario's verdict on a user's SGD: a replay of its steps, then the theorems on its runs."""

from dataclasses import replace
from typing import NamedTuple

from theorems.checks.judging import Probe, judge, section
from theorems.checks.rounding import blurred
from theorems.checks.theorem import run_theorems
from theorems.gating.diagnosis import diagnose
from theorems.gating.evidence import Replayed
from theorems.gating.following import WrongStep
from theorems.gating.gate import broken_section
from theorems.gating.protocol import BrokenImplementation
from theorems.gating.replay import Replay
from theorems.gating.spot_check import spot_check
from theorems.model.scenario import Scenario
from theorems.results import Check, Section, Subject, Verdict
from theorems.suite.registry import THEOREMS
from theorems.suite.user_sampler import UserSampler

_TRACED_STEPS = 6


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
        return _judge(scenario, sampler, seed, level)
    except BrokenImplementation as error:
        return Outcome(scenario, [broken_section(error)])
    except WrongStep as error:
        found, kind = error.replay, Replayed()
        judged = judge([Probe("replay", Replay.finding)], lambda _: found, level)
        replay = section(judged, name=kind.name, title="Replay", statement=kind.statement)
        where = f"step {found.first_wrong:,} of {scenario.name}"
        skipped = (f"the theorems in {scenario.name}, since a step was wrong",)
        return Outcome(scenario, [replay], first_wrong=where, not_exercised=skipped)


def _failed(sections: list[Section]) -> bool:
    return any(each.verdict is Verdict.FAILED for each in sections)


def _judge(scenario: Scenario, sampler: UserSampler, seed: int, level: float) -> Outcome:
    """A few replicates are replayed first and kept whole, which a diagnosis needs."""
    spot = spot_check(sampler.implementation, scenario, sampler.declared, seed, sampler.keeps_order)
    wrong, diagnosis = _failed([spot.section]), []
    sampler = replace(sampler, replayed=sampler.keeps_order and not wrong)
    sections = run_theorems(THEOREMS, scenario, sampler, seed, level, wrong)
    if not wrong:
        sections = _excusing_rounding(scenario, sections)
    elif spot.trace and not _blurred(scenario):  # where rounding hides a part, any model fits it
        traces = [spot.trace]
        if only_replay := not _failed(
            sections
        ):  # another order of samples is traced in a short run
            short = scenario.replace(steps=min(scenario.steps, _TRACED_STEPS))
            found = spot_check(sampler.implementation, short, sampler.declared, seed).trace
            traces += [found] if found else []
        diagnosis = diagnose(traces, only_replay_failed=only_replay)
    sections += [spot.section] if spot.section.checks else []
    skipped = (*sampler.declared.not_exercised(), *spot.not_exercised)
    return Outcome(scenario, sections, tuple(diagnosis), spot.first_wrong, skipped)


def _blurred(scenario: Scenario) -> list[int]:
    return blurred(scenario, averaged=False) + blurred(scenario, averaged=True)


def _excusing_rounding(scenario: Scenario, sections: list[Section]) -> list[Section]:
    """Where float32 cannot resolve the noise, correct code can fail a statistic."""
    if not (_failed(sections) and (steps := _blurred(scenario))):
        return sections
    note = (
        f"rounding could explain this: at step {min(steps):,} the noise is so small that "
        "float32 would blur it; bring the start and the minimizer nearer 0, or raise noise.scale"
    )

    def excused(check: Check) -> Check:
        if check.verdict is not Verdict.FAILED or check.subject is not Subject.SGD:
            return check
        changes = {"verdict": Verdict.INCONCLUSIVE, "detail": f"{check.detail}; {note}"}
        return check.model_copy(update=changes)

    return [s.model_copy(update={"checks": list(map(excused, s.checks))}) for s in sections]
