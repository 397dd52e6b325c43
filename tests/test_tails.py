"""The conclusion about independent values. Each law is drawn a few times, and may miss once."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import theorems
from theorems import Stable
from theorems.inference.goodness import ad_uniform, ks_uniform
from theorems.inference.spacings import spread_ties
from theorems.tails import rivals
from theorems.tails.bootstrap import _null_statistics
from theorems.tails.conclusion import Conclusion
from theorems.tails.far_tail import _lognormal_variation

N = 10_000


def pareto(rng, alpha, n=N):
    return 1 + rng.pareto(alpha, n)


def analyses(draw, count=5):
    rng = np.random.default_rng(0)
    return [theorems.analyse_tail(draw(rng), rng=rng) for _ in range(count)]


def mostly(results):
    return sum(results) > len(results) / 2


@pytest.mark.parametrize(
    ("draw", "right"),
    [
        (lambda rng: Stable(1.8).rvs(N, rng), "stable"),
        (lambda rng: Stable(1.3, 0.5, loc=1e4).rvs(N, rng), "stable"),
        (lambda rng: pareto(rng, 1.5), "heavy-tailed, not stable"),
        (lambda rng: pareto(rng, 1.5) + 100, "heavy-tailed, not stable"),
        (lambda rng: np.floor(pareto(rng, 1.5)), "heavy-tailed, not stable"),
        (lambda rng: pareto(rng, 0.6), "too heavy"),
        (lambda rng: rng.normal(size=N), "finite variance"),
        (lambda rng: rng.uniform(1.007, 1.026, N), "finite variance"),
        (lambda rng: rng.integers(1, 7, N), "finite variance"),
        (lambda rng: rng.standard_t(4, N), "finite variance"),
        (lambda rng: rng.lognormal(0, 1, N), "finite variance"),
        (lambda rng: rng.lognormal(0, 2.5, N), "cannot tell"),
        (lambda rng: Stable(1.5).rvs(100, rng), "cannot tell"),
    ],
)
def test_conclusions(draw, right):
    assert mostly([each.conclusion == right for each in analyses(draw)])


@pytest.mark.parametrize("fold", [np.asarray, np.abs])
def test_a_small_heavy_part_is_not_called_finite_variance(fold):
    found = analyses(lambda rng: fold(rng.normal(size=N) + Stable(1.5).rvs(N, rng) / 20), 10)
    assert sum(each.conclusion == "finite variance" for each in found) <= 2


@pytest.mark.parametrize("cut", [lambda x: np.minimum(x, 100), lambda x: x[x < 100]])
def test_a_tail_that_is_cut_off_is_claimed_only_as_far_as_it_goes(cut):
    found = analyses(lambda rng: cut(pareto(rng, 1.5)))
    assert mostly([each.conclusion == "cannot tell" and "cut off" in each.reason for each in found])
    assert mostly([each.headline().startswith("From size") for each in found])


def test_norms_of_light_coordinates_are_not_called_heavy():
    """Less their median, they seem to have half of their index."""

    def norms(rng):
        return np.sqrt(3000 + Stable(1.5, 1, scale=130).rvs(N, rng))  # 1,000 squares of Student 3

    assert mostly([each.conclusion == "cannot tell" for each in analyses(norms)])


def test_what_can_be_told_comes_first():
    x = stats.t(1.2).ppf((np.arange(N) + 0.5) / N)
    found = theorems.analyse_tail(x, rng=0)
    assert found.tests.fits  # so that only the likelihood can tell
    assert found.conclusion == "heavy-tailed"
    assert found.reason.index("variance is infinite") < found.reason.index("may not be stable")


@pytest.mark.parametrize("offset", [0, 50])
def test_the_conclusion_shows_the_index_that_decided_it(offset):
    x = offset + np.abs(np.random.default_rng(0).standard_t(2, N))
    found, index = theorems.analyse_tail(np.sort(x), k=50, rng=0), theorems.tail_index(x)
    assert found.index == index
    assert f"{index.threshold:.3g} to {index.largest:.3g}" in found.reason
    assert str(index) in found.reason
    assert "at your k = 50" in str(found)


@pytest.mark.parametrize(
    "x",
    [
        np.zeros(600),
        np.full(600, 1.5),
        np.r_[np.zeros(599), 1],
        np.tile([-1, 1], 300),
        np.tile([0, 0, 0, 5], 150),
        np.arange(50),
        np.r_[np.ones(590), np.arange(10) * 1e100],
    ],
)
@pytest.mark.parametrize("shuffled", [False, True])
def test_degenerate_values_get_a_report(x, shuffled):
    found = theorems.analyse_tail(np.random.default_rng(0).permutation(x) if shuffled else x, rng=0)
    assert not found.conclusion.infinite_variance
    assert json.loads(json.dumps(found.as_dict(), allow_nan=False))["n"] == x.size
    assert found.conclusion in found.results().conclusion


def test_ties_are_spread_over_their_cell():
    spread = spread_ties(np.array([9.0, 3, 3, 2, 2, 2, 2]))
    assert spread.tolist() == [9, 3.25, 2.75, 2.375, 2.125, 1.875, 1.625]


def test_the_quick_bootstrap_has_the_law_of_refitted_resamples():
    law, rng, refitted = Stable(1.6, 0.3), np.random.default_rng(0), []
    for _ in range(80):
        x = np.sort(law.rvs(500, rng))
        fit = theorems.fit_stable(x, start=law)
        refitted.append([test(fit.law.cdf(x)).statistic for test in (ks_uniform, ad_uniform)])
    quick = _null_statistics(theorems.fit_stable(law.rvs(5000, rng)), 500, rng)
    assert stats.ks_2samp(refitted, quick).pvalue.min() > 1e-4
    unfitted = [ad_uniform(np.sort(rng.random(500))).statistic for _ in range(80)]
    assert stats.ks_2samp(unfitted, quick[:, 1]).pvalue < 1e-4


def test_the_command(cli, tmp_path):
    x = Stable(1.5).rvs(1000, rng=0)
    np.savetxt(path := tmp_path / "noise.txt", [*x, np.nan])
    status, out, _ = cli("tail", path, "--k", 50, "--json", "--out", tmp_path / "out")
    printed = json.loads(out)
    assert (status, printed["n"], printed["skipped"]) == (0, 1000, {"missing": 1})
    assert printed["hill"]["k"] == 50
    assert printed["hill"]["alpha"] == pytest.approx(theorems.tail_index(x, 50).alpha)
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "Hill plot" in page
    assert "Serial dependence" in page
    assert "skipped: 1 missing" in cli("tail", path)[1]
    np.savetxt(path, np.linspace(1.007, 1.026, 12))
    assert cli("tail", path)[0] == 2


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=1000) * rng.choice([1, 10], 1000, p=[0.99, 0.01]),
        lambda rng: rng.normal(size=4000) * rng.choice([1, 4, 16], 4000, p=[0.9, 0.09, 0.01]),
        lambda rng: rng.normal(size=1000) + (rng.random(1000) < 0.02) * rng.exponential(10, 1000),
        lambda rng: rng.lognormal(0, 2, 1000) + 3,
        lambda rng: np.logaddexp(0, rng.normal(-10, 2.5, 1000)),
        lambda rng: rng.normal(size=1000) * rng.lognormal(0, 2, 1000),
        lambda rng: (x := rng.normal(3, 1, (1000, 10))) / (1 + np.exp(3 * x[:, :1])),
    ],
)
def test_spikes_and_lognormal_tails_are_not_called_heavy(draw):
    assert sum(each.conclusion.infinite_variance for each in analyses(draw, 12)) <= 3


def small_heavy_column(rng):
    return np.c_[rng.normal(size=(4000, 20)), Stable(1.8).rvs(4000, rng) / 50]


@pytest.mark.parametrize(
    ("draw", "named"),
    [
        (
            lambda rng: rng.permutation([*rng.exponential(30, 2000), *-pareto(rng, 1.5, 2000)]),
            "tail",
        ),
        (small_heavy_column, "column 21"),
        (
            lambda rng: small_heavy_column(rng) @ np.linalg.qr(rng.normal(size=(21, 21)))[0],
            "axis 21",
        ),
    ],
)
def test_a_narrow_heavy_side_or_direction_is_not_called_finite_variance(draw, named):
    found = analyses(draw, 8)
    assert sum(each.conclusion == "finite variance" for each in found) <= 2
    assert mostly([named in each.reason for each in found])


def test_the_lognormal_variation_matches_scipy():
    law = stats.truncnorm(stats.norm.isf(0.1), np.inf)
    excesses = law.rvs((2000, 400), random_state=0) - law.support()[0]
    expected, error = _lognormal_variation(400, 4000)
    assert expected == pytest.approx(law.std() / (law.mean() - law.support()[0]))
    assert error == pytest.approx(np.log(stats.variation(excesses, axis=1)).std(), rel=0.1)


def test_the_mixture_reaches_the_likelihood_of_the_true_law():
    rng = np.random.default_rng(0)
    x = rng.normal(5, rng.choice([3, 30], 4000, p=[0.95, 0.05]))
    true = np.log(0.95 * stats.norm.pdf(x, 5, 3) + 0.05 * stats.norm.pdf(x, 5, 30)).sum()
    assert 0 < rivals.gaussians(x, 2) - true < stats.chi2.isf(1e-5, 5) / 2


@pytest.mark.parametrize("shape", [2000, (2000, 3)])
def test_infinite_values_block_finite_variance(shape, cli, tmp_path):
    x = np.sort(np.random.default_rng(0).uniform(-1, 1, shape), axis=-1)
    np.save(path := tmp_path / "noise.npy", np.concatenate([x, np.full_like(x[:1], np.inf)]))
    assert json.loads(cli("tail", path, "--json")[1])["conclusion"] == "cannot tell"
    found = replace(theorems.analyse_tail(x, rng=0), conclusion=Conclusion.FINITE_VARIANCE)
    assert found.with_infinite(0).conclusion == "finite variance"
    assert "64 infinite" in found.with_infinite(64).reason


def test_a_tail_that_may_have_a_mean_gets_a_scenario():
    def draw(rng):
        return rng.standard_t(1, (3000, 1)) * rng.normal(size=(3000, 2))

    heavy = [each for each in analyses(draw, 10) if each.conclusion == "heavy-tailed"]
    assert heavy
    assert all(each.noise.alpha > 1 for each in heavy)


def test_few_values_off_the_median_are_too_few():
    with pytest.raises(theorems.InputError, match="too few"):
        theorems.tail_index(np.repeat([1, 2, 3, 4, 9], [178, 15, 4, 2, 1]))


def test_the_command_starts_without_the_simulator(tmp_path):
    np.save(path := tmp_path / "noise.npy", Stable(1.5).rvs(600, rng=0))
    program = (
        "import sys; from pathlib import Path; import theorems.cli.app; "
        "from theorems.cli.tail import tail; tail(Path(sys.argv[1])); print(*sys.modules)"
    )
    out = subprocess.check_output([sys.executable, "-X", "utf8", "-c", program, path])
    assert b"theorems.tails.column" in out
    assert b"theorems.sgd" not in out
    assert b"theorems.model" not in out
