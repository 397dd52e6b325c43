"""A pass means that the claim was shown, for the code that was run."""

import re

import numpy as np
import pytest
from figure_reading import shows_a_miss
from implementations import CORRECT, CORRECT_WITHOUT_REPLAY, plain, scaled_rate
from scipy import special

import theorems
from theorems import Capabilities, InputError, Scenario

PARETO = {"kind": "pareto", "alpha": 1.5}
REGRESSION = Scenario(
    steps=200,
    replicates=2000,
    problem={"kind": "regression"},
    noise={"kind": "student", "alpha": 1.5},
    learning_rate={"initial": 0.4, "decay": 0.4},
    batch={"initial": 2, "growth": 0.4},
)
CURVED = Scenario(steps=200, replicates=2000, start=[1.0], problem={"kind": "curved"}, noise=PARETO)
QUADRATIC = Scenario(
    steps=100, replicates=2000, noise={"kind": "stable", "alpha": 1.5}, batch={"growth": 0.5}
)
EACH_PROBLEM = pytest.mark.parametrize(
    "scenario", [REGRESSION, CURVED, QUADRATIC], ids=lambda s: s.problem.kind
)


def verdicts(results):
    return {section.name: section.verdict for section in results.scenarios[0].sections}


def frozen(run):
    return (run.start for _ in range(run.steps))


def constant_average(run):
    return ((theta, 0 * theta + 7) for theta, _ in plain(run))


@EACH_PROBLEM
@pytest.mark.parametrize("replay", [True, False])
@pytest.mark.parametrize("sgd", [frozen, scaled_rate(0.5)], ids=["frozen", "half"])
def test_wrong_iterates_fail_on_every_problem(scenario, sgd, replay):
    results = theorems.validate(scenario, 0, sgd=sgd, replay=replay)
    assert verdicts(results)["iterate_limit"] == results.verdict == "failed"
    assert "would settle" not in str(results)
    assert bool(results.first_wrong) == replay
    for _, section, check in results.rows():
        if check.verdict == "failed" and check.pvalue is not None and "Hill" not in check.name:
            assert shows_a_miss(section.figures[check.figure]), check


@EACH_PROBLEM
@pytest.mark.parametrize("first", [1, 3])
def test_the_users_own_average_is_judged(scenario, first):
    sgd = Capabilities(average_from=first)(lambda run: constant_average(run))
    assert theorems.validate(scenario, 0, sgd=sgd, replay=False).exit_status == 1


@EACH_PROBLEM
def test_correct_code_never_fails_and_no_figure_says_that_it_did(scenario):
    results = theorems.validate(scenario, 0, sgd=CORRECT["float32"])
    assert results.exit_status != 1, str(results)
    assert str(results).startswith("Tested: your SGD, _float32")
    for _, section, check in results.rows():
        if check.verdict == "passed" and check.figure is not None and check.name != "coupling":
            assert not shows_a_miss(section.figures[check.figure]), check


def test_a_fair_order_of_samples_passes_with_replay_off():
    scenario = theorems.load_scenario("regression").replace(steps=200)
    shuffled = CORRECT_WITHOUT_REPLAY["shuffled"]
    theorems.validate(scenario, 0, sgd=shuffled, replay=False).assert_passed()


def in_one_replicate(part):
    def sgd(run):
        for outputs in plain(run):
            shown = [each.copy() for each in outputs]
            shown[part][137:138] *= 1.01
            yield tuple(shown)

    return sgd


@pytest.mark.parametrize("part", [0, 1], ids=["iterate", "average"])
def test_every_replicate_is_replayed(part):
    results = theorems.validate(QUADRATIC, 0, sgd=in_one_replicate(part))
    assert (results.exit_status, results.first_wrong) == (1, "step 1 of scenario")
    assert "replicate 137" in str(results)


def test_a_fair_order_is_told_to_turn_replay_off():
    def backwards(run):
        samples = iter(run.draw(sum(map(run.batch_size, range(1, run.steps + 1))))[::-1])
        run.draw = lambda count: np.array([next(samples) for _ in range(count)])
        return plain(run)

    results = theorems.validate(QUADRATIC, 0, sgd=backwards)
    assert "turn replay off" in results.diagnosis[0]


def test_no_diagnosis_where_rounding_hides_a_coordinate():
    scenario = QUADRATIC.replace(problem={"hessian": np.eye(2), "minimizer": [1e7, 0]})
    results = theorems.validate(scenario, 0, sgd=scaled_rate(np.array([1, 1.5])))
    assert (results.exit_status, results.diagnosis) == (1, [])


def test_an_average_that_was_not_yielded_is_listed():
    results = theorems.validate(QUADRATIC, 0, sgd=lambda run: (theta for theta, _ in plain(run)))
    assert any("no average" in item for item in results.not_exercised)


def test_checks_of_our_own_parts_are_labelled_and_are_no_pass_alone():
    results = theorems.validate(REGRESSION, 0, sgd=plain)
    subjects = {check.name: check.subject for check in results.checks}
    assert [subjects[name] for name in ("KS late", "convergence", "two-sample late")] == [
        "linearised",
        "formulas",
        "sgd",
    ]
    section = results.scenarios[0].sections[1]
    ours = section.model_copy(update={"checks": [c for c in section.checks if c.subject != "sgd"]})
    assert {check.verdict for check in ours.checks} == {"passed"}
    assert ours.verdict == "not applicable"


