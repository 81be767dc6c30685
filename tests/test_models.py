"""The language of models, and answers in the user's units."""

from functools import cache

import numpy as np
import pytest
from helpers import blemishes, lines, points, words
from pytest import approx
from scipy import stats

import prmlfig
from prmlfig.config.schema import LaplaceConfig
from prmlfig.errors import InputError
from prmlfig.laplace.model import build_model

GROUPS = {
    "g": ["b", "a", "b", "c", "a", "b"],
    "k": [10, 2, 2, 10, 1.5, 2],
    "x": [0, 1, 2, 3, 4, 5],
    "y": [1, 3, 2, 7, 6, 4],
}
LEVELS = [0.025, 0.25, 0.5, 0.75, 0.975]


def fit(formula, data=GROUPS, **settings):
    return prmlfig.laplace(log_density=formula, data=data, **{"figures": "none"} | settings)


def test_indices_are_least_squares_with_dummy_columns():
    run = fit("sum(normal_lpdf(y, a[g] + s[k]*x, 1)) + sum(normal_lpdf(s, 0, 1))")
    assert run.variables == ["a[b]", "a[a]", "a[c]", "s[1.5]", "s[2]", "s[10]"]
    g, k, x, y = map(np.array, GROUPS.values())
    design = np.hstack([g[:, None] == ["b", "a", "c"], (k[:, None] == [1.5, 2, 10]) * x[:, None]])
    precision = design.T @ design + np.diag([0, 0, 0, 1, 1, 1])
    assert (run.precision, run.mode) == (approx(precision), approx(np.linalg.solve(precision, design.T @ y)))


@pytest.mark.parametrize("seed", range(3))
def test_derivatives_through_indices_match_the_model_written_out(seed):
    template = "log(sum(exp({a}*x/9 - {s})))  - sum(({a}*{s} - y + m)^2)"
    written = {
        "a": "(" + " + ".join(f'a{i}*(g == "{level}")' for i, level in enumerate("bac")) + ")",
        "s": "(" + " + ".join(f"s{i}*(k == {level})" for i, level in enumerate([1.5, 2, 10])) + ")",
    }
    log = {"transform": "log"}
    indexed, plain = (
        build_model(
            LaplaceConfig(log_density=template.format(**parts), data=GROUPS, variables=variables)
        ).target.function
        for parts, variables in (({"a": "a[g]", "s": "s[k]"}, {"s": log}), (written, {f"s{i}": log for i in range(3)}))
    )
    rng = np.random.default_rng(seed)
    at, axes = rng.normal(size=(2, 7)), rng.normal(size=(7, 7))
    assert indexed.value_and_grad(at)[1] == approx(plain.value_and_grad(at)[1])
    assert indexed.hessian(at[0]) == approx(plain.hessian(at[0]))
    assert indexed.hessian(at[0], axes) == approx(axes.T @ plain.hessian(at[0]) @ axes)


def test_an_index_costs_rows_plus_levels():
    def cost(levels):
        data = {"g": np.arange(20_000) % levels, "y": np.arange(20_000)}
        return build_model(LaplaceConfig(log_density="sum(cauchy_lpdf(y, a[g], 1))", data=data)).target.cost

    assert cost(100) < cost(2) + 200


def test_one_variable_indexed_by_two_columns_and_one_for_each_row():
    data = {"home": ["A", "B"], "away": ["C", "A"], "lead": [2, 1]}
    run = fit('sum(normal_lpdf(lead, t[home] - t[away], 1)) + normal_lpdf(t["C"], 0, 1) - sum((e[row] - lead)^2)', data)
    assert dict(zip(run.variables, run.mode)) == approx(
        {"e[1]": 2, "e[2]": 1, "t[A]": 2, "t[B]": 3, "t[C]": 0}, abs=1e-9
    )


def test_mean_and_sd_are_of_the_rows_in_use():
    run = fit("-(m - mean(2*y))^2 - (s - sd(y))^2 - (mean - 1)^2", where="x > 1")
    assert run.mode == approx([9.5, 1, np.std([2, 7, 6, 4], ddof=1)])


def test_a_level_may_override_its_variables_settings_and_both_are_stored(tmp_path):
    variables = {"a": {"transform": "log", "label": r"$\rho$"}, "a[c]": {"start": 9}}
    run = fit("sum(poisson_lpmf(y, a[g]))", variables=variables)
    assert (np.exp(run.mode), run.trace[0, 2]) == (approx([8 / 3, 5, 8]), np.log(9))
    assert run.model.labels["a[c]"] == r"${\rho}_{\mathrm{c}}$"
    assert prmlfig.laplace(run.save(tmp_path)[-1]).result == run.result


