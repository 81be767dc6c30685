"""What the inner step cannot do must not pass in silence."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import prmlfig
from prmlfig.laplace.latent import approximate, posterior
from prmlfig.laplace.latent.reweighted import Reweighted
from prmlfig.numerics.polynomial import Polynomial

GROUPS = np.arange(36) % 6


def fit(log_density, data, **settings):
    return prmlfig.laplace(log_density=log_density, data=data, latent="u", figures="none", **settings)


@pytest.mark.parametrize(
    ("log_density", "data", "level"),
    [
        ("sum(bernoulli_logit_lpmf(y, u[g] + b*x))", {"g": [1, 1, 2, 2], "x": [1, 2, 1, 2], "y": [0, 1, 0, 0]}, "u[2]"),
        ("sum(normal_lpdf(y, u[row] + m, 1)) + sum(double_exponential_lpdf(u, 0, 1))", {"y": [0.1, 1, 2]}, "u["),
    ],
)
def test_a_level_without_a_smooth_peak_is_named(log_density, data, level):
    with pytest.raises(prmlfig.NoApproximation, match="no single, smooth peak") as refusal:
        fit(log_density, data)
    assert level in str(refusal.value)


def test_a_second_peak_is_named_and_counted_in_the_gap():
    text = "sum(log(0.7*exp(normal_lpdf(u[row], y, 1)) + 0.3*exp(normal_lpdf(u[row], y + 9, 1)))) - m^2/2"
    run = fit(text, {"y": [0, 1]})
    assert "second peak in u[1], u[2]" in run.report()
    assert abs(run.check.latent_gap + 2 * np.log(0.7)) < run.check.latent_gap_error + 1e-6 < 0.01


def test_a_spread_of_either_sign_is_given_as_positive_and_both_peaks_count():
    rng = np.random.default_rng(0)
    data = {"g": GROUPS, "y": 1500 + 300 * rng.normal(size=6)[GROUPS] + 100 * rng.normal(size=36)}
    text = "sum(normal_lpdf(y, a + s*u[g], t)) + sum(normal_lpdf(u, 0, 1))"
    either, positive = fit(text, data), fit(text, data, variables={"s": {"support": [0, "inf"]}})
    assert either.mode == approx(positive.mode, rel=1e-5)
    assert either.check.log_z - positive.check.log_z == approx(np.log(2), abs=0.03)


def test_polynomials_that_stand_in_put_no_mass_where_f_has_none(monkeypatch):
    """Few binary rows a level and a large spread bend f̃ far from a parabola."""
    rng = np.random.default_rng(1)
    groups = np.arange(1000) % 200
    data = {"g": groups, "y": 1.0 * (rng.logistic(size=1000) < 3 * rng.normal(size=200)[groups] - 1.5)}
    text = "sum(bernoulli_logit_lpmf(y, a + s*u[g])) + sum(normal_lpdf(u, 0, 1)) - a^2/50 - s"
    z = np.linspace(-7, 7, 141)
    a, log_s = np.meshgrid(np.linspace(-4, 1, 40), np.linspace(0.3, 2, 40))
    logit = a[..., None] + np.exp(log_s)[..., None] * z
    ones, counts = np.unique(np.bincount(groups, data["y"]), return_counts=True)
    rows = np.exp(ones[:, None, None, None] * logit - 5 * np.logaddexp(0, logit) - z * z / 2) / np.sqrt(2 * np.pi)
    log_f = np.tensordot(counts, np.log(np.trapezoid(rows, z)), 1) - a * a / 50 - np.exp(log_s) + log_s
    truth = np.log(np.trapezoid(np.trapezoid(np.exp(log_f), a[0]), log_s[:, 0]))
    monkeypatch.setattr(posterior, "SLOW", 0)
    run = fit(text, data, variables={"s": {"transform": "log"}})
    assert run.fit.reference.target.function.shape is not None
    assert abs(run.check.log_z - truth) < run.check.log_z_error < 0.06


def few_large_groups():
    """Check ln Z and the mean of s against quadrature, and return the function that p was taken to be."""
    rng, groups = np.random.default_rng(0), np.arange(1200) % 20
    y = rng.normal(size=20)[groups] + rng.normal(size=1200)
    means = y.reshape(60, 20).mean(axis=0)
    s, sigma = np.meshgrid(np.linspace(0.2, 4, 200), np.linspace(0.85, 1.15, 61))
    between = 60 * s**2 + sigma**2
    log_f = -(((y - means[groups]) ** 2).sum() / sigma**2 + 1200 * means.var() / between) / 2
    log_f -= 1180 * np.log(sigma) + 9.5 * np.log(between) + 599.5 * np.log(2 * np.pi) + np.log(1200) / 2
    f = np.exp(log_f - log_f.max())
    log_z = log_f.max() + np.log(np.trapezoid(np.trapezoid(f, s[0]), sigma[:, 0]))
    run = fit("sum(normal_lpdf(y, a + u[g], sigma)) + sum(normal_lpdf(u, 0, s))", {"g": groups, "y": y})
    assert abs(run.check.log_z - log_z) < 2 * run.check.log_z_error < 0.1
    assert run.check.mean[1] == approx((s * f).sum() / f.sum(), rel=0.01)
    return run.fit.reference.target.function


def test_a_false_peak_that_the_tests_miss_is_caught_by_the_draws(monkeypatch):
    true_shape = posterior.Shape.__call__

    def with_a_false_peak(shape, z):
        return np.maximum(true_shape(shape, z), (z * z - (z - [0, 5.5, 0]) ** 2).sum(axis=1) / 2)

    def refined(design, is_wanted, refine=posterior._Design.refine):
        errors = refine(design, is_wanted)
        monkeypatch.setattr(posterior.Shape, "__call__", with_a_false_peak)
        return errors

    assert few_large_groups().shape is not None
    monkeypatch.setattr(posterior._Design, "refine", refined)
    assert not isinstance(few_large_groups(), posterior.Posterior)


def test_a_polynomial_does_not_turn_up_far_from_the_mode():
    quartic = Polynomial(np.zeros((1, 4), int), np.array([1 / 100]))  # less z²/2, it has a valley at 5
    z = np.linspace(0.5, 12, 24)
    log_f = posterior.Shape(quartic, 20, np.inf)(z[:, None]) - z * z / 2
    assert log_f[z <= 4] == approx((z**4 / 100 - z * z / 2)[z <= 4]) and (np.diff(log_f) < 0).all()


@pytest.mark.parametrize(("effect", "prior", "peaks"), [("u[g]", "s", 1), ("s*u[g]", "1", 2)])
def test_polynomials_follow_a_spread_that_has_no_transform_down_to_zero(monkeypatch, effect, prior, peaks):
    rng = np.random.default_rng(3)
    groups = np.arange(160) // 4
    y = 0.33 * rng.normal(size=40)[groups] + rng.normal(size=160)
    monkeypatch.setattr(posterior, "SLOW", 0)
    text = f"sum(normal_lpdf(y, a + {effect}, sigma)) + sum(normal_lpdf(u, 0, {prior}))"
    run = fit(text, {"g": groups, "y": y})
    means = y.reshape(40, 4).mean(axis=1)
    s, sigma = np.meshgrid(np.linspace(0, 1.2, 121), np.linspace(0.6, 1.5, 91))
    between = 4 * s**2 + sigma**2
    log_f = -(((y - means[groups]) ** 2).sum() / sigma**2 + 160 * means.var() / between) / 2
    f = np.exp(log_f) / sigma**120 / between**19.5 / (2 * np.pi) ** 79.5 / np.sqrt(160)
    assert f[:, 0].max() > 0.02 * f.max()
    truth = np.log(peaks * np.trapezoid(np.trapezoid(f, s[0]), sigma[:, 0]))
    assert run.fit.reference.target.function.shape is not None
    assert abs(run.check.log_z - truth) < run.check.log_z_error < 0.06


def test_p_shares_the_draws_of_a_costly_nested_posterior(monkeypatch):
    """Gamma rates have a gap in closed form, which depends on the shape c alone."""
    k = np.array([0, 3, 1, 9, 0, 2])
    monkeypatch.setattr(posterior, "SLOW", 0)
    monkeypatch.setattr(posterior, "HEAVY_TAIL", -np.inf)
    monkeypatch.setattr(approximate, "MOST_DRAWS", 2000)
    monkeypatch.setattr(approximate, "SEARCHABLE", 0)
    text = "sum(poisson_lpmf(k, u[row])) + sum(gamma_lpdf(u, exp(c), 1)) - 2*c^2 - a^2/2 - b^2/2"
    run = fit(text, {"k": k}, variables={"u": {"transform": "log"}})
    c = np.linspace(-3, 3, 301)
    f = stats.nbinom.pmf(k, np.exp(c)[:, None], 0.5).prod(axis=1) * np.exp(-2 * c * c) * 2 * np.pi
    assert isinstance(run.fit.reference, Reweighted)
    assert abs(run.check.log_z - np.log(np.trapezoid(f, c))) < 2 * run.check.log_z_error < 0.06


def test_a_vanishing_spread_is_named_whatever_else_is_summed_over_the_levels():
    y = np.repeat([1.0, -1.0, 0.5], 12)  # every group has the same values
    with pytest.raises(prmlfig.NoApproximation, match="the likeliest s is 0"):
        fit("sum(normal_lpdf(y, a + u[g], 1)) + sum(normal_lpdf(u, 0, s)) - sum(u^4*a^2)", {"g": GROUPS, "y": y})


def test_what_is_too_costly_is_withheld(monkeypatch):
    monkeypatch.setattr(approximate, "MOST_COST", 0)
    run = fit("sum(normal_lpdf(y, m + u[row], 1)) + sum(normal_lpdf(u, 0, 1))", {"y": [0, 1]})
    assert run.mode == approx([0.5])
    assert run.check.total_variation is None
    assert "too costly" in run.report()


def test_a_level_is_drawn_from_both_of_its_peaks():
    text = "sum(log(0.7*exp(normal_lpdf(u[row], y, 1)) + 0.3*exp(normal_lpdf(u[row], y + 9, 1)))) - m^2/2"
    assert (fit(text, {"y": [0, 1]}).draws(2000)["u[1]"] > 4.5).mean() == approx(0.3, abs=0.04)
