import numpy as np
import pytest
from pytest import approx
from scipy import stats

from prmlfig.numerics.chebyshev import interpolant
from prmlfig.numerics.gaussian import Gaussian, enclosing_radius
from prmlfig.numerics.regions import clip_polyline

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


def test_an_interpolant_follows_a_smooth_function_and_declines_a_kink():
    def smooth(points):
        return np.sin(points[:, 0]) * np.exp(points[:, 1] / 2)

    points = np.random.default_rng(0).uniform(*BOX, (50, 2))
    assert interpolant(smooth, BOX, 1e-8)(points) == approx(smooth(points), abs=1e-8)
    assert interpolant(lambda points: np.abs(points[:, 1]), BOX, 1e-8) is None


def test_a_line_is_cut_where_it_leaves_a_box():
    points, vertices = clip_polyline(np.array([[1.0, 0], [5, 2], [5, 1], [-1, 1]]), BOX)
    assert points[np.isfinite(points[:, 0])] == approx(np.array([[1, 0], [1, 0], [2, 0.5], [2, 1], [0, 1]]))
    assert np.isfinite(points[vertices, 0]).tolist() == [True, False, False, False]
