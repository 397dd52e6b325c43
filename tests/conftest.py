import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from theorems.cli.app import main

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _no_step_summary(monkeypatch):
    """These tests fail implementations on purpose, which must not reach the CI run's page."""
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process, and returns its status, stdout and stderr."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["sgd-theorems", *map(str, words)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def scenario_file(tmp_path):
    path = tmp_path / "small.toml"
    path.write_text('steps = 30\nreplicates = 600\n[noise]\nkind = "stable"\nalpha = 1.5\n')
    return path


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def need():
    """Skips a test whose optional tool is missing; CI sets the variable, so nothing is skipped."""

    def require(name, program=False):
        found = shutil.which(name) if program else importlib.util.find_spec(name)
        if not found:
            (pytest.fail if os.environ.get("SGD_THEOREMS_ALL_TESTS") else pytest.skip)(
                f"needs {name}"
            )
        return found

    return require
