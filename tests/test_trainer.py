"""The gate for trainers, on loops that run in this process."""

import copy
import io
import itertools
import math
import pickle
import re
import sys
from importlib import import_module

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import theorems
from theorems import InputError, Recipe
from theorems.gating.shadow import rounding
from theorems.gating.trainer import journal
from theorems.gating.trainer.outcome import Outcome, Returned
from theorems.gating.trainer.task import Task
from theorems.gating.trainer.timetable import Timetable

pytestmark = pytest.mark.xdist_group("torch")
SMALL = Recipe(steps=12, batch=8)
CLIPPED = SMALL.replace(update={"kind": "adamw", "weight_decay": 0.01, "clip_norm": 1.0}, steps=40)


@pytest.fixture
def torch(need):
    need("torch")
    return import_module("torch")


@pytest.fixture
def trainers(torch):
    return import_module("trainers")


@pytest.fixture
def loop(torch):
    """Makes a plain loop, with any of its parts replaced."""

    def mean_loss(model, batch, group):
        return model(**batch)["loss"] / len(group)

    def make(
        micro=1, optimizer=None, wrap=None, loss=mean_loss, rate=None, before=None, after=None,
        finish=None, batch=None, **loader,
    ):  # fmt: skip
        def train(job):
            model, step = wrap(job.model) if wrap else job.model, 0
            stepper = (optimizer or torch.optim.SGD)(model.parameters())
            for _ in range(job.epochs):
                size = (batch or job.batch_size) // micro
                batches = list(torch.utils.data.DataLoader(job.dataset, size, True, **loader))
                for group in (batches[k : k + micro] for k in range(0, len(batches), micro)):
                    step += 1
                    stepper.zero_grad()
                    for each in group:
                        loss(model, each, group).backward()
                    for settings in stepper.param_groups:
                        settings["lr"] = rate(job, step) if rate else job.learning_rate(step)
                    if before:
                        before(model)
                    stepper.step()
                    if after and after(job, step):
                        return None
            return finish and finish(model)

        return train

    return make


def diagnosis(train, recipe=SMALL, **options):
    results = theorems.gate_trainer(train, recipe=recipe, **options)
    assert results.exit_status == 1, results
    assert results.first_wrong
    assert all(c.figure is not None for c in results.checks if c.verdict == "failed")
    return "\n".join(results.diagnosis)


def test_each_fault_is_named_and_each_twin_passes(trainers):
    for name, case in trainers.CASES.items():
        if "ranks" not in case.options:
            results = case.gate(None)
            assert results.exit_status == bool(case.cause), f"{name}\n{results}"
            assert [case.cause in line for line in results.diagnosis] == [True] * bool(case.cause)


def test_a_new_optimiser_is_named_though_it_also_forgets_its_rate(trainers):
    class Forgetful(trainers.LosesOptimizer):
        def step(self, group):
            if not self.optimizer.state:
                self.optimizer.param_groups[0]["lr"] = self.job.learning_rate(1)
            super().step(group)

    found = diagnosis(Forgetful.train, trainers.ADAMW)
    assert found == "the optimiser's state is lost at the resume before step 13"


def test_the_model_gives_the_mean_loss_of_the_tokens(torch):
    def train(job):
        rows = [job.dataset[k] for k in range(5)]
        counts = [(row["labels"] != -100).sum().item() for row in rows]
        model, batch = job.model.double(), torch.utils.data.default_collate(rows)
        alone = [model(**torch.utils.data.default_collate([row]))["loss"].item() for row in rows]
        total = np.dot(alone, counts)
        seen.extend([model(**batch)["loss"].item() * sum(counts) / total])
        seen.extend([model(**batch, num_items_in_batch=100)["loss"].item() * 100 / total])
        assert len({(row["labels"] != -100).sum().item() for row in job.dataset}) > 1

    seen = []
    assert "ignores the model" in diagnosis(train, uneven_rows=True)
    assert seen == pytest.approx([1, 1], rel=1e-3)


