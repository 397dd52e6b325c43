"""The same recursion in NumPy, jitted JAX and batched torch, in float64."""

import math
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import torch

jax.config.update("jax_enable_x64", True)
np.seterr(over="ignore")  # a logistic's exponential, far out
torch.set_num_threads(1)
torch.set_default_dtype(torch.float64)


def noise(xp, random, law, shape):
    """Symmetric noise, by the fastest formula that the library allows."""
    alpha = law.alpha
    if law.kind == "gaussian":
        return random.normal(shape)
    if law.kind == "stable":  # Chambers, Mallows and Stuck
        angle, wait = math.pi * (random.uniform(shape) - 0.5), -xp.log(1 - random.uniform(shape))
        bend = xp.log(xp.cos((1 - alpha) * angle) / wait) * (1 - alpha) - xp.log(xp.cos(angle))
        return xp.sin(alpha * angle) * xp.exp(bend / alpha)
    if law.kind == "student":  # Bailey
        radius = xp.sqrt(alpha * (xp.exp(-2 / alpha * xp.log(1 - random.uniform(shape))) - 1))
        return radius * xp.cos(2 * math.pi * random.uniform(shape))
    signed = 2 * random.uniform(shape) - 1
    size = xp.abs(signed) * (random.uniform(shape) if law.kind == "log-pareto" else 1)
    return xp.copysign(xp.exp(xp.log(size) / -alpha), signed)


def stepper(xp, scenario):
    problem, batch = scenario.problem, int(scenario.batch.initial)
    shape = (batch, scenario.replicates, scenario.dimension)
    hessian = xp.asarray(np.array(problem.hessian).T.copy())
    factor = xp.asarray(np.linalg.cholesky(problem.hessian).T.copy())
    mixing = xp.asarray(scenario.noise.mixing_matrix(scenario.dimension).T.copy())
    momentum = scenario.update.momentum

    def gradient(random, theta):
        if problem.kind == "regression":
            x = random.normal(shape) @ factor
            residual = (x * theta).sum(-1) - noise(xp, random, scenario.noise, shape[:2])
            return (x * residual[..., None]).mean(0)
        sources = noise(xp, random, scenario.noise, shape).mean(0)
        mean = theta @ hessian + (sources if scenario.noise.mixing is None else sources @ mixing)
        if problem.kind == "curved":
            mean += problem.curvature * (1 / (1 + xp.exp(-1 - theta)) - 1 / (1 + math.exp(-1)))
        return mean

    def step(random, theta, buffer, rate):
        buffer = (
            momentum * buffer + gradient(random, theta) if momentum else gradient(random, theta)
        )
        return theta - rate * buffer, buffer

    return step


def rates(scenario):
    return scenario.learning_rate.at(np.arange(1, scenario.steps + 1))


def looped(xp, random, scenario):
    step = stepper(xp, scenario)

    def run():
        theta = xp.zeros((scenario.replicates, scenario.dimension))
        total, buffer = xp.zeros_like(theta), 0
        for rate in rates(scenario).tolist():
            theta, buffer = step(random, theta, buffer, rate)
            total += theta
        return theta, total

    return run


def with_numpy(scenario):
    rng = np.random.Generator(np.random.SFC64(0))
    random = SimpleNamespace(uniform=rng.random, normal=rng.standard_normal)
    return looped(np, random, scenario)


def with_torch(scenario):
    return looped(torch, SimpleNamespace(uniform=torch.rand, normal=torch.randn), scenario)


def with_jax(scenario):
    step = stepper(jnp, scenario)

    def body(state, inputs):
        keys = iter(jax.random.split(inputs[0], 3))
        random = SimpleNamespace(
            uniform=lambda shape: jax.random.uniform(next(keys), shape),
            normal=lambda shape: jax.random.normal(next(keys), shape),
        )
        theta, buffer = step(random, state[0], state[2], inputs[1])
        return (theta, state[1] + theta, buffer if scenario.update.momentum else state[2]), None

    def scan(key):
        zeros = jnp.zeros((scenario.replicates, scenario.dimension))
        inputs = jax.random.split(key, scenario.steps), rates(scenario)
        return jax.lax.scan(body, (zeros, zeros, zeros), inputs)[0]

    key = jax.random.key(0)
    ready = jax.jit(scan).lower(key).compile()  # compilation is not timed
    return lambda: jax.block_until_ready(ready(key))
