import numpy as np
import pytest

from prmlfig.numerics import polynomial
from prmlfig.numerics.polynomial import Polynomial, by_importance

POINTS, ELSEWHERE = np.random.default_rng(0).normal(size=(2, 40, 3))
CUBIC = [*by_importance(np.array([0.1, 0.5, 0.2]), 0, 3)]


def cubic(z):
    a, b, c = z.T
    return 2 - b + a * c + a**2 * b - c**3 / 2, np.column_stack([c + 2 * a * b, a**2 - 1, a - 1.5 * c**2])


@pytest.mark.parametrize(("count", "has_gradients"), [(40, False), (10, True)])
def test_a_cubic_is_recovered_and_its_gradients_save_points(count, has_gradients):
    values, gradients = cubic(POINTS[:count])
    weights = np.linspace(1, 2, count)
    fitted = Polynomial.fit(POINTS[:count], values, gradients if has_gradients else None, CUBIC, weights)
    assert fitted(ELSEWHERE) == pytest.approx(cubic(ELSEWHERE)[0])
    assert fitted.gradient(ELSEWHERE) == pytest.approx(cubic(ELSEWHERE)[1])


def test_weights_multiply_the_residuals():
    x, weights = POINTS[:, :1], np.exp(POINTS[:, 1])
    fitted = Polynomial.fit(x, np.sin(x[:, 0]), None, [(0,) * degree for degree in range(4)], weights)
    assert fitted.coefficients == pytest.approx(np.polyfit(x[:, 0], np.sin(x[:, 0]), 3, w=weights)[::-1])


def test_monomials_come_once_each_and_the_largest_first():
    terms = [*by_importance(np.array([0.01, 0.5]), 2, 4)]
    assert len({tuple(sorted(term)) for term in terms}) == len(terms) == 3 + 4 + 5
    assert terms[3:9] == [(1, 1, 1), (1, 1, 0), (1, 0, 0), (1, 1, 1, 1), (1, 1, 1, 0), (1, 1, 0, 0)]


@pytest.mark.parametrize("count", [0, 1, 20])
def test_the_gradient_is_that_of_the_values(count):
    fitted = Polynomial.fit(POINTS, *cubic(POINTS), CUBIC[:count], np.ones(40))
    differences = [(fitted(ELSEWHERE + step) - fitted(ELSEWHERE - step)) / 2e-6 for step in 1e-6 * np.eye(3)]
    assert fitted.gradient(ELSEWHERE) == pytest.approx(np.transpose(differences), abs=1e-6)


def test_many_points_are_taken_in_blocks(monkeypatch):
    monkeypatch.setattr(polynomial, "BLOCK", 7)
    fitted = Polynomial.fit(POINTS, *cubic(POINTS), CUBIC, np.ones(40))
    assert fitted(ELSEWHERE) == pytest.approx(cubic(ELSEWHERE)[0])
