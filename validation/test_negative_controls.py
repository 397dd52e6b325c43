"""Wrong predictions, which each kind of check must reject.

Retesting lets a p-value above 0.04 pass. So each control is sized for a typical first p-value under
1e-20: that is nine standard errors, and a miss needs a draw seven from its mean.
"""

from dataclasses import replace
from functools import partial

import pytest
from figure_reading import shows_a_miss

from theorems import (
    Scenario,
    Stable,
    average_limit,
    constant_step,
    finite_horizon,
    iterate_limit,
    load_scenario,
    moment_bound,
)
from theorems.checks import against_law, formula_probes, limit_probes, moment_probes
from theorems.checks.estimator import Estimator
from theorems.checks.judging import Probe, judge
from theorems.checks.limit import Limit
from theorems.checks.trial import Simulator, Trial
from theorems.results import Verdict
from theorems.sgd.workers import Threads, Workers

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


OURS = Simulator(Workers(Threads(1)))


class Mistaken:
    """An SGD that runs what `really` makes of each scenario."""

    is_ours, keeps_order, simulator = False, True, OURS

    def __init__(self, really):
        self.really = really

    def paths(self, scenario, *rest):
        return OURS.paths(self.really(scenario), *rest)


def plan(module, scenario):
    return module.THEOREM.plan(scenario, Mistaken(None))


@pytest.fixture
def verdicts(seed):
    """Judges the named probes one by one. Each that does not pass must show why in a figure."""

    def run(probes, names, really=lambda scenario: scenario):
        trials, by_name = {}, {probe.name: probe for probe in probes}

        def trial_at(stage):
            return trials.setdefault(stage.number, Trial(Mistaken(really), seed, stage))

        judged = [judge([by_name[name]], trial_at, 1e-9)[0] for name in names]
        for check, figure in judged:
            assert check.verdict is Verdict.PASSED or shows_a_miss(figure), check
        return {check.verdict for check, _ in judged}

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
    probes = plan(theorem, TRUTH.replace(noise=wrong))
    assert verdicts(probes, ["KS late", "AD late"], the_truth) == {Verdict.FAILED}


@LIMITS
def test_wrong_tail(theorem, verdicts):
    probes = plan(theorem, TRUTH.replace(noise={"alpha": 1.8}, replicates=200_000))
    assert verdicts(probes, ["Hill", "tail counts"], the_truth) == {Verdict.FAILED}


@LIMITS
def test_wrong_schedule(theorem, verdicts):
    probes = plan(theorem, TRUTH.replace(batch={"growth": 0}))
    assert verdicts(probes, ["KS early", "AD early", "rate"], the_truth) == {Verdict.FAILED}


def with_law(limit, law):
    return replace(limit, stated=law)


def limit_is_rejected(limit, wrong_law, verdicts):
    """By computation, and by the simulation."""
    wrong, axis, steps = with_law(limit, wrong_law), limit.directions[0], limit.scenario.steps

    def simulated(trial):
        sample = limit.estimator.errors(trial.paths(limit.scenario), axis)[steps]
        return against_law.anderson_darling(sample, wrong.law(axis, steps), "")

    probes = [
        Probe("computed", lambda _: formula_probes.convergence(wrong)),
        Probe("simulated", simulated),
    ]
    return verdicts(probes, ["computed", "simulated"]) == {Verdict.FAILED}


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
    limit = theorem.THEOREM.limit(TRUTH)
    assert limit_is_rejected(limit, lambda *where: spoil(theorem.limit_law(*where)), verdicts)


@LIMITS
def test_normaliser_that_ignores_the_batch_size(theorem, verdicts):
    def unbatched(scenario, direction, step):
        return theorem.limit_law(scenario.replace(batch={"growth": 0}), direction, step)

    limit = theorem.THEOREM.limit(TRUTH)
    assert limit_is_rejected(limit, unbatched, verdicts)
    equivalence = Probe("near", partial(limit_probes.equivalence, with_law(limit, unbatched)))
    assert verdicts([equivalence], ["near"]) == {Verdict.FAILED}


