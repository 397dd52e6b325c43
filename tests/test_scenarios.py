import numpy as np
import pytest
from random_scenarios import random_scenario

import theorems
from theorems import InputError, Scenario, load_scenario
from theorems.model.loading import built_in_scenarios

NOISE = '[noise]\nkind = "pareto"\nalpha = 1.5\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("step = 5\n" + NOISE, "unknown key 'step'; did you mean 'steps'?"),
        (NOISE + "sckew = 1", "noise: unknown key 'sckew'; did you mean 'skew'?"),
        (NOISE + "[learning_rate]\ndecai = 1", "learning_rate: unknown key 'decai'"),
        (NOISE.replace("kind", "knid"), "did you mean 'kind'?"),
        (NOISE.replace("pareto", "parreto"), "did you mean 'pareto'?"),
        (NOISE.replace("1.5", "2.5"), "alpha: must be less than 2, not 2.5"),
        (NOISE + "scale = 1e-200", "scale: must be greater than or equal to 1e-30, not 1e-200"),
        (NOISE.replace("1.5", "nan"), "alpha: must be a finite number"),
        (NOISE.replace("pareto", "student") + "skew = 0.5", "takes no skew"),
        (NOISE.replace("pareto", "gaussian"), "gaussian noise has alpha = 2"),
        ("steps = 10", "noise: is required"),
        ("noise = 3", "noise: must be"),
        ("steps = true\n" + NOISE, "steps: cannot be true or false"),
        ("steps = 2.5\n" + NOISE, "steps: must be a valid integer"),
        ("start = [1, 2]\n" + NOISE, "start: has 2 entries for a problem of dimension 1"),
        ("start = [inf]\n" + NOISE, "finite"),
        ("format = 2\n" + NOISE, "upgrade"),
        (NOISE + "[problem]\nhessian = [[1, 2], [2, 1]]", "positive definite"),
        (NOISE + "[problem]\nhessian = [[1, 0.5], [0, 1]]", "symmetric"),
        (NOISE + "[problem]\nhessian = [[1, 0], [0]]", "square"),
        (NOISE + "[problem]\nminimizer = [0, 0]", "minimizer: has 2 entries"),
        (NOISE + "[problem]\ncurvature = 1", "unknown key 'curvature'"),
        (NOISE + "[learning_rate]\ninitial = 3\ndecay = 0", "diverges"),
        (NOISE + "[learning_rate]\ninitial = 1000", "diverges"),
        (NOISE + "[batch]\ngrowth = 3", "random samples"),
        ("replicates = 5\n" + NOISE, "at least 100"),
        ("start = [1e20]\n" + NOISE, "rounding"),
        (NOISE + "[problem]\nhessian = [[1e-300]]", "largest entry"),
        (NOISE + "[learning_rate]\nvalues = [0, 1e-300]", "nothing would move"),
        ("steps = = 1", "not valid TOML"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(text, cause, tmp_path, cli):
    (path := tmp_path / "bad.toml").write_text(text)
    status, out, err = cli("validate", path)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


def test_a_file_as_windows_saves_it(tmp_path):
    (path := tmp_path / "a.toml").write_bytes(
        NOISE.replace("pareto", "Pareto").replace("\n", "\r\n").encode("utf-8-sig")
    )
    assert load_scenario(path) == Scenario(name="a", noise={"kind": "pareto", "alpha": 1.5})


def test_unknown_names_are_explained():
    with pytest.raises(InputError, match="did you mean 'pareto-skewed'"):
        load_scenario("pareto-skewd")
    with pytest.raises(InputError, match="no such file"):
        load_scenario("missing.toml")


def test_a_folder_does_not_hide_the_built_in_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "curved").mkdir()  # as `validate curved --out curved` leaves
    assert load_scenario("curved").problem.kind == "curved"
    with pytest.raises(InputError, match="is a folder"):
        load_scenario(tmp_path)


def test_scenarios_survive_their_own_dump():
    for scenario in built_in_scenarios("full"):
        assert Scenario(**scenario.model_dump(mode="json")) == scenario


def test_an_exact_power_is_not_rounded_up():
    batch = Scenario(noise={"kind": "gaussian"}, batch={"growth": 1 / 3}).batch
    assert batch.at(np.array([1, 2, 8, 9, 27, 1000])).tolist() == [1, 2, 2, 3, 3, 10]


@pytest.mark.parametrize("seed", range(24))
def test_the_reference_sgd_never_fails_on_a_random_scenario(seed):
    results = theorems.validate(random_scenario(seed, most_draws=3e6), seed)
    assert results.exit_status != 1, str(results)
    assert theorems.Results.model_validate_json(results.model_dump_json()).tally == results.tally


def test_a_run_in_which_nothing_applies_is_not_a_pass(tmp_path, cli):
    (path := tmp_path / "edge.toml").write_text(NOISE + "[update]\nclip_norm = 1")
    status, out, _ = cli("validate", path)
    assert status == 3
    assert "NOTHING JUDGED" in out
    assert "no clipping" in out
