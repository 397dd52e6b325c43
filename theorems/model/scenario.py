"""A scenario: everything that a simulation and its predictions are computed from."""

import hashlib
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, SerializeAsAny, field_validator, model_validator

from theorems.algorithm.schedules import Batch, LearningRate
from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.model import noises  # noqa: F401  (registers the built-in kinds)
from theorems.model.noise import Noise
from theorems.model.problem import Problem
from theorems.model.problems import Quadratic
from theorems.settings import Settings

MAX_STEPS = 10**15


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
    problem: SerializeAsAny[Problem] = Quadratic()
    noise: SerializeAsAny[Noise]
    learning_rate: LearningRate = LearningRate()
    batch: Batch = Batch()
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

    @model_validator(mode="after")
    def _check_start(self) -> Self:
        d = self.dimension
        if self.start is not None and len(self.start) != d:
            raise InputError(f"start: has {len(self.start)} entries for a {d}×{d} hessian")
        if np.abs([self.initial_point, self.problem.optimum]).max() > 1e30:
            raise InputError("start and minimizer must not exceed 1e30 in size")
        return self

    @property
    def dimension(self) -> int:
        return self.problem.dimension

    @property
    def initial_point(self) -> Floats:
        return self.problem.optimum if self.start is None else np.array(self.start)

    @property
    def initial_error(self) -> Floats:
        return self.initial_point - self.problem.optimum

    @property
    def fingerprint(self) -> int:
        """Identifies what is simulated, whatever it is called and however often it is repeated."""
        labels = {"format", "name", "description", "expect", "replicates"}
        digest = hashlib.sha256(self.model_dump_json(exclude=labels).encode()).digest()
        return int.from_bytes(digest[:16])

    def direction(self, given: ArrayLike | None = None) -> Floats:
        """The checked direction u, used as given; by default the first axis."""
        if given is None:
            return np.asarray(np.eye(self.dimension)[0])
        u = np.atleast_1d(np.asarray(given, dtype=float))
        if u.shape != (self.dimension,) or not np.isfinite(u).all() or not u.any():
            raise InputError(f"direction must be {self.dimension} finite numbers, not all zero")
        return u
