"""Any Jacobian, mixed noise and elliptical noise, against plain loops and SciPy."""

from contextlib import suppress

import numpy as np
import pytest
from random_scenarios import random_scenario
from scipy import integrate, linalg, stats

from theorems import InputError, Scenario, average_limit, iterate_limit, moment_bound, validate
from theorems.checks.judging import judge
from theorems.checks.theorem import require_runnable
from theorems.checks.trial import Simulator
from theorems.model.feasibility import draws_needed
from theorems.results import Verdict
from theorems.stable.point_mass import PointMass

ALPHA, SKEW = 1.5, 0.6
SCHEDULES = {"learning_rate": {"initial": 0.4, "decay": 0.6}, "batch": {"growth": 0.5}}
CASE_I = Scenario(
    problem={"kind": "linear", "jacobian": [[1, 1.5], [-0.5, 1]]},
    noise={"kind": "pareto", "alpha": 1.5, "skew": 0.8, "mixing": [[1, 0, 1], [0, 1, -1]]},
    start=[1, 0],
    **SCHEDULES,
)
CASE_J = Scenario(
    problem={"hessian": [[1, 0.4], [0.4, 2]]},
    noise={"kind": "student", "alpha": 1.5, "elliptical": True, "mixing": [[1, 0], [0.5, 1]]},
    average={"start": 501},
    **SCHEDULES,
)


@pytest.mark.parametrize(
    ("scenario", "u", "theorem", "beta", "scale", "cdf"),
    [
        (CASE_I, [1, 0], iterate_limit, -0.422928, 0.187363, [0.291283, 0.414301, 0.560462]),
        (CASE_I, [1, 0], average_limit, -0.367098, 0.142932, [0.271255, 0.427915, 0.616257]),
        (CASE_J, [0.6, 0.8], iterate_limit, 0, 0.0570913, [0.129447, 0.5, 0.870553]),
        (CASE_J, [0.6, 0.8], average_limit, 0, 0.0446434, [0.080792, 0.5, 0.919208]),
    ],
)
def test_reference_case(scenario, u, theorem, beta, scale, cdf):
    limit = theorem.limit_law(scenario, u)
    assert (limit.beta, limit.scale) == pytest.approx((beta, scale), abs=1e-6)
    assert theorem.exact_law(scenario, u).cdf([-0.1, 0, 0.1]) == pytest.approx(cdf, abs=2e-6)


def jordan(size, link=1.0):
    return np.eye(size) + link * np.eye(size, k=1)


def turned(matrix):
    rotation = stats.ortho_group.rvs(len(matrix), random_state=0)
    return rotation @ matrix @ rotation.T


ROTATING = np.array([[1.0, 3], [-3, 1]])
JACOBIANS = {
    **{f"jordan {size}": jordan(size) for size in range(2, 7)},
    **{f"jordan {size}, turned": turned(jordan(size)) for size in range(2, 7)},
    "jordan 3, strong": jordan(3, 100),
    "jordan 6, strong": jordan(6, 10),
    "jordan 6, strong, below": jordan(6, 10).T,
    "jordan 6, strong, turned": turned(jordan(6, 10)),
    "jordan 6, weak": jordan(6, 1e-4),
    "jordan 20": jordan(20),
    "two blocks": turned(linalg.block_diag(jordan(3), 30 * jordan(2))),
    "nearly defective": jordan(3) + np.diag([0, 1e-3, 2e-3]),
    "defective rotation": np.block([[ROTATING, np.eye(2)], [0 * ROTATING, ROTATING]]),
    "badly scaled": np.array([[1, 1.5e6], [-0.5e-6, 1]]),
    "badly scaled jordan": turned(jordan(3)) * np.outer([1, 1e3, 1e6], [1, 1e-3, 1e-6]),
    "stiff": np.array([[1, 50], [0, 1000.0]]),
    "rotating": np.array([[1, 100], [-100, 1.0]]),
    "not monotone": np.array([[-1, 4], [-2, 4.0]]),
}
EVERY_JACOBIAN = pytest.mark.parametrize("name", JACOBIANS)


def linear(A, rho=0.6, **others):
    """With stable noise every law is stable, so it can be compared by its parameters."""
    eigenvalues = np.linalg.eigvals(A)
    mixing = np.random.default_rng(0).normal(size=(len(A), len(A) + 1))
    settings = {
        "steps": 200,
        "start": np.ones(len(A)),
        "problem": {"kind": "linear", "jacobian": A},
        "noise": {"kind": "stable", "alpha": ALPHA, "skew": SKEW, "mixing": mixing},
        "learning_rate": {"initial": (1 / eigenvalues).real.min() / 2, "decay": rho},
        "batch": {"growth": 0.5},
    }
    return Scenario(**settings).replace(**others)


