"""How often `tail_index` and `tail` are right, at n = 10,000 unless stated.

Usage: python benchmarks/tail_accuracy.py [PART ...]
The parts are index, conclusions, order, gradients, imitations and slow.
`index` needs tailestim.
"""

import logging
import sys
import warnings
from collections import Counter

import numpy as np
from common import fresh_seeds, header, row
from scipy import signal, stats

import theorems
from theorems.tails.order import departures

N = 10_000
STEP = np.arange(1.0, N + 1)


def pareto(alpha):
    return lambda rng: 1 + rng.pareto(alpha, N)


def student(freedom, shape=N):
    return lambda rng: rng.standard_t(freedom, shape)


def stable(alpha, shape=N):
    return lambda rng: stats.levy_stable(alpha, 0).rvs(shape, random_state=rng)


def gaussian(rng):
    return rng.standard_normal(N)


def then(draw, change):
    return lambda rng: change(draw(rng))


WITH_AN_INDEX = {
    "Pareto 1.5": (pareto(1.5), 1.5),
    **{f"Student {alpha}": (student(alpha), alpha) for alpha in (1.2, 1.5, 1.8, 3, 4)},
    **{f"stable {alpha}": (stable(alpha), alpha) for alpha in (1.2, 1.5, 1.8)},
}
DISTORTED = {
    "Pareto 1.5, floored": (then(pareto(1.5), np.floor), 1.5),
    "Student 1.5, rounded": (then(student(1.5), np.round), 1.5),
    "Pareto 2.5, less 1": (then(pareto(2.5), lambda x: x - 1), 2.5),
    "Pareto 1.5, plus 100": (then(pareto(1.5), lambda x: x + 100), 1.5),
    "Student 3, plus 4": (then(student(3), lambda x: x + 4), 3),
}

# For each case, the conclusions that are true of it. "cannot tell" is never wrong.
STABLE, FINITE = {"stable", "heavy-tailed"}, {"finite variance"}
NOT_STABLE = {"heavy-tailed, not stable", "heavy-tailed"}
INDEPENDENT = {
    **{f"stable {alpha}": (stable(alpha), STABLE) for alpha in (1.2, 1.5, 1.8)},
    "Pareto 1.5": (pareto(1.5), NOT_STABLE),
    **{f"Student {alpha}": (student(alpha), NOT_STABLE) for alpha in (1.2, 1.5)},
    **{f"Student {alpha}": (student(alpha), FINITE) for alpha in (3, 4)},
    "Gaussian": (gaussian, FINITE),
    "lognormal": (then(gaussian, np.exp), FINITE),
    "Pareto 1.5, floored": (then(pareto(1.5), np.floor), NOT_STABLE),
    "Pareto 2.5, less 1": (then(pareto(2.5), lambda x: x - 1), FINITE),
    "Gaussian + stable 1.5 / 20": (lambda rng: gaussian(rng) + stable(1.5)(rng) / 20, NOT_STABLE),
    "Pareto 1.5, clipped at 100": (then(pareto(1.5), lambda x: np.minimum(x, 100)), set()),
    "Pareto 1.5, dropped above 100": (then(pareto(1.5), lambda x: x[x < 100]), set()),
    "norm of 100 Student 3": (
        then(student(3, (N, 100)), lambda x: np.linalg.norm(x, axis=1)),
        FINITE,
    ),
}
ORDERED = {
    "8/√i + Gaussian / 50": (then(gaussian, lambda x: 8 / STEP**0.5 + x / 50), FINITE),
    "8/√i + stable 1.5 / 50": (then(stable(1.5), lambda x: 8 / STEP**0.5 + x / 50), STABLE),
    "Gaussian with sd i^−0.6": (then(gaussian, lambda x: x * STEP**-0.6), FINITE),
    "Gaussian after 10 large values": (
        then(gaussian, lambda x: x + 200 * (STEP <= 10) / STEP),
        FINITE,
    ),
    "AR(0.99) of stable 1.5": (
        then(stable(1.5), lambda x: signal.lfilter([1], [1, -0.99], x)),
        STABLE,
    ),
    "means of 50 stable 1.5": (
        then(stable(1.5), lambda x: np.convolve(x, np.ones(50) / 50)),
        STABLE,
    ),
}
MATRICES = {
    "30 Gaussian, scales 1 to 1,000": (
        lambda rng: rng.normal(0, np.geomspace(1, 1e3, 30), (N, 30)),
        FINITE,
    ),
    "30 Student 3": (student(3, (N, 30)), FINITE),
    "30 Student 1.5": (student(1.5, (N, 30)), STABLE),
    "5 stable 1.8": (stable(1.8, (N, 5)), STABLE),
    "30 Gaussian times one Student 1.5": (
        lambda rng: rng.normal(size=(N, 30)) * student(1.5, (N, 1))(rng),
        STABLE,
    ),
}


def spiked(*sds, shares):
    return lambda rng: gaussian(rng) * rng.choice(sds, N, p=shares)


def separable(rng):
    inputs = rng.normal(size=(N, 10)) + 3 * np.eye(10)[0]
    return -inputs / (1 + np.exp(3 * inputs[:, :1]))


def beside_gaussians(draw):
    return lambda rng: np.c_[rng.normal(size=(N, 20)), draw(rng)]


