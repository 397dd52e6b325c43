"""A scenario: everything that a simulation and its predictions are computed from."""

import hashlib
import json
from functools import lru_cache
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from theorems.algorithm.average import Average
from theorems.algorithm.consistency import require_valid
from theorems.algorithm.recipe import Recipe
from theorems.algorithm.schedules import (
    Batch,
    BatchSchedule,
    LearningRate,
    RateSchedule,
    Schedule,
)
from theorems.algorithm.updates import AnyUpdate, Sgd
from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.model import noises  # noqa: F401  (registers the built-in kinds)
from theorems.model.consistency import require_consistent
from theorems.model.linearisation import Linearisation
from theorems.model.noise import Noise
from theorems.model.oracle import Oracle
from theorems.model.problem import Problem
from theorems.model.problems import Quadratic
from theorems.model.sampled.problem import OwnNoise, SampledProblem
from theorems.model.step_grid import step_grid
from theorems.settings import Settings

MAX_STEPS = 10**15
_PROBES = 200  # samples, enough for a median that only sets a scale
# Left out of the fingerprint at their defaults, so that a file without them keeps its stream.
_OPTIONAL = {
    "update": Sgd().model_dump(),
    "average": Average().model_dump(),
    "offset": 0,
    "mixing": None,
    "elliptical": False,
}


def _without_defaults(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_defaults(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if key not in _OPTIONAL or value != _OPTIONAL[key]
    }


@lru_cache(maxsize=64)
def _linearise(problem: Oracle, noise: Noise) -> Linearisation:
    """Every prediction starts here, so none is made from parts that contradict each other."""
    if isinstance(problem, Problem):
        require_consistent(problem, noise)
    return problem.linearise(noise)


def _is_own(noise: Noise) -> bool:
    return isinstance(noise, OwnNoise)


class Expectations(Settings):
    """Claims about how fast this scenario reaches its limits. Only a stated claim can fail."""

    margin: float = Field(default=0.05, gt=0, le=0.05)
    horizon: int = Field(default=10**9, ge=1, le=MAX_STEPS)
    distance: float | None = Field(default=None, gt=0, lt=1)
    near_limit: bool = False
    gap_falls: bool = False


class Scenario(Settings):
    format: Literal[1] = 1
    name: str = Field(default="scenario", min_length=1, max_length=200)
    description: str = Field(default="", max_length=2000)
    steps: int = Field(default=1000, ge=1, le=MAX_STEPS)
    replicates: int = Field(default=10_000, ge=1, le=10**7)
    start: tuple[float, ...] | None = None
    problem: SerializeAsAny[Oracle] = Quadratic()
    noise: SerializeAsAny[Noise] = Field(default=OwnNoise(), exclude_if=_is_own)
    learning_rate: RateSchedule = LearningRate()
    batch: BatchSchedule = Batch()
    update: AnyUpdate = Sgd()
    average: Average = Average()
    expect: Expectations = Expectations()

    @field_validator("format", mode="before")
    @classmethod
    def _known_format(cls, version: Any) -> Any:
        if isinstance(version, int) and version > 1:
            raise InputError(f"{version} is newer than this version reads; upgrade sgd-theorems")
        return version

    @field_validator("problem", mode="before")
    @classmethod
    def _problem_by_kind(cls, table: Any) -> Any:
        return Problem.from_table(table, default=Quadratic.kind)

    @field_validator("noise", mode="before")
    @classmethod
    def _noise_by_kind(cls, table: Any) -> Any:
        return Noise.from_table(table)

    @model_validator(mode="before")
    @classmethod
    def _steps_as_listed(cls, given: Any) -> Any:
        """With a listed schedule, `steps` defaults to its length."""
        if not isinstance(given, dict) or "steps" in given:
            return given
        recipe = Recipe(**{key: given.get(key) for key in ("learning_rate", "batch")})
        lengths = [each.length for each in (recipe.learning_rate, recipe.batch) if each]
        return {**given, "steps": max(filter(None, lengths))} if any(lengths) else given

    @field_validator("learning_rate", "batch")
    @classmethod
    def _over_the_steps(cls, schedule: Schedule, info: ValidationInfo) -> Schedule:
        return schedule.over(info.data.get("steps", 1))

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        d = self.dimension
        if _is_own(self.noise) and not self.sampled:
            raise InputError("noise: is required")
        self.problem.check_noise(self.noise)
        if self.start is not None and len(self.start) != d:
            raise InputError(f"start: has {len(self.start)} entries for a problem of dimension {d}")
        # A sampled problem's pilot waits until a prediction needs it.
        optimum = self.sampled.minimizer or () if self.sampled else self.problem.optimum
        if np.abs([0, *optimum, *(self.start or ())]).max() > 1e30:
            raise InputError("start and minimizer must not exceed 1e30 in size")
        return self

    @property
    def dimension(self) -> int:
        return self.problem.dimension

    @property
    def sampled(self) -> SampledProblem | None:
        """The problem, if its linearisation is estimated."""
        return self.problem if isinstance(self.problem, SampledProblem) else None

    @property
    def initial_point(self) -> Floats:
        return self.problem.optimum if self.start is None else np.array(self.start)

    @property
    def noise_size(self) -> float:
        """The median length of one sample's gradient at the minimizer."""
        samples = self.problem.draw(self.noise, np.random.default_rng(0), _PROBES, 1)
        return float(np.median(np.linalg.norm(self.problem.gradient_noise(samples), axis=-1)))

    @property
    def initial_error(self) -> Floats:
        return self.initial_point - self.problem.optimum

    @property
    def fingerprint(self) -> int:
        """Identifies what is simulated, whatever it is called and however often it is repeated."""
        labels = {"format", "name", "description", "expect", "replicates"}
        settings = _without_defaults(self.model_dump(mode="json", exclude=labels))
        # Python prints floats the same way in every version; pydantic does not.
        text = json.dumps(settings, separators=(",", ":"))
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:16])

    @property
    def has_exact_law(self) -> bool:
        """The iterates are a weighted sum of the noise."""
        return self.problem.has_exact_law and self.update.is_linear

    @property
    def is_built_in(self) -> bool:
        """No part is a class of the user's."""
        return all(part.is_built_in for part in (self.problem, self.noise, self.update))

    @property
    def linearisation(self) -> Linearisation:
        require_valid(self.update)
        return _linearise(self.problem, self.noise)

    def step_grid(self, steps: int | None = None) -> tuple[Floats, Floats]:
        """Representative steps among the first so many, and how many steps each stands for."""
        last = steps or self.steps
        if self.learning_rate.length or not isinstance(self.batch, Batch):
            return np.arange(1.0, last + 1), np.ones(last)
        return step_grid(last, self.batch, self.average.start)

    def direction(self, given: ArrayLike | None = None) -> Floats:
        """The checked direction u, used as given; by default the first axis."""
        if given is None:
            return np.asarray(np.eye(self.dimension)[0])
        u = np.atleast_1d(np.asarray(given, dtype=float))
        if u.shape != (self.dimension,) or not np.isfinite(u).all() or not u.any():
            raise InputError(f"direction must be {self.dimension} finite numbers, not all zero")
        return u
