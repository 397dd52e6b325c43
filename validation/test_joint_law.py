"""The checks of the joint law: their numbers are right, and they reject wrong laws.

Each control is sized for a typical first p-value under 1e-20, so that it is rejected on any seed.
"""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import stats

from theorems import Scenario, average_limit, iterate_limit, load_scenario
from theorems.checks.extreme_probes import spectral_probes
from theorems.checks.judging import judge
from theorems.checks.trial import Simulator, Trial
from theorems.inference.bounded import BoundedMeans
from theorems.laws.joint import FAN, characteristic_function, stable_contours, stable_exponent
from theorems.laws.sectors import SECTORS, sector_values, spectral_shares
from theorems.results import Verdict
from theorems.sgd.workers import Threads, Workers

LIMITS = pytest.mark.parametrize(
    "theorem", [iterate_limit.THEOREM, average_limit.THEOREM], ids=["iterate", "average"]
)
JOINT = ["dependence", "extreme directions"]
TEMPORAL = load_scenario("temporal-difference").replace(steps=12, replicates=30_000)
ROUND = Scenario(
    steps=8,
    replicates=30_000,
    problem={"hessian": np.eye(2)},
    noise={"kind": "stable", "alpha": 1.3},
    batch={"growth": 0},
)


@dataclass
class Impostor:
    """Code that runs the scenario with these changes, and then `spoil`s its errors."""

    changes: dict
    spoil: object = staticmethod(lambda errors: errors)
    simulator = Simulator(Workers(Threads(1)))
    is_ours, keeps_order = False, True

    def paths(self, scenario, *stream):
        paths = self.simulator.paths(scenario.replace(**self.changes), *stream)
        names = ("iterate_errors", "average_errors")
        return replace(paths, **{name: self.spoil(getattr(paths, name)) for name in names})


def shuffled(errors):
    """Takes the last coordinate from another replicate: the right margins, and no dependence."""
    return np.concatenate([errors[..., :-1], np.roll(errors[..., -1:], 1, axis=1)], axis=-1)


@pytest.fixture
def verdicts(seed, spare_level):
    def run(theorem, scenario, sampler, names):
        probes, trials = {probe.name: probe for probe in theorem.plan(scenario, sampler)}, {}

        def trial_at(stage):
            return trials.setdefault(stage.number, Trial(sampler, seed, stage))

        level = spare_level / 20  # shared among the tests here that correct code could fail
        return {judge([probes[name]], trial_at, level)[0].check.verdict for name in names}

    return run


@LIMITS
def test_right_margins_with_independent_coordinates(theorem, verdicts):
    scenario = load_scenario("student-elliptical").replace(steps=12)
    assert verdicts(theorem, scenario, Impostor({}, shuffled), JOINT) == {Verdict.FAILED}


@LIMITS
def test_transposed_jacobian(theorem, verdicts):
    transposed = {"problem": {"jacobian": TEMPORAL.problem.jacobian.T}}
    assert verdicts(theorem, TEMPORAL, Impostor(transposed), JOINT) == {Verdict.FAILED}


@LIMITS
def test_elliptical_noise_in_place_of_independent(theorem, verdicts):
    elliptical = Impostor({"noise": {"elliptical": True}})
    assert verdicts(theorem, ROUND, elliptical, JOINT) == {Verdict.FAILED}


@LIMITS
def test_a_law_that_is_right_along_the_axes_and_diagonals(theorem, verdicts):
    """Noise along two lines at 22.5° to the axes, against its mirror image."""
    cos, sin = np.cos(np.pi / 8), np.sin(np.pi / 8)
    scenario = ROUND.replace(noise={"mixing": [[cos, -sin], [sin, cos]]})
    mirrored = Impostor({}, lambda errors: errors * [1, -1])
    assert verdicts(theorem, scenario, mirrored, ["KS late"]) == {Verdict.PASSED}
    assert verdicts(theorem, scenario, mirrored, JOINT) == {Verdict.FAILED}


@pytest.mark.parametrize("dimension", [3, 12])
def test_dependence_outside_the_plane(dimension, verdicts):
    scenario = ROUND.replace(
        replicates=10_000,
        problem={"hessian": np.eye(dimension)},
        noise={"mixing": np.column_stack([np.eye(dimension), np.full(dimension, 2)])},
    )
    found = verdicts(iterate_limit.THEOREM, scenario, Impostor({}, shuffled), ["dependence"])
    assert found == {Verdict.FAILED}


def test_noise_that_leaks_into_a_coordinate_that_has_none(verdicts):
    scenario = ROUND.replace(noise={"mixing": [[1, 0], [0, 0]]}, replicates=10_000)
    leaking = Impostor({"noise": {"mixing": [[1, 0], [0, 0.2]]}})
    assert verdicts(iterate_limit.THEOREM, scenario, leaking, ["dependence"]) == {Verdict.FAILED}


