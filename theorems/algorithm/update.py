"""What an update rule must provide. The simulator, the exact laws and the gate all run this."""

from abc import abstractmethod
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.settings import Pluggable

State: TypeAlias = tuple[Floats, ...]


class Update(Pluggable):
    """Turns a batch's mean gradient into a move of θ. Arrays are (replicates, d).

    Set `linear = True` if `step` is linear, treats all coordinates alike, keeps at most one array
    of state, and broadcasts over `rate` and `i`. The update then has exact laws, and runs compiled.
    """

    kinds: ClassVar[dict[str, type[Any]]] = {}
    linear: ClassVar[bool] = False

    clip_value: float | None = Field(default=None, gt=0)
    clip_norm: float | None = Field(default=None, gt=0)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if {"step", "init", "clip", "apply"} & set(vars(cls)) and "linear" not in vars(cls):
            cls.linear = False  # the parent vouched for its own step only

    @model_validator(mode="after")
    def _one_clipping(self) -> Self:
        if self.clip_value and self.clip_norm:
            raise InputError("give clip_value or clip_norm, not both")
        return self

    def init(self, theta: Floats) -> State:
        """The state before step 1."""
        return ()

    @abstractmethod
    def step(
        self, theta: Floats, gradient: Floats, state: State, rate: float, i: int
    ) -> tuple[Floats, State]:
        """θ_i − θ_{i−1} and the new state, from θ_{i−1} and the clipped gradient."""

    def clip(self, gradient: Floats) -> Floats:
        if self.clip_value:
            return np.clip(gradient, -self.clip_value, self.clip_value)
        if self.clip_norm:
            norms = np.linalg.norm(gradient, axis=-1, keepdims=True)
            return np.asarray(gradient * (self.clip_norm / np.maximum(norms, self.clip_norm)))
        return gradient

    def apply(
        self, theta: Floats, gradient: Floats, state: State, rate: float, i: int
    ) -> tuple[Floats, State]:
        """`step`, on the gradient before clipping."""
        return self.step(theta, self.clip(gradient), state, rate, i)

    @property
    def thresholds(self) -> dict[str, float]:
        """The gradient sizes at which it changes what it does, by setting. The gate tries each."""
        limits = {"clip_value": self.clip_value, "clip_norm": self.clip_norm}
        return {name: limit for name, limit in limits.items() if limit}

    def underflow(self, state: State, rate: float, i: int, lost: float) -> Floats | float:
        """How much longer step i's move can be if a sum of squares in its new state lost `lost`."""
        return 0.0

    @property
    def is_linear(self) -> bool:
        return self.linear and not (self.clip_value or self.clip_norm)

    def linear_form(self, rates: Floats, steps: Floats) -> Floats:
        """For each step, the 2×3 matrix that takes (θ, state, gradient) to (move, new state).

        It is read off `step` by unit impulses, so a linear update is written only once.
        """
        theta, memory, gradient = np.eye(3)[:, :, None]
        vectorised: Any = self.step
        state = (memory,)[: len(self.init(theta))]
        move, state = vectorised(theta, gradient, state, rates, steps)
        forms = np.zeros((len(rates), 2, 3))
        for row, values in enumerate((move, *state)):
            forms[:, row] = values.T
        return forms

    def log_growth(self, rates: Floats, eigenvalues: NDArray[Any]) -> Floats:
        """For each rate, the log of the most that steps at it multiply an error by, in the end.

        For plain SGD that is log max |1 − γλ| over the eigenvalues λ of a linear gradient.
        """
        (a, b, g), (c, d, h) = self.linear_form(rates, np.full(len(rates), 2)).transpose(1, 2, 0)
        pulls = np.asarray(eigenvalues, dtype=complex)[:, None]
        # The eigenvalues of a step's matrix less the identity; the small one without cancellation.
        a, c, d = a + pulls * g, c + pulls * h, d - 1
        half, determinant = (a + d) / 2, a * d - b * c
        root = np.sqrt(half**2 - determinant)
        large = half + np.where((half.conj() * root).real < 0, -root, root)
        changes = np.array([large, determinant / large])
        largest = (2 * changes.real + np.abs(changes) ** 2).max(axis=(0, 1))
        with np.errstate(divide="ignore"):
            return np.asarray(np.log1p(np.maximum(largest, -1)) / 2)

    @property
    def gain(self) -> float:
        """How far a steady unit gradient moves θ at each step, in rates: (1 − τ)/(1 − β)."""
        (_, b, g), (_, d, h) = self.linear_form(np.ones(1), np.full(1, 2))[0]
        return float(-g - b * h / (1 - d))

    @property
    def shrinks(self) -> bool:
        """A linear update that pulls θ itself towards zero, as weight decay does."""
        return bool(self.linear_form(np.ones(2), np.array([1.0, 2.0]))[:, :, 0].any())

    @property
    def is_plain(self) -> bool:
        """θ_i = θ_{i−1} − γ_i·g_i, and nothing else."""
        if not self.is_linear:
            return False
        moves = self.linear_form(np.full(2, 0.5), np.array([1.0, 2.0]))[:, 0]
        return bool(np.all(moves == [0, 0, -0.5]))
