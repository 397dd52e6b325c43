"""Weighs every kind of evidence on one scenario, and says what none of them judged."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from theorems.checks.judging import judge, section
from theorems.errors import InputError
from theorems.gating.evidence import KINDS, Evidence
from theorems.gating.trace import Trace
from theorems.gating.trial import Trial
from theorems.inference.retesting import Stage, stages
from theorems.results import Section, Verdict


@dataclass(frozen=True, eq=False)
class Judgement:
    """`omitted` says why each thing was not judged; `last_step` is the last that was."""

    trace: Trace
    sections: list[Section]
    omitted: dict[str, str]
    last_step: int
    wrong_step: int | None

    @property
    def name(self) -> str:
        return self.trace.scenario.name

    @property
    def failed(self) -> set[str]:
        """The names of the sections that did."""
        return {each.name for each in self.sections if each.verdict is Verdict.FAILED}

    @property
    def first_wrong(self) -> str:
        return f"step {self.wrong_step:,} of {self.name}" if self.wrong_step else ""

    @property
    def reaches_late_steps(self) -> bool:
        return 2 * self.last_step > self.trace.scenario.steps


def weigh(
    trial_at: Callable[[Stage], Trial], level: float, kinds: Sequence[Evidence] = KINDS
) -> Judgement:
    """Correct code fails with probability at most `level`."""
    first = trial_at(next(stages(level)))
    plans = [kind.plan(first) for kind in kinds]
    probes = [probe for plan in plans for probe in plan.probes]
    judged = iter(judge(probes, lambda s: first if s.number == 1 else trial_at(s), level))
    found = [plan.lesser or kind for kind, plan in zip(kinds, plans, strict=True)]
    sections = [
        section(
            [next(judged) for _ in plan.probes],
            name=kind.name,
            title=kind.name.capitalize(),
            statement=kind.statement,
        )
        for kind, plan in zip(found, plans, strict=True)
        if plan.probes
    ]
    return Judgement(
        first.trace,
        sections,
        {what: why for plan in plans for what, why in plan.omitted.items()},
        max(plan.last_step for plan in plans),
        min(filter(None, (plan.first_wrong for plan in plans)), default=None),
    )


def omissions(judgements: Sequence[Judgement], by_scenario: bool) -> list[str]:
    """What was not judged: in each scenario, or else only what none of them judged."""
    reasons: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for each in judgements:
        for what, why in each.omitted.items():
            reasons[what][why].append(each.name)
    lines = []
    for what, found in reasons.items():
        if by_scenario:
            lines += [f"{what} in {', '.join(names)}: {why}" for why, names in found.items()]
        elif sum(map(len, found.values())) == len(judgements):
            lines.append(f"{what}: {next(iter(found))}")
    reached = max((each.last_step for each in judgements), default=0)
    if any(each.trace.scenario.steps > reached for each in judgements):
        lines.append(f"the steps after step {reached:,}")
    return lines


def require_late_steps(judgements: Sequence[Judgement]) -> None:
    """Code that is right only at first must never pass."""
    if judgements and not any(each.reaches_late_steps for each in judgements):
        first = judgements[0]
        reasons = "; ".join(f"{what}: {why}" for what, why in first.omitted.items())
        raise InputError(f"{first.name}: nothing can judge its later steps ({reasons})")
