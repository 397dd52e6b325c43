import json
import shlex
import sys
from functools import partial

import numpy as np
import pytest
from implementations import plain
from twins import changeable, changed, limited, random_recipe, settings_of, twin

import theorems
from theorems import Capabilities, InputError, Recipe
from theorems.gating.gate import passes_replay

EVERYDAY = {
    "update": {"kind": "adamw", "weight_decay": 0.01, "clip_norm": 1.0},
    "learning_rate": lambda i: 0.05 * min(1, i / 5),
    "batch": 8,
    "steps": 40,
    "average": {"decay": 0.9},
}
MOMENTUM = {
    "update": {"momentum": 0.9, "nesterov": True, "weight_decay": 0.01},
    "learning_rate": [0, 0.01, 0.02, 0, *[0.03] * 26],
    "average": {"start": 4},
}


def follower(recipe, library="numpy", **changes):
    return twin(library, settings_of(recipe) | changes)


@pytest.mark.xdist_group("torch")
@pytest.mark.parametrize(
    ("library", "seed"),
    [
        *(("numpy", seed) for seed in range(12)),
        *(("torch", seed) for seed in range(12, 18)),
        *(("optax", seed) for seed in range(18, 20)),
    ],
)
def test_a_twin_passes_until_any_one_setting_is_changed(library, seed, need):
    need(library)
    recipe = random_recipe(np.random.default_rng(seed), dampening=library != "optax", most_steps=30)
    settings = settings_of(recipe)
    theorems.gate(twin(library, settings), seed, recipe=recipe).assert_passed()
    for name in changeable(recipe):
        assert not passes_replay(twin(library, changed(settings, name)), seed, recipe), name


@pytest.mark.xdist_group("torch")
@pytest.mark.parametrize("library", ["numpy", "torch", "optax"])
@pytest.mark.parametrize("limit", [1e-5, 1.0])
def test_a_norm_by_row_and_a_global_norm_both_pass_in_few_calls(library, limit, need):
    need(library)
    recipe, calls = EVERYDAY | {"update": EVERYDAY["update"] | {"clip_norm": limit}}, []

    def counted(run):
        calls.append(run.replicates)
        return follower(recipe, library)(run)

    theorems.gate(counted, 0, recipe=recipe).assert_passed()
    assert set(calls) == {1}
    assert len(calls) <= 20


@pytest.mark.parametrize("rate", [1e-9, 1e-3, 1e4])
@pytest.mark.parametrize("name", ["clip_norm", "clip_value", "eps"])
def test_gradients_lie_on_both_sides_of_each_threshold(name, rate):
    recipe = {"update": {"kind": "adam", name: 3e-4}, "learning_rate": rate, "steps": 64}
    above = []

    def watched(run):
        gradient = run.gradient

        def watching(theta, samples):
            mean = (each := gradient(theta, samples)).mean(axis=0)
            sizes = np.linalg.norm(mean, axis=1) if name == "clip_norm" else np.abs(mean).ravel()
            above.extend(sizes > 3e-4 if run.scenario.name == name else [])
            return each

        run.gradient = watching
        return follower(recipe)(run)

    theorems.gate(watched, 0, recipe=recipe).assert_passed()
    assert 0.1 < np.mean(above) < 0.9


@pytest.mark.parametrize("kind", ["sgd", "adam", "adamw"])
def test_weight_decay_shows_at_a_fine_tuning_rate(kind):
    recipe = {"update": {"kind": kind, "weight_decay": 0.01}, "learning_rate": 5e-5, "steps": 20}
    assert passes_replay(follower(recipe), 0, recipe)
    assert not passes_replay(follower(recipe, weight_decay=0), 0, recipe)


def test_a_setting_that_cannot_show_is_listed():
    recipe = {"update": {"kind": "adamw", "weight_decay": 0.01}, "learning_rate": 1e-8, "steps": 20}
    listed = theorems.gate(follower(recipe), 0, recipe=recipe).not_exercised
    assert [line.split(":")[0] for line in listed if "same steps" in line] == ["weight_decay"]


def test_a_beta_too_near_1_to_show_is_listed():
    recipe = {"update": {"kind": "adam", "betas": (0.9, 0.9999)}, "steps": 20}
    listed = theorems.gate(follower(recipe), 0, recipe=recipe).not_exercised
    assert [line for line in listed if "same steps" in line] == [
        "beta2: 0.99995 gives the same steps, to float32 rounding"
    ]


