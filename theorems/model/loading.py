"""Reads scenarios from TOML files and Python files, and knows the built-in ones."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from theorems.errors import InputError
from theorems.model.scenario import Scenario
from theorems.settings import read_settings, unknown
from theorems.user_code import load_named, names_code

Source = Scenario | str | PathLike[str]
PROFILES = ("quick", "full")
_BUILT_IN = Path(__file__).parents[1] / "scenarios"


def _built_in_files(profile: str = "full") -> dict[str, Path]:
    """A profile's scenarios lie in the folder of its name; `full` adds to `quick`."""
    if profile not in PROFILES:
        raise InputError(unknown("profile", profile, PROFILES))
    folders = PROFILES[: PROFILES.index(profile) + 1]
    return {p.stem: p for folder in folders for p in sorted((_BUILT_IN / folder).glob("*.toml"))}


def built_in_scenarios(profile: str = "quick") -> list[Scenario]:
    return [load_scenario(path) for path in _built_in_files(profile).values()]


def _from_code(target: str) -> Scenario:
    found = load_named(target, "scenario", lambda each: isinstance(each, Scenario), portable=True)
    assert isinstance(found, Scenario)
    is_named = found.name != Scenario.model_fields["name"].default
    return found if is_named else found.replace(name=Path(target.rpartition(":")[0]).stem)


def load_scenario(source: str | PathLike[str]) -> Scenario:
    """Read a TOML file or the built-in scenario of that name, or run FILE.py for its :SCENARIO."""
    if names_code(str(source)):
        return _from_code(str(source))
    path = Path(source)
    if not path.is_file():
        known = _built_in_files()
        if path.is_dir() and str(source) not in known:
            raise InputError(f"{path}: is a folder; name the TOML files in it")
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"{path}: no such file")
        if str(source) not in known:
            raise InputError(unknown("scenario", str(source), known))
        path = known[str(source)]
    return read_settings(path, lambda table: Scenario(**{"name": path.stem, **table}))


def as_scenarios(given: Source | Sequence[Source]) -> list[Scenario]:
    sources = [given] if isinstance(given, Scenario | str | PathLike) else given
    if not sources:
        raise InputError("no scenario was given")
    if isinstance(sources, dict) or any(isinstance(each, dict) for each in sources):
        raise InputError("a scenario cannot be a dict; pass theorems.Scenario(**settings)")
    return [each if isinstance(each, Scenario) else load_scenario(each) for each in sources]
