"""Logistic regression with heavy-tailed covariates and label noise. Its limits arrive slowly.

Run:  sgd-theorems validate examples/logistic.py:scenario
"""

import numpy as np
from scipy.special import expit

import theorems


def sample(rng, n):
    """Rows of (x, y): x is bivariate Student, and one label in five is flipped."""
    x = rng.standard_normal((n, 2)) / np.sqrt(rng.chisquare(1.5, (n, 1)) / 1.5)
    return np.column_stack([x, rng.random(n) < 0.2 + 0.6 * expit(2 * x[:, 0])])


def gradient(theta, samples):
    x, y = samples[:, :2], samples[:, 2]
    return x * (expit(np.einsum("nd,nd->n", x, theta)) - y)[:, None]


problem = theorems.SampledProblem(gradient=gradient, sample=sample, dimension=2)
scenario = theorems.Scenario(
    name="logistic",
    problem=problem,
    steps=200,
    replicates=4000,
    batch={"initial": 2, "growth": 0.5},
)