IMITATIONS = {
    "Gaussian, sd 8 at every 50th step": (
        then(gaussian, lambda x: x * np.where(STEP % 50, 1, 8)),
        FINITE,
    ),
    "Gaussian, 1% with sd 10": (spiked(1, 10, shares=[0.99, 0.01]), FINITE),
    "Gaussian, 9% with sd 4 and 1% with sd 16": (
        spiked(1, 4, 16, shares=[0.9, 0.09, 0.01]),
        FINITE,
    ),
    "Gaussian, 2% plus an exponential of mean 10": (
        lambda rng: gaussian(rng) + (rng.random(N) < 0.02) * rng.exponential(10, N),
        FINITE,
    ),
    "lognormal, σ = 1.5": (lambda rng: rng.lognormal(0, 1.5, N), FINITE),
    "lognormal, σ = 2, plus 3": (lambda rng: rng.lognormal(0, 2, N) + 3, FINITE),
    "Gaussian × lognormal, σ = 2": (lambda rng: gaussian(rng) * rng.lognormal(0, 2, N), FINITE),
    "softplus of N(−10, 2.5²)": (lambda rng: np.logaddexp(0, rng.normal(-10, 2.5, N)), FINITE),
    "matrix: logistic gradients, separable data": (separable, FINITE),
    "half exponential of mean 30, half −Pareto 1.5": (
        lambda rng: np.where(rng.random(N) < 0.5, rng.exponential(30, N), -pareto(1.5)(rng)),
        NOT_STABLE,
    ),
    "matrix: 20 Gaussian, and stable 1.8 / 50": (
        beside_gaussians(then(stable(1.8), lambda x: x / 50)),
        STABLE,
    ),
    "matrix: 20 Gaussian, and Student 1.5 / 100, rotated": (
        lambda rng: (
            beside_gaussians(student(1.5))(rng)
            * np.r_[np.ones(20), 0.01]
            @ stats.ortho_group.rvs(21, random_state=rng)
        ),
        STABLE,
    ),
    **{
        name: INDEPENDENT[name]
        for name in ("stable 1.5", "stable 1.8", "Pareto 1.5", "Student 1.5")
    },
}
# Laws of index 1.5 that approach their power law slowly, or differ little from another.
SLOW = {
    "Pareto 1.5, plus 0.05": lambda rng, n: 1.05 + rng.pareto(1.5, n),
    "Pareto 1.5, plus 0.2": lambda rng, n: 1.2 + rng.pareto(1.5, n),
    "(Pareto 3, less 1) squared": lambda rng, n: rng.pareto(3, n) ** 2,
    "product of two Pareto 1.5": lambda rng, n: (1 + rng.pareto(1.5, (2, n))).prod(axis=0),
}


def samples(draw, seeds):
    return (draw(np.random.default_rng(seed)) for seed in seeds)


def rmse(estimates, alpha):
    return np.sqrt(np.mean((np.array(estimates) - alpha) ** 2))


def index():
    from tailestim import HillEstimator

    def peer(x):
        estimator = HillEstimator(base_seed=0)
        estimator.fit(np.abs(x))
        return 1 / estimator.get_result().xi_star_

    warnings.simplefilter("ignore")
    logging.disable()
    seeds = fresh_seeds(1000)
    header("law", "RMSE", "tailestim's", "coverage", "median width", "mean width")
    for name, (draw, alpha) in (WITH_AN_INDEX | DISTORTED).items():
        ours = [theorems.tail_index(x) for x in samples(draw, seeds)]
        errors = [rmse([each.alpha for each in ours[:60]], alpha), ""]
        if name in WITH_AN_INDEX:
            errors[1] = rmse(list(map(peer, samples(draw, seeds[:60]))), alpha)
        low, high = np.transpose([each.interval for each in ours])
        covered = np.mean((low <= alpha) & (alpha <= high))
        row(name, *errors, covered, np.median(high - low), np.mean(high - low))


def tally(cases, n=None):
    seeds = fresh_seeds(100)
    header("values", "right", 'only "heavy-tailed"', "cannot tell", "wrong", "order flagged")
    for name, (draw, true) in cases.items():
        found, flagged = Counter(), Counter()
        for seed in seeds:
            rng = np.random.default_rng(seed)
            analysis = theorems.analyse_tail(draw(rng)[:n], rng=rng)
            found[str(analysis.conclusion)] += 1
            flagged.update(str(each.pattern) for each in analysis.order.departures)
        partly = found.pop("heavy-tailed", 0) if "heavy-tailed" in true else 0
        right = sum(found.pop(each, 0) for each in true)
        row(name, right, partly, found.pop("cannot tell", 0), dict(found) or 0, dict(flagged) or 0)


def slow():
    seeds, sizes = fresh_seeds(100), (2000, 100_000)
    header("law", *(f"coverage at n = {n:,}" for n in sizes))
    for name, draw in SLOW.items():
        intervals = [
            [theorems.tail_index(draw(np.random.default_rng(seed), n)).interval for n in sizes]
            for seed in seeds
        ]
        low, high = np.transpose(intervals)
        row(name, *np.mean((low <= 1.5) & (high >= 1.5), axis=1))


def order():
    tally(ORDERED)
    seeds = fresh_seeds(2000)
    header("independent values", "flagged at n = 100", "at 1,000", "at 10,000")
    for name in ("Gaussian", "Student 1.2", "Pareto 1.5, floored"):
        flags = [
            [bool(departures(x[:n])) for n in (100, 1000, N)]
            for x in samples(INDEPENDENT[name][0], seeds)
        ]
        row(name, *np.mean(flags, axis=0))


if __name__ == "__main__":
    parts = {
        "index": index,
        "conclusions": lambda: tally(INDEPENDENT),
        "order": order,
        "gradients": lambda: tally(MATRICES),
        "imitations": lambda: tally(IMITATIONS, 1000),
        "slow": slow,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
