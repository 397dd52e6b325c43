"""No declared limit lets wrong code through, or fails right code."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from implementations import plain, scaled_rate
from twins import limited, random_limits, random_recipe, settings_of, twin, wrong_after

import theorems
from theorems import Capabilities, InputError, Scenario
from theorems.gating.spot_check import spot_check

STABLE = {"kind": "stable", "alpha": 1.5}
FLOAT32 = twin("numpy", settings_of({}))
seeds = st.integers(0, 2**32 - 1)


@pytest.fixture(autouse=True, scope="module")
def _no_diagnosis():
    """These tests need only the verdict, and a diagnosis takes longer than that does."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("theorems.gating.gate.diagnose", lambda *_, **__: [])
        yield


def frozen(run):
    return ((run.start, run.start) for _ in range(run.steps))


def in_torch(run):
    return twin("torch", settings_of({}))(run)


def gated(implementation, limits, seed, **options):
    declared = Capabilities(**limits)
    return theorems.gate(limited(implementation, limits), seed, capabilities=declared, **options)


def drawn(seed, with_recipe):
    """Limits, a recipe that they allow, and float32 code that follows both."""
    rng = np.random.default_rng(seed)
    limits, recipe = random_limits(rng), {}
    limits.pop("max_replicates", None)  # it only multiplies the calls
    if with_recipe:
        update = random_recipe(rng)["update"]
        update = {key: update[key] for key in update.keys() - {"clip_norm", "weight_decay"}}
        recipe, limits = {"update": update, "steps": 30}, limits | {"average_from": 3}
    used = settings_of(recipe) | {"start": limits.get("average_from", 1)}
    return limits, recipe, twin("numpy", used)


@settings(max_examples=10)
@given(seeds, st.booleans(), st.booleans())
def test_no_limits_fail_right_float32_code(seed, replay, with_recipe):
    limits, recipe, right = drawn(seed, with_recipe)
    gated(right, limits, seed, replay=replay, recipe=recipe).assert_passed()


@settings(max_examples=10)
@given(seeds, st.booleans(), st.booleans(), st.integers(1, 6), st.sampled_from([0, 0.5, -1]))
@example(0, False, False, 1, 0.5)
def test_no_limits_pass_code_that_is_right_only_at_first(seed, replay, with_recipe, step, factor):
    limits, recipe, right = drawn(seed, with_recipe)
    wrong = wrong_after(right, step, factor)
    assert gated(wrong, limits, seed, replay=replay, recipe=recipe).exit_status == 1


@pytest.mark.parametrize("replay", [True, False])
@pytest.mark.parametrize("hiding", ["last_step_only", "average_only"])
def test_regression_alone_is_judged_to_its_end(hiding, replay):
    limits = {"problems": ["regression"], hiding: True}
    assert gated(wrong_after(plain, 100, 0), limits, 0, replay=replay).exit_status == 1


def test_a_late_average_is_reached():
    def constant_average(run):
        return ((theta, 0 * theta + 7) for theta, _ in plain(run))

    assert gated(frozen, {"average_from": 2000, "average_only": True}, 0).exit_status == 1
    assert gated(constant_average, {"average_from": 2000}, 0).first_wrong.startswith("step 2,000")


def test_an_average_out_of_reach_is_listed_or_refused():
    results = gated(plain, {"average_from": 10**9}, 0, replicates=100)
    assert "averaging: the run ends before step 1,000,000,000, its start" in results.not_exercised
    with pytest.raises(InputError, match="nothing can judge"):
        gated(frozen, {"average_from": 10**9, "average_only": True}, 0, replicates=100)


@pytest.mark.xdist_group("torch")
@pytest.mark.parametrize("most", [1e-3, 1, 1e4])
def test_float32_autograd_passes_under_any_gradient_limit(most, need):
    need("torch")
    results = gated(in_torch, {"max_gradient": most}, 0, replicates=400)
    results.assert_passed()
    assert "curved" in [each.name for each in results.scenarios]


