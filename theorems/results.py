"""Checks, verdicts and the results record, which is what `results.json` holds."""

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import partial
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_serializer, model_validator

FORMAT = 2  # each format has only added keys, so every earlier one is read as it stands


class Verdict(StrEnum):
    """In order of urgency."""

    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"
    PASSED = "passed"
    NOT_APPLICABLE = "not applicable"

    @property
    def urgency(self) -> int:
        return list(Verdict).index(self)


class Subject(StrEnum):
    """What a check is evidence about."""

    SGD = "sgd"  # the iterates that were run: the user's, or else ours
    LINEARISED = "linearised"  # our recursion linearised at the minimizer
    FORMULAS = "formulas"  # our formulas against one another, with no sampling
    PILOT = "pilot"  # what a sampled problem was given, against its pilot

    @property
    def label(self) -> str:
        return {"linearised": "our linearised recursion", "formulas": "our formulas"}.get(self, "")


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=lambda verdict: verdict.urgency, default=Verdict.NOT_APPLICABLE)


def number(value: float | None, digits: int = 4) -> str:
    return "" if value is None or value != value else f"{value:.{digits}g}"


def printable(text: str) -> str:
    """Users' names may hold control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="strings")

    @field_serializer("name", "command", "tested", "detail", when_used="json", check_fields=False)
    def _encodable(self, text: str) -> str:
        """These may hold a file's name, whose bytes need not be UTF-8."""
        return text.encode(errors="backslashreplace").decode()


class Check(Record):
    """`pvalue` is the last stage's, before adjustment for the other checks.

    `figure` is the place, in its section's figures, of the one drawn from what it was judged on.
    """

    name: str
    verdict: Verdict
    quantity: str = ""
    predicted: float | None = None
    observed: float | None = None
    pvalue: float | None = None
    stages: int = 0
    detail: str = ""
    subject: Subject = Subject.SGD
    figure: int | None = Field(default=None, ge=0)

    @property
    def finding(self) -> str:
        values = {"predicted": self.predicted, "observed": self.observed, "p-value": self.pvalue}
        shown = ", ".join(f"{label} {number(v)}" for label, v in values.items() if number(v))
        parts = [f"{self.quantity}: {shown}" if self.quantity else shown, self.detail]
        return "; ".join(filter(None, parts))

    def __str__(self) -> str:
        return (f"[{self.subject.label}] " if self.subject.label else "") + self.finding


class Assumption(Record):
    condition: str
    numbers: str
    holds: bool

    def __str__(self) -> str:
        return f"needs {self.condition}, but {self.numbers}"


class Estimate(Record):
    """Shown beside its prediction, and not judged. The interval is at 95%."""

    name: str
    predicted: float | None = None
    observed: float | None = None
    interval: tuple[float, float] | None = None
    note: str = ""

    @property
    def digits(self) -> int:
        """Enough to tell the interval's ends apart, unless only rounding parts them."""
        low, high = self.interval or (0, 0)
        needed = next((n for n in range(4, 12) if number(low, n) != number(high, n)), 4)
        return needed + (needed > 4)  # one more, for the value between them

    def __str__(self) -> str:
        shown = partial(number, digits=self.digits)
        text = f"{self.name} {shown(self.observed)}".rstrip()
        if self.interval:
            text += f" [{shown(self.interval[0])}, {shown(self.interval[1])}]"
        if self.predicted is not None:
            text += f", predicted {shown(self.predicted)}"
        return text + (f" ({self.note})" if self.note else "")


class Series(Record):
    """Points, a curve, a band from `y` to `upper`, or the cells of one category in a map.

    `intervals` gives each point a bar. Series of one `group` share a colour and a marker, and their
    roles tell them apart; the legend then names each group and each label once. A cell is one unit
    square, so a map's axes have `ticks`.
    """

    label: str
    role: Literal["observed", "predicted", "limit", "other", "band", "cell"]
    x: list[float]
    y: list[float]
    upper: list[float] | None = None
    intervals: list[tuple[float, float]] | None = None
    group: str = ""

    @model_validator(mode="after")
    def _same_lengths(self) -> Self:
        rows = (self.x, self.y, self.upper, self.intervals)
        if len({len(row) for row in rows if row is not None}) > 1:
            raise ValueError("x and y differ in length")
        return self


class Axis(Record):
    """`ticks`, if given, name the positions 0, 1, 2 and so on."""

    label: str
    scale: Literal["linear", "log", "asinh"] = "linear"
    ticks: list[str] = []


class Figure(Record):
    title: str
    caption: str
    x: Axis
    y: Axis
    series: list[Series]


class Section(Record):
    """One theorem, or one kind of evidence, on one scenario. `formulas` are in TeX."""

    name: str
    title: str
    statement: str = ""
    formulas: list[str] = []
    assumptions: list[Assumption] = []
    checks: list[Check] = []
    estimates: list[Estimate] = []
    figures: list[Figure] = []

    @model_validator(mode="after")
    def _figures_exist(self) -> Self:
        if any(c.figure is not None and c.figure >= len(self.figures) for c in self.checks):
            raise ValueError("a check points to a figure that is not there")
        return self

    @property
    def verdict(self) -> Verdict:
        """A pass needs evidence about the iterates that were run."""
        return worst(
            check.verdict
            for check in self.checks
            if not check.subject.label or check.verdict is not Verdict.PASSED
        )


