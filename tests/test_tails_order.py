"""Series whose order matters: trends, warm-ups and smoothing."""

import numpy as np
import pytest
from scipy import signal, stats
from statsmodels.tsa.stattools import acf

import theorems
from theorems import Stable
from theorems.tails.independence import examine_order
from theorems.tails.order import FALSE_ALARMS, autocorrelations, departures, rank_scores
from theorems.tails.repeats import without_copies
from theorems.tails.residuals import innovations

N = 10_000
STEP = np.arange(1.0, N + 1)


def smoothed(x, weight):
    return signal.lfilter([1], [1, -weight], x)


def warm_up(rng):
    return rng.normal(2, 0.1, N) + np.where(STEP <= 5, 30 / STEP, 0)


@pytest.mark.parametrize(
    ("draw", "named", "right"),
    [
        (lambda rng: rng.normal(size=N) * STEP**-0.6, "trend in scale", "finite variance"),
        (lambda rng: 8 / STEP**0.5 + rng.normal(2, 0.02, N), "trend in level", "finite variance"),
        (lambda rng: 8 / STEP**0.3 + Stable(1.5).rvs(N, rng) / 50, "trend in level", "stable"),
        (lambda rng: rng.normal(0, np.where(STEP > 7000, 0.1, 1)), "in scale", "finite variance"),
        (warm_up, "burst of large values", "finite variance"),
        (lambda rng: rng.normal(0, np.where(STEP % 50, 1, 8)), "of 50 steps", "cannot tell"),
        (lambda rng: smoothed(Stable(1.5).rvs(N, rng), 0.99), "serial dependence", "stable"),
        (lambda rng: smoothed(rng.normal(size=N), 0.9), "serial dependence", "finite variance"),
        (lambda rng: np.convolve(rng.standard_t(1.5, N), np.ones(50)), "dependence", "cannot tell"),
        (lambda rng: np.tile(rng.standard_t(1.5, 80), 125), "dependence", "cannot tell"),
    ],
)
def test_the_pattern_is_named_and_only_an_independent_part_is_judged(draw, named, right):
    rng, hits = np.random.default_rng(0), 0
    for _ in range(5):
        found = theorems.analyse_tail(draw(rng), rng=rng)
        assert "not independent" in found.headline().split("Conclusion")[0]
        assert found.figures()[0].title == "Order"
        if part := found.order.part:
            assert not departures(part.values)
            assert str(part) in found.reason
        else:
            assert (found.index, found.fit, found.conclusion) == (None, None, "cannot tell")
            assert "Supply" in found.reason
        hits += named in found.reason and found.conclusion == right
    assert hits >= 3


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.standard_cauchy(1000),
        lambda rng: rng.normal(size=50),
        lambda rng: np.floor(1 + rng.pareto(1.5, 1000)),
        lambda rng: 1.0 * (rng.random(1000) < 0.02),
    ],
)
def test_independent_values_are_seldom_flagged(draw):
    rng = np.random.default_rng(0)
    flagged = sum(bool(departures(draw(rng))) for _ in range(400))
    assert stats.binom.sf(flagged - 1, 400, FALSE_ALARMS) > 1e-5


@pytest.mark.parametrize("rounded", [np.asarray, np.floor])
@pytest.mark.parametrize("key", [np.positive, np.negative, np.abs])
def test_a_sorted_file_is_not_a_trend(key, rounded):
    x = rounded(np.random.default_rng(0).standard_t(1.5, 2000))
    found = theorems.analyse_tail(x[np.argsort(key(x))], rng=0)
    assert (found.order.sorted, found.order.departures) == (True, [])
    assert found.index == theorems.tail_index(x)


@pytest.mark.parametrize("curve", [STEP**-0.6, np.round(2 + 8 / STEP**0.5, 3), 1 - 1 / STEP, STEP])
def test_a_noiseless_curve_is_a_trend_though_it_is_sorted(curve):
    found = theorems.analyse_tail(curve, rng=0)
    assert "trend in level" in found.reason
    assert found.conclusion == "cannot tell"


def test_a_short_warm_up_costs_few_values():
    rng = np.random.default_rng(0)
    assert 5 < np.median([examine_order(warm_up(rng)).part.first for _ in range(5)]) < 100


def test_autocorrelations_match_statsmodels():
    x = smoothed(np.random.default_rng(0).standard_cauchy(301), 0.5)
    expected = acf(stats.rankdata(x), nlags=150, fft=False)[1:]
    assert autocorrelations(rank_scores(x)) == pytest.approx(expected)


def test_innovations_undo_smoothing():
    x = np.random.default_rng(0).standard_t(1.5, N)
    assert np.median(np.abs(innovations(smoothed(x, 0.99), 1) - x[1:])) < 0.5


@pytest.mark.parametrize("shape", [(1000,), (1000, 5)])
def test_epochs_give_the_answer_of_one(shape):
    rng = np.random.default_rng(0)
    rows = rng.standard_t(1.5, shape)
    epochs = np.concatenate([rows, *(rng.permutation(rows) for _ in range(9))])
    once, again = (theorems.analyse_tail(each, rng=0) for each in (rows, epochs))
    assert (again.finding, again.copies) == (once.finding, 9000)
    assert "9,000 copies were left out" in str(again)


def test_rounded_and_binned_values_are_not_copies():
    rng = np.random.default_rng(0)
    pareto, uniform = rng.pareto(1.5, 10**5) + 1, rng.random(10**5)
    binned = np.exp(np.round(20 * np.log(np.minimum(pareto, 1000))) / 20)
    for x in (np.floor(pareto), binned, uniform.round(3), uniform.astype(np.float16)):
        assert len(without_copies(x.astype(float))) == len(x)


def test_a_heavy_tail_whose_largest_values_were_dropped_is_not_finite_variance():
    x = np.random.default_rng(0).pareto(1.5, 10**4) + 1
    assert "cut off" in theorems.analyse_tail(x[x < 30], rng=0).finding
