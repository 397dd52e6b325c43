"""The pilot of a sampled problem, against models whose every number is known."""

import json
import math
import pickle

import numpy as np
import pytest
from disguises import covered, disguised, random_known
from scipy import special, stats

import theorems
from theorems import InputError, SampledProblem, Scenario, average_limit, iterate_limit
from theorems.checks import given
from theorems.checks.pilot_section import pilot_sections
from theorems.inference.laws import kolmogorov_distance
from theorems.model.sampled.functions import Functions
from theorems.model.sampled.pilot import INTERVAL
from theorems.model.sampled.survey import survey
from theorems.model.sampled.tail import departure, fit_tail
from theorems.results import Verdict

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
        (lambda theta, s: 1e-9 * (np.tanh(1e9 * theta) + s / 10), [0, 0], 1),
        (lambda theta, s: np.logaddexp(0, theta) - math.log(2) + s / 10, [0, 0], 0.5),
    ],
    ids=["levels off", "two wells", "kinked", "other units", "float32", "tiny", "softplus"],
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


def contaminated(rng, n):
    return rng.standard_normal((n, 2)) + 0.003 * rng.standard_t(1.5, (n, 2))


@pytest.mark.parametrize(
    ("sample", "claim", "reason"),
    [
        (contaminated, 1.5, "grows heavier"),
        (contaminated, 2, "grows heavier"),
        (lambda rng, n: heavy(rng, n).clip(-1500, 1500), None, "steepens"),
    ],
)
def test_far_extremes_that_depart_from_the_rest_settle_nothing(sample, claim, reason):
    problem = problem_of(sample=sample, tail_index=claim, minimizer=[0, 0])
    found = given.tail_index(problem)
    assert found.verdict is Verdict.INCONCLUSIVE
    assert reason in found.detail
    assert not given.refuted(problem)


@pytest.mark.parametrize("law", [stats.norm(), stats.expon(), stats.t(5), stats.t(1.5)])
def test_the_extremes_of_one_law_seldom_depart_from_it(law):
    rng, departures = np.random.default_rng(0), 0
    for _ in range(20):
        sizes = law.isf(np.cumsum(rng.exponential(size=2**12)) / SMALL)
        departures += departure(sizes, fit_tail(sizes, SMALL)) is not None
    assert departures <= 1


def test_the_interval_covers_the_heaviest_coordinate():
    problems = (
        problem_of(sample=student([1.3, 1.8]), pilot_size=2 * SMALL, pilot_seed=k) for k in range(4)
    )
    intervals = [each.pilot.tail.interval(INTERVAL) for each in problems]
    assert sum(low <= 1.3 <= high < 1.8 for low, high in intervals) >= 3


def test_infinite_variance_is_said_only_of_the_sizes_that_were_seen():
    problem = problem_of()
    start, end = problem.estimate.noise.survey.span
    assert f"for sizes from {start:.3g} to {end:.3g}" in given.tail_index(problem).detail
    share = 2 * 2 * stats.t.sf(start, 1.5)
    assert share == pytest.approx(problem.pilot.tail.k / SMALL, rel=0.25)


def test_intervals_keep_their_sign_and_show_their_width():
    problem = problem_of(sample=lambda rng, n: 1e6 + rng.lognormal(0, 2, (n, 2)), tail_index=2)
    [section] = pilot_sections(Scenario(problem=problem), 0.01)
    assert all(each.interval[0] >= 0 for each in section.estimates if "along" in each.name)
    low, high = json.loads(str(section.estimates[0]).split(maxsplit=4)[-1])
    assert low < high
    assert low == pytest.approx(-1e6 - math.exp(2), abs=1)


def separable(theta, x):
    return x * (special.expit((theta * x).sum(1)) - (x @ [1, 2] > 0))[:, None]


def kinked(theta, samples):
    return theta + 0.2 * np.abs(theta) + samples / 10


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
    "slope along axis 1 is 0": {"gradient": lambda t, s: t**3 + s, "minimizer": [0, 0]},
    "found no root": {"gradient": separable, "sample": student(30)},
    "differs on the two sides": {"gradient": kinked, "minimizer": [0, 0]},
    "on the two sides, so there is no Jacobian": {"gradient": kinked, "sample": student(30)},
    "has no bound": {"gradient": lambda t, s: np.sign(t) + s, "minimizer": [0, 0]},
    "in this pilot.*try a larger pilot_size": {
        "sample": lambda rng, n: rng.normal(0, np.where(rng.random((n, 1)) < 1e-4, 100, 1), (n, 2))
    },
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


def test_a_sampler_of_rare_events_does_not_ignore_its_rng():
    functions = Functions(np.subtract, lambda rng, n: 1.0 * (rng.random((n, 1)) < 1e-6), 1)
    assert functions.width == 1
