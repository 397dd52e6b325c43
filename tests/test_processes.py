"""Killed runs, Ctrl-C, clusters and installs, with real processes."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from importlib.metadata import version

import numpy as np
import pytest

import theorems
from theorems.sgd.block import split
from theorems.sgd.simulation import run_blocks
from theorems.sgd.store import Store
from theorems.sgd.workers import hire

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals or devices")
COMMAND = [sys.executable, "-c", "from theorems.cli.app import main; main()"]


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_version(cli):
    status, out, _ = cli("--version")
    assert status == 0
    assert out.startswith(f"sgd-theorems {version('sgd-theorems')}, numpy {np.__version__}")


def test_a_killed_run_resumes_to_the_same_results(scenario_file, tmp_path, cli):
    scenario_file.write_text(
        scenario_file.read_text().replace("30", "20000").replace("600", "5000")
    )
    out = tmp_path / "out"
    out.mkdir()
    (out / "report.html").write_text("earlier")
    with subprocess.Popen([*COMMAND, "validate", scenario_file, "--out", out]) as process:
        wait_for(lambda: len(list(out.glob(".blocks/*.block"))) > 2, process)
        process.kill()
    assert (out / "report.html").read_text() == "earlier"
    seed = Store(out / ".blocks", [theorems.load_scenario(scenario_file)]).unfinished_seed()
    left = set(out.glob(".blocks/*"))

    (other := tmp_path / "other.toml").write_text('steps = 9\n[noise]\nkind = "gaussian"')
    assert "Resuming" not in cli("validate", other, "--out", out)[2]
    cli("validate", other, "--out", out, "--seed", seed)
    assert set(out.glob(".blocks/*")) == left
    assert (
        f"Resuming the unfinished run with seed {seed}"
        in cli("validate", scenario_file, "--out", out)[2]
    )
    assert not (out / ".blocks").exists()
    unbroken = theorems.validate(scenario_file, seed)
    assert json.loads((out / "results.json").read_bytes()) == json.loads(unbroken.model_dump_json())


@posix_only
def test_ctrl_c_stops_threads_in_the_middle_of_a_block():
    endless = theorems.Scenario(steps=10**9, replicates=512, noise={"kind": "gaussian"})
    theorems.simulate(endless.replace(steps=1))
    script = f"""
import signal, threading, time, theorems
signal.signal(signal.SIGINT, signal.default_int_handler)
scenario = theorems.Scenario(**{endless.model_dump()!r})
theorems.simulate(scenario.replace(steps=1))
threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
try:
    theorems.simulate(scenario, workers=2)
except KeyboardInterrupt:
    while threading.active_count() > 1:
        time.sleep(0.01)
    print("stopped")
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120)
        == "stopped\n"
    )


@posix_only
def test_a_dask_cluster_gives_the_same_bits_even_if_a_worker_dies(need, scenario_file, cli):
    need("distributed")
    from distributed import Client, LocalCluster

    scenario = theorems.load_scenario("pareto-skewed").replace(steps=500, replicates=12_000)
    expected = theorems.simulate(scenario, 5)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        pids, killed = list(client.run(os.getpid).values()), threading.Event()

        def kill_one(name, done, total):
            if done == 4:
                os.kill(pids[0], signal.SIGKILL)
                killed.set()

        blocks = split(scenario, tuple(expected.checkpoints.tolist()), False, 5, 1)
        with hire(scheduler=cluster.scheduler_address, progress=kill_one) as workers:
            np.testing.assert_array_equal(run_blocks(blocks, workers).iterates, expected.iterates)
        assert killed.is_set()
        remote = cli(
            "validate", scenario_file, "--seed", 1, "--scheduler", cluster.scheduler_address
        )
    assert remote[:2] == cli("validate", scenario_file, "--seed", 1)[:2]


@pytest.fixture
def one_thread_cluster(need):
    need("distributed")
    from distributed import LocalCluster

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=1, processes=False, protocol="tcp://", **options) as cluster:
        yield cluster


def test_a_cluster_of_one_thread_does_the_work(one_thread_cluster, scenario_file):
    scenario = theorems.load_scenario(scenario_file)
    paths = theorems.simulate(scenario, 1, scheduler=one_thread_cluster.scheduler_address)
    assert one_thread_cluster.workers[0].state.executed_count == 3  # blocks
    np.testing.assert_array_equal(paths.iterates, theorems.simulate(scenario, 1).iterates)


