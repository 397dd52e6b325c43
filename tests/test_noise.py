import mpmath as mp
import numpy as np
import pytest
from scipy import stats

from theorems import Scenario, iterate_limit, ks_test
from theorems.model.noises import Gaussian, LogPareto, Pareto, StableNoise, Student
from theorems.model.noises.normal_product import NormalProduct
from theorems.model.problems import Regression

ARGUMENTS = [1e-12, 1e-4, 0.008, 0.05, 0.4, 1.5, 3.9, 4.1, 30]


def pareto_cf(noise, t):
    def one_sided(alpha):
        return mp.expint(alpha + 1, -1j * t)

    a = mp.mpf(noise.alpha)
    value = a * one_sided(a) if noise.factors == 1 else -(a**2) * mp.diff(one_sided, a)
    mean = noise.skew * (a / (a - 1)) ** noise.factors
    return mp.mpc(value.real, noise.skew * value.imag) * mp.expj(-mean * t)


def student_cf(noise, t):
    order, x = mp.mpf(noise.alpha) / 2, mp.sqrt(noise.alpha) * t
    return 2 * mp.besselk(order, x) * (x / 2) ** order / mp.gamma(order)


@pytest.mark.parametrize("alpha", [1.05, 1.5, 1.95])
@pytest.mark.parametrize(
    ("kind", "skew"), [(Pareto, 0), (Pareto, 1), (LogPareto, -0.4), (Student, 0)]
)
def test_log_cf_matches_mpmath(kind, skew, alpha):
    noise = kind(alpha=alpha, skew=skew)
    reference = student_cf if kind is Student else pareto_cf
    with mp.workdps(50):
        for t, ours in zip(ARGUMENTS, noise.log_cf(np.array(ARGUMENTS)), strict=True):
            error = abs(mp.exp(mp.mpc(ours)) / reference(noise, mp.mpf(t)) - 1)
            assert error < 1e-8 * abs(ours)


@pytest.mark.parametrize(
    ("noise", "cdf"),
    [
        (Pareto(alpha=1.3, skew=1, scale=2), stats.pareto(1.3, -2 * 1.3 / 0.3, 2).cdf),
        (Pareto(alpha=1.5, skew=-1), lambda x: stats.pareto(1.5).sf(3 - x)),
        (Pareto(alpha=1.5), lambda x: 0.5 + np.sign(x) * stats.pareto(1.5).cdf(abs(x)) / 2),
        (LogPareto(alpha=1.5, skew=1), lambda x: stats.gamma(2).cdf(1.5 * np.log(x + 9))),
        (Student(alpha=1.2), stats.t(1.2).cdf),
        (Gaussian(scale=3), stats.norm(0, 3).cdf),
    ],
)
def test_draws_and_the_inverted_cf_match_the_closed_form(noise, cdf):
    draws = noise.draw(np.random.default_rng(0), (200_000,))
    assert stats.kstest(draws, cdf).pvalue > 1e-6
    # One step of size 1 from the minimizer is minus the noise.
    law = iterate_limit.exact_law(Scenario(steps=1, noise=noise, learning_rate={"initial": 1}))
    assert np.abs(law.sf(-draws) - cdf(draws)).max() <= getattr(law, "error", 1e-10) < 1e-3
    assert ks_test(-draws, law).pvalue > 1e-6


@pytest.mark.parametrize(
    "noise",
    [Pareto(alpha=1.5, skew=0.5), LogPareto(alpha=1.2), Student(alpha=1.7), StableNoise(alpha=1.4)],
)
def test_far_tails_of_the_exact_law_follow_the_tail_function(noise):
    law = iterate_limit.exact_law(Scenario(steps=1, noise=noise, learning_rate={"initial": 1}))
    x = np.geomspace(1e4, 1e60, 57)
    np.testing.assert_allclose(
        law.logcdf(-x), noise.log_tail(np.log(x)) + np.log((1 + noise.skew) / 2), atol=5e-3
    )
    assert np.all(np.diff(law.logsf(x)) < 0)


@pytest.mark.parametrize("t", [1e-5, 0.1, 1, 6])
def test_normal_product_matches_mpmath(t):
    def product(noise):
        return float(NormalProduct(noise).log_cf(np.array([t]))[0].real)

    assert product(Gaussian()) == pytest.approx(-np.log1p(t**2) / 2, rel=1e-6)
    cuts = [1, 2, 3, 4, 10, 100, 1e4, 1e5, 1e6, mp.inf]
    loss = mp.quad(lambda x: -mp.expm1(-((t * (x - 3)) ** 2) / 2) * 1.5 * x**-2.5, cuts)
    assert product(Pareto(alpha=1.5, skew=1)) == pytest.approx(float(mp.log1p(-loss)), rel=1e-6)


@pytest.mark.parametrize("power", [1.05, 1.5, 1.99, 2])
def test_regression_tail_mass_matches_the_chi_law(power):
    expected = 3 ** (power / 2) * stats.chi(4).expect(lambda x: x**power)
    assert Regression(hessian=3 * np.eye(4)).tail_mass(power) == pytest.approx(expected, rel=1e-7)
