import csv
import html
import json
import re
from pathlib import Path

import pytest
from implementations import scaled_rate

import theorems
from theorems import files
from theorems.report.html import render_html
from theorems.report.outline import chapters, problems, users_code
from theorems.report.output import load_results
from theorems.report.overview import overview
from theorems.report.svg import figure_svg
from theorems.report.text import render_markdown
from theorems.results import Check, ScenarioResult, Section

NAME = "=<img src=x onerror=alert(1)>|`[a](b)` $\\bad$ \x1b[31m"


@pytest.fixture(scope="module")
def failing():
    """The second scenario fails, and has an awkward name."""
    small = theorems.Scenario(steps=30, replicates=2000, noise={"kind": "stable", "alpha": 1.5})

    def wrong_on_one(run):
        return scaled_rate(2 if run.scenario.name == NAME else 1)(run)

    return theorems.validate(
        [small, small.replace(name=NAME, description=NAME)], 0, sgd=wrong_on_one
    )


def test_the_report_is_redrawn_from_its_results_alone(scenario_file, tmp_path, cli):
    first, second = tmp_path / "first", tmp_path / "second"
    status = cli("validate", scenario_file, "--seed", 0, "--out", first)[0]
    assert status == load_results(first / "results.json").exit_status
    assert sorted(path.name for path in first.iterdir()) == [
        "report.html",
        "results.json",
        "summary.md",
    ]
    assert cli("report", first / "results.json", "--out", second, "--pdf", "--csv")[0] == 0
    for path in first.iterdir():
        assert path.read_text("utf-8") == (second / path.name).read_text("utf-8")
    figures = list(second.glob("figures/*.pdf"))
    assert len(figures) == (first / "report.html").read_text("utf-8").count("<figure id=") > 10
    assert all(path.read_bytes().startswith(b"%PDF") for path in figures)


def test_users_names_stay_text(failing, tmp_path):
    page = theorems.write_report(failing, tmp_path, csv=True).read_text("utf-8")
    assert "<img src=x" not in page
    assert "\x1b" not in page + str(failing)
    row = next(
        line
        for line in (tmp_path / "summary.md").read_text("utf-8").splitlines()
        if "**FAILED**" in line
    )
    assert row.startswith("| `` =<img")
    assert len(re.findall(r"(?<!\\)\|", row)) == len(failing.columns) + 2
    rows = list(csv.DictReader((tmp_path / "checks.csv").read_text("utf-8").splitlines()))
    assert len(rows) == len(failing.checks)
    assert rows[-1]["scenario"].startswith("'=<img")


def test_a_file_name_that_is_not_utf8_loses_nothing(failing, tmp_path):
    theorems.write_report(failing.model_copy(update={"command": "caf\udce9.py"}), tmp_path)
    assert load_results(tmp_path / "results.json").command == r"caf\udce9.py"


def test_figure_labels_stay_text(failing, tmp_path):
    (path := tmp_path / "results.json").write_text(
        failing.model_dump_json().replace('"label":"observed"', f'"label":{json.dumps(NAME)}'),
        "utf-8",
    )
    page = theorems.write_report(load_results(path), tmp_path).read_text("utf-8")
    assert re.search("<text[^>]*>=&lt;img src=x", page)
    assert "<img" not in page


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:999], "damaged"),
        (lambda text: "[]", "not a results file"),
        (lambda text: text.replace('"format":2', '"format":3', 1), "upgrade"),
        (lambda text: text.replace('"passed"', '"fine"'), "damaged at scenarios.0"),
        (lambda text: text.replace('"x":[', '"x":[1,'), "differ in length"),
    ],
)
def test_an_unreadable_results_file(damage, cause, failing, tmp_path, cli):
    (path := tmp_path / "results.json").write_text(damage(failing.model_dump_json()), "utf-8")
    status, _, err = cli("report", path)
    assert (status, err.count("\n")) == (2, 1)
    assert cause in err


