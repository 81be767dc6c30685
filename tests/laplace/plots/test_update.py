import numpy as np
import pytest
from helpers import lines
from pytest import approx
from scipy import integrate, stats

import prmlfig

SMALL = {"style": {"dpi": 20}}
Y = np.array([2.1, 3.3, 2.7])
ROWS = "sum(normal_lpdf(y, m, s))"


def surface(run, figure, name):
    x, y, values = dict(run.draw(figure).curves)[name]
    return *np.meshgrid(x, y, indexing="ij"), values


def test_a_beta_prior_is_updated_to_a_beta_whatever_the_transform():
    variables = {"t": {"transform": "logit", "truth": 0.7}}
    run = prmlfig.laplace(log_density="binomial_lpmf(7, 9, t) + beta_lpdf(t, 2, 4)", variables=variables, **SMALL)
    figure = run.figure("update")
    for name, shape in {"prior": (2, 4), "likelihood": (8, 3), "posterior": (9, 6)}.items():
        x, y = lines(figure, name)[0].get_data()
        assert y == approx(stats.beta(*shape).pdf(x), abs=1e-3)
    assert list(lines(figure, "true value")[0].get_xdata()) == [0.7]


def test_on_a_log_axis_the_prior_is_halved_and_takes_the_jacobian_but_the_likelihood_does_not():
    density = f"{ROWS} + normal_lpdf(m, 0, 2) + cauchy_lpdf(s, 0, 1)"
    settings = {"variables": {"s": {"transform": "log"}}, "view": "contour", "grid": 41}
    run = prmlfig.laplace(data={"y": Y}, log_density=density, **settings, **SMALL)
    m, s, prior = surface(run, "prior", "prior")
    assert prior == approx(stats.norm(0, 2).pdf(m) * stats.halfcauchy.pdf(s) * s)
    m, s, likelihood = surface(run, "likelihood", "likelihood")
    expected = stats.norm(m[..., None], s[..., None]).pdf(Y).prod(axis=-1)
    assert likelihood == approx(expected / expected.max())


def test_the_window_takes_in_a_prior_and_a_likelihood_that_disagree():
    run = prmlfig.laplace(log_density="normal_lpdf(6, m, 1) + normal_lpdf(m, 0, 1)", **SMALL)
    low, high = run.figure("update").axes[0].get_xlim()
    assert low < -2 and high > 8


def test_a_ridge_in_the_likelihood_does_not_widen_the_window():
    density = "normal_lpdf(1, b, 1) + normal_lpdf(b, 0, 1) + normal_lpdf(a, 0, 1)"
    a, _, _ = surface(
        prmlfig.laplace(log_density=density, view="contour", grid=11, **SMALL), "likelihood", "likelihood"
    )
    assert 3 < a.max() < 4


def test_a_prior_that_has_parents_is_averaged_over_them_and_a_missing_one_is_named():
    density = "sum(normal_lpdf(y, u[g] + c, 1) + normal_lpdf(u[g], m, 1)) + normal_lpdf(m, 1, 2)"
    figure = prmlfig.laplace(data={"y": Y, "g": [*"ABC"]}, log_density=density, **SMALL).figure("update")
    x, y = lines(figure, "prior(u[B])")[0].get_data()
    assert y == approx(stats.norm(1, 5**0.5).pdf(x), abs=1e-3)
    assert [ax.get_xlabel() for ax in figure.axes if ax.get_title() == "no proper prior"] == ["$c$"]
    x, y = lines(figure, "posterior(m)")[0].get_data()  # c takes up all that the data say of m
    assert integrate.trapezoid(abs(y - stats.norm(1, 2).pdf(x)), x) < 0.05


@pytest.mark.parametrize(
    ("figure", "density", "more", "words"),
    [
        ("prior", f"{ROWS} + normal_lpdf(m, 0, 1)", {}, "s has no prior"),
        ("update", ROWS, {}, "m, s have no prior"),
        ("likelihood", "normal_lpdf(m, 0, 1)", {"data": None}, "every term is a prior"),
        ("likelihood", "sum(normal_lpdf(y, u[row], 1)) + sum(normal_lpdf(u, m, 1))", {"latent": "u"}, "latent"),
        ("factorized", ROWS, {}, "approximations"),
    ],
)
def test_what_a_figure_lacks_is_named(figure, density, more, words):
    with pytest.raises(prmlfig.InputError, match=words):
        prmlfig.laplace(**{"data": {"y": Y}} | more, log_density=density, figures=[figure])


def test_a_last_row_has_no_likelihood_unless_the_rows_add_up():
    vary = {"key": "rows", "values": [2, 3], "figure": "likelihood"}
    with pytest.raises(prmlfig.InputError, match="sum over the rows"):
        prmlfig.laplace(data={"y": Y}, log_density="-log(1 + sum((y - m)^2))", vary=vary)


def test_figure_3_7_has_the_last_rows_likelihood_beside_the_posterior_and_six_lines():
    x, t = np.array([0.9, -0.6]), np.array([0.1, -0.7])
    page = prmlfig.laplace("prml-3.7", data={"x": x, "t": t}, vary={"values": [0, 2]}, grid=21, **SMALL).draw("series")
    w0, w1, likelihood = dict(page.curves)["value 2 likelihood"]
    expected = stats.norm(w0[:, None] + w1 * x[1], 0.2).pdf(t[1])
    assert likelihood == approx(expected / expected.max())
    assert len(page.figure.axes) == 2 * 3
    assert [line.get_xydata().tolist() for line in lines(page.figure, "true value")] == [[[-0.3, 0.5]]] * 3
    assert sum(" draw " in (line.get_gid() or "") for line in page.figure.axes[-1].lines) == 6


def test_figure_10_2_has_the_conditional_variance_beside_the_marginal_one():
    for ax, variance in zip(prmlfig.laplace("prml-10.2", **SMALL).figure("factorized").axes, [0.19, 1], strict=True):
        radii = [np.nanmean(np.hypot(*line.get_data())) for line in ax.lines if line.get_gid() == "q"]
        assert sorted(radii) == approx(np.sqrt(variance * stats.chi2(2).ppf([0.5, 0.8, 0.95])), rel=0.01)
