"""Each assumption is checked where its boundary lies, and what goes wrong beyond it is shown."""

import numpy as np
import pytest

import theorems
from theorems import (
    NotApplicable,
    Scenario,
    average_limit,
    constant_step,
    iterate_limit,
    moment_bound,
)
from theorems.checks.conditions import unmet
from theorems.inference.laws import kolmogorov_distance
from theorems.model.loading import built_in_scenarios

MODULES = (moment_bound, iterate_limit, average_limit, constant_step)
USUAL = {"moment_bound", "iterate_limit", "average_limit"}
UNUSUAL = {
    "constant-step": {"constant_step"},
    "constant-step-10d": {"constant_step"},
    "decay-one": {"moment_bound", "iterate_limit"},
    "decay-one-gaussian": {"moment_bound", "iterate_limit"},
    "momentum": {"iterate_limit", "average_limit"},
    "outside-large-jumps": {"moment_bound", "iterate_limit"},
    "outside-weak-drift": {"moment_bound"},
}


def test_no_theorem_is_skipped_by_mistake():
    for scenario in built_in_scenarios("full"):
        applying = {each.THEOREM.name for each in MODULES if each.THEOREM.applies(scenario)}
        assert applying == UNUSUAL.get(scenario.name, USUAL), scenario.name


def case(c=0.5, rho=0.6, r=0.5, **others):
    schedules = {"learning_rate": {"initial": c, "decay": rho}, "batch": {"growth": r}}
    return Scenario(noise={"kind": "pareto", "alpha": 1.5}, **schedules).replace(**others)


def kesten(c=0.8, rho=0, r=0, hessian=((1,),), noise="gaussian", **others):
    law = {"kind": noise} | ({} if noise == "gaussian" else {"alpha": 1.9})
    return case(c, rho, r, problem={"kind": "regression", "hessian": hessian}, noise=law, **others)


CURVED, TWO = {"problem": {"kind": "curved"}}, {"problem": {"hessian": [[2, 0], [0, 5]]}}
TURNING = {"problem": {"kind": "linear", "jacobian": [[1, 1], [-1, 1]]}}  # eigenvalues 1 ± i
HEAVY_BALL = {"update": {"momentum": 0.5}}
LISTED = [0.5 * i**-0.6 for i in range(1, 1001)]

# The theorem, a scenario just inside, one just outside, and words of the assumption that fails.
BOUNDARIES = [
    *(
        (limit, *row)
        for limit in (iterate_limit, average_limit)
        for row in [
            (case(rho=0, r=0.01), case(rho=0, r=0), "r + ρ > 0"),
            (case(rho=0.01, r=0), case(rho=0, r=0), "r + ρ > 0"),
            (case(0.399, 0, **TWO), case(0.401, 0, **TWO), "|1 − cλ| < 1"),
            (case(0.99, 0, **TURNING), case(1.01, 0, **TURNING), "|1 − cλ| < 1"),
            (case(2.99, 0, **HEAVY_BALL), case(3.01, 0, **HEAVY_BALL), "spectral radius"),
            (case(**HEAVY_BALL), case(update={"weight_decay": 1e-9}), "no weight decay"),
            (case(), case(update={"clip_norm": 1e9}), "no clipping"),
            (case(), case(update={"kind": "adam"}), "the update is adam"),
            (case(learning_rate={"offset": 9}), case(learning_rate=LISTED), "power law"),
            (case(batch=3), case(batch=[3] * 1000), "power law"),
        ]
    ),
    (iterate_limit, case(0.251, 1, **TWO), case(0.249, 1, **TWO), "μ > κ"),
    (iterate_limit, case(0.501, 1, **TURNING), case(0.5, 1, **TURNING), "μ > κ"),
    (iterate_limit, case(0.251, 1, **HEAVY_BALL), case(0.249, 1, **HEAVY_BALL), "μ > κ"),
    (average_limit, case(rho=0.999), case(rho=1), "ρ < 1"),
    (average_limit, case(r=1.99), case(r=2), "r(α − 1) < 1"),
    (average_limit, case(r=0.21, **CURVED), case(r=0.2, **CURVED), "αρ + r(α − 1) > 1"),
    (average_limit, case(r=0.2), case(r=0.2, **CURVED), "nonlinear"),
    (average_limit, case(average={"start": 0}), case(average={"decay": 0.999}), "uniform"),
    (average_limit, case(average={"start": 1000}), case(average={"start": 1001}), "within the run"),
    (moment_bound, case(0.399, 0, **TWO), case(0.401, 0, **TWO), "q < 1"),
    (moment_bound, case(1.59, 0, **CURVED), case(1.61, 0, **CURVED), "q < 1"),
    (moment_bound, kesten(0.66), kesten(0.67), "q < 1"),
    (moment_bound, kesten(1.99, r=0.1), kesten(2.01, r=0.1), "q < 1"),
    (moment_bound, case(learning_rate=LISTED), case(**HEAVY_BALL), "plain SGD"),
    (constant_step, kesten(2.41), kesten(2.43), "h′(0) < 0"),
    (constant_step, kesten(), kesten(rho=0.01), "ρ = r = 0"),
    (constant_step, kesten(), kesten(r=0.01), "ρ = r = 0"),
    (constant_step, kesten(), kesten(noise="stable"), "gaussian noise"),
    (constant_step, kesten(hessian=np.eye(2)), kesten(hessian=np.diag([1, 1.01])), "A = σ²I"),
    (constant_step, kesten(), kesten(**HEAVY_BALL), "plain SGD"),
]


