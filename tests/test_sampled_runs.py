"""A sampled problem from end to end: verdicts, commands, a user's SGD, and where it runs."""

import json
import runpy

import numpy as np
import pytest
from disguises import disguised

import theorems
from theorems import NotApplicable, SampledProblem, Scenario, iterate_limit
from theorems.results import Subject, Verdict

SMALL = 2**20
KNOWN = Scenario(
    problem={"kind": "linear", "jacobian": [[1, 0.5], [-0.5, 1]], "minimizer": [1, -1]},
    noise={"kind": "student", "alpha": 1.5},
    steps=30,
    replicates=500,
)
FILE = """
import numpy as np
import theorems

def sample(rng, n):
    return rng.standard_t(1.5, (n, 2))

def gradient(theta, samples):
    return np.tanh(theta) + theta + samples

problem = theorems.SampledProblem(gradient=gradient, sample=sample, dimension=2, pilot_size=2**19)
scenario = theorems.Scenario(problem=problem, steps=20, replicates=600)
"""


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "own.py").write_text(FILE)
    return path


@pytest.fixture(scope="module")
def small():
    return disguised(KNOWN, pilot_size=SMALL)


def verdicts(results, section):
    return {c.name: c.verdict for _, part, c in results.rows() if part.name == section}


def test_true_claims_pass_once_the_pilot_is_large_enough():
    known = KNOWN.replace(problem={"jacobian": [[1]], "minimizer": [1]}, steps=300, replicates=8000)
    scenario = disguised(known, minimizer=[1], tail_index=1.5, pilot_size=2**24)
    results = theorems.validate(scenario, 0, workers=1)
    results.assert_passed()
    assert verdicts(results, "pilot") == {"minimizer": "passed", "tail index": "passed"}
    formulas = {c.verdict for _, part, c in results.rows() if c.name in ("convergence", "exponent")}
    assert formulas == {Verdict.NOT_APPLICABLE}


def test_a_pilot_too_small_to_show_the_limit_is_inconclusive_and_never_fails():
    known = KNOWN.replace(noise={"kind": "pareto", "alpha": 1.3, "skew": 1}, steps=300)
    scenario = disguised(known, minimizer=[1, -1], pilot_size=2**18)
    results = theorems.validate(scenario, 0, workers=1)
    assert results.verdict is Verdict.INCONCLUSIVE
    assert verdicts(results, "pilot")["minimizer"] is Verdict.INCONCLUSIVE
    assert iterate_limit.THEOREM.limit(scenario).largest_pilot_error > scenario.expect.margin


@pytest.mark.parametrize(
    ("given", "check"),
    [
        ({"minimizer": [2, -1]}, "minimizer"),
        ({"tail_index": 1.05}, "tail index"),
        ({"tail_index": 2.5}, "tail index"),
    ],
)
def test_a_false_claim_fails_and_nothing_is_predicted_from_it(given, check, tmp_path):
    scenario = disguised(KNOWN, pilot_size=4 * SMALL, **given)
    results = iterate_limit.check(scenario, 0, workers=1)
    assert [c.name for c in results.checks if c.verdict is Verdict.FAILED] == [check]
    theorems.write_report(results, tmp_path)
    assert "whole interval lies in the band" in (tmp_path / "report.html").read_text("utf-8")
    with pytest.raises(NotApplicable, match=f"given {check}"):
        iterate_limit.limit_law(scenario)


@pytest.mark.parametrize("given", [{"minimizer": [1.1, -1]}, {"tail_index": 1.65}])
def test_a_claim_that_is_slightly_false_does_not_pass(given):
    results = iterate_limit.check(disguised(KNOWN, pilot_size=SMALL, **given), 0, workers=1)
    assert results.scenarios[0].sections[0].verdict is not Verdict.PASSED


