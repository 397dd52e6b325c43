import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import integrate, linalg, special

import theorems
from theorems import NotApplicable, Scenario, average_limit, iterate_limit, moment_bound
from theorems.inference.laws import kolmogorov_distance
from theorems.laws import exact
from theorems.model import step_grid
from theorems.model.noises import Pareto, StableNoise
from theorems.stable.sums import WeightedSum

A2 = np.array([[1, 0.4], [0.4, 2]])
STABLE = {"kind": "stable", "alpha": 1.4, "skew": 0.7}
PARETO = {"kind": "pareto", "alpha": 1.5, "skew": 0.5}


def plain_loop(scenario, u, first):
    """The stable law of u·mean(e_first..e_N), by carrying every weight forward."""
    hessian, error, weights = scenario.problem.jacobian, scenario.initial_error, []
    shift, totals, count = 0, np.zeros((scenario.steps, 2)), scenario.steps - first + 1
    for i in range(1, scenario.steps + 1):
        rate = scenario.learning_rate.initial * i**-scenario.learning_rate.decay
        factor = np.eye(2) - rate * hessian
        error, weights = factor @ error, [*(factor @ w for w in weights), -rate * np.eye(2)]
        if i >= first:
            shift += u @ error / count
            totals[:i] += [u @ w / count for w in weights]
    batches = [math.ceil(i**scenario.batch.growth - 1e-9) for i in range(1, scenario.steps + 1)]
    shares = np.abs(totals) ** 1.4 * np.array(batches)[:, None] ** -0.4
    return 0.7 * (shares * np.sign(totals)).sum() / shares.sum(), shares.sum() ** (1 / 1.4), shift


@given(
    st.integers(1, 25),
    st.sampled_from([0.1, 0.5, 1, 1.3]),
    st.sampled_from([0, 0.6, 1]),
    st.floats(0, 1),
    st.sampled_from([A2, np.diag([1.0, 2.0])]),
)
def test_weights_match_a_plain_loop_even_with_zero_and_negative_factors(steps, c, rho, r, hessian):
    assume(rho or c < 1.3)
    scenario = Scenario(
        steps=steps,
        start=[1, -2],
        problem={"hessian": hessian},
        noise=STABLE,
        learning_rate={"initial": c, "decay": rho},
        batch={"growth": r},
    )
    u, late = np.array([0.6, -0.8]), (steps + 1) // 2
    laws = {
        steps: iterate_limit.exact_law(scenario, u),
        1: average_limit.exact_law(scenario, u),
        late: average_limit.exact_law(scenario.replace(average={"start": late}), u),
    }
    for first, law in laws.items():
        assert (law.beta, law.scale, law.loc) == pytest.approx(
            plain_loop(scenario, u, first), abs=1e-9
        )


@pytest.mark.parametrize("averaged", [False, True])
@pytest.mark.parametrize(
    ("c", "rho", "b", "r"),
    [
        (0.5, 0.6, 1, 0.5),
        (1, 1, 1, 0),
        (1e-12, 0.9, 1, 0),
        (1e-7, 0.3, 1, 0),
        (0.02, 0.9, 3.3, 1),
        (1.999, 0, 1, 0.1),
        (0.5, 0.3, 5000, 0.6),
    ],
)
def test_long_horizons_are_within_1e_5_of_the_step_by_step_law(averaged, c, rho, b, r, monkeypatch):
    scenario = Scenario(
        steps=10**6,
        noise=PARETO,
        start=[1000],
        learning_rate={"initial": c, "decay": rho},
        batch={"initial": b, "growth": r},
    )
    blocked = exact.noise_sum(scenario, averaged, (1.0,), 999_999).law
    exact.response.cache_clear()
    monkeypatch.setattr("theorems.model.scenario.step_grid", step_grid.step_grid.__wrapped__)
    monkeypatch.setattr(step_grid, "EVERY_STEP_UP_TO", 10**7)
    assert (
        kolmogorov_distance(blocked, exact.noise_sum(scenario, averaged, (1.0,), 999_999).law)
        < 1e-5
    )


@pytest.mark.parametrize("averaged", [False, True])
def test_at_1e9_steps_an_eightfold_finer_grid_moves_the_law_by_under_1e_5(averaged, monkeypatch):
    scenario = Scenario(noise=PARETO, batch={"growth": 0.5})
    coarse = exact.noise_sum(scenario, averaged, (1.0,), 10**9).law
    exact.response.cache_clear()
    monkeypatch.setattr("theorems.model.scenario.step_grid", step_grid.step_grid.__wrapped__)
    monkeypatch.setattr(step_grid, "_GROWTH", 5e-4)
    monkeypatch.setattr(step_grid, "_JUMPS", np.arange(32_000))  # every change of batch size
    assert (
        kolmogorov_distance(coarse, exact.noise_sum(scenario, averaged, (1.0,), 10**9).law) < 1e-5
    )