@pytest.mark.parametrize(
    ("formula", "settings", "message"),
    [
        (
            "sum(binomial_lpmf(k, 20, p))",
            {},
            "row 5, column 'k': binomial_lpmf.* needs k to be a whole number.*got 1.5",
        ),
        ("sum(binomial_logit_lpmf(y, 6, p))", {}, "row 4, column 'y'.* needs k <= n; got 7 and 6"),
        ("sum(lognormal_lpdf(x, m, 1))", {}, "row 1, column 'x'.*positive"),
        ("sum(bernoulli_lpmf(y, p))", {}, "row 2, column 'y'.*0 or 1"),
        ("sum(normal_lpdf(y, m, -2))", {}, "sigma to be positive"),
        ("sum(normal_lpdf(y, m, 1) + normal_lpdf(m, 0, 2))", {}, "is a prior"),
        ("sum(normal_lpdf(y, a[g], 1) + normal_lpdf(a[g], 0, 2))", {}, "is a prior"),
        ("sum(normal_lpdf(y, a[g], 1) + normal_lpdf(a, 0, 2))", {}, "is a prior"),
        ("sum(normal_lpdf(y, a[g], 1)) - a^2", {}, "needs an index"),
        ('sum(normal_lpdf(y, a[g], 1)) - a["z"]^2', {}, "no level 'z'; its levels are: b, a, c"),
        ("sum(normal_lpdf(y, a[group], 1))", {}, "'group' is none"),
        ("-a[g]^2", {}, "inside sum"),
        ("sum(normal_lpdf(y, m*g, 1))", {}, "row 1, column 'g': 'b' is not a number. Use text as an index"),
        ("sum(normal_lpdf(y, mean(m), 1))", {}, "takes columns"),
        ("sum(normal_lpdf(y, u, 1))", {"define": {"u": "v + m", "v": "2*u"}}, "itself: u → v → u"),
        ("sum(normal_lpdf(y, m, 1))", {"define": {"d": "2*n"}}, "define.d: 'n' is not a variable"),
        ("sum(y*d0)", {"define": {f"d{i}": f"d{i + 1} + d{i + 1}*d{i + 1}" for i in range(18)}}, "limit"),
        ("sum(normal_lpdf(y, m, 1))", {"predict": {"formula": "m*z", "x": "x"}}, "predict.formula: 'z' is not"),
        ("sum(normal_lpdf(y, m, 1))", {"figures": "predictive"}, "needs `predict`"),
    ],
)
def test_a_model_that_cannot_be_meant_is_refused(formula, settings, message):
    with pytest.raises(InputError, match=message):
        fit(formula, **settings)


def test_truncation_and_zero_inflation_are_not_misplaced_priors():
    assert fit("sum(normal_lpdf(y, m, 1) - normal_lccdf(0, m, 1))").status == "ok"
    assert (
        fit("sum(log(0.3*(x == 0) + 0.7*exp(poisson_lpmf(x, r))) - log(1 - 0*exp(poisson_lpmf(0, r))))").status == "ok"
    )


@pytest.mark.parametrize("others", ["", " - u^2", " - u^2 - v^2"])
def test_marginals_are_on_the_original_scale(others):
    define = {"square": "r^2", "large": "r > 3", "ratio": "1/log(r)"}
    run = fit(f"gamma_lpdf(r, 5, 2){others}", None, variables={"r": {"transform": "log"}}, define=define)
    found, slack = run.result["marginals"], 0.03 if "v" in others else 0.003
    for key, family in (("p", stats.gamma(5, scale=0.5)), ("q", stats.lognorm(5**-0.5, scale=2.5))):
        assert [found["r"][key]["mean"], found["r"][key]["sd"]] == approx([family.mean(), family.std()], rel=slack)
        assert found["r"][key]["quantiles"] == approx(family.ppf(LEVELS), rel=slack)
        assert found["square"][key]["quantiles"] == approx(family.ppf(LEVELS) ** 2, rel=0.05)
        assert found["large"][key]["mean"] == approx(family.sf(3), abs=0.01)
        assert found["ratio"][key]["mean"] is None
        assert stats.kstest(run.draws(3000, of=key)["r"], family.cdf).statistic < 0.03
    assert found["square"]["total_variation"] == approx(found["r"]["total_variation"], abs=0.015)
    assert run.result["log_f_mode"] + run.result["log_occam_factor"] == approx(run.log_z_laplace)