def test_a_block_that_is_long_on_a_cluster_says_so(one_thread_cluster, monkeypatch):
    def stop(text, *values):
        raise KeyboardInterrupt(text % values)

    monkeypatch.setattr("theorems.pace._WINDOW", 0.05)
    monkeypatch.setattr("theorems.pace._log.warning", stop)
    monkeypatch.setattr("theorems.sgd.cluster._run", lambda *_: None)  # it would never end
    endless = theorems.Scenario(steps=10**10, replicates=100, noise={"kind": "gaussian"})
    with pytest.raises(KeyboardInterrupt, match="will take about"):
        theorems.simulate(endless, scheduler=one_thread_cluster.scheduler_address)


def test_a_lost_scheduler_is_an_error_and_finished_blocks_stay(
    one_thread_cluster, scenario_file, tmp_path, monkeypatch
):
    def lose_it(name, done, total):
        if done == 2:
            one_thread_cluster.close()

    monkeypatch.setattr("theorems.sgd.cluster.PATIENCE", 2)
    scenario = theorems.load_scenario(scenario_file).replace(steps=50_000, replicates=20_000)
    address = one_thread_cluster.scheduler_address
    with pytest.raises(theorems.InputError, match="lost the Dask scheduler"):
        theorems.validate(scenario, scheduler=address, store=tmp_path, progress=lose_it)
    assert len(list(tmp_path.glob("*.block"))) >= 2


def test_a_cluster_without_workers_is_an_error(one_thread_cluster, scenario_file, cli, monkeypatch):
    monkeypatch.setattr("theorems.sgd.cluster.PATIENCE", 2)
    one_thread_cluster.scale(0)
    one_thread_cluster.sync(one_thread_cluster._correct_state)
    status, _, err = cli(
        "validate", scenario_file, "--scheduler", one_thread_cluster.scheduler_address
    )
    assert status == 2
    assert "has no workers" in err


@posix_only
def test_a_long_run_shows_progress_on_a_terminal(scenario_file):
    import pty

    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "TTY_INTERACTIVE": "1"}
    with subprocess.Popen(
        [*COMMAND, "validate", scenario_file],
        stderr=theirs,
        stdout=subprocess.DEVNULL,
        env=environment,
    ):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while part := os.read(ours, 4096):
                shown += part
    os.close(ours)
    assert b"small" in shown
    assert re.search(rb"(?<!\d)([1-9]\d*)/\1(?!\d)", shown)  # all blocks of the last simulation


@posix_only
def test_works_where_no_cache_can_be_written(tmp_path):
    package = shutil.copytree(
        theorems.__path__[0], tmp_path / "theorems", ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in each cache folder's place stops even root from writing there.
    for module in package.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    script = """
import theorems as t
print(t.__file__, t.simulate(t.Scenario(steps=2, noise={"kind": "gaussian"})).iterates.shape)
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
    )
    assert printed == f"{package / '__init__.py'} (2, 10000, 1)\n"


@pytest.mark.parametrize("module", ["theorems.pytest_plugin", "theorems.cli.app"])
def test_start_up_imports_nothing_heavy(module):
    script = f"import sys, {module}; print([m for m in ('numpy', 'pydantic') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize("workers", ["0", "2"])
def test_pytest_validation_reports_on_a_users_faulty_sgd(workers, root, tmp_path):
    target = "examples/numpy_sgd.py:sgd_with_a_late_scheduler"
    words = ["validation/", "--sgd", target, "--report", tmp_path, "--seed", "3", "-n", workers]
    words += ["-k", "outside-large-jumps or (stable-light and KS)", "-p", "no:cacheprovider"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", *words], cwd=root, capture_output=True, text=True
    )
    assert run.returncode == 1
    assert "KS early failed: KS distance: predicted" in run.stdout
    assert "Repeat with: sgd-theorems validate stable-light --seed 3" in run.stdout
    results = theorems.Results.model_validate_json((tmp_path / "results.json").read_bytes())
    assert [each.name for each in results.scenarios] == ["outside-large-jumps", "stable-light"]
    again = theorems.validate("stable-light", 3, level=results.level / 2, sgd=f"{root}/{target}")
    assert again.scenarios[0].sections[1].checks == results.scenarios[1].sections[1].checks
    assert "FAILED" in (tmp_path / "report.html").read_text("utf-8")