def test_correct_loops_pass_however_they_are_written(torch, loop):
    def autocast(model, batch, group):
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(**batch)["loss"]
        loss /= len(group)
        return loss

    def logs_a_norm(model, batch, group):
        loss = model(**batch)["loss"]
        torch.autograd.grad(loss, list(model.parameters()), retain_graph=True)
        return loss

    def recomputed(model, batch, group):
        return torch.utils.checkpoint.checkpoint(
            lambda: model(**batch)["loss"], use_reentrant=False
        )

    def evaluate(job, step):
        for batch in torch.utils.data.DataLoader(job.dataset, 50):
            job.model(**batch)["loss"].item()

    def functional(job):
        def loss(parameters, batch):
            return torch.func.functional_call(job.model, parameters, (), batch)["loss"]

        for i, batch in enumerate(torch.utils.data.DataLoader(job.dataset, job.batch_size), 1):
            theta = job.model.state_dict()
            slopes = torch.func.grad(loss)(theta, batch)
            job.model.load_state_dict(
                {k: theta[k] - job.learning_rate(i) * slopes[k] for k in theta}
            )

    for train in (
        loop(wrap=copy.deepcopy, finish=lambda model: model),
        loop(wrap=lambda model: pickle.loads(pickle.dumps(model)).double()),
        loop(4, loss=autocast),
        loop(loss=logs_a_norm),
        loop(loss=recomputed),
        loop(after=evaluate),
        functional,
    ):
        theorems.gate_trainer(train, recipe=SMALL).assert_passed()


@pytest.mark.parametrize("epochs", [1, 3])
@pytest.mark.parametrize("batch", [1, 3, 8, None])
def test_any_batch_size_passes(batch, epochs, loop):
    results = theorems.gate_trainer(loop(), recipe={"batch": batch}, epochs=epochs)
    results.assert_passed()
    assert {"checkpoints", "innovations", "independence"} < set(results.columns)


def test_steps_at_a_rate_of_zero_are_told_apart(torch, loop):
    recipe = Recipe(update={"momentum": 0.9}, learning_rate=[0, 0, 0.1, 0.2, 0, 0.1, 0], batch=8)
    train = loop(2, lambda parameters: torch.optim.SGD(parameters, momentum=0.9))
    theorems.gate_trainer(train, recipe=recipe).assert_passed()