def test_a_definition_with_an_index_is_reported_for_each_level():
    run = fit(
        "sum(normal_lpdf(y, t, 1))", define={"t": "2*a[g]", "gap": 't["a"] - t["b"]', "line": "t*x", "e": "exp(a)"}
    )
    assert list(run.result["marginals"])[3:] == ["t[b]", "t[a]", "t[c]", "gap", "e[b]", "e[a]", "e[c]"]
    assert run.result["marginals"]["gap"]["p"]["mean"] == approx(4.5 - 7 / 3, abs=0.03)


def test_the_table_has_the_digits_that_the_sd_calls_for():
    row = fit("normal_lpdf(t, 2458849.12345, 2e-5)", None).report().splitlines()[3].split()
    assert row[:6] == ["t", "2458849.12345", "2458849.1234500", "0.0000200", "[2458849.1234108,", "2458849.1234892]"]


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
    for key, ax in zip("pq", page.figure.axes):
        assert run.result["predictive"][key]["high"] == approx(mean + 1.96 * sd, abs=0.04)
        assert lines(page.figure, f"{key} mean")[0].get_ydata() == approx(mean, abs=0.02)
        assert lines(page.figure, f"{key} new point low")[0].get_ydata() == approx(
            mean - 1.96 * np.hypot(sd, 0.5), abs=0.06
        )
        for band, width in zip(ax.collections, (0.674, 1.96), strict=True):
            at, edge = band.get_paths()[0].vertices.T
            assert np.abs(edge - np.interp(at, x, mean)) == approx(width * np.interp(at, x, sd), abs=0.04)
    assert lines(page.figure, "at the mode")[0].get_ydata() == approx(mean)
    assert points(lines(page.figure, "data")[0]).T.tolist() == [GROUPS["x"], GROUPS["y"]]
    assert "Held at their means: $k$" in words(page.figure)


def test_an_index_gets_a_curve_for_each_level_through_its_own_points():
    run = fit("sum(normal_lpdf(y, a[g] + b*x, 1))", predict={"formula": "a[g] + b*x", "y": "y"})
    figure = run.figure("predictive")
    for level, intercept, dots in zip("bac", run.mode, lines(figure, "data")):
        (curve,) = lines(figure, f"q {level} mean")
        assert curve.get_ydata() == approx(intercept + run.mode[-1] * curve.get_xdata(), abs=1e-6)
        assert (dots.get_color(), len(dots.get_xdata())) == (curve.get_color(), GROUPS["g"].count(level))


def test_a_map_of_two_inputs_moderates_the_probability_and_keeps_the_boundary():
    run = prmlfig.laplace("logistic")
    figure = run.figure("predictive")
    image = figure.axes[1].images[0].get_array()
    x1, x2 = np.meshgrid(*run.model.predictor.axes)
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


def test_two_spellings_of_a_level_are_refused_but_short_codes_are_not():
    with pytest.raises(InputError, match=r"row 3, column 'g': 'Clay' and 'clay'"):
        fit("-sum((y - a[g])^2)", {"g": ["clay", "sand", "Clay"], "y": [1, 2, 3]})
    assert len(fit("-sum((y - a[g])^2)", {"g": ["AA", "Aa", "aa"], "y": [1, 2, 3]}).variables) == 3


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


def test_a_sampled_interval_stops_at_its_error_and_that_covers_the_truth():
    run = prmlfig.laplace(log_density=" + ".join(f"gamma_lpdf(x{i}, 2, 0.01)" for i in range(3)), figures="none")
    found = run.result["marginals"]["x0"]["p"]
    truth = stats.gamma(2, scale=100).ppf([0.025, 0.975])
    ends, errors = np.array(found["quantiles"][::4]), np.array(found["sampling_error"])
    assert 0.1 < errors[0] < 3 < errors[1] < 30
    assert (np.abs(ends - truth) < 1.5 * errors).all()
    assert f"[{ends[0]:.0f}, {round(ends[1], -int(np.log10(errors[1]))):.0f}]" in run.report()


def test_the_near_end_of_a_skewed_interval_does_not_print_as_zero():
    run = prmlfig.laplace(log_density="lognormal_lpdf(x, 5, 2.5)", variables={"x": {"transform": "log"}})
    assert "[1.1, 19900]" in run.report()


