import numpy as np
import pytest
from pytest import approx
from scipy import special

import prmlfig


def fit(config=None, **settings):
    return prmlfig.laplace(config, figures="none", **settings)


def test_sampling_matches_a_product_of_gammas():
    run = fit(log_density=" + ".join(f"gamma_lpdf({name}, 6, 2)" for name in "abcd"))
    assert run.check.method == "importance_sampling"
    assert run.check.log_z == approx(0, abs=4 * run.check.log_z_error)
    assert run.check.mean == approx([3] * 4, abs=0.03)
    assert run.check.kl == approx(4 * fit(log_density="gamma_lpdf(a, 6, 2)").check.kl, rel=0.1)


def test_a_nearly_gaussian_posterior_on_many_rows_is_checked_precisely():
    """Three Poisson rates with flat priors: gamma posteriors."""
    counts = np.random.default_rng(0).poisson([[0.02], [0.05], [0.1]], (3, 20_000))
    formula = "sum(y1*log(a) - a + y2*log(b) - b + y3*log(c) - c)"
    check = fit(log_density=formula, data=dict(zip(["y1", "y2", "y3"], counts))).check
    shapes = counts.sum(axis=1) + 1
    assert check.log_z == approx((special.gammaln(shapes) - shapes * np.log(20_000)).sum(), abs=4 * check.log_z_error)
    assert check.log_z_error < 0.003
    assert check.mean == approx(shapes / 20_000, rel=5e-4)
    assert np.diag(check.covariance) == approx(shapes / 20_000**2, rel=0.02)


def test_a_heavy_tail_along_one_axis_of_a_correlated_peak():
    """x has Cauchy tails. Far out, y follows x no further, and is defined only near 0."""
    check = fit(log_density="-log1p(x^2) + beta_lpdf(y + 0.5 - 0.3*tanh(x), 20, 20)").check
    assert check.log_z == approx(np.log(np.pi), abs=1e-4)
    assert check.mean is None


@pytest.mark.parametrize(
    ("formula", "domain"),
    [
        ("50*cos(x) - y^2 - z^2", "window"),
        ("-log1p(x^2)/2", "window"),
        ("normal_lpdf(log(x), 0, 5) - log(x)", "support"),
        ("-1.001*log(x) - 0.001/x", "support"),
    ],
)
def test_only_an_infinite_integral_leads_to_the_window(formula, domain):
    assert fit(log_density=formula).check.domain == domain


def test_what_cannot_be_trusted_is_none_with_a_reason():
    cauchy = fit(density="1/(1 + x^2)").check
    assert cauchy.log_z == approx(np.log(np.pi))
    assert (cauchy.mean, cauchy.covariance, cauchy.kl) == (None, None, None)
    assert "tails" in cauchy.reasons["mean"]


@pytest.mark.parametrize(("df", "withheld"), [(1, ["mean", "covariance", "kl"]), (2, ["covariance", "kl"]), (9, [])])
@pytest.mark.parametrize("others", ["", " - y^2 - z^2"])
def test_a_moment_that_does_not_exist_is_withheld(df, withheld, others):
    check = fit(log_density=f"student_t_lpdf(x, {df}, 0, 1){others}").check
    missing = [name for name in ("mean", "covariance", "kl") if getattr(check, name) is None]
    assert missing == withheld or (others and set(withheld) < set(missing) and df < 9)


def test_sampling_withholds_a_variance_that_does_not_exist():
    check = fit(log_density="-2.45*log1p(x^2 + y^2 + z^2)").check  # a t with 1.9 degrees of freedom
    assert (check.grade, check.covariance) == ("poor", None)


def test_rounding_noise_far_out_is_not_taken_for_a_tail():
    text = "lgamma(r + 3) + lgamma(r + 30) - 2*lgamma(r) + 2*r*log(r/(r + 10)) - 33*log(r + 10) - 2*log1p(r)"
    check = fit(log_density=text, variables={"r": {"transform": "log"}}).check
    assert (check.domain, check.log_z) == ("support", approx(-8.16329, abs=1e-5))
