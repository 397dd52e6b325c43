from fnmatch import fnmatchcase
from functools import partial
from itertools import count

import numpy as np
import pytest
from implementations import (
    CORRECT_WITHOUT_REPLAY,
    FAULTS,
    OTHER_FAULTS,
    drawn_ahead,
    plain,
    rounded,
    variant,
)
from random_faults import optimiser, outcome, random_fault, suggested

import theorems
from theorems import Capabilities, Recipe
from theorems.algorithm.schedules import LearningRate
from theorems.algorithm.updates import Sgd
from theorems.gating.candidate import Candidate
from theorems.gating.diagnosis import Explanation, Steps, diagnose, explain_steps
from theorems.gating.diagnosis.explanation import TooManyRivals, survivors
from theorems.gating.diagnosis.sampled import Sampled
from theorems.gating.scenarios import GATE_SCENARIOS
from theorems.gating.shadow import Gradient
from theorems.sgd.block import split
from theorems.sgd.paths import default_checkpoints

ADAMW = {"kind": "adamw", "betas": (0.9, 0.999), "eps": 1e-8, "weight_decay": 0.01}
UNROUND = ADAMW | {"betas": (0.84364993, 0.9233583), "eps": 3.4144455e-11, "clip_value": 5.64263}
MOMENTUM = {"kind": "sgd", "momentum": 0.8}


def traces(code, scenarios=GATE_SCENARIOS, replicates=100, **limits):
    found = []
    for scenario in scenarios:
        scenario = scenario.replace(replicates=replicates)
        (block,) = split(scenario, default_checkpoints(scenario.steps), False, 0, 1, replicates)
        found.append(Candidate(code, Capabilities(**limits)).record(block))
    return found


def reducing(summary):
    return variant(reduce=lambda run, each: summary(each))


@pytest.mark.parametrize("name", OTHER_FAULTS)
def test_faults_outside_the_list_are_caught_and_never_misnamed(name):
    implementation, cause = OTHER_FAULTS[name]
    results = theorems.gate(implementation, 0, replicates=600)
    assert results.exit_status == 1
    assert [cause in text for text in results.diagnosis] == ([True] if cause else [])


def test_right_steps_get_no_diagnosis():
    assert diagnose(traces(plain)) == []


def adagrad(run, theta, samples, mean, memory):
    memory["squares"] = memory.get("squares", 0) + mean**2
    return mean / (np.sqrt(memory["squares"]) + 1e-10)


UNMODELLED = {
    "adagrad": variant(gradient=adagrad),
    "l1": variant(gradient=lambda run, theta, samples, mean, _: mean + 0.01 * np.sign(theta)),
    "soft-clipping": reducing(lambda each: np.tanh(each.mean(axis=0))),
    "one-sided-clipping": reducing(lambda each: np.minimum(each.mean(axis=0), 5)),
    "only-just-misses": variant(after=partial(rounded, 16)),
    "linear-average": variant(blend=lambda average, theta, i: average + (theta - average) / i**0.9),
}


@pytest.mark.parametrize("name", UNMODELLED)
def test_a_fault_with_no_model_gets_the_evidence_alone(name):
    assert diagnose(traces(UNMODELLED[name])) == []


@pytest.mark.parametrize("name", ["divided-twice", "momentum", "mean-of-means", "median"])
def test_a_model_that_fails_in_one_scenario_is_not_named(name):
    implementation, cause = FAULTS[name]
    fitting = traces(implementation, GATE_SCENARIOS[:2])
    assert cause in diagnose(fitting)[0]
    swapped = reducing(lambda each: each.mean(axis=0)[:, ::-1])
    assert diagnose(fitting + traces(swapped, GATE_SCENARIOS[4:5])) == []


def test_a_model_that_a_right_scenario_contradicts_is_not_named():
    wrong = traces(FAULTS["weight-decay"][0], GATE_SCENARIOS[:2])
    assert diagnose(wrong + traces(plain, GATE_SCENARIOS[5:6])) == []


@pytest.mark.parametrize(
    ("code", "changes", "shared"),
    [
        (OTHER_FAULTS["schedule-counts-micro-batches"][0], {}, "steps are 0.66 times the learning"),
        (FAULTS["sum-instead-of-mean"][0], {"batch": 2}, "steps are 2.00 times the learning rate"),
        (reducing(lambda each: np.clip(each[0], -2, 2)), {"batch": 1}, "clipped near 2"),
    ],
)
def test_of_two_causes_that_fit_only_what_they_share_is_said(code, changes, shared):
    (text,) = diagnose(traces(code, [GATE_SCENARIOS[0].replace(**changes)]))
    assert shared in text
    assert not {",", ":"} & set(text)


