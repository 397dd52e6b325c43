"""A run that will take over a minute says how long. The clock here is a fake one."""

import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
from implementations import scaled_rate

import theorems
from theorems import pace

ENDLESS = 'steps = 10_000_000_000\nreplicates = 100\n[noise]\nkind = "gaussian"\n'


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, tick=0.0, said=[])

    def monotonic():
        clock.now += clock.tick
        return clock.now

    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=monotonic))
    monkeypatch.setattr(
        pace._log, "warning", lambda text, *values: clock.said.append(text % values)
    )
    return clock


def work(clock, planned, seconds, pauses=()):
    """A thousand draws a second."""
    with pace.paced(planned) as run:
        for tenth in range(10 * seconds):
            clock.now += 0.1 + 8 * (tenth in pauses)
            run.count(100)


def test_a_long_run_says_so_within_seconds(clock):
    work(clock, 15 * 3600 * 1000, seconds=4)
    assert len(clock.said) == 1
    assert "about 15 hours" in clock.said[0]


def test_a_short_run_says_nothing_though_it_pauses_to_compile(clock):
    work(clock, 30_000, seconds=30, pauses=(0, 1, 90))
    assert clock.said == []


def test_reminders_grow_rare(clock):
    work(clock, 3600 * 1000, seconds=3600)
    assert 4 <= len(clock.said) <= 8


def test_short_parts_of_a_long_run_count_together(clock):
    with pace.paced(600_000):
        work(clock, 5000, seconds=5)
    assert "about 10 minutes" in clock.said[0]


def test_stored_work_is_not_counted(clock):
    with pace.paced(1e9) as run:
        run.skip(1e9 - 20_000)
        work(clock, 20_000, seconds=20)
    assert clock.said == []


@pytest.mark.parametrize("options", [{"workers": 1}, {"workers": 2}, {"sgd": scaled_rate(1)}])
def test_the_notice_comes_from_inside_the_first_block(options, clock, monkeypatch):
    def stop(text, *values):
        raise KeyboardInterrupt(text % values)

    clock.tick = 0.5
    monkeypatch.setattr(pace._log, "warning", stop)
    scenario = theorems.Scenario(steps=10**9, replicates=512, noise={"kind": "gaussian"})
    with pytest.raises(KeyboardInterrupt, match=r"will take about [\d,]+ days"):
        theorems.validate(scenario, **options)


@pytest.mark.parametrize("through", ["command", "pytest"])
def test_the_notice_reaches_a_pipe(through, tmp_path):
    (tmp_path / "endless.toml").write_text(ENDLESS)
    (tmp_path / "test_it.py").write_text(
        "import theorems\ndef test_it(): theorems.validate('endless.toml')"
    )
    words = {
        "command": ["-c", "from theorems.cli.app import main; main()", "validate", "endless.toml"],
        "pytest": ["-m", "pytest", "-q"],
    }[through]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *words], cwd=tmp_path, **pipes) as process:
        deadline = threading.Timer(120, process.kill)
        deadline.start()
        said = next((line for line in process.stderr if line.strip()), "")
        deadline.cancel()
        process.kill()
    assert "this run will take about" in said