def sums(weights, durations=1.0):
    """σ^α and β·σ^α of a weighted sum of the stable sources, given one row for each time."""
    powers = np.abs(weights) ** ALPHA
    return np.array(
        [(each.sum(-1) * durations).sum() for each in (powers, SKEW * powers * np.sign(weights))]
    )


def assert_stable(law, power, signed, unit=1.0):
    assert law.scale * unit == pytest.approx(power ** (1 / ALPHA), rel=1e-5)
    assert law.beta == pytest.approx(signed / power, abs=1e-5)


def plain_loop(scenario, beta=0.0):
    """The iterate and the average, as matrices that act on e_0 and on each batch's mean noise."""
    A, d, N = scenario.problem.jacobian, scenario.dimension, scenario.steps
    inputs = np.eye(d * (N + 1)).reshape(N + 1, d, -1)
    e, m, total = inputs[0], 0, 0
    for i in range(1, N + 1):
        m = beta * m + A @ e + inputs[i]
        e = e - scenario.learning_rate.initial * i**-scenario.learning_rate.decay * m
        total = total + e
    return {iterate_limit: e.reshape(d, N + 1, d), average_limit: total.reshape(d, N + 1, d) / N}


@EVERY_JACOBIAN
@pytest.mark.parametrize("momentum", [0, 0.3])
def test_exact_laws_against_a_plain_loop(name, momentum):
    scenario = linear(JACOBIANS[name], steps=60, update={"momentum": momentum})
    batches = np.ceil(np.arange(1, 61) ** 0.5 - 1e-9)
    for theorem, matrices in plain_loop(scenario, momentum).items():
        for axis in (0, -1):
            law = theorem.exact_law(scenario, np.eye(scenario.dimension)[axis])
            weights = matrices[axis, 1:] @ np.array(scenario.noise.mixing)
            assert_stable(law, *sums(weights, batches ** (1 - ALPHA)))
            assert law.loc == pytest.approx(matrices[axis, 0].sum(), rel=1e-5, abs=1e-5 * law.scale)


def flow_integrals(A, M, u):
    """By the trapezoidal rule on powers of expm, with steps that lengthen as fast modes die."""
    eigenvalues, v, total, elapsed = np.linalg.eigvals(A), u, 0, 0
    while elapsed * eigenvalues.real.min() < 25 + 2 * len(A):
        alive = eigenvalues.real * elapsed < 25 + 2 * len(A)
        dt = min(0.02 / np.abs(eigenvalues[alive]).max(), 1e-7 + elapsed / 200)
        rows, step = v[None], linalg.expm(-A * dt)
        for _ in range(7):
            rows, step = np.vstack([rows, rows @ step]), step @ step
        rows = np.vstack([rows, v @ step])
        durations = dt / 3 * np.array([1, *[4, 2] * 63, 4, 1])
        total, v, elapsed = total + sums(-rows @ M, durations), rows[-1], elapsed + 128 * dt
    return total


def assert_iterate_limit(scenario, u, integrals):
    """The limit's scale is that of the integrals times (γ_N/b_N)^(1 − 1/α)."""
    level = scenario.learning_rate.at([200])[0] / scenario.batch.at([200])[0]
    assert_stable(iterate_limit.limit_law(scenario, u), *integrals, unit=level ** (1 / ALPHA - 1))


@EVERY_JACOBIAN
def test_limits_against_expm(name):
    A = JACOBIANS[name]
    scenario = linear(A)
    M, batches = np.array(scenario.noise.mixing), np.ceil(np.arange(1, 201) ** 0.5 - 1e-9)
    for u in np.eye(len(A))[[0, -1]]:
        assert_iterate_limit(scenario, u, flow_integrals(A, M, u))
        total = sums(-u @ np.linalg.inv(A) @ M) * (batches ** (1 - ALPHA)).sum()
        assert_stable(average_limit.limit_law(scenario, u), *total, unit=200)


@pytest.mark.parametrize("name", ["jordan 2", "jordan 6", "not monotone"])
@pytest.mark.parametrize("kappa", [0.5, 0.98])
def test_limit_at_decay_one(name, kappa):
    A, u = JACOBIANS[name], np.eye(len(JACOBIANS[name]))[0]
    scenario = linear(A, learning_rate={"initial": 0.5 / kappa, "decay": 1})
    integrals = flow_integrals(A - kappa * np.eye(len(A)), np.array(scenario.noise.mixing), u)
    assert_iterate_limit(scenario, u, integrals)


