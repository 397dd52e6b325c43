"""How each series looks. Any two that differ in colour also differ by marker or dash."""

from collections import Counter
from dataclasses import dataclass, replace

from theorems.report.drawing import INK, MARKERS
from theorems.results import Series

# Okabe and Ito's colours, which readers with any kind of colour blindness can tell apart.
_BLUE, _RED, _GREEN = "#0072B2", "#D55E00", "#009E73"
_COLOURS = (_BLUE, _RED, _GREEN, "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_ROLE_COLOURS = {"observed": _RED, "predicted": _BLUE, "limit": INK, "other": _GREEN, "band": _BLUE}
_DASHES = {"limit": (5.0, 3.0), "other": (1.5, 2.5)}
_MOST_POINTS = 60  # more than these, in order, read better as a curve


@dataclass(frozen=True)
class Look:
    """A line has a `dash`, empty if solid. Its markers are hollow, and those of points are full."""

    colour: str
    dash: tuple[float, ...] | None = None
    marker: str | None = None
    area: bool = False

    @property
    def tint(self) -> str:
        """The colour at a fifth of its strength."""
        return "#" + "".join(f"{204 + part // 5:02x}" for part in bytes.fromhex(self.colour[1:]))


def _nth(number: int) -> Look:
    return Look(_COLOURS[number % len(_COLOURS)], marker=list(MARKERS)[number % len(MARKERS)])


def _in_role(series: Series, base: Look) -> Look:
    if series.role in ("band", "cell"):
        return replace(base, area=True, marker=base.marker if series.role == "cell" else None)
    if series.role != "observed":
        return replace(base, dash=_DASHES.get(series.role, ()))
    crowded = len(series.x) > _MOST_POINTS and series.x == sorted(series.x)
    if crowded and not (base.marker or series.intervals):
        return replace(base, dash=())
    return replace(base, marker=base.marker or "circle")


def looks(all_series: list[Series]) -> tuple[list[Look], dict[tuple[str, Look], None]]:
    """Each series' look, and the legend's entries in order."""
    groups = list(dict.fromkeys(each.group for each in all_series if each.group))
    # A group with no points keeps its place, so that the others look the same in every panel.
    shown = {each.group for each in all_series if each.x}
    legend = dict.fromkeys((name, _nth(n)) for n, name in enumerate(groups) if name in shown)
    chosen, seen = [], Counter[str]()
    bases: dict[tuple[str, str], Look] = {}
    for each in all_series:
        if each.group:
            chosen.append(_in_role(each, _nth(groups.index(each.group))))
            sample = _in_role(each, Look(INK, marker="circle"))
            sample = sample if sample.dash is None else replace(sample, marker=None)
        else:
            if (each.role, each.label) not in bases:
                repeats = seen[each.role]
                if each.role == "cell":
                    base = _nth(repeats)
                elif repeats:  # past the colours that the roles have taken
                    base = _nth(2 + len(groups) + seen["repeats"])
                    seen["repeats"] += 1
                else:
                    base = Look(_ROLE_COLOURS[each.role])
                bases[each.role, each.label] = base
                seen[each.role] += 1
            chosen.append(sample := _in_role(each, bases[each.role, each.label]))
        if each.label:
            legend[each.label, sample] = None
    return chosen, legend
