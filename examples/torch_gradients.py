"""Per-sample gradients of a small network, collected with torch.func, and their tail.

Run `python examples/torch_gradients.py`. It saves one matrix for each of two losses, which
`sgd-theorems tail squared.npy --out squared` reads. docs/gradients.md discusses the results.
"""

import numpy as np
import torch
from torch import func, nn

import theorems

LOSSES = {"squared": nn.functional.mse_loss, "huber": nn.functional.huber_loss}


def make_data(count, rng):
    """A smooth function of Gaussian inputs. The labels' noise has tail index 1.5."""
    x = rng.standard_normal((count, 6))
    y = np.sin(x[:, :1]) + x[:, 1:2] * x[:, 2:3] / 2 + 0.1 * rng.standard_t(1.5, (count, 1))
    return torch.tensor(x, dtype=torch.float32), torch.tensor(y, dtype=torch.float32)


def train(rng, steps=1000):
    torch.manual_seed(int(rng.integers(2**31)))
    model = nn.Sequential(nn.Linear(6, 12), nn.Tanh(), nn.Linear(12, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
    for _ in range(steps):
        x, y = make_data(64, rng)
        optimizer.zero_grad()
        LOSSES["huber"](model(x), y).backward()
        optimizer.step()
    return model


def per_sample_gradients(model, loss, x, y):
    """One row for each sample and one column for each parameter, at the present parameters."""
    parameters = {name: value.detach() for name, value in model.named_parameters()}

    def sample_loss(parameters, x, y):
        return loss(func.functional_call(model, parameters, (x[None],)), y[None])

    gradients = func.vmap(func.grad(sample_loss), in_dims=(None, 0, 0))(parameters, x, y)
    return torch.cat([each.flatten(1) for each in gradients.values()], dim=1).numpy()


def curvatures(model, loss, x, y):
    """The eigenvalues of the mean loss's Hessian. The theorems need them all to be positive."""
    parameters = dict(model.named_parameters())

    def mean_loss(flat):
        pieces = flat.split([each.numel() for each in parameters.values()])
        shaped = {
            n: piece.view_as(p) for (n, p), piece in zip(parameters.items(), pieces, strict=True)
        }
        return loss(func.functional_call(model, shaped, (x,)), y)

    flat = nn.utils.parameters_to_vector(parameters.values()).detach()
    return torch.linalg.eigvalsh(func.jacrev(func.grad(mean_loss))(flat)).numpy()


def main(seed=0):
    rng = np.random.default_rng(seed)
    model, (x, y) = train(rng), make_data(40_000, rng)
    for name, loss in LOSSES.items():
        gradients = per_sample_gradients(model, loss, x, y)
        np.save(f"{name}.npy", gradients)
        print(f"With the {name} loss:\n{theorems.analyse_tail(gradients, rng=seed)}")
        values = curvatures(model, loss, x, y)
        print(
            f"The Hessian's {values.size} eigenvalues run from {values[0]:.2g} to "
            f"{values[-1]:.2g}, and {np.sum(values < 0)} are negative.\n"
        )


if __name__ == "__main__":
    main()
