"""Wrong predictions, which each kind of check must reject.

Retesting lets a p-value above 0.04 pass. So each control is sized for a typical first p-value under
1e-20: that is nine standard errors, and a miss needs a draw seven from its mean.
"""

from dataclasses import replace

import pytest

from theorems import (
    Scenario,
    Stable,
    average_limit,
    constant_step,
    iterate_limit,
    load_scenario,
    moment_bound,
)
from theorems.checks import against_law, moment_probes
from theorems.checks.judging import Probe, judge
from theorems.checks.limit_probes import limit_probes
from theorems.checks.trial import Trial, own_sampler
from theorems.results import Verdict
from theorems.sgd.workers import Workers

TRUTH = Scenario(
    steps=100,
    replicates=20_000,
    noise={"kind": "stable", "alpha": 1.5, "skew": 0.8},
    learning_rate={"initial": 0.8, "decay": 0.5},
    batch={"growth": 0.4},
    expect={"distance": 0.005, "near_limit": True},
)
LIMITS = pytest.mark.parametrize(
    "theorem", [iterate_limit, average_limit], ids=["iterate", "average"]
)


@pytest.fixture
def verdicts(seed):
    """Judges the named probes one by one, on the SGD that `really` makes of each scenario."""

    def run(probes, names, really=lambda scenario: scenario):
        simulate, trials = own_sampler(Workers(1)), {}

        def trial_at(stage):
            trial = Trial(lambda scenario, *rest: simulate(really(scenario), *rest), seed, stage)
            return trials.setdefault(stage.number, trial)

        by_name = {probe.name: probe for probe in probes}
        return {judge([by_name[name]], trial_at, 1e-9)[0].verdict for name in names}

    return run


def the_truth(scenario):
    return TRUTH.replace(replicates=scenario.replicates)


@LIMITS
@pytest.mark.parametrize(
    "wrong",
    [{"alpha": 1.6}, {"alpha": 1.4}, {"scale": 1.15}, {"scale": 0.85}, {"skew": -0.8}],
    ids=str,
)
def test_wrong_noise_law(theorem, wrong, verdicts):
    probes = theorem.THEOREM.plan(TRUTH.replace(noise=wrong))
    assert verdicts(probes, ["KS late", "AD late"], the_truth) == {Verdict.FAILED}


@LIMITS
def test_wrong_tail(theorem, verdicts):
    probes = theorem.THEOREM.plan(TRUTH.replace(noise={"alpha": 1.8}, replicates=200_000))
    assert verdicts(probes, ["Hill", "tail counts"], the_truth) == {Verdict.FAILED}


@LIMITS
def test_wrong_schedule(theorem, verdicts):
    probes = theorem.THEOREM.plan(TRUTH.replace(batch={"growth": 0}))
    assert verdicts(probes, ["KS early", "AD early", "rate"], the_truth) == {Verdict.FAILED}


def limit_is_rejected(claim, wrong_limit, verdicts):
    """By computation, and by the simulation."""
    wrong, axis, steps = (
        replace(claim, limit=wrong_limit),
        claim.directions[0],
        claim.scenario.steps,
    )

    def simulated(trial):
        sample = claim.errors(trial.paths(claim.scenario), axis)[steps]
        return against_law.anderson_darling(sample, wrong.limit_law(axis, steps), "")

    probes = [*limit_probes(wrong), Probe("simulated", simulated)]
    return verdicts(probes, ["convergence", "simulated"]) == {Verdict.FAILED}


@LIMITS
@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda law: Stable(2, 0, law.scale), id="gaussian"),
        pytest.param(lambda law: replace(law, alpha=law.alpha + 0.1), id="alpha"),
        pytest.param(lambda law: replace(law, scale=law.scale * 1.15), id="scale"),
        pytest.param(lambda law: replace(law, beta=-law.beta), id="skew"),
    ],
)
def test_wrong_limit(theorem, spoil, verdicts):
    claim = theorem.claim(TRUTH)
    assert limit_is_rejected(claim, lambda *where: spoil(theorem.limit_law(*where)), verdicts)


@LIMITS
def test_normaliser_that_ignores_the_batch_size(theorem, verdicts):
    def unbatched(scenario, direction, step):
        return theorem.limit_law(scenario.replace(batch={"growth": 0}), direction, step)

    claim = theorem.claim(TRUTH)
    assert limit_is_rejected(claim, unbatched, verdicts)
    assert verdicts(limit_probes(replace(claim, limit=unbatched)), ["equivalence"]) == {
        Verdict.FAILED
    }


