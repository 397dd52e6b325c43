"""An update of your own: Lion (Chen et al., arXiv:2302.06675).

One NumPy step says what the optimiser should do. The gate then holds real code to it, here a
float32 version, and scenarios can simulate it with `update={"kind": "lion"}`.

Run:  python examples/lion.py
"""

from typing import ClassVar

import numpy as np

import theorems


class Lion(theorems.Update):
    kind: ClassVar[str] = "lion"

    betas: tuple[float, float] = (0.9, 0.99)
    weight_decay: float = 0.0

    def init(self, theta):
        return (np.zeros_like(theta),)

    def step(self, theta, gradient, state, rate, i):
        """Returns the move of θ and the new state. Each row is a separate replicate."""
        (beta1, beta2), (m,) = self.betas, state
        direction = np.sign(beta1 * m + (1 - beta1) * gradient)
        move = -rate * (direction + self.weight_decay * theta)
        return move, (beta2 * m + (1 - beta2) * gradient,)


recipe = theorems.Recipe(update=Lion(weight_decay=0.1), learning_rate=1e-3, batch=8, steps=50)


def lion(run):
    theta = run.start.astype(np.float32)
    m = np.zeros_like(theta)
    for _ in range(run.steps):
        g = run.gradient(theta, run.draw(8)).mean(axis=0).astype(np.float32)
        theta *= 1 - 1e-3 * 0.1
        theta -= 1e-3 * np.sign(0.9 * m + 0.1 * g)
        m += 0.01 * (g - m)
        yield theta


if __name__ == "__main__":
    print(theorems.gate(lion, recipe=recipe))
