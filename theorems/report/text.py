"""The results as Markdown for pull requests, and the checks as CSV."""

import csv
import io
import logging
import os
import re

from theorems.results import Check, Results, Verdict, number, printable
from theorems.sweeping.record import Sweep
from theorems.sweeping.tables import flat

_MOST_PROBLEMS = 20
_log = logging.getLogger(__name__)


def _code(text: str) -> str:
    """A code span, the one place in which GitHub makes no link, mention or emoji of users' text."""
    line = " ".join(printable(text).split()) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if "`" in line else f"{fence}{line}{fence}"


def _row(cells: list[str]) -> str:
    escaped = (re.sub(r"(\\*)\|", r"\1\1\\|", cell) for cell in cells)
    return f"| {' | '.join(escaped)} |"


def render_markdown(results: Results) -> str:
    if isinstance(results, Sweep):  # its tables, notes and verdict, as on the terminal
        text = results.prediction or str(results).rpartition("\nRepeat with")[0]
        lines = [f"## sgd-theorems sweep: {results.headline}", ""]
        lines += [f"    {line}".rstrip() for line in printable(text).split("\n")]
    elif results.kind == "tail":
        estimates = [
            e for each in results.scenarios for part in each.sections for e in part.estimates
        ]
        lines = ["## sgd-theorems tail", "", _code(results.conclusion), ""]
        lines += [f"- {_code(str(estimate))}" for estimate in estimates]
    else:
        lines = [f"## sgd-theorems {results.kind}: {results.headline}", ""]
        lines += [f"{results.tally}. False-alarm level {number(results.level)}.", ""]
        facts = [("Tested", results.tested), ("First wrong", results.first_wrong)]
        for label, fact in facts + [("Diagnosis", item) for item in results.diagnosis]:
            lines += [f"**{label}:** {_code(fact)}", ""] if fact else []
        lines += [*_matrix(results), ""]
        problems = results.problems()
        lines += [
            f"- **{check.verdict}** "
            + _code(f"{scenario.name} / {section.name} / {check.name}: {check}")
            for scenario, section, check in problems[:_MOST_PROBLEMS]
        ]
        if len(problems) > _MOST_PROBLEMS:
            lines.append(f"- and {len(problems) - _MOST_PROBLEMS} more")
        lines += [f"- not exercised: {_code(item)}" for item in results.not_exercised]
    return "\n".join([*lines, "", f"Repeat with {_code(results.command)}", ""])


def _matrix(results: Results) -> list[str]:
    columns = results.columns
    lines = [_row(["scenario", *map(_code, columns)]), _row(["---"] * (len(columns) + 1))]
    for scenario in sorted(results.scenarios, key=lambda each: each.verdict.urgency):
        verdicts = {
            part.name: "**FAILED**" if part.verdict is Verdict.FAILED else str(part.verdict)
            for part in scenario.sections
        }
        lines.append(_row([_code(scenario.name), *(verdicts.get(name, "") for name in columns)]))
    return lines


def append_step_summary(results: Results) -> None:
    """Under GitHub Actions, show the summary on the run's page. It never costs a verdict."""
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(render_markdown(results))
        except OSError as error:
            _log.warning("cannot write the step summary to %s: %s", path, error.strerror)


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def render_csv(results: Results) -> str:
    content = io.StringIO()
    writer = csv.writer(content)
    writer.writerow(["scenario", "section", *Check.model_fields])
    for scenario, section, check in results.rows():
        writer.writerow(map(_inert, [scenario.name, section.name, *dict(check).values()]))
    return content.getvalue()


def render_points(results: Sweep) -> str:
    content, rows = io.StringIO(), [flat(point) for point in results.points]
    csv.writer(content).writerows(map(_inert, row) for row in [rows[0], *map(dict.values, rows)])
    return content.getvalue()