def test_format_one_opens_whole_and_is_written_back_as_it_was(root, tmp_path, cli):
    source = root / "tests/data/format1_validate.json"
    assert cli("report", source, "--out", tmp_path)[0] == 0
    record = json.loads(source.read_bytes())
    assert json.loads((tmp_path / "results.json").read_bytes()) == record
    page = html.unescape(re.sub("</?span[^>]*>", "", (tmp_path / "report.html").read_text("utf-8")))
    sections = [part for each in record["scenarios"] for part in each["sections"]]
    assert page.count("<figure id=") == sum(len(part["figures"]) for part in sections)
    for part in sections:
        assert page.count(part["statement"]) == 1
        texts = [each["numbers"] for each in part["assumptions"]]
        texts += [each["detail"] for each in part["checks"] if each["name"] != "assumptions"]
        texts += [each["note"] for each in part["estimates"]]
        texts += [each["caption"] for each in part["figures"]]
        assert [text for text in texts if text not in page] == []


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("sgd-theorems validate --seed 1", None),
        ("sgd-theorems validate gate other --seed 1", None),
        ("sgd-theorems validate --seed 1 --sgd 'my file.py:f'", "'my file.py:f'"),
        ("theorems.validate(rng=1, sgd=sgd)", "sgd"),
        ("sgd-theorems gate mine.py:f --seed 1", "mine.py:f"),
        ("sgd-theorems gate --command ./sgd --seed 1", "./sgd"),
        ("theorems.gate(my_sgd, rng=1)", "my_sgd"),
    ],
)
def test_format_one_names_the_tested_code_only_in_its_command(command, code, failing):
    assert users_code(failing.model_copy(update={"command": command})) == code


def test_every_problem_links_to_the_figure_that_it_names(failing):
    page = render_html(failing)
    anchors = re.findall(' id="([^"]*)"', page)
    assert len(anchors) == len(set(anchors))
    assert set(re.findall('href="#([^"]*)"', page)) <= set(anchors)
    found = problems(chapters(failing))
    assert len(found) == len(failing.problems()) > 0
    for _, part, row in found:
        cells = re.search(f'<tr id="{row.anchor}">.*?</tr>', page, re.DOTALL)[0]
        if row.check.figure is not None:
            target = re.search('href="#([^"]*)"', cells)[1]
            shown = re.search(f'<figure id="{target}">.*?</figure>', page, re.DOTALL)[0]
            assert figure_svg(part.section.figures[row.check.figure]) in shown


def test_the_overview_shows_judged_numbers_and_sets_failures_apart():
    def scenario(verdict, *checks):
        other = Check(name="KS", verdict=verdict)
        section = Section(name="limit", title="Limit", checks=[other, *checks])
        return ScenarioResult(name=verdict, sections=[section])

    def rate(predicted, observed, subject="sgd"):
        numbers = {"predicted": predicted, "observed": observed, "subject": subject}
        return Check(name="rate", verdict="passed", quantity="slope in log N", **numbers)

    scenarios = [
        scenario("passed", rate(1, 2), rate(3, 4, "linearised")),
        scenario("failed", rate(5, 6)),
    ]
    results = theorems.Results(
        kind="validate", seed=0, command="", versions={}, scenarios=scenarios
    )
    (panel,) = overview(results)
    assert [(each.group, each.x, each.y) for each in panel.series] == [
        ("Limit", [1], [2]),
        ("where a check failed", [5], [6]),
        ("", [1, 5], [1, 5]),
    ]


def test_a_kind_with_no_template_of_its_own_gets_the_plain_page(failing):
    page = render_html(failing.model_copy(update={"kind": "other"}))
    assert page.count("<figure id=") == render_html(failing).count("<figure id=")


def test_the_summary_says_what_was_tested(failing):
    text = render_markdown(failing.model_copy(update={"tested": "f", "first_wrong": "step 5"}))
    assert "**Tested:** `f`\n\n**First wrong:** `step 5`" in text


def test_an_interrupted_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    def interrupted(self, content):
        self.write_text("half")
        raise KeyboardInterrupt

    (path := tmp_path / "report.html").write_text("earlier")
    monkeypatch.setattr(Path, "write_bytes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        files.write_atomically(path, "new")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_an_unwritable_folder_is_refused_before_the_run(scenario_file, cli):
    status, out, err = cli("validate", "--profile", "full", "--out", scenario_file / "out")
    assert (status, out) == (2, "")
    assert "cannot write" in err


def test_predict(cli):
    status, out, _ = cli("predict", "decay-one", "--json")
    found, scenario = json.loads(out)["theorems"], theorems.load_scenario("decay-one")
    assert status == 0
    assert (
        found["iterate_limit"]["limit_laws"][0]["scale"]
        == theorems.iterate_limit.limit_law(scenario).scale
    )
    assert found["average_limit"] == {"applies": False, "reason": "needs ρ < 1, but ρ = 1"}
    text = cli("predict", "regression")[1]
    assert all(part in text for part in ("w_N = ", "c_N = ", "within 0.01", "linearised"))
