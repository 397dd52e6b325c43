"""Known linear models, disguised as sampled ones, so that every estimate has a truth."""

import numpy as np

import theorems
from theorems.model.sampled.pilot import INTERVAL

KINDS = ("pareto", "stable", "student")


def disguised(known, **given):
    """The same scenario, with a problem that shows only its gradient and its sampler."""
    A, optimum, d = known.problem.jacobian, known.problem.optimum, known.dimension
    problem = theorems.SampledProblem(
        gradient=lambda theta, samples: (theta - optimum) @ A.T + samples,
        sample=lambda rng, n: known.noise.draw_vectors(rng, 1, d, n)[0].T,
        dimension=d,
        **given,
    )
    kept = ("name", "steps", "replicates", "start", "learning_rate", "batch", "update", "average")
    return theorems.Scenario(problem=problem, **{key: getattr(known, key) for key in kept})


def random_known(rng):
    """One to three dimensions, a Jacobian that is not symmetric, and mixed or elliptical noise."""
    d, kind = int(rng.choice([1, 2, 2, 3])), str(rng.choice(KINDS))
    axes, twist = np.linalg.qr(rng.standard_normal((d, d)))[0], rng.normal(0, 0.3, (d, d))
    noise = {
        "kind": kind,
        "alpha": round(rng.uniform(1.2, 1.8), 2),
        "skew": 0 if kind == "student" or rng.random() < 0.4 else round(rng.uniform(-1, 1), 2),
        "scale": 10 ** rng.uniform(-1, 1),
        "elliptical": kind == "student" and bool(rng.random() < 0.5),
    }
    columns = d + int(rng.integers(2))
    noise["mixing"] = np.eye(d, columns) + rng.normal(0, 0.5, (d, columns))
    return theorems.Scenario(
        problem={
            "kind": "linear",
            "jacobian": axes * rng.uniform(0.7, 2, d) @ axes.T + twist - twist.T,
            "minimizer": rng.normal(0, 1, d),
        },
        noise=noise,
        steps=int(rng.integers(200, 600)),
        learning_rate={"initial": rng.uniform(0.3, 0.6), "decay": rng.uniform(0.5, 0.7)},
        batch={"growth": float(rng.choice([0, 0, 0.2]))},
    )


def covered(known, scenario):
    """For each kind of stated interval, whether those of this scenario hold the truth."""
    pilot, noise = scenario.problem.pilot, known.linearisation.noise
    low, high = pilot.tail.interval(INTERVAL)
    radii = INTERVAL * pilot.standard_error(lambda each: each.root)
    found = {
        "tail index": [low <= noise.alpha <= high],
        "minimizer": list(np.abs(pilot.estimate.root - known.problem.optimum) <= radii),
        "limit's scale": [],
    }
    for theorem in (theorems.iterate_limit.THEOREM, theorems.average_limit.THEOREM):
        limit = theorem.limit(scenario)
        for u in limit.directions:
            low, high = limit.pilot_error(u).scale_interval
            found["limit's scale"].append(low <= theorem.limit_law(known, u).scale <= high)
    return found
