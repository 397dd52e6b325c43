"""Two DistributedDataParallel ranks on gloo, over the loopback interface.

Run:  python examples/trainer_ddp.py
"""

import os
import socket
import tempfile
from pathlib import Path

import torch
from torch import distributed
from torch.nn.parallel import DistributedDataParallel

import theorems

RANKS = 2


def train_on_rank(rank, job, store):
    names = [name for _, name in socket.if_nameindex()]
    os.environ["GLOO_SOCKET_IFNAME"] = next(name for name in names if name.startswith("lo"))
    distributed.init_process_group("gloo", init_method=store, rank=rank, world_size=RANKS)
    model = DistributedDataParallel(job.model)
    sampler = torch.utils.data.DistributedSampler(job.dataset)
    loader = torch.utils.data.DataLoader(job.dataset, job.batch_size // RANKS, sampler=sampler)
    optimizer = torch.optim.SGD(model.parameters(), lr=1.0, momentum=0.9)
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda k: job.learning_rate(k + 1))
    for epoch in range(job.epochs):
        sampler.set_epoch(epoch)
        for batch in loader:
            optimizer.zero_grad()
            model(**batch)["loss"].backward()
            optimizer.step()
            scheduler.step()
    del model  # first: torch can deadlock if this wrapper outlives its process group
    distributed.destroy_process_group()


def train(job):
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(train_on_rank, (job, Path(folder, "store").as_uri()), RANKS)


recipe = theorems.Recipe(update={"momentum": 0.9})

if __name__ == "__main__":
    print(theorems.gate_trainer(train, recipe=recipe, epochs=2, ranks=RANKS))
