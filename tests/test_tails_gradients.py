"""Matrices with one row for each sample's gradient."""

import json
import runpy

import numpy as np
import pytest

import theorems
from theorems import InputError, Stable, iterate_limit

N = 10_000


def analyses(draw):
    rng = np.random.default_rng(0)
    return [theorems.analyse_tail(draw(rng), rng=rng) for _ in range(5)]


@pytest.mark.parametrize(
    ("draw", "right"),
    [
        (lambda rng: rng.normal(7, np.geomspace(1e-3, 1, 30), (N, 30)), "finite variance"),
        (lambda rng: rng.standard_t(4, (N, 60)), "finite variance"),
        (lambda rng: rng.normal(size=(N, 20)) * (rng.random((N, 20)) < 0.05), "finite variance"),
        (lambda rng: 100 + rng.standard_t(1.4, (N, 10)), "heavy-tailed"),
        (lambda rng: Stable(1.8).rvs((N, 3), rng), "heavy-tailed"),
        (lambda rng: rng.standard_t(0.7, (N, 3)), "too heavy"),
        (lambda rng: rng.standard_t([99, 99, 1.3], (N, 3)) * [1, 1, 1e-6], "cannot tell"),
    ],
)
def test_conclusions(draw, right):
    assert sum(each.conclusion == right for each in analyses(draw)) >= 3


def test_large_rows_along_one_direction_are_seen():
    rng = np.random.default_rng(0)
    gaussian, heavy = rng.normal(size=(N, 20)), 5 * rng.standard_t(1.5, N)
    even = theorems.analyse_tail(gaussian * heavy[:, None], rng=0)
    assert even.concentration["largest"].directions == pytest.approx(20, rel=0.15)
    gaussian[:, 7] = heavy
    found = theorems.analyse_tail(gaussian, rng=0)
    assert found.concentration["largest"].directions < 1.1
    assert found.spread.coordinates.argmin() == 7
    assert found.spread.coordinates[7] < 2.2 < 6 < np.median(found.spread.coordinates)


def test_a_trend_in_the_rows_is_named():
    rows = np.random.default_rng(0).normal(size=(N, 5)) * np.arange(1, N + 1)[:, None] ** -0.6
    found = theorems.analyse_tail(rows, rng=0)
    assert "trend" in found.reason
    assert not found.conclusion.infinite_variance


def written(rows, folder):
    analysis = theorems.analyse_tail(rows, rng=0).with_scenario_file(folder)
    return theorems.load_scenario(analysis.scenario_file)


def test_the_scenario_has_the_measured_covariance(tmp_path):
    rows = np.random.default_rng(0).normal(size=(N, 3)) @ [[2, 1, 0], [0, 1, 0], [0, -3, 0.1]]
    noise = written(rows + 5, tmp_path).noise
    root = noise.scale * np.array(noise.mixing)
    assert noise.kind == "gaussian"
    assert root @ root.T == pytest.approx(np.cov(rows.T), abs=0.01)


def test_the_scenario_predicts_what_the_true_noise_does(tmp_path):
    mixing = np.array([[1.0, 0.5], [0.0, 2.0]])
    measured = written(Stable(1.5, 0.8).rvs((100_000, 2), rng=0) @ mixing.T, tmp_path)
    true = measured.replace(
        noise={"alpha": 1.5, "skew": 0.8, "scale": 1, "mixing": mixing.tolist()}
    )
    assert measured.noise.alpha == pytest.approx(1.5, abs=0.1)
    for direction in ([1, 0], [0, -1], [1, -1]):
        ours, theirs = (iterate_limit.limit_law(each, direction) for each in (measured, true))
        assert ours.scale == pytest.approx(theirs.scale, rel=0.4)
        assert ours.beta == pytest.approx(theirs.beta, abs=0.3)


@pytest.mark.parametrize(("columns", "dimension"), [(4, 3), (150, 20)])
def test_the_command_writes_a_scenario_for_predict(columns, dimension, cli, tmp_path):
    rows = np.random.default_rng(0).standard_t(1.5, (3000, columns)) * (np.arange(columns) > 0)
    np.save(path := tmp_path / "gradients.npy", rows.astype(np.float32))
    status, out, _ = cli("tail", path, "--out", tmp_path, "--json")
    printed, basis = json.loads(out), np.load(tmp_path / "basis.npy")
    assert (status, printed["columns"], printed["noise"]["dimension"]) == (0, columns, dimension)
    assert "hessian" in printed["to_supply"]
    assert basis.T @ basis == pytest.approx(np.eye(dimension))
    assert "Tail index by direction" in (tmp_path / "report.html").read_text("utf-8")
    assert cli("predict", printed["scenario_file"])[0] == 0


def test_an_edited_scenario_is_kept(tmp_path):
    rows = np.random.default_rng(0).normal(size=(600, 2))
    assert written(rows, tmp_path) == written(rows, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["scenario.toml"]
    (tmp_path / "scenario.toml").write_text("# mine")
    written(rows, tmp_path)
    assert (tmp_path / "scenario-earlier-1.toml").read_text() == "# mine"


@pytest.mark.parametrize(
    "rows", [np.zeros((600, 3)), np.eye(600, 3), np.eye(60), np.tile(np.eye(2), (300, 1))]
)
def test_degenerate_matrices_get_a_report(rows, tmp_path):
    found = theorems.analyse_tail(rows, rng=0).with_scenario_file(tmp_path)
    assert json.loads(json.dumps(found.as_dict(), allow_nan=False))["n"] == len(rows)
    assert not found.conclusion.infinite_variance
    assert found.conclusion in found.results().conclusion


def test_bad_matrices_are_refused_and_masked_rows_left_out():
    rows = np.random.default_rng(0).normal(size=(100, 3))
    rows[5, 1] = np.nan
    for bad, cause in [
        (rows, "1 of the 100"),
        (rows.T, "too few"),
        (np.ones((9, 9, 9)), "flatten"),
    ]:
        with pytest.raises(InputError, match=cause):
            theorems.analyse_tail(bad)
    assert theorems.analyse_tail(np.ma.masked_invalid(rows)).as_dict()["n"] == 99


@pytest.mark.xdist_group("torch")
def test_the_torch_example(need, root):
    need("torch")
    example, rng = runpy.run_path(f"{root}/examples/torch_gradients.py"), np.random.default_rng(0)
    model, (x, y) = example["train"](rng, steps=100), example["make_data"](5000, rng)
    squared, huber = (
        example["per_sample_gradients"](model, loss, x, y) for loss in example["LOSSES"].values()
    )
    model.zero_grad()
    example["LOSSES"]["squared"](model(x[3:4]), y[3:4]).backward()
    by_backward = np.concatenate([each.grad.numpy().ravel() for each in model.parameters()])
    assert squared[3] == pytest.approx(by_backward, rel=1e-4, abs=1e-6)
    assert theorems.analyse_tail(squared, rng=0).conclusion != "finite variance"
    assert theorems.analyse_tail(huber, rng=0).index.interval[0] > 2
    assert example["curvatures"](model, example["LOSSES"]["huber"], x[:500], y[:500])[0] < 0