@pytest.mark.parametrize(("module", "inside", "outside", "words"), BOUNDARIES)
def test_a_scenario_on_either_side_of_the_boundary(module, inside, outside, words):
    assert module.THEOREM.applies(inside)
    assert words in unmet(module.THEOREM.assumptions(outside))


def distance(module, scenario, step, law_of=None):
    """From the exact law to the limit that the formula would give, whatever its assumptions."""
    formula = module.THEOREM.law(law_of or scenario, (1.0,), step)
    return kolmogorov_distance(module.exact_law(scenario, step=step), formula)


def spread(module, scenario, step):
    return np.ptp(module.exact_law(scenario, step=step).ppf([0.25, 0.75]))


@pytest.mark.parametrize(
    ("module", "outside", "law_of"),
    [
        pytest.param(iterate_limit, case(rho=0, r=0), None, id="noise that never vanishes"),
        pytest.param(average_limit, case(rho=1), None, id="averages at a step of c/i"),
        pytest.param(average_limit, case(r=3), None, id="batches that grow too fast"),
        pytest.param(
            average_limit, case(average={"decay": 0.99}), case(), id="exponential average"
        ),
        *(
            pytest.param(
                module,
                case(update={"weight_decay": 0.01}, problem={"minimizer": [1]}),
                case(),
                id="weight decay, which moves the centre",
            )
            for module in (iterate_limit, average_limit)
        ),
    ],
)
def test_outside_the_limit_never_arrives(module, outside, law_of):
    assert distance(module, case(), 10**12) < 0.001
    assert min(distance(module, outside, step, law_of) for step in (10**9, 10**12)) > 0.02


def test_two_assumptions_are_for_the_proof_alone():
    """A linear problem's averages need no vanishing noise, and a listed power law is one."""
    assert distance(average_limit, case(rho=0, r=0), 10**12) < 0.001
    laws = [iterate_limit.exact_law(each) for each in (case(), case(learning_rate=LISTED))]
    assert kolmogorov_distance(*laws) < 1e-9


def test_a_step_that_does_not_contract_spreads_the_errors():
    assert spread(iterate_limit, case(2.01, 0), 1000) > 1000 * spread(
        iterate_limit, case(1.9, 0), 1000
    )


def test_clipping_removes_the_tail(seed):
    scenario = case(steps=200, replicates=10_000, update={"clip_value": 1})
    largest = np.abs(theorems.simulate(scenario, seed).errors()[-1]).max()
    assert 10_000 * iterate_limit.limit_law(case(steps=200)).sf(largest) > 25  # runs beyond it


def test_with_a_weak_drift_the_normalised_iterates_spread_for_ever():
    scenario = theorems.load_scenario("outside-weak-drift")
    with pytest.raises(NotApplicable, match=r"μ = 1 and κ = 2\.5"):
        iterate_limit.limit_law(scenario)
    near, far = (
        spread(iterate_limit, scenario, step) * iterate_limit.normaliser(scenario, step)
        for step in (10**6, 10**9)
    )
    assert far / near == pytest.approx(1000**0.3, rel=0.01)  # N^(c(κ − μ))


def test_with_large_jumps_the_averages_leave_their_linearisation(seed):
    scenario = theorems.load_scenario("outside-large-jumps").replace(steps=65_536, replicates=1000)
    with pytest.raises(NotApplicable, match=r"αρ \+ r\(α − 1\) = 0\.6"):
        average_limit.limit_law(scenario)
    paths = theorems.simulate(scenario, seed, checkpoints=[16], linearised=True)
    gaps = np.abs(paths.errors(averaged=True) - paths.linearised.errors(averaged=True))
    early, late = (
        gap * step / average_limit.normaliser(scenario, int(step))
        for gap, step in zip(gaps, paths.checkpoints, strict=True)
    )
    assert np.median(late) > 3 * np.median(early)


def test_at_a_step_of_c_over_i_only_small_moments_have_the_order():
    scenario = case(0.3, 1, steps=10**6, start=[1])
    edge = 1 / (1 - 0.3 / 1.5)  # pμc = (p − 1)(1 + r)
    assert moment_bound.powers(scenario) == pytest.approx(1 + (edge - 1) * np.array([1, 2, 3]) / 4)
    # Past it the start alone, which fades like N^(−μc), outlasts the bound.
    p, steps = 1.45, np.array([10**5, 10**6])
    centres = [iterate_limit.exact_law(scenario, step=step).ppf(0.5) for step in steps.tolist()]
    orders = (scenario.learning_rate.at(steps) / scenario.batch.at(steps)) ** (p - 1)
    ratios = np.array(centres) ** p / orders
    assert ratios[1] / ratios[0] == pytest.approx(10 ** (1.5 * (p - 1) - 0.3 * p), rel=0.02)
    assert ratios[1] > 1.5 * ratios[0]


def test_the_moment_is_lost_as_p_reaches_alpha():
    bounds = [moment_bound.envelope(case(steps=10), p)[-1] for p in (1.49, 1.499)]
    assert bounds[1] > 9 * bounds[0]
    for p in (1, 1.5):
        with pytest.raises(NotApplicable, match="1 < p < α"):
            moment_bound.envelope(case(), p)


def test_with_no_stationary_law_the_errors_grow(seed):
    def typical(c):
        errors = theorems.simulate(
            kesten(c, hessian=np.eye(10), steps=300, replicates=1000), seed
        ).errors()
        return np.median(np.abs(errors[-1]))

    assert constant_step.THEOREM.applies(kesten(0.15, hessian=np.eye(10)))
    assert not constant_step.THEOREM.applies(kesten(0.35, hessian=np.eye(10)))
    assert typical(0.15) < 10 < 1e6 < typical(0.35)
