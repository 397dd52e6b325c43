import runpy
import subprocess

import pytest

import theorems
from theorems.gating.gate import passes_replay


@pytest.fixture
def example(root):
    return lambda name: runpy.run_path(f"{root}/examples/{name}.py")


@pytest.mark.xdist_group("torch")
def test_torch_sgd_passes_and_asgd_is_diagnosed(need, example):
    need("torch")
    found = example("torch_sgd")
    theorems.gate(found["sgd"], 0).assert_passed()
    late, average = theorems.gate(found["asgd"], 0, replicates=300).diagnosis
    assert "that of step i−1" in late
    assert "averaging starts at step 2" in average


@pytest.mark.xdist_group("torch")
@pytest.mark.parametrize(("function", "status"), [("adamw", 0), ("adam", 1)])
def test_the_recipe_example(function, status, need, root, cli):
    need("torch")
    example = f"{root}/examples/torch_adamw"
    found, out, _ = cli("gate", f"{example}.py:{function}", "--recipe", f"{example}.toml")
    assert found == status
    assert f"Tested: {function}, as adamw(" in out
    assert "--recipe" in out
    assert ("not AdamW" in out) == bool(status)


def test_lion_passes_as_an_update_of_ones_own_and_only_as_declared(example):
    found = example("lion")
    lion, recipe = found["lion"], found["recipe"]
    theorems.gate(lion, 0, recipe=recipe).assert_passed()
    for change in ({"betas": (0.9, 0.98)}, {"betas": (0.89, 0.99)}, {"weight_decay": 0.09}):
        assert not passes_replay(lion, 0, recipe.replace(update=change))


def test_optax_passes(need, example):
    need("optax")
    theorems.gate(example("optax_sgd")["sgd"], 0).assert_passed()


def test_sklearn_passes_and_its_default_penalty_is_diagnosed(need, example):
    need("sklearn")
    found = example("sklearn_sgd")
    theorems.gate(found["sgd"], 0, replicates=300).assert_passed()
    diagnosis = theorems.gate(found["with_the_default_penalty"], 0, replicates=100).diagnosis
    assert "weight decay is on: 0.0001" in diagnosis[0]


@pytest.mark.parametrize(("change", "status"), [("/ batches[i]", 0), ("", 1)])
def test_the_c_program_passes_until_it_is_broken(change, status, need, root, tmp_path, cli):
    (source := tmp_path / "sgd.c").write_text(
        (root / "examples/sgd.c").read_text().replace("/ batches[i]", change)
    )
    subprocess.run([need("cc", program=True), "-O2", "-o", tmp_path / "sgd", source], check=True)
    limits = '{"problems": ["quadratic"]}'
    assert (
        cli("gate", "--command", tmp_path / "sgd", "--capabilities", limits, "--seed", 0)[0]
        == status
    )


@pytest.mark.parametrize("name", ["custom_noise", "custom_problem"])
def test_an_extension_is_validated_by_all_three_theorems(name, example):
    scenario = example(name)["scenario"]
    results = theorems.validate(theorems.Scenario(**scenario.model_dump()), 0)
    assert [section.verdict for section in results.scenarios[0].sections[:3]] == ["passed"] * 3
