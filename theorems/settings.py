"""The base of every part of a scenario: immutable, strict about keys, and plain about errors."""

import re
import tomllib
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_serializer, model_validator

from theorems.errors import InputError

Built = TypeVar("Built")
_MAX_BYTES = 30_000_000  # room for a million listed rates


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    options = sorted(known)
    nearest = get_close_matches(str(name).lower(), options, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(options)}"
    return f"unknown {what} {name!r}; {hint}"


def read_settings(path: Path, build: Callable[[dict[str, Any]], Built]) -> Built:
    """Build something from a TOML file, with the file's name in any error."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"the file must be under {_MAX_BYTES // 10**6} MB")
        return build(tomllib.loads(path.read_text("utf-8-sig")))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (InputError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def _holds_boolean(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_holds_boolean, value))
    return isinstance(value, bool)


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, serialize_by_alias=True
    )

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
            origin = cause and cause.__cause__  # an exception in the user's own function
            raise InputError(f"{where}: {message}" if where else message) from origin

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        for key, value in given.items():
            if key not in fields:
                raise InputError(unknown("key", key, [k for k in fields if not fields[k].exclude]))
            if _holds_boolean(value) and fields[key].annotation is not bool:
                raise InputError(f"{key}: cannot be true or false")
        return {k: v.tolist() if hasattr(v, "tolist") else v for k, v in given.items()}

    def replace(self, **changes: Any) -> Self:
        """A validated copy. A dict changes only those keys of a nested part."""
        fields = type(self).model_fields.items()
        current = {field.alias or name: getattr(self, name) for name, field in fields}
        for key, change in changes.items():
            part = current.get(key)
            nested = isinstance(part, Settings) and isinstance(change, dict)
            current[key] = part.merged(change) if nested and part is not None else change
        return type(self)(**current)

    def merged(self, changes: dict[str, Any]) -> Any:
        """This part with those changes; or the changes alone, if they describe another kind."""
        return changes if "kind" in changes else self.replace(**changes)

    @property
    def is_built_in(self) -> bool:
        return type(self).__module__.startswith("theorems.")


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
        # A subclass with no kind of its own is not its parent, and must not pass for it.
        return {"kind": vars(type(self)).get("kind", type(self).__name__), **serialize(self)}
