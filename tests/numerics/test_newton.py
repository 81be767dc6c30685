"""Newton's method, on densities whose peaks are known."""

import numpy as np
import pytest

from prmlfig.numerics.newton import Expansion, climb


def separate(height, slope, bend):
    """Each coordinate is a block."""

    @np.errstate(all="ignore")
    def expand(x):
        return Expansion(height(x), slope(x) / bend(x), abs(slope(x)) / np.sqrt(bend(x)), bend(x))

    return expand


POISSON = separate(lambda x: 3 * x - np.exp(x), lambda x: 3 - np.exp(x), np.exp)
GAMMA = separate(lambda x: 2 * np.log(x) - x, lambda x: 2 / x - 1, lambda x: 2 / x**2)
HYPERBOLA = separate(lambda x: -np.hypot(1, x), lambda x: -x / np.hypot(1, x), lambda x: np.hypot(1, x) ** -3)


def test_a_gaussian_takes_one_step():
    precision, mean, seen = np.array([[2, 1.5], [1.5, 3]]), np.array([4, -7]), []

    def expand(points):
        seen.append(gap := mean - points[0])
        return Expansion.single(-gap @ precision @ gap / 2, gap, precision @ gap, precision)

    assert expand(np.zeros((1, 2))).distances.item() == pytest.approx(np.sqrt(mean @ precision @ mean))
    seen.clear()
    peak = climb(expand, np.zeros((1, 2)), 1e-8, 20)
    assert peak.points[0] == pytest.approx(mean)
    assert peak.is_reached.all() and len(seen) == 2


@pytest.mark.parametrize("has_heights", [False, True])
@pytest.mark.parametrize(
    ("expand", "starts", "mode"),
    [
        (POISSON, [[-200, 1, 30], [-5, np.log(3), 0]], np.log(3)),
        (GAMMA, [[1e-6, 2, 1e6], [5, 0.1, 50]], 2),
        (HYPERBOLA, [[1.5, -40, 1e4], [0, 0.3, -2]], 0),
    ],
)
def test_steps_that_overshoot_or_leave_the_support_are_shortened(expand, starts, mode, has_heights):
    heights = (lambda x: expand(x).heights) if has_heights else None
    peak = climb(expand, np.array(starts, float), 1e-9, 100, np.arange(3), heights)
    assert peak.is_reached.all()
    assert peak.points == pytest.approx(np.full((2, 3), mode), abs=1e-8)
    assert np.array_equal(peak.expansion.curvature, expand(peak.points).curvature)


def test_a_block_that_is_undefined_or_too_far_is_not_reached_and_holds_up_no_other():
    peak = climb(GAMMA, np.array([[-1, 1e-30, 3]]), 1e-9, 10, np.arange(3))
    assert peak.is_reached.tolist() == [[False, False, True]]
    assert peak.points[0, 2] == pytest.approx(2)


def test_a_slope_without_a_peak_is_not_reached():
    assert not climb(separate(np.log, np.reciprocal, lambda x: x**-2), np.ones((1, 1)), 1e-9, 50).is_reached.any()


def test_rounding_in_the_slope_ends_the_search():
    rng, seen = np.random.default_rng(0), []
    noisy = separate(lambda x: -(x**2) / 2, lambda x: rng.normal(0, 1e-6) - x, np.ones_like)
    peak = climb(lambda x: seen.append(x) or noisy(x), np.ones((1, 1)), 1e-12, 100)
    assert peak.is_reached.all() and abs(peak.points.item()) < 1e-5
    assert len(seen) < 10
