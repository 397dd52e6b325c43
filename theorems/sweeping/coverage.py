"""Which of a sweep's predictions its checks judged, so that a pass claims no more than that."""

from collections import Counter

from theorems.results import ScenarioResult, Section, Verdict, worst
from theorems.sweeping.points import ESTIMATORS, Point

_Checks = dict[str, tuple[str, ...]]
# The checks that judge each prediction, by the first word or words of their names.
_OF_AN_ESTIMATOR: _Checks = {
    "exponent": ("exponent",),
    "finite_exponent": ("rate",),
    "error_90": ("KS", "AD", "tail counts"),
    "finite_hill": ("Hill",),
}
_OF_THE_MOMENT: _Checks = {
    "envelope": ("envelope",),
    "bound_exponent": ("order",),
    "exponent": ("sharp order",),
    "finite_exponent": ("sharp exponent",),
}
_CHECKS = dict.fromkeys(ESTIMATORS, _OF_AN_ESTIMATOR) | {"moment": _OF_THE_MOMENT}
# The predictions that are compared with the runs, and not with our other formulas.
_ON_THE_RUNS = {"error_90": "exact law", "envelope": "envelope", "finite_exponent": "rate"}


def with_verdicts(point: Point, outcome: ScenarioResult) -> Point:
    sections = outcome.sections[-len(_CHECKS) :]  # a sampled problem has its pilot's first
    rates = {
        name: getattr(point, name).model_copy(update={"verdicts": _verdicts(section, checks)})
        for (name, checks), section in zip(_CHECKS.items(), sections, strict=True)
    }
    return point.model_copy(update={**rates, "verdict": outcome.verdict})


def _verdicts(section: Section, checks: _Checks) -> dict[str, Verdict]:
    found = {
        key: worst(each.verdict for each in section.checks if each.name.startswith(names))
        for key, names in checks.items()
    }
    return {key: each for key, each in found.items() if each is not Verdict.NOT_APPLICABLE}


def points_text(count: int) -> str:
    return f"{count:,} point{'s' * (count > 1)}"


def what_was_shown(points: list[Point]) -> str:
    """Of the runs themselves, and at how many points."""
    counts = Counter(
        (name, word)
        for name in _CHECKS
        for key, word in _ON_THE_RUNS.items()
        for point in points
        if getattr(point, name).verdicts.get(key) is Verdict.PASSED
    )
    claims: dict[int, dict[str, list[str]]] = {}
    for (name, word), count in counts.most_common():
        claims.setdefault(count, {}).setdefault(name, []).append(word)
    parts = [
        f"at {points_text(count)}, "
        + ", ".join(f"the {name}'s {' and '.join(words)}" for name, words in claim.items())
        for count, claim in claims.items()
    ]
    text = f"The runs bear out, {'; '.join(parts)}." if parts else "No prediction was borne out."
    if unjudged := sum(point.verdict is Verdict.NOT_APPLICABLE for point in points):
        text += f" No check judged the runs at {points_text(unjudged)}."
    return text
