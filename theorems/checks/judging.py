"""Turns measurements into verdicts, under one false-alarm level."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

from theorems.errors import NotApplicable
from theorems.inference.retesting import STAGES, Stage, stages
from theorems.results import Check, Figure, Section, Subject, Verdict

Data = TypeVar("Data")

# A claim of equivalence is wrong with probability at most 0.05, over all of its looks at data.
EQUIVALENCE_ERROR = 0.05 / STAGES
RETRIES = 3  # stages spent on a check that more replicates should settle
_FOR_RETRIES = 0.01  # of the level: a check that was cleared can still fail when it is retried


@dataclass(frozen=True)
class Finding:
    """One measurement. `pvalue` is the evidence against the prediction, if it is statistical.

    `verdict` stands unless the p-value rejects. With `retry`, more replicates may settle it.
    `advice` says what would settle an inconclusive one, and is shown only if nothing failed.
    `figure` draws the data that were measured, given the p-value above which the check passes.
    """

    quantity: str = ""
    predicted: float | None = None
    observed: float | None = None
    pvalue: float | None = None
    detail: str = ""
    verdict: Verdict = Verdict.PASSED
    retry: bool = False
    advice: Callable[[], str] | None = None
    figure: Callable[[float], Figure] | None = None


@dataclass(frozen=True)
class Probe(Generic[Data]):
    """A `quiet` probe's figure is drawn only if it does not pass.

    One with an `excuse` cannot fail: if it rejects, it is inconclusive for that reason.
    """

    name: str
    measure: Callable[[Data], Finding]
    subject: Subject = Subject.SGD
    quiet: bool = False
    excuse: str = ""


class Judged(NamedTuple):
    check: Check
    figure: Figure | None


def shown_if(shown: bool) -> Verdict:
    """The verdict of a check that must show something, and not merely survive."""
    return Verdict.PASSED if shown else Verdict.INCONCLUSIVE


def most_suspicious(findings: Iterable[Finding]) -> Finding:
    """The smallest p-value, adjusted for having looked at them all."""
    found = list(findings)
    least, looks = min(found, key=_pvalue), len(found)
    draw = least.figure
    return replace(
        least,
        pvalue=min(1.0, _pvalue(least) * looks),
        figure=(lambda threshold: draw(threshold / looks)) if draw else None,
    )


def not_applicable(name: str, reason: str) -> Probe[Data]:
    return Probe(name, lambda _: Finding(detail=reason, verdict=Verdict.NOT_APPLICABLE))


def _pvalue(finding: Finding) -> float:
    if finding.pvalue is None:
        return 1.0
    return finding.pvalue if finding.pvalue >= 0 else 0.0  # NaN must never read as a pass


def _measure(probe: Probe[Data], data: Data) -> Finding:
    try:
        return probe.measure(data)
    except NotApplicable as error:
        return Finding(detail=str(error), verdict=Verdict.NOT_APPLICABLE)


def _noting(finding: Finding, note: str) -> Finding:
    return replace(finding, detail="; ".join(filter(None, [finding.detail, note])), advice=None)


def judge(
    probes: Sequence[Probe[Data]],
    data_at: Callable[[Stage], Data],
    level: float,
    known_to_fail: bool = False,
) -> list[Judged]:
    """One check for each probe. If all predictions hold, any fails with probability ≤ level."""
    latest: dict[int, tuple[Finding, int, float]] = {}  # with its stage and its threshold
    pending = suspects = list(range(len(probes)))
    failed, flagrant = known_to_fail, _FOR_RETRIES * level / STAGES / max(len(probes), 1)
    for stage in stages((1 - _FOR_RETRIES) * level):
        data = data_at(stage)
        findings = {index: _measure(probes[index], data) for index in pending}
        tested = [index for index in suspects if findings[index].pvalue is not None]
        adjusted = {index: len(tested) * _pvalue(findings[index]) for index in tested}  # Bonferroni
        suspects = [i for i in tested if stage.fail_at < adjusted[i] <= stage.pass_above]
        for index, finding in findings.items():
            if adjusted.get(index, math.inf) <= stage.fail_at or _pvalue(finding) <= flagrant:
                finding = replace(finding, verdict=Verdict.FAILED)
            elif index in suspects:
                note = "suspicious, but not retested because another check failed"
                finding = replace(_noting(finding, note), verdict=Verdict.INCONCLUSIVE)
            if finding.verdict is Verdict.FAILED and (excuse := probes[index].excuse):
                finding = replace(_noting(finding, excuse), verdict=Verdict.INCONCLUSIVE)
            latest[index] = finding, stage.number, stage.pass_above / max(len(tested), 1)
            failed |= finding.verdict is Verdict.FAILED
        unsettled = [i for i in pending if findings[i].retry and not _passed(latest[i][0])]
        pending = sorted({*suspects, *unsettled})
        if failed or not pending:
            break
    return [_judged(probe, *latest[index], failed) for index, probe in enumerate(probes)]


def _passed(finding: Finding) -> bool:
    return finding.verdict is Verdict.PASSED


def _judged(
    probe: Probe[Data], finding: Finding, stage: int, threshold: float, failed: bool
) -> Judged:
    if finding.advice and finding.verdict is Verdict.INCONCLUSIVE and not failed:
        finding = _noting(finding, finding.advice())
    shared = {key: value for key, value in vars(finding).items() if key in Check.model_fields}
    del shared["figure"]
    check = Check(name=probe.name, stages=stage, subject=probe.subject, **shared)
    draw = None if probe.quiet and _passed(finding) else finding.figure
    return Judged(check, draw(threshold) if draw else None)


def section(judged: Iterable[Judged], figures: Iterable[Figure] = (), **fields: Any) -> Section:
    """Each check points to its own figure. Any other `figures` come first."""
    checks, drawn = [], list(figures)
    for check, figure in judged:
        checks.append(check.model_copy(update={"figure": len(drawn)}) if figure else check)
        drawn += [figure] if figure else []
    return Section(checks=checks, figures=drawn, **fields)