@LIMITS
def test_pure_power_normaliser_for_a_slowly_varying_tail(theorem, verdicts):
    def pure_power(scenario, direction, step):
        return theorem.limit_law(
            scenario.replace(noise={"kind": "pareto", "alpha": 1.5}), direction, step
        )

    limit = theorem.THEOREM.limit(load_scenario("log-pareto").replace(steps=60))
    assert limit_is_rejected(limit, pure_power, verdicts)


def test_unshifted_drift_at_decay_one(verdicts):
    def unshifted(scenario, direction, step):
        law = iterate_limit.stationary_law(scenario, direction, kappa=0)
        return replace(law, scale=law.scale / iterate_limit.normaliser(scenario, step))

    limit = iterate_limit.THEOREM.limit(load_scenario("decay-one").replace(steps=60))
    assert limit_is_rejected(limit, unshifted, verdicts)


def test_continuous_time_limit_at_a_constant_step(verdicts):
    def continuous(scenario, direction, step):
        return iterate_limit.limit_law(
            scenario.replace(learning_rate={"decay": 1e-9}), direction, step
        )

    # With stable noise the true limit has all but arrived, so only the wrong one is rejected.
    limit = iterate_limit.THEOREM.limit(TRUTH.replace(learning_rate={"decay": 0}))
    assert limit_is_rejected(limit, continuous, verdicts)


@LIMITS
def test_heavy_tailed_limit_for_finite_variance(theorem, verdicts):
    limit = theorem.THEOREM.limit(load_scenario("gaussian").replace(steps=100, replicates=60_000))
    assert limit_is_rejected(
        limit, lambda *at: replace(theorem.limit_law(*at), alpha=1.7), verdicts
    )


@LIMITS
def test_independent_coordinates_for_regression(theorem, verdicts):
    def additive(scenario, direction, step):
        flat = scenario.replace(problem={"kind": "quadratic", "hessian": scenario.problem.hessian})
        return theorem.limit_law(flat, direction, step)

    limit = theorem.THEOREM.limit(load_scenario("regression").replace(steps=60, replicates=20_000))
    assert limit_is_rejected(limit, additive, verdicts)


def test_curvature_left_out_of_the_jacobian(verdicts):
    def flat(scenario, direction, step):
        return average_limit.limit_law(scenario.replace(problem={"curvature": 0}), direction, step)

    limit = average_limit.THEOREM.limit(
        load_scenario("curved").replace(steps=100, replicates=60_000)
    )
    assert limit_is_rejected(limit, flat, verdicts)


@pytest.mark.parametrize(("stated", "verdict"), [(True, "failed"), (False, "inconclusive")])
def test_coupling_where_jumps_are_too_large(stated, verdict, verdicts):
    scenario = load_scenario("outside-large-jumps").replace(
        replicates=2000, expect={"gap_falls": stated}
    )
    regardless = Limit(Estimator(scenario, True), average_limit.THEOREM.law, 0)
    assert verdicts([Probe("gap", partial(limit_probes.coupling, regardless))], ["gap"]) == {
        verdict
    }


def test_a_limit_that_ignores_momentum(verdicts):
    """The factor 1/(1 − β) is left out. The averages' limit has none to leave out."""

    def plain(scenario, direction, step):
        return iterate_limit.limit_law(scenario.replace(update={"momentum": 0}), direction, step)

    limit = iterate_limit.THEOREM.limit(load_scenario("momentum").replace(steps=100))
    assert limit_is_rejected(limit, plain, verdicts)


