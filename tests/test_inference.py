import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from theorems import InputError, Stable, ad_test, ks_test, tail_index
from theorems.checks.judging import Finding, Probe, judge
from theorems.inference.goodness import _limiting_sf, ad_uniform, ks_uniform
from theorems.inference.hill_law import HillLaw
from theorems.inference.means import binomial_pvalues, mean_exceeds
from theorems.inference.rates import log_slopes
from theorems.inference.retesting import stages
from theorems.results import Verdict


def at_most(count, trials, probability):
    return stats.binom.sf(count - 1, trials, probability) > 1e-6


def test_ks_matches_scipy():
    x = np.random.default_rng(0).normal(0.1, size=700)
    ours, theirs = ks_test(x, stats.norm()), stats.kstest(x, "norm")
    assert (ours.statistic, ours.pvalue) == pytest.approx((theirs.statistic, theirs.pvalue))


@pytest.mark.parametrize("n", [100, 1000, 10_000])
@pytest.mark.parametrize("scaled", [1.2, 2, 3.5])
def test_fast_ks_is_never_below_the_exact_one(n, scaled):
    test = ks_uniform(np.clip((np.arange(n) + 0.5) / n - scaled / np.sqrt(n), 0, 1))
    exact = stats.kstwo.sf(test.statistic, n)
    assert exact <= test.pvalue <= 3 * exact


def test_ad_matches_a_plain_loop_and_the_published_points():
    x = np.sort(np.random.default_rng(0).normal(size=50))
    u = stats.norm.cdf(x)
    total = sum((2 * i + 1) * (np.log(u[i]) + np.log(1 - u[49 - i])) for i in range(50))
    assert ad_test(x, stats.norm()).statistic == pytest.approx(-50 - total / 50)
    points = [_limiting_sf(point) for point in (1.9329578, 2.4923672, 3.8781250)]
    assert points == pytest.approx([0.1, 0.05, 0.01], rel=1e-6)
    assert _limiting_sf(200) == pytest.approx(np.sqrt(3 / np.pi / 200) * np.exp(-200), 2e-3, 0)


def test_ad_finite_sample_factor():
    u = np.sort(np.random.default_rng(0).random((2_000_000, 5)))
    weights = np.arange(1, 10, 2)
    statistics = -5 - (np.log(u) @ weights + np.log1p(-u) @ weights[::-1]) / 5
    for level in (0.05, 0.002):
        row = np.argsort(statistics)[-int(level * len(u))]
        assert ad_uniform(u[row]).pvalue == pytest.approx(level, rel=0.08)


def test_ad_stays_finite_on_a_far_outlier():
    assert np.isfinite(ad_test([*Stable(1.5).rvs(99, rng=0), 1e30], Stable(1.5)).statistic)


def test_binomial_pvalues_match_scipy():
    assert binomial_pvalues([0, 30, 50, 100], 100, 0.5) == pytest.approx(
        [stats.binomtest(k, 100).pvalue for k in (0, 30, 50, 100)], rel=1e-9, abs=0
    )


def test_the_mean_test_holds_its_level_on_very_skewed_data():
    rng = np.random.default_rng(0)
    null = [mean_exceeds(100.0 * (rng.random(200) < 0.01), 1, 0) for _ in range(2000)]
    assert at_most(np.sum(np.array(null) <= 0.05), 2000, 0.05)
    assert mean_exceeds(100.0 * (rng.random(20_000) < 0.02), 1, 0) < 1e-9


def test_slopes_recover_a_known_rate():
    steps = np.array([10, 100, 1000])
    laws = [Stable(1.5, 0.5, step**-0.3) for step in steps]
    samples = np.array([law.rvs(20_000, rng=k) for k, law in enumerate(laws)])
    found = log_slopes(np.log(steps), samples, laws)
    assert found.predicted == pytest.approx(-0.3, abs=1e-5)
    assert found.pvalue() > 1e-6 > found.equivalence_pvalue(0.05)
    assert log_slopes(np.log(steps), samples * steps[:, None] ** 0.04, laws).pvalue() < 1e-9


def test_runs_outside_their_laws_have_no_slope_to_read():
    steps = np.array([10, 100, 1000])
    laws = [Stable(1.5, 0.5, step**-0.3) for step in steps]
    assert not log_slopes(np.log(steps), np.zeros((3, 100)), laws).is_readable


def test_a_check_that_was_cleared_still_fails_if_a_retry_is_flagrant():
    probe = Probe(
        "p",
        lambda stage: Finding(
            pvalue=[0.5, 1e-17][stage - 1], verdict=Verdict.INCONCLUSIVE, retry=True
        ),
    )
    assert judge([probe], lambda each: each.number, 1e-6)[0].check.verdict == "failed"


