"""torch.optim.SGD in float32, with a scheduler, autograd and AveragedModel.

Run:  sgd-theorems gate examples/torch_sgd.py:sgd
"""

import torch


def sgd(run):
    model = torch.nn.ParameterList([torch.tensor(run.start, dtype=torch.float32)])
    optimizer = torch.optim.SGD(model.parameters(), lr=1.0)
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda k: run.learning_rate(k + 1))
    averaged = torch.optim.swa_utils.AveragedModel(model)
    for i in range(1, run.steps + 1):
        optimizer.zero_grad()
        # The mean is over the batch. The replicates are separate problems, so they are summed.
        run.loss(model[0], run.draw(run.batch_size(i))).mean(0).sum().backward()
        optimizer.step()
        scheduler.step()
        averaged.update_parameters(model)
        yield model[0], averaged.module[0]


def asgd(run):
    """Fails: ASGD applies a new `lr` one step late, and leaves θ_1 out of its average."""
    theta = torch.tensor(run.start, requires_grad=True)
    optimizer = torch.optim.ASGD([theta], lr=1.0, lambd=0, t0=0)
    for i in range(1, run.steps + 1):
        optimizer.param_groups[0]["lr"] = run.learning_rate(i)
        optimizer.zero_grad()
        run.loss(theta, run.draw(run.batch_size(i))).mean(0).sum().backward()
        optimizer.step()
        yield theta, optimizer.state[theta]["ax"]
