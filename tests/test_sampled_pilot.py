"""The pilot of a sampled problem, against models whose every number is known."""

import math
import pickle

import numpy as np
import pytest
from disguises import covered, disguised, random_known
from scipy import stats

import theorems
from theorems import InputError, SampledProblem, Scenario, average_limit, iterate_limit
from theorems.inference.laws import kolmogorov_distance
from theorems.model.sampled.pilot import INTERVAL
from theorems.model.sampled.survey import survey
from theorems.model.sampled.tail import fit_tail

SMALL = 2**20
FAR = 8  # standard errors; a variant's spread is itself an estimate
CASE_I = Scenario(
    problem={"kind": "linear", "jacobian": [[1, 1.5], [-0.5, 1]], "minimizer": [1, -1]},
    noise={"kind": "pareto", "alpha": 1.5, "skew": 0.8, "mixing": [[1, 0, 1], [0, 1, -1]]},
    learning_rate={"initial": 0.4},
    steps=100,
)


def student(freedom):
    return lambda rng, n: rng.standard_t(freedom, (n, 2))


def additive(theta, samples):
    return theta + samples


def problem_of(gradient=additive, sample=None, **given):
    settings = {"dimension": 2, "pilot_size": SMALL, **given}
    return SampledProblem(gradient=gradient, sample=sample or student(1.5), **settings)


def assert_near(pilot, quantity, truth, slack=1e-6):
    gaps = np.abs(quantity(pilot.estimate) - np.array(truth))
    assert np.all(gaps <= FAR * pilot.standard_error(quantity) + slack)


def test_the_fit_sees_through_a_shift_that_misleads_hill():
    size, kept = 2**22, 2**17
    levels = np.cumsum(np.random.default_rng(0).exponential(size=kept)) / size
    sizes = levels ** (-1 / 1.8) - 2.25
    tail = fit_tail(sizes, size)
    low, high = tail.interval(4)
    assert low < 1.8 < high
    assert theorems.tail_index(sizes, int(tail.k)).interval[1] < 1.8
    assert tail.given(1.8).log_mass == pytest.approx(0, abs=0.1)


def test_a_survey_keeps_the_law_in_few_atoms():
    rng = np.random.default_rng(0)
    found = survey(lambda n: 3 + rng.standard_normal((n, 2)) @ [[1, 2], [0, 1]], SMALL, 2**14)
    assert found.tail is None
    assert len(found.atoms) < SMALL / 20
    assert found.weights.sum() == pytest.approx(1)
    assert found.mean == pytest.approx([3, 3], abs=0.02)
    assert found.covariance == pytest.approx(np.array([[1, 2], [2, 5]]), rel=0.02)


def test_everything_is_estimated_when_nothing_is_given():
    scenario = disguised(CASE_I, pilot_size=4 * SMALL)
    pilot = scenario.problem.pilot
    assert pilot.is_linear
    assert pilot.is_additive
    assert scenario.problem.jacobian == pytest.approx(CASE_I.problem.jacobian)
    assert_near(pilot, lambda each: each.root, [1, -1])
    assert_near(pilot, lambda each: each.noise.alpha, 1.5)
    for theorem in (iterate_limit, average_limit):
        found, truth = (theorem.limit_law(each, [0.6, 0.8]) for each in (scenario, CASE_I))
        assert found.scale == pytest.approx(truth.scale, rel=0.2)
        assert found.beta == pytest.approx(truth.beta, abs=0.15)
        assert theorem.normaliser(scenario) == pytest.approx(theorem.normaliser(CASE_I), rel=0.2)


