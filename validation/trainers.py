"""Faults of real trainers, each beside its correct twin. It needs torch.

One loop does everything that a trainer may; a fault is a change to one of its methods. The numbers
follow on from those of the faults in implementations.py.
"""

import copy
import math
import os
import socket
import tempfile
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import distributed, multiprocessing
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, DistributedSampler, RandomSampler

import theorems

STEPS, MICRO_BATCHES, RANKS = 24, 4, 2


def warm_cosine(i):
    return 0.05 * min(i / 5, 1) * (1 + math.cos(math.pi * (i - 1) / STEPS)) / 2


def recipe(**update):
    return theorems.Recipe(
        update=update, learning_rate=warm_cosine, batch=16, steps=STEPS, average={"decay": 0.9}
    )


ADAMW = recipe(kind="adamw", weight_decay=0.01, clip_norm=1.0)
MOMENTUM = recipe(momentum=0.9, weight_decay=0.01)
PLAIN = recipe()


class Loop:
    """Shuffles, accumulates, clips, schedules and averages as the job's recipe says."""

    def __init__(self, job):
        self.job, self.update, self.initial = job, job.recipe.update, copy.deepcopy(job.model)
        self.ranks = distributed.get_world_size() if distributed.is_initialized() else 1
        self.build(job.model)

    def build(self, model):
        self.model = model
        self.wrapped = DistributedDataParallel(model) if self.ranks > 1 else model
        self.optimizer = self.make_optimizer(self.parameters())
        self.scheduler = torch.optim.lr_scheduler.LambdaLR(
            self.optimizer, lambda k: self.job.learning_rate(k + 1)
        )
        decay = self.job.recipe.average.decay
        self.average = AveragedModel(model, multi_avg_fn=decay and get_ema_multi_avg_fn(decay))

    def parameters(self):
        return self.model.parameters()

    def make_optimizer(self, parameters):
        kinds = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}
        settings = {key: value for key, value in self.update if not key.startswith("clip")}
        return kinds[self.update.kind](parameters, lr=1.0, **settings)

    def sampler(self, epoch):
        rank = distributed.get_rank() if self.ranks > 1 else 0
        sampler = DistributedSampler(self.job.dataset, self.ranks, rank, seed=self.job.steps)
        sampler.set_epoch(epoch)
        return sampler

    def groups(self, epoch):
        """The micro-batches of each step."""
        size = self.job.batch_size // self.ranks // MICRO_BATCHES
        batches = list(DataLoader(self.job.dataset, size, sampler=self.sampler(epoch)))
        return [batches[k : k + MICRO_BATCHES] for k in range(0, len(batches), MICRO_BATCHES)]

    def loss(self, batch, group):
        tokens = sum((each["labels"] != -100).sum() for each in group)
        if self.ranks > 1:
            distributed.all_reduce(tokens)
        return self.wrapped(**batch, num_items_in_batch=tokens / self.ranks)["loss"]

    def backward(self, batch, group):
        waits = self.ranks > 1 and batch is not group[-1]
        with self.wrapped.no_sync() if waits else nullcontext():
            self.loss(batch, group).backward()

    def clip(self):
        if self.update.clip_norm:
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), self.update.clip_norm)
        if self.update.clip_value:
            torch.nn.utils.clip_grad_value_(self.model.parameters(), self.update.clip_value)

    def descend(self):
        self.clip()
        self.optimizer.step()

    def advance(self):
        self.scheduler.step()

    def step(self, group):
        self.model.zero_grad()
        for batch in group:
            self.backward(batch, group)
        self.descend()
        self.advance()
        self.average.update_parameters(self.model)

    def epoch(self, epoch):
        for group in self.groups(epoch):
            self.step(group)

    def run(self):
        for epoch in range(self.job.epochs):
            self.epoch(epoch)
        return self.average

    @classmethod
    def train(cls, job):
        return cls(job).run()


class ScheduleAtEveryMicroBatch(Loop):
    def backward(self, batch, group):
        super().backward(batch, group)
        if batch is not group[-1]:
            self.scheduler.last_epoch += 1
            self.optimizer.param_groups[0]["lr"] = self.job.learning_rate(
                self.scheduler.last_epoch + 1
            )


