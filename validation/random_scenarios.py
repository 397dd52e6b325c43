"""Random valid scenarios, which reach the corners that users might."""

import numpy as np

from theorems import InputError, Scenario
from theorems.checks.theorem import require_runnable
from theorems.model.feasibility import draws_needed


def random_scenario(seed, most_draws=3e7):
    rng = np.random.default_rng(seed)
    while True:
        try:
            scenario = _with_recipe(rng, _propose(rng).replace(name=f"random-{seed}"))
            require_runnable(scenario)
        except InputError:
            continue
        if draws_needed(scenario) <= most_draws:
            return scenario


def _with_recipe(rng, scenario):
    """Half stay plain. The others change one or two parts of the recipe."""
    n, beta = scenario.steps, rng.uniform(0, 0.95)
    rate = scenario.learning_rate.initial * (1 - beta)
    changes = [
        {
            "update": {"momentum": beta, "dampening": rng.choice([0, 0.5])},
            "learning_rate": {"initial": rate},
        },
        {"update": {"momentum": beta, "nesterov": True}, "learning_rate": {"initial": rate}},
        {"update": {"kind": "keras-sgd", "momentum": beta}, "learning_rate": {"initial": rate}},
        {"update": {"weight_decay": rng.uniform(0, 0.3)}},
        {"average": {"start": int(rng.integers(n + 2))}},
        {"average": {"decay": rng.uniform(0.5, 0.999), "start": int(rng.integers(3))}},
        {"learning_rate": {"offset": 10 ** rng.uniform(0, 3)}},
        {"learning_rate": lambda i: rate * min(1, (i - 1) / 9) * (1 + np.cos(np.pi * i / n))},
        {"batch": rng.integers(1, 9, n)},
    ]
    for index in rng.choice(len(changes), rng.choice([0, 0, 1, 2]), replace=False):
        scenario = scenario.replace(**changes[index])
    return scenario


def _propose(rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    d = pick(1, 1, 2, 3, 5, 10)
    eigenvalues = pick(np.ones(d), np.exp(rng.uniform(-2, 1.5, d)), np.exp(rng.uniform(-1, 1, d)))
    rotation = pick(np.eye(d), np.linalg.qr(rng.normal(size=(d, d)))[0])
    hessian = rotation * eigenvalues @ rotation.T
    problem = {"kind": pick("quadratic", "quadratic", "curved", "regression")}
    problem |= {"hessian": (hessian + hessian.T) / 2, "minimizer": pick(0, 10) * rng.normal(size=d)}
    if problem["kind"] == "curved":
        problem["curvature"] = pick(0, rng.uniform(0, 4), rng.uniform(0, 4))
    noise = {"kind": pick("pareto", "stable", "student", "log-pareto", "gaussian")}
    noise["scale"] = pick(1, 10 ** rng.uniform(-3, 3))
    if noise["kind"] != "gaussian":
        noise["alpha"] = pick(1.05, 1.95, *rng.uniform(1.05, 1.95, 3))
    if noise["kind"] not in ("gaussian", "student"):
        noise["skew"] = pick(0, 1, -1, rng.uniform(-1, 1))
    # γ_1·λ of 1 makes a factor zero, and above 1 makes it negative.
    pull = pick(1, 2, rng.uniform(1, 3), rng.uniform(0.01, 1), rng.uniform(0.01, 1))
    return Scenario(
        steps=pick(1, 2, 3, 7, 20, 60, 200, 1000),
        replicates=pick(100, 1000, 4000, 10_000),
        start=problem["minimizer"] + pick(0, 1, 100) * rng.normal(size=d),
        problem=problem,
        noise=noise,
        learning_rate={
            "initial": pull / eigenvalues.max(),
            "decay": pick(0, 1, *rng.uniform(size=3)),
        },
        batch={
            "initial": pick(1, 1, 0.3, 2.5, 16),
            "growth": pick(0, 0, 1, *rng.uniform(0, 1.5, 2)),
        },
    )
