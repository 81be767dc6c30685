"""Whether a value of f can be believed."""

from functools import cache

import mpmath
import numpy as np
import pytest
from pytest import approx
from scipy import stats

import prmlfig
from prmlfig.config.schema import LaplaceConfig
from prmlfig.laplace.model import build_model

COUNTS = [3, 5, 3, 2, 4, 6]
LOG = {"transform": "log"}
GAMMAS = "lgamma(y + phi) - lgamma(phi) - lgamma(y + 1)"
DISGUISED = "phi*log(sqrt(phi^2)/(phi + 4)) + y*log(4/(phi + 4))"  # no rewriting sees through it


def fit(log_density, **settings):
    return prmlfig.laplace(log_density=log_density, figures="none", **settings)


def counts(terms, prior_sd):
    text = f"sum({GAMMAS} + {terms}) + lognormal_lpdf(phi, 0, {prior_sd})"
    return {"log_density": text, "data": {"y": COUNTS}, "variables": {"phi": LOG}}


@cache
@mpmath.workdps(70)
def likelihood():
    logs = np.linspace(-10, 110, 401)
    chances = [
        mpmath.fprod(mpmath.binomial(k + phi - 1, k) * (phi / (phi + 4)) ** phi * (4 / (phi + 4)) ** k for k in COUNTS)
        for phi in map(mpmath.exp, logs)
    ]
    return logs, np.array(chances, dtype=float)


def log_z(prior_sd):
    logs, chances = likelihood()
    return np.log(np.trapezoid(chances * stats.norm.pdf(logs, 0, prior_sd), logs))


@pytest.mark.parametrize(
    "terms",
    [
        "phi*log(phi/(phi + 4)) + y*log(4/(phi + 4))",
        "phi*(log(phi) - log(phi + 4)) + y*(log(4) - log(phi + 4))",
        "phi*log(phi) + y*log(4) - (phi + y)*log(phi + 4)",
        "log((phi/(phi + 4))^phi*(4/(phi + 4))^y)",
        "-phi*log(1 + 4/phi) - y*log(1 + phi/4)",
    ],
)
def test_the_usual_cancelling_forms_are_right_as_far_as_a_vague_prior_reaches(terms):
    assert fit(**counts(terms, 15)).check.log_z == approx(log_z(15), abs=1e-6)


def test_rounding_is_part_of_the_stated_error_where_it_hides_little():
    check = fit(**counts(DISGUISED, 5)).check
    assert abs(check.log_z - log_z(5)) < check.log_z_error < 1e-4


def test_what_depends_on_unknown_values_is_withheld():
    result = fit(**counts(DISGUISED, 15)).result
    assert result["check"]["log_z"] is result["marginals"]["phi"]["p"] is None
    assert "rounding" in result["check"]["reasons"]["log_z"]


@np.errstate(all="ignore")
def test_a_value_is_unknown_in_a_batch_of_any_size():
    target = build_model(LaplaceConfig(**counts(DISGUISED, 15))).target
    for count in (2, 500):
        values = target.log_f(np.linspace(0, 45, count)[:, None])
        assert np.isfinite(values[0]) and np.isnan(values[-1])


@np.errstate(all="ignore")
def test_an_underflow_is_unknown_and_an_exact_zero_is_not():
    def error(text, x):
        return build_model(LaplaceConfig(log_density=text)).target.energies(np.array([[x]]))[1][0]

    assert error("-log(sin(exp(x)))", -800.0) == np.inf
    assert max(error("-sqrt(x^2)", 0.0), error("log(x)", -1.0), error("-exp(x)", 800.0)) < 1e-15


def test_a_limit_at_the_start_is_a_gap_and_a_zero_is_not():
    y = stats.genextreme.ppf(np.linspace(0.03, 0.97, 20), -0.1, 4, 0.2)
    text = "sum(-log(s) - (1 + 1/xi)*log(1 + xi*(y - m)/s) - (1 + xi*(y - m)/s)^(-1/xi))"
    variables = {"m": {"start": 3.8}, "s": {"start": 0.2}, "xi": {"start": 0, "support": [-0.9, 0.9]}}
    shape, place, scale = stats.genextreme.fit(y, -0.1, loc=4, scale=0.2)
    assert fit(text, data={"y": y}, variables=variables).mode == approx([place, scale, -shape], abs=1e-3)
    with pytest.raises(prmlfig.NoApproximation, match="zero at the start"):
        fit("log((x - 2)^2) - x^2/2", start=2)


def test_an_ex_gaussian_has_no_higher_place_that_rounding_made():
    rng = np.random.default_rng(1)
    x = rng.normal(0.4, 0.05, 30) + rng.exponential(0.15, 30)
    text = "sum(log(l) + l*(0.4 - x) + l^2*s^2/2 + log(normal_cdf(x, 0.4 + l*s^2, s))) + lognormal_lpdf(l, 0, 3)"
    run = fit(text, data={"x": x}, variables={"l": LOG, "s": LOG})
    assert run.fit.higher_place is None
    rate, sd = np.meshgrid(np.linspace(1, 25, 200), np.linspace(1e-3, 0.2, 200))
    logs = stats.exponnorm.logpdf(x[:, None, None], 1 / (rate * sd), 0.4, sd).sum(axis=0) + stats.lognorm.logpdf(
        rate, 3
    )
    assert run.check.log_z == approx(np.log(np.trapezoid(np.trapezoid(np.exp(logs), rate[0]), sd[:, 0])), abs=5e-3)


@pytest.mark.parametrize("predictor", ["a[g]", "a + b*(g == 1)"])
def test_an_underflow_is_no_boundary(predictor):
    data = {"y": [1, 1, 1, 2, 3, 1, 4], "g": [1, 1, 1, 2, 2, 2, 2]}
    with pytest.raises(prmlfig.NoApproximation, match="only levels off") as refusal:
        fit("sum(poisson_lpmf(y, rate) - log(1 - exp(-rate)))", define={"rate": f"exp({predictor})"}, data=data)
    assert refusal.value.status == "no_maximum"


@pytest.mark.parametrize(("text", "words"), [("-abs(x - 3e-9)/1e-10", "x ≈ 3e-09"), ("-abs(x)", r"x ≈ 0\)")])
def test_a_tiny_value_is_worded_as_zero_only_if_f_cannot_tell(text, words):
    with pytest.raises(prmlfig.NoApproximation, match=words):
        fit(text)
