"""Refuses a user's problem or noise law whose parts contradict each other.

The probes are drawn from a fixed seed, so that a class is accepted always or never.
"""

import math
from functools import lru_cache
from typing import NoReturn

import numpy as np
from scipy import special

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.inference.laws import numerical_error
from theorems.inference.means import binomial_pvalues
from theorems.model.noise import Noise
from theorems.model.problem import AdditiveProblem, Problem
from theorems.model.problems import Linear
from theorems.model.text import as_text
from theorems.stable.law import tail_constant
from theorems.stable.sums import Sum, WeightedSum

_ERROR = 1e-9  # the probability that one statistical probe refuses a consistent class
_STANDARD_ERRORS = float(-special.ndtri(_ERROR / 1e4))  # shared among a matrix's entries
_DRAWS, _GRADIENT_VALUES = 400_000, 400_000
_MOST_TIED, _FAR_SHARE = 1e-3, 1e-4  # shares of the draws
_AGREEMENT = 1e-4  # relative; differences of a smooth function do far better
_DIFFERENCES = 10.0 ** -np.arange(1, 9)
_TINY = 1e-100  # an argument at which a CF shows the far tail alone
# A slowly varying factor still bends that relation, most of all near α = 1 and α = 2.
_TAIL_AGREEMENT, _TAIL_ALPHAS = 0.15, (1.05, 1.95)


@lru_cache(maxsize=64)
def require_consistent(problem: Problem, noise: Noise) -> None:
    rng = np.random.default_rng(0)
    if not noise.is_built_in:
        _check_noise(noise, rng)
    if not problem.is_built_in:
        _check_root(problem, noise, rng)
        _check_derivatives(problem.replace(minimizer=None), noise.replace(scale=1), rng)
        _check_gradient_noise(problem, noise, rng)


def _refuse(part: object, mismatch: str) -> NoReturn:
    raise InputError(f"{type(part).__name__} contradicts itself: {mismatch}")


def _distance(draws: Floats, total: Sum) -> float:
    """The KS distance, or 0 if chance explains it (Massart's inequality)."""
    gaps = total.law.cdf(np.sort(draws)) - (np.arange(draws.size) + 0.5) / draws.size
    radius = math.sqrt(math.log(2 / _ERROR) / (2 * draws.size)) + numerical_error(total.law)
    distance = float(np.abs(gaps).max())
    return (
        0.0
        if distance <= radius or not np.ptp(draws) + np.ptp(total.law.ppf([0.1, 0.9]))
        else distance
    )


def _check_noise(noise: Noise, rng: np.random.Generator) -> None:
    t = np.geomspace(1e-6, 3, 20)
    if noise.stable_law and not np.allclose(noise.log_cf(t), noise.stable_law.log_cf(t), atol=0):
        _refuse(noise, "`log_cf` is not that of its `stable_law`")
    if _TAIL_ALPHAS[0] <= noise.alpha <= _TAIL_ALPHAS[1]:
        log_cf = complex(noise.log_cf(np.array([_TINY]))[0])
        tail = math.exp(noise.log_tail(np.array([-math.log(_TINY)]))[0])
        ratio = -log_cf.real / tail_constant(noise.alpha) / tail
        if not abs(ratio - 1) <= _TAIL_AGREEMENT:
            _refuse(
                noise, f"far out, the tail that `log_cf` implies is {ratio:.3g} times `log_tail`"
            )
        skew = -log_cf.imag / log_cf.real / math.tan(math.pi * noise.alpha / 2)
        if not abs(skew - noise.skew) <= _TAIL_AGREEMENT:
            _refuse(noise, f"`log_cf` implies a skew of {skew:.2f}, but `skew` is {noise.skew:g}")
    _check_sampler(noise, rng)


