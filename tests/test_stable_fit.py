from dataclasses import astuple

import numpy as np
import pytest
from scipy import stats

from theorems import InputError, Stable, fit_stable


@pytest.mark.parametrize("truth", [(1.1, 0.5, 2, 1), (1.5, -0.7, 1, 0), (1.9, 0, 0.1, 50)])
def test_recovers_parameters_within_its_standard_errors(truth):
    alpha, beta, scale, loc = truth
    fit = fit_stable(stats.levy_stable.rvs(alpha, beta, loc, scale, size=10_000, random_state=0))
    errors = np.array(list(fit.standard_errors.values()))
    assert np.all(np.abs(np.subtract(astuple(fit.law), truth)) < 5 * errors)
    assert errors[0] < 0.02
    assert not fit.at_edge


def test_standard_errors_match_the_spread_of_repeated_fits():
    fits = [fit_stable(Stable(1.5, 0.3).rvs(1000, rng=seed)) for seed in range(80)]
    spread = np.std([astuple(fit.law) for fit in fits], axis=0)
    claimed = np.mean([list(fit.standard_errors.values()) for fit in fits], axis=0)
    np.testing.assert_allclose(spread, claimed, rtol=5 / np.sqrt(2 * 80))


@pytest.mark.parametrize("unit", [0.005, 1e-12, 1e12])
def test_does_not_depend_on_units(unit):
    x = Stable(1.6).rvs(5000, rng=0)
    plain, scaled = fit_stable(x).law, fit_stable(x * unit).law
    assert scaled.alpha == pytest.approx(plain.alpha, abs=1e-4)
    assert scaled.alpha == pytest.approx(1.6, abs=0.11)
    assert scaled.scale == pytest.approx(plain.scale * unit, rel=1e-4)


def test_says_when_it_reaches_an_edge():
    heavy = fit_stable(stats.levy_stable.rvs(0.7, 0, size=2000, random_state=0))
    light = fit_stable(np.random.default_rng(0).uniform(size=2000))
    assert (heavy.law.alpha, light.law.alpha) == (1.02, 2)
    assert heavy.at_edge == light.at_edge == ("alpha",)
    assert "edge" in str(heavy)
    assert "beta" in fit_stable(np.random.default_rng(0).exponential(size=2000)).at_edge


@pytest.mark.parametrize(
    ("data", "cause"),
    [([1.0] * 99, "equal"), ([1, 2], "too few"), ([np.nan] * 99, "NaN"), (np.eye(30), "column")],
)
def test_unusable_data(data, cause):
    with pytest.raises(InputError, match=cause):
        fit_stable(data)
