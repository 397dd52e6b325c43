import itertools
import os
import shlex
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from implementations import (
    FAULTS,
    OTHER_FAULTS,
    plain,
    scaled_rate,
    variant,
)

import theorems
from theorems import Capabilities, Command, InputError
from theorems.gating.evidence import KINDS
from theorems.gating.processes import words_of
from theorems.gating.scenarios import GATE_SCENARIOS

ONE = {"scenarios": GATE_SCENARIOS[:1], "replicates": 300}


def failed(results):
    return {
        (section.name, check.name)
        for _, section, check in results.rows()
        if check.verdict == "failed"
    }


def leaves_its_band(figure):
    band, observed = (
        next(each for each in figure.series if each.role == role) for role in ("band", "observed")
    )
    low, high = (np.interp(observed.x, band.x, edge) for edge in (band.y, band.upper))
    return bool(((observed.y < low) | (observed.y > high)).any())


def test_every_kind_of_check_can_fail_and_its_figure_shows_why():
    faults = [
        scaled_rate(2),
        *(FAULTS[name][0] for name in ("momentum", "half-duplicated", "averaging-swapped")),
        *(OTHER_FAULTS[name][0] for name in ("coordinates-share-noise", "skips-spikes")),
    ]
    options = {"scenarios": [GATE_SCENARIOS[k] for k in (0, -2, -1)], "replicates": 1200}
    runs = [theorems.gate(fault, 0, replay=False, **options) for fault in faults]
    runs += [theorems.gate(faults[k], 0, **ONE) for k in (0, 3)]
    for _, section, check in (row for results in runs for row in results.problems()):
        assert leaves_its_band(section.figures[check.figure]), (section.name, check.name)
    right = [theorems.gate(plain, 0, replay=replay, **options) for replay in (True, False)]
    rows = [row for results in right for row in results.rows()]
    assert set().union(*map(failed, runs)) == {(s.name, c.name) for _, s, c in rows}
    assert {s.name for _, s, _ in rows} == {"averaging", *(kind.name for kind in KINDS)}
    assert not any(leaves_its_band(figure) for _, s, _ in rows for figure in s.figures)


@pytest.mark.parametrize("name", ["skips-spikes", "clipping-at-1e9-scales"])
def test_an_outlier_filter_is_caught_without_replay(name):
    results = theorems.gate(OTHER_FAULTS[name][0], 0, replay=False, replicates=400)
    assert ("outliers", "count") in failed(results)


def test_the_spikes_counted_are_those_drawn():
    drawn = []

    def watching(run, i, _):
        drawn.append(run.draw(run.batch_size(i)))
        return drawn[-1]

    found = theorems.gate(variant(draw=watching), 0, scenarios=GATE_SCENARIOS[-1:]).checks[-1]
    last = np.array(drawn[-GATE_SCENARIOS[-1].steps :])  # a retest would draw again
    assert found.observed == np.count_nonzero(last > 1) > 0
    assert found.predicted == pytest.approx(last.size * 0.001349898)


def test_replay_names_the_first_wrong_step():
    slip = variant(rate=lambda run, i: run.learning_rate(i) * (1.001 if i == 37 else 1))
    results = theorems.gate(slip, 0, **ONE)
    assert failed(results) == {("replay", "replay")}
    assert "first wrong at step 37" in str(results)
    band, worst, _ = results.scenarios[0].sections[0].figures[0].series
    assert [x for x, y in zip(worst.x, worst.y, strict=True) if y > band.upper[0]] == [37]
    with pytest.raises(AssertionError, match="First wrong: step 37 of at-minimum"):
        results.assert_passed()


def test_a_seed_repeats_the_run_exactly():
    first = theorems.gate(plain, **ONE)
    assert theorems.gate(plain, first.seed, **ONE) == first


def raising(run):
    yield run.start
    raise KeyError("my own message")


def greedy(run):
    while True:
        run.draw(10**6)
    yield


@pytest.mark.parametrize(
    ("implementation", "message"),
    [
        (raising, 'in raising\n    raise KeyError("my own message")'),
        (lambda run: sys.exit(0), "SystemExit"),
        (lambda run: run.start, "must be a generator"),
        (lambda run: iter(()), "too few steps: it yielded 0 of 64"),
        (lambda run: itertools.islice(plain(run), 63), "too few steps: it yielded 63"),
        (lambda run: itertools.repeat(run.start), "too many steps"),
        (lambda run: itertools.repeat(run.start.T), "wrong shape at step 1"),
        (lambda run: itertools.repeat(run.start * np.nan), "NaN"),
        (lambda run: itertools.repeat(run.start + 1j), "not an array of real numbers"),
        (lambda run: itertools.repeat(None), "NoneType"),
        (lambda run: iter([run.start, (run.start, run.start)]), "changed whether"),
        (lambda run: run.learning_rate(0), "numbered from 1"),
        (greedy, "far more than it needs"),
    ],
)
def test_a_broken_implementation_fails_with_a_message(implementation, message):
    results = theorems.gate(implementation, 0)
    assert results.exit_status == 1
    assert message in str(results)


def late_average(run):
    kept = []
    for theta, _ in plain(run):
        kept.append(theta)
        yield theta, np.mean(kept[2:] or kept, axis=0)


def norm_clipped(run):
    assert run.replicates <= 70
    return plain(run)


def last(implementation, part):
    return lambda run: iter([list(implementation(run))[-1][part]])


