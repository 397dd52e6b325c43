"""The examples of trainers, on the real libraries."""

import copy
from importlib import import_module

import pytest

import theorems

pytestmark = pytest.mark.xdist_group("torch")


@pytest.fixture
def example(root, need, monkeypatch):
    monkeypatch.syspath_prepend(root / "examples")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return lambda name, library: need(library) and import_module(f"trainer_{name}")


@pytest.mark.parametrize(
    ("name", "library", "options"),
    [
        ("torch", "torch", {"epochs": 2, "uneven_rows": True}),
        ("huggingface", "transformers", {"epochs": 2, "uneven_rows": True}),
        ("lightning", "lightning", {}),
        ("keras", "keras", {"epochs": 2}),
    ],
)
def test_an_example_passes_only_under_its_own_recipe(name, library, options, example):
    found = example(name, library)
    theorems.gate_trainer(found.train, recipe=found.recipe, **options).assert_passed()
    other = found.recipe.replace(update={"betas": (0.8, 0.999)})
    results = theorems.gate_trainer(found.train, recipe=other, **options)
    assert results.diagnosis == ["beta1 is 0.9, not the declared 0.8"]


def test_accelerate_passes(example, root, cli):
    example("accelerate", "accelerate")
    stem = root / "examples/trainer_accelerate"
    assert cli("gate", f"{stem}.py:train", "--trainer", "--recipe", f"{stem}.toml")[0] == 0


def test_spawned_ranks_pass_from_the_command_line(need, root, cli, tmp_path):
    need("torch")
    (recipe := tmp_path / "recipe.toml").write_text("[update]\nmomentum = 0.9\n")
    target = f"{root}/examples/trainer_ddp.py:train"
    status, out, _ = cli("gate", target, "--trainer", "--recipe", recipe, "--epochs", 2, "-v")
    assert status == 0
    assert "ranks agree" in out


def test_hugging_face_may_warm_up_from_zero_evaluate_and_resume(example, tmp_path):
    example("huggingface", "transformers")
    from transformers import Trainer, TrainingArguments

    def train(job):
        arguments = TrainingArguments(
            output_dir=tmp_path,
            per_device_train_batch_size=job.batch_size // 2,
            gradient_accumulation_steps=2,
            max_steps=job.steps,
            warmup_steps=4,
            lr_scheduler_type="constant_with_warmup",
            eval_strategy="steps",
            eval_steps=5,
            save_steps=7,
            use_cpu=True,
            report_to="none",
        )
        fresh = copy.deepcopy(job.model)
        for model, checkpoint in ((job.model, None), (fresh, tmp_path / "checkpoint-7")):
            trainer = Trainer(model, arguments, train_dataset=job.dataset, eval_dataset=job.dataset)
            trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint))

    recipe = theorems.Recipe(
        update={"kind": "adamw", "clip_norm": 1.0},
        learning_rate=lambda i: 5e-5 * min((i - 1) / 4, 1),
        batch=8,
        steps=12,
    )
    theorems.gate_trainer(train, recipe=recipe).assert_passed()