class ScenarioResult(Record):
    name: str
    description: str = ""
    settings: dict[str, Any] = {}
    command: str = ""
    sections: list[Section]

    @property
    def verdict(self) -> Verdict:
        """A pilot that passes says nothing about any SGD."""
        return worst(
            section.verdict
            for section in self.sections
            if section.verdict is not Verdict.PASSED
            or any(check.subject is Subject.SGD for check in section.checks)
        )


class Results(Record):
    format: Literal[1, 2] = 2
    kind: Literal["validate", "gate", "tail", "sweep"]
    seed: int
    level: float | None = None
    command: str
    versions: dict[str, str]
    tested: str = ""  # whose code ran, and against which recipe
    first_wrong: str = ""  # the first wrong step, and its scenario
    conclusion: str = ""
    diagnosis: list[str] = []
    not_exercised: list[str] = []
    scenarios: list[ScenarioResult]

    def rows(self) -> Iterator[tuple[ScenarioResult, Section, Check]]:
        for scenario in self.scenarios:
            for section in scenario.sections:
                yield from ((scenario, section, check) for check in section.checks)

    def problems(self) -> list[tuple[ScenarioResult, Section, Check]]:
        """The failed checks, then the inconclusive ones."""
        rows = [row for row in self.rows() if row[2].verdict.urgency < Verdict.PASSED.urgency]
        return sorted(rows, key=lambda row: row[2].verdict.urgency)

    @property
    def checks(self) -> list[Check]:
        return [check for _, _, check in self.rows()]

    @property
    def counts(self) -> Counter[Verdict]:
        return Counter(check.verdict for check in self.checks)

    @property
    def verdict(self) -> Verdict:
        return worst(scenario.verdict for scenario in self.scenarios)

    @property
    def passed(self) -> bool:
        """No check failed or was inconclusive, and one about the iterates that were run passed."""
        return self.verdict is Verdict.PASSED

    @property
    def exit_status(self) -> int:
        return {Verdict.PASSED: 0, Verdict.FAILED: 1}.get(self.verdict, 3)

    @property
    def headline(self) -> str:
        nothing = self.verdict is Verdict.NOT_APPLICABLE
        return "NOTHING JUDGED" if nothing else self.verdict.upper()

    @property
    def tally(self) -> str:
        counts = self.counts
        ours = sum(c.verdict is Verdict.PASSED and bool(c.subject.label) for c in self.checks)
        notes = {Verdict.PASSED: f" ({ours} of them on our own formulas or linearised recursion)"}
        parts = (f"{counts[v]} {v}{notes.get(v, '') if ours else ''}" for v in Verdict if counts[v])
        return ", ".join(parts) or "no checks"

    @property
    def columns(self) -> dict[str, str]:
        """The sections' titles by name, for a matrix of sections by scenarios."""
        return {part.name: part.title for each in self.scenarios for part in each.sections}

    def assert_passed(self) -> None:
        __tracebackhide__ = True
        if not self.passed:
            raise AssertionError(str(self))

    def __str__(self) -> str:
        return self.summary(every_check=len(self.scenarios) == 1)

    def __repr__(self) -> str:
        return f"<Results of {self.kind}: {self.headline}; {self.tally}; seed {self.seed}>"

    def summary(self, every_check: bool = False) -> str:
        lines = [f"Tested: {self.tested}", ""] if self.tested else []
        lines += [*self._matrix(), ""] if len(self.scenarios) > 1 else []
        lines += self._listing() if every_check else self._problems()
        lines += [f"Not exercised: {item}" for item in self.not_exercised]
        lines += [f"First wrong: {self.first_wrong}"] if self.first_wrong else []
        lines += [f"Diagnosis: {item}" for item in self.diagnosis]
        verdict = f"{self.headline}: {self.tally}. False-alarm level {number(self.level)}."
        lines += [self.conclusion or verdict, f"Repeat with: {self.command}"]
        return printable("\n".join(lines))

    def _matrix(self) -> list[str]:
        table = [["scenario", *self.columns]]
        for scenario in self.scenarios:
            verdicts = {section.name: _shout(section.verdict) for section in scenario.sections}
            table.append([scenario.name, *(verdicts.get(name, "-") for name in self.columns)])
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]

    def _listing(self) -> list[str]:
        lines = []
        for scenario in self.scenarios:
            for section in scenario.sections:
                lines.append(
                    f"{scenario.name}: {section.title if section.checks else scenario.description}"
                )
                width = max((len(check.name) for check in section.checks), default=0)
                lines += [
                    f"  {_shout(c.verdict):14}  {c.name:{width}}  {c}" for c in section.checks
                ]
                lines += [
                    f"  {'estimate':14}  {estimate}" if section.checks else f"  {estimate}"
                    for estimate in section.estimates
                ]
                lines.append("")
        return lines

    def _problems(self, most: int = 8) -> list[str]:
        rows = self.problems()
        lines = [f"{_shout(c.verdict)} {s.name} / {t.name} / {c.name}: {c}" for s, t, c in rows]
        if len(lines) > most:
            lines[most:] = [f"... and {len(lines) - most} more; --verbose lists every check"]
        return [*lines, ""] if lines else []


def _shout(verdict: Verdict) -> str:
    return verdict.upper() if verdict is Verdict.FAILED else str(verdict)
