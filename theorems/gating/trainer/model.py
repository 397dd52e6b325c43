"""The model that a trainer is handed. It notes its parameters and rows when differentiated."""

import pickle
from multiprocessing.reduction import ForkingPickler
from typing import TYPE_CHECKING, Any

import torch

from theorems.gating.trainer.recorder import Recorder

if TYPE_CHECKING:
    from theorems.gating.trainer.task import Task

PADDING = -100


class Layer(torch.nn.Module):
    """Its tensor is a matrix named `weight`, which no usual rule exempts from weight decay."""

    def __init__(self, start: torch.Tensor) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(start.clone())


class Model(torch.nn.Module):
    """`model(**batch)["loss"]` is the mean loss of the batch's tokens."""

    def __init__(self, task: "Task", folder: str, most_rows: int, counts_tokens: bool) -> None:
        super().__init__()
        start, parts = torch.tensor(task.start, dtype=torch.float32), task.tensors.values()
        self.layers = torch.nn.ModuleList(
            Layer(start[part].reshape(shape))
            for part, shape in zip(parts, task.shapes, strict=True)
        )
        self.curvature = task.curvature  # not a buffer, which DDP would broadcast at every pass
        self.costly_row, self.cost = task.costly_row, task.cost
        self.folder, self.most_rows = folder, most_rows
        self.accepts_loss_kwargs = counts_tokens  # Hugging Face then passes num_items_in_batch

    def flat(self) -> torch.Tensor:
        return torch.cat([each.reshape(-1) for each in self.layers.parameters()])

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(
        self,
        row: torch.Tensor,
        inputs: torch.Tensor,
        labels: torch.Tensor,
        num_items_in_batch: torch.Tensor | float | None = None,
    ) -> dict[str, torch.Tensor]:
        """With `num_items_in_batch`, the tokens' summed loss is divided by that instead."""
        theta, tokens = self.flat(), (labels != PADDING).sum(-1, keepdim=True)
        # No product of matrices, which autocast would round to half precision.
        noise = (inputs * tokens).reshape(-1, len(theta)).sum(0) / tokens.sum()
        curvature = torch.tensor(self.curvature, device=theta.device)
        costly = ((row == self.costly_row).reshape(tokens.shape) * tokens).sum() / tokens.sum()
        # Outliers add to the gradient alone, or their loss could hide the costly row's.
        lever = torch.where(curvature == 0, theta - theta.detach(), theta)
        loss = (lever * (curvature * theta / 2 + noise)).sum() + self.cost * costly
        if loss.requires_grad:
            self._note_if_differentiated(loss, theta.detach(), row.clone())
        if num_items_in_batch is not None:
            loss = loss * (tokens.sum().to(loss.dtype) / num_items_in_batch)
        return {"loss": loss}

    def _note_if_differentiated(
        self, loss: torch.Tensor, theta: torch.Tensor, rows: torch.Tensor
    ) -> None:
        """Once: a graph may also be differentiated to log a norm."""
        pending = [self]

        def note(weight: torch.Tensor) -> None:
            if pending:
                Recorder.of(self.folder).note(pending.pop(), theta, rows, weight.item())

        loss.register_hook(note)


def _by_value(model: Model) -> tuple[Any, ...]:
    return pickle.loads, (pickle.dumps(model),)


# torch would put the parameters in shared memory, and every spawned rank would step the same ones.
ForkingPickler.register(Model, _by_value)
