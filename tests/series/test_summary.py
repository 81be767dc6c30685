import numpy as np
import pytest
from helpers import lines, numbers_in, points, table_rows
from scipy import stats

import prmlfig

SMALL = {"dpi": 20}


def words_of(figure):
    return " ".join(text.get_text() for text in figure.texts).replace("\n", " ")


def test_a_changing_prior_shows_each_estimate_and_its_interval_and_no_score():
    widths = np.array([0.5, 1, 3])
    vary = {"key": "constants.s", "values": widths, "figure": "none"}
    run = prmlfig.laplace(log_density="normal_lpdf(2, m, 1) + normal_lpdf(m, 0, s)", vary=vary, style=SMALL)
    shrinkage = widths**2 / (1 + widths**2)
    expected = stats.norm(2 * shrinkage, shrinkage**0.5).ppf([[0.5], [0.025], [0.975]]).T
    figure = run.figure("series")
    assert len(figure.axes) == 1 and "The estimates as $s$ changes" in words_of(figure)
    assert points(lines(figure, "m estimate")[0]) == pytest.approx(np.column_stack([widths, expected[:, 0]]), abs=2e-3)
    assert lines(figure, "m 95%")[0].get_ydata().reshape(3, 3)[:, :2] == pytest.approx(expected[:, 1:], abs=2e-3)
    printed = [numbers_in(*row[1:]) for row in table_rows(run.report())[1:4]]
    assert printed == pytest.approx(expected, abs=0.006)


def test_evidence_is_not_drawn_against_rows():
    figure = prmlfig.kernel("prml-3.8", vary={"values": [2, 4]}, style=SMALL).figure("series")
    assert [ax.get_title() for ax in figure.axes] == ["$N$ = 2", "$N$ = 4"]
    assert "The prediction as rows are added" in words_of(figure)


def test_the_books_evidence_is_one_curve_from_degree_0_that_peaks_at_3():
    run = prmlfig.kernel("prml-3.14", style=SMALL)
    x, t = (np.array(run.computed.config.data[name], dtype=float) for name in "xt")
    designs = [np.vander(x, degree + 1) for degree in range(10)]
    expected = [stats.multivariate_normal(cov=phi @ phi.T / 0.005 + 0.09 * np.eye(10)).logpdf(t) for phi in designs]
    figure = run.figure("series")
    assert len(figure.axes) == 1 and "greatest for $n$ = 3" in words_of(figure)
    assert points(lines(figure, "score")[0]) == pytest.approx(np.column_stack([range(10), expected]))


def test_a_basis_with_no_function_is_refused():
    with pytest.raises(prmlfig.InputError, match="constant: true"):
        prmlfig.kernel(basis={"type": "polynomial", "n": 0})


def test_small_surfaces_are_drawn_flat():
    vary = {"key": "constants.s", "values": [1, 2, 3], "figure": "density"}
    figure = prmlfig.laplace(log_density="-s*x^2 - y^2", vary=vary, style=SMALL).figure("series")
    assert [(ax.get_xlabel(), ax.get_ylabel(), ax.axison) for ax in figure.axes[:3]] == [("$x$", "$y$", True)] * 3
