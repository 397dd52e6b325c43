"""Updates, schedules and averages: in the simulator, in the exact laws, and in the fingerprint."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import theorems
from theorems import InputError, NotApplicable, Scenario, average_limit, iterate_limit
from theorems.algorithm.schedules import Batch, LearningRate
from theorems.algorithm.updates import Sgd
from theorems.inference.laws import kolmogorov_distance
from theorems.laws import exact
from theorems.model import step_grid
from theorems.sgd.stream import Stream

A2 = np.array([[1, 0.4], [0.4, 2]])
BASE = Scenario(
    steps=30,
    replicates=7,
    start=[2, 0],
    problem={"hessian": A2, "minimizer": [1, -1]},
    noise={"kind": "stable", "alpha": 1.4, "skew": 0.7},
    learning_rate=lambda i: 0.2 * min(1, (i - 1) / 4) * (1 + math.cos(i / 10)),
    batch=lambda i: 1 + i % 3,
)
LINEAR = [
    {},
    {"weight_decay": 0.1},
    {"momentum": 0.8, "dampening": 0.3, "weight_decay": 0.05},
    {"momentum": 0.7, "nesterov": True},
]
KERAS = [
    {"kind": "keras-sgd", "momentum": 0.8, "nesterov": n, "weight_decay": 0.1}
    for n in (False, True)
]
OTHERS = [
    {"clip_value": 0.7, "momentum": 0.5},
    {"kind": "adam", "betas": (0.8, 0.9), "eps": 0.1, "weight_decay": 0.2},
    {"kind": "adamw", "weight_decay": 0.2, "clip_norm": 1.5},
]
AVERAGES = [
    {},
    {"start": 0},
    {"start": 9},
    {"decay": 0.9},
    {"start": 0, "decay": 0.5},
    {"start": 7, "decay": 0.8},
]


def averaged(thetas, start=1, decay=None):
    """`thetas` begins with θ_0."""
    if decay is None:
        return np.mean(thetas[start:], axis=0)
    average = thetas[start]
    for theta in thetas[start + 1 :]:
        average = decay * average + (1 - decay) * theta
    return average


@pytest.mark.xdist_group("torch")
@pytest.mark.parametrize("update", LINEAR + OTHERS, ids=str)
def test_the_simulator_takes_the_steps_of_torch(update, need):
    need("torch")
    import torch

    scenario, settings = BASE.replace(update=update, replicates=1), dict(update)
    kind = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}
    by_value, by_norm = settings.pop("clip_value", None), settings.pop("clip_norm", None)
    theta = torch.tensor([2.0, 0.0], dtype=torch.float64)
    optimizer, stream = (
        kind[settings.pop("kind", "sgd")]([theta], **settings),
        Stream(scenario, 1, 3, 1, 0),
    )
    for i in range(1, 31):
        noise = stream.take(1 + i % 3).mean(axis=0)[0]
        theta.grad = torch.tensor(A2 @ (theta.numpy() - [1, -1]) + noise)
        if by_value:
            torch.nn.utils.clip_grad_value_([theta], by_value)
        if by_norm:
            torch.nn.utils.clip_grad_norm_([theta], by_norm)
        optimizer.param_groups[0]["lr"] = float(scenario.learning_rate.at(i))
        optimizer.step()
    np.testing.assert_allclose(theorems.simulate(scenario, 3).iterates[-1, 0], theta, atol=1e-6)


@pytest.mark.parametrize("average", AVERAGES, ids=str)
@pytest.mark.parametrize("update", [{}, LINEAR[2], OTHERS[1]], ids=str)
def test_the_average_is_that_of_the_iterates(update, average):
    scenario = BASE.replace(update=update, average=average)
    paths = theorems.simulate(scenario, 0, checkpoints=range(1, 31))
    thetas = [np.tile([2.0, 0.0], (7, 1)), *paths.iterates]
    np.testing.assert_allclose(paths.averages[-1], averaged(thetas, **average), atol=1e-12)
    *_, running = scenario.average.running(thetas[0], thetas[1:])
    np.testing.assert_allclose(paths.averages[-1], running, atol=1e-12)


def by_impulses(scenario, u, average):
    """The stable law, from a plain loop in which each row is the response to one unit of noise."""
    n, update = scenario.steps, scenario.update
    theta = np.tile([2.0, 0.0], (2 * n + 1, 1))
    state, thetas = update.init(theta), [theta]
    for i in range(1, n + 1):
        gradient = (theta - [1, -1]) @ A2
        gradient[2 * i - 2 : 2 * i] += np.eye(2)
        move, state = update.step(theta, gradient, state, float(scenario.learning_rate.at(i)), i)
        thetas.append(theta := theta + move)
    outputs = (averaged(thetas, **average) - [1, -1]) @ u
    weights = outputs[:-1] - outputs[-1]
    shares = np.abs(weights) ** 1.4 * np.repeat(scenario.batch.at(np.arange(1, n + 1)), 2) ** -0.4
    return 0.7 * shares @ np.sign(weights) / shares.sum(), shares.sum() ** (1 / 1.4), outputs[-1]


@given(st.sampled_from(LINEAR + KERAS), st.sampled_from(AVERAGES), st.integers(10, 30))
def test_every_linear_recipe_has_the_law_that_impulses_give(update, average, steps):
    scenario, u = BASE.replace(update=update, average=average, steps=steps), np.array([0.6, -0.8])
    for module, weights in ((iterate_limit, {"start": steps}), (average_limit, average)):
        law = module.exact_law(scenario, u)
        assert (law.beta, law.scale, law.loc) == pytest.approx(
            by_impulses(scenario, u, weights), abs=1e-9
        )


@pytest.mark.parametrize("update", [LINEAR[2], LINEAR[3], KERAS[0]], ids=str)
@pytest.mark.parametrize(
    "average", [{"start": 300_000}, {"decay": 0.9999}, {"start": 10**6}], ids=str
)
def test_blocks_of_steps_lose_under_1e_5_with_any_recipe(update, average, monkeypatch):
    scenario = BASE.replace(
        learning_rate={"initial": 0.1, "decay": 0.7, "offset": 50}, batch={"growth": 0.3}
    )
    scenario = scenario.replace(steps=10**6, update=update, average=average)
    blocked = exact.noise_sum(scenario, True, (0.6, -0.8), 10**6).law
    exact.response.cache_clear()
    monkeypatch.setattr("theorems.model.scenario.step_grid", step_grid.step_grid.__wrapped__)
    monkeypatch.setattr(step_grid, "EVERY_STEP_UP_TO", 10**7)
    every = exact.noise_sum(scenario, True, (0.6, -0.8), 10**6).law
    exact.response.cache_clear()
    assert kolmogorov_distance(blocked, every) < 1e-5


def test_before_the_first_step_that_moves_the_law_is_a_point():
    assert iterate_limit.exact_law(BASE, step=1).cdf([0.999, 1.001]).tolist() == [0, 1]


@pytest.mark.parametrize("update", OTHERS, ids=str)
def test_clipping_and_adam_have_no_exact_law_and_nothing_to_judge(update):
    scenario = BASE.replace(update=update, replicates=200)
    with pytest.raises(NotApplicable, match="linear update"):
        iterate_limit.exact_law(scenario)
    assert theorems.validate(scenario, 0).headline == "NOTHING JUDGED"


@pytest.mark.parametrize("update", [{}, LINEAR[2], KERAS[1]], ids=str)
def test_with_no_theorem_the_simulation_still_meets_its_exact_law(update):
    results = theorems.validate(
        BASE.replace(update=update, average={"decay": 0.9}, replicates=3000)
    )
    results.assert_passed()
    sections = {section.name: section for section in results.scenarios[0].sections}
    assert sections["finite_horizon"].verdict == "passed"
    assert "a uniform average" in sections["average_limit"].checks[0].detail
    assert ("since none applies" in str(results)) == bool(update)


class Halved(LearningRate):
    def at(self, step):
        return super().at(step) / 2


class Doubled(Batch):
    def at(self, step):
        return 2 * super().at(step)


class Signed(Sgd):
    def step(self, theta, gradient, state, rate, i):
        return super().step(theta, np.sign(gradient), state, rate, i)


def test_a_subclass_is_not_taken_for_its_parent():
    plain = Scenario(steps=50, noise=BASE.noise)
    halved = plain.replace(learning_rate=Halved())
    same = plain.replace(learning_rate={"initial": 0.25})
    assert iterate_limit.exact_law(halved).scale == pytest.approx(
        iterate_limit.exact_law(same).scale
    )
    others = [halved, plain.replace(batch=Doubled()), plain.replace(update=Signed())]
    assert len({each.fingerprint for each in [plain, *others]}) == 4
    for each in others:
        with pytest.raises(NotApplicable):
            iterate_limit.limit_law(each)


def test_every_setting_is_in_the_fingerprint():
    plain = Scenario(steps=3, noise={"kind": "gaussian"})
    changes = [{"update": each} for each in LINEAR + KERAS + OTHERS] + [
        {"average": a} for a in AVERAGES[1:]
    ]
    changes += [{"learning_rate": each} for each in ({"offset": 1}, [1, 1, 1], [1, 1, 0.5], 1)]
    changes += [{"batch": [1, 1, 2]}, {"noise": {"elliptical": True}}, {"noise": {"mixing": [[2]]}}]
    scenarios = [plain.replace(**change) for change in changes]
    assert len({each.fingerprint for each in scenarios}) == len(changes)
    for each in scenarios:
        assert Scenario(**each.model_dump(mode="json")) == each == pickle.loads(pickle.dumps(each))


def test_fingerprints_are_those_of_format_1_whatever_pydantic_prints():
    assert (
        theorems.load_scenario("stable-2d").fingerprint == 221063376318518523599287055072808056101
    )
    assert (
        Scenario(start=[1e16], noise={"kind": "gaussian"}).fingerprint
        == 308077390742311552129306128110307096705
    )


def test_a_function_is_listed_again_for_more_steps_and_a_list_sets_them():
    assert BASE.replace(steps=99).batch.at(98) == 3
    assert Scenario(noise=BASE.noise, learning_rate=np.array([0.1, 0.2])).steps == 2
    assert BASE.replace(learning_rate={"decay": 0.5}).learning_rate == LearningRate(decay=0.5)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"learning_rate": [0.1] * 29}, "learning_rate: lists 29 values, but there are 30 steps"),
        ({"learning_rate": {"values": [0.1] * 30, "decay": 0}}, "leave out decay"),
        ({"learning_rate": [0.0] * 30}, "every rate is 0"),
        ({"learning_rate": lambda i: 5 - i}, "step 6 has -1"),
        ({"learning_rate": lambda i: math.nan}, "finite"),
        ({"learning_rate": lambda i: 1 / (i - 3)}, "fails at step 3: ZeroDivisionError"),
        ({"learning_rate": "cosine"}, "a table, a number, a list or a function"),
        ({"steps": 10**7}, "longer runs need a power law"),
        ({"batch": 2.5}, "whole number"),
        ({"batch": [0] * 30}, "whole number"),
        ({"update": {"kind": "adamm"}}, "did you mean 'adam"),
        ({"update": {"nesterov": True}}, "needs a momentum"),
        ({"update": {"nesterov": True, "momentum": 0.9, "dampening": 0.1}}, "dampening of 0"),
        ({"update": {"momentum": 1}}, "momentum: must be less than 1"),
        ({"update": {"kind": "adam", "momentum": 0.9}}, "unknown key 'momentum'"),
        ({"update": {"clip_norm": 1, "clip_value": 1}}, "not both"),
        ({"average": {"decay": 1}}, "decay: must be less than 1"),
        ({"learning_rate": [3.0] * 30, "update": {"momentum": 0.5}}, "diverges"),
        ({"learning_rate": 0.5, "update": {"weight_decay": 9}}, "diverges"),
    ],
)
def test_a_bad_recipe_gets_one_line(changes, cause):
    with pytest.raises(InputError, match=cause) as raised:
        theorems.simulate(BASE.replace(**changes))
    assert "\n" not in str(raised.value)
