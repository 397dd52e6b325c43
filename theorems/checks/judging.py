"""Turns measurements into verdicts, under one false-alarm level."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from theorems.inference.retesting import STAGES, Stage, stages
from theorems.results import Check, Verdict

Data = TypeVar("Data")

# A claim of equivalence is wrong with probability at most 0.05, over all of its looks at data.
EQUIVALENCE_ERROR = 0.05 / STAGES


@dataclass(frozen=True)
class Finding:
    """One measurement. `pvalue` is the evidence against the prediction, if it is statistical.

    `verdict` stands unless the p-value rejects. With `retry`, more replicates may settle it.
    """

    quantity: str = ""
    predicted: float | None = None
    observed: float | None = None
    pvalue: float | None = None
    detail: str = ""
    verdict: Verdict = Verdict.PASSED
    retry: bool = False


@dataclass(frozen=True)
class Probe(Generic[Data]):
    name: str
    measure: Callable[[Data], Finding]


def most_suspicious(findings: Iterable[Finding]) -> Finding:
    """The smallest p-value, adjusted for having looked at them all."""
    found = list(findings)
    least = min(found, key=_pvalue)
    return replace(least, pvalue=min(1.0, _pvalue(least) * len(found)))


def not_applicable(name: str, reason: str) -> Probe[Data]:
    return Probe(name, lambda _: Finding(detail=reason, verdict=Verdict.NOT_APPLICABLE))


def _pvalue(finding: Finding) -> float:
    if finding.pvalue is None:
        return 1.0
    return finding.pvalue if finding.pvalue >= 0 else 0.0  # NaN must never read as a pass


def judge(
    probes: Sequence[Probe[Data]], data_at: Callable[[Stage], Data], level: float
) -> list[Check]:
    """One check for each probe. If all predictions hold, any fails with probability ≤ level."""
    checks: dict[int, Check] = {}
    pending = suspects = list(range(len(probes)))
    for stage in stages(level):
        data = data_at(stage)
        findings = {index: probes[index].measure(data) for index in pending}
        tested = [index for index in suspects if findings[index].pvalue is not None]
        adjusted = {index: len(tested) * _pvalue(findings[index]) for index in tested}  # Bonferroni
        suspects = [i for i in tested if stage.fail_at < adjusted[i] <= stage.pass_above]
        for index, finding in findings.items():
            if adjusted.get(index, math.inf) <= stage.fail_at:
                finding = replace(finding, verdict=Verdict.FAILED)
            elif index in suspects:
                note = "suspicious, but not retested because another check failed"
                detail = "; ".join(filter(None, [finding.detail, note]))
                finding = replace(finding, verdict=Verdict.INCONCLUSIVE, detail=detail)
            fields = {key: value for key, value in vars(finding).items() if key != "retry"}
            checks[index] = Check(name=probes[index].name, stages=stage.number, **fields)
        unsettled = [
            i for i in pending if findings[i].retry and checks[i].verdict != Verdict.PASSED
        ]
        pending = sorted({*suspects, *unsettled})
        if not pending or any(check.verdict is Verdict.FAILED for check in checks.values()):
            break
    return [checks[index] for index in range(len(probes))]
