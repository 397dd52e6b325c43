"""scikit-learn's SGDRegressor.

Run:  sgd-theorems gate examples/sklearn_sgd.py:sgd --replicates 300

With the single feature x = √A and the target y = x·θ* − ξ/x, its gradient x·(x·θ − y) is that of
the one-dimensional quadratic problem.
"""

import numpy as np
from sklearn.linear_model import SGDRegressor

import theorems

LIMITS = theorems.Capabilities(
    problems=["quadratic"],
    max_dimension=1,
    max_batch=1,
    max_gradient=1e12,  # it clips there by design
    last_step_only=True,
)


@LIMITS
def sgd(run, penalty=None):
    schedule, problem = run.scenario.learning_rate, run.scenario.problem
    x = np.full((run.steps, 1), problem.hessian[0][0] ** 0.5)
    targets = x * problem.optimum - run.draw(run.steps)[:, :, 0] / x
    model = SGDRegressor(
        penalty=penalty,
        eta0=schedule.initial,
        power_t=schedule.decay,
        fit_intercept=False,
        shuffle=False,
        max_iter=1,
        tol=None,
    )
    starts = zip(targets.T, run.start, strict=True)
    yield np.array([model.fit(x, y, coef_init=start).coef_ for y, start in starts])


@LIMITS
def with_the_default_penalty(run):
    """Fails: the default is weight decay of 1e-4."""
    return sgd(run, penalty="l2")