def test_a_step_grid_is_built_once_and_cannot_be_changed():
    scenario = Scenario(noise=PARETO, batch={"growth": 0.5})
    nodes, _ = scenario.step_grid(10**6)
    assert scenario.replace(steps=10**6).step_grid()[0] is nodes
    with pytest.raises(ValueError, match="read-only"):
        nodes[0] = 0


@given(st.integers(1, 10**15))
def test_the_step_grid_counts_every_step_once(steps):
    nodes, counts = step_grid.step_grid(steps)
    assert (nodes[0], nodes[-1], counts.sum()) == (1, steps, steps)
    assert np.all(np.diff(nodes) > 0)


class Disguised(StableNoise):
    @property
    def stable_law(self):
        return None

    def log_cf(self, t):
        return theorems.Stable(self.alpha, self.skew).log_cf(t)


@given(st.floats(1.05, 1.95), st.floats(-1, 1), st.integers(0, 99))
def test_inversion_matches_the_closed_form_on_stable_sums(alpha, skew, seed):
    rng = np.random.default_rng(seed)
    terms = rng.normal(1, 1, 80) * 10 ** rng.uniform(-9, 9), rng.integers(1, 5, 80).astype(float)
    closed = WeightedSum(StableNoise(alpha=alpha, skew=skew), *terms).law
    inverted = WeightedSum(Disguised(alpha=alpha, skew=skew), *terms).law
    assert kolmogorov_distance(closed, inverted) < 3e-6
    levels = np.array([1e-7, 1e-3, 0.3, 0.999])
    np.testing.assert_allclose(closed.cdf(inverted.ppf(levels)), levels, rtol=3e-3)


def test_two_pareto_steps_match_their_convolution():
    scenario = Scenario(steps=2, noise={"kind": "pareto", "alpha": 1.5, "skew": 1})
    second = 0.5 * 2**-0.6
    first, law = 0.5 * (1 - second), iterate_limit.exact_law(scenario)
    for total in (0.7, 1, 3, 50):
        below = integrate.quad(
            lambda x, total=total: 1.5 * x**-2.5 * (1 - ((total - first * x) / second) ** -1.5),
            *(1, (total - second) / first),
        )[0]
        assert law.sf(3 * (first + second) - total) == pytest.approx(below, abs=3e-6)


@pytest.mark.parametrize(("alpha", "p"), [(1.05, 1.04), (1.5, 1.2), (1.95, 1.7), (1.95, 1.94)])
def test_moments_match_closed_forms(alpha, p):
    def moment(noise):
        return WeightedSum(noise, np.array([2.0]), np.ones(1)).absolute_moment(p) / 2**p

    stable = 2**p * math.gamma((1 + p) / 2) * math.gamma(1 - p / alpha) / math.gamma(1 - p / 2)
    assert moment(StableNoise(alpha=alpha)) == pytest.approx(stable / math.sqrt(math.pi), rel=2e-4)
    assert moment(Pareto(alpha=alpha)) == pytest.approx(alpha / (alpha - p), rel=2e-4)
    product = theorems.Noise.kinds["log-pareto"](alpha=alpha)
    assert moment(product) == pytest.approx((alpha / (alpha - p)) ** 2, rel=2e-4)


@pytest.mark.parametrize(("c", "rho"), [(0.5, 0.6), (0.5, 0), (3, 1)])
def test_the_envelope_has_the_theorems_rate(c, rho):
    scenario = Scenario(
        steps=10**6, noise=PARETO, learning_rate={"initial": c, "decay": rho}, batch={"growth": 0.8}
    )
    bounds = moment_bound.envelope(scenario, p=1.3)
    assert np.log10(bounds[-1] / bounds[10**5 - 1]) == pytest.approx(-0.3 * (rho + 0.8), abs=2e-3)