@pytest.mark.parametrize("seed", range(4))
def test_an_estimated_law_is_within_its_allowance_of_the_exact_one(seed):
    known = random_known(np.random.default_rng(seed))
    scenario = disguised(known, minimizer=known.problem.minimizer, pilot_size=4 * SMALL)
    u = np.ones(known.dimension)
    for theorem in (iterate_limit, average_limit):
        for step in (3, known.steps):
            found = theorem.exact_law(scenario, u, step, linearised=True)
            assert kolmogorov_distance(found, theorem.exact_law(known, u, step)) < found.error / 2
    shifted = iterate_limit.exact_law(known.replace(noise={"scale": 2 * known.noise.scale}), u)
    found = iterate_limit.exact_law(scenario, u, linearised=True)
    assert kolmogorov_distance(found, shifted) > found.error


def test_stated_intervals_cover():
    rng, hits = np.random.default_rng(0), []
    for seed in range(8):
        known = random_known(rng)
        found = covered(known, disguised(known, pilot_size=2 * SMALL, pilot_seed=seed))
        hits += [each[0] for each in found.values()]
    assert stats.binom.cdf(sum(hits), len(hits), 0.9) > 1e-4


def test_intervals_cover_a_jacobian_whose_samples_are_heavy_tailed():
    hits = []
    for seed in range(8):
        problem = problem_of(least_squares, student_covariates, minimizer=[0, 0], pilot_seed=seed)
        radii = INTERVAL * problem.pilot.standard_error(lambda each: each.linearisation.A)
        hits += list(np.diag(np.abs(problem.jacobian - 2 * np.eye(2)) <= radii))
    assert stats.binom.cdf(sum(hits), len(hits), 0.9) > 1e-4


def test_multiplicative_noise_matches_the_built_in_regression():
    A = np.array([[1, 0.4], [0.4, 2]])
    known = Scenario(
        problem={"kind": "regression", "hessian": A}, noise={"kind": "student", "alpha": 1.5}
    )
    problem = problem_of(
        lambda theta, s: s[:, :2] * ((s[:, :2] * theta).sum(1) - s[:, 2])[:, None],
        lambda rng, n: known.problem.draw(known.noise, rng, 1, n)[0],
        tail_index=1.5,
    )
    assert (problem.pilot.is_linear, problem.pilot.is_additive) == (True, False)
    assert_near(problem.pilot, lambda each: each.linearisation.A, A)
    found = average_limit.limit_law(Scenario(problem=problem))
    assert found.scale == pytest.approx(average_limit.limit_law(known).scale, rel=0.1)


@pytest.mark.parametrize(
    ("gradient", "root", "slope"),
    [
        (lambda theta, s: np.tanh(theta - [300, -50]) + s / 10, [300, -50], 1),
        (lambda theta, s: theta**3 - theta + s / 20, [1, 1], 2),  # not the summit at 0
        (lambda theta, s: np.sign(theta - s), [0, 0], 2 * stats.t.pdf(0, 1.5)),
        (lambda theta, s: 1e-8 * (theta - [3e6, 0] + s), [3e6, 0], 1e-8),
        (lambda theta, s: (theta.astype("f") - 1) + s.astype("f"), [1, 1], 1),
    ],
    ids=["levels off", "two wells", "kinked", "other units", "float32"],
)
def test_the_root_and_its_jacobian_are_found(gradient, root, slope):
    pilot = problem_of(gradient).pilot
    assert_near(pilot, lambda each: each.root, root)
    assert_near(pilot, lambda each: each.linearisation.A, slope * np.eye(2), 0.02 * slope)


@pytest.mark.parametrize(("freedom", "variance"), [(3, 3), (30, 30 / 28)])
def test_finite_variance_gives_the_gaussian_limits(freedom, variance):
    law = average_limit.limit_law(Scenario(problem=problem_of(sample=student(freedom)), steps=400))
    assert law.alpha == 2
    assert law.scale == pytest.approx(math.sqrt(variance / 400 / 2), rel=0.05)


def test_one_pilot_serves_every_scenario_and_every_worker():
    rows = []
    problem = problem_of(sample=lambda rng, n: rows.append(n) or rng.standard_t(1.5, (n, 2)))
    scenario = Scenario(problem=problem)
    assert not rows
    iterate_limit.limit_law(scenario)
    drawn = sum(rows)
    iterate_limit.limit_law(scenario.replace(steps=10**6, batch={"growth": 0.5}))
    assert sum(rows) == drawn