@pytest.mark.parametrize(
    ("implementation", "limits"),
    [
        (late_average, {"average_from": 3}),
        (last(late_average, 1), {"average_from": 3, "average_only": True, "last_step_only": True}),
        (last(plain, slice(2)), {"last_step_only": True}),
        (lambda run: (average for _, average in plain(run)), {"average_only": True}),
        (norm_clipped, {"max_replicates": 70}),
        (variant(rate=lambda run, i: run.learning_rate(1)), {"decaying_rate": False}),
        (FAULTS["batch-never-grows"][0], {"growing_batches": False}),
        (variant(draw=lambda run, i, _: run.draw(min(3, run.batch_size(i)))), {"max_batch": 3}),
        (FAULTS["clipping-at-1e12"][0], {"max_gradient": 1e12}),
    ],
)
def test_a_declared_limit_passes_only_when_declared(implementation, limits):
    options = {"scenarios": GATE_SCENARIOS[:3], "replicates": 200}
    theorems.gate(implementation, 0, capabilities=Capabilities(**limits), **options).assert_passed()
    assert not theorems.gate(implementation, 0, **options).passed


@pytest.mark.parametrize("replay", [True, False])
def test_hidden_iterates_do_not_hide_a_fault(replay):
    limits = Capabilities(last_step_only=True, average_only=True)
    results = theorems.gate(limits(last(scaled_rate(1.01), 1)), 0, replay=replay, replicates=200)
    assert results.exit_status == 1
    assert "innovations" in results.not_exercised[0]


def test_nothing_supported_is_not_a_pass():
    assert theorems.gate(plain, 0, capabilities=Capabilities(problems=[])).exit_status == 3


def test_own_scenarios(scenario_file):
    pareto = theorems.load_scenario("pareto-skewed").replace(steps=50, replicates=1000)
    results = theorems.gate(plain, 0, scenarios=[scenario_file, pareto])
    assert results.passed
    assert "innovations in pareto-skewed" in results.not_exercised[0]


def python(code):
    return shlex.join([sys.executable, "-c", code])


WRITE = "import json, sys; open(json.load(open(sys.argv[1]))['iterates'], 'wb').write(bytes(8))"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("raise SystemExit('no disk')", "exited with status 1\nno disk"),
        ("import os; os.kill(os.getpid(), 9)", "crashed: Killed"),
        ("pass", "did not write"),
        (WRITE, "wrote 8 bytes"),
    ],
)
def test_a_broken_command(code, message, cli):
    status, out, _ = cli("gate", "--command", python(code))
    assert status == 1
    assert message in out


def test_a_hung_command_is_ended_with_its_children(tmp_path):
    marker = tmp_path / "survived"
    line = shlex.join(["sh", "-c", f"(sleep 1; touch {shlex.quote(str(marker))}) & sleep 600"])
    assert "time limit of 0.2 s" in str(theorems.gate(Command(line, timeout=0.2), 0))
    time.sleep(1.2)
    assert not marker.exists()


SLEEPER = "import os, sys, time; print(os.getpid(), sys.argv[2], file=open(sys.argv[1], 'w')); "


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot catch a request to terminate")
def test_terminating_the_gate_leaves_no_program_and_no_files(tmp_path):
    note = tmp_path / "started"
    line = f"{python(SLEEPER + 'time.sleep(600)')} {shlex.quote(str(note))}"
    code = f"import theorems; theorems.gate(theorems.Command({line!r}), replicates=100)"
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        while process.poll() is None and not (note.exists() and note.read_text()):
            time.sleep(0.05)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    pid, manifest = note.read_text().strip().split(" ", 1)
    assert not os.path.exists(os.path.dirname(manifest))
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


def test_a_command_is_split_as_its_platform_would():
    line = r""""C:\Program Files\sgd.exe" --in C:\Users\O'Neil\#1"""
    words = [r"C:\Program Files\sgd.exe", "--in", r"C:\Users\O'Neil\#1"]
    assert words_of(line, windows=True) == words
    assert words_of(r"./my\ sgd 'a b' #1", windows=False) == ["./my sgd", "a b", "#1"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "either"),
        (["mine.py"], "FILE.py:FUNCTION"),
        (["missing.py:sgd"], "no such file"),
        (["examples/numpy_sgd.py:sdg"], "did you mean 'sgd'"),
        (["--command", "./no-such-program"], "cannot run"),
        (["examples/numpy_sgd.py:sgd", "--capabilities", '{"max_bach": 1}'], "max_batch"),
        (["examples/numpy_sgd.py:sgd", "--level", "0"], "level"),
    ],
)
def test_bad_usage(words, cause, cli, root, monkeypatch):
    monkeypatch.chdir(root)
    status, _, err = cli("gate", *words)
    assert status == 2
    assert cause in err


def test_an_import_error_keeps_the_users_traceback(tmp_path):
    (path := tmp_path / "mine.py").write_text("import not_installed_anywhere\n")
    with pytest.raises(InputError, match=r'mine\.py", line 1'):
        theorems.validate(sgd=f"{path}:sgd")


def test_the_command_and_the_fixture_write_the_step_summary(
    cli, sgd_gate, root, tmp_path, monkeypatch
):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := tmp_path / "summary"))
    target = f"{root}/examples/numpy_sgd.py:sgd_with_a_late_scheduler"
    assert cli("gate", target, "--replicates", 200, "--no-replay")[0] == 1
    with pytest.raises(pytest.fail.Exception, match=r"steps are 2\.00 times"):
        sgd_gate(scaled_rate(2), **ONE)
    assert "that of step i−1" in summary.read_text()
    assert "2.00 times" in summary.read_text()


@pytest.mark.parametrize("wrong", [{"capabilities": {}}, {"level": "1e-6"}, {"scenarios": [{}]}])
def test_an_argument_of_the_wrong_type_is_named(wrong):
    with pytest.raises(theorems.InputError, match=next(iter(wrong))[:-1]):
        theorems.gate(plain, 0, **wrong)
