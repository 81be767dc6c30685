import numpy as np
import pytest
from pytest import approx

from prmlfig.numerics.removable import with_limits


@pytest.mark.parametrize(
    ("function", "limit"),
    [
        (lambda x: np.sin(x) / x, 1),
        (lambda x: np.abs(x) / x, np.nan),
        (lambda x: np.abs(x) / x**2, np.nan),
        (lambda x: np.sqrt(x) * x / x, np.nan),
    ],
    ids=["gap", "jump", "pole", "edge"],
)
@np.errstate(all="ignore")
def test_only_a_gap_with_a_limit_is_filled(function, limit):
    values = with_limits(lambda points: function(points[:, 0]), np.array([[0.0], [1.0]]), np.array([1e-6]), 1e-4)
    assert values == approx([limit, function(1.0)], nan_ok=True)