@pytest.mark.parametrize("lost", [0, 1, 5])
def test_work_done_again_after_a_crash_is_counted_once(lost, torch):
    """`lost` micro-batches come after the checkpoint, and are repeated by a fresh model."""

    def train(job):
        batches = list(torch.utils.data.DataLoader(job.dataset, job.batch_size // 2))
        fresh, saved = copy.deepcopy(job.model), io.BytesIO()
        for model, first, last in ((job.model, 0, 8 + lost), (fresh, 8, len(batches))):
            optimizer = torch.optim.SGD(model.parameters(), momentum=0.9)
            if first:
                states = torch.load(io.BytesIO(saved.getvalue()))
                model.load_state_dict(states[0]), optimizer.load_state_dict(states[1])
            for k in range(first, last):
                (model(**batches[k])["loss"] / 2).backward()
                if k % 2:
                    optimizer.param_groups[0]["lr"] = job.learning_rate(k // 2 + 1)
                    optimizer.step(), optimizer.zero_grad()
                if k == 7:
                    torch.save([model.state_dict(), optimizer.state_dict()], saved)

    results = theorems.gate_trainer(train, recipe=SMALL.replace(update={"momentum": 0.9}))
    results.assert_passed()
    assert ("trained on again" in "".join(results.not_exercised)) == bool(lost)
    assert "resuming" not in "".join(results.not_exercised)


def test_a_trainer_that_breaks_down_is_told_so(torch, loop):
    def never_steps(job):
        for batch in torch.utils.data.DataLoader(job.dataset, job.batch_size):
            job.model(**batch)["loss"].backward()

    def endless(job):
        while True:
            loop()(job)

    def times(factor):
        return loop(loss=lambda model, batch, group: model(**batch)["loss"] * factor)

    for train, words in (
        (lambda job: 1 / 0, "raised an exception: ZeroDivisionError"),
        (lambda job: sys.exit(0), "raised an exception: SystemExit"),
        (lambda job: None, "ignores the model"),
        (lambda job: (yield), "is a generator"),
        (never_steps, "never steps"),
        (loop(after=lambda job, step: step == 11), "stops early: the run ends after step 11"),
        (endless, "does not stop"),
        (times(math.nan), "diverges"),
        (times(65536), "never unscaled"),
    ):
        assert words in diagnosis(train)


def test_faults_outside_the_list_are_named(torch, loop):
    def clip(limit):
        return lambda model: torch.nn.utils.clip_grad_norm_(model.parameters(), limit)

    def groups(parameters):
        *decayed, exempt = parameters
        return torch.optim.AdamW([{"params": decayed}, {"params": [exempt], "weight_decay": 0}])

    def wiped(model, batch, group):
        model.zero_grad()
        return model(**batch)["loss"] / len(group)

    def skips_the_last(job, step):
        return job.learning_rate(step) * (step < job.steps)

    for train, recipe, words in (
        (loop(batch=16), SMALL, "the effective batch is 16 rows, not the declared 8"),
        (loop(2, loss=wiped), SMALL, "only the last micro-batch"),
        (loop(loss=lambda m, b, g: m(**b)["loss"] * 8), SMALL, "summed over the batch"),
        (loop(rate=lambda job, i: job.learning_rate(i) / 2), SMALL, "0.50 times the learning rate"),
        (loop(rate=lambda job, i: job.learning_rate(i + 1)), SMALL, "the schedule is off by 1"),
        (loop(rate=skips_the_last), SMALL, "the rows of step 12 are thrown away"),
        (loop(before=clip(1000)), SMALL, "clipped near 1000"),
        (loop(wrap=lambda model: model.bfloat16()), SMALL, "bfloat16"),
        (loop(1, torch.optim.AdamW, before=clip(0.5)), CLIPPED, "limit is 0.5, not the declared 1"),
        (loop(1, groups, before=clip(1)), CLIPPED, "in layers.2.weight only, weight decay is 0"),
    ):
        assert words in diagnosis(train, recipe)


def test_a_gradient_that_cancels_to_rounding_misleads_no_diagnosis(torch):
    def cancels_in_the_first_batch(seed):
        task = Task.of(Timetable.of(recipe, 1, None, 1), False, seed)
        mean, sizes, terms = task.gradient(task.start, np.arange(48))
        return np.any(np.abs(mean) < rounding(terms, sizes))

    def train(job):
        optimizer = torch.optim.AdamW(job.model.parameters())
        for i, batch in enumerate(torch.utils.data.DataLoader(job.dataset, job.batch_size), 1):
            optimizer.zero_grad()
            job.model(**batch)["loss"].backward()
            torch.nn.utils.clip_grad_norm_(job.model.parameters(), 1.0)
            optimizer.param_groups[0]["lr"] = job.learning_rate(i) * (1 + i % 3)
            optimizer.step()

    recipe = CLIPPED.replace(steps=6, batch=48)
    seed = next(filter(cancels_in_the_first_batch, itertools.count()))
    assert "sign" not in diagnosis(train, recipe, rng=seed)


def test_clipping_does_not_hide_a_short_steps_divisor(torch, loop):
    def clip(model):
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)

    train = loop(2, torch.optim.AdamW, loss=lambda m, b, g: m(**b)["loss"] / 2, before=clip)
    for _ in range(12):  # in some of these, both short steps are clipped
        assert "the full accumulation count, 2" in diagnosis(train, CLIPPED, epochs=2)


def test_with_no_recipe_the_declaration_that_passes_is_printed(torch, loop):
    train = loop(optimizer=lambda parameters: torch.optim.SGD(parameters, momentum=0.9))
    suggested = diagnosis(train, None).partition("declare recipe=")[2]
    theorems.gate_trainer(train, recipe=eval(suggested)).assert_passed()


def test_an_average_is_judged_in_any_form(loop):
    def averaging(decay, finish):
        def after(job, step):
            for name, now in job.model.state_dict().items():
                kept[name] = now.clone() if step == 1 else now.lerp(kept[name], decay)

        kept = {}
        return loop(after=after, finish=lambda model: finish(model, kept))

    declared = SMALL.replace(average={"decay": 0.9})
    for finish in (
        lambda model, kept: kept,
        lambda model, kept: (model, list(kept.values())),
        lambda model, kept: model.load_state_dict(kept),
    ):
        results = theorems.gate_trainer(averaging(0.9, finish), recipe=declared)
        results.assert_passed()
        assert "averaging" in [check.name for check in results.checks]
        assert "decay is 0.8, not the declared 0.9" in diagnosis(averaging(0.8, finish), declared)
    assert "only the last iterate" in diagnosis(loop(finish=lambda model: model), declared)
    unjudged = theorems.gate_trainer(loop(), recipe=declared)
    assert unjudged.exit_status == 3
    assert "return the averaged model" in str(unjudged)
    exported = averaging(0.9, lambda model, kept: [each.half() for each in kept.values()])
    theorems.gate_trainer(exported, recipe=declared).assert_passed()
    wrong = averaging(0.8, lambda model, kept: [each.bfloat16() for each in kept.values()])
    diagnosis(wrong, declared)


def test_an_average_that_holds_an_iterate_fails(torch, loop):
    def returning(form):
        def train(job):
            average = torch.optim.swa_utils.AveragedModel(job.model)
            loop()(job)
            return form(job.model, average)

        return train

    def updated_once(model, average):
        average.update_parameters(model)
        return average

    declared, never = SMALL.replace(average={"decay": 0.9}), "the average is never updated"
    for form, recipe in (
        (lambda model, average: average, SMALL),
        (lambda model, average: average.module, SMALL),
        (lambda model, average: (model, average.state_dict()), SMALL),
        (lambda model, average: (model, average), declared),
        (lambda model, average: (model, average.module), declared),
    ):
        assert diagnosis(returning(form), recipe) == never
    assert "only the last iterate" in diagnosis(returning(updated_once))


def test_an_iterate_in_half_precision_is_no_average(torch, loop):
    for dtype in (torch.float16, torch.bfloat16):
        train = loop(finish=lambda model, dtype=dtype: copy.deepcopy(model).to(dtype))
        theorems.gate_trainer(train, recipe=SMALL).assert_passed()


def test_an_average_that_is_swapped_in_and_never_out_is_named(torch, loop):
    def train(job):
        def after(job, step):
            average.update_parameters(job.model)
            if step == 6:
                job.model.load_state_dict(average.module.state_dict())

        ema = torch.optim.swa_utils.get_ema_multi_avg_fn(0.9)
        average = torch.optim.swa_utils.AveragedModel(job.model, multi_avg_fn=ema)
        loop(after=after)(job)
        return average

    assert diagnosis(train, SMALL.replace(average={"decay": 0.9})) == (
        "the average is written over the parameters after step 6, and is trained on"
    )


def test_a_rule_on_large_losses_is_met(torch, loop):
    def skips(model, batch, group):
        loss = model(**batch)["loss"]
        return torch.zeros((), requires_grad=True) if loss > 5 else loss

    def caps(model, batch, group):
        return model(**batch)["loss"].clamp(max=5)

    slow = SMALL.replace(learning_rate=1e-4)  # the other losses shrink with the rate
    for seed in range(10):  # in some, an outlier shares the step of the large loss
        assert "a rule that skips such losses" in diagnosis(loop(loss=skips), slow, rng=seed)
    assert "are weighted 0, not 1" in diagnosis(loop(loss=caps), slow)


def test_a_backward_pass_counts_only_if_it_is_applied(torch, loop):
    def extra(rows, steps, leaks=False, **parts):
        """Differentiates the first rows before these steps are taken; 13 is after the last."""

        def train(job):
            def differentiate(model):
                if next(clock) in steps:
                    loss = model(**job.dataset[:rows])["loss"]
                    loss.backward() if leaks else torch.autograd.grad(loss, [*model.parameters()])

            clock = itertools.count(1)
            loop(before=differentiate, finish=differentiate, **parts)(job)

        return train

    def dry_run(model, batch, group):
        model(**batch)["loss"].backward()
        model.zero_grad()
        return model(**batch)["loss"]

    for train, epochs in (
        (extra(3, [1]), 1),
        (extra(8, [5]), 1),
        (extra(8, [13], leaks=True), 1),
        (extra(5, range(14), micro=2), 2),
        (loop(loss=dry_run), 2),
    ):
        results = theorems.gate_trainer(train, recipe=SMALL, epochs=epochs)
        results.assert_passed()
        assert "which no step needed" in "".join(results.not_exercised)
    leak = diagnosis(extra(3, [5], leaks=True))
    assert "leaks into step 5" in leak
    assert "accumulation" not in leak
    halved = extra(3, [5], rate=lambda job, step: job.learning_rate(step) / 2)
    assert diagnosis(halved) == "steps are 0.50 times the learning rate"


def test_a_return_to_a_checkpoint(torch):
    def crash(lost, into_fresh=False, loads=True, last=12):
        def train(job):
            def take(model, steps):
                for i in steps:
                    model.zero_grad()
                    model(**batches[(i - 1) % 12])["loss"].backward()
                    torch.optim.SGD(model.parameters(), job.learning_rate(i)).step()

            batches = list(torch.utils.data.DataLoader(job.dataset, job.batch_size, True))
            second = copy.deepcopy(job.model) if into_fresh else job.model
            take(job.model, range(1, 7))
            saved = copy.deepcopy(job.model.state_dict())
            take(job.model, range(7, 7 + lost))
            if loads:
                second.load_state_dict(saved)
            take(second, range(7, last + 1))

        return train

    for lost in (1, 2):
        theorems.gate_trainer(crash(lost), recipe=SMALL).assert_passed()
    assert "too many steps" in diagnosis(crash(1, loads=False))
    assert "too many steps" in diagnosis(crash(0, last=13))
    assert diagnosis(crash(2, into_fresh=True, loads=False)) == (
        "the resume before step 9 loses the parameters: they are the initial ones"
    )


def test_a_last_step_that_was_overwritten_is_inconclusive(loop):
    def keep(job, step):
        best.update(copy.deepcopy(job.model.state_dict()) if step == 5 else {})

    best = {}
    train = loop(after=keep, finish=lambda model: model.load_state_dict(best))
    assert theorems.gate_trainer(train, recipe=SMALL).exit_status == 3


def test_the_statistics_fail_a_wrong_scale_by_themselves(loop):
    train = loop(rate=lambda job, step: 4 * job.learning_rate(step))
    failed = {part.name for _, part, _ in theorems.gate_trainer(train).problems()}
    assert {"checkpoints", "innovations"} <= failed


def test_a_seed_repeats_a_run_and_leaves_torchs_generator_alone(torch, loop):
    state = torch.get_rng_state()
    first = theorems.gate_trainer(loop(), recipe=SMALL)
    assert torch.equal(state, torch.get_rng_state())
    assert theorems.gate_trainer(loop(), first.seed, recipe=SMALL) == first
    assert first.tested == "the trainer train, as plain SGD, batch 8, 12 steps"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"epochs": 0}, "epochs must be a whole number"),
        ({"ranks": 1.5}, "ranks must be a whole number"),
        ({"recipe": {"batch": [2, 4]}}, "one batch size"),
        ({"recipe": {"batch": 6}, "micro_batches": 4}, "do not split"),
        ({"recipe": {"steps": 3}, "epochs": 2}, "at least 4 steps"),
        ({"recipe": {"steps": 5000, "batch": 512}}, "past a trainer's limit"),
    ],
)
def test_bad_input_is_refused(options, words, torch):
    with pytest.raises(InputError, match=words):
        theorems.gate_trainer(print, **options)


