"""optax.sgd in float32, with its own schedule.

Run:  sgd-theorems gate examples/optax_sgd.py:sgd
"""

import jax
import jax.numpy as jnp
import optax

import theorems


@theorems.Capabilities(max_batch=4)  # JAX compiles once for each batch size, so use few
def sgd(run):
    schedule = run.scenario.learning_rate
    optimizer = optax.sgd(lambda count: schedule.initial * (count + 1.0) ** -schedule.decay)

    @jax.jit
    def step(theta, state, samples):
        gradient = jax.grad(lambda t: run.loss(t, samples).mean(0).sum())(theta)
        updates, state = optimizer.update(gradient, state)
        return optax.apply_updates(theta, updates), state

    theta = jnp.asarray(run.start)
    state = optimizer.init(theta)
    for i in range(1, run.steps + 1):
        theta, state = step(theta, state, run.draw(run.batch_size(i)))
        yield theta
