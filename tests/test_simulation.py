import tracemalloc
from typing import ClassVar

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import theorems
from theorems import InputError, Scenario, simulate
from theorems.model.problems import Curved
from theorems.sgd import store
from theorems.sgd.block import Block
from theorems.sgd.stream import LARGEST_CHUNK, Stream

A2 = [[1, 0.4], [0.4, 2]]
PROBLEMS = pytest.mark.parametrize("problem", ["quadratic", "curved", "regression"])


def small(problem="quadratic", **changes):
    return Scenario(
        steps=40,
        replicates=200,
        start=[2, 0],
        problem={"kind": problem, "hessian": A2, "minimizer": [1, -1]},
        noise={"kind": "pareto", "alpha": 1.5, "skew": 0.5},
        learning_rate={"initial": 0.3},
        batch={"growth": 1.3},  # the later batches span several chunks
    ).replace(**changes)


def written_out(problem, errors, samples):
    if problem == "regression":
        x, noise = samples[..., :2], samples[..., 2]
        return x * (np.einsum("brd,rd->br", x, errors) - noise)[..., None]
    bend = (1 + np.tanh((errors + 1) / 2)) / 2 - 1 / (1 + np.exp(-1)) if problem == "curved" else 0
    return errors @ A2 + bend + samples


@pytest.mark.parametrize("error", [1e-25, 1e-12, 1e-3, 0.7, 5, 39, 41, 1e3, 1e9])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_curved_gradient_keeps_its_digits_at_any_distance(error, sign):
    with mpmath.workdps(60):
        bend = mpmath.sigmoid(1 + mpmath.mpf(sign * error)) - mpmath.sigmoid(1)
    problem = Curved(hessian=[[1e-30]], curvature=1)
    assert problem.drift(np.array([[sign * error]])).item() / float(bend) == pytest.approx(1, 1e-13)


@pytest.mark.parametrize("scale", [1e-12, 1e-22])
def test_a_curved_problem_with_faint_noise_is_linear(scale):
    scenario = Scenario(
        steps=200,
        replicates=4000,
        noise={"kind": "stable", "alpha": 1.5, "scale": scale},
        problem={"kind": "curved", "curvature": 5},
        expect={"near_limit": True, "gap_falls": True},
    )
    assert theorems.validate(scenario, 1).passed


@PROBLEMS
def test_matches_a_plain_loop_on_the_same_samples(problem):
    scenario = small(problem)
    paths = simulate(scenario, rng=3, checkpoints=range(1, 41), linearised=True)
    stream, errors = Stream(scenario, 200, seed=3, stage=1, block=0), np.tile([1.0, 1.0], (200, 1))
    linear, history, minimizer = errors, [], np.array([1, -1])
    for i in range(1, 41):
        samples, rate = stream.take(int(np.ceil(i**1.3 - 1e-9))), 0.3 * i**-0.6
        gradients = written_out(problem, errors, samples)
        np.testing.assert_allclose(
            scenario.problem.gradient(errors + minimizer, samples), gradients, atol=1e-9
        )
        errors = errors - rate * gradients.mean(axis=0)
        noise = written_out(problem, 0 * errors, samples).mean(axis=0)
        linear = linear - rate * (linear @ scenario.problem.jacobian + noise)
        history.append(errors + minimizer)
    np.testing.assert_allclose(paths.iterates, history, atol=1e-9)
    np.testing.assert_allclose(paths.averages[-1], np.mean(history, axis=0), atol=1e-9)
    np.testing.assert_allclose(paths.linearised.errors([3, 1])[-1], linear @ [3, 1], atol=1e-9)


@PROBLEMS
def test_the_loss_has_the_gradient_as_its_derivative(problem):
    scenario = small(problem, noise={"kind": "gaussian"})
    samples, theta = (
        Stream(scenario, 5, 0, 1, 0).take(3),
        np.random.default_rng(0).normal(size=(5, 2)),
    )
    loss, step = scenario.problem.loss, np.array([1e-6, 0])
    slope = (loss(theta + step, samples) - loss(theta - step, samples)) / 2e-6
    np.testing.assert_allclose(slope, scenario.problem.gradient(theta, samples)[..., 0], atol=1e-6)


