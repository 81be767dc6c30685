from functools import cache

import numpy as np
import pytest
from helpers import blemishes, lines, points, words
from pytest import approx
from scipy import stats

import prmlfig
from prmlfig.config.schema import LaplaceConfig
from prmlfig.laplace.model import build_model

GROUPS = {
    "g": ["b", "a", "b", "c", "a", "b"],
    "k": [10, 2, 2, 10, 1.5, 2],
    "x": [0, 1, 2, 3, 4, 5],
    "y": [1, 3, 2, 7, 6, 4],
}


def fit(formula, data=GROUPS, **settings):
    return prmlfig.laplace(log_density=formula, data=data, **{"figures": "none"} | settings)


@cache
def regression():
    predict = {"formula": "a + b*x + c*k", "x": "x", "y": "y", "noise": "0.5"}
    return fit("sum(normal_lpdf(y, a + b*x + c*k, 0.5))", predict=predict, figures=None, style={"dpi": 50})


def test_the_predictive_band_is_the_closed_form():
    run, design = regression(), np.column_stack([np.ones(6), GROUPS["x"], GROUPS["k"]])
    assert run.figures == ["pairs", "predictive"]
    page, x = run.draw("predictive"), np.array(run.result["predictive"]["x"])
    new = np.column_stack([np.ones(len(x)), x, np.full(len(x), np.mean(GROUPS["k"]))])
    mean = new @ np.linalg.lstsq(design, GROUPS["y"])[0]
    sd = 0.5 * np.sqrt(np.diag(new @ np.linalg.solve(design.T @ design, new.T)))
    curves, (band,) = dict(page.curves), page.figure.axes[0].collections
    for key in "pq":
        for part, z in (("low", -1.96), ("mean", 0), ("high", 1.96)):
            assert run.result["predictive"][key][part] == approx(mean + z * sd, abs=0.04)
        assert curves[f"{key} new point low"][1] == approx(mean - 1.96 * np.hypot(sd, 0.5), abs=0.06)
    at, edge = band.get_paths()[0].vertices.T
    assert np.abs(edge - np.interp(at, x, mean)) == approx(1.96 * np.interp(at, x, sd), abs=0.04)
    assert lines(page.figure, "p mean")[0].get_ydata() == approx(mean, abs=0.02)
    assert curves["at the mode"][1] == approx(mean)
    assert points(lines(page.figure, "data")[0]).T.tolist() == [GROUPS["x"], GROUPS["y"]]
    assert "Held at their means: $k$" in words(page.figure)


def test_an_index_gets_a_curve_for_each_level_through_its_own_points():
    run = fit("sum(normal_lpdf(y, a[g] + b*x, 1))", predict={"formula": "a[g] + b*x", "y": "y"})
    figure = run.figure("predictive")
    for level, intercept, dots in zip("bac", run.mode, lines(figure, "data")):
        (curve,) = lines(figure, f"p {level} mean")
        assert curve.get_ydata() == approx(intercept + run.mode[-1] * curve.get_xdata(), abs=0.02)
        assert (dots.get_color(), len(dots.get_xdata())) == (curve.get_color(), GROUPS["g"].count(level))


def test_a_map_of_two_inputs_moderates_the_probability_and_keeps_the_boundary():
    run = prmlfig.laplace("logistic")
    figure = run.figure("predictive")
    image = figure.axes[1].images[0].get_array()
    x1, x2 = np.meshgrid(*run.computed.model.predictor.axes)
    phi = np.stack([np.ones_like(x1), x1, x2], axis=-1)
    kappa = (1 + np.pi * ((phi @ run.covariance) * phi).sum(axis=-1) / 8) ** -0.5  # PRML 4.154
    assert np.asarray(image) == approx(1 / (1 + np.exp(-kappa * (phi @ run.mode))), abs=0.03)
    assert points(lines(figure, "q boundary")[0]) @ run.mode[1:] + run.mode[0] == approx(0, abs=0.02)
    assert len(lines(figure, "p boundary draw")) == 12


def test_marginals_draws_densities_and_intervals():
    figure = fit("gamma_lpdf(r, 5, 2)", None, define={"half": "r/2", "large": "r > 3"}).figure("marginals")
    for name, family, slack in (
        ("p(r)", stats.gamma(5, scale=0.5), 1e-5),
        ("q(r)", stats.norm(2, 1), 1e-5),
        ("p(half)", stats.gamma(5, scale=0.25), 0.03),
    ):
        x, density = points(lines(figure, name)[0]).T
        assert density == approx(family.pdf(x), abs=slack)
    assert points(lines(figure, "p 95%")[0])[:, 0] == approx(stats.gamma(5, scale=0.5).interval(0.95), abs=0.01)
    assert [bar.get_width() for bar in figure.axes[2].patches] == approx([0.285, 0.159], abs=0.01)


def test_many_marginals_are_a_forest_with_each_interval_beside_its_name():
    names = [f"lot $_{i}" for i in range(12)]
    run = fit("sum(normal_lpdf(y, a[g], 2))", {"g": names, "y": range(12)}, style={"dpi": 50})
    figure = run.figure("marginals")
    assert points(lines(figure, "q 50%")[0])[:, 0] == approx(np.add.outer(range(12), [-1.349, 1.349]).ravel(), abs=1e-3)
    assert points(lines(figure, "p median")[0]) == approx(np.column_stack([range(12)] * 2), abs=0.2)
    assert figure.axes[0].get_yticklabels()[5].get_text() == r"$a$[lot \$_5]"
    assert blemishes(figure) == []