def test_a_slowly_varying_factor_does_not_refute_the_true_claims():
    known = KNOWN.replace(noise={"kind": "log-pareto", "alpha": 1.5, "skew": 1})
    scenario = disguised(known, minimizer=[1, -1], tail_index=1.5, pilot_size=8 * SMALL)
    assert theorems.validate(scenario, 0, workers=1).verdict is Verdict.INCONCLUSIVE


def test_finite_variance_is_said_and_refutes_a_heavy_index():
    known = KNOWN.replace(noise={"kind": "gaussian"})
    results = theorems.validate(disguised(known, pilot_size=SMALL), 0, workers=1)
    assert "finite variance, so the limits are Gaussian" in str(results)
    assert results.verdict is not Verdict.FAILED
    false = disguised(known, pilot_size=SMALL, tail_index=1.9)
    assert theorems.validate(false, 0, workers=1).verdict is Verdict.FAILED


def test_discrete_noise_does_not_fail():
    problem = SampledProblem(
        gradient=lambda theta, samples: theta + samples,
        sample=lambda rng, n: rng.choice([-1, 1], (n, 1)),
        dimension=1,
        pilot_size=SMALL,
    )
    scenario = Scenario(problem=problem, steps=8, learning_rate={"initial": 1}, batch=4)
    assert theorems.validate(scenario, 0, workers=1).verdict is not Verdict.FAILED


def test_a_pilot_alone_is_no_pass(small):
    results = theorems.validate(small.replace(update={"clip_norm": 1.0}), 0, workers=1)
    assert [c.subject for c in results.checks if c.verdict is Verdict.PASSED] == [Subject.PILOT]
    assert results.verdict is Verdict.NOT_APPLICABLE


def test_an_assumption_that_holds_by_less_than_the_pilots_error_is_inconclusive(small):
    alpha = small.linearisation.noise.alpha
    edge = small.replace(steps=10, batch={"growth": 0.999 / (alpha - 1)})
    results = theorems.average_limit.check(edge, 0, workers=1)
    assert verdicts(results, "average_limit")["assumptions"] is Verdict.INCONCLUSIVE


def test_runs_from_another_law_do_not_pass_and_put_the_pilot_in_doubt():
    scale = [1.0]
    problem = SampledProblem(
        gradient=lambda theta, samples: theta + samples,
        sample=lambda rng, n: scale[0] * rng.standard_t(1.5, (n, 2)),
        dimension=2,
        pilot_size=SMALL,
    )
    scenario = Scenario(problem=problem, steps=30, replicates=4000)
    iterate_limit.limit_law(scenario)
    scale[0] = 2
    results = iterate_limit.check(scenario, 0, workers=1)
    found = {check.name: check for check in results.checks}
    assert results.verdict is found["equivalence"].verdict is Verdict.INCONCLUSIVE
    for name in ("KS late", "dependence"):
        assert found[name].verdict is Verdict.INCONCLUSIVE
        assert "the pilot is not good enough" in found[name].detail


def test_a_law_with_a_sharp_edge_does_not_fail():
    problem = SampledProblem(
        gradient=lambda theta, samples: theta - samples,
        sample=lambda rng, n: rng.lognormal(0, 3, (n, 1)),
        dimension=1,
        pilot_size=4 * SMALL,
    )
    results = iterate_limit.check(
        Scenario(problem=problem, steps=20, replicates=4000), 0, workers=1
    )
    assert results.verdict is Verdict.INCONCLUSIVE


def test_a_users_sgd_is_judged_on_it(small, root):
    found = runpy.run_path(f"{root}/examples/numpy_sgd.py")
    right, wrong = found["sgd"], found["sgd_with_a_late_scheduler"]
    assert theorems.validate(small, 0, sgd=right, workers=1).verdict is not Verdict.FAILED
    assert theorems.validate(small, 0, sgd=wrong, workers=1).verdict is Verdict.FAILED
    theorems.gate(right, 0, scenarios=[small]).assert_passed()
    assert theorems.gate(wrong, 0, scenarios=[small]).verdict is Verdict.FAILED