def test_without_replay_a_setting_is_seen_or_listed():
    recipe = {"update": {"kind": "adamw", "weight_decay": 0.01}, "learning_rate": 1e-3}
    recipe |= {"steps": 40, "batch": 4}
    right = theorems.gate(follower(recipe), 0, recipe=recipe, replay=False)
    right.assert_passed()
    listed = {line.split(":")[0] for line in right.not_exercised}
    assert {"beta2", "single steps"} <= listed
    assert not {"weight_decay", "learning_rate"} & listed
    wrong = theorems.gate(follower(recipe, weight_decay=0), 0, recipe=recipe, replay=False)
    assert wrong.exit_status == 1


def test_moves_that_our_own_simulator_loses_are_not_held_against_the_code():
    recipe = {"update": {"momentum": 0.99}, "steps": 40, "batch": 4, "average": {"decay": 0.99}}
    recipe["learning_rate"] = lambda i: 1e-5 * 0.1 ** (i // 15)
    limits = {"max_gradient": 1, "last_step_only": True, "problems": ["curved"]}
    code = limited(follower(recipe), limits)
    theorems.gate(code, 0, recipe=recipe, capabilities=Capabilities(**limits)).assert_passed()


@pytest.mark.parametrize("most", [None, 1e-6])
@pytest.mark.parametrize("eps", [1e-20, 1e-30])
def test_an_eps_whose_square_underflows_passes(eps, most):
    recipe = {"update": {"kind": "adam", "eps": eps}, "learning_rate": 1e-3, "steps": 20}
    limits = Capabilities(max_gradient=most)
    gate = partial(theorems.gate, follower(recipe), 0, recipe=recipe, capabilities=limits)
    gate().assert_passed()
    if most:  # every gradient is then too small to square
        with pytest.raises(InputError, match="float32 rounding would hide"):
            gate(replay=False)
    assert not passes_replay(follower(recipe, beta1=0.8), 0, recipe, limits)


def test_a_declared_average_that_is_not_yielded_is_inconclusive():
    recipe = {"steps": 10, "average": {"decay": 0.9}}
    results = theorems.gate(lambda run: (x for x, _ in plain(run)), 0, recipe=recipe)
    assert results.exit_status == 3
    assert "yield (theta, average)" in str(results)


def test_a_recipe_is_tried_in_more_than_two_dimensions():
    def two_coordinates(run):
        return (np.hstack([theta[:, :2], run.start[:, 2:]]) for theta, _ in plain(run))

    assert not passes_replay(two_coordinates, 0, {"steps": 10})


def test_a_long_run_is_judged_at_its_end_and_says_what_it_left_out():
    recipe = {"update": {"momentum": 0.9}, "learning_rate": lambda i: min(i - 1, 1500) / 1e4}
    recipe |= {"steps": 2000, "batch": 2}
    right = theorems.gate(follower(recipe), 0, recipe=recipe, replicates=100)
    right.assert_passed()
    assert "the scenarios huge-noise, long-and-tiny" in right.not_exercised[0]
    endless = recipe | {"learning_rate": lambda i: (i - 1) / 1e4}

    def warms_up_forever(run):
        run.learning_rate = endless["learning_rate"]
        return follower(recipe)(run)

    assert not passes_replay(warms_up_forever, 0, recipe)


def test_a_linear_recipe_gets_the_statistics_too():
    results = theorems.gate(follower(MOMENTUM), 0, recipe=MOMENTUM, replay=False)
    results.assert_passed()
    assert {"checkpoints", "innovations", "independence", "outliers"} <= set(results.columns)
    wrong = theorems.gate(follower(MOMENTUM, momentum=0.85), 0, recipe=MOMENTUM, replay=False)
    failed = {section.name for _, section, _ in wrong.problems()}
    assert {"checkpoints", "innovations", "independence"} <= failed


def test_without_replay_adam_is_compared_with_our_simulator():
    recipe = {"update": "adam", "learning_rate": 1e-3, "steps": 20, "batch": 4}
    settings = {"update": {"kind": "adam"}}
    theorems.gate(follower(settings), 0, recipe=recipe, replay=False).assert_passed()
    wrong = theorems.gate(follower(settings, beta1=0.5), 0, recipe=recipe, replay=False)
    assert {section.name for _, section, _ in wrong.problems()} == {"simulator"}


def test_the_run_gives_what_was_declared_and_what_the_gate_chose():
    seen = []

    def reads_its_recipe(run):
        seen.append(run.recipe)
        assert run.recipe.learning_rate.at(3) == run.learning_rate(3)
        assert run.recipe.steps == run.steps == 12
        return follower({}, momentum=run.recipe.update.momentum)(run)

    results = theorems.gate(reads_its_recipe, 0, recipe=Recipe(update={"momentum": 0.5}, steps=12))
    results.assert_passed()
    assert results.tested == "reads_its_recipe, as sgd(momentum=0.5), 12 steps"
    assert len({recipe.batch for recipe in seen}) > 1 < len({r.learning_rate for r in seen})


def test_a_recipe_applies_to_your_own_scenarios():
    scenario = theorems.load_scenario("pareto-skewed").replace(steps=30, replicates=300)
    recipe = {"update": {"momentum": 0.5}, "learning_rate": lambda i: 0.1 * (1 - i / 40)}
    theorems.gate(follower(recipe), 0, recipe=recipe, scenarios=scenario).assert_passed()
    assert theorems.gate(plain, 0, recipe=recipe, scenarios=scenario).exit_status == 1


@pytest.mark.parametrize(
    ("text", "limits", "cause"),
    [
        ("[update]\nnesterov = true", {}, "nesterov needs a momentum"),
        ("[update]\nclip_norm = 1\nclip_value = 1", {}, "not both"),
        ("[update]\nmomentun = 0.9", {}, "did you mean 'momentum'"),
        ("learning_rate = 1\n[update]\nweight_decay = 3", {}, "diverges"),
        ("learning_rate = 0.1\n[update]\nkind = 'adamw'\nweight_decay = 30", {}, "diverges"),
        ("learning_rate = [0.1, 0.2]\nsteps = 5", {}, "lists 2 values, but there are 5 steps"),
        ("learning_rate = [0.1, 0.2]\nbatch = [1, 2, 3]", {}, "lists 2 values"),
        ("steps = 5\n[average]\nstart = 9", {}, "only 5 steps"),
        ("steps = 10_000_000", {}, "at most 100,000"),
        ("steps = 1000\nbatch = 100_000", {}, "fewer steps or a smaller batch"),
        ("batch = 64", {"max_batch": 32}, "max_batch is 32"),
        ("batch = [1, 2]", {"growing_batches": False}, "growing_batches is false"),
        ("[learning_rate]\ndecay = 0.5", {"decaying_rate": False}, "decaying_rate is false"),
        ("[average]\nstart = 2", {"average_from": 3}, "average_from is 3"),
        ("steps = ", {}, "not valid TOML"),
    ],
)
def test_a_recipe_that_cannot_be_tested_gets_one_line(text, limits, cause, cli, root, tmp_path):
    (path := tmp_path / "recipe.toml").write_text(text)
    target = f"{root}/examples/numpy_sgd.py:sgd"
    status, _, err = cli("gate", target, "--recipe", path, "--capabilities", json.dumps(limits))
    assert status == 2
    assert cause in err
    assert err.count("\n") == 1


def test_a_function_that_goes_negative_is_told_to_give_its_steps():
    with pytest.raises(InputError, match=r"step 101 has -0\.01.* unless the recipe gives steps"):
        theorems.gate(plain, recipe={"learning_rate": lambda i: 1 - i / 100})


PROGRAM = """
import json, sys, numpy as np
m = json.load(open(sys.argv[1]))
samples = np.fromfile(m["samples"]).reshape(-1, m["replicates"], m["dimension"])
batches = np.split(samples, np.cumsum(m["batch_sizes"]))
theta, buffer, A = np.array(m["start"]), 0, np.array(m["jacobian"])
for rate, batch in zip(m["learning_rates"], batches):
    buffer = m["update"]["momentum"] * buffer + (theta - m["minimizer"]) @ A.T + batch.mean(0)
    theta = theta - rate * buffer
theta.tofile(m["iterates"])
"""


@pytest.mark.parametrize(("change", "status"), [("A.T", 0), ("A", 1)])
def test_a_command_reads_its_recipe_and_is_held_to_the_gates_capabilities(change, status):
    command = theorems.Command(shlex.join([sys.executable, "-c", PROGRAM.replace("A.T", change)]))
    scenario = theorems.Scenario(
        problem={"kind": "linear", "jacobian": [[1, 1.5], [-0.5, 1]]},
        noise={"kind": "stable", "alpha": 1.5, "mixing": [[1, 0, 1], [0, 1, -1]]},
        replicates=200,
    )
    results = theorems.gate(
        command,
        0,
        recipe={"update": {"momentum": 0.5}, "learning_rate": 0.1, "steps": 10},
        scenarios=scenario,
        capabilities=Capabilities(last_step_only=True),
    )
    assert results.exit_status == status
    assert "protocol" not in results.columns