def test_without_torch_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"sgd-theorems\[torch\]"):
        theorems.gate_trainer(print)


@given(st.integers(1, 5), st.integers(1, 6), st.integers(1, 9), st.integers(2, 6))
def test_every_batch_splits_over_the_ranks_and_micro_batches(ranks, micro_batches, size, epochs):
    batch = ranks * micro_batches * size
    timetable = Timetable.of(Recipe(batch=batch), epochs, ranks, micro_batches)
    *full, short = timetable.sizes
    assert set(full) == {batch}
    assert short % (ranks * size if micro_batches > 1 else ranks) == 0
    assert 0 < short < batch or batch == ranks
    assert timetable.steps == timetable.recipe.steps == epochs * len(timetable.sizes)


@given(st.integers(0, 200))
def test_a_journal_that_was_cut_short_keeps_its_whole_entries(length):
    entry = journal.Entry(0.5, 1, 2, 3, 4, 0.25, np.array([7, 8]), np.array([1.5]))
    content = journal.encode([entry, entry])
    found = list(journal.decode(content[:length]))
    assert len(found) == length // (len(content) // 2)
    assert journal.encode(found) == content[: len(found) * len(content) // 2]


def test_a_returned_model_reaches_the_other_ranks_whole():
    arrays = np.array([[0.1, -np.inf], [0.05, -np.inf], [0.2, -65504]])
    [found] = Outcome.decode(Outcome([], [Returned(True, *arrays)], "").encode()).returned
    assert found.is_average is True
    assert np.array_equal(found[1:], arrays)


def test_the_fixture_and_the_command(loop, sgd_gate, cli, tmp_path):
    assert sgd_gate.trainer(loop(), recipe=SMALL).passed
    with pytest.raises(pytest.fail.Exception, match="effective batch is 4"):
        sgd_gate.trainer(loop(batch=4), recipe=SMALL)
    (file := tmp_path / "idle.py").write_text("def train(job):\n    pass\n")
    status, out, _ = cli(
        "gate", f"{file}:train", "--trainer", "--epochs", 2, "--out", tmp_path / "r"
    )
    assert (status, "ignores the model" in out, "--trainer --epochs 2" in out) == (1, True, True)
    for stray in (["--epochs", 2], ["--trainer", "--no-replay"]):
        assert cli("gate", f"{file}:train", *stray)[0] == 2


def test_a_setting_too_small_to_show_is_listed(torch, loop):
    train = loop(optimizer=lambda parameters: torch.optim.AdamW(parameters, weight_decay=0.01))
    recipe = SMALL.replace(update={"kind": "adamw", "weight_decay": 0.01})
    for rate, is_listed in ((1e-2, False), (1e-6, True)):
        results = theorems.gate_trainer(train, recipe=recipe.replace(learning_rate=rate))
        results.assert_passed()
        assert any(line.startswith("weight_decay") for line in results.not_exercised) == is_listed


def test_a_last_step_that_was_never_seen_is_inconclusive(torch):
    """As when the process that took it is still alive."""

    def train(job):
        for i, batch in enumerate(torch.utils.data.DataLoader(job.dataset, job.batch_size), 1):
            job.model.zero_grad()
            job.model(**batch)["loss"].backward()
            torch.optim.SGD(job.model.parameters(), job.learning_rate(i)).step()
        job.model.layers[0].weight.data = torch.empty(0)

    assert theorems.gate_trainer(train, recipe=SMALL).exit_status == 3


def test_the_manuals_example_prints_what_is_shown(torch, root, sgd_gate):
    page, names = (root / "docs/trainers.md").read_text("utf-8"), {}
    [code] = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    exec(code, names)
    names["test_training"](sgd_gate)
    exec(code.replace(" / MICRO_BATCHES).backward()", ").backward()"), names)
    with pytest.raises(pytest.fail.Exception) as failure:
        names["test_training"](sgd_gate)
    assert re.search(r"^Diagnosis: .*", page, re.MULTILINE)[0] in str(failure.value)


@pytest.mark.parametrize("limit", [5, 100, 1e5])
@pytest.mark.parametrize("seed", range(3))
def test_undeclared_clipping_by_value_shows_under_adam(limit, seed, loop, torch):
    train = loop(
        optimizer=torch.optim.Adam,
        before=lambda model: torch.nn.utils.clip_grad_value_(model.parameters(), limit),
    )
    recipe = Recipe(update={"kind": "adam"}, learning_rate=1e-3)
    results = theorems.gate_trainer(train, seed, recipe=recipe)
    assert results.exit_status == 1
    assert results.diagnosis in ([], [f"gradients are clipped near {limit:g}, after averaging"])


@pytest.mark.parametrize(("every", "overwrites"), [(4, False), (12, False), (99, True)])
def test_the_average_may_be_probed_or_written_over_the_model(every, overwrites, torch):
    from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

    def train(job):
        optimizer = torch.optim.SGD(job.model.parameters(), momentum=0.9)
        average = AveragedModel(job.model, multi_avg_fn=get_ema_multi_avg_fn(0.9))
        for i, batch in enumerate(torch.utils.data.DataLoader(job.dataset, job.batch_size), 1):
            optimizer.param_groups[0]["lr"] = job.learning_rate(i)
            optimizer.zero_grad()
            job.model(**batch)["loss"].backward()
            optimizer.step()
            average.update_parameters(job.model)
            if i % every == 0:
                torch.autograd.grad(average(**batch)["loss"], list(average.parameters()))
        if overwrites:
            job.model.load_state_dict(average.module.state_dict())
        return average

    recipe = SMALL.replace(update={"momentum": 0.9}, average={"decay": 0.9})
    theorems.gate_trainer(train, 0, recipe=recipe).assert_passed()


def test_a_copy_that_trains_on_past_the_end_is_no_probe(loop):
    def train(job):
        loop()(job)
        loop(wrap=copy.deepcopy, after=lambda _, step: step == 2)(job)

    assert theorems.gate_trainer(train, 0, recipe=SMALL).exit_status == 1


def test_a_default_decay_too_small_to_see_and_a_fixed_order_are_listed(loop, torch):
    def train(job):
        optimizer = torch.optim.AdamW(job.model.parameters(), 1e-6)
        for _ in range(job.epochs):
            for batch in torch.utils.data.DataLoader(job.dataset, job.batch_size):
                optimizer.zero_grad()
                job.model(**batch)["loss"].backward()
                optimizer.step()

    recipe = SMALL.replace(update={"kind": "adamw"}, learning_rate=1e-6)
    listed = " ".join(theorems.gate_trainer(train, 0, recipe=recipe, epochs=2).not_exercised)
    assert "an undeclared 0.01 gives the same steps" in listed
    assert "each epoch took the rows in the same order" in listed
