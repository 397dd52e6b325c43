"""The built-in update rules. `sgd`, `adam` and `adamw` are those of torch.optim."""

from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from theorems.algorithm.update import State, Update
from theorems.arrays import Floats
from theorems.errors import InputError

Fraction = Annotated[float, Field(ge=0, lt=1)]


class Momentum(Update):
    """The settings that torch's SGD and Keras's share."""

    momentum: Fraction = 0
    nesterov: bool = False
    weight_decay: float = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _nesterov_has_momentum(self) -> Self:
        if self.nesterov and not self.momentum:
            raise InputError("nesterov needs a momentum above 0")
        return self

    def init(self, theta: Floats) -> State:
        return (np.zeros_like(theta),) if self.momentum else ()


class Sgd(Momentum):
    """g ← g + λθ;  m_1 = g and m_i = βm + (1 − τ)g;  the move is −γ·m, or Nesterov's −γ(g + βm).

    β is `momentum`, τ is `dampening` and λ is `weight_decay`.
    """

    kind: ClassVar[str] = "sgd"
    linear: ClassVar[bool] = True

    dampening: Fraction = 0

    @model_validator(mode="after")
    def _nesterov_is_undampened(self) -> Self:
        if self.nesterov and self.dampening:
            raise InputError("nesterov needs a dampening of 0")
        return self

    def step(
        self, theta: Floats, gradient: Floats, state: State, rate: float, i: int
    ) -> tuple[Floats, State]:
        g = gradient + self.weight_decay * theta if self.weight_decay else gradient
        if not self.momentum:
            return -rate * g, state
        m = self.momentum * state[0] + (1 - self.dampening * (i > 1)) * g
        return -rate * (g + self.momentum * m if self.nesterov else m), (m,)


class KerasSgd(Momentum):
    """The rate is inside the buffer: m = βm − γg, and the move is m, or Nesterov's βm − γg.

    Weight decay adds −γλθ to the move, and stays out of the buffer.
    """

    kind: ClassVar[str] = "keras-sgd"
    linear: ClassVar[bool] = True

    def step(
        self, theta: Floats, gradient: Floats, state: State, rate: float, i: int
    ) -> tuple[Floats, State]:
        decay, descent = -rate * self.weight_decay * theta, -rate * gradient
        if not self.momentum:
            return decay + descent, state
        m = self.momentum * state[0] + descent
        return decay + (self.momentum * m + descent if self.nesterov else m), (m,)


class Adam(Update):
    """g ← g + λθ;  the move is −γ·m̂/(√v̂ + ε), for the bias-corrected means m̂ of g and v̂ of g²."""

    kind: ClassVar[str] = "adam"

    betas: tuple[Fraction, Fraction] = (0.9, 0.999)
    eps: float = Field(default=1e-8, gt=0)
    weight_decay: float = Field(default=0, ge=0)

    def init(self, theta: Floats) -> State:
        return np.zeros_like(theta), np.zeros_like(theta)

    def step(
        self, theta: Floats, gradient: Floats, state: State, rate: float, i: int
    ) -> tuple[Floats, State]:
        direction, state = self.direction(gradient + self.weight_decay * theta, state, i)
        return -rate * direction, state

    def direction(self, g: Floats, state: State, i: int) -> tuple[Floats, State]:
        beta1, beta2 = self.betas
        m, v = beta1 * state[0] + (1 - beta1) * g, beta2 * state[1] + (1 - beta2) * g**2
        return m / (1 - beta1**i) / (np.sqrt(v / (1 - beta2**i)) + self.epsilon(i)), (m, v)

    @property
    def thresholds(self) -> dict[str, float]:
        return {**super().thresholds, "eps": self.eps}

    def underflow(self, state: State, rate: float, i: int, lost: float) -> Floats | float:
        (beta1, beta2), (m, v) = self.betas, state
        if v.min() - lost == v.min():
            return 0.0
        least, whole = (
            np.sqrt(each / (1 - beta2**i)) + self.epsilon(i) for each in ((v - lost).clip(0), v)
        )
        return np.asarray(rate * np.abs(m) / (1 - beta1**i) * (1 / least - 1 / whole))

    def epsilon(self, i: int) -> float:
        """What is added to √v̂."""
        return self.eps


class AdamW(Adam):
    """Weight decay adds −γλθ to the move, and stays out of the means."""

    kind: ClassVar[str] = "adamw"

    def step(
        self, theta: Floats, gradient: Floats, state: State, rate: float, i: int
    ) -> tuple[Floats, State]:
        direction, state = self.direction(gradient, state, i)
        return -rate * (direction + self.weight_decay * theta), state


class KerasAdam(AdamW):
    """Keras's Adam and AdamW, which add ε to √v before the bias is corrected."""

    kind: ClassVar[str] = "keras-adam"

    eps: float = Field(default=1e-7, gt=0)

    def epsilon(self, i: int) -> float:
        return float(self.eps / np.sqrt(1 - self.betas[1] ** i))


def _by_kind(given: Any) -> Any:
    return Update.from_table({"kind": given} if isinstance(given, str) else given, Sgd.kind)


AnyUpdate = Annotated[SerializeAsAny[Update], BeforeValidator(_by_kind)]
