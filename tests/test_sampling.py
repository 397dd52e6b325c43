import numpy as np
import pytest
from scipy import special, stats

from theorems.model.noises import Gaussian, Pareto, Student
from theorems.stable.sampling import QuantileSampler


class Scripted:
    """A generator whose first 32-bit words are given, and whose further bits are real."""

    def __init__(self, words):
        self.words, self.rest = np.array(words, dtype=np.uint32), np.random.default_rng(0)

    def integers(self, high, size, dtype=np.int64):
        return self.words.view(np.uint64) if high == 2**64 else self.rest.integers(high, size=size)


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
    draws = noise.sample(Scripted(words), words.shape)
    np.testing.assert_allclose(draws, ppf((words + 0.5) / 2**32), rtol=2e-9, atol=2e-9)


@pytest.mark.parametrize("word", [0, 2**12 - 1])
def test_the_far_tails_are_not_cut_off_at_32_bits(word):
    uniform = QuantileSampler(lambda q: q, lambda q: -q)
    for end, sign in ((word, 1), (2**32 - 1 - word, -1)):
        places = sign * uniform(Scripted([end] * 2000), (2000,)) * 2**32 - word
        assert stats.kstest(places, "uniform").pvalue > 1e-6


@pytest.mark.parametrize("generator", [np.random.MT19937, np.random.PCG64, np.random.SFC64])
def test_the_two_halves_of_a_word_are_independent_draws_with_any_generator(generator):
    draws = Gaussian().sample(np.random.Generator(generator(0)), (100_001,))
    for part in (draws[:-1:2], draws[1::2], (draws[:-1:2] + draws[1::2]) / np.sqrt(2)):
        assert stats.kstest(part, "norm").pvalue > 1e-6