def test_hill_law_is_conservative_against_the_gamma_law_of_a_pareto_tail():
    reference = HillLaw(stats.pareto(1.5), threshold=10, k=200)
    assert reference.typical == pytest.approx(1.5, rel=1e-3)
    for estimate in (1.0, 1.3, 1.8, 2.5):
        below = stats.gamma.cdf(200 * 1.5 / estimate, 200)
        exact = 2 * min(below, 1 - below)
        assert exact <= reference.pvalue(estimate) <= 30 * exact
    assert reference.pvalue(reference.band()[0]) == pytest.approx(0.05, rel=1e-6)


@pytest.mark.parametrize("k", [100, 500, 1000])
def test_hill_law_predicts_the_bias_on_stable_samples(k):
    law = Stable(1.8)
    found = [tail_index(law.rvs(10_000, rng=seed), k) for seed in range(100)]
    gaps = [1 / each.alpha - 1 / HillLaw(law, each.threshold, k).typical for each in found]
    assert stats.ttest_1samp(gaps, 0).pvalue > 1e-6
    assert np.median([each.alpha for each in found]) > 1.9


@given(st.integers(0, 99), st.integers(2, 150), st.floats(1e-9, 1e9))
def test_hill_matches_a_plain_loop_in_any_units(seed, k, unit):
    x = np.random.default_rng(seed).standard_t(1.5, 200)
    top = sorted(map(abs, x), reverse=True)
    expected = k / sum(np.log(value / top[k]) for value in top[:k])
    assert tail_index(unit * x, k).alpha == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("law", "rmse"), [(stats.pareto(1.5), 0.025), (stats.t(1.5), 0.1)])
def test_automatic_hill_is_accurate(law, rmse):
    found = [tail_index(law.rvs(10_000, random_state=seed)) for seed in range(200)]
    assert np.sqrt(np.mean([(each.alpha - 1.5) ** 2 for each in found])) < rmse


@pytest.mark.parametrize(
    ("alpha", "draw"),
    [
        (1.5, lambda rng, n: 1 + rng.pareto(1.5, n)),
        (1.5, lambda rng, n: np.floor(1 + rng.pareto(1.5, n))),
        (1.5, lambda rng, n: np.floor(10 + 10 * rng.pareto(1.5, n))),
        (2.5, lambda rng, n: rng.pareto(2.5, n)),
        (1.5, lambda rng, n: 1e4 + rng.pareto(1.5, n)),
        (3.0, lambda rng, n: rng.standard_t(3, n)),
        (3.0, lambda rng, n: np.round(4 + rng.standard_t(3, n), 1)),
        (1.5, lambda rng, n: Stable(1.5).rvs(n, rng)),
        (1.8, lambda rng, n: Stable(1.8).rvs(n, rng)),
    ],
)
def test_the_automatic_interval_covers(alpha, draw):
    rng = np.random.default_rng(0)
    intervals = [tail_index(draw(rng, 10_000)).interval for _ in range(120)]
    assert at_most(sum(not low < alpha < high for low, high in intervals), 120, 0.05)


def test_the_interval_on_pareto_data_is_about_the_exact_one():
    rng = np.random.default_rng(0)
    widths = [np.ptp(tail_index(1 + rng.pareto(1.5, 10_000)).interval) for _ in range(50)]
    assert np.median(widths) == pytest.approx(2 * 1.96 * 1.5 / 100, rel=0.02)


@pytest.mark.parametrize("size", [12, 5000])
@pytest.mark.parametrize("k", [None, 5])
def test_no_tail_index_for_data_with_no_tail(size, k):
    with pytest.raises(InputError, match="no tail"):
        tail_index(np.linspace(1.007, 1.026, size), k)


def test_retesting_spends_its_level_exactly():
    reach, spent = 1.0, 0.0
    for stage in stages(1e-6):
        spent += reach * stage.fail_at
        reach *= stage.pass_above - stage.fail_at
    assert spent == pytest.approx(1e-6)


def test_judging_holds_its_level_on_uniform_pvalues():
    rng = np.random.default_rng(0)
    probes = [Probe(str(k), lambda _: Finding(pvalue=rng.random())) for k in range(3)]
    runs = [{c.verdict for c, _ in judge(probes, lambda _: None, 0.05)} for _ in range(3000)]
    assert at_most(sum(Verdict.FAILED in run for run in runs), 3000, 0.05)
    assert all(Verdict.FAILED in run for run in runs if Verdict.INCONCLUSIVE in run)


@pytest.mark.parametrize(
    ("pvalues", "verdict", "stage"),
    [
        ([0.5], "passed", 1),
        ([1e-3, 0.5], "passed", 2),
        ([1e-3] * 7, "failed", 5),
        ([np.nan], "failed", 1),
    ],
)
def test_a_suspicious_pvalue_is_retested(pvalues, verdict, stage):
    probe = Probe("p", lambda number: Finding(pvalue=pvalues[number - 1]))
    ((check, _),) = judge([probe], lambda each: each.number, 1e-6)
    assert (check.verdict, check.stages) == (verdict, stage)
