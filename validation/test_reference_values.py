"""Values from separate implementations, closed forms and plain loops."""

import math

import numpy as np
import pytest

from theorems import Scenario, Stable, average_limit, constant_step, iterate_limit, moment_bound
from theorems.inference.laws import kolmogorov_distance

A2 = [[1, 0.4], [0.4, 2]]


def case(noise, c, rho, r, *, b=1, **others):
    schedules = {
        "learning_rate": {"initial": c, "decay": rho},
        "batch": {"initial": b, "growth": r},
    }
    return Scenario(noise=noise, **schedules, **others)


def pareto(alpha, skew=0):
    return {"kind": "pareto", "alpha": alpha, "skew": skew}


CASES = {
    "A": (case(pareto(1.5, 1), 0.5, 0.6, 0.5, start=[1]), [1]),
    "B": (
        case(
            {"kind": "stable", "alpha": 1.3, "skew": 0.6, "scale": 0.5},
            *(0.4, 0.7, 0.3),
            b=2,
            steps=500,
            start=[2, 0],
            problem={"hessian": A2, "minimizer": [1, -1]},
        ),
        [0.6, -0.8],
    ),
    "C": (case(pareto(1.5), 1, 1, 0.5, start=[1]), [1]),
    "D": (
        case(
            {"kind": "student", "alpha": 1.5},
            0.4,
            0.6,
            0.5,
            problem={"kind": "regression", "hessian": A2},
        ),
        [1, 0],
    ),
    "E": (case(pareto(1.8), 0.5, 0.6, 0), [1]),
    "F": (case(pareto(1.5), 0.5, 0, 0.8, start=[1]), [1]),
    "G": (case(pareto(1.5, 1), 0.1, 0.6, 0.5, start=[1], update={"momentum": 0.8}), [1]),
    "H": (
        Scenario(
            steps=200,
            start=[2, 0],
            problem={"hessian": A2, "minimizer": [1, -1]},
            noise=pareto(1.4, 0.5),
            learning_rate=lambda i: 0.15 * min(1, i / 20) * (1 + math.cos(math.pi * (i - 1) / 200)),
            batch=4,
            update={"momentum": 0.9, "nesterov": True, "weight_decay": 0.05},
            average={"decay": 0.95},
        ),
        [0.6, -0.8],
    ),
}


@pytest.mark.parametrize(
    ("name", "theorem", "beta", "scale", "cdf"),
    [
        ("A", iterate_limit, -1, 0.0884313, [0.168013, 0.323598, 0.602458]),
        ("A", average_limit, -1, 0.0697572, [0.144833, 0.317219, 0.660993]),
        ("B", iterate_limit, -0.109188, 0.0789052, [0.193756, 0.439052, 0.752190]),
        ("B", average_limit, -0.145071, 0.0835460, [0.183867, 0.393059, 0.698841]),
        ("C", iterate_limit, 0, 0.0704102, [0.166451, 0.5, 0.833549]),
        ("D", iterate_limit, 0, 0.0624782, None),
        ("D", average_limit, 0, 0.0544947, None),
        ("E", iterate_limit, 0, 0.2156951, [0.333685, 0.5, 0.666315]),
        ("E", average_limit, 0, 0.1191560, [0.236966, 0.5, 0.763034]),
        ("F", iterate_limit, 0, 0.1953776, [0.352342, 0.5, 0.647658]),
        ("F", average_limit, 0, 0.0406250, [0.071753, 0.492852, 0.925669]),
        ("G", iterate_limit, -1, 0.0884313, [0.168175, 0.323625, 0.602013]),
        ("G", average_limit, -1, 0.0697572, [0.142654, 0.313175, 0.656482]),
        ("H", iterate_limit, None, None, [0.448472, 0.501055, 0.554071]),
        ("H", average_limit, None, None, [0.437337, 0.498767, 0.561041]),
    ],
)
def test_reference_case(name, theorem, beta, scale, cdf):
    scenario, direction = CASES[name]
    if scale:
        limit = theorem.limit_law(scenario, direction)
        assert limit.beta == pytest.approx(beta, abs=1e-6)
        assert limit.scale == pytest.approx(scale, abs=1e-7)
    if cdf:
        exact = theorem.exact_law(scenario, direction)
        assert exact.cdf([-0.1, 0, 0.1]) == pytest.approx(cdf, abs=1e-6)


