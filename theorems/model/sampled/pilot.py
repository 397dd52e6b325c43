"""Estimates θ*, A and the gradient noise, from samples that no run ever sees.

The estimate comes with variants: the same, as other pilots might have found it. The error of any
prediction is its spread over them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from theorems.arrays import Floats
from theorems.blas import one_blas_thread
from theorems.errors import InputError
from theorems.model.linearisation import Linearisation
from theorems.model.sampled.drift import DECADES, Drift, slopes
from theorems.model.sampled.functions import Functions
from theorems.model.sampled.noise import EstimatedNoise
from theorems.model.sampled.survey import Survey, survey
from theorems.model.sampled.tail import PowerTail
from theorems.model.text import as_text
from theorems.pace import paced

VARIANTS = 32
INTERVAL = float(special.stdtrit(VARIANTS, 0.975))  # standard errors, for 95%
LEAST_SIZE = 2**16
_CHUNK, _DRIFT_NUMBERS, _FEWEST_DRIFT_ROWS = 2**16, 2**15, 2**10
_SMALL_SHARE, _MIDDLE_SHARE, _JACOBIAN_SHARE = 128, 16, 8  # of the pilot's size
_NEWTON_STEPS, _SETTLED, _LOST = 8, 3, 40  # and the standard errors of a mean that is so
_CLEAR = 3  # standard errors between an estimate and a value that it must not have
_AGREES = 3  # and at most between a given tail index and the fitted one, for the fit to take it
_CONVERGING = 0.5  # Kantorovich's bound on the relative change in A over one of Newton's steps
# A curvature has one tail, so the errors of its body and of that tail add up, though the variants
# draw them apart. This is the most that two errors gain by that.
_ONE_SIDED = 2**0.5
_ALPHAS = (1.001, 1.999)
_RANGE = 4  # of the variants, in standard errors
_ROUNDING, _UNDERFLOW = 1e-9, 1e-100
_NEAR_ONE = 1.1  # a tail index at which a sample's mean is too wild to have a root
_SHORTER = 0.1 ** np.arange(8)  # times a step, to see whether a bend is a kink
_NO_ROOT = "found no root of the mean gradient; if it has one, give it as `minimizer`"


class Variant(NamedTuple):
    minimizer: Floats
    linearisation: Linearisation
    root: Floats  # where the mean gradient seems to vanish, whether or not a minimizer was given

    @property
    def noise(self) -> EstimatedNoise:
        assert isinstance(self.linearisation.noise, EstimatedNoise)
        return self.linearisation.noise


@dataclass(frozen=True, eq=False)
class Pilot:
    """`tail` is the fit that no given index has shaped; it is None if the tail is plainly light."""

    estimate: Variant
    variants: list[Variant]
    tail: PowerTail | None
    size: int
    is_linear: bool
    is_additive: bool

    def standard_error(self, quantity: Callable[[Variant], ArrayLike]) -> Floats:
        return _spread([quantity(each) for each in self.variants], quantity(self.estimate))


def _spread(values: list[ArrayLike], centre: ArrayLike) -> Floats:
    return np.asarray(np.sqrt(np.mean(np.square(np.array(values) - np.array(centre)), axis=0)))


def _has_mean(found: Survey) -> bool:
    return found.tail is None or found.tail.interval(_CLEAR)[0] > _ALPHAS[0]


def _require_mean(found: Survey, what: str) -> None:
    if found.tail and not _has_mean(found):
        low, high = found.tail.interval(_CLEAR)
        raise InputError(
            f"in this pilot, {what} has a tail index of about {found.tail.index:.2f} ({low:.2f} to "
            f"{high:.2f}), which does not show that it has a mean: that needs an index clearly "
            "above 1; rare outliers can look like this, so if it has one, try a larger pilot_size"
        )


def _is_stable(A: Floats) -> bool:
    return bool(np.isfinite(A).all()) and _least_rate(A) > _ROUNDING * np.abs(A).max()


def _least_rate(A: Floats) -> float:
    return float(np.linalg.eigvals(A).real.min())


def _unstable(A: Floats, theta: Floats) -> InputError:
    if not np.isfinite(A).all():
        return InputError(f"`gradient` returned NaN or infinity right beside θ = {as_text(theta)}")
    return InputError(
        f"the Jacobian at θ = {as_text(theta)} is unstable or singular: every eigenvalue needs a "
        f"clearly positive real part, but one has {_least_rate(A):.3g}"
    )


def _require_stable(jacobians: list[Floats], theta: Floats) -> None:
    """At a flat root, μ is only as large as the error in θ makes it, and varies as much."""
    if not all(map(_is_stable, jacobians)):
        raise _unstable(jacobians[0], theta)
    mu, *others = map(_least_rate, jacobians)
    if mu <= _CLEAR * _spread(list(others), mu):
        raise _unstable(jacobians[0], theta)


def _require_derivative(drift: Drift, theta: Floats, steps: Floats, errors: Floats) -> None:
    """A central difference gives a number even where there is no Jacobian. θ has these `errors`."""
    for axis, (step, error) in enumerate(zip(steps, errors, strict=True)):
        where = f"at θ = {as_text(theta)}, the mean gradient's slope along axis {axis + 1}"
        if (limit := drift.ladder(theta, axis).limit) is not None:
            outcome = "has no bound, so there is no Jacobian" if limit else "is 0: it is singular"
            raise InputError(f"{where} {outcome}")
        # A kink at an estimated root is seen only by steps that are well beyond its error.
        lengths = error / step.max() * 10.0 ** np.arange(DECADES, 0, -1) if error else _SHORTER
        if drift.has_kink(theta, np.outer(lengths, step)):
            raise InputError(f"{where} differs on the two sides, so there is no Jacobian")


def _alpha(found: Survey, given: float | None) -> float:
    """A claim of finite variance is taken only if the tail leaves a variance to estimate."""
    if (tail := found.tail) is None:
        return 2.0
    if given and given >= 2:
        given = 2 if tail.interval(_AGREES)[1] >= 2 else None
    index = given or tail.index
    return 2.0 if index >= 2 else float(np.clip(index, *_ALPHAS))


class _Run:
    def __init__(self, functions: Functions, size: int, seed: int) -> None:
        self.functions, self.size = functions, size
        # A run's streams have three numbers in their key, so none of them is this one.
        self._seeds = np.random.SeedSequence(seed, spawn_key=(0,))
        self.rng = self.fresh_rng()
        widest = max(functions.width, functions.dimension)
        self._chunk = max(_CHUNK // widest, 1)
        rows = max(_DRIFT_NUMBERS // widest, _FEWEST_DRIFT_ROWS)
        self.drift = Drift(functions, functions.draw(self.rng, rows))

    def fresh_rng(self) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(self._seeds.spawn(1)[0]))

    def survey(self, of: Callable[[Floats], Floats], share: int, by_parts: bool = False) -> Survey:
        size = max(self.size // share, LEAST_SIZE)
        with paced(size, apart=True) as pace:

            def draw(n: int) -> Floats:
                pace.count(n)
                return of(self.functions.draw(self.rng, n))

            return survey(draw, size, self._chunk, by_parts)

    def gradients(self, theta: Floats, share: int, by_parts: bool = False) -> Survey:
        return self.survey(partial(self.functions.at, theta), share, by_parts)

    def misfit(self, found: Survey) -> float:
        """How far the mean gradient is from zero, in standard errors."""
        error = _spread([each.mean for each in found.redrawn(VARIANTS, self.rng)], found.mean)
        return float((np.abs(found.mean) / (error + _ROUNDING * error.max() + 1e-300)).max())

    def root(self, start: Floats) -> Floats:
        """A rough one, and then Newton's steps on more and more samples."""
        theta, A = self._rough_root(start)
        for _ in range(_NEWTON_STEPS):
            found = self.gradients(theta, _SMALL_SHARE)
            if not _has_mean(found) or self.misfit(found) < _SETTLED:
                break
            theta = theta - np.linalg.solve(A, found.mean)
        found = self.gradients(theta, _MIDDLE_SHARE)
        return theta - np.linalg.solve(A, found.mean) if _has_mean(found) else theta

    def _rough_root(self, start: Floats) -> tuple[Floats, Floats]:
        failure = InputError(_NO_ROOT)
        for theta in self.drift.roots(start):
            if self.drift.dies_away(start, theta):
                continue
            A = self.drift.jacobian(theta, self.drift.steps(theta))
            if _is_stable(A):
                return theta, A
            failure = _unstable(A, theta) if np.abs(A).max() > _UNDERFLOW else failure
        found = self.gradients(start, _MIDDLE_SHARE)
        if found.tail and found.tail.index < _NEAR_ONE:
            _require_mean(found, "the gradient noise")
        raise failure

    def jacobians(self, points: list[Floats], steps: Floats, is_additive: bool) -> list[Floats]:
        """The estimate and then its variants, each at its own point."""
        theta = points[0]
        A = self.drift.jacobian(theta, steps)
        if not np.isfinite(A).all():
            raise _unstable(A, theta)
        rough = [A if each is theta else self.drift.jacobian(each, steps) for each in points]
        if is_additive:
            return rough
        columns = []
        for step in steps:
            of = partial(slopes, self.functions.at, theta, step)
            found = self.survey(of, _JACOBIAN_SHARE * len(theta))
            _require_mean(found, "the derivative of one sample's gradient")
            means = np.array([each.mean for each in (found, *found.redrawn(VARIANTS, self.rng))])
            columns.append(found.mean + _ONE_SIDED * (means - found.mean))
        return list(np.transpose(columns, (1, 2, 0)) + rough - A)


