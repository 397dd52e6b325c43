"""A torch loop with accumulation, clipping, warm-up, a cosine and an exponential average.

Run:  python examples/trainer_torch.py
"""

import math

import torch
from torch.optim.lr_scheduler import CosineAnnealingLR, LinearLR, SequentialLR
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

import theorems

PEAK, WARM_UP, STEPS, MICRO_BATCHES = 3e-3, 5, 40, 4


def train(job):
    model, size = job.model, job.batch_size // MICRO_BATCHES
    loader = torch.utils.data.DataLoader(job.dataset, batch_size=size, shuffle=True)
    optimizer = torch.optim.AdamW(model.parameters(), lr=PEAK, weight_decay=0.1)
    warm_up = LinearLR(optimizer, start_factor=1 / WARM_UP, total_iters=WARM_UP - 1)
    cosine = CosineAnnealingLR(optimizer, T_max=job.steps - WARM_UP)
    scheduler = SequentialLR(optimizer, [warm_up, cosine], milestones=[WARM_UP])
    average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(0.9))
    for _ in range(job.epochs):
        batches = list(loader)
        for first in range(0, len(batches), MICRO_BATCHES):
            group = batches[first : first + MICRO_BATCHES]  # the last of an epoch may be short
            tokens = sum((batch["labels"] != -100).sum() for batch in group)
            optimizer.zero_grad()
            for batch in group:
                model(**batch, num_items_in_batch=tokens)["loss"].backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            scheduler.step()
            average.update_parameters(model)
    return average


def learning_rate(i):
    if i <= WARM_UP:
        return PEAK * i / WARM_UP
    return PEAK * (1 + math.cos(math.pi * (i - 1 - WARM_UP) / (STEPS - WARM_UP))) / 2


recipe = theorems.Recipe(
    update={"kind": "adamw", "weight_decay": 0.1, "clip_norm": 1.0},
    learning_rate=learning_rate,
    steps=STEPS,
    average={"decay": 0.9},
)

if __name__ == "__main__":
    print(theorems.gate_trainer(train, recipe=recipe, epochs=2, uneven_rows=True))
