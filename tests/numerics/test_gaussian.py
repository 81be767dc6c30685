import numpy as np
import pytest
from pytest import approx
from scipy import stats

from prmlfig.numerics.gaussian import Gaussian, enclosing_radius

BOX = np.array([[0.0, -1], [2, 3]])
MEAN, COVARIANCE = np.array([0.5, 1]), np.array([[2, -0.9], [-0.9, 1]])


def test_a_gaussian_matches_scipy():
    ours, theirs = (
        Gaussian.from_factor(MEAN, np.linalg.cholesky(COVARIANCE)[:, ::-1]),
        stats.multivariate_normal(MEAN, COVARIANCE),
    )
    assert ours.log_pdf(BOX) == approx(theirs.logpdf(BOX))
    assert ours.marginal(1, 0).covariance == approx(COVARIANCE[::-1, ::-1])
    assert ours.mass_in(BOX) == approx(theirs.cdf(BOX[1], lower_limit=BOX[0]), abs=1e-4)
    assert ours.mean_log_pdf(MEAN + 1, COVARIANCE) == approx(theirs.logpdf(MEAN + 1) - 1)


@pytest.mark.parametrize("dimensions", [1, 2, 7])
def test_enclosing_radius(dimensions):
    assert stats.chi(dimensions).cdf(enclosing_radius(0.8, dimensions)) == approx(0.8)