@pytest.mark.parametrize("problem", ["quadratic", "regression"])
@pytest.mark.parametrize(("c", "rho"), [(0.5, 0.6), (2, 1), (0.6, 0)])
def test_gaussian_limits_solve_the_lyapunov_equations(problem, c, rho):
    scenario = Scenario(
        problem={"kind": problem, "hessian": A2},
        noise={"kind": "gaussian", "scale": 3},
        learning_rate={"initial": c, "decay": rho},
        batch={"growth": 0.5},
    )
    sigma, u = 9 * (A2 if problem == "regression" else np.eye(2)), np.array([0.6, -0.8])
    v = linalg.solve_continuous_lyapunov(A2 - (rho == 1) * 1.5 / (2 * c) * np.eye(2), sigma)
    if rho == 0:
        v = linalg.solve_discrete_lyapunov(np.eye(2) - c * A2, c * sigma)
    level = c * 1000**-rho / 32
    assert iterate_limit.normaliser(scenario) == pytest.approx(level**-0.5)
    assert 2 * iterate_limit.limit_law(scenario, u).scale ** 2 == pytest.approx(u @ v @ u * level)
    if rho < 1:
        w, total = np.linalg.solve(A2, u), (1 / np.ceil(np.arange(1, 1001) ** 0.5)).sum()
        assert 2 * average_limit.limit_law(scenario, u).scale ** 2 == pytest.approx(
            w @ sigma @ w * total / 1e6
        )


@pytest.mark.parametrize("growth", [0.1, 0.2, 0.3])
def test_steps_until_is_past_the_jumps_that_a_growing_batch_makes(growth):
    scenario = Scenario(noise={"kind": "stable", "alpha": 1.8}, batch={"growth": growth})
    steps, batch = iterate_limit.steps_until(scenario, distance=0.01), scenario.batch
    jumps = batch.last_step_within(batch.at(steps) + np.arange(5)) + 1
    assert max(iterate_limit.THEOREM.limit(scenario).distance((1.0,), int(i)) for i in jumps) < 0.01


def test_steps_until_is_where_the_distance_stays_below():
    # Here the distance dips under 0.01 near N = 1000, and then rises again.
    scenario = Scenario(noise={"kind": "pareto", "alpha": 1.8}, batch={"growth": 0.5})
    steps, limit = (
        average_limit.steps_until(scenario, distance=0.01),
        average_limit.THEOREM.limit(scenario),
    )
    assert limit.distance((1.0,), 1000) < 0.01 < limit.distance((1.0,), int(steps * 0.97))
    assert steps > 10**4
    assert limit.distance((1.0,), steps) <= 0.01
    assert iterate_limit.steps_until(scenario.replace(noise={"alpha": 1.99}), 1e-4) is None


@pytest.mark.parametrize(
    ("call", "changes", "condition"),
    [
        (iterate_limit.limit_law, {"learning_rate": {"decay": 0}}, "r . ρ > 0"),
        (iterate_limit.steps_until, {"learning_rate": {"decay": 1, "initial": 0.3}}, "μ > κ"),
        (average_limit.limit_law, {"learning_rate": {"decay": 1}}, "ρ < 1"),
        (average_limit.limit_law, {"batch": {"growth": 2}}, r"r\(α − 1\) = 1"),
        (
            average_limit.limit_law,
            {"learning_rate": {"decay": 0, "initial": 2}, "batch": {"growth": 1}},
            "cλ",
        ),
        (iterate_limit.exact_law, {"problem": {"kind": "curved"}}, "linearised"),
        (lambda s: moment_bound.envelope(s, 1.5), {}, "p < α"),
        (lambda _: theorems.constant_step.tail_index(5, 1, 1), {}, "stationary"),
    ],
)
def test_a_failed_assumption_is_named(call, changes, condition):
    with pytest.raises(NotApplicable, match=condition):
        call(Scenario(noise=PARETO).replace(**changes))


def test_a_small_constant_step_has_a_large_tail_index():
    alpha = theorems.constant_step.tail_index(0.05, 1, 1)
    moment = integrate.quad(
        lambda z: 2 * np.exp(special.xlogy(alpha, abs(1 - 0.05 * z * z)) - z * z / 2),
        0,
        60,
        points=[20**0.5, 12],
    )
    assert moment[0] / math.sqrt(2 * math.pi) == pytest.approx(1, abs=1e-6)


def test_a_far_start_that_is_never_forgotten():
    scenario = Scenario(
        steps=20_000,
        replicates=1000,
        start=[1e4],
        noise=STABLE,
        learning_rate={"initial": 0.02, "decay": 0.9},
    )
    assert average_limit.check(scenario, rng=0).exit_status != 1
    with pytest.raises(theorems.InputError, match="start still outweighs"):
        theorems.validate(scenario.replace(steps=10**7, start=[500.0]))
