import csv
import json
import re
from pathlib import Path

import pytest
from implementations import scaled_rate

import theorems
from theorems import files
from theorems.report.output import load_results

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
    assert cli("validate", scenario_file, "--seed", 0, "--out", first)[0] == 0
    assert sorted(path.name for path in first.iterdir()) == [
        "report.html",
        "results.json",
        "summary.md",
    ]
    assert cli("report", first / "results.json", "--out", second, "--pdf", "--csv")[0] == 0
    for path in first.iterdir():
        assert path.read_text() == (second / path.name).read_text()
    figures = list(second.glob("figures/*.pdf"))
    assert len(figures) == (first / "report.html").read_text().count("<figure>") == 17
    assert all(path.read_bytes().startswith(b"%PDF") for path in figures)


def test_users_names_stay_text(failing, tmp_path):
    page = theorems.write_report(failing, tmp_path, csv=True).read_text()
    assert "<img src=x" not in page
    assert "\x1b" not in page + str(failing)
    row = next(
        line for line in (tmp_path / "summary.md").read_text().splitlines() if "**FAILED**" in line
    )
    assert row.startswith("| `` =<img")
    assert len(re.findall(r"(?<!\\)\|", row)) == 6
    rows = list(csv.DictReader((tmp_path / "checks.csv").read_text().splitlines()))
    assert len(rows) == len(failing.checks)
    assert rows[-1]["scenario"].startswith("'=<img")


def test_figure_labels_stay_text(failing, tmp_path):
    (path := tmp_path / "results.json").write_text(
        failing.model_dump_json().replace('"label":"observed"', f'"label":{json.dumps(NAME)}')
    )
    assert "%26lt;img src=x" in theorems.write_report(load_results(path), tmp_path).read_text()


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
    (path := tmp_path / "results.json").write_text(damage(failing.model_dump_json()))
    status, _, err = cli("report", path)
    assert (status, err.count("\n")) == (2, 1)
    assert cause in err


def test_the_committed_results_still_open(root):
    assert load_results(root / "tests/data/format1_validate.json").passed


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


def test_in_a_browser(failing, tmp_path, need):
    need("playwright")
    from playwright.sync_api import sync_playwright

    address = theorems.write_report(failing, tmp_path).as_uri()
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=need("chromium", program=True), args=quiet
        )
        for width in (1280, 375):
            page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
            page.on("request", lambda request, seen=requests: seen.append(request.url))
            page.goto(address)
            assert [url for url in requests if not url.startswith("data:")] == [address]
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            assert page.locator(".matrix tbody th").first.inner_text().startswith("=<img")
            page.locator(".matrix .v0").first.click()
            assert "failed" in page.locator(":target h3").inner_text()
        browser.close()
