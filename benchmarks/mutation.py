"""The suite's own power: does it fail when the mathematics is changed?

Usage: python benchmarks/mutation.py [WORDS OF A MUTANT'S NAME]

Each mutant is applied to a copy of the checkout. `pytest validation/` must then fail. The table
also shows what `sgd-theorems validate` alone says of one scenario that the change touches.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from common import header, row
from mutants import MUTANTS

ROOT = Path(__file__).parents[1]
# The order changes no outcome, but pytest stops at the first failure, and these are the quickest.
FIRST = ["test_reference_values.py", "test_conditions.py", "test_whole_model.py"]
VERDICTS = {0: "passed", 1: "FAILED", 2: "refused", 3: "INCONCLUSIVE"}


@contextmanager
def mutated(copy, mutant):
    path, original = (folder / "theorems" / mutant.file for folder in (copy, ROOT))
    path.write_text(original.read_text("utf-8").replace(mutant.old, mutant.new), "utf-8")
    try:
        yield
    finally:
        shutil.copy2(original, path)


def python(copy, *words):
    # Bytecode is judged fresh by the second of its source's change, which is too coarse here.
    settings = {"PYTHONPATH": str(copy), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(
        [sys.executable, *words],
        cwd=copy,
        env=os.environ | settings,
        capture_output=True,
        encoding="utf-8",
    )


def first_failure(copy):
    files = sorted(
        (copy / "validation").glob("test_*.py"),
        key=lambda path: (path.name not in FIRST, "gate" in path.name),
    )
    run = python(copy, "-m", "pytest", "-x", "-q", "-p", "no:cacheprovider", *files)
    assert run.returncode in (0, 1), run.stdout  # a mutant that cannot be imported shows nothing
    found = re.search(r"^(?:FAILED|ERROR) \S*?::(\w+)", run.stdout, re.MULTILINE)
    if run.returncode and not found:  # the checks are planned as the tests are collected
        assert "InputError" in run.stdout, run.stdout
        return "a refusal, while collecting"
    return found[1] if run.returncode else ""


def main(copy, mutants):
    assert not first_failure(copy), "the suite must pass unchanged"
    header("change", "`pytest validation/` fails at", "`validate`")
    killed = noticed = unexplained = 0
    for mutant in mutants:
        with mutated(copy, mutant):
            failure = first_failure(copy)
            command = "from theorems.cli.app import main; main()"
            status = python(copy, "-c", command, "validate", mutant.scenario).returncode
        outcome = failure or (
            f"equivalent: {mutant.equivalent}" if mutant.equivalent else "SURVIVED"
        )
        row(mutant.name, outcome, f"{mutant.scenario}: {VERDICTS.get(status, 'crashed')}")
        killed, noticed = killed + bool(failure), noticed + bool(status)
        unexplained += not (failure or mutant.equivalent)
    print(f"\nOf {len(mutants)}: pytest failed on {killed}, and validate did not pass {noticed}.")
    return unexplained


if __name__ == "__main__":
    words = " ".join(sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        checkout = shutil.copytree(ROOT, Path(scratch, "copy"), ignore=shutil.ignore_patterns(".*"))
        raise SystemExit(main(checkout, [each for each in MUTANTS if words in each.name]) > 0)