def _check_sampler(noise: Noise, rng: np.random.Generator) -> None:
    sampler = f"its sampler `{'sample' if type(noise).draw is Noise.draw else 'draw'}`"
    shape = (_DRAWS // 100, 4, 25)
    draws = noise.draw(rng, shape)
    if np.shape(draws) != shape or not np.isfinite(draws).all():
        _refuse(noise, f"{sampler} must return finite numbers, in the shape that it is given")
    same, again, other = (noise.draw(np.random.default_rng(k), (100,)) for k in (1, 1, 2))
    if not np.array_equal(same, again) or np.array_equal(same, other):
        _refuse(noise, f"{sampler} must draw from the `rng` that it is given, and from no other")
    signs = draws > np.median(draws)
    if np.unique(draws, return_counts=True)[1].max() > _MOST_TIED * _DRAWS:
        _refuse(noise, f"{sampler} repeats values, but draws must be independent and continuous")
    for axis in range(len(shape)):
        changes = np.diff(signs, axis=axis)
        if binomial_pvalues(changes.sum(), changes.size, 0.5) < _ERROR:
            _refuse(noise, f"{sampler} gives neighbouring draws that are not independent")
    total = WeightedSum(noise, np.array([noise.scale]), np.ones(1))
    if distance := _distance(draws.ravel(), total):
        _refuse(
            noise,
            f"{sampler} does not have the noise law of `log_cf`: "
            f"they are a KS distance of {distance:.2g} apart",
        )
    low, high = total.law.ppf([_FAR_SHARE, 1 - _FAR_SHARE])
    far, error = np.count_nonzero((draws < low) | (draws > high)), 2 * numerical_error(total.law)
    nearest = np.clip(far / _DRAWS, 2 * _FAR_SHARE - error, 2 * _FAR_SHARE + error)
    if binomial_pvalues(far, _DRAWS, nearest) < _ERROR:
        expected = 2 * _FAR_SHARE * _DRAWS
        _refuse(
            noise, f"{sampler} puts {far} draws in the far tails, where `log_cf` has {expected:.0f}"
        )


def _check_root(problem: Problem, noise: Noise, rng: np.random.Generator) -> None:
    samples = problem.draw(noise.replace(scale=min(noise.scale, 1)), rng, 100, 1)
    at_optimum = problem.gradient(problem.optimum[None], samples)
    stated = problem.gradient_noise(samples)
    if not np.allclose(at_optimum, stated, rtol=1e-9, atol=1e-9 * np.median(np.abs(stated))):
        offset = np.median(at_optimum - stated, axis=(0, 1))
        _refuse(
            problem,
            f"its `drift`, the mean gradient, is {as_text(offset)} at the minimizer, not zero",
        )


def _mean(values: Floats) -> tuple[Floats, Floats]:
    """The mean over the samples, and how far chance could have moved it."""
    return values.mean(axis=0), _STANDARD_ERRORS * values.std(axis=0) / math.sqrt(len(values))


def _check_derivatives(problem: Problem, noise: Noise, rng: np.random.Generator) -> None:
    d, A, optimum = problem.dimension, problem.jacobian, problem.optimum
    if A.shape != (d, d) or not np.linalg.eigvals(A).real.min() > 0:
        _refuse(problem, f"`jacobian` must be {d}×{d}, with eigenvalues of positive real part")
    additive = isinstance(problem, AdditiveProblem)
    samples = problem.draw(noise, rng, 2 if additive else _GRADIENT_VALUES // d**2 + 100, 1)

    def changes(errors: Floats, origins: Floats) -> Floats:
        shared = np.repeat(samples, len(errors), axis=1)
        return problem.gradient(optimum + errors, shared) - problem.gradient(
            optimum + origins, shared
        )

    misses = []
    for h in _DIFFERENCES:
        slopes, chance = _mean(changes(h * np.eye(d), -h * np.eye(d)) / (2 * h))
        misses.append((float((np.abs(slopes.T - A) - chance.T).max()), slopes.T))
    miss = min(each for each, _ in misses)
    if not miss <= _AGREEMENT * np.abs(A).max():
        _refuse(
            problem,
            f"`jacobian` is {as_text(A)}, but the derivative of its `drift` at the minimizer is "
            f"{as_text(misses[len(misses) // 2][1])}",
        )

    errors = rng.standard_normal((60, d)) * np.geomspace(1e-2, 1e3, 60)[:, None]
    moved, sizes = changes(errors, 0 * errors), np.linalg.norm(errors, axis=1, keepdims=True)
    slack = _AGREEMENT * np.abs(A).max()
    bend, chance = _mean((moved - errors @ A.T) / sizes)
    if problem.linear_drift and np.any(np.abs(bend) > chance + slack):
        _refuse(problem, "it sets `linear_drift`, but its mean gradient is not linear")
    if problem.has_exact_law and np.any(np.abs(bend) + chance > slack):
        _refuse(problem, "it sets `has_exact_law`, but its gradient is not jacobian·e + noise")
    if problem.has_contraction and not problem.linear_drift:
        secants, chance = _mean((moved * errors / sizes**2).sum(axis=-1))
        low, high = problem.curvature_range
        if np.any(secants + chance < low - slack) or np.any(secants - chance > high + slack):
            _refuse(
                problem,
                f"`curvature_range` is {low:.4g} to {high:.4g}, but the slopes of its `drift` "
                f"run from {secants.min():.4g} to {secants.max():.4g}",
            )
    _check_twins(problem, errors[::6] / 100, np.repeat(samples[:2], 10, axis=1), rng)


def _check_twins(
    problem: Problem, errors: Floats, samples: Floats, rng: np.random.Generator
) -> None:
    """The kernel and the loss each state the gradient a second time."""
    theta = problem.optimum + errors
    gradients = problem.gradient(theta, samples)
    slack = _AGREEMENT * np.abs(gradients).max()
    if problem.kernel:
        (kernel, parameters), total = problem.kernel, np.zeros(errors.T.shape)
        kernel(errors.T.copy(), samples.transpose(0, 2, 1).copy(), parameters, total)
        if not np.abs(total.T - gradients.sum(axis=0)).max() <= slack:
            _refuse(
                problem, "`kernel` does not add up its `gradient`; correct it, or set it to None"
            )
    if type(problem).loss not in (Problem.loss, Linear.loss):
        h, along = _DIFFERENCES[4], rng.standard_normal(problem.dimension)
        ahead, behind = (problem.loss(theta + sign * h * along, samples) for sign in (1, -1))
        if not np.abs((ahead - behind) / (2 * h) - gradients @ along).max() <= slack * len(along):
            _refuse(problem, "the derivative of its `loss` is not its `gradient`")


def _check_gradient_noise(problem: Problem, noise: Noise, rng: np.random.Generator) -> None:
    d, law = problem.dimension, problem.linearise(noise).noise
    gradients = problem.gradient_noise(problem.draw(noise, rng, _DRAWS // d, 1))[:, 0]
    for v in (np.eye(d)[0], np.ones(d), rng.standard_normal(d))[: min(d + d // 2, 3)]:
        if distance := _distance(gradients @ v, law.weighted_sum(v[None], np.ones(1), 0)):
            _refuse(
                problem,
                "the gradients at the minimizer of what `draw` returns do not have the stated "
                f"noise law: they are a KS distance of {distance:.2g} apart along {as_text(v)}",
            )
