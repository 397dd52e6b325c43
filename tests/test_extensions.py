"""A user's class is refused, by name, if its parts contradict each other."""

import math
from typing import ClassVar

import numba
import numpy as np
import pytest

import theorems
from theorems import InputError, Scenario, iterate_limit, moment_bound
from theorems.model.noises import Pareto, StableNoise
from theorems.model.problems import Curved, Quadratic, Regression

STABLE = {"kind": "stable", "alpha": 1.5}


class Honest(theorems.AdditiveProblem):
    def drift(self, errors):
        return errors @ self.jacobian.T


class Steeper(Honest):
    def drift(self, errors):
        return 1.15 * super().drift(errors)


class BarelySteeper(Honest):
    def drift(self, errors):
        return 1.001 * super().drift(errors)


class Shifted(Honest):
    def drift(self, errors):
        return super().drift(errors) + 1e-4


class Bent(Honest):
    def drift(self, errors):
        return errors + errors**3 / (1 + errors**2)


class SaysLinear(Bent):
    linear_drift: ClassVar[bool] = True


class SaysExact(Regression):
    has_exact_law: ClassVar[bool] = True


class OldKernel(Curved):
    def drift(self, errors):
        return super().drift(errors) + 0.01 * np.sin(errors) ** 3


class OtherLoss(Honest):
    def loss(self, theta, samples):
        return (theta * (theta + samples)).sum(-1)


class LouderDraws(Honest):
    def draw(self, *arguments):
        return 1.1 * super().draw(*arguments)


class WiderInputs(Regression):
    def noise_weights(self, vectors):
        return 1.2 * super().noise_weights(vectors)


class LouderSample(StableNoise):
    def sample(self, rng, shape):
        return 1.1 * super().sample(rng, shape)


class OtherDraw(Pareto):
    def draw(self, rng, shape):
        return rng.standard_normal(shape)


class OtherTail(Pareto):
    def log_tail(self, log_x):
        return super().log_tail(log_x) + math.log(2)


class OwnSeed(StableNoise):
    def sample(self, rng, shape):
        return super().sample(np.random.default_rng(0), shape)


class Sorted(StableNoise):
    def sample(self, rng, shape):
        return np.sort(super().sample(rng, shape))


class Clipped(StableNoise):
    def sample(self, rng, shape):
        return np.clip(super().sample(rng, shape), -100, 100)


class Sparse(StableNoise):
    def sample(self, rng, shape):
        return super().sample(rng, shape) * (rng.random(shape) < 0.5)


class Odd(theorems.Update):
    fault: str

    def step(self, theta, gradient, state, rate, i):
        if self.fault == "in place":
            gradient *= 2
        extra = {"coupled": gradient.mean(axis=0), "random": np.random.default_rng().random()}
        return -rate * (gradient + extra.get(self.fault, 0)), state


class SaysLinearUpdate(theorems.Update):
    linear: ClassVar[bool] = True

    def step(self, theta, gradient, state, rate, i):
        return -rate * np.sign(gradient), state


class OtherSkew(Pareto):
    def sample(self, rng, shape):
        return -super().sample(rng, shape)

    def log_cf(self, t):
        return super().log_cf(t).conj()


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ({"problem": Steeper()}, r"Steeper .* `jacobian` is 1, .* is 1\.15"),
        ({"problem": BarelySteeper(minimizer=[1e6])}, "`jacobian` is"),
        ({"problem": Shifted()}, "0.0001 at the minimizer, not zero"),
        ({"problem": Bent()}, "`curvature_range` is 1 to 1"),
        ({"problem": SaysLinear()}, "`linear_drift`"),
        ({"problem": SaysExact()}, "`has_exact_law`"),
        ({"problem": OldKernel()}, "`kernel` does not add up"),
        ({"problem": OtherLoss()}, "`loss`"),
        ({"problem": LouderDraws()}, "what `draw` returns"),
        ({"problem": WiderInputs()}, "stated noise law"),
        ({"noise": LouderSample(alpha=1.5)}, "LouderSample .* sampler `sample`"),
        ({"noise": OtherDraw(alpha=1.5)}, "sampler `draw`"),
        ({"noise": OtherTail(alpha=1.5)}, "0.5 times `log_tail`"),
        ({"noise": OtherSkew(alpha=1.5, skew=0.5)}, "skew of -0.50"),
        ({"noise": OwnSeed(alpha=1.5)}, "the `rng` that it is given"),
        ({"noise": Sorted(alpha=1.5)}, "not independent"),
        ({"noise": Clipped(alpha=1.5)}, "0 draws in the far tails"),
        ({"noise": Sparse(alpha=1.5)}, "continuous"),
    ],
)
@pytest.mark.parametrize(
    "call",
    [
        theorems.validate,
        iterate_limit.limit_law,
        lambda s: iterate_limit.exact_law(s, linearised=True),
    ],
)
def test_a_contradiction_is_refused_before_any_prediction(part, cause, call):
    with pytest.raises(InputError, match=cause):
        call(Scenario(**{"steps": 20, "noise": STABLE, **part}))


