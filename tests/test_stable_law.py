from pathlib import Path

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from theorems import InputError, Stable

REFERENCE = np.genfromtxt(Path(__file__).parent / "data/stable_reference.csv", delimiter=",")[1:]
laws = st.builds(Stable, st.floats(1.02, 2), st.floats(-1, 1))


def nolan(alpha, beta, x):
    """pdf and sf at x > 0, from Nolan's (1997) form of the integral."""
    with mp.workdps(40):
        alpha, beta, x = mp.mpf(alpha), mp.mpf(beta), mp.mpf(x)
        start = mp.atan(beta * mp.tan(mp.pi * alpha / 2)) / alpha
        power = alpha / (alpha - 1)

        def g(t):
            ratio = abs(x * mp.cos(t) / mp.sin(alpha * (start + t)))
            rest = mp.cos(alpha * start + (alpha - 1) * t) / mp.cos(t)
            return mp.cos(alpha * start) ** (1 / (alpha - 1)) * ratio**power * abs(rest)

        ends = [-start + mp.mpf("1e-25"), mp.pi / 2 - mp.mpf("1e-25")]
        floor = g(ends[1])
        cuts = []
        for level in (150, 30, 5, 1, 0.1, 1e-3, 1e-7, 1e-14):
            low, high = ends
            for _ in range(70):
                middle = (low + high) / 2
                low, high = (middle, high) if g(middle) > floor + level else (low, middle)
            cuts.append(low)
        cuts.append(ends[1])
        both = mp.quad(lambda t: mp.exp(floor - (v := g(t))) * mp.mpc(1, v), cuts, maxdegree=5)
        both *= mp.exp(-floor) / mp.pi
        return both.imag * power / x, both.real


def test_reference_table():
    for alpha, beta, x, pdf, cdf, sf in REFERENCE:
        law = Stable(alpha, beta)
        assert [law.pdf(x), law.cdf(x), law.sf(x)] == pytest.approx([pdf, cdf, sf], 1e-10, 0)
        logs = [np.log(pdf), np.log1p(-sf) if sf < 0.5 else np.log(cdf)]
        logs.append(np.log1p(-cdf) if cdf < 0.5 else np.log(sf))
        assert [law.logpdf(x), law.logcdf(x), law.logsf(x)] == pytest.approx(logs, 1e-10, 0)


@pytest.mark.parametrize("case", range(36))
def test_mpmath_at_random_parameters(case):
    rng = np.random.default_rng(case)
    alpha = rng.choice([1.02, rng.uniform(1.02, 2), rng.uniform(1.02, 2), 2 - 1e-6])
    beta = rng.choice([-1, 1, -1 + 1e-8, rng.uniform(-1, 1), rng.uniform(-1, 1)])
    law = Stable(alpha, beta)
    x = abs(law.isf(10 ** -rng.uniform(0, rng.choice([1, 10]))))
    pdf, sf = nolan(alpha, beta, x)
    expected = [float(pdf), float(sf), float(1 - sf)]
    assert [law.pdf(x), law.sf(x), law.cdf(x)] == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize(("alpha", "x"), [(1.5, 60), (1.5, 400), (1.05, 22), (1.9, 5000)])
def test_light_tail_logs_match_mpmath(alpha, x):
    expected = [float(mp.log(value)) for value in nolan(alpha, -1, x)]
    law = Stable(alpha, -1)
    assert [law.logpdf(x), law.logsf(x)] == pytest.approx(expected, rel=1e-10)


def test_alpha_two_is_normal():
    x = np.linspace(-50, 50, 401)
    law, normal = Stable(2, 0.7, 3, 1), stats.norm(1, 3 * np.sqrt(2))
    np.testing.assert_allclose(law.pdf(x), normal.pdf(x), rtol=1e-10)
    np.testing.assert_allclose(law.cdf(x), normal.cdf(x), rtol=1e-10)


def test_alpha_near_one_is_near_cauchy():
    x = np.array([-30, -1, 0.2, 4])
    np.testing.assert_allclose(Stable(1 + 1e-6).cdf(x), stats.cauchy.cdf(x), rtol=1e-5)


@pytest.mark.parametrize(
    ("alpha", "beta"), [(1.001, 1), (1.001, -1), (1.001, -0.4), (1.0001, 0.1), (2 - 1e-12, 1)]
)
def test_the_edges_of_the_range_match_mpmath(alpha, beta):
    law = Stable(alpha, beta)
    for x in law.ppf([1e-6, 0.3, 0.9, 1 - 1e-6]):
        pdf, outer = nolan(alpha, beta * np.sign(x), abs(x))
        found = [law.pdf(x), law.sf(x) if x > 0 else law.cdf(x)]
        assert found == pytest.approx([float(pdf), float(outer)], rel=1e-8, abs=0)