@pytest.mark.parametrize(
    "name", ["jordan 4, turned", "jordan 6, strong", "defective rotation", "not monotone"]
)
def test_limit_at_a_constant_step(name):
    A = JACOBIANS[name]
    scenario, rows = linear(A, rho=0), [np.eye(len(A))[0]]
    c = scenario.learning_rate.initial
    for _ in range(2000):
        rows.append(rows[-1] - c * rows[-1] @ A)
    assert_iterate_limit(scenario, rows[0], sums(-np.array(rows) @ scenario.noise.mixing, c))


def test_blocks_of_steps_follow_a_rotation():
    A, N = np.array([[1.0, 20], [-20, 1]]), 40_000
    scenario = linear(A, steps=N, batch={"growth": 0}, learning_rate={"initial": 0.1, "decay": 0.7})
    rates, factors = (
        0.1 * np.arange(N, 0, -1) ** -0.7,
        1 - 0.1 * np.arange(N, 1, -1) ** -0.7 * (1 + 20j),
    )
    v = -rates * np.cumprod(np.append(1, factors))  # A acts on rows as 1 + 20i does on numbers
    weights = np.column_stack([v.real, v.imag]) @ scenario.noise.mixing
    assert_stable(iterate_limit.exact_law(scenario), *sums(weights))


@pytest.mark.parametrize("name", ["jordan 3, strong", "jordan 6, turned", "not monotone"])
def test_envelope_bounds_the_true_second_moment(name):
    A = JACOBIANS[name]
    scenario = linear(A, noise={"kind": "gaussian", "mixing": np.ones((len(A), 2))})
    M, moment, moments = np.ones((len(A), 2)), np.ones(A.shape), []
    for i in range(1, 201):
        gamma, b = scenario.learning_rate.at([i])[0], scenario.batch.at([i])[0]
        step = np.eye(len(A)) - gamma * A
        moment = step @ moment @ step.T + gamma**2 / b * M @ M.T
        moments.append(np.trace(moment))
    assert np.all(moments <= moment_bound.envelope(scenario, 2))


@pytest.mark.parametrize("name", ["jordan 3, strong", "jordan 6, turned", "not monotone"])
def test_small_steps_contract_in_the_envelopes_norm(name):
    A = JACOBIANS[name]
    problem = linear(A).problem
    L, rates = problem.metric, np.geomspace(1e-9, 1, 1000)
    assert linalg.svdvals(L).min() >= 1 - 1e-9
    norms = [np.linalg.norm(L @ (np.eye(len(A)) - g * A) @ np.linalg.inv(L), 2) for g in rates]
    bounds = problem.contraction(rates, np.ones(1000))
    assert np.all(bounds >= np.array(norms) - 1e-12)
    assert bounds[0] < 1


@EVERY_JACOBIAN
@pytest.mark.parametrize(("rho", "shrunk"), [(0.6, 1), (1, 1), (1, 1e-3), (1, 1e-6)])
def test_envelope_is_never_denied_its_order(name, rho, shrunk):
    scenario = linear(JACOBIANS[name], rho, noise={"alpha": 1.05})
    scenario = scenario.replace(learning_rate={"initial": shrunk * scenario.learning_rate.initial})
    probes = moment_bound.THEOREM.plan(scenario, Simulator)
    orders = judge([each for each in probes if each.name == "order"], lambda _: None, 0.5)
    assert all(each.check.verdict is not Verdict.FAILED for each in orders)
    assert orders or not scenario.problem.has_contraction


def test_gaussian_limit_solves_the_lyapunov_equation():
    A, M = JACOBIANS["not monotone"], np.array([[1.0, 0, 2], [0.5, 1, 0]])
    scenario, u = linear(A, noise={"kind": "gaussian", "mixing": M}), np.array([0.6, -0.8])
    variance = u @ linalg.solve_continuous_lyapunov(A, M @ M.T) @ u
    level = scenario.learning_rate.at([200])[0] / scenario.batch.at([200])[0]
    assert 2 * iterate_limit.limit_law(scenario, u).scale ** 2 == pytest.approx(variance * level)


