import numpy as np
import pytest
from pytest import approx
from scipy import stats

from prmlfig.numerics.student import fit_student, student_log_pdf

CENTRE, SHAPE = np.array([3.0, -1]), np.array([[4, 1.2], [1.2, 1]])


@pytest.mark.parametrize("df", [1, 4.5, np.inf])
@pytest.mark.parametrize("dimensions", [1, 3])
def test_the_density_matches_scipy(df, dimensions):
    x = np.random.default_rng(0).normal(0, 3, (5, dimensions))
    expected = stats.multivariate_t(np.zeros(dimensions), df=df).logpdf(x)
    assert student_log_pdf((x**2).sum(axis=1), df, dimensions) == approx(expected)


@pytest.mark.parametrize("df", [3, 8])
def test_a_fit_finds_the_distribution_that_made_the_draws(df):
    truth = stats.multivariate_t(CENTRE, SHAPE, df)
    x = truth.rvs(10_000, random_state=0)
    found = fit_student(x, len(x))
    assert (found.df, found.shape.mean, found.shape.covariance) == (df, approx(CENTRE, abs=0.1), approx(SHAPE, rel=0.1))
    assert found.log_likelihood == approx(truth.logpdf(x).mean(), abs=0.01)
