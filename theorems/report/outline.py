"""The order of a report, the anchors in it, and what is unfolded."""

import re
from collections import Counter
from dataclasses import dataclass

from theorems.results import Check, Figure, Results, ScenarioResult, Section, Verdict


def needs_attention(verdict: Verdict) -> bool:
    return verdict in (Verdict.FAILED, Verdict.INCONCLUSIVE)


@dataclass(frozen=True)
class Exhibit:
    """A figure, and the checks that were judged on what it shows."""

    anchor: str
    number: str
    plot: Figure
    checks: list[Check]

    @property
    def problems(self) -> list[Check]:
        return [check for check in self.checks if needs_attention(check.verdict)]


@dataclass(frozen=True)
class Row:
    anchor: str
    check: Check
    exhibit: Exhibit | None


@dataclass(frozen=True)
class Part:
    anchor: str
    section: Section
    rows: list[Row]
    exhibits: list[Exhibit]
    unfolded: bool


@dataclass(frozen=True)
class Chapter:
    anchor: str
    scenario: ScenarioResult
    parts: list[Part]
    unfolded: bool


def chapters(results: Results) -> list[Chapter]:
    """The scenarios, with whatever failed first and unfolded, at every level."""
    ordered = sorted(results.scenarios, key=lambda each: each.verdict.urgency)
    return [
        Chapter(
            f"s{number}",
            scenario,
            _parts(scenario, number),
            unfolded=needs_attention(scenario.verdict) or len(ordered) == 1,
        )
        for number, scenario in enumerate(ordered, start=1)
    ]


def _parts(scenario: ScenarioResult, chapter: int) -> list[Part]:
    parts, figures = [], 0
    ordered = sorted(scenario.sections, key=lambda each: each.verdict.urgency)
    for number, section in enumerate(ordered, start=1):
        anchor = f"s{chapter}-{number}"
        checks = sorted(section.checks, key=lambda each: each.verdict.urgency)
        telling = [c.figure for c in checks if needs_attention(c.verdict) and c.figure is not None]
        order = dict.fromkeys([*telling, *range(len(section.figures))])
        exhibits = {
            place: Exhibit(
                f"{anchor}-f{place + 1}",
                f"{chapter}.{shown}",
                section.figures[place],
                [check for check in checks if check.figure == place],
            )
            for shown, place in enumerate(order, start=figures + 1)
        }
        figures += len(exhibits)
        rows = [
            Row(
                f"{anchor}-c{place}",
                check,
                None if check.figure is None else exhibits[check.figure],
            )
            for place, check in enumerate(checks, start=1)
        ]
        unfolded = needs_attention(section.verdict) or not needs_attention(scenario.verdict)
        parts.append(Part(anchor, section, rows, list(exhibits.values()), unfolded))
    return parts


def problems(book: list[Chapter]) -> list[tuple[Chapter, Part, Row]]:
    """The failed checks, then the inconclusive ones. Each section's first comes before any second,
    so that the head of the list shows how widely the fault reaches.
    """
    found = [
        ((row.check.verdict.urgency, place), (chapter, part, row))
        for chapter in book
        for part in chapter.parts
        for place, row in enumerate(part.rows)
        if needs_attention(row.check.verdict)
    ]
    return [problem for _, problem in sorted(found, key=lambda each: each[0])]


@dataclass(frozen=True)
class Statement:
    """A theorem as it is stated once, with its conditions and verdicts from every scenario."""

    anchor: str
    section: Section
    conditions: list[str]
    verdicts: Counter[Verdict]

    @property
    def wording(self) -> list[str]:
        return [self.section.statement, *self.section.formulas, *self.conditions]


def statements(results: Results) -> dict[str, Statement]:
    """By the name of their sections. A section with no formula is a method, not a theorem."""
    sections: dict[str, list[Section]] = {}
    for scenario in results.scenarios:
        for section in scenario.sections:
            if section.formulas:
                sections.setdefault(section.name, []).append(section)
    return {
        name: Statement(
            f"t{number}",
            found[0],
            list(dict.fromkeys(each.condition for part in found for each in part.assumptions)),
            Counter(part.verdict for part in found),
        )
        for number, (name, found) in enumerate(sections.items(), start=1)
    }


def users_code(results: Results) -> str | None:
    """The code that the command names, if it is not ours. Format 1 says so nowhere else."""
    named = (
        r"(?:--sgd|--command|^sgd-theorems gate) (?!--)('[^']*'|\S+)|\bsgd=(\w+)|\.gate\(([^,)]+)"
    )
    found = re.search(named, results.command)
    return found and next(filter(None, found.groups()))