def doses():
    rng = np.random.default_rng(0)
    dose = np.repeat(np.geomspace(1e-10, 1e-4, 13), 4)
    curve = "bottom + (top - bottom)/(1 + (dose/middle)^h)"
    return {
        "log_density": f"sum(normal_lpdf(y, {curve}, s))",
        "data": {"dose": dose, "y": rng.normal(5 + 95 / (1 + (dose / 3e-8) ** 1.2), 3)},
        "variables": {name: {"transform": "log"} for name in ("middle", "h", "s")},
        "predict": {"formula": curve, "y": "y"},
        "style": {"dpi": 20},
    }


def test_flat_priors_on_logarithms_do_not_cost_a_curve_its_peak():
    """With the Jacobian, f grows for ever where the likelihood levels off."""
    run = prmlfig.laplace(**doses())
    found = dict(zip(run.variables, run.target.to_x(run.mode)))
    assert [found[name] for name in ("middle", "h", "top")] == approx([3e-8, 1.2, 100], rel=0.1)
    assert run.check.domain == "window" and "no finite integral" in run.report()
    (ax, _) = run.figure("predictive").axes
    assert ax.get_xscale() == "log"
    x, y = lines(ax.figure, "p mean")[0].get_data()
    assert np.interp(np.log(3e-8), np.log(x), y) == approx(52.5, abs=3)


def test_overdispersed_counts_with_flat_priors_keep_their_peak_and_its_pictures():
    rng = np.random.default_rng(0)
    people = rng.integers(400, 90_000, 300)
    run = prmlfig.laplace(
        log_density="sum(neg_binomial_2_lpmf(k, people*rate, phi))",
        data={"people": people, "k": rng.negative_binomial(20, 20 / (20 + 0.0035 * people))},
        variables={"rate": {"transform": "log"}, "phi": {"transform": "log"}},
        style={"dpi": 20},
    )
    assert np.exp(run.mode) == approx([0.0035, 20], rel=0.25) and run.figure("search").axes


def test_a_logarithm_that_rises_for_ever_is_no_boundary():
    data = {"y": np.random.default_rng(0).uniform(-1, 1, 60)}
    variables = {"nu": {"transform": "log"}, "s": {"transform": "log"}}
    with pytest.raises(prmlfig.NoApproximation, match=r"no maximum.*nu rises") as refusal:
        prmlfig.laplace(log_density="sum(student_t_lpdf(y, nu, m, s))", data=data, variables=variables)
    assert refusal.value.run.search.trace.steps < 50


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


def test_other_peaks_are_given_in_the_users_own_units():
    peaks = "log(3*exp(lognormal_lpdf(k, 0, 0.1)) + exp(lognormal_lpdf(k, 3, 0.1)))"
    run = prmlfig.laplace(log_density=peaks, variables={"k": {"transform": "log"}}, figures="none")
    assert "Another peak, at k ≈ 20.09," in run.report()


def test_an_f_without_a_maximum_names_its_local_peak():
    with pytest.raises(prmlfig.NoApproximation, match="local peak at x ≈ -1; to approximate that, start there"):
        prmlfig.laplace(log_density="x^3/3 - x")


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


def test_a_value_that_underflow_made_up_is_no_higher_place():
    run = gompertz()
    assert run.fit.higher_place is None and run.check.domain == "support"


def test_the_search_is_drawn_from_where_the_mode_can_be_seen_on_the_true_energy():
    run = gompertz()
    lowest, grid = run.fit.mode.energy, run.numbers.route.grid
    assert "steps further out" in words(run.figure("search"))
    assert lowest - 0.5 < grid.energy.min() and grid.energy_span(15, run.search.trace.energies[-5:])[1] < lowest + 1e4


def test_a_growth_curve_needs_no_start():
    t = np.linspace(0, 300, 40)
    y = np.random.default_rng(0).normal(5000 / (1 + np.exp(-0.023 * (t - 120))), 150)
    run = prmlfig.laplace(
        log_density="sum(normal_lpdf(y, K/(1 + exp(-r*(t - t0))), s))",
        data={"t": t, "y": y},
        variables={name: {"transform": "log"} for name in "Krs"},
        figures="none",
    )
    assert run.target.to_x(run.mode)[[0, 1, 3]] == approx([5000, 0.023, 120], rel=0.1)
    assert run.check.log_z is not None and run.check.domain == "window"
