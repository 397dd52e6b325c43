"""Reads a declared recipe, refuses one that cannot be tested, and says it in words."""

from collections.abc import Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from theorems.algorithm.recipe import Recipe
from theorems.algorithm.schedules import Schedule, over_steps
from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.gating.capabilities import Capabilities
from theorems.gating.scenarios import AT_MINIMUM, LONGEST
from theorems.model.feasibility import MAX_AMPLIFICATION
from theorems.model.scenario import Scenario
from theorems.settings import Settings, read_settings

RecipeSource: TypeAlias = Recipe | Mapping[str, Any] | str | PathLike[str] | None
MAX_STEPS, MAX_SAMPLES = 100_000, 1e7  # of one run, all of which replay keeps
_PROBED_STEPS = 2000


def as_recipe(given: RecipeSource, capabilities: Capabilities, longest: int = LONGEST) -> Recipe:
    """With `steps` filled in from a list. Raises InputError if no run could follow it.

    `longest` is the most steps that will be run if the recipe does not give them.
    """
    testable = partial(_testable, capabilities=capabilities, longest=longest)
    if isinstance(given, str | PathLike):
        return read_settings(Path(given), lambda table: testable(Recipe(**table)))
    try:
        if not isinstance(given, Recipe | Mapping | None):
            raise InputError(f"must be a Recipe, a dict or a TOML file, not {given!r:.60}")
        recipe = given if isinstance(given, Recipe) else Recipe(**given or {})
        return testable(recipe)
    except InputError as error:
        raise InputError(f"recipe: {error}") from error.__cause__


def declared(recipe: Recipe) -> dict[str, Any]:
    parts = {name: getattr(recipe, name) for name in Recipe.model_fields}
    return {name: part for name, part in parts.items() if part is not None}


def following(recipe: Recipe, scenario: Scenario) -> Scenario:
    return scenario.replace(**parts) if (parts := declared(recipe)) else scenario


def _testable(recipe: Recipe, capabilities: Capabilities, longest: int) -> Recipe:
    lengths = [each.length for each in (recipe.learning_rate, recipe.batch) if each and each.length]
    if lengths and not recipe.steps:
        recipe = recipe.replace(steps=max(lengths))
    if (recipe.steps or 0) > MAX_STEPS:
        raise InputError(f"steps: the gate runs at most {MAX_STEPS:,}; declare a shorter run")
    if recipe.average and recipe.average.start > (recipe.steps or np.inf):
        raise InputError(
            f"the average starts at step {recipe.average.start:,}, "
            f"but there are only {recipe.steps:,} steps"
        )
    if recipe.average and capabilities.average_from not in (1, recipe.average.start):
        raise InputError(
            f"the average starts at step {recipe.average.start:,}, "
            f"but average_from is {capabilities.average_from:,}"
        )
    if (sizes := _values(recipe, "batch", longest)) is not None:
        _require_batches(sizes, capabilities)
        _require_room(sizes[: recipe.steps or AT_MINIMUM.steps])
    if (rates := _values(recipe, "learning_rate", longest)) is not None:
        if np.ptp(rates) and not capabilities.decaying_rate:
            raise InputError("the learning rate changes, but decaying_rate is false")
        _require_no_runaway(recipe, rates)
    return recipe


def _values(recipe: Recipe, name: str, longest: int) -> Floats | None:
    if (schedule := getattr(recipe, name)) is None:
        return None
    steps = recipe.steps or min(longest, MAX_STEPS)
    try:
        return over_steps(name, schedule, steps).at(np.arange(1, steps + 1))
    except InputError as error:
        raise InputError(
            f"{error}; the gate runs up to {steps:,} steps unless the recipe gives steps"
        ) from error.__cause__


def _require_batches(sizes: Floats, capabilities: Capabilities) -> None:
    if sizes.max() > (capabilities.max_batch or np.inf):
        raise InputError(
            f"a batch holds {sizes.max():,.0f} samples, but max_batch is {capabilities.max_batch}"
        )
    if np.ptp(sizes) and not capabilities.growing_batches:
        raise InputError("the batch size changes, but growing_batches is false")


def _require_room(sizes: Floats) -> None:
    if sizes.sum() > MAX_SAMPLES:
        raise InputError(
            f"{len(sizes):,} steps take {sizes.sum():.2g} samples, and the gate keeps at most "
            f"{MAX_SAMPLES:.0e}; declare fewer steps or a smaller batch"
        )


def _require_no_runaway(recipe: Recipe, rates: Floats) -> None:
    """The gate scales its problems to any rate, but weight decay overshoots on all of them."""
    if (update := recipe.update) is None:
        return
    # Further out than steps of a bounded length, such as Adam's, could ever take it.
    theta = start = np.full((1, 1), 1 + rates.sum())
    state = update.init(theta)
    for step, rate in enumerate(rates[:: 1 + len(rates) // _PROBED_STEPS].tolist(), start=1):
        move, state = update.apply(theta, 0 * theta, state, rate, step)
        if not abs((theta := theta + move).item()) <= MAX_AMPLIFICATION**0.5 * start.item():
            raise InputError(
                f"it diverges: at a learning rate of {rate:g}, θ grows a thousandfold even with "
                "no gradient; lower the learning rate or the weight decay"
            )


def _short(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_short, value))})"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _settings(part: Settings) -> str:
    settings = part.model_dump(exclude_defaults=True)
    kind = settings.pop("kind", "")
    return f"{kind}({', '.join(f'{key}={_short(value)}' for key, value in settings.items())})"


def _schedule(schedule: Schedule, steps: int) -> str:
    values = schedule.at(np.arange(1, steps + 1))
    if not np.ptp(values):
        return f"{values[0]:g}"
    peak = f" through {values.max():.3g}" if values.max() > max(values[[0, -1]]) else ""
    return f"from {values[0]:.3g}{peak} to {values[-1]:.3g}"


def describe(recipe: Recipe, longest: int = LONGEST) -> str:
    update, steps = recipe.update, recipe.steps or min(longest, MAX_STEPS)
    parts = ["plain SGD" if update is None or update.is_plain else _settings(update)]
    if recipe.learning_rate:
        parts.append(f"learning rate {_schedule(recipe.learning_rate, steps)}")
    parts += [f"batch {_schedule(recipe.batch, steps)}"] if recipe.batch else []
    parts += [f"{recipe.steps:,} steps"] if recipe.steps else []
    parts += [f"average{_settings(recipe.average)}"] if recipe.average else []
    return ", ".join(parts)