class Scaled(Loop):
    """The scale doubles every five steps."""

    def build(self, model):
        super().build(model)
        self.scaler = torch.amp.GradScaler("cpu", growth_interval=5)

    def loss(self, batch, group):
        return self.scaler.scale(super().loss(batch, group))

    def unscale(self):
        self.scaler.unscale_(self.optimizer)

    def descend(self):
        self.unscale()
        self.clip()
        self.scaler.step(self.optimizer)
        self.scaler.update()


class UnscaledTwice(Scaled):
    def unscale(self):
        super().unscale()
        for each in self.model.parameters():
            each.grad /= self.scaler.get_scale()


class MeanOfMeans(Loop):
    def loss(self, batch, group):
        return self.wrapped(**batch)["loss"] / len(group)


class Undivided(Loop):
    def loss(self, batch, group):
        return self.wrapped(**batch)["loss"]


class DividedTwice(MeanOfMeans):
    def loss(self, batch, group):
        return super().loss(batch, group) / len(group)


class ClipsEachMicroBatch(Loop):
    def backward(self, batch, group):
        super().backward(batch, group)
        self.clip()


class ClipsEachTensor(Loop):
    def clip(self):
        for each in self.model.parameters():
            torch.nn.utils.clip_grad_norm_(each, self.update.clip_norm)


class NeverClips(Loop):
    def clip(self):
        pass


class ScheduleByEpoch(Loop):
    def advance(self):
        pass

    def epoch(self, epoch):
        super().epoch(epoch)
        self.scheduler.step()


class CoupledDecay(Loop):
    def make_optimizer(self, parameters):
        return torch.optim.Adam(parameters, lr=1.0, weight_decay=self.update.weight_decay)


class Nesterov(Loop):
    def make_optimizer(self, parameters):
        optimizer = super().make_optimizer(parameters)
        optimizer.param_groups[0]["nesterov"] = True
        return optimizer


class Uncorrected(Loop):
    @torch.no_grad()
    def descend(self):
        self.clip()
        (beta1, beta2), rate = self.update.betas, self.optimizer.param_groups[0]["lr"]
        for each in self.model.parameters():
            m, v = self.optimizer.state[each].setdefault("means", torch.zeros(2, *each.shape))
            m.lerp_(each.grad, 1 - beta1)
            v.lerp_(each.grad**2, 1 - beta2)
            each -= rate * (m / (v.sqrt() + self.update.eps) + self.update.weight_decay * each)
        self.model.zero_grad()
        self.optimizer.step()  # does nothing, but the scheduler expects it


class DiscardsLeftovers(Loop):
    def step(self, group):
        if len(group) == MICRO_BATCHES:
            return super().step(group)
        for batch in group:
            self.backward(batch, group)


class DropsLeftovers(Loop):
    def groups(self, epoch):
        return [group for group in super().groups(epoch) if len(group) == MICRO_BATCHES]


class Resumed(Loop):
    """Stops half way through, and resumes into a fresh model."""

    saved = ("model", "optimizer", "scheduler", "average")
    keeps_its_place = True

    def epoch(self, epoch):
        groups = self.groups(epoch)
        half = len(groups) // 2
        for group in groups[:half]:
            self.step(group)
        states = {name: copy.deepcopy(getattr(self, name).state_dict()) for name in self.saved}
        self.build(copy.deepcopy(self.initial))
        for name, state in states.items():
            getattr(self, name).load_state_dict(state)
        self.optimizer.param_groups[0]["lr"] = self.scheduler.get_last_lr()[0]
        for group in groups[half if self.keeps_its_place else 0 :][: len(groups) - half]:
            self.step(group)


class LosesOptimizer(Resumed):
    saved = ("model", "scheduler", "average")


class LosesAverage(Resumed):
    saved = ("model", "optimizer", "scheduler")


class LosesPlace(Resumed):
    keeps_its_place = False


class SameShard(Loop):
    def sampler(self, epoch):
        return DistributedSampler(self.job.dataset, self.ranks, rank=0)


class WithReplacement(Loop):
    def sampler(self, epoch):
        return RandomSampler(self.job.dataset, replacement=True)


class BypassesAllReduce(Loop):
    def loss(self, batch, group):
        return self.model(**batch)["loss"] / len(group)


class MissesATensor(Loop):
    def parameters(self):
        return list(self.model.parameters())[:-1]


class OptimisesACopy(Loop):
    def parameters(self):
        return copy.deepcopy(self.model).parameters()


