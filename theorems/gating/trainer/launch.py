"""Runs a trainer once, and collects what its model saw."""

import inspect
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel

from theorems.errors import InputError
from theorems.gating.trainer import journal
from theorems.gating.trainer.job import Job, Rows, Trainer
from theorems.gating.trainer.model import Model
from theorems.gating.trainer.outcome import Outcome, Returned
from theorems.gating.trainer.ranks import Ranks
from theorems.gating.trainer.recorder import Recorder, Runaway, numbers
from theorems.gating.trainer.task import Task
from theorems.gating.trainer.timetable import Timetable
from theorems.user_code import user_traceback

_RUNAWAY = 10  # times the rows of the whole run, in one process


def launch(
    train: Trainer, timetable: Timetable, task: Task, seed: int, ranks: Ranks | None
) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="sgd-theorems-") as folder:
        most_rows = _RUNAWAY * timetable.rows * timetable.epochs
        job = Job(
            Model(task, folder, most_rows, counts_tokens=bool(task.tokens.max() > 1)),
            Rows(task),
            timetable.steps,
            timetable.epochs,
            timetable.batch,
            timetable.recipe,
            timetable.schedule,
        )
        recorder = Recorder.of(folder)
        try:
            # The seed then repeats a shuffle. Ranks keep their generators: to make them all alike
            # would hide a shuffle that differs between them.
            with torch.random.fork_rng(devices=[], enabled=ranks is None):
                if ranks is None:
                    torch.default_generator.manual_seed(seed % 2**63)
                returned, error = _call(train, job, task)
        finally:
            recorder.close()
        outcome = Outcome(journal.read(folder), returned, error)
    if ranks:
        return ranks.gather(outcome)
    if recorder.store is not None and len({entry.rank for entry in outcome.entries}) == 1:
        return _gather_late(outcome, recorder.store, seed)
    return outcome


def _call(train: Trainer, job: Job, task: Task) -> tuple[list[Returned], str]:
    try:
        result = train(job)
        returned = list(_models_in(result, task))
    except Runaway as error:
        return [], str(error)
    except (Exception, SystemExit) as error:
        return [], f"it raised an exception\n{user_traceback(error)}"
    if inspect.isgenerator(result):
        return [], "it is a generator, so none of it ran; a trainer is a plain function of the job"
    return returned, ""


def _gather_late(own: Outcome, store: Any, seed: int) -> Outcome:
    """Each rank called the gate, and only the trainer brought them together."""
    ranks = Ranks(store, own.entries[0].rank, own.entries[0].ranks)
    if ranks.seed(seed) != seed:
        own = own._replace(error="its seed was not rank 0's")
    if (whole := ranks.gather(own)).error.endswith("its seed was not rank 0's"):
        raise InputError(
            "the ranks had different seeds: give each the same rng, or initialise the process "
            "group before calling the gate"
        )
    return whole


def _models_in(result: Any, task: Task, is_average: bool = False) -> Iterator[Returned]:
    """Each copy of our model: in modules, state dicts or lists of tensors."""
    if isinstance(result, Model):
        yield _returned([result.flat()], is_average)
    elif isinstance(result, torch.nn.Module):
        for child in result.children():
            yield from _models_in(child, task, is_average or isinstance(result, AveragedModel))
    elif isinstance(result, Mapping | list | tuple):
        parts = list(result.values() if isinstance(result, Mapping) else result)
        is_average = isinstance(result, Mapping) and "n_averaged" in result  # AveragedModel's state
        by_shape = ([x for x in parts if getattr(x, "shape", None) == s] for s in task.shapes)
        for tensors in zip(*by_shape, strict=False):
            yield _returned(tensors, is_average)
        for part in parts:
            yield from _models_in(part, task)


def _returned(tensors: Iterable[Any], is_average: bool) -> Returned:
    def neighbour(tensor: Any, towards: float) -> Any:
        if tensor.dtype not in (torch.float16, torch.bfloat16):
            return tensor
        return torch.nextafter(tensor.detach(), torch.full_like(tensor, towards))

    triples = [(each, neighbour(each, -np.inf), neighbour(each, np.inf)) for each in tensors]
    flat = (np.hstack([numbers(x).ravel() for x in each]) for each in zip(*triples, strict=True))
    return Returned(is_average, *flat)
