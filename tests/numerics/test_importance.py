import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

from prmlfig.numerics.importance import (
    Sample,
    effective_size,
    has_mean,
    log_mean_exp,
    log_sum_exp,
    pareto_k,
    resample,
    sample_distance,
    tempered,
    trusted_k,
)

COUNT = 20_000
EVEN = (np.arange(COUNT) + 0.5) / COUNT  # a distribution's quantiles at these are draws with no chance in them
EQUAL = np.full(COUNT, 1 / COUNT)


def shifted(shift):
    """Draws from N(0, 1), weighted for f = 3 N(shift, 1)."""
    x = stats.norm.ppf(EVEN)
    log_f = np.log(3) + stats.norm.logpdf(x, shift)
    return Sample(x[:, None], log_f, log_f - stats.norm.logpdf(x))


def test_weighted_draws_have_the_integral_and_the_moments_of_f():
    sample = shifted(0.6)
    mean, covariance = sample.moments(sample.weights)
    assert (sample.log_z, sample.weights.sum()) == approx((np.log(3), 1), abs=1e-3)
    assert (mean[0], covariance[0, 0]) == approx((0.6, 1), abs=2e-3)
    assert sample.effective == approx(COUNT * np.exp(-(0.6**2)), rel=2e-3)


@pytest.mark.parametrize("k", [0.2, 0.5, 0.7, 1.2])
def test_pareto_k_is_the_shape_of_the_weights_tail(k):
    weights = stats.genpareto(k).ppf(EVEN)
    assert pareto_k(weights / weights.sum()) == approx(k, abs=0.04)


@pytest.mark.parametrize("shift", [0.1, 0.5, 3])
def test_the_lower_bound_on_z_holds_whatever_the_draws(shift):
    draws = np.random.default_rng(0).standard_normal((40, 2000))
    bounds = [Sample(x[:, None], x, shift * x - shift**2 / 2).log_z_at_least for x in draws]  # Z = 1
    assert -(shift**2) / 2 - 0.1 < min(bounds) and max(bounds) < 0


@pytest.mark.parametrize(("df", "power", "exists"), [(8, 1, True), (8, 2, True), (1, 1, False), (2, 2, False)])
def test_a_moment_is_believed_only_if_it_exists(df, power, exists):
    assert has_mean(EQUAL, stats.t(df).ppf(EVEN) ** power) == exists


def test_resampling_gives_each_point_its_share():
    assert np.bincount(resample(np.array([5.0, 0, 3, 2]), 100, np.random.default_rng(0))).tolist() == [50, 0, 30, 20]


def test_tempering_leaves_as_many_effective_points_as_were_asked_for():
    logs = shifted(2).log_weights
    assert effective_size(tempered(logs, COUNT / 2)) == approx(COUNT / 2, rel=0.02)
    assert tempered(logs, 10) == approx(np.exp(logs - logs.max()))


def test_sums_of_exponentials_do_not_overflow():
    logs = np.array([[1000, -1000], [1001, -np.inf], [-np.inf, -1002]])
    assert log_sum_exp(logs) == approx(special.logsumexp(logs, axis=0), abs=1e-9)
    assert log_mean_exp(logs[:, 0]) == approx(special.logsumexp(logs[:, 0]) - np.log(3), abs=1e-9)


@pytest.mark.parametrize("shift", [0, 0.3, 2])
def test_the_distance_between_two_samples_is_that_of_their_distributions(shift):
    a, b = np.random.default_rng(0).standard_normal((2, COUNT))
    assert sample_distance(a, EQUAL, b + shift, EQUAL) == approx(2 * stats.norm.cdf(shift / 2) - 1, abs=0.015)


def test_the_trusted_k_falls_with_the_number_of_draws():
    assert [trusted_k(count) for count in (100, 1000, 10**6)] == pytest.approx([1 / 2, 2 / 3, 0.7])