@one_blas_thread()
@np.errstate(all="ignore")  # the search for a root goes where a gradient may overflow
def run_pilot(
    functions: Functions, minimizer: Floats | None, tail_index: float | None, size: int, seed: int
) -> Pilot:
    run = _Run(functions, size, seed)
    # Off every axis of symmetry, where a saddle might lie.
    theta = 0.1 + 0.05 * run.rng.random(functions.dimension) if minimizer is None else minimizer
    functions.require_row_by_row(theta, run.rng)
    theta = run.root(theta) if minimizer is None else minimizer
    steps = run.drift.steps(theta)
    found = run.gradients(theta, 1, by_parts=True)
    if not found.body_square.any():
        raise InputError(f"`gradient` has no noise at θ = {as_text(theta)}, so it has no limit law")
    _require_mean(found, "the gradient noise")
    if minimizer is None and run.misfit(found) > _LOST:
        raise InputError(_NO_ROOT)
    tail = found.tail
    if tail and tail_index and tail_index < 2:
        low, high = tail.interval(_AGREES)
        found = replace(found, tail=tail.given(tail_index)) if low <= tail_index <= high else found
    is_heavy = _alpha(found, tail_index) < 2

    surveys = [found, *found.redrawn(VARIANTS, run.rng)]
    points = [theta] * len(surveys)
    is_linear, is_additive = (
        run.drift.is_linear(theta, run.rng),
        run.drift.is_additive(theta, steps),
    )
    if minimizer is None and not is_linear:  # then A depends on where exactly the root is
        rough = run.drift.jacobian(theta, steps)
        points = [theta - np.linalg.lstsq(rough, each.mean)[0] for each in surveys]
        change = np.linalg.lstsq(rough, run.drift.jacobian(points[0], steps) - rough)[0]
        if not np.linalg.norm(change, 2) < _CONVERGING:
            raise InputError(
                f"the Jacobian changes by its own size within the pilot's error of θ = "
                f"{as_text(points[0])}: it is singular there, or pilot_size is too small"
            )
    jacobians = run.jacobians(points, steps, is_additive)
    _require_stable(jacobians, points[0])
    if not is_linear:
        _require_derivative(run.drift, points[0], steps, np.ptp(points, axis=0) / _RANGE)

    def variant(each: Survey, A: Floats) -> Variant:
        alpha = min(_alpha(each, tail_index), _ALPHAS[1]) if is_heavy else 2.0
        root = theta - np.linalg.solve(A, each.mean)
        noise = EstimatedNoise(each, alpha, each.mean * (minimizer is not None))
        return Variant(root if minimizer is None else minimizer, Linearisation(A, noise), root)

    estimate, *variants = map(variant, surveys, jacobians)
    return Pilot(estimate, variants, tail, found.size, is_linear, is_additive)