@LIMITS
def test_two_samples_where_there_is_no_exact_law(theorem, verdicts):
    scenario = load_scenario("regression").replace(
        steps=12, problem={"hessian": [[1, 0.9], [0.9, 1]]}, noise={"alpha": 1.3}
    )
    in_float32 = Impostor({}, lambda errors: errors.astype(np.float32).astype(float))
    name = ["two-sample dependence"]
    assert verdicts(theorem, scenario, in_float32, name) == {Verdict.PASSED}
    assert verdicts(theorem, scenario, Impostor({}, shuffled), name) == {Verdict.FAILED}


@LIMITS
@pytest.mark.parametrize(
    "wrong",
    [
        {"problem": {"jacobian": TEMPORAL.problem.jacobian.T}},
        {"noise": {"skew": -0.8}},
        {"noise": {"mixing": np.eye(2)}},
    ],
    ids=["transposed", "skew", "unmixed"],
)
def test_wrong_spectral_measure(theorem, wrong):
    other = TEMPORAL.replace(**wrong)
    limit = replace(theorem.limit(TEMPORAL), stated=lambda _, u, N: theorem.law(other, u, N))
    assert spectral_probes(limit)[0].measure(None).verdict is Verdict.FAILED


def test_characteristic_function_against_a_product_over_the_steps():
    scenario, u, t = (
        TEMPORAL.replace(noise={"kind": "stable", "alpha": 1.4, "skew": 0.8}),
        [1, -2],
        1.7,
    )
    A, M = scenario.problem.jacobian, scenario.noise.mixing_matrix(2)
    v, log_cf = t * np.array(u, dtype=float), 0
    for i in range(scenario.steps, 0, -1):
        gamma, b = scenario.learning_rate.at([i])[0], scenario.batch.at([i])[0]
        s = -gamma / b * v @ M
        log_cf -= b * (np.abs(s) ** 1.4 * (1 - 0.8j * np.sign(s) * np.tan(0.7 * np.pi))).sum()
        v = v - gamma * v @ A
    found = characteristic_function(scenario, False, np.array([u], dtype=float), np.array([t]))
    assert found[0, 0] == pytest.approx(np.exp(log_cf + 1j * v @ scenario.start), abs=1e-8)


def exponents_of(alpha, angles, masses):
    along = FAN @ np.array([np.cos(angles), np.sin(angles)])
    powers = np.abs(along) ** alpha * masses
    signed = (powers * np.sign(along)).sum(axis=1)
    return np.array(
        [stable_exponent(alpha, *pair) for pair in zip(powers.sum(axis=1), signed, strict=True)]
    )


@pytest.mark.parametrize("alpha", [1.01, 1.5, 1.99])
def test_sectors_recover_a_spectral_measure(alpha):
    angles, masses, k = np.array([0.3, 2.0, 4.4]), np.array([0.5, 0.2, 0.3]), np.arange(-8, 9)
    fejer = np.cos(np.multiply.outer(SECTORS[:, None] - angles, k)) @ (1 - np.abs(k) / 9)
    found = spectral_shares(alpha, exponents_of(alpha, angles, masses))
    assert found == pytest.approx(fejer @ masses / SECTORS.size, abs=0.004)


def test_sectors_count_large_errors_alone():
    ray, chances = np.array([np.cos(SECTORS[5]), np.sin(SECTORS[5])]), (np.arange(1e5) + 0.5) / 1e5
    weights = sector_values(1.5, np.outer(chances ** (-1 / 1.5), ray)).mean(axis=1)
    assert weights.argmax() == 5
    assert weights.sum() == pytest.approx(8**-1.5, rel=0.02)
    assert np.abs(sector_values(1.5, ray[None])).sum() < 0.01


def test_contours_of_a_normal_law_are_its_ellipses():
    factor = np.array([[1, 0], [0.5, 0.8]])
    exponents = -((FAN @ factor) ** 2).sum(axis=1) / 2 + 0j
    for share, curve in zip((0.5, 0.8), stable_contours(2, exponents, (0.5, 0.8)), strict=True):
        radii = np.linalg.norm(np.linalg.solve(factor, curve.T), axis=0)
        assert radii == pytest.approx(stats.chi(2).ppf(share), rel=0.04)


def test_bounded_means_rarely_reject_rare_large_values(seed, spare_level):
    rng, zeros = np.random.default_rng(seed), np.zeros(5)
    pvalues = np.array(
        [
            BoundedMeans(1.0 * (rng.random((5, 200)) < 0.01), 1, zeros + 0.01, zeros).pvalue
            for _ in range(1000)
        ]
    )
    assert stats.binom.sf((pvalues <= 0.02).sum() - 1, 1000, 0.02) > spare_level / 2
