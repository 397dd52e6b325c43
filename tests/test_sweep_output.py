"""The `sweep` command, its files and figures, and `predict --out`."""

import csv
import json
import math
import shlex

import pytest

import theorems
from theorems.cli.varied import parse_grid
from theorems.report.output import load_results
from theorems.report.sweep_figures import sweep_figures
from theorems.sgd.block import Block

GRID = ["--vary", "learning_rate.decay=0.5,1,2", "--vary", "batch.growth=0,0.5", "--workers", "1"]


def figures_of(results):
    return {plot.title: plot for part in sweep_figures(results).values() for plot in part}


def drawn(plot, label):
    pairs = (xy for s in plot.series if s.label == label for xy in zip(s.x, s.y, strict=True))
    return sorted((x, y) for x, y in pairs if not math.isnan(x + y))


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1, .5,1e3,", [1, 0.5, 1000]),
        ("0:0.3:4,2", [0, 0.1, 0.2, 0.3, 2]),
        ('log-pareto,"stable",None,True', ["log-pareto", "stable", None, True]),
        ("[[1,0],[0,2]],[3]", [[[1, 0], [0, 2]], [3]]),
        ('{kind="adam", eps=1},{"kind":"sgd"}', [{"kind": "adam", "eps": 1}, {"kind": "sgd"}]),
    ],
)
def test_values_are_read_as_people_write_them(text, values):
    assert parse_grid([f"key = {text}"]) == {"key": values}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["noise.alpha"], "KEY=VALUES"),
        (["noise.alpha=1.2 1.5"], "commas"),
        (["noise.alpha=1.1:1.9:0.1"], "FIRST:LAST:COUNT"),
        (["noise.alpha=1.1:1.9:99999999999"], "the limit is"),
        (["steps=5", "steps=6"], "twice"),
        (["nois.alpha=1.2"], "did you mean"),
    ],
)
def test_bad_options_are_refused_with_nothing_written(cli, tmp_path, options, message):
    words = [word for option in options for word in ("--vary", option)]
    status, out, err = cli("sweep", "pareto-skewed", *words, "--out", tmp_path / "out")
    assert (status, out) == (2, "")
    assert message in err
    assert not (tmp_path / "out").exists()