@pytest.mark.parametrize("replay", [True, False])
@pytest.mark.parametrize(
    "settings",
    [
        {"start": [1e9]},
        {"problem": {"minimizer": [1e4]}},
        {"problem": {"minimizer": [1e12]}},
        {"start": [1], "learning_rate": {"initial": 1e-6}},
        {"problem": {"kind": "curved"}, "noise": STABLE | {"scale": 1e-9}},
    ],
)
def test_where_rounding_hides_the_noise_nothing_is_misjudged(settings, replay):
    scenario = Scenario(**{"noise": STABLE, "steps": 60, "replicates": 1000, **settings})

    def outcome(implementation):
        try:
            results = theorems.gate(implementation, 0, scenarios=scenario, replay=replay)
        except InputError as error:
            return "refused", str(error)
        return results.headline, str(results)

    verdict, text = outcome(FLOAT32)
    assert verdict in ("refused", "PASSED")
    assert "float32 rounding would hide" in text
    assert outcome(frozen)[0] in ("refused", "FAILED")


@pytest.mark.parametrize("limits", [{}, {"max_dimension": 1, "max_gradient": 10}])
@pytest.mark.parametrize(
    "noise", [{"mixing": [[1, 0, 1], [0, 1, -1]]}, {"elliptical": True}, {"skew": 0.5}]
)
def test_a_linear_problem_with_dependent_noise(noise, limits):
    problem = {"kind": "linear", "jacobian": [[1, 1.5], [-0.5, 1]]}
    scenario = Scenario(problem=problem, noise=STABLE | noise, steps=20, replicates=1000)
    gated(FLOAT32, limits, 0, scenarios=scenario).assert_passed()
    assert gated(scaled_rate(0.5), limits, 0, scenarios=scenario, replay=False).exit_status == 1


def test_scenarios_that_were_not_run_are_listed():
    def breaks_on_large_noise(run):
        assert run.scenario.noise.scale < 1e9
        return plain(run)

    results = theorems.gate(breaks_on_large_noise, 0, replicates=100)
    assert [each.name for each in results.scenarios] == ["at-minimum", "far-start", "huge-noise"]
    assert results.tested == "breaks_on_large_noise, as plain SGD"
    assert "regression, spikes: not run, since it broke in huge-noise" in results.not_exercised[0]
    other = gated(plain, {"problems": ["quadratic"]}, 0, scenarios="curved")
    assert "the scenario curved" in other.not_exercised[1]


def test_a_sampled_problem_is_gated_or_listed():
    problem = theorems.SampledProblem(
        gradient=lambda theta, samples: theta - samples,
        sample=lambda rng, n: rng.standard_t(1.5, (n, 2)),
        dimension=2,
        minimizer=[0, 0],
    )
    scenario = Scenario(problem=problem, steps=30, replicates=1000)
    theorems.gate(FLOAT32, 0, scenarios=scenario).assert_passed()
    assert theorems.gate(scaled_rate(0.5), 0, scenarios=scenario, replay=False).exit_status == 1
    for limits in ({"max_dimension": 1}, {"max_gradient": 1}):
        results = gated(plain, limits, 0, scenarios=scenario)
        assert results.exit_status == 3
        assert "outside the declared limits" in results.not_exercised[-1]


def test_a_spot_check_of_a_huge_scenario_keeps_what_fits():
    scenario = Scenario(noise=STABLE, steps=10**12, batch={"growth": 3})
    right = spot_check(plain, scenario, Capabilities(), 0)
    assert right.section.verdict == "passed"
    assert right.trace.samples.size <= 2e7 < right.trace.samples.size + 95**3
    short = scenario.replace(steps=20, batch=2)
    assert spot_check(wrong_after(plain, 7, 2), short, Capabilities(), 0).first_wrong == (
        "step 8 of scenario"
    )
    too_large = spot_check(plain, scenario.replace(batch=10**9), Capabilities(), 0)
    assert not too_large.section.checks
