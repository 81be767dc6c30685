import numpy as np
import pytest
from helpers import blemishes, lines, words
from pytest import approx
from scipy import stats

import prmlfig

SMALL = {"size": [3, 3], "dpi": 60}


def recorded(run, figure, curve):
    return dict(run.draw(figure).curves)[curve]


def test_p_and_q_are_normalised_on_the_same_domain_and_the_figure_says_which():
    run = prmlfig.laplace(style={"dpi": 40})
    for name in "pq":
        x, y, z = recorded(run, "approximation", name)
        assert np.trapezoid(np.trapezoid(z, y), x) == approx(1, abs=1e-3)
    shown = words(run.figure("approximation"))
    assert "normalised on the window" in shown
    assert all(number in shown for number in ("1.57", "−3.14", "3.80", "4.75"))
    assert "−0.00" not in shown


def test_a_transform_is_drawn_on_the_original_scale():
    figure = prmlfig.laplace(density="x^4*exp(-x)", variables={"x": {"transform": "log"}}).figure("comparison")
    x, p = lines(figure, "p")[0].get_data()
    assert p == approx(stats.gamma(5).pdf(x), abs=1e-8)
    assert lines(figure, "q")[0].get_ydata() == approx(stats.lognorm(5**-0.5, scale=5).pdf(x), abs=1e-8)


def test_the_parabola_touches_the_energy():
    figure = prmlfig.laplace("prml-4.14").figure("animation")
    z, parabola = lines(figure, "parabola")[0].get_data()
    assert parabola == approx(lines(figure, "energy")[0].get_ydata().min() + 2.5435885342 * (z - 0.077479581) ** 2 / 2)


def test_comparison_has_true_marginals_and_contours_of_equal_mass():
    figure = prmlfig.laplace("banana").figure("comparison")
    for name, sd in (("p(x)", 1), ("q(y)", 0.5)):
        x, density = lines(figure, name)[0].get_data()
        assert density == approx(stats.norm(0, sd).pdf(x), abs=1e-5)
    for name, bend in (("p", 0.5), ("q", 0)):
        for line, share in zip(lines(figure, name), (0.5, 0.8, 0.95), strict=True):
            x, y = line.get_data()
            assert 1 - np.exp(-np.nanmedian(x**2 + 4 * (y - bend * x**2) ** 2) / 2) == approx(share, abs=0.003)


def test_pairs_has_true_marginals_even_at_a_bound():
    variables = {"a": {"support": [-1, 9]}, "b": {}, "c": {"transform": "log"}}
    figure = prmlfig.laplace(log_density="-a^2/2 - (b - 3)^2/8 + gamma_lpdf(c, 4, 1)", variables=variables).figure(
        "pairs"
    )
    for name, family in (("a", stats.truncnorm(-1, 9)), ("b", stats.norm(3, 2)), ("c", stats.gamma(4))):
        x, density = lines(figure, f"p({name})")[0].get_data()
        assert density == approx(family.pdf(x) * (x if name == "c" else 1), abs=0.035)


@pytest.mark.parametrize(
    "settings", [{"log_density": "x - y^2"}, {"density": "log(x)", "start": -1}, {"log_density": "-(a + b + c)^2"}]
)
def test_a_failure_has_a_search_figure_that_says_why(settings):
    with pytest.raises(prmlfig.NoApproximation) as error:
        prmlfig.laplace(**settings, style={"dpi": 50})
    figure = error.value.run.figure("search")
    assert str(error.value)[:25] in words(figure)
    assert blemishes(figure) == []


def test_pairs_does_not_smear_one_peak_into_another():
    density = "2*exp(-(a^2 + b^2 + c^2)/2) + exp(-((a - 30)^2 + (b + 30)^2 + c^2)/2)"
    run = prmlfig.laplace(density=density)
    figure = run.figure("pairs")
    x, p = lines(figure, "p(a)")[0].get_data()
    assert p == approx((2 * stats.norm.pdf(x) + stats.norm.pdf(x, 30)) / 3, abs=0.015)
    a, b = lines(figure, "p")[0].get_data()
    assert np.nanmax(np.fmin(np.hypot(a, b), np.hypot(a - 30, b + 30))) < 2.9


def test_a_thin_ridge_keeps_its_height_and_a_covariance_that_can_be_inverted():
    run = prmlfig.laplace(log_density="-(y - 0.7*x)^2/(2*0.002^2) - x^2/2", style=SMALL)
    figure = run.figure("approximation")
    x, y, p = recorded(run, "approximation", "p")
    assert p == approx(stats.norm.pdf(x) * stats.norm.pdf(y, 0.7 * x, 0.002), abs=0.01)
    crest = p.argmax(axis=1)[50:-50], np.arange(len(p))[50:-50]
    assert p.T[crest] == approx(stats.norm.pdf(x.T[crest]) * stats.norm.pdf(0, 0, 0.002), rel=0.01)
    assert "0.490004" in words(figure)
    assert blemishes(figure) == []


def test_a_far_peak_is_left_out_and_the_caption_says_how_much():
    run = prmlfig.laplace(density="3*exp(-(x^2 + y^2)/2) + exp(-((x - 1000)^2 + y^2)/2)")
    assert run.result["window"][0][1] < 10
    assert all("25% of $p$ lies outside" in words(run.figure(name)) for name in ("approximation", "pairs"))


def test_the_levels_of_a_variable_keep_one_scale_in_a_forest_however_narrow_their_intervals():
    means = 10.0 * np.arange(10)
    data = {"g": list("abcdefghij"), "y": means}
    run = prmlfig.laplace(log_density="sum(normal_lpdf(y, u[g], 0.1))", data=data, style={"dpi": 20})
    assert lines(run.figure("marginals"), "q median")[0].get_xdata() == pytest.approx(means, abs=1e-6)


@pytest.mark.parametrize("other", ["", " - y^2"])
def test_a_removable_gap_on_the_grid_leaves_no_notch(other):
    variables = {"x": {"support": [-3, 3], "range": [-3, 3]}}
    run = prmlfig.laplace(log_density=f"normal_lpdf(x, 1, 1) + log(sin(x)/x){other}", variables=variables, style=SMALL)
    for figure in ("comparison", "marginals", "likelihood", "function"):
        curves = [(x, z) for name, (x, *_, z) in run.draw(figure).curves if 0 in x and "minus" not in name]
        heights = [z[np.flatnonzero(x == 0)[0] + np.array([-1, 0, 1])] for x, z in curves]
        assert heights and all(at == approx((left + right) / 2, rel=0.02) for left, at, right in heights), figure


def test_an_exact_gaussians_difference_is_no_blank_panel():
    exact, skewed = (prmlfig.laplace(log_density=f"-x^2 + {term}", style=SMALL) for term in ("-y^2", "y - exp(y)"))
    assert "no visible difference" in words(exact.figure("comparison"))
    assert "no visible difference" not in words(skewed.figure("comparison"))