@pytest.mark.parametrize("elliptical", [False, True])
def test_a_direction_that_the_noise_misses_has_no_law(elliptical):
    A, missed = turned(jordan(3)), turned(np.diag([0, 0, 1.0]))[0]
    mixing = turned(np.diag([1.0, 1, 0]))
    noise = {"kind": "student", "alpha": 1.5, "mixing": mixing, "elliptical": elliptical}
    scenario = linear(A, noise=noise)
    for theorem in (iterate_limit, average_limit):
        assert isinstance(theorem.exact_law(scenario, missed), PointMass)
        with pytest.raises(ValueError, match="does not reach"):
            theorem.limit_law(scenario, missed)


ELLIPTICAL = [
    ({"kind": "student", "alpha": 1.3}, stats.t(1.3)),
    ({"kind": "stable", "alpha": 1.1}, stats.levy_stable(1.1, 0)),
    ({"kind": "stable", "alpha": 1.9}, stats.levy_stable(1.9, 0)),
    ({"kind": "gaussian"}, stats.norm()),
]


@pytest.mark.parametrize(("noise", "law"), ELLIPTICAL)
def test_every_projection_of_elliptical_noise_has_the_scalar_law(noise, law, seed, spare_level):
    M, n, x = np.array([[1.0, 0, 2], [0.5, 1, 0]]), 200_000, np.array([-6, -2, -0.5, 1, 3.0])
    noise = noise | {"elliptical": True, "mixing": M, "scale": 3}
    scenario = Scenario(problem={"hessian": np.eye(2)}, noise=noise)
    draws = scenario.noise.draw_vectors(np.random.default_rng(seed), 1, 2, n)[0]
    chances, directions = law.cdf(x), np.array([[1, 0], [1, 1], [1, -2]])
    for u in directions:
        counts = (u @ draws / 3 / np.linalg.norm(u @ M) <= x[:, None]).sum(axis=1)
        least = min(stats.binomtest(k, n, q).pvalue for k, q in zip(counts, chances, strict=True))
        assert least > spare_level / x.size / len(directions) / len(ELLIPTICAL)


def test_tail_and_moment_of_an_elliptical_norm():
    """For multivariate Student noise in d dimensions, ‖ζ‖²/d is F(d, α)."""
    noise = {"kind": "student", "alpha": 1.5, "elliptical": True}
    known = Scenario(problem={"hessian": np.eye(4)}, noise=noise).linearisation.noise
    norm = stats.f(4, 1.5)
    assert np.exp(known.log_T(np.log([1e4]))) == pytest.approx(norm.sf(1e8 / 4), rel=1e-6)
    moment = integrate.quad(lambda s: 1.2 * np.exp(1.2 * s) * norm.sf(np.exp(2 * s) / 4), -20, 90)
    assert known.moment(1.2) == pytest.approx(moment[0], rel=1e-3)


def test_a_jacobian_past_float64_is_refused():
    with pytest.raises(InputError, match="its laws cannot be computed"):
        iterate_limit.limit_law(linear(jordan(40, 1000)))


def test_the_error_of_the_modes_is_not_taken_for_noise():
    scenario = linear(turned(jordan(6, 5)), steps=1, noise={"mixing": np.ones((6, 1))})
    assert isinstance(iterate_limit.exact_law(scenario, [1, -1, 1, -1, 1, -1]), PointMass)


def test_a_start_that_magnifies_the_error_of_the_modes_is_refused():
    with pytest.raises(InputError, match="too much beside the noise"):
        validate(linear(jordan(4), start=np.full(4, 1e7)))


@pytest.mark.parametrize("use", [validate, iterate_limit.exact_law])
@pytest.mark.parametrize(("link", "rate", "steps"), [(1, 1.9, 1000), (5, 2, 60)])
def test_steps_that_magnify_the_error_of_the_modes_are_refused(use, link, rate, steps):
    with pytest.raises(InputError, match="these steps magnify errors"):
        use(linear(jordan(6, link), rho=0, learning_rate={"initial": rate}, steps=steps))


def test_noise_that_rounding_hides_along_one_axis_is_not_judged(seed, spare_level):
    noise = {"kind": "gaussian", "mixing": [[0], [1]]}
    problem = {"hessian": [[1, 1e-7], [1e-7, 1]]}
    scenario = Scenario(steps=5, start=[1e6, 1e6], problem=problem, noise=noise, replicates=1000)
    assert validate(scenario, seed, level=spare_level).verdict is not Verdict.FAILED


