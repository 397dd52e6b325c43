import numpy as np
import pytest
from scipy import special, stats

from theorems.model.noises import Gaussian, LogPareto, Pareto, Student
from theorems.stable.sampling import QuantileSampler


def drawn_from(words, sample):
    """The draw that each 32-bit word gives. SFC64 first returns a + b + its counter."""
    source, found = np.random.SFC64(0), []
    state, rng = source.state, np.random.Generator(source)
    for word, c in zip(words, rng.integers(2**63, size=len(words)), strict=True):
        state["state"]["state"] = np.array([int(word) * (2**32 + 1), 0, c, 0], dtype=np.uint64)
        source.state = state
        found.append(sample(rng, (1,))[0])
    return np.array(found)


@pytest.mark.parametrize(
    ("noise", "ppf"),
    [
        (Gaussian(), special.ndtri),
        (Student(alpha=1.1), stats.t(1.1).ppf),
        (Pareto(alpha=1.01, skew=1), lambda u: (1 - u) ** (-1 / 1.01) - 101),
        (Pareto(alpha=1.5, skew=-1), lambda u: 3 - u ** (-2 / 3)),
        (
            Pareto(alpha=1.5, skew=0.4),
            lambda u: np.where(u < 0.3, -((0.3 / u) ** (2 / 3)), (0.7 / (1 - u)) ** (2 / 3)) - 1.2,
        ),
    ],
)
def test_a_draw_is_the_quantile_of_its_word(noise, ppf):
    near = np.geomspace(2**12, 2**31, 5000).astype(np.int64)
    words = np.concatenate([near, 2**32 - 1 - near, int(0.3 * 2**32) + np.arange(-3, 3)])
    draws = drawn_from(words, noise.sample)
    np.testing.assert_allclose(draws, ppf((words + 0.5) / 2**32), rtol=2e-9, atol=2e-9)


@pytest.mark.parametrize("skew", [-1, 0, 0.4, 0.999, 1])
def test_a_log_pareto_draw_has_the_probability_of_its_word(skew):
    alpha, left, near = 1.3, (1 - skew) / 2, np.geomspace(1, 2**31, 3000).astype(np.int64)
    split = round(left * 2**32)
    words = np.concatenate([near, 2**32 - 1 - near, split - near, split - 1 + near])
    words = words[(words >= 2**12) & (words < 2**32 - 2**12)]
    draws = drawn_from(words, LogPareto(alpha=alpha, skew=skew).sample)
    signed = draws + skew * (alpha / (alpha - 1)) ** 2
    beyond = np.abs(signed) ** -alpha * (1 + alpha * np.log(np.abs(signed)))
    cdf = np.where(signed < 0, left * beyond, 1 - (1 - left) * beyond)
    np.testing.assert_allclose(cdf, (words + 0.5) / 2**32, rtol=0, atol=1e-9)


@pytest.mark.parametrize("word", [0, 2**12 - 1])
def test_the_far_tails_are_not_cut_off_at_32_bits(word):
    uniform = QuantileSampler(lambda q: q, lambda q: -q)
    for end, sign in ((word, 1), (2**32 - 1 - word, -1)):
        places = sign * drawn_from([end] * 2000, uniform) * 2**32 - word
        assert stats.kstest(places, "uniform").pvalue > 1e-6


def test_every_word_is_used_once_and_in_order():
    halves = np.random.SFC64(1).random_raw(1000).view(np.uint32)[:1999]
    draws = Gaussian().sample(np.random.Generator(np.random.SFC64(1)), (1999,))
    np.testing.assert_allclose(draws, special.ndtri((halves + 0.5) / 2**32), atol=2e-9)


@pytest.mark.parametrize("generator", [np.random.MT19937, np.random.PCG64, np.random.SFC64])
def test_the_two_halves_of_a_word_are_independent_draws_with_any_generator(generator):
    draws = Gaussian().sample(np.random.Generator(generator(0)), (100_001,))
    for part in (draws[:-1:2], draws[1::2], (draws[:-1:2] + draws[1::2]) / np.sqrt(2)):
        assert stats.kstest(part, "norm").pvalue > 1e-6
