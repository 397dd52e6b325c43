"""What a sweep computes, against closed forms, plain loops and planted faults."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import theorems
from theorems import InputError, Scenario, average_limit, iterate_limit
from theorems.algorithm.schedules import Batch
from theorems.checks.limit import Limit
from theorems.results import Verdict
from theorems.sgd.block import Block
from theorems.sweeping import run
from theorems.sweeping.budget import most_steps

SMALL = Scenario(steps=60, replicates=1000, noise={"kind": "stable", "alpha": 1.5})
CURVED = SMALL.replace(problem={"kind": "curved"}, noise={"scale": 0.1})


def predicted(vary, scenario=SMALL, samples=None):
    return theorems.sweep(scenario, vary, samples, simulate=False, workers=1)


def simulated(vary, scenario=SMALL, **options):
    return theorems.sweep(scenario, vary, workers=1, **options)


def test_points_come_in_order_with_the_papers_exponents():
    found = predicted({"noise.alpha": np.array([1.2, 1.6]), "batch.growth": [0, 0.5]})
    assert [tuple(p.settings.values()) for p in found.points] == [
        (a, r) for a in (1.2, 1.6) for r in (0, 0.5)
    ]
    for point in found.points:
        alpha, r = point.settings.values()
        assert point.iterate.exponent == pytest.approx((1 / alpha - 1) * (r + 0.6))
        assert point.average.exponent == pytest.approx((1 / alpha - 1) * (1 + r))
        assert point.moment.bound_exponent == pytest.approx(point.moment.p - 1)
        assert point.moment.exponent == pytest.approx(point.moment.p * (1 - 1 / alpha))
        assert point.iterate.observed_exponent is point.verdict is None
    assert (found.passed, found.exit_status) == (False, 0)


def test_error_90_is_that_of_a_plain_recursion_of_means_and_variances():
    scenario = Scenario(steps=30, start=[2.0], noise={"kind": "gaussian"}, batch={"growth": 0.5})
    for point in predicted({"learning_rate.initial": [0.05, 0.7]}, scenario).points:
        mean, variance = 2.0, 0.0
        for i in range(1, 31):
            rate = point.settings["learning_rate.initial"] * i**-0.6
            mean *= 1 - rate
            variance = (1 - rate) ** 2 * variance + rate**2 / math.ceil(i**0.5)
        law = stats.foldnorm(abs(mean) / variance**0.5, scale=variance**0.5)
        assert point.iterate.error_90 == pytest.approx(law.ppf(0.9), rel=1e-7)
        assert point.iterate.tail_index is None


@pytest.mark.parametrize("alpha", [1.3, 1.6, 1.9])
def test_steps_until_the_limit_are_the_theorems_own(alpha):
    scenario = theorems.load_scenario("pareto-skewed").replace(noise={"alpha": alpha})
    (point,) = predicted({}, scenario).points
    for errors, theorem in ((point.iterate, iterate_limit), (point.average, average_limit)):
        assert errors.steps_until_limit == theorem.steps_until(scenario)
        assert errors.limit_out_of_reach == (errors.steps_until_limit is None)


def test_a_theorem_still_applies_where_the_far_horizons_are_unknown(monkeypatch):
    def unknown(*_):
        raise theorems.NotApplicable("too far")

    monkeypatch.setattr(Limit, "steps_until", unknown)
    found = predicted({})
    assert found.points[0].iterate.exponent == pytest.approx(-0.2)
    assert found.tables[0].rows[0][-1] == "-"


def test_the_runs_bear_out_every_prediction():
    found = simulated({"update.momentum": [0, 0.5], "average.start": [1, 5]})
    assert found.passed, str(found)
    for errors in (point.errors(of) for point in found.points for of in ("iterate", "average")):
        for value, (low, high) in (
            (errors.finite_exponent, errors.observed_exponent_interval),
            (errors.error_90, errors.observed_error_90_interval),
            (errors.finite_hill, errors.observed_hill_interval),
        ):
            assert abs(value - (low + high) / 2) < 2 * (high - low)  # eight standard errors


def test_a_fault_at_one_point_fails_that_point_with_a_figure(monkeypatch):
    correct = Block.run

    def too_slow(block, cancelled=None):
        growth = np.array(block.checkpoints)[:, None, None, None] ** 0.3
        return correct(block, cancelled) * (growth if block.scenario.batch.growth else 1)

    monkeypatch.setattr(Block, "run", too_slow)
    found = simulated({"batch.growth": [0, 0.5]})
    assert [point.verdict for point in found.points] == [Verdict.PASSED, Verdict.FAILED]
    assert found.exit_status == 1
    assert "rate" in {check.name for _, _, check in found.problems()}
    assert all(check.figure is not None for _, _, check in found.problems())


def test_runs_that_never_settle_do_not_pass_against_a_linearised_law(monkeypatch):
    assert simulated({"replicates": [40_000]}, CURVED).passed
    monkeypatch.setattr(Block, "run", lambda block, cancelled=None: np.full(block.shape, 50.0))
    found = simulated({}, CURVED)
    (rate,) = (check for check in found.scenarios[0].sections[0].checks if check.name == "rate")
    assert (rate.verdict, found.passed) == (Verdict.INCONCLUSIVE, False)
    assert found.points[0].iterate.observed_exponent == pytest.approx(0, abs=1e-9)


def test_a_wrong_exponent_does_not_pass(monkeypatch):
    monkeypatch.setattr(type(average_limit.THEOREM), "exponent", lambda *_: -0.5)
    assert [check.name for _, _, check in simulated({}).problems()] == ["exponent"]


def test_the_points_share_the_level_and_can_be_repeated_alone(monkeypatch):
    levels, judge = [], run.judged
    monkeypatch.setattr(run, "judged", lambda *given: levels.append(given[-1]) or judge(*given))
    found = simulated({"noise.alpha": [1.3, 2.5, 1.7]}, level=1e-7)
    assert levels == [5e-8, 5e-8]
    alone = eval(found.scenarios[1].command, {"theorems": theorems, "scenario": SMALL})
    assert alone.points[0] == found.points[2]


def test_the_scenarios_own_claims_are_not_held_against_other_points():
    claiming = CURVED.replace(expect={"near_limit": True, "distance": 1e-4})
    found = simulated({"learning_rate.initial": [0.05]}, claiming)
    assert found.verdict is not Verdict.FAILED
    assert found.scenarios[0].settings["expect"]["near_limit"] is False


def test_bad_points_are_marked_and_the_rest_run():
    vary = {"learning_rate": [0.5, -1, 3], "batch": [1, 10**11]}
    found = simulated(vary)
    statuses = ["ok", "not simulated", "invalid", "invalid", "diverges", "diverges"]
    assert [point.status for point in found.points] == statuses
    assert found.passed
    assert found.points[1].iterate.error_90 > 0
    assert found.points[1].iterate.observed_error_90 is None
    assert all(point.iterate.error_90 is None and point.notes for point in found.points[2:])


@pytest.mark.parametrize("steps", [150, 3000])
def test_divergence_that_shows_only_in_the_runs_is_marked(steps):
    problem = {"kind": "regression", "hessian": np.eye(10)}
    scenario = Scenario(steps=steps, replicates=100, problem=problem, noise={"kind": "gaussian"})
    found = simulated({"learning_rate": [0.01, 0.9]}, scenario)
    assert [point.status for point in found.points] == ["ok", "diverges"]
    assert found.points[1].iterate.linearised_error_90 is None


def test_a_point_shows_no_number_that_it_does_not_have():
    plain, clipped = simulated({"update.clip_value": [None, 1.0]}).points
    assert (plain.law, clipped.law, clipped.verdict) == ("exact", None, Verdict.NOT_APPLICABLE)
    assert "clipping" in clipped.iterate.reason
    assert clipped.iterate.observed_exponent < 0
    assert {k for k, v in clipped.iterate if isinstance(v, float)} == {
        "observed_exponent",
        "observed_error_90",
        "observed_hill",
    }
    assert simulated({"update.kind": ["adam"]}).exit_status == 3

    (curved,) = predicted({}, CURVED).points
    assert (curved.law, curved.iterate.error_90) == ("linearised", None)
    assert (curved.average.applies, curved.average.exponent) == (False, None)
    assert curved.average.steps_until_limit is None
    assert curved.iterate.linearised_error_90 > 0


AWKWARD = {
    "steps": [1, 2, 7],
    "average.start": [0, 59, 60, 500],
    "average.decay": [0.9],
    "update.weight_decay": [0.1],
    "start": [[1e4]],
    "learning_rate": [[0.0] * 30 + [0.1] * 30, lambda i: 0.3 / i, 1.0],
    "problem.kind": ["linear", "regression"],
}


@pytest.mark.parametrize("key", AWKWARD)
def test_any_key_can_be_varied(key, tmp_path):
    found = simulated({key: AWKWARD[key], "replicates": [200]})
    assert {point.status for point in found.points} == {"ok"}
    assert found.verdict is not Verdict.FAILED
    theorems.write_report(found, tmp_path)
    assert "NaN" not in found.model_dump_json(include={"points"})


def test_an_axis_that_no_noise_reaches_has_no_rate():
    scenario = SMALL.replace(problem={"hessian": np.eye(2)}, start=[1, 0], learning_rate=0.1)
    found = simulated({"noise.mixing": [[[0], [1]]], "batch.growth": [0.5]}, scenario)
    errors = found.points[0].iterate
    assert errors.error_90 == pytest.approx(0.9**60)
    assert errors.exponent is errors.finite_exponent is errors.observed_exponent is None


def test_a_change_of_kind_keeps_what_it_can_and_names_the_rest():
    skewed = SMALL.replace(noise={"skew": 0.5, "scale": 3})
    found = predicted({"noise.kind": ["pareto", "student", "gaussian"]}, skewed)
    assert [point.alpha for point in found.points] == [1.5, 1.5, 2]
    assert [len(point.notes) for point in found.points] == [0, 1, 2]
    assert found.points[1].notes == ["noise.skew is left out for student"]
    same = predicted({}, skewed.replace(noise={"kind": "student", "alpha": 1.5, "scale": 3}))
    assert found.points[1].iterate == same.points[0].iterate


def test_a_constant_step_has_kestens_tail_index():
    (point,) = predicted({"learning_rate.initial": [0.8]}, "constant-step").points
    assert point.iterate.tail_index == pytest.approx(1.5464, abs=1e-4)


@given(
    st.sampled_from([0.3, 1, 2.5, 40]),
    st.sampled_from([0, 1e-3, 0.1, 1 / 3, 0.5, 1, 2]) | st.floats(0, 2),
    st.integers(40, 10**6),
)
def test_the_most_steps_that_fit_are_those_of_a_running_sum(initial, growth, samples):
    totals = np.cumsum(np.ceil(initial * np.arange(1.0, samples + 2) ** growth - 1e-9))
    steps = int((totals <= samples).sum())
    assert most_steps(Batch(initial=initial, growth=growth), samples) == (steps, totals[steps - 1])


def test_a_huge_number_of_samples_is_counted_exactly():
    steps = (math.isqrt(8 * 10**13 + 1) - 1) // 2
    assert most_steps(Batch(growth=1), 10**13) == (steps, steps * (steps + 1) // 2)
    assert most_steps(Batch(initial=7), 10**15) == (10**15 // 7, 10**15 // 7 * 7)


def test_samples_work_with_listed_and_computed_batches():
    found = predicted({"batch": [lambda i: 1 + i % 2, [2] * 60, [9] * 60, 500]}, samples=300)
    assert [point.steps for point in found.points] == [200, None, 33, None]
    assert "take only 120 samples" in found.points[1].notes[0]
    assert "first batch" in found.points[3].notes[0]


def test_the_best_point_has_the_least_error_for_its_task():
    vary = {"noise.scale": [1, 2], "learning_rate.decay": [0.2, 0.7], "batch.growth": [0, 0.2, 1]}
    found = predicted(vary, samples=1e4)
    assert len(found.best) == 4
    for best in found.best:
        rivals = [p for p in found.points if p.settings["noise.scale"] == best.given["noise.scale"]]
        winner = min(rivals, key=lambda point: point.errors(best.of).error_90)
        assert (best.settings, best.steps, best.basis) == (winner.settings, winner.steps, "exact")
        assert best.sentence in str(found)
    average = found.best[1]
    assert average.quicker.steps < average.steps
    assert average.error_90 < average.quicker.error_90 <= 1.1 * average.error_90


def test_points_with_no_law_are_ranked_by_the_runs_or_owned_up_to():
    vary = {"update.kind": ["sgd", "adam"]}
    assert [(b.basis, b.unranked) for b in predicted(vary, samples=50).best] == [("exact", 1)] * 2
    ranked = simulated(vary, samples=50).best
    assert [(best.basis, best.unranked) for best in ranked] == [("observed", 0)] * 2


def test_processes_give_the_same_points(monkeypatch):
    monkeypatch.setattr(run, "_POINTS_A_PROCESS", 1)
    vary = {"noise.alpha": [1.2, 2.5, 1.7]}
    assert theorems.sweep(SMALL, vary, simulate=False, workers=2) == predicted(vary)


@pytest.mark.parametrize(
    ("vary", "samples", "message"),
    [
        ({"noise.alhpa": [1.2]}, None, "did you mean 'noise.alpha'"),
        ({"alpha": [1.2]}, None, "did you mean 'noise.alpha'"),
        ({"update.betas": [[0.5, 0.5]]}, None, "unknown key"),
        ({"noise.alpha": 1.2}, None, "list of values"),
        ({"noise.kind": "pareto"}, None, "list of values"),
        ({"noise.alpha": []}, None, "no values"),
        ({"noise.alpha": [math.nan]}, None, "finite"),
        ({"batch.growth": [1, 1.0]}, None, "more than once"),
        ({"batch": [1], "batch.growth": [0]}, None, "as a whole"),
        ({"name": ["a"]}, None, "changes nothing"),
        ({"steps": range(1, 10**12)}, None, "the limit is 2,500"),
        ({"steps": range(1, 99), "batch": range(1, 99)}, None, "9,604 points"),
        ({"noise.alpha": [3, 4]}, None, "no point can be run.*alpha"),
        ({"steps": [10**12]}, None, "no point can be simulated"),
        ({"batch": [10**7, 10**7 + 1]}, None, "the sweep needs 1.2e.12"),
        ({"steps": [10]}, 100, "cannot be varied"),
        *(({}, samples, "whole number") for samples in (0, 2.5, math.inf, math.nan, 1e16, "9")),
    ],
)
def test_bad_grids_are_refused_before_any_work(vary, samples, message, monkeypatch):
    monkeypatch.setattr(run, "run_plan", None)
    with pytest.raises(InputError, match=message):
        theorems.sweep(SMALL, vary, samples)
