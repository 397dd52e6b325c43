"""accelerate's accumulation, with momentum and a prepared scheduler.

Run:  sgd-theorems gate examples/trainer_accelerate.py:train --trainer \\
          --recipe examples/trainer_accelerate.toml
"""

import torch
from accelerate import Accelerator

MICRO_BATCHES = 2


def train(job):
    accelerator = Accelerator(cpu=True, gradient_accumulation_steps=MICRO_BATCHES)
    size = job.batch_size // MICRO_BATCHES // accelerator.num_processes
    loader = torch.utils.data.DataLoader(job.dataset, batch_size=size, shuffle=True)
    optimizer = torch.optim.SGD(job.model.parameters(), lr=1.0, momentum=0.9)
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda k: job.learning_rate(k + 1))
    model, optimizer, loader, scheduler = accelerator.prepare(
        job.model, optimizer, loader, scheduler
    )
    for _ in range(job.epochs):
        for batch in loader:
            with accelerator.accumulate(model):
                accelerator.backward(model(**batch)["loss"])
                optimizer.step()
                scheduler.step()
                optimizer.zero_grad()
