"""Runs the manual's examples: Python blocks in order, console lines, and scenario files."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

import theorems

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "reports/README.md"]
BLOCKS = {
    page: re.findall(r"```(python|console|toml)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    for page in PAGES
}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCKS[page]], ids=lambda page: page.name
)
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch, cli, sgd_gate):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "examples")
    names = {}
    for language, text in BLOCKS[page]:
        if language == "python":
            exec(text, names)
        elif language == "toml":
            scenario = theorems.Scenario(**tomllib.loads(text))
            assert scenario.replace(start=None, problem={"minimizer": None}) == theorems.Scenario(
                noise=scenario.noise
            )
        else:
            for line, shown in re.findall(
                r"^\$ sgd-theorems (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE
            ):
                status, out, _ = cli(*shlex.split(line))
                assert status == (1 if "FAILED" in shown else 3 if "INCONCLUSIVE" in shown else 0)
                # Every example that shows a number gives its seed, so digits are compared too.
                for row in filter(None, map(str.strip, shown.replace("...", "").splitlines())):
                    assert row in out
    for name, test in names.items():
        if name.startswith("test_"):
            test(sgd_gate)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
