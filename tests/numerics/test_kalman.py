"""Kalman's filter against dense algebra."""

import numpy as np
import pytest

from prmlfig.numerics.kalman import Chunks, Filter
from prmlfig.numerics.matern import Matern

SUMS = [
    [Matern(1, 2.0, 0.7)],
    [Matern(2, 2.0, 0.7)],
    [Matern(3, 2.0, 0.7)],
    [Matern(3, 50.0, 1e5), Matern(2, 1.0, 1e-7)],
    [Matern(1, 3.0, np.inf), Matern(3, 1.0, 2.0), Matern(2, 0.3, 0.1), Matern(1, 0.1, 0.5)],
]


def gram(terms, x, others):
    total = 0
    for size, variance, length in terms:
        t = abs(x[:, None] - others) * np.sqrt(2 * size - 1) / length
        total += variance * np.exp(-t) * (1 + t * (size > 1) + t**2 / 3 * (size > 2))
    return total


def rows(count):
    """Unsorted, with repeated inputs, some a hair apart, and a noise for each."""
    rng = np.random.default_rng(count)
    x = rng.uniform(0, 10, count)
    x[: count // 2] = rng.choice(x, count // 2) + rng.choice([0, 1e-14, 1e-9, 1e-5], count // 2)
    return x, np.sin(x) + 0.1 * rng.standard_normal(count), 10 ** rng.uniform(-4, 0, count)


@pytest.mark.parametrize("terms", SUMS)
@pytest.mark.parametrize("count", [1, 2, 31, 301])
def test_solves_and_gradients_are_those_of_the_whole_matrix(terms, count):
    x, y, noise = rows(count)
    matrix = gram(terms, x, x) + np.diag(noise)
    inverse, kalman = np.linalg.inv(matrix), Filter(terms, Chunks(x), noise)
    assert kalman.log_determinant == pytest.approx(np.linalg.slogdet(matrix)[1], abs=1e-7)
    assert kalman.solve(y) == pytest.approx(inverse @ y, rel=1e-6, abs=1e-6)
    assert kalman.whiten(y) @ kalman.whiten(x) == pytest.approx(y @ inverse @ x, rel=1e-6, abs=1e-6)
    assert kalman.inverse_diagonal == pytest.approx(inverse.diagonal(), rel=1e-7)
    weights, gradient = (np.outer(inverse @ y, inverse @ y) - inverse) / 2, kalman.gradient(y)
    assert gradient.by_noise == pytest.approx(weights.diagonal(), rel=1e-5, abs=1e-5)
    for term, by_variance, by_length in zip(terms, gradient.by_log_variances, gradient.by_log_lengths):
        assert by_variance == pytest.approx((weights * gram([term], x, x)).sum(), rel=1e-5, abs=1e-5)
        if term.length < np.inf:  # a complex step, since a difference would be lost in rounding
            slope = gram([term._replace(length=term.length * (1 + 1e-20j))], x, x).imag * 1e20
            assert by_length == pytest.approx((weights * slope).sum(), rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("terms", SUMS)
def test_the_sum_and_each_term_at_new_inputs(terms):
    x, y, noise = rows(200)
    new = np.array([-30, -0.1, x[0], x[0], x[7] + 1e-12, 5, 10.2, 1e6])
    matrix, kalman = gram(terms, x, x) + np.diag(noise), Filter(terms, Chunks(x), noise).including(new)
    for chosen in [np.ones(len(terms), dtype=bool), *np.eye(len(terms), dtype=bool)]:
        some = [term for term, is_chosen in zip(terms, chosen) if is_chosen]
        cross = gram(some, x, new)
        solved = np.linalg.solve(matrix, cross)
        variance = sum(term.variance for term in some) - (cross * solved).sum(axis=0)
        assert kalman.mean(np.append(y, 0 * new), chosen)[200:] == pytest.approx(y @ solved, abs=1e-7)
        assert kalman.variance(chosen)[200:] == pytest.approx(variance, rel=1e-6, abs=1e-10)


def test_draws_have_the_posterior_mean_and_covariance():
    (x, y, noise), new, terms = rows(30), np.array([-1, -0.8, 4, 4, 11]), SUMS[-1]
    cross = gram(terms, x, new)
    solved = np.linalg.solve(gram(terms, x, x) + np.diag(noise), cross)
    covariance = gram(terms, new, new) - cross.T @ solved
    kalman = Filter(terms, Chunks(x), noise).including(new)
    draws = np.array(list(kalman.draws(np.append(y, 0 * new), 500, np.random.default_rng(0))))[:, 30:]
    sd = np.sqrt(covariance.diagonal())
    assert (draws.mean(axis=0) - y @ solved) / sd == pytest.approx(0, abs=0.15)
    assert (np.cov(draws.T) - covariance) / np.outer(sd, sd) == pytest.approx(0, abs=0.2)


def test_many_rows_on_few_inputs_are_their_means_with_less_noise():
    rng, terms, x = np.random.default_rng(0), SUMS[2], np.linspace(0, 3, 50)
    y = np.sin(x) + 0.01 * rng.standard_normal((1000, 50))
    matrix = gram(terms, x, x) + 1e-7 * np.eye(50)
    kalman = Filter(terms, Chunks(np.tile(x, 1000)), 1e-4)
    expected = np.linalg.slogdet(1e7 * matrix)[1] + y.size * np.log(1e-4)
    assert kalman.log_determinant == pytest.approx(expected, abs=1e-5)
    mean = gram(terms, x, x) @ np.linalg.solve(matrix, y.mean(axis=0))
    assert kalman.mean(y.ravel(), np.array([True]))[:50] == pytest.approx(mean, abs=1e-8)


@pytest.mark.parametrize(("term", "noise"), [(SUMS[1][0], 0), (SUMS[1][0], 1e-30), (Matern(1, -1.0, 1.0), 5)])
def test_what_is_not_plainly_positive_definite_is_refused(term, noise):
    with pytest.raises(np.linalg.LinAlgError):
        Filter([term], Chunks(rows(100)[0]), noise)