@LIMITS
def test_a_wrong_limit_is_no_pass_even_with_no_claim_about_it(theorem, verdicts):
    limit = theorem.THEOREM.limit(TRUTH.replace(expect={"distance": None}))
    for spoil in ({"beta": 0.8}, {"beta": -0.75}):  # far off, and well within the margin
        wrong = with_law(limit, lambda *at, spoil=spoil: replace(theorem.limit_law(*at), **spoil))
        finding = formula_probes.convergence(wrong)
        assert finding.verdict is Verdict.INCONCLUSIVE
        assert "does not fall" in finding.detail


@LIMITS
def test_wrong_exponent_and_wrong_constant(theorem, verdicts):
    limit = theorem.THEOREM.limit(TRUTH)

    def jumps(scenario):
        counts, sizes = theorem.THEOREM.jumps(scenario)
        return counts, 1.01 * sizes

    probes = [
        Probe(
            "exponent",
            lambda _: formula_probes.exponent(replace(limit, exponent=limit.exponent + 0.02)),
        ),
        Probe("constant", lambda _: formula_probes.normaliser(TRUTH, jumps)),
    ]
    assert verdicts(probes, ["exponent", "constant"]) == {Verdict.FAILED}


def test_wrong_order_and_wrong_root(verdicts):
    kesten = load_scenario("constant-step")
    weak = load_scenario("outside-weak-drift")
    probes = [
        Probe("order", lambda _: moment_probes.order(TRUTH, {1.2: 0.21})),
        Probe("too large a p", lambda _: moment_probes.order(weak, {1.3: 0.3})),
        Probe("root", lambda _: constant_step.solves_its_equation(kesten, 1.55)),
    ]
    assert verdicts(probes, [probe.name for probe in probes]) == {Verdict.FAILED}


@LIMITS
@pytest.mark.parametrize("problem", ["curved", "regression"])
def test_runs_that_are_not_our_simulators(theorem, problem, verdicts):
    probes = plan(theorem, TRUTH.replace(problem={"kind": problem}, batch={"growth": 0.6}))
    names = ["two-sample early", "two-sample late"]
    assert verdicts(probes, names, lambda s: s.replace(noise={"scale": 1.3})) == {Verdict.FAILED}


@pytest.mark.parametrize(
    ("update", "test"), [({"weight_decay": 0.1}, "KS late"), ({"kind": "adam"}, "two-sample late")]
)
def test_a_wrong_recipe_where_no_theorem_applies(update, test, verdicts):
    probes = plan(finite_horizon, TRUTH.replace(update=update, replicates=5000))
    slower = {"learning_rate": {"initial": 0.1}}
    names = [f"iterates {test}", f"averages {test}"]
    assert verdicts(probes, names[:1], lambda s: s.replace(**slower)) == {Verdict.FAILED}
    assert verdicts(probes, names[1:], lambda s: s.replace(average={"start": 90})) == {
        Verdict.FAILED
    }


def test_envelope_for_far_smaller_noise(verdicts):
    quiet = TRUTH.replace(noise={"scale": 0.02})
    probes = plan(moment_bound, quiet)
    names = [probe.name for probe in probes if probe.name.startswith("envelope")]
    assert verdicts(probes, names, the_truth) == {Verdict.FAILED}
    too_low = {1.2: moment_bound.envelope(quiet, 1.2)[-1]}
    exact = Probe("exact", lambda _: moment_probes.exact_moment(TRUTH, too_low))
    assert verdicts([exact], ["exact"]) == {Verdict.FAILED}


@pytest.mark.parametrize("problem", ["quadratic", "curved"])
def test_batches_that_never_grow(problem, verdicts):
    probes = plan(moment_bound, TRUTH.replace(problem={"kind": problem}))
    level = partial(Scenario.replace, batch={"growth": 0})
    assert verdicts(probes, ["sharp exponent"], level) == {Verdict.FAILED}
    assert verdicts(probes, ["batch growth"], level) == {Verdict.FAILED}


def test_constant_step_tail_at_another_learning_rate(verdicts):
    scenario = load_scenario("constant-step").replace(steps=50)
    probes = plan(constant_step, scenario)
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