@pytest.mark.parametrize("changes", [{}, {"steps": 3000, "replicates": 150}])
def test_a_slow_run_is_inconclusive_and_its_advice_settles_it(changes, tmp_path, cli):
    scenario = Scenario(
        steps=200, replicates=5000, start=[1], noise=PARETO | {"skew": 1}, batch={"growth": 0.5}
    )
    scenario = scenario.replace(**changes)
    results = theorems.validate(scenario, 0)
    assert (results.headline, results.exit_status, results.passed) == ("INCONCLUSIVE", 3, False)
    advised = {"steps": [scenario.steps], "replicates": [scenario.replicates]}
    for _, _, check in results.problems():
        for count, key in re.findall(
            r"([\d,]+) (steps|replicates)(?=.* would settle)", check.detail
        ):
            advised[key].append(int(count.replace(",", "")))
    theorems.validate(
        scenario.replace(**{k: max(v) for k, v in advised.items()}), 0
    ).assert_passed()


def test_a_limit_out_of_reach_gets_no_false_advice():
    slow = Scenario(
        steps=50,
        replicates=1000,
        noise={"kind": "pareto", "alpha": 1.97},
        learning_rate={"decay": 0.05},
    )
    details = [
        c.detail for c in theorems.iterate_limit.check(slow, 0).checks if c.name == "equivalence"
    ]
    assert "no run within the size limits" in details[0]


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("running-average", {"problem": {"minimizer": [1e14]}}),
        ("float32", {"start": [1e8]}),
        ("float32", {"problem": {"minimizer": [1e12]}}),
        ("float32", {"problem": {"minimizer": [1e5]}}),
        ("float32", {"start": [1], "learning_rate": {"initial": 1e-6}}),
    ],
)
def test_rounding_does_not_fail_correct_code(name, changes):
    results = theorems.validate(QUADRATIC.replace(**changes), 0, sgd=CORRECT[name])
    assert results.exit_status == 3
    rejected = [c for c in results.checks if c.pvalue is not None and c.pvalue < 1e-9]
    assert all("rounding could explain this" in check.detail for check in rejected)


def test_terms_that_cancel_in_float32_do_not_fail_correct_code():
    def sgd(run):
        theta, one = run.start.astype(np.float32), np.float32(1)
        for i in range(1, run.steps + 1):
            bend = special.expit(theta + one) - special.expit(one)
            noise = run.draw(run.batch_size(i)).mean(axis=0).astype(np.float32)
            theta = theta - np.float32(run.learning_rate(i)) * (theta + 5 * bend + noise)
            yield theta

    noise = {"kind": "stable", "alpha": 1.5, "scale": 1e-9}
    problem = {"kind": "curved", "curvature": 5}
    scenario = theorems.Scenario(steps=50, replicates=2000, noise=noise, problem=problem)
    assert theorems.validate(scenario, 0, sgd=sgd).exit_status == 3


def test_a_companion_run_stays_within_the_declared_capabilities():
    @Capabilities(growing_batches=False)
    def fixed_batch(run):
        assert run.batch_size(run.steps) == run.batch_size(1)
        return plain(run)

    results = theorems.validate(QUADRATIC.replace(batch={"growth": 0}), 0, sgd=fixed_batch)
    assert results.exit_status != 1
    assert "growing batches" in results.not_exercised


def test_a_users_momentum_is_tested_where_the_scenario_has_it():
    def heavy_ball(run):
        theta, buffer = run.start, 0
        for i in range(1, run.steps + 1):
            buffer = 0.75 * buffer + run.gradient(theta, run.draw(run.batch_size(i))).mean(axis=0)
            yield (theta := theta - run.learning_rate(i) * buffer)

    scenario = QUADRATIC.replace(update={"momentum": 0.75, "clip_value": 2})
    theorems.validate(scenario, 0, sgd=heavy_ball_clipped(heavy_ball)).assert_passed()
    assert theorems.validate(scenario, 0, sgd=heavy_ball, replay=False).exit_status == 1


def heavy_ball_clipped(sgd):
    def clipped(run):
        each = run.gradient
        run.gradient = lambda *at: np.clip(each(*at).mean(axis=0, keepdims=True), -2, 2)
        return sgd(run)

    return clipped


@pytest.mark.parametrize("kind", ["pareto", "log-pareto", "stable", "student"])
def test_at_the_ends_of_alpha_our_sgd_is_right_or_refused(kind):
    skew = {} if kind == "student" else {"skew": 1}
    for alpha in (1.0001, 1.99999):
        with pytest.raises(InputError, match=r"between 1\.001 and 1\.999"):
            Scenario(noise={"kind": kind, "alpha": alpha})
    for alpha in (1.001, 1.999):
        scenario = QUADRATIC.replace(steps=30, noise={"kind": kind, "alpha": alpha, **skew})
        assert theorems.validate(scenario, 0).exit_status != 1