@pytest.mark.parametrize(
    ("update", "cause"),
    [
        (Odd(fault="in place"), "Odd .* changes its arguments"),
        (Odd(fault="coupled"), "mixes the rows"),
        (Odd(fault="random"), "different moves"),
        (SaysLinearUpdate(), "`linear = True`"),
    ],
)
@pytest.mark.parametrize("call", [theorems.validate, theorems.simulate])
def test_an_update_that_breaks_its_promises_is_refused(update, cause, call):
    with pytest.raises(InputError, match=cause):
        call(Scenario(steps=20, noise=STABLE, update=update))


@pytest.mark.parametrize("kind", ["quadratic", "linear", "curved", "regression"])
@pytest.mark.parametrize(
    ("d", "law"),
    [(1, "pareto"), (2, "log-pareto"), (30, "stable"), (30, "student"), (2, "gaussian")],
)
def test_a_faithful_copy_of_any_built_in_is_accepted(kind, d, law):
    problem, noise = (
        type("Mine", (each,), {"__module__": __name__})
        for each in (theorems.Problem.kinds[kind], theorems.Noise.kinds[law])
    )
    matrix = {"jacobian" if kind == "linear" else "hessian": np.eye(d) + 0.3}
    alpha = {} if law == "gaussian" else {"alpha": {1: 1.05, 2: 1.5, 30: 1.95}[d]}
    skew = {} if law in ("gaussian", "student") else {"skew": -1}
    scenario = Scenario(
        problem=problem(minimizer=[9] * d, **matrix), noise=noise(scale=1e-5, **alpha, **skew)
    )
    assert scenario.linearisation.A.shape == (d, d)


class Sheared(Honest):
    @property
    def jacobian(self):
        return np.array([[1, 1.5], [0, 1]])


def test_a_jacobian_that_is_not_symmetric_is_read_whole():
    mine = Scenario(steps=50, problem=Sheared(hessian=np.eye(2)), noise=STABLE)
    linear = mine.replace(problem={"kind": "linear", "jacobian": [[1, 1.5], [0, 1]]})
    identity = mine.replace(problem=Quadratic(hessian=np.eye(2)))
    scales = [
        iterate_limit.exact_law(each, linearised=True).scale for each in (mine, linear, identity)
    ]
    assert scales[0] == scales[1] != pytest.approx(scales[2], rel=0.05)
    assert theorems.validate(mine, 0).exit_status != 1
    assert not moment_bound.THEOREM.applies(mine)


@numba.njit
def _gives_up_far_out(errors, samples, parameters, total):
    if np.abs(errors).max() > 1e4:
        raise ValueError("my own message")
    total += len(samples) * errors + samples.sum(axis=0)


class Raising(Honest):
    @property
    def kernel(self):
        return _gives_up_far_out, self.jacobian


def test_an_exception_in_a_kernel_is_not_swallowed():
    scenario = Scenario(steps=5, replicates=3, problem=Raising(), noise={"kind": "gaussian"})
    assert np.isfinite(theorems.simulate(scenario).iterates).all()
    with pytest.raises(ValueError, match="my own message"):
        theorems.simulate(scenario.replace(start=[1e5]))