@pytest.mark.xdist_group("torch")
def test_torch_gets_a_loss_with_the_right_gradient(need, small, root):
    need("torch")
    sgd = runpy.run_path(f"{root}/examples/torch_sgd.py")["sgd"]
    theorems.gate(sgd, 0, scenarios=[small]).assert_passed()


def test_the_commands_take_a_python_file(file, cli, tmp_path):
    status, out, _ = cli("validate", f"{file}:scenario", "--seed", 0, "--out", tmp_path / "out")
    assert status == 3
    assert "own: Your problem" in out
    assert "at N = 7, 20 the distance is" in out
    assert "Distance to the limit as N grows" in (tmp_path / "out/report.html").read_text("utf-8")

    prediction = json.loads(cli("predict", f"{file}:scenario", "--json")[1])
    estimates = {each["name"]: each for each in prediction["pilot"]["estimates"]}
    assert estimates["Jacobian (1, 1)"]["observed"] == pytest.approx(2, rel=0.01)
    law = prediction["theorems"]["iterate_limit"]["limit_laws"][0]
    assert law["scale_interval"][0] < law["scale"] < law["scale_interval"][1]
    assert "the scale lies in [" in cli("predict", f"{file}:scenario")[1]

    out = cli("sweep", f"{file}:scenario", "--vary", "batch.growth=0,0.5", "--json")[1]
    slow, fast = (point["iterate"]["exponent"] for point in json.loads(out)["points"])
    assert fast / slow == pytest.approx(1.1 / 0.6)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", "expected FILE.py:SCENARIO"),
        (":scenaro", "did you mean 'scenario'?"),
        (":problem", "problem is a SampledProblem, not a scenario"),
    ],
)
def test_a_wrong_name_gets_one_line(name, message, file, cli):
    status, _, err = cli("predict", f"{file}{name}")
    assert (status, err.count("\n")) == (2, 1)
    assert message in err


def test_a_function_that_raises_keeps_its_traceback(file, cli):
    file.write_text(FILE.replace("np.tanh(theta)", "1 / 0"))
    status, _, err = cli("validate", f"{file}:scenario")
    assert status == 2
    assert 'own.py", line 9, in gradient' in err
    assert "ZeroDivisionError" in err


def test_a_toml_file_cannot_name_code(file, tmp_path):
    (toml := tmp_path / "own.toml").write_text(f"problem = '{file}:problem'")
    file.write_text("raise SystemExit('it ran')")
    with pytest.raises(theorems.InputError, match=r"own\.toml: problem: must be"):
        theorems.load_scenario(toml)


def test_threads_give_the_same_bits_and_the_store_keeps_nothing(small, tmp_path):
    scenario = small.replace(steps=600, replicates=2000)
    one, two = (theorems.simulate(scenario, 0, count, store=tmp_path) for count in (1, 2))
    assert np.array_equal(one.iterates, two.iterates)
    assert not list(tmp_path.iterdir())


def test_a_cluster_that_cannot_import_the_file_gives_the_same_bits(need, file):
    need("distributed")
    from distributed import LocalCluster

    scenario = theorems.load_scenario(f"{file}:scenario")
    here = theorems.simulate(scenario, 0, linearised=True)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=1, **options) as cluster:
        there = theorems.simulate(scenario, 0, linearised=True, scheduler=cluster.scheduler_address)
    assert np.array_equal(here.iterates, there.iterates)
    assert np.array_equal(here.linearised.averages, there.linearised.averages)


@pytest.mark.parametrize("name", ["least_squares", "logistic"])
def test_the_examples_do_not_fail(name, root):
    scenario = theorems.load_scenario(f"{root}/examples/{name}.py:scenario")
    scenario = scenario.replace(problem={"pilot_size": 4 * SMALL}, steps=30, replicates=500)
    assert theorems.validate(scenario, 0, workers=1).verdict is Verdict.INCONCLUSIVE
    assert scenario.linearisation.noise.alpha == pytest.approx(1.5, abs=0.2)