@pytest.mark.parametrize(
    ("theorem", "alpha", "skew", "r", "distances"),
    [
        (iterate_limit, 1.5, 1, 0, [0.048, 0.031, 0.020, 0.013]),
        (iterate_limit, 1.8, 0, 0, [0.058, 0.050, 0.042, 0.035]),
        (iterate_limit, 1.8, 0, 0.5, [0.031, 0.025, 0.019, 0.015]),
        (average_limit, 1.8, 0, 0, [0.043, 0.034, 0.026, 0.020]),
        (average_limit, 1.8, 0, 0.5, [0.009, 0.011, 0.010, 0.008]),
    ],
)
def test_distance_to_the_limit(theorem, alpha, skew, r, distances):
    limit = theorem.THEOREM.limit(case(pareto(alpha, skew), 0.5, 0.6, r))
    computed = [limit.distance((1.0,), 10**k) for k in (3, 4, 5, 6)]
    assert computed == pytest.approx(distances, abs=6e-4)


@pytest.mark.parametrize(
    "update",
    [
        {},
        {"momentum": 0.8, "dampening": 0.3},
        {"momentum": 0.6, "nesterov": True},
        {"kind": "keras-sgd", "momentum": 0.7},
    ],
    ids=str,
)
@pytest.mark.parametrize(("c", "rho"), [(0.3, 0.6), (1.7, 1), (0.3, 0)])
def test_the_exact_law_reaches_the_limit_with_any_momentum_offset_and_start(update, c, rho):
    noise = {"kind": "stable", "alpha": 1.4, "skew": 0.6}
    scenario = case(noise, c, rho, 0.5, problem={"hessian": A2}, update=update)
    scenario = scenario.replace(learning_rate={"offset": 30}, steps=10**13)
    late = scenario.replace(average={"start": 10**13 // 4})
    for theorem, run in [(iterate_limit, scenario)] + [(average_limit, late)] * (rho < 1):
        exact, limit = (law(run, [0.6, -0.8]) for law in (theorem.exact_law, theorem.limit_law))
        assert kolmogorov_distance(exact, limit) < 1e-4


def test_the_scale_with_momentum_approaches_the_limit_as_computed_elsewhere():
    scenario = CASES["G"][0].replace(noise={"kind": "stable", "alpha": 1.5})
    ratios = [
        iterate_limit.exact_law(scenario, step=n).scale
        / iterate_limit.limit_law(scenario, step=n).scale
        for n in (1000, 10_000, 300_000)
    ]
    assert ratios == pytest.approx([1.034, 1.012, 1.003], abs=1e-3)


@pytest.mark.parametrize("problem", ["quadratic", "curved", "regression"])
def test_envelope_matches_a_plain_loop(problem):
    scenario = case(pareto(1.5), 0.7, 0.6, 0.5, steps=50)
    scenario = scenario.replace(problem={"kind": problem, "hessian": 2 * np.eye(2)}, start=[3, 4])
    p, bound, expected = 1.2, 5**1.2, []
    moment = 1.5 / (1.5 - p) * (2**p * math.gamma(1 + p / 2) if problem == "regression" else 2)
    for i in range(1, 51):
        rate, batch = 0.7 * i**-0.6, math.ceil(math.sqrt(i))
        q = {
            "quadratic": abs(1 - 2 * rate),
            "curved": max(abs(1 - 2 * rate), abs(1 - 2.25 * rate)),
            "regression": math.sqrt((1 - 2 * rate) ** 2 + rate**2 * (4 + 2 * 4) / batch),
        }[problem]
        bound = q**p * bound + 2 ** (2 - p) * rate**p * batch ** (1 - p) * moment
        expected.append(bound)
    np.testing.assert_allclose(moment_bound.envelope(scenario, p), expected, rtol=1e-4)


def test_slowly_varying_normalisers():
    scenario = CASES["A"][0].replace(noise={"kind": "log-pareto", "alpha": 1.5})
    assert iterate_limit.normaliser(scenario) == pytest.approx(3.07775, abs=1e-5)
    assert average_limit.normaliser(scenario) == pytest.approx(212.194, abs=1e-3)
    exact = iterate_limit.exact_law(scenario)
    pure_power = iterate_limit.limit_law(scenario.replace(noise=pareto(1.5)))
    assert isinstance(pure_power, Stable)
    assert kolmogorov_distance(exact, iterate_limit.limit_law(scenario)) == pytest.approx(
        0.01, abs=5e-3
    )
    assert kolmogorov_distance(exact, pure_power) == pytest.approx(0.29, abs=5e-3)


def test_constant_step_tail_index():
    assert constant_step.tail_index(0.8, 1, 1) == pytest.approx(1.5464, abs=1e-4)
    assert constant_step.tail_index(0.65, 5, 10) == pytest.approx(1.2052, abs=1e-4)


@pytest.mark.parametrize(("batch", "dimension"), [(1, 1), (1, 7), (5, 10), (64, 3), (2000, 100)])
def test_constant_step_loses_its_variance_where_the_closed_form_says(batch, dimension):
    critical = 2 * batch / (dimension + batch + 1)
    assert constant_step.tail_index(critical, batch, dimension) == pytest.approx(2, abs=1e-6)
