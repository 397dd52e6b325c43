"""The base of every part of a scenario: immutable, strict about keys, and plain about errors."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_serializer, model_validator

from theorems.errors import InputError


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    options = sorted(known)
    nearest = get_close_matches(str(name).lower(), options, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(options)}"
    return f"unknown {what} {name!r}; {hint}"


def _holds_boolean(value: object) -> bool:
    return any(map(_holds_boolean, value)) if isinstance(value, list) else isinstance(value, bool)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first.get("ctx", {}).get("error")
            where = ".".join(map(str, first["loc"]))
            if cause is not None:
                message = str(cause)
            elif first["type"] == "missing":
                message = "is required"
            else:
                message = first["msg"].replace("Input should", "must").replace("tuple", "list")
                # Pydantic writes a bound such as 1e-30 out in full.
                message = re.sub(r"[\d.]{10,}$", lambda bound: f"{float(bound[0]):g}", message)
                message += f", not {first['input']!r:.60}"
            raise InputError(f"{where}: {message}" if where else message) from None

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key, value in given.items():
            if key not in cls.model_fields:
                raise InputError(unknown("key", key, cls.model_fields))
            if _holds_boolean(value) and cls.model_fields[key].annotation is not bool:
                raise InputError(f"{key}: cannot be true or false")
        return {k: v.tolist() if hasattr(v, "tolist") else v for k, v in given.items()}

    def replace(self, **changes: Any) -> Self:
        """A validated copy. A dict changes only those keys of a nested part."""
        current = dict(self)
        for key, change in changes.items():
            part = current.get(key)
            merge = isinstance(part, Settings) and isinstance(change, dict) and "kind" not in change
            current[key] = part.replace(**change) if merge and part is not None else change
        return type(self)(**current)


class Pluggable(Settings):
    """A part that a scenario names by `kind`. Defining a subclass with a kind registers it."""

    kind: ClassVar[str]
    kinds: ClassVar[dict[str, type[Any]]]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "kind" in vars(cls):
            cls.kinds[cls.kind] = cls

    @classmethod
    def from_table(cls, table: Any, default: str | None = None) -> Any:
        if not isinstance(table, dict):
            return table
        settings = dict(table)
        kind = settings.pop("kind", default)
        if kind is None:
            misspelt = get_close_matches("kind", list(settings), n=1)
            required = f"kind: is required; choose from {', '.join(sorted(cls.kinds))}"
            raise InputError(unknown("key", misspelt[0], ["kind"]) if misspelt else required)
        if (chosen := cls.kinds.get(str(kind).strip().lower())) is None:
            raise InputError(unknown("kind", kind, cls.kinds))
        return chosen(**settings)

    @model_serializer(mode="wrap")
    def _with_kind(self, serialize: Any) -> dict[str, Any]:
        return {"kind": getattr(self, "kind", type(self).__name__), **serialize(self)}
