"""A sweep claims only what it showed, and advises only what it can trust."""

import json

import numpy as np
import pytest
from scipy import stats

import theorems
from theorems import Scenario
from theorems.report.sweep_figures import sweep_figures
from theorems.results import Verdict
from theorems.sgd.block import Block

SMALL = Scenario(steps=60, replicates=500, noise={"kind": "stable", "alpha": 1.5})
REGRESSION = Scenario(
    start=[5.0],
    steps=200,
    replicates=500,
    problem={"kind": "regression"},
    noise={"kind": "gaussian"},
    learning_rate={"decay": 0},
)
RATES = {"learning_rate.initial": [0.1, 0.5, 1.5, 1.9]}
OWN_PROBLEM = """
import theorems

problem = theorems.SampledProblem(
    gradient=lambda theta, samples: theta + samples,
    sample=lambda rng, n: rng.standard_t(1.5, (n, 1)),
    dimension=1,
    pilot_size=2**19,
)
scenario = theorems.Scenario(problem=problem, steps=40, replicates=500)
"""


def sweep(scenario, vary, samples=None, **options):
    return theorems.sweep(scenario, vary, samples, workers=1, **options)


def figures_of(results):
    return {plot.title: plot for part in sweep_figures(results).values() for plot in part}


def column(table, heading):
    return [row[table.header.index(heading)] for row in table.rows]


def test_a_pass_of_the_envelope_claims_the_envelope_alone(tmp_path):
    found = sweep(REGRESSION, {"learning_rate.initial": [0.1, 0.5, 1.5]})
    claim = "bear out, at 2 points, the moment's envelope. No check judged the runs at 1 point."
    assert found.passed
    assert claim in found.outcome
    assert found.scenarios[0].sections[2].title == "Envelope of the moment"
    for table in found.tables[:2]:
        assert all(
            cell.endswith("*") for cell in column(table, "at N") + column(table, "90% error")
        )
    assert "no check judged" in str(found)
    for title in ("Rate of the iterate", "Error of the average at the last step"):
        assert "No check judged the linearised law's value at 3" in figures_of(found)[title].caption
    assert "laws and rates" not in theorems.write_report(found, tmp_path).read_text("utf-8")


def test_only_a_prediction_whose_check_passed_goes_unmarked(monkeypatch):
    correct = Block.run
    monkeypatch.setattr(
        Block, "run", lambda b, cancelled=None: correct(b) * (2 if b.scenario.batch.growth else 1)
    )
    found = sweep(SMALL, {"batch.growth": [0, 0.5]})
    right, wrong = column(found.tables[0], "90% error")
    assert right[-1].isdigit()
    assert wrong.endswith("!")
    assert all(cell.endswith("*") for cell in column(found.tables[0], "limit from"))
    assert "at 1 point, the iterate's exact law" in found.outcome


@pytest.mark.parametrize(
    ("changes", "rates", "risky"),
    [
        ({}, RATES["learning_rate.initial"], [False, False, True, True]),
        ({"update": {"momentum": 0.9}}, [0.01, 0.4], [False, True]),
        ({"learning_rate": {"decay": 0.6}}, [1], [False]),
        (
            {"learning_rate": {"decay": 0.3}, "problem": {"hessian": np.eye(10)}, "start": None},
            [0.1, 0.7],  # the later steps contract, and the average never forgets the first
            [False, True],
        ),
    ],
)
def test_a_point_that_may_blow_up_is_never_advised(changes, rates, risky):
    scenario = REGRESSION.replace(**changes)
    found = sweep(scenario, {"learning_rate.initial": rates}, 200, simulate=False)
    assert [point.may_blow_up for point in found.points] == risky
    safe = [point.settings for point in found.points if not point.may_blow_up]
    assert len(found.best) == 2
    for best in found.best:
        assert best.settings in safe
        assert (best.quicker or best).settings in safe
        assert best.unranked == sum(risky)


def test_with_no_safe_point_none_is_named():
    found = sweep(REGRESSION, {"learning_rate.initial": [1.5, 1.9]}, 200, simulate=False)
    assert found.best == []
    assert "No point is named best" in str(found)
    assert "q = 2.179" in str(found)