def test_regression_inputs_have_the_hessian_as_covariance():
    hessian = [[2, 0.5, 0.2], [0.5, 1, -0.3], [0.2, -0.3, 1.5]]
    scenario = Scenario(
        problem={"kind": "regression", "hessian": hessian}, noise={"kind": "gaussian"}
    )
    covariance = np.cov(Stream(scenario, 1000, 0, 1, 0).take(1000).reshape(-1, 4).T)
    np.testing.assert_allclose(
        covariance, np.diag([0, 0, 0, 1]) + np.pad(hessian, (0, 1)), atol=0.015
    )


class Uncompiled(Curved):
    kind: ClassVar[str] = "uncompiled"
    kernel: ClassVar[None] = None


def test_a_problem_without_a_kernel_takes_the_same_steps(monkeypatch):
    monkeypatch.setattr(Scenario, "fingerprint", 0)
    compiled, plain = (simulate(small(kind), rng=0).iterates for kind in ("curved", "uncompiled"))
    np.testing.assert_allclose(plain, compiled, atol=1e-9)


@given(st.lists(st.integers(0, 90), min_size=1, max_size=6))
def test_the_stream_does_not_depend_on_how_it_is_cut(cuts):
    whole, pieces = (Stream(small("regression"), 200, 0, 1, 0) for _ in range(2))
    np.testing.assert_array_equal(
        np.concatenate([pieces.take(n) for n in cuts]), whole.take(sum(cuts))
    )


def test_results_are_identical_for_any_number_of_workers():
    one, two, five = (simulate(small("regression", replicates=1100), 7, n) for n in (1, 2, 5))
    assert one.checkpoints.tolist() == [1, 2, 3, 5, 13, 40]
    assert one.iterates.tobytes() == two.iterates.tobytes() == five.iterates.tobytes()
    assert np.unique(one.iterates[-1, :, 0]).size == 1100
    assert not np.any(simulate(small("regression", replicates=1100), 8).iterates == one.iterates)


@pytest.mark.parametrize(
    "large", [{"steps": 2_000_000}, {"steps": 1, "batch": {"initial": 2_000_000}}]
)
def test_memory_does_not_grow_with_steps_or_batch_size(large):
    scenario = Scenario(steps=2, replicates=4, noise={"kind": "gaussian"})
    simulate(scenario, 0)
    tracemalloc.start()
    simulate(scenario.replace(**large), 0, workers=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * 8 * LARGEST_CHUNK  # a few chunks, where the whole run has sixty


def test_limits_are_refused():
    with pytest.raises(InputError, match="GB"):
        simulate(
            Scenario(
                steps=50,
                replicates=10**7,
                problem={"hessian": np.eye(10)},
                noise={"kind": "gaussian"},
            )
        )
    with pytest.raises(InputError, match="diverges"):
        simulate(
            Scenario(
                problem={"kind": "regression", "hessian": np.eye(20)},
                noise={"kind": "gaussian"},
                learning_rate={"initial": 1.5, "decay": 0},
                replicates=10,
            )
        )
    with pytest.raises(InputError, match="seed"):
        simulate(small(), rng=-1)


@pytest.fixture
def blocks_run(monkeypatch):
    ran, run = [], Block.run
    monkeypatch.setattr(
        Block, "run", lambda block, *rest: ran.append(block.index) or run(block, *rest)
    )
    return ran


def test_stored_blocks_serve_only_the_same_scenario_seed_and_code(
    tmp_path, blocks_run, monkeypatch
):
    def fresh_blocks(scenario, seed):
        blocks_run.clear()
        paths = simulate(scenario, seed, store=tmp_path)
        return len(blocks_run), paths.iterates.tobytes()

    scenario = small(replicates=600)
    count, expected = fresh_blocks(scenario, 0)
    assert (count, fresh_blocks(scenario, 0)) == (3, (0, expected))
    damaged = next(tmp_path.glob("*.block"))
    damaged.write_bytes(damaged.read_bytes()[:-8] + bytes(8))
    assert fresh_blocks(scenario, 0) == (1, expected)
    assert fresh_blocks(scenario, 1)[0] == fresh_blocks(scenario.replace(start=[0, 0]), 0)[0] == 3
    monkeypatch.setattr(store, "code_digest", lambda: "edited")
    assert fresh_blocks(scenario, 0)[0] == 3


def test_users_code_is_never_stored(tmp_path, root):
    simulate(small("uncompiled"), 0, store=tmp_path)
    results = theorems.validate(small(), 0, store=tmp_path, sgd=f"{root}/examples/numpy_sgd.py:sgd")
    assert results.exit_status != 1
    assert not list(tmp_path.iterdir())
