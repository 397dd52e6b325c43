"""Least squares with heavy-tailed covariates and errors.

Run:  sgd-theorems validate examples/least_squares.py:scenario
"""

import numpy as np

import theorems

TRUTH = np.array([1.0, -1.0])


def sample(rng, n):
    """Rows of (x, y). The covariates need a variance, or there would be no Hessian."""
    x = rng.standard_t(4, (n, 2)) / np.sqrt(2)
    return np.column_stack([x, x @ TRUTH + rng.standard_t(1.5, n)])


def gradient(theta, samples):
    x, y = samples[:, :2], samples[:, 2]
    return x * (np.einsum("nd,nd->n", x, theta) - y)[:, None]


problem = theorems.SampledProblem(gradient=gradient, sample=sample, dimension=2)
scenario = theorems.Scenario(name="least-squares", problem=problem, steps=500)