@pytest.mark.parametrize("update", [{}, {"clip_value": 1e6}], ids=["exact", "observed"])
def test_points_are_ranked_on_their_worst_axis(update):
    scenario = Scenario(
        replicates=500,
        start=[0, 100],
        problem={"hessian": np.diag([1, 0.02])},
        noise={"kind": "gaussian"},
        learning_rate={"decay": 0},
        update=update,
    )
    found = sweep(scenario, {"learning_rate.initial": [0.01, 1]}, 50, simulate=bool(update))
    best = found.best[0]
    spread = sum(0.98 ** (2 * k) for k in range(50)) ** 0.5
    expected = stats.norm(100 * 0.98**50, spread).ppf(0.9)
    assert best.settings == {"learning_rate.initial": 1}
    assert best.worst_error_90 == pytest.approx(expected, rel=0.07 if update else 1e-6)
    assert best.error_90 == pytest.approx(stats.norm.ppf(0.95), rel=0.3 if update else 1e-6)
    assert "on its worst axis" in best.sentence
    assert "worst axis" in figures_of(found)["Error of the iterate after 50 samples"].caption


@pytest.mark.parametrize("start", [0, 50], ids=["near its law", "far from it"])
def test_check_table_and_figure_show_one_slope(start):
    problem = {"kind": "curved", "hessian": [[0.01]], "curvature": 5.0}
    scenario = SMALL.replace(problem=problem, start=[start], noise={"scale": 0.1})
    found = sweep(scenario, {"learning_rate.initial": [0.3]})
    (point,), (iterate, _, moment) = found.points, found.scenarios[0].sections
    for rate, section, name in (
        (point.iterate, iterate, "rate"),
        (point.moment, moment, "sharp exponent"),
    ):
        (check,) = (each for each in section.checks if each.name == name)
        assert check.observed == pytest.approx(rate.observed_exponent)
        assert check.predicted == pytest.approx(rate.finite_exponent)
        assert rate.verdicts["finite_exponent"] is check.verdict
    if start:
        check = iterate.checks[0]
        fitted = iterate.figures[check.figure].series[1]
        slope = np.polyfit(np.log(fitted.x), fitted.y, 1)[0]
        assert check.verdict is Verdict.INCONCLUSIVE
        assert slope == pytest.approx(check.observed - check.predicted, rel=1e-3)
        assert -0.1 < check.observed < 0  # the runs have barely left the start


def test_an_invalid_change_of_kind_blames_the_varied_key():
    vary = {"noise.kind": ["gaussian", "student"], "noise.skew": [0, 1]}
    for point in sweep(SMALL, vary, simulate=False).points[1::2]:
        assert point.notes == [f"noise: skew: {point.settings['noise.kind']} noise takes no skew"]


def test_a_caption_counts_the_curves_of_its_own_figure():
    vary = {"noise.scale": [1, 2, 3, 4], "learning_rate.decay": [0.3, 0.5, 0.7, 1], "batch": [1, 2]}
    plots = figures_of(sweep(SMALL.replace(steps=8), vary, simulate=False))
    for title, total in (
        ("Rate of the iterate", 8),
        ("Steps until the limit of the average holds", 6),
    ):
        groups = {each.group for each in plots[title].series if each.group}
        assert f"{len(groups)} of the {total} curves" in plots[title].caption


def test_a_sampled_problem_is_swept_from_its_file(cli, tmp_path):
    (tmp_path / "own.py").write_text(OWN_PROBLEM)
    source = f"{tmp_path / 'own.py'}:scenario"
    words = ["--vary", "learning_rate.initial=0.02,0.5", "--samples", 40, "--workers", 1]
    status, out, _ = cli("sweep", source, *words, "--json", "--out", tmp_path / "out")
    record = json.loads(out)
    assert status in (0, 3)  # a small pilot may leave a slope inconclusive
    assert source in record["command"]
    known = SMALL.replace(steps=40, noise={"kind": "student", "alpha": 1.5})
    truths = sweep(known, {"learning_rate.initial": [0.02, 0.5]}, simulate=False).points
    for point, truth in zip(record["points"], truths, strict=True):
        errors = point["iterate"]
        assert (point["law"], errors["error_90"]) == ("linearised", None)
        assert errors["linearised_error_90"] == pytest.approx(truth.iterate.error_90, rel=0.15)
        assert errors["steps_until_limit"] is None
    assert record["best"][0]["settings"] == {"learning_rate.initial": 0.02}
