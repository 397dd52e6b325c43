"""An everyday recipe in torch: AdamW, clipping by norm, and an exponential average.

Run:  sgd-theorems gate examples/torch_adamw.py:adamw --recipe examples/torch_adamw.toml
"""

import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn


def adamw(run, optimizer_class=torch.optim.AdamW):
    model = torch.nn.ParameterList([torch.tensor(run.start, dtype=torch.float32)])
    optimizer = optimizer_class(model.parameters(), lr=1.0, weight_decay=0.01)
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda k: run.learning_rate(k + 1))
    averaged = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(0.9))
    for _ in range(40):
        optimizer.zero_grad()
        run.loss(model[0], run.draw(8)).mean(0).sum().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        scheduler.step()
        averaged.update_parameters(model)
        yield model[0], averaged.module[0]


def adam(run):
    """Fails: Adam adds the weight decay to the gradient, which AdamW does not."""
    return adamw(run, torch.optim.Adam)
