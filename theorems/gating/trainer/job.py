"""What a trainer is handed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import torch

from theorems.algorithm.recipe import Recipe
from theorems.algorithm.schedules import Schedule
from theorems.gating.trainer.model import PADDING, Model

if TYPE_CHECKING:
    from theorems.gating.trainer.task import Task


class Rows(torch.utils.data.Dataset[dict[str, torch.Tensor]]):
    """Each has its number `row`, its `inputs`, and `labels`, which are −100 at padding."""

    def __init__(self, task: "Task") -> None:
        self._inputs = task.inputs
        self._labels = np.where(np.arange(task.tokens.max()) < task.tokens[:, None], 0, PADDING)

    def __len__(self) -> int:
        return len(self._inputs)

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        row = np.arange(len(self))[index] if isinstance(index, slice) else np.asarray(index)
        parts = {"row": row, "inputs": self._inputs[row], "labels": self._labels[row]}
        return {name: torch.from_numpy(np.array(part)) for name, part in parts.items()}


@dataclass(eq=False)
class Job:
    """Train `model` on `dataset` for `epochs` epochs, which take `steps` optimiser steps in all.

    `batch_size` is the number of rows in one step, over all ranks and micro-batches. `recipe` has
    every field filled in. A job can be pickled, and so passed to other processes.
    """

    model: Model
    dataset: Rows
    steps: int
    epochs: int
    batch_size: int
    recipe: Recipe
    _schedule: Schedule = field(repr=False)

    def learning_rate(self, step: int) -> float:
        """γ_i, for any i ≥ 1."""
        if step < 1:
            raise ValueError(f"steps are numbered from 1, not {step}")
        return float(self._schedule.at(step))


Trainer: TypeAlias = Callable[[Job], Any]