def test_the_files_agree_and_can_be_redrawn_and_repeated(cli, scenario_file, tmp_path):
    folder = tmp_path / "run"
    status, out, _ = cli("sweep", scenario_file, *GRID, "--samples", 200, "--json", "--out", folder)
    record = json.loads(out)
    assert status == 0
    assert record == json.loads((folder / "results.json").read_bytes())
    assert [point["steps"] for point in record["points"]] == [200, 41, 200, 41, None, None]

    with (folder / "points.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for row, point in zip(rows, record["points"], strict=True):
        assert float(row["batch.growth"]) == point["settings"]["batch.growth"]
        for key in ("exponent", "observed_exponent", "error_90"):
            assert row[f"average.{key}"] == str(point["average"][key] or "")
    assert list(load_results(folder / "results.json").to_frame().columns) == list(rows[0])

    assert cli("report", folder / "results.json", "--out", tmp_path / "again", "--pdf")[0] == 0
    for name in ("results.json", "report.html", "summary.md", "points.csv"):
        assert (tmp_path / "again" / name).read_bytes() == (folder / name).read_bytes()
    assert list(tmp_path.glob("again/figures/*where-each-theorem-applies.pdf"))
    assert json.loads(cli(*shlex.split(record["command"])[1:], "--json")[1]) == record


def test_an_interrupted_sweep_resumes_with_its_seed(cli, scenario_file, tmp_path, monkeypatch):
    words, blocks, correct = ["sweep", scenario_file, *GRID, "--json"], [], Block.run

    def interrupted_once(block, cancelled=None):
        blocks.append(block)
        if len(blocks) == 5:
            raise KeyboardInterrupt
        return correct(block, cancelled)

    monkeypatch.setattr(Block, "run", interrupted_once)
    assert cli(*words, "--out", tmp_path / "run")[0] == 130
    _, resumed, err = cli(*words, "--out", tmp_path / "run")
    assert f"seed {blocks[0].seed}" in err
    assert not set(blocks[:4]) & set(blocks[4:])
    assert not (tmp_path / "run/.blocks").exists()
    assert resumed == cli(*words, "--seed", blocks[0].seed)[1]


def test_progress_names_each_point(scenario_file):
    seen = []
    theorems.sweep(scenario_file, {"steps": [9, 20]}, workers=1, progress=lambda *a: seen.append(a))
    assert {("predicting", 2, 2), ("point 2 of 2: steps=20", 3, 3)} <= set(seen)


def test_figures_draw_the_points_numbers_and_no_others(scenario_file):
    vary = {"learning_rate.decay": [1, 0.5, 0, 2], "batch.growth": [0, 0.5]}
    results = theorems.sweep(scenario_file, vary, workers=1)
    plots = figures_of(results)
    for title, label, key in [
        ("Rate of the average", "theorem", "exponent"),
        ("Rate of the average", "exact law", "finite_exponent"),
        ("Rate of the average", "observed", "observed_exponent"),
        ("Error of the average at the last step", "exact law", "error_90"),
        ("Tail index of the average", "observed", "observed_hill"),
        ("Steps until the limit of the average holds", "exact law", "steps_until_limit"),
    ]:
        held = [
            (p.settings["learning_rate.decay"], getattr(p.average, key)) for p in results.points
        ]
        assert drawn(plots[title], label) == sorted(each for each in held if each[1] is not None)
    ends = {(p.samples, p.iterate.error_90) for p in results.points if not p.is_void}
    assert ends <= set(drawn(plots["Error of the iterate against samples"], "exact law"))

    cells = plots["Where each theorem applies"]
    assert cells.x.ticks == ["0", "0.5", "1", "2"]
    assert drawn(cells, "moment, iterate, average") == [(0, 1), (1, 0), (1, 1)]
    assert drawn(cells, "moment") == [(0, 0), (2, 1)]
    assert drawn(cells, "invalid") == [(3, 0), (3, 1)]


def test_a_figure_says_when_it_leaves_curves_out(scenario_file):
    vary = {"update.weight_decay": [k / 10 for k in range(1, 9)], "batch": list(range(1, 8))}
    plots = figures_of(theorems.sweep(scenario_file, vary, simulate=False, workers=1))
    assert "6 of the 7 curves" in plots["Rate of the iterate"].caption
    assert "9 of the 56 points" in plots["Error of the iterate against steps"].caption


def test_users_text_stays_text(scenario_file, tmp_path):
    vary = {"noise.kind": ["stable", "<script>", "=1+1", "\x1b[2J"]}
    results = theorems.sweep(scenario_file, vary, simulate=False)
    assert "<script>" not in theorems.write_report(results, tmp_path).read_text("utf-8")
    assert "\n'=1+1," in (tmp_path / "points.csv").read_text("utf-8")
    assert "\x1b" not in str(results)


def test_a_point_off_the_grid_is_a_damaged_file(cli, root, tmp_path):
    record = json.loads((root / "reports/three-rates/results.json").read_bytes())
    assert load_results(root / "reports/three-rates/results.json").passed
    record["points"][0]["settings"].popitem()
    (tmp_path / "results.json").write_text(json.dumps(record))
    status, _, err = cli("report", tmp_path / "results.json")
    assert status == 2
    assert "not on the grid" in err


def test_predict_writes_what_it_prints_and_a_report(cli, scenario_file, tmp_path):
    status, out, _ = cli("predict", scenario_file, "--json", "--out", tmp_path / "out")
    assert status == 0
    assert out == cli("predict", scenario_file, "--json")[1]
    assert out == (tmp_path / "out/prediction.json").read_text("utf-8")
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "iterate_limit: applies" in page
    assert "Error of the average against samples" in page
    assert "The error along the first axis, by the number of" in page
    assert cli("predict", scenario_file, "--pdf")[0] == 2
