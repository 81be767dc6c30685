import numpy as np
from pytest import approx

from prmlfig.numerics.regions import clip_polyline

BOX = np.array([[0.0, -1], [2, 3]])


def test_a_line_is_cut_where_it_leaves_a_box():
    points, vertices = clip_polyline(np.array([[1.0, 0], [5, 2], [5, 1], [-1, 1]]), BOX)
    assert points[np.isfinite(points[:, 0])] == approx(np.array([[1, 0], [1, 0], [2, 0.5], [2, 1], [0, 1]]))
    assert np.isfinite(points[vertices, 0]).tolist() == [True, False, False, False]