def test_a_heading_typesets_the_whole_language_with_the_users_labels():
    formula = 'sum(normal_lpdf(y, a[g] + mean(x), 2)) - (a["a"] > 0)'
    run = fit(formula, where='g != "c"', variables={"a": {"label": r"$\kappa$"}}, style={"dpi": 40})
    assert r"\ln \mathcal{N}(y\,|\,{{\kappa}}_{g}+\overline{x}" in words(run.figure("function"))


def clinics(count, rows):
    rng = np.random.default_rng(0)
    groups, x = np.arange(rows) % count, rng.normal(size=rows)
    return {
        "log_density": "sum(normal_lpdf(y, u[g] + b*x, s)) + sum(normal_lpdf(u, mu, 2))",
        "data": {"g": groups, "x": x, "y": rng.normal(groups / 3 + 5 * x)},
        "predict": {"formula": "u[g] + b*x", "y": "y"},
        "style": {"dpi": 30},
    }


def test_many_points_in_many_groups_stay_small_and_under_the_curves():
    figure = prmlfig.laplace(**clinics(15, 900)).figure("predictive")
    dots, (curve, *_) = lines(figure, "data"), lines(figure, "p 0 mean")
    assert max(line.get_markersize() for line in dots) < 4
    assert max(line.get_zorder() for line in dots) < curve.get_zorder()
    assert "each of 15 levels" in words(figure)


def test_a_forest_gives_unlike_variables_their_own_scales_and_one_variables_levels_the_same():
    run = prmlfig.laplace(**clinics(30, 900))
    scalars, first, second = run.figure("marginals").axes
    low, high = run.result["marginals"]["b"]["p"]["quantiles"][::4]
    assert scalars.texts[0].get_text() == f"[{low:.2f}, {high:.2f}]"
    assert first.get_xlim() == second.get_xlim()


def test_a_title_counts_the_marginals_that_are_off_if_they_are_too_many_to_name():
    skewed = " + ".join(f"x{i} - exp(x{i})" for i in range(5))
    figure = prmlfig.laplace(log_density=f"{skewed} - y^2", style={"dpi": 20}).figure("marginals")
    assert "5 of 6 marginals are off" in words(figure)


def test_japanese_levels_are_measured_in_a_font_that_has_them(caplog):
    names = [f"{name}県" for name in "青岩宮秋山福茨栃群埼"]
    data = {"g": names * 2, "y": range(20)}
    figure = prmlfig.laplace(log_density="-sum((y - a[g])^2)", data=data, style="paper").figure("marginals")
    figure.canvas.draw()
    assert min(label.get_window_extent().x0 for label in figure.axes[0].get_yticklabels()) >= 0
    assert not caplog.records


def test_a_spike_of_an_approximation_does_not_flatten_p():
    run = prmlfig.laplace(log_density="-50*(x - y)^2 - (x + y)^2/8", approximations="factorized", style={"dpi": 20})
    ax = run.figure("pairs").axes[0]
    assert lines(ax.figure, "p(x)")[0].get_ydata().max() > 0.4 * ax.get_ylim()[1]


def test_an_approximation_somewhat_higher_than_p_is_drawn_whole():
    """With correlation 0.9, as in PRML Figure 10.2, the factorized q is 1/√0.19 = 2.3 times as high as p."""
    density = "-(x^2 - 1.8*x*y + y^2)/0.38"
    ax = prmlfig.laplace(log_density=density, approximations="factorized", style={"dpi": 20}).figure("pairs").axes[0]
    p, q = (lines(ax.figure, name)[0].get_ydata().max() for name in ("p(x)", "factorized(x)"))
    assert q / p == pytest.approx(0.19**-0.5, rel=0.02)
    assert q < ax.get_ylim()[1]


def test_a_variables_levels_are_all_subscripts_or_none_is():
    def labels(*levels):
        config = LaplaceConfig(log_density="-sum((y - a[g])^2)", data={"g": levels, "y": [1, 2]})
        return list(build_model(config).labels.values())

    assert labels("IBM", "GE") == [r"${a}_{\mathrm{IBM}}$", r"${a}_{\mathrm{GE}}$"]
    assert labels("IBM", "US Steel") == ["$a$[IBM]", "$a$[US Steel]"]


def gompertz():
    ages = np.log1p(0.1 / 3e-5 * np.random.default_rng(0).exponential(size=200)) / 0.1
    variables = {name: {"transform": "log"} for name in "ab"}
    return prmlfig.laplace(
        log_density="sum(log(a) + b*t - a/b*(exp(b*t) - 1))", data={"t": ages}, variables=variables, style={"dpi": 20}
    )


def test_the_search_is_drawn_from_where_the_mode_can_be_seen_on_the_true_energy():
    run = gompertz()
    lowest, grid = run.fit.mode.energy, run.computed.numbers.route.grid
    assert "steps further out" in words(run.figure("search"))
    assert (
        lowest - 0.5 < grid.energy.min()
        and grid.energy_span(15, run.computed.search.trace.energies[-5:])[1] < lowest + 1e4
    )