def test_a_fair_reassignment_is_told_to_turn_replay_off():
    results = theorems.gate(CORRECT_WITHOUT_REPLAY["shuffled"], 0, replicates=600)
    failed = {section.name for _, section, check in results.rows() if check.verdict == "failed"}
    assert failed == {"replay"}
    assert "turn replay off" in results.diagnosis[0]


def shuffled_with_a_repeat(run, i, memory):
    """Only in the long run, whose samples are too many to trace one by one."""
    samples = drawn_ahead(run, i, memory, shuffle=True, spare=0)
    return samples[[0, 0]] if i == 700 else samples


@pytest.mark.parametrize(
    "code",
    [
        OTHER_FAULTS["discards-a-sample-each-epoch"][0],
        variant(draw=partial(drawn_ahead, shuffle=True, spare=1)),
        variant(draw=shuffled_with_a_repeat),
    ],
)
def test_replay_is_not_blamed_when_a_sample_goes_unused(code):
    assert "replay" not in str(diagnose(traces(code), only_replay_failed=True))


@pytest.mark.parametrize(
    ("declared", "changes", "text"),
    [
        (MOMENTUM, {"momentum": 0.9}, "momentum is 0.9, not the declared 0.8"),
        (MOMENTUM, {"nesterov": True}, "momentum is Nesterov, not plain"),
        (MOMENTUM, {"dampening": 0.25}, "dampening is 0.25, not the declared 0"),
        (MOMENTUM, {"kind": "keras-sgd"}, "the update is Keras's SGD (*), not SGD"),
        (ADAMW, {"kind": "adam"}, "the update is Adam with weight decay, not AdamW"),
        (ADAMW, {"uncorrected": True}, "the update is AdamW with no bias correction, not AdamW"),
        (ADAMW, {"betas": (0.9, 0.95)}, "beta2 is 0.95, not the declared 0.999"),
        (ADAMW, {"eps": 1e-6}, "eps is 1e-06, not the declared 1e-08, which is the same as*"),
        (
            UNROUND,
            {"clip_value": 5.0783669},
            "the clipping limit is 5.078*, not the declared 5.64263",
        ),
        (ADAMW, {"weight_decay": 0.1}, "weight decay is 0.1, not the declared 0.01"),
        (ADAMW | {"clip_norm": 1}, {"clip_norm": 2}, "the clipping limit is 2, not the declared 1"),
        (ADAMW | {"clip_norm": 1}, {"clip_norm": None}, "gradients are not clipped, though*"),
    ],
)
def test_the_setting_that_differs_from_the_recipe_is_named(declared, changes, text):
    code = partial(optimiser, update=declared | changes)
    (found,) = theorems.gate(code, 0, recipe=Recipe(update=declared, steps=20)).diagnosis
    assert fnmatchcase(found, text)
    assert ";" not in found


def test_random_faults_are_named_and_never_misnamed():
    outcomes = []
    for seed in range(8):
        recipe, code, words = random_fault(np.random.default_rng(seed))
        diagnosis = theorems.gate(code, seed, recipe=recipe, replicates=100).diagnosis
        outcomes.append(outcome(diagnosis, words))
    assert "wrong" not in outcomes
    assert "named" in outcomes


def with_its_own_schedules(run):
    run.learning_rate, run.batch_size = lambda i: 0.01, lambda i: 8
    return optimiser(run, MOMENTUM)


@pytest.mark.parametrize(
    ("code", "fields"),
    [
        (
            partial(optimiser, update=ADAMW, average={"start": 3, "decay": 0.9}),
            {"update": ADAMW, "average": {"start": 3, "decay": 0.9}},
        ),
        (
            OTHER_FAULTS["momentum-and-norm-clipping"][0],
            {"update": {"momentum": 0.9, "clip_norm": 1}},
        ),
        (with_its_own_schedules, {"update": MOMENTUM, "learning_rate": 0.01, "batch": 8}),
    ],
)
def test_with_no_recipe_the_declaration_printed_passes(code, fields):
    recipe = suggested(theorems.gate(code, 0, replicates=200).diagnosis)
    assert recipe == Recipe(**fields)
    theorems.gate(code, 0, recipe=recipe).assert_passed()


def test_no_declaration_is_printed_unless_it_passes_and_covers_everything():
    found = traces(partial(optimiser, update=MOMENTUM))
    assert suggested(diagnose(found, passes=lambda recipe: True))
    assert not suggested(diagnose(found, passes=lambda recipe: False))
    late = traces(partial(optimiser, update=MOMENTUM, clock=lambda i: 2 * i))
    assert diagnose(late, passes=lambda recipe: True) == [
        "momentum 0.8 is on; "
        "the rate used at step i is that of step 2i: the schedule advances twice a step"
    ]


@pytest.mark.parametrize(
    "name", ["divided-twice", "scheduler-off-by-one", "momentum", "stale-gradient", "median"]
)
def test_a_fault_is_named_from_last_steps_alone(name):
    implementation, cause = FAULTS[name]

    def fit(run):
        yield list(implementation(run))[-1][0]

    assert cause in diagnose(traces(fit, GATE_SCENARIOS[:3], last_step_only=True))[0]


