"""Runs a trainer once, and collects what its model saw."""

import inspect
import tempfile
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.gating.trainer import journal
from theorems.gating.trainer.job import Job, Rows, Trainer
from theorems.gating.trainer.model import Model
from theorems.gating.trainer.outcome import Outcome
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


def _call(train: Trainer, job: Job, task: Task) -> tuple[list[Floats], str]:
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


def _models_in(result: Any, task: Task) -> Iterator[Floats]:
    """The parameters of each copy of our model: in modules, state dicts or lists of tensors."""
    if isinstance(result, torch.nn.Module):
        yield from (numbers(each.flat()) for each in result.modules() if isinstance(each, Model))
    elif isinstance(result, Mapping | list | tuple):
        parts = list(result.values() if isinstance(result, Mapping) else result)
        by_shape = ([x for x in parts if getattr(x, "shape", None) == s] for s in task.shapes)
        for tensors in zip(*by_shape, strict=False):
            yield np.hstack([numbers(each).ravel() for each in tensors])
        for part in parts:
            yield from _models_in(part, task)
