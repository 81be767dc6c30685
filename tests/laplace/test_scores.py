"""Gaussian variables beside a skewed one change no score but ln Z, so one integral checks every method."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import prmlfig


@pytest.mark.parametrize("shape", [2, 30])
@pytest.mark.parametrize(("others", "slack"), [(0, 1e-4), (1, 1e-3), (2, 6e-3)])
def test_every_score_is_that_of_an_independent_integral(shape, others, slack):
    formula = f"{shape}*x - exp(x) - lgamma({shape})" + "".join(f" - (y{i} - 5)^2/2" for i in range(others))
    result = prmlfig.laplace(log_density=formula, figures="none").result
    check, p, q = result["check"], stats.loggamma(shape), stats.norm(np.log(shape), shape**-0.5)
    x, step = np.linspace(-14, 6, 100_001, retstep=True)
    masses, distance = p.pdf(x) * step, np.abs(p.pdf(x) - q.pdf(x)).sum() * step / 2
    room = stats.chi2(1 + others).ppf(0.95) - ((x - q.mean()) / q.std()) ** 2  # what x leaves for the others
    central = masses @ (stats.chi2(others).cdf(room) if others else room > 0)
    assert check["log_z"] == approx(others * np.log(2 * np.pi) / 2, abs=3 * check["log_z_error"] + 1e-9)
    assert (check["total_variation"], check["mass_in_95"]) == approx((distance, central), abs=slack)
    assert check["kl"] == approx(masses @ (p.logpdf(x) - q.logpdf(x)), rel=15 * slack)
    assert check["mean"] == approx([p.mean()] + [5] * others, abs=4 * slack)
    assert np.array(check["covariance"]) == approx(np.diag([p.var()] + [1] * others), abs=6 * slack)
    assert result["marginals"]["x"]["total_variation"] == approx(distance, abs=2 * slack)
