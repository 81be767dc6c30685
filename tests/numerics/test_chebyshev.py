import numpy as np
from pytest import approx

from prmlfig.numerics.chebyshev import interpolant

BOX = np.array([[0.0, -1], [2, 3]])


def test_an_interpolant_follows_a_smooth_function_and_declines_a_kink():
    def smooth(points):
        return np.sin(points[:, 0]) * np.exp(points[:, 1] / 2)

    points = np.random.default_rng(0).uniform(*BOX, (50, 2))
    assert interpolant(smooth, BOX, 1e-8)(points) == approx(smooth(points), abs=1e-8)
    assert interpolant(lambda points: np.abs(points[:, 1]), BOX, 1e-8) is None