def test_a_fault_is_named_on_a_scenario_of_the_suite():
    scenario = theorems.load_scenario("regression").replace(steps=50)
    (text,) = diagnose(traces(FAULTS["divided-twice"][0], [scenario]))
    assert text == "steps are 0.50 times the learning rate"


def test_plain_arrays_are_enough_and_a_callers_rival_meets_the_same_test():
    gradients = np.random.default_rng(0).normal(size=(30, 1, 12))
    given = [Gradient(each, np.abs(each), 1) for each in gradients]
    schedule = LearningRate(initial=0.1)

    def run(momentum, mask=1):
        theta, buffer, iterates = np.zeros((1, 12)), 0, []
        for i, gradient in enumerate(gradients * mask, start=1):
            buffer = momentum * buffer + gradient
            iterates.append(theta := theta - 0.1 * i**-0.6 * buffer)
        stated = Sgd(momentum=0.8), schedule, [4] * 30
        return Steps.from_arrays(0 * theta, np.array(iterates), given, *stated)

    assert explain_steps([run(0.8)]) is None
    assert explain_steps([run(0.9)]).text == "momentum is 0.9, not the declared 0.8"
    steps = run(0.8, mask := np.arange(12) > 3)
    rivals = [
        Explanation(
            text,
            [
                steps.but(
                    gradient=lambda i, _, m=m: Gradient(m * gradients[i - 1], *given[i - 1][1:])
                )
            ],
        )
        for text, m in (("the first four never move", mask), ("the rest never move", ~mask))
    ]
    assert explain_steps([steps]) is None
    assert explain_steps([steps], rivals=rivals).text == "the first four never move"


class Scalar(theorems.Update):
    """Takes one rate and one (replicates, d) array, and gives a built-in's name another meaning."""

    betas: float = 0.5

    def step(self, theta, gradient, state, rate, i):
        return -float(rate) * self.betas * gradient.reshape(theta.shape), state


def test_an_update_of_the_users_own_is_only_called_as_its_protocol_says():
    scenarios = [each.replace(update=Scalar()) for each in GATE_SCENARIOS[:2]]
    assert diagnose(traces(plain, scenarios))[0].startswith("steps are 2.00 times")
    assert diagnose(traces(OTHER_FAULTS["adam"][0], scenarios)) == []


def test_a_decay_too_small_to_see_is_not_called_0():
    code = partial(optimiser, update=ADAMW | {"weight_decay": 1e-4})
    recipe = Recipe(update=ADAMW, learning_rate=1e-3, steps=20)
    assert theorems.gate(code, 0, recipe=recipe).diagnosis == [
        "weight decay is 0 or too small to see, not the declared 0.01"
    ]


def decays_late(run):
    theta = run.start
    for i in range(1, run.steps + 1):
        gradient = run.gradient(theta, run.draw(run.batch_size(i))).mean(axis=0)
        yield (theta := (theta - 0.1 * gradient) * (1 - 0.1 * 0.1))


def drops_a_sample_from_step_13(run, i, memory):
    return run.draw(4)[: 4 - (i >= 13)]


@pytest.mark.parametrize(
    ("code", "update", "text"),
    [
        (decays_late, {"weight_decay": 0.1}, "weight decay is applied after the step*"),
        (variant(draw=drops_a_sample_from_step_13), {}, "*: step 13 uses 3 of the stated 4*"),
        (
            partial(optimiser, update=MOMENTUM | {"kind": "keras-sgd", "weight_decay": 0.1}),
            MOMENTUM | {"weight_decay": 0.1},
            "*or another with decoupled weight decay*",
        ),
        (
            partial(optimiser, update=MOMENTUM | {"kind": "keras-sgd"}),
            MOMENTUM | {"kind": "keras-sgd", "nesterov": True},
            "momentum is plain, not Nesterov",
        ),
    ],
)
def test_at_a_constant_rate_no_more_is_said_than_the_steps_show(code, update, text):
    scenario = GATE_SCENARIOS[4].replace(update=update, learning_rate=0.1, batch=4, steps=20)
    (found,) = diagnose(traces(code, [scenario]))
    assert fnmatchcase(found, text)


def test_rivals_that_all_go_wrong_late_are_given_up_after_a_count_of_steps():
    (trace,) = traces(variant(draw=repeats_late), [GATE_SCENARIOS[3]], replicates=2)
    steps, tried = Sampled(trace).steps, count()
    with pytest.raises(TooManyRivals):
        survivors(Explanation(str(next(tried)), [steps]) for _ in range(300))
    assert next(tried) < 10


def repeats_late(run, i, memory):
    return run.draw(2)[[0, int(i < 1000)]]
