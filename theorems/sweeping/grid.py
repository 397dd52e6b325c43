"""Which keys can be varied, and the scenario at each combination of their values."""

import math
from collections.abc import Iterable, Mapping, Sized
from itertools import combinations, islice, product
from typing import Any

from pydantic_core import to_jsonable_python

from theorems.algorithm.schedules import Schedule
from theorems.errors import InputError
from theorems.model.scenario import Expectations, Scenario
from theorems.settings import Pluggable, Settings, unknown
from theorems.sweeping.points import value_text

MAX_POINTS = 2500
_LABELS = ("format", "name", "description", "expect")
Grid = dict[str, list[Any]]


def require_room(points: int) -> None:
    if points > MAX_POINTS:
        raise InputError(
            f"the grid has {points:,} points, and the limit is {MAX_POINTS:,}; vary fewer values"
        )


def checked_grid(base: Scenario, vary: Mapping[str, Iterable[Any]]) -> Grid:
    if not isinstance(vary, Mapping):
        raise InputError("give the keys to vary as a dict, such as {'noise.alpha': [1.2, 1.5]}")
    grid = {str(key): _listed(key, values) for key, values in vary.items()}
    require_room(math.prod(map(len, grid.values())))
    known = _known_keys(base, grid)
    for key, values in grid.items():
        table, dot, _ = key.partition(".")
        if table in _LABELS:
            raise InputError(f"{key}: changes nothing that a sweep computes")
        if key not in known:
            raise InputError(_unknown_key(key, known))
        if dot and table in grid:
            raise InputError(f"{key}: is part of {table}, which is varied as a whole")
        texts = [value_text(plain(value)) for value in values]
        if len(set(texts)) < len(texts):
            raise InputError(f"{key}: lists {max(texts, key=texts.count)[:60]} more than once")
    return grid


def _listed(key: str, values: Iterable[Any]) -> list[Any]:
    if isinstance(values, str | Mapping | Settings) or not isinstance(values, Iterable):
        raise InputError(f"{key}: needs a list of values, not {values!r:.60}")
    if isinstance(values, Sized):
        require_room(len(values))
    listed = [v.tolist() if hasattr(v, "tolist") else v for v in islice(values, MAX_POINTS + 1)]
    if not listed:
        raise InputError(f"{key}: has no values")
    if any(isinstance(value, float) and not math.isfinite(value) for value in listed):
        raise InputError(f"{key}: every value must be finite")
    return listed


def _unknown_key(key: str, known: set[str]) -> str:
    if homes := sorted(each for each in known if each.endswith(f".{key}")):
        return f"unknown key {key!r}; did you mean {' or '.join(map(repr, homes))}?"
    return unknown("key", key, known)


def _keys_of(kind: type[Settings]) -> dict[str, str]:
    """Each field's key in a scenario file."""
    fields = kind.model_fields.items()
    return {name: field.alias or name for name, field in fields if not field.exclude}


def _kind_named(part: object, name: object) -> type[Pluggable] | None:
    return part.kinds.get(str(name).strip().lower()) if isinstance(part, Pluggable) else None


def _known_keys(base: Scenario, grid: Grid) -> set[str]:
    """The scenario's own, and those of the kinds that the grid changes to."""
    known = set(Scenario.model_fields) - set(_LABELS)
    for table in sorted(known):
        if isinstance(part := getattr(base, table), Settings):
            kinds = [type(part), *(_kind_named(part, k) for k in grid.get(f"{table}.kind", []))]
            keys = [key for kind in kinds if kind for key in _keys_of(kind).values()]
            keys += ["kind"] * isinstance(part, Pluggable) + ["values"] * isinstance(part, Schedule)
            known.update(f"{table}.{key}" for key in keys)
    return known


def plain(value: object) -> Any:
    """As JSON holds it. A function stands there by its name, and a lambda by its line too."""

    def name(other: Any) -> str:
        text = getattr(other, "__name__", None) or repr(other)
        return f"lambda at line {other.__code__.co_firstlineno}" if text == "<lambda>" else text

    return to_jsonable_python(value, fallback=name, inf_nan_mode="strings")


def combinations_of(grid: Grid) -> list[dict[str, Any]]:
    """The last key changes fastest."""
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def scenario_at(base: Scenario, settings: dict[str, Any]) -> tuple[Scenario, list[str]]:
    """Also gives a note for each setting of `base` that a change of kind leaves out."""
    changes: dict[str, Any] = {"expect": Expectations()}  # its claims were made of `base` alone
    notes = []
    for key, value in settings.items():
        table, dot, inner = key.partition(".")
        changes[table] = {**changes.get(table, {}), inner: value} if dot else value
    for table, change in changes.items():
        part = getattr(base, table)
        try:
            if f"{table}.kind" in settings:
                changes[table], left_out = _of_another_kind(part, change)
                notes += [f"{table}.{key} is left out for {change['kind']}" for key in left_out]
            elif isinstance(part, Settings) and isinstance(change, dict):
                part.merged(change)  # here, so that an error names its table
        except InputError as error:
            raise InputError(f"{table}: {error}") from None
    return base.replace(**changes), notes


def _of_another_kind(part: Pluggable, changes: dict[str, Any]) -> tuple[Pluggable, list[str]]:
    """It keeps as many of the part's settings as it will take. Also gives the keys of the rest."""
    if (kind := _kind_named(part, changes["kind"])) is None:
        raise InputError(unknown("kind", changes["kind"], part.kinds))
    given = {key: value for key, value in changes.items() if key != "kind"}
    keys = _keys_of(type(part)) | _keys_of(kind)
    own = {
        keys[name]: getattr(part, name)
        for name, field in type(part).model_fields.items()
        if name in keys and keys[name] not in given and getattr(part, name) != field.default
    }
    refusals = []
    for count in range(len(own) + 1):
        for left_out in combinations(own, count):
            kept = {key: value for key, value in own.items() if key not in left_out}
            try:
                return kind(**kept, **given), list(left_out)
            except InputError as error:
                refusals.append(error)
    # A setting that could have been left out is not the cause.
    blamed = (each for each in refusals if str(each).partition(":")[0] in given)
    raise next(blamed, refusals[-1])