@dataclass(frozen=True)
class Case:
    """`cause` holds words that the diagnosis of a fault must have."""

    loop: type[Loop]
    recipe: theorems.Recipe = ADAMW
    options: dict = field(default_factory=dict)
    cause: str = ""

    def gate(self, seed):
        return theorems.gate_trainer(self.loop.train, seed, recipe=self.recipe, **self.options)

    def with_fault(self, loop, cause):
        return Case(loop, self.recipe, self.options, cause)


TWINS = {
    "AdamW with clipping": Case(Loop),
    "momentum": Case(Loop, MOMENTUM),
    "a mean of equal micro-batches": Case(MeanOfMeans, PLAIN),
    "a loss scale": Case(Scaled),
    "uneven rows": Case(Loop, MOMENTUM, {"uneven_rows": True}),
    "epochs": Case(Loop, ADAMW, {"epochs": 3}),
    "a resume": Case(Resumed),
    "two ranks": Case(Loop, MOMENTUM, {"ranks": RANKS}),
}
_FAULTS = {
    "24 schedule at every micro-batch": (
        "AdamW with clipping",
        ScheduleAtEveryMicroBatch,
        "advances at every micro-batch",
    ),
    "25 loss scale divided out twice": ("a loss scale", UnscaledTwice, "is divided out twice"),
    "26 mean of means": ("uneven rows", MeanOfMeans, "tokens are weighted equally"),
    "27 loss not divided": ("a mean of equal micro-batches", Undivided, "not divided by the accum"),
    "27 loss divided twice": ("AdamW with clipping", DividedTwice, "divided twice by the accum"),
    "28 clips each micro-batch": ("AdamW with clipping", ClipsEachMicroBatch, "each micro-batch"),
    "28 clips each tensor": ("AdamW with clipping", ClipsEachTensor, "tensor by tensor"),
    "28 never clips": ("AdamW with clipping", NeverClips, "gradients are not clipped"),
    "29 schedule by epoch": ("epochs", ScheduleByEpoch, "advances once an epoch"),
    "30 Adam for AdamW": ("AdamW with clipping", CoupledDecay, "Adam with weight decay, not AdamW"),
    "30 Nesterov": ("momentum", Nesterov, "momentum is Nesterov, not plain"),
    "30 no bias correction": ("AdamW with clipping", Uncorrected, "no bias correction"),
    "31 leftovers get no step": ("epochs", DiscardsLeftovers, "of an epoch are thrown away"),
    "31 leftovers dropped": ("epochs", DropsLeftovers, "end of each epoch are dropped"),
    "32 resume loses the optimiser": ("a resume", LosesOptimizer, "optimiser's state is lost at"),
    "32 resume loses the average": ("a resume", LosesAverage, "the average is lost"),
    "32 resume loses the loader": ("a resume", LosesPlace, "the loader's place is lost"),
    "33 same shard": ("two ranks", SameShard, "every rank reads the same shard"),
    "33 with replacement": ("momentum", WithReplacement, "sampled with replacement"),
    "34 all-reduce bypassed": ("two ranks", BypassesAllReduce, "the all-reduce is bypassed"),
    "35 a tensor left out": ("momentum", MissesATensor, "layers.2.weight never moves"),
    "35 optimiser holds a copy": ("AdamW with clipping", OptimisesACopy, "holds a copy"),
}
FAULTS = {name: TWINS[twin].with_fault(*fault) for name, (twin, *fault) in _FAULTS.items()}
CASES = TWINS | FAULTS


def _on_a_rank(rank, folder, function, arguments):
    os.environ["GLOO_SOCKET_IFNAME"] = loopback()
    torch.set_num_threads(1)
    store = Path(folder, "store").as_uri()
    distributed.init_process_group("gloo", init_method=store, rank=rank, world_size=RANKS)
    lines = [results.model_dump_json() for results in function(*arguments)]
    Path(folder, str(rank)).write_text("\n".join(lines), "utf-8")


def loopback():
    return next(name for _, name in socket.if_nameindex() if name.startswith("lo"))


def on_ranks(function, *arguments):
    """For each rank, the results that `function` yields when every rank calls it."""
    with tempfile.TemporaryDirectory() as folder:
        multiprocessing.spawn(_on_a_rank, (folder, function, arguments), RANKS)
        texts = [Path(folder, str(rank)).read_text("utf-8") for rank in range(RANKS)]
    return [list(map(theorems.Results.model_validate_json, text.split("\n"))) for text in texts]


def gate_each(names, seeds):
    return (CASES[name].gate(seed) for name in names for seed in seeds)
