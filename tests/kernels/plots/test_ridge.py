"""The figures that vary α, and the link, against dense algebra."""

import numpy as np
import pytest
from helpers import lines
from pytest import approx
from scipy.stats import multivariate_normal

import prmlfig
from prmlfig.errors import InputError

X = np.linspace(0, 1, 12)
SD = np.linspace(0.2, 0.4, 12)
Y = 3 + np.sin(6 * X) + np.random.default_rng(0).normal(0, SD)
PREDICT = {"x": "x", "y": "y", "mean": 3, "noise": "sd", "truth": "3 + sin(6*x)"}


def fit(n=5, predict=None, y=Y, **settings):
    basis = {"type": "gaussian", "n": n, "sigma": 0.15, "normalized": False, "constant": True}
    settings = {"basis": basis, "range": [0, 1], "figures": "none", "style": {"dpi": 20}} | settings
    return prmlfig.kernel(data={"x": X, "y": y, "sd": SD}, predict=PREDICT | (predict or {}), **settings)


def features(x, n=5):
    return np.column_stack([np.ones(len(x)), np.exp(-(np.subtract.outer(x, np.linspace(0, 1, n)) ** 2) / 0.045)])


def estimator(alpha, n=5):
    """The matrix that takes the targets to the weights."""
    weighted = features(X, n).T / SD**2
    return np.linalg.solve(alpha * np.eye(n + 1) + weighted @ features(X, n), weighted)


def drawn(figure, name):
    return lines(figure, f"gaussian 1 {name}")[0].get_xydata()


@pytest.mark.parametrize("n", [5, 20])
def test_the_evidence_peaks_at_the_fitted_alpha_where_gamma_meets_the_penalty(n):
    run, phi = fit(n), features(X, n)
    figure = run.figure("alpha")
    curves = (drawn(figure, name)[::150] for name in ("ln evidence", "gamma", "penalty"))
    for (log_alpha, evidence), (_, gamma), (_, penalty) in zip(*curves):
        alpha = np.exp(log_alpha)
        assert evidence == approx(multivariate_normal(cov=phi @ phi.T / alpha + np.diag(SD**2)).logpdf(Y - 3))
        assert gamma == approx(np.trace(phi @ estimator(alpha, n)))
        assert penalty == approx(alpha * np.sum((estimator(alpha, n) @ (Y - 3)) ** 2))
    log_alpha, gamma = lines(figure, "best")[1].get_xydata()[0]
    assert np.exp(log_alpha) == approx(run.computed.numbers[0].fitted["alpha"], rel=1e-3)
    assert gamma == approx(np.exp(log_alpha) * np.sum((estimator(np.exp(log_alpha), n) @ (Y - 3)) ** 2))


def test_the_weights_run_from_least_squares_to_zero():
    figure = fit().figure("weights")
    paths = np.array([drawn(figure, f"w{i}") for i in range(6)])
    assert paths[0, [0, -1], 0] == approx([6, 0], abs=0.01)
    assert paths[:, 0, 1] == approx(estimator(0) @ (Y - 3), abs=0.01)
    assert paths[:, -1, 1] == approx(0, abs=0.01)


def test_no_peak_is_claimed_where_the_data_hold_nothing():
    assert fit(y=np.full(12, 3.0)).computed.numbers[0].regularisation.peak is None


def test_bias_and_variance_are_those_of_the_linear_smoother():
    figure, x = fit(grid=201).figure("tradeoff"), np.linspace(0, 1, 201)
    bias, variance, total, test = (drawn(figure, n) for n in ("bias^2", "variance", "bias^2 + variance", "test error"))
    for index in (0, 300, 600):
        smoother = features(x) @ estimator(np.exp(bias[index, 0]) / np.mean(SD**2))
        assert bias[index, 1] == approx(np.mean((smoother @ np.sin(6 * X) - np.sin(6 * x)) ** 2))
        assert variance[index, 1] == approx(np.mean(smoother**2 @ SD**2))
    assert test[:, 1] == approx(bias[:, 1] + variance[:, 1] + np.mean(SD**2))
    assert lines(figure, "best")[0].get_xydata()[0] == approx(total[total[:, 1].argmin()])


def test_the_fits_scatter_about_their_average_as_the_noise_says():
    figure = fit(ensemble={"ln_lambda": 1}, samples={"count": 200}).figure("ensemble")
    x, average = drawn(figure, "at ln lambda 1 average").T
    smoother = features(x) @ estimator(np.e / np.mean(SD**2))
    assert average == approx(3 + smoother @ np.sin(6 * X))
    assert drawn(figure, "at ln lambda 1 truth")[:, 1] == approx(3 + np.sin(6 * x))
    misses = np.array([line.get_ydata() for line in figure.axes[0].lines]) - average
    assert np.mean(misses**2) == approx(np.mean(smoother**2 @ SD**2), rel=0.15)


@pytest.mark.parametrize(
    ("figure", "settings", "message"),
    [
        ("tradeoff", {"predict": {"truth": None}}, "needs `predict.truth`"),
        ("tradeoff", {"predict": {"truth": "log(x)"}}, "is undefined at 0"),
        ("ensemble", {"ensemble": {"ln_lambda": -90}}, "rounding would decide"),
        ("alpha", {"n": 20, "predict": {"noise": 0}}, "Gaussian noise above 0"),
        ("weights", {"y": 1.0 * (Y > 3), "predict": {"noise": None}}, "Gaussian noise above 0"),
        ("link", {}, "two classes, counts, or no data"),
    ],
)
def test_a_figure_says_why_it_cannot_apply(figure, settings, message):
    with pytest.raises(InputError, match=message):
        fit(figures=figure, **settings).figure(figure)


def test_the_link_is_the_sigmoid_of_the_draw():
    latent, response = (ax.collections[0].get_segments()[0] for ax in prmlfig.kernel("prml-6.11").figure("link").axes)
    assert np.ptp(latent[:, 1]) > 5
    assert response[:, 1] == approx(1 / (1 + np.exp(-latent[:, 1])))


def test_the_link_of_counts_is_the_exponential_about_the_prior_mean():
    numbers = fit(y=np.rint(5 * Y), predict={"likelihood": "poisson", "noise": None, "alpha": 4}).computed.numbers[0]
    assert numbers.linked_draws[2] == approx(np.exp(3 + numbers.draws[1]))