@LIMITS
def test_pure_power_normaliser_for_a_slowly_varying_tail(theorem, verdicts):
    def pure_power(scenario, direction, step):
        return theorem.limit_law(
            scenario.replace(noise={"kind": "pareto", "alpha": 1.5}), direction, step
        )

    claim = theorem.claim(load_scenario("log-pareto").replace(steps=60))
    assert limit_is_rejected(claim, pure_power, verdicts)


def test_unshifted_drift_at_decay_one(verdicts):
    def unshifted(scenario, direction, step):
        law = iterate_limit.stationary_law(scenario, direction, kappa=0)
        return replace(law, scale=law.scale / iterate_limit.normaliser(scenario, step))

    claim = iterate_limit.claim(load_scenario("decay-one").replace(steps=60))
    assert limit_is_rejected(claim, unshifted, verdicts)


def test_continuous_time_limit_at_a_constant_step(verdicts):
    def continuous(scenario, direction, step):
        return iterate_limit.limit_law(
            scenario.replace(learning_rate={"decay": 1e-9}), direction, step
        )

    # With stable noise the true limit has all but arrived, so only the wrong one is rejected.
    claim = iterate_limit.claim(TRUTH.replace(learning_rate={"decay": 0}))
    assert limit_is_rejected(claim, continuous, verdicts)


@LIMITS
def test_heavy_tailed_limit_for_finite_variance(theorem, verdicts):
    claim = theorem.claim(load_scenario("gaussian").replace(steps=100, replicates=60_000))
    assert limit_is_rejected(
        claim, lambda *at: replace(theorem.limit_law(*at), alpha=1.7), verdicts
    )


@LIMITS
def test_independent_coordinates_for_regression(theorem, verdicts):
    def additive(scenario, direction, step):
        flat = scenario.replace(problem={"kind": "quadratic", "hessian": scenario.problem.hessian})
        return theorem.limit_law(flat, direction, step)

    claim = theorem.claim(load_scenario("regression").replace(steps=60, replicates=20_000))
    assert limit_is_rejected(claim, additive, verdicts)


def test_curvature_left_out_of_the_jacobian(verdicts):
    def flat(scenario, direction, step):
        return average_limit.limit_law(scenario.replace(problem={"curvature": 0}), direction, step)

    claim = average_limit.claim(load_scenario("curved").replace(steps=100, replicates=60_000))
    assert limit_is_rejected(claim, flat, verdicts)


def test_coupling_where_jumps_are_too_large(verdicts):
    def as_if_linear(scenario, direction, step):
        linear = scenario.replace(
            problem={"kind": "quadratic", "hessian": scenario.problem.jacobian}
        )
        return average_limit.limit_law(linear, direction, step)

    scenario = load_scenario("outside-large-jumps").replace(
        replicates=2000, expect={"gap_falls": True}
    )
    claim = replace(average_limit.claim(scenario), limit=as_if_linear)
    assert verdicts(limit_probes(claim), ["coupling"]) == {Verdict.FAILED}


def test_envelope_for_far_smaller_noise(verdicts):
    quiet = TRUTH.replace(noise={"scale": 0.02})
    probes = moment_bound.THEOREM.plan(quiet)
    names = [probe.name for probe in probes if probe.name.startswith("envelope")]
    assert verdicts(probes, names, the_truth) == {Verdict.FAILED}
    too_low = {1.2: moment_bound.envelope(quiet, 1.2)[-1]}
    assert moment_probes.exact_moment(TRUTH, too_low).verdict is Verdict.FAILED


@pytest.mark.parametrize("problem", ["quadratic", "curved"])
def test_batches_that_never_grow(problem, verdicts):
    probes = moment_bound.THEOREM.plan(TRUTH.replace(problem={"kind": problem}))
    names = ["sharp exponent", "batch growth"]
    assert verdicts(probes, names, lambda s: s.replace(batch={"growth": 0})) == {Verdict.FAILED}


def test_constant_step_tail_at_another_learning_rate(verdicts):
    scenario = load_scenario("constant-step").replace(steps=50)
    probes = constant_step.THEOREM.plan(scenario)
    slower = {"learning_rate": {"initial": 0.5}}
    assert verdicts(probes, ["Hill"], lambda s: s.replace(**slower)) == {Verdict.FAILED}

    def heavier_when_changed(asked):
        changed = asked.fingerprint != scenario.fingerprint
        return (
            asked.replace(learning_rate={"initial": 1.2}, batch={"initial": 1})
            if changed
            else asked
        )

    names = ["moves with learning rate", "moves with batch size"]
    assert verdicts(probes, names, heavier_when_changed) == {Verdict.FAILED}
