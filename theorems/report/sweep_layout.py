"""Which key of a sweep runs along a figure's axis, and which keys tell its curves apart."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from theorems.results import Axis
from theorems.sweeping.points import Point, short
from theorems.sweeping.record import Sweep

Item = TypeVar("Item")
Place = Callable[[Point], float]

_MOST_CURVES = 6
_SLOTS, _FILL = 0.9, 0.8  # the share of a name's width that its slots take, and a line of its slot
_LOG_SPAN = 20  # values that span this factor get a logarithmic axis
_NAMES = {
    "noise.alpha": ("α", "tail index of the noise α"),
    "batch.growth": ("r", "batch growth r"),
    "batch.initial": ("b₀", "first batch size b₀"),
    "learning_rate.decay": ("ρ", "decay of the learning rate ρ"),
    "learning_rate.initial": ("c", "first learning rate c"),
    "steps": ("N", "steps N"),
}


def symbols_text(point: Point, keys: Sequence[str]) -> str:
    names = (_NAMES[key][0] if key in _NAMES else key for key in keys)
    return ", ".join(f"{n} = {short(point.settings[k])}" for n, k in zip(names, keys, strict=True))


def spread_out(
    items: Sequence[Item], wanted: Sequence[Item], most: int = _MOST_CURVES
) -> list[Item]:
    """At most so many, in order: those `wanted`, and others at even intervals."""
    first = [place for place, item in enumerate(items) if item in wanted][:most]
    others = [place for place in range(len(items)) if place not in first]
    room = min(most - len(first), len(others))
    even = [others[round(k * (len(others) - 1) / max(room - 1, 1))] for k in range(room)]
    return [items[place] for place in sorted(first + even)]


def _is_numeric(values: Sequence[object]) -> bool:
    return all(type(value) in (int, float) for value in values)


def key_axis(sweep: Sweep, key: str, as_ticks: bool = False) -> tuple[Axis, Place]:
    values, label = sweep.vary[key], _NAMES[key][1] if key in _NAMES else key
    if _is_numeric(values):
        values = sorted(values)
        if not as_ticks:
            is_wide = 0 < _LOG_SPAN * values[0] <= values[-1]
            axis = Axis(label=label, scale="log" if is_wide else "linear")
            return axis, lambda point: point.settings[key]
    axis = Axis(label=label, ticks=[short(value) for value in values])
    return axis, lambda point: values.index(point.settings[key])


@dataclass(frozen=True)
class Layout:
    axis: Axis
    place: Place
    groups: dict[str, list[Point]]
    every: list[list[Point]]  # the groups that are not drawn too

    @classmethod
    def of(cls, sweep: Sweep, key: str | None = None) -> "Layout | None":
        """Along `key`, or else the numeric key with the most values. None if it is not varied."""
        if not sweep.axes or key not in (None, *sweep.axes):
            return None
        key = key or max(sweep.axes, key=lambda k: (_is_numeric(sweep.vary[k]), len(sweep.vary[k])))
        axis, place = key_axis(sweep, key)
        others = [each for each in sweep.axes if each != key]
        every: dict[str, list[Point]] = {}
        for point in sweep.points:
            every.setdefault(repr([point.settings[each] for each in others]), []).append(point)
        live = [sorted(of, key=place) for of in every.values() if not all(p.is_void for p in of)]
        winners = [best.settings for best in sweep.best]
        chosen = spread_out(live, [of for of in live if any(p.settings in winners for p in of)])
        return cls(axis, place, {symbols_text(of[0], others): of for of in chosen}, live)

    def remark(self, has_value: Callable[[Point], bool]) -> str:
        """For one figure, in which a group with no value has no curve."""
        drawn, total = (
            sum(any(map(has_value, group)) for group in groups)
            for groups in (self.groups.values(), self.every)
        )
        return f"{drawn} of the {total} curves {'are' if drawn > 1 else 'is'} drawn." * (
            drawn < total
        )

    def placed(self, group: str, as_line: bool) -> tuple[list[Point], list[float]]:
        """No line joins two names. At each, a group has a slot with a short line in it."""
        points = self.groups[group]
        x = [self.place(point) for point in points]
        if not self.axis.ticks:
            return points, x
        slot = _SLOTS / len(self.groups)
        x = [each - _SLOTS / 2 + slot * (list(self.groups).index(group) + 0.5) for each in x]
        return apart(points, x, [-_FILL * slot / 2, _FILL * slot / 2]) if as_line else (points, x)


def apart(
    points: list[Point], x: list[float], offsets: Sequence[float] = (0,)
) -> tuple[list[Point], list[float]]:
    """Each point at these offsets from its place, and then a gap that breaks the line."""
    stops = [*offsets, math.nan]
    return [point for point in points for _ in stops], [each + by for each in x for by in stops]
