"""The user's own problem: a gradient and a sampler."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from array_api_compat import is_torch_array
from pydantic import Field, field_serializer, field_validator, model_validator

from theorems.arrays import Complexes, Floats
from theorems.errors import InputError
from theorems.model.gradient_noise import GradientNoise
from theorems.model.linearisation import Linearisation
from theorems.model.noise import Noise
from theorems.model.oracle import MAX_DIMENSION, Oracle
from theorems.model.problems.additive import like
from theorems.model.sampled.functions import Functions
from theorems.model.sampled.pilot import LEAST_SIZE, VARIANTS, Pilot, Variant, run_pilot
from theorems.user_code import name_of

_PILOT_NUMBERS = 2**26  # in a pilot's gradients by default: a few seconds of work
_MOST_PILOT_NUMBERS = 2**31  # the largest values are kept, and then take about 2 GB


class OwnNoise(Noise):
    """Stands in a scenario for the noise table that a sampled problem does not have."""

    alpha: float = 2

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
        raise NotImplementedError

    def log_cf(self, t: Floats) -> Complexes:
        raise NotImplementedError

    def log_tail(self, log_x: Floats) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class _Centre:
    """All of the pilot that a run needs, and so all that is sent to a cluster's workers."""

    optimum: Floats
    jacobian: Floats
    is_linear: bool
    is_additive: bool


class SampledProblem(Oracle):
    """A problem that is known only by its gradient and its sampler.

    `sample(rng, n)` returns (n, width). `gradient(theta, samples)` maps (n, dimension) and
    (n, width) to (n, dimension), row by row. A `minimizer` or a `tail_index` that is given is
    verified, and one that is not is estimated; a tail index of 2 means finite variance.

    The estimates come from `pilot_size` samples, drawn from `pilot_seed` when first needed.
    They belong to this object, so scenarios that share it share one pilot.
    """

    gradient_function: Callable[..., Any] = Field(alias="gradient")
    sample: Callable[..., Any]
    coordinates: int = Field(alias="dimension", ge=1, le=MAX_DIMENSION)
    minimizer: tuple[float, ...] | None = None
    tail_index: float | None = None
    pilot_size: int | None = Field(default=None, ge=LEAST_SIZE)
    pilot_seed: int = Field(default=0, ge=0)

    @field_validator("tail_index")
    @classmethod
    def _has_a_mean(cls, index: float | None) -> float | None:
        if index is not None and index <= 1:
            raise InputError(f"must be above 1, or the gradient has no mean; it is {index:g}")
        return index

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        d = self.dimension
        if self.minimizer is not None and len(self.minimizer) != d:
            raise InputError(f"minimizer: has {len(self.minimizer)} entries for dimension {d}")
        if (self.pilot_size or 0) * d > _MOST_PILOT_NUMBERS:
            raise InputError(f"pilot_size: must be at most {_MOST_PILOT_NUMBERS // d:,}")
        return self

    @field_serializer("gradient_function", "sample", when_used="json")
    def _by_name(self, function: Callable[..., Any]) -> str:
        return name_of(function)

    # The same functions may close over other values by now, so no other object has this pilot.
    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def __getstate__(self) -> dict[Any, Any]:
        settings = {name: getattr(self, name) for name in type(self).model_fields}
        return {**super().__getstate__(), "__dict__": {**settings, "centre": self.centre}}

    @cached_property
    def functions(self) -> Functions:
        return Functions(self.gradient_function, self.sample, self.dimension)

    @property
    def pilot(self) -> Pilot:
        if isinstance(self._outcome, InputError):
            raise self._outcome
        return self._outcome

    @cached_property
    def _outcome(self) -> Pilot | InputError:
        """A refusal is kept too, or a sweep would find it again at every point."""
        minimizer = None if self.minimizer is None else np.array(self.minimizer)
        try:
            size = self.pilot_size or _PILOT_NUMBERS // max(
                self.dimension, self.sample_width // 2, 2
            )
            return run_pilot(self.functions, minimizer, self.tail_index, size, self.pilot_seed)
        except InputError as error:
            return error

    @cached_property
    def variants(self) -> list["SampledProblem"]:
        """This problem, as other pilots might have found it."""
        settings = self.model_dump()
        del settings["kind"]
        return [_Variant(**settings, original=self, number=k) for k in range(VARIANTS)]

    @property
    def estimate(self) -> Variant:
        return self.pilot.estimate

    @cached_property
    def centre(self) -> _Centre:
        minimizer, model, _ = self.estimate
        return _Centre(minimizer, model.A, self.pilot.is_linear, self.pilot.is_additive)

    @property
    def is_built_in(self) -> bool:
        return False

    @property
    def dimension(self) -> int:
        return self.coordinates

    @property
    def optimum(self) -> Floats:
        return self.centre.optimum.copy()

    @property
    def jacobian(self) -> Floats:
        return self.centre.jacobian.copy()

    @property
    def linear_drift(self) -> bool:  # type: ignore[override]
        return self.centre.is_linear

    @property
    def has_contraction(self) -> bool:
        """A pilot sees the curvature at θ* alone, which is enough only if nothing changes it."""
        return self.centre.is_linear and self.centre.is_additive

    @property
    def sample_width(self) -> int:
        return self.functions.width

    def check_noise(self, noise: Noise) -> None:
        if noise != OwnNoise():
            raise InputError(
                "noise: a SampledProblem has no table to set or rescale, only `sample`"
            )

    def noise_scale(self, noise: Noise) -> float:
        return float(np.abs(self.estimate.noise.survey.root).max())

    def draw(self, noise: Noise, rng: np.random.Generator, count: int, replicates: int) -> Floats:
        return self.functions.draw(rng, count * replicates).reshape(count, replicates, -1)

    def gradient(self, theta: Floats, samples: Floats) -> Floats:
        shape = (*samples.shape[:2], self.dimension)
        if not samples.size:
            return np.zeros(shape)
        rows = np.asarray(samples, dtype=float).reshape(-1, samples.shape[2])
        return self.functions.at(np.asarray(theta, dtype=float), rows).reshape(shape)

    def loss(self, theta: Any, samples: Any) -> Any:
        """No loss is known, so torch gets a linear one with the same gradient at this θ."""
        if not is_torch_array(theta):
            return super().loss(theta, samples)
        plain = (each.detach().cpu().double().numpy() for each in (theta, *like(theta, samples)))
        return (theta * like(theta, self.gradient(*plain))[0]).sum(-1)

    def linearise(self, noise: Noise) -> Linearisation:
        return _OnDemand(self)


class _OnDemand(Linearisation):
    """A worker asks for A alone, and must not run a pilot for the rest."""

    def __init__(self, problem: SampledProblem) -> None:
        vars(self).update(A=problem.jacobian, _problem=problem)

    @property
    def noise(self) -> GradientNoise:
        problem: SampledProblem = vars(self)["_problem"]
        return problem.estimate.noise


class _Variant(SampledProblem):
    original: SampledProblem
    number: int

    @property
    def pilot(self) -> Pilot:
        return self.original.pilot

    @property
    def estimate(self) -> Variant:
        return self.pilot.variants[self.number]