def test_mixing_that_sinks_all_noise_under_rounding_is_refused():
    with pytest.raises(InputError, match="rounding would hide the noise"):
        validate(Scenario(start=[1e3], noise={"kind": "gaussian", "mixing": [[1e-20]]}))


def test_faint_noise_counts_in_the_joint_law(seed, spare_level):
    """It is near the error of the modes along the first axis, and under it along a diagonal."""
    noise = {"kind": "pareto", "alpha": 1.95, "mixing": np.eye(6)[:, :1]}
    scenario = Scenario(
        steps=7,
        replicates=1000,
        start=np.ones(6),
        noise=noise,
        learning_rate={"initial": 1},
        problem={"kind": "linear", "jacobian": jordan(6, 5)},
    )
    assert validate(scenario, seed, level=spare_level).verdict is not Verdict.FAILED


@pytest.mark.parametrize("c", [0.5, 0.5 + 1e-9])
def test_the_second_moment_is_not_tested_on_the_boundary_of_its_rate(c):
    scenario = Scenario(noise={"kind": "gaussian"}, learning_rate={"initial": c, "decay": 1})
    assert max(moment_bound.powers(scenario)) < 2


def test_a_defective_step_on_the_edge_of_diverging_has_no_limit_law():
    scenario = linear(jordan(3), rho=0, learning_rate={"initial": 2 - 1e-5}, steps=7)
    assert not iterate_limit.THEOREM.applies(scenario)


def test_a_limit_that_cannot_be_computed_does_not_stop_the_other_theorems(seed, spare_level):
    scenario = linear(turned(jordan(6, 5)), rho=1, learning_rate={"initial": 0.55}, steps=7)
    assert "far enough above κ" in str(validate(scenario, seed, level=spare_level))


def test_rounding_in_a_fast_rotation_does_not_fail_the_order():
    generic = np.random.default_rng(0).normal(size=(6, 6))
    for speed in np.geomspace(3, 30, 20):
        A = np.eye(6) + speed * (generic - generic.T)
        scenario = linear(A, rho=1, learning_rate={"initial": 1e-4}, steps=7)
        probes = [p for p in moment_bound.THEOREM.plan(scenario, Simulator) if p.name == "order"]
        assert judge(probes, lambda _: None, 0.5)[0].check.verdict is not Verdict.FAILED


def test_a_short_run_whose_continuation_overshoots_is_inconclusive(seed, spare_level):
    rate = {"initial": 0.05, "decay": 0.2}
    scenario = linear(JACOBIANS["rotating"], steps=2, replicates=1000, learning_rate=rate)
    results = validate(scenario, seed, level=spare_level, workers=1)
    assert results.verdict is Verdict.INCONCLUSIVE
    assert "the steps overshoot, so lower the learning rate" in str(results)


def propose(rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    d, base = pick(2, 2, 3, 4, 6), random_scenario(int(rng.integers(2**32)))
    generic, units = rng.normal(size=(d, d)), 10 ** rng.uniform(-2, 2, d)
    stable = generic + (rng.uniform(0.1, 2) - np.linalg.eigvals(generic).real.min()) * np.eye(d)
    block, rotating = jordan(d, pick(0, 1, 5)), np.eye(d) + pick(1, 10) * (generic - generic.T)
    A = pick(stable, stable * units / units[:, None], block, turned(block), rotating)
    narrow, wide = (rng.normal(size=(d, k)) for k in (rng.integers(1, d), 2 * d))
    mixing = pick(None, narrow, wide, np.eye(d)[:, :1], np.eye(d)[:, -1:], np.ones((d, 1)))
    elliptical = base.noise.is_normal_mixture and pick(False, True)
    return base.replace(
        start=pick(0, 1, 100) * rng.normal(size=d),
        problem={"kind": "linear", "jacobian": A},
        noise={"mixing": mixing, "elliptical": elliptical},
        learning_rate={"initial": pick(0.1, 1, 2) * (1 / np.linalg.eigvals(A)).real.min()},
    )


def random_linear_scenario(rng):
    while True:
        with suppress(InputError):
            scenario = propose(rng)
            require_runnable(scenario)
            if draws_needed(scenario) <= 3e6:
                return scenario


@pytest.mark.parametrize("number", range(3))
def test_our_sgd_never_fails_on_a_random_linear_problem(number, seed, spare_level):
    scenario = random_linear_scenario(np.random.default_rng([seed, number]))
    results = validate(scenario, seed, level=spare_level / 3, workers=1)
    assert results.verdict is not Verdict.FAILED, f"{scenario!r}\n{results}"
