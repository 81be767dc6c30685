from functools import cache

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, special, stats

import prmlfig
from prmlfig.laplace.approximations import APPROXIMATIONS

CORRELATED = "-(x^2 - 1.6*x*y + y^2)/(2*0.36)"


def fit(formula, **settings):
    return prmlfig.laplace(log_density=formula, approximations="all", figures="none", **settings)


def test_on_a_gaussian_the_factorized_variance_is_the_conditional_one_and_the_rest_are_exact():
    run = fit(CORRELATED).fit
    assert run.approximation("factorized").q.covariance == approx(0.36 * np.eye(2), abs=2e-3)
    for name in ("variational", "moments", "skew", "mixture"):
        assert run.approximation(name).check.total_variation < 3e-3
    assert run.ranked[-1].name == "factorized"


def test_the_gaussians_for_a_log_gamma_have_their_closed_forms():
    run = fit("3*u - exp(u)").fit
    variational, moments = (run.approximation(name).q for name in ("variational", "moments"))
    assert (variational.mean[0], variational.covariance[0, 0]) == approx((np.log(3) - 1 / 6, 1 / 3), abs=2e-3)
    assert (moments.mean[0], moments.covariance[0, 0]) == approx(stats.loggamma(3).stats(), abs=1e-4)


def test_the_skew_score_is_that_of_an_independent_integral():
    p, q = stats.loggamma(3).pdf, stats.norm(np.log(3), 3**-0.5).pdf
    gap = integrate.quad(lambda u: abs(p(u) - 2 * q(u) * p(u) / (p(u) + p(2 * np.log(3) - u))), -5, 7, limit=200)[0]
    assert fit("3*u - exp(u)").fit.approximation("skew").check.total_variation == approx(gap / 2, abs=1e-3)


def test_a_mixture_wins_where_there_are_two_peaks():
    run = fit("log(0.6*exp(-(x + 4)^2/2) + 0.4*exp(-(x - 4)^2/2))")
    assert run.fit.ranked[0].name == "mixture" and run.fit.ranked[0].check.total_variation < 1e-3


@pytest.mark.parametrize(
    ("formula", "variables", "missing"),
    [("-log(1 + x^2)", {}, "moments"), ("2*log(x) - x", {"x": {"support": [0, np.inf]}}, "variational")],
)
def test_one_that_does_not_exist_is_named_and_the_rest_go_on(formula, variables, missing):
    run = fit(formula, variables=variables)
    names = [one.name for one in run.fit.ranked]
    assert missing not in names and {"laplace", "skew"} <= set(names) and missing in run.report()


def test_a_poor_run_names_the_flag():
    assert "--approximations" in prmlfig.laplace("prml-4.14", figures="none").report()


def test_each_is_drawn_as_its_own_density_and_keeps_its_look():
    def line(chosen):
        figure = prmlfig.laplace(log_density="3*u - exp(u)", approximations=chosen).figure("comparison")
        return next(line for line in figure.axes[0].lines if line.get_gid() == "moments")

    alone, among = line(["moments"]), line("all")
    mean, variance = stats.loggamma(3).stats()
    assert alone.get_ydata() == approx(stats.norm(mean, variance**0.5).pdf(alone.get_xdata()), abs=1e-4)
    assert (alone.get_color(), alone.get_linestyle()) == (among.get_color(), among.get_linestyle())


@cache
def two_skewed_peaks():
    return fit("log(0.7*exp(2*x - exp(x)) + 0.15*exp(3*(x + 6) - exp(x + 6)))")


@pytest.mark.parametrize("name", APPROXIMATIONS)
def test_the_moments_draws_and_scores_of_each_are_those_of_its_own_density(name):
    run, x = two_skewed_peaks(), np.linspace(-25, 20, 4501)
    found, log_q = run.result["approximations"][name], run.fit.approximation(name).q.log_pdf(x[:, None])
    p, q = 0.7 * stats.loggamma.pdf(x, 2) + 0.3 * stats.loggamma.pdf(x, 3, -6), np.exp(log_q)
    mass, mean, square = (np.trapezoid(q * x**power, x) for power in range(3))
    assert (mass, found["mean"][0], found["covariance"][0][0]) == approx((1, mean, square - mean**2), abs=2e-3)
    assert found["total_variation"] == approx(np.trapezoid(np.abs(p - q), x) / 2, abs=2e-3)
    assert found["kl"] == approx(np.trapezoid(special.xlogy(p, p) - p * log_q, x), rel=0.01)
    below = integrate.cumulative_trapezoid(q, x, initial=0)
    assert stats.kstest(run.draws(4000, of=name)["x"], lambda at: np.interp(at, x, below)).statistic < 0.03


def test_a_mixture_of_gaussians_has_the_spread_between_its_peaks_in_its_covariance():
    peaks = "0.7*exp(-((x + 6)^2 + (y - 3)^2)/2) + 0.3*exp(-((x - 4)^2 + (y + 2)^2)/2)"
    found = prmlfig.laplace(density=peaks, approximations="mixture", figures="none").result["approximations"]["mixture"]
    assert found["mean"] == approx([-3, 1.5], abs=1e-4)
    assert np.array(found["covariance"]) == approx(np.eye(2) + 0.7 * 0.3 * np.outer([10, -5], [10, -5]), abs=1e-4)