@given(st.floats(-16, 0), st.floats(-1, 1), st.integers(0, 6))
def test_near_alpha_one_a_law_is_right_or_refused(exponent, beta, shrink):
    alpha, uniforms = 1 + 10**exponent, np.random.default_rng(1).random(200)
    try:
        law = Stable(alpha, beta / 10**shrink)
    except InputError:
        assert alpha < 1.001
        return
    np.testing.assert_allclose(law.cdf(law.rvs(200, rng=1)), uniforms, atol=1e-8)
    if alpha < 1.001:  # in the S0 form the law is continuous at α = 1
        x = np.array([-1.5, 0, 4])
        near = Stable.from_s0(1.001, law.beta)
        np.testing.assert_allclose(law.cdf(x + law.to_s0()[3]), near.cdf(x), atol=1e-3)


def test_the_law_that_gave_five_equal_draws_is_refused():
    with pytest.raises(InputError, match=r"at least 1\.001"):
        Stable(1.0001, 1)


@given(laws)
def test_monotone_with_finite_logs(law):
    x = np.sinh(np.linspace(-25, 25, 20001))
    assert np.all(np.diff(law.cdf(x)) >= 0)
    assert np.all(np.diff(law.logsf(x)) <= 0)
    assert np.isfinite([law.logpdf(x), law.logcdf(x), law.logsf(x)]).all()


@given(laws, st.floats(-100, -0.01))
def test_quantiles_invert_both_tails(law, exponent):
    q = 10**exponent
    assert law.cdf(law.ppf(q)) == pytest.approx(q, rel=1e-10, abs=0)
    assert law.sf(law.isf(q)) == pytest.approx(q, rel=1e-10, abs=0)


@given(laws)
def test_draws_are_quantiles_of_the_generators_uniforms(law):
    uniforms = np.random.default_rng(1).random(500)
    np.testing.assert_allclose(law.rvs(500, rng=1), law.ppf(uniforms), rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(("alpha", "beta"), [(1.1, 1), (1.5, -0.5), (1.95, 0)])
def test_draws_match_scipys_generator(alpha, beta):
    theirs = stats.levy_stable.rvs(alpha, beta, 2, 3, size=100_000, random_state=0)
    assert stats.ks_2samp(Stable(alpha, beta, 3, 2).rvs(100_000, rng=1), theirs).pvalue > 1e-6


def test_faults_reported_against_peers():
    assert Stable(1.5).sf(500) == pytest.approx(1.78e-5, rel=5e-3)
    assert np.all(np.diff(Stable(1.1).isf([1e-5, 1e-6, 1e-7])) > 1e4)
    assert Stable(1.5).cdf(0.006) == pytest.approx(0.501724, abs=1e-6)
    assert Stable(1.5, 1).logpdf(-10) == pytest.approx(-74.25, abs=0.01)
    assert Stable(1.5, 1).cdf(np.linspace(-40, 0, 999)).min() >= 0


def test_special_values_and_shapes_follow_scipy():
    law, x = Stable(1.4, 1), [-np.inf, np.inf, np.nan]
    for name in ("pdf", "logpdf", "cdf", "sf", "logcdf", "logsf"):
        np.testing.assert_array_equal(getattr(law, name)(x), getattr(stats.norm, name)(x))
        assert getattr(law, name)(np.zeros((2, 0, 3))).shape == (2, 0, 3)
        assert isinstance(getattr(law, name)(1), float)
    q = [0, 1, -0.1, 1.1, np.nan]
    np.testing.assert_array_equal(law.ppf(q), stats.norm.ppf(q))
    np.testing.assert_array_equal(law.isf(q), stats.norm.isf(q))
    grid = np.arange(6.0).reshape(2, 3)
    np.testing.assert_array_equal(law.cdf(grid.T), law.cdf(grid).T)


def test_s0_conversion():
    law = Stable.from_s0(1.3, 0.5, 2, 1)
    assert law.loc == pytest.approx(1 - 0.5 * 2 * np.tan(np.pi * 1.3 / 2))
    assert law.to_s0() == pytest.approx((1.3, 0.5, 2, 1))


@pytest.mark.parametrize(
    "arguments", [(1,), (0.5,), (2.1,), (np.nan,), (1.5, 1.1), (1.5, 0, 0), (1.5, 0, 1, np.inf)]
)
def test_unsupported_parameters_are_refused(arguments):
    with pytest.raises(InputError, match="must"):
        Stable(*arguments)
