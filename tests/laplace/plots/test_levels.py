from functools import cache

import numpy as np
import pytest
from helpers import blemishes, lines, points, words
from pytest import approx
from scipy import integrate, special, stats

import prmlfig
from prmlfig.errors import InputError
from prmlfig.laplace.latent import approximate

ROWS = {"g": ["a", "a", "b", "b", "c", "c"], "x": [0, 1, 0, 1, 0, 1], "y": [3.0, 4.4, -1.0, 0.2, 1.1, 1.9]}
MEANS = np.array([3.2, -0.9, 1.0])  # of y − x
GAUSSIAN = "sum(normal_lpdf(y, x + u[g], 1)) + sum(normal_lpdf(u, m, 2))"
COUNTS = np.tile([0, 0, 1, 2], 50)


def fit(formula, data, **settings):
    return prmlfig.laplace(log_density=formula, data=data, latent=["u"], style={"dpi": 50}, **settings)


@cache
def gaussian():
    return fit(GAUSSIAN, ROWS, predict={"formula": "x + u[g]", "y": "y"})


def binary():
    return fit("sum(binomial_logit_lpmf(k, 2, a + u[row])) + sum(normal_lpdf(u, 0, 2))", {"k": COUNTS.tolist()})


cached_binary = cache(binary)


def integral(k, a):
    u = np.linspace(-16, 16, 401)
    return integrate.trapezoid(stats.binom.pmf(k, 2, special.expit(np.add.outer(a, u))) * stats.norm.pdf(u, 0, 2), u)


def test_levels_stand_in_order_and_include_the_uncertainty_of_the_rest():
    run, shrinkage = gaussian(), 2 / 2.25
    assert run.figures == ["marginals", "levels", "predictive"]
    figure = run.draw("levels").figure
    mean = np.sort(shrinkage * MEANS + (1 - shrinkage) * MEANS.mean())
    sd = np.sqrt(1 / 2.25 + (1 - shrinkage) ** 2 * 4.5 / 3)
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["b", "c", "a"]
    ends = points(lines(figure, "u 95%")[0])[:, 0].reshape(3, 2)
    assert ends == approx(np.add.outer(mean, [-1.96 * sd, 1.96 * sd]), abs=0.06)
    x, height = lines(figure, "u population")[0].get_data()
    assert height / height.max() == approx(np.exp(-((x - MEANS.mean()) ** 2) / 8), abs=1e-3)
    assert not blemishes(figure)


def test_marginals_leave_out_levels_and_a_nested_posterior_that_is_p():
    figure = gaussian().draw("marginals").figure
    assert len(figure.axes) == 1 and not lines(figure, "nested(m)")
    assert "Inner step: exact" in words(figure)
    assert "The inner step is exact" in words(gaussian().draw("conditionals").figure)


def test_the_typical_curve_follows_the_priors_median_over_each_levels_own():
    found, figure = gaussian().result["predictive"], gaussian().draw("predictive").figure
    x = np.array(found["x"])
    assert found["q"]["high"] == approx(x + MEANS.mean() + 1.96 * np.sqrt(1.5), abs=0.1)
    assert lines(figure, "level a")[0].get_ydata() == approx(x + (2 * MEANS[0] + MEANS.mean() / 4) / 2.25, abs=1e-5)


def test_against_its_index_each_level_is_itself():
    found = fit(GAUSSIAN, ROWS, predict={"formula": "u[g]"}).result["predictive"]
    assert found["x"] == ["a", "b", "c"]
    assert found["p"]["mean"] == approx((2 * MEANS + MEANS.mean() / 4) / 2.25, abs=0.04)


def test_p_is_the_true_marginal_and_the_nested_posterior_is_apart():
    run = cached_binary()
    for name, gid in (("density", "density"), ("marginals", "p(a)")):
        figure = run.draw(name).figure
        a, drawn = lines(figure, gid)[0].get_data()
        true = np.exp(sum(np.count_nonzero(k == COUNTS) * np.log(integral(k, a)) for k in range(3)))
        assert drawn == approx(true / integrate.trapezoid(true, a), abs=0.02 * drawn.max())
    assert abs(lines(figure, "nested(a)")[0].get_ydata() - drawn).max() > 0.03 * drawn.max()


def test_conditionals_are_true_and_their_gaps_add_up():
    run = cached_binary()
    figure, (a,) = run.draw("conditionals").figure, run.result["mode"]
    curve = figure.axes[0].lines[0]
    (u, drawn), k = curve.get_data(), COUNTS[int(curve.get_gid().removeprefix("true(u[").removesuffix("])")) - 1]
    true = stats.binom.pmf(k, 2, special.expit(a + u)) * stats.norm.pdf(u, 0, 2) / integral(k, a)
    assert drawn == approx(true, abs=1e-3)
    assert lines(figure, "sum of gaps")[0].get_ydata()[-1] == approx(run.result["check"]["latent_gap"], abs=0.01)


def test_many_levels_become_a_band():
    figure, modes = cached_binary().draw("levels").figure, cached_binary().result["latent"]["u"]["mode"]
    medians = lines(figure, "u median")[0].get_xdata()
    assert medians[[0, -1]] == approx([min(modes), max(modes)], abs=0.1)
    assert {"u 50%", "u 95%"} <= {band.get_gid() for band in figure.axes[0].collections}


def test_what_stands_in_for_a_withheld_p_is_not_called_p(monkeypatch):
    monkeypatch.setattr(approximate, "MOST_GAP_ERROR", -1)
    run = binary()
    for name in ("marginals", "comparison"):
        shown = words(run.draw(name).figure)
        assert "nested posterior" in shown and "not measured" in shown and "| $p$ |" not in f"| {shown} |"


def test_levels_need_latent_variables():
    with pytest.raises(InputError, match="levels needs `latent`"):
        prmlfig.laplace(log_density="-x^2", figures=["levels"])


def test_a_joint_fit_beside_a_nested_one_shows_the_same_marginals():
    run = prmlfig.laplace(log_density=GAUSSIAN, data=ROWS, vary={"key": "latent", "values": [[], ["u"]]})
    figure = run.draw("series").figure
    assert len(lines(figure, "q(m)")) == 2 and not lines(figure, "q(u[a])")
