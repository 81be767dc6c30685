import numpy as np
import pytest

import prmlfig
from prmlfig.laplace.scores import Check


def fit(config=None, **settings):
    return prmlfig.laplace(config, figures="none", **settings)


@pytest.mark.parametrize(
    ("distance", "grade"), [(0.019, "excellent"), (0.021, "good"), (0.051, "fair"), (0.149, "fair"), (0.151, "poor")]
)
def test_grades(distance, grade):
    assert Check("quadrature", "support", total_variation=distance).grade == grade


def test_the_table_has_each_number_under_its_heading():
    rows = [row.split() for row in fit(density="x^5*exp(-x)").report().splitlines()]
    assert ["x", "5", "5.00", "2.24", "[0.62,", "9.38]", "6.00", "2.45", "[2.20,", "11.67]"] in [
        row[:10] for row in rows
    ]
    assert ["ln", "Z", "by", "Laplace", f"{5 * np.log(5) - 5 + np.log(10 * np.pi) / 2:.5f}"] in rows
    assert ["true", "ln", "Z", f"{np.log(120):.5f}"] in [row[:4] for row in rows]


def test_another_peak_is_compared_by_height_and_by_mass():
    run = fit(density="exp(-x^2/2) + 0.5*exp(-(x - 40)^2/18)")
    assert "at x ≈ 40, has 0.5 times this one's height and about 1.5 times its mass" in run.report()