def heavy(rng, n):
    return rng.standard_t(1.5, (n, 2))


def test_a_worker_gets_the_estimates_and_not_the_pilot(monkeypatch):
    scenario = Scenario(problem=problem_of(sample=heavy), steps=5, replicates=10)
    here, sent = theorems.simulate(scenario, 0, linearised=True), pickle.dumps(scenario)
    assert len(sent) < 5000
    monkeypatch.delattr("theorems.model.sampled.problem.run_pilot")
    there = theorems.simulate(pickle.loads(sent), 0, linearised=True)
    assert np.array_equal(here.linearised.iterates, there.linearised.iterates)


def test_a_new_problem_with_the_same_functions_gets_its_own_pilot():
    centre = [0.0]

    def gradient(theta, samples):
        return theta - centre[0] + samples

    first = problem_of(gradient, heavy).optimum
    centre[0] = 5
    assert problem_of(gradient, heavy).optimum == pytest.approx(first + 5, abs=0.1)


def test_functions_may_work_in_place():
    def gradient(theta, samples):
        samples += theta
        return samples

    assert np.array_equal(problem_of(gradient).optimum, problem_of().optimum)


def least_squares(theta, s):
    return s[:, :2] * ((theta * s[:, :2]).sum(1) - s[:, 2])[:, None]


def student_covariates(rng, n):
    return rng.standard_t(4, (n, 3))


def wild_covariates(rng, n):
    return np.column_stack([rng.standard_t(1.5, (n, 2)), rng.standard_normal(n)])


MISTAKES = {
    r"shape \(101,\) for 101 samples": {"gradient": lambda t, s: (t + s).sum(1)},
    r"shape \(2, 101\) for 101 samples": {"gradient": lambda t, s: (t + s).T},
    r"returned shape \(101,\); it must": {"sample": lambda rng, n: rng.random(n)},
    "one array of real numbers, not NoneType": {"gradient": lambda t, s: None},
    "`gradient` returned NaN": {"gradient": lambda t, s: t + np.sqrt(s + 300)},
    "`sample` returned NaN": {"sample": lambda rng, n: np.log(rng.standard_normal((n, 2)))},
    "one seed gave two": {"sample": lambda _, n: np.random.default_rng().random((n, 2))},
    "two seeds gave the same": {"sample": lambda _, n: np.random.default_rng(0).random((n, 2))},
    "row by row": {"gradient": lambda t, s: t[0] + s / 100},
    "no root": {"gradient": lambda t, s: 1 + t**2 + s},
    "unstable or singular.*has -1": {"gradient": lambda t, s: t * [1, -1] + s},
    r"at θ = \[0, 0\] is unstable": {"gradient": lambda t, s: s - t, "minimizer": [0, 0]},
    "singular": {"gradient": lambda t, s: t**3 + s},
    "no noise": {"gradient": lambda t, s: t - 1},
    "noise has a tail index of about [01]": {"sample": student(1)},
    "noise has a tail index of about 0.[67]": {"sample": student(0.7)},
    "derivative of one sample's gradient has a tail index": {
        "gradient": least_squares,
        "sample": wild_covariates,
        "minimizer": [0, 0],
    },
    "tail_index: must be above 1": {"tail_index": 1},
    "minimizer: has 1 entries": {"minimizer": [0]},
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_gets_one_clear_line(message):
    with pytest.raises(InputError, match=message) as caught:
        iterate_limit.limit_law(Scenario(problem=problem_of(**MISTAKES[message])))
    assert "\n" not in str(caught.value)


def test_a_sampled_problem_takes_no_noise_table_and_any_other_needs_one():
    with pytest.raises(InputError, match="no table to set"):
        Scenario(problem=problem_of(), noise={"kind": "gaussian"})
    with pytest.raises(InputError, match="noise: is required"):
        Scenario()
