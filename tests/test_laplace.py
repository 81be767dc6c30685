"""The fit and its check, against printed values and closed forms."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import prmlfig
from prmlfig.laplace.iterates import iterate, thinned
from prmlfig.laplace.scores import Check

CASES = json.loads((Path(__file__).parent / "cases" / "laplace.json").read_text())


def fit(config=None, **settings):
    return prmlfig.laplace(config, figures="none", **settings)


def refusal(**settings):
    with pytest.raises(prmlfig.NoApproximation) as error:
        fit(**settings)
    return error.value


@pytest.mark.parametrize("method", ["newton", "gd", "plain-newton"])
def test_the_articles_example(method):
    run = fit(method=method)
    assert run.mode == approx([np.pi / 2, -np.pi], abs=1e-7)
    assert run.precision == approx(np.diag([5 / 19, 4 / 19]), abs=1e-7)
    assert run.covariance == approx(np.diag([3.8, 4.75]), abs=1e-6)
    assert run.log_z_laplace == approx(3.2331566144, abs=1e-8)
    assert run.check.domain == "window"
    assert np.exp(run.check.log_z) == approx(23.1245117862, rel=1e-9)
    assert 1 - run.check.q_mass_outside == approx(0.7749043089, abs=1e-8)
    assert (run.check.kl, run.check.total_variation) == approx((0.109527, 0.132251), abs=1e-6)


def test_the_articles_gradient_descent():
    run = fit(method="gd")
    assert len(run.trace) == 161
    assert run.trace[0].tolist() == [-1, -0.5]
    assert run.trace[50] == approx([1.5694646072, -3.1320541271], abs=1e-9)
    assert np.linalg.eigvalsh(iterate(run.search.trace, 0).hessian) == approx([-1.65, 0.38], abs=0.005)
    assert [iterate(run.search.trace, step).q is not None for step in range(5)] == [False] * 4 + [True]
    steps = thinned(run.trace, run.search.window, 60)
    assert len(set(steps)) == 60
    assert steps[:20] == list(range(20))
    assert steps[-1] == 160


def test_figure_4_14():
    run = fit("prml-4.14")
    found = [run.mode[0], run.precision[0, 0], np.exp(run.check.log_z), np.exp(run.log_z_laplace)]
    assert found == approx([0.0774795810, 2.5435885342, 1.4511893676, 1.5609077480], abs=1e-8)
    assert [run.check.mean[0], run.check.kl, run.check.total_variation] == approx(
        [0.672800, 0.568743, 0.316668], abs=1e-6
    )
    assert "up to 31.7 percentage points" in run.report()


def test_bioassay():
    run = fit("bioassay")
    assert run.mode == approx([0.846580, 7.748817], abs=1e-6)
    assert run.covariance == approx(np.array([[1.038535, 3.545987], [3.545987, 23.743865]]), abs=1e-5)
    assert (run.log_z_laplace, run.check.log_z) == approx((-2.810590, -2.72878), abs=1e-5)
    assert run.check.mean == approx([1.3147, 11.636], abs=1e-3)
    assert "poor" in run.check.summary


def test_a_proportion_with_and_without_logit():
    plain, logit = fit("proportion"), fit("proportion-logit")
    assert (plain.mode[0], plain.covariance[0, 0] ** 0.5) == approx((2 / 3, 0.157135), abs=1e-6)
    assert (logit.mode[0], logit.covariance[0, 0] ** 0.5) == approx((special.logit(7 / 11), 0.626783), abs=1e-6)
    assert [plain.check.log_z, logit.check.log_z] == approx([special.betaln(7, 4)] * 2)
    q = stats.norm(2 / 3, 0.157135)
    assert plain.check.q_mass_outside == approx(q.sf(1) + q.cdf(0), abs=1e-6)
    assert plain.check.mass_in_95 == approx(np.diff(stats.beta(7, 4).cdf(q.interval(0.95)))[0], abs=1e-6)


@pytest.mark.parametrize("r", [1, 1.5, 7, 4000])
def test_gamma(r):
    settings = {"density": "lambda^(r - 1) * exp(-lambda)", "constants": {"r": r}}
    logged = fit(**settings, variables={"lambda": {"transform": "log"}})
    assert (logged.mode[0], logged.covariance[0, 0]) == approx((np.log(r), 1 / r), abs=1e-9)
    assert (logged.check.log_z, logged.check.mean[0]) == approx((special.gammaln(r), special.digamma(r)), abs=1e-6)
    settings["variables"] = {"lambda": {"support": [0, "inf"]}}
    if r == 1:
        assert refusal(**settings).status == "boundary"
    else:
        run = fit(**settings)
        assert (run.mode[0], run.covariance[0, 0]) == approx((r - 1, r - 1))


STATUSES = {"zero_curvature": "flat", "flat_ridge": "flat", "constant": "flat", "unbounded": "no_maximum boundary"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_hard_cases(case):
    expect, formula = case["expect"], {key: case[key] for key in ("density", "log_density") if key in case}
    variables = {name: {"support": case["support"].get(name)} for name in case["variables"]}
    if "refuse" in expect:
        status = refusal(**formula, variables=variables, start=case["start"]).status
        assert status in STATUSES.get(expect["refuse"], expect["refuse"]).split()
        return
    run = fit(**formula, variables=variables, start=case["start"])
    true = min(expect.get("modes", [expect]), key=lambda one: np.abs(run.mode - one["mode"]).max())
    root = np.linalg.cholesky(true["precision"])
    assert np.abs(root.T @ (run.mode - true["mode"])).max() < 1e-5
    assert root.T @ run.covariance @ root == approx(np.eye(len(root)), abs=1e-4)
    assert run.log_z_laplace == approx(true["log_z_laplace"], abs=1e-4)
    if expect.get("log_z_exact") is not None:
        assert run.check.log_z == approx(expect["log_z_exact"], abs=1e-5 + 4 * run.check.log_z_error)


@pytest.mark.parametrize(
    ("settings", "status", "involved"),
    [
        ({"log_density": "a - b^2", "start": [0, 1]}, "no_maximum", ["a"]),
        ({"log_density": "-(a - b)^2 - c^2"}, "flat", ["a", "b"]),
        ({"log_density": "-x^2 - y^4"}, "flat", ["y"]),
        ({"log_density": "-x^2 - abs(y - 3)"}, "kink", ["y"]),
        ({"log_density": "-x^2 - y", "variables": {"y": {"support": [2, 5]}}}, "boundary", ["y"]),
        ({"log_density": "sum(log(sigmoid(s*b*x)))", "data": {"x": [-1, 1, 2], "s": [-1, 1, 1]}}, "no_maximum", ["b"]),
        ({"density": "log(x)", "start": -1}, "bad_start", ["x"]),
        ({"method": "plain-newton", "start": [1.5, -0.2]}, "not_a_maximum", ["x1"]),
        ({"method": "gd", "max_iter": 5}, "not_converged", ["x0", "x1"]),
    ],
)
def test_refusals_name_the_cause_and_the_variables(settings, status, involved):
    error = refusal(**settings)
    assert (error.status, error.run.result["involved"], error.run.result["mode"]) == (status, involved, None)
    assert all(name in str(error) for name in involved)


def test_newton_leaves_a_saddle():
    assert np.abs(fit(log_density="x^2/2 - x^4/4 - y^2", start=[0, 0]).mode) == approx([1, 0])


@pytest.mark.parametrize(("seed", "size"), list(enumerate([1, 1, 1, 2, 2, 2, 2, 3, 5, 12, 50])))
def test_random_gaussians_at_any_scale(seed, size):
    rng = np.random.default_rng(seed)
    scales = 10 ** rng.uniform(-6, 6, size)
    mean, links = scales * rng.normal(0, 30, size), rng.uniform(-0.9, 0.9, size)
    z = [f"((x{i} - ({mean[i]:.17g}))/{scales[i]:.17g})" for i in range(size)]
    run = fit(log_density="".join(f"-({z[i]} + ({links[i]:.17g})*{z[i - 1] if i else 0})^2/2" for i in range(size)))
    root = np.eye(size) + np.diag(links[1:], -1)
    assert (run.mode - mean) / scales == approx(0, abs=1e-7)
    assert run.precision * np.outer(scales, scales) == approx(root.T @ root, abs=1e-8)
    log_z = size / 2 * np.log(2 * np.pi) + np.log(scales).sum()
    assert run.log_z_laplace == approx(log_z, abs=1e-8)
    assert run.check.log_z == approx(log_z, abs=1e-7 + 4 * run.check.log_z_error)
    assert run.check.total_variation < 1e-5
    assert run.check.mass_in_95 == approx(0.95, abs=0.01)


@pytest.mark.parametrize("seed", range(8))
def test_known_families_under_shifts_and_scalings(seed):
    rng = np.random.default_rng(seed)
    scale, a, b = 10 ** rng.uniform(-5, 5), *rng.uniform(4, 30, 2)
    shift = scale * rng.normal(0, 100)
    z = "((x - m)/s)"
    for text, family, mode in [
        (f"gamma_lpdf({z}, a, 1)", stats.gamma(a), a - 1),
        (f"beta_lpdf({z}, a, b)", stats.beta(a, b), (a - 1) / (a + b - 2)),
        (f"student_t_lpdf({z}, a, 0, 1)", stats.t(a), 0),
    ]:
        run = fit(
            log_density=text, constants={"m": shift, "s": scale, "a": a, "b": b}, start=shift + scale * family.ppf(0.01)
        )
        assert (run.mode[0] - shift) / scale == approx(mode, abs=1e-7)
        assert run.check.log_z == approx(np.log(scale), abs=1e-6)
        assert (run.check.mean[0] - shift) / scale == approx(family.mean(), abs=1e-5)
        assert run.check.covariance[0, 0] / scale**2 == approx(family.var(), rel=1e-4)


def test_sampling_matches_a_product_of_gammas():
    run = fit(log_density=" + ".join(f"gamma_lpdf({name}, 6, 2)" for name in "abcd"))
    assert run.check.method == "importance_sampling"
    assert run.check.log_z == approx(0, abs=4 * run.check.log_z_error)
    assert run.check.mean == approx([3] * 4, abs=0.03)
    assert run.check.kl == approx(4 * fit(log_density="gamma_lpdf(a, 6, 2)").check.kl, rel=0.1)


def test_a_nearly_gaussian_posterior_on_many_rows_is_checked_precisely():
    """Three Poisson rates with flat priors: gamma posteriors."""
    counts = np.random.default_rng(0).poisson([[0.02], [0.05], [0.1]], (3, 20_000))
    formula = "sum(y1*log(a) - a + y2*log(b) - b + y3*log(c) - c)"
    check = fit(log_density=formula, data=dict(zip(["y1", "y2", "y3"], counts))).check
    shapes = counts.sum(axis=1) + 1
    assert check.log_z == approx((special.gammaln(shapes) - shapes * np.log(20_000)).sum(), abs=4 * check.log_z_error)
    assert check.log_z_error < 0.003
    assert check.mean == approx(shapes / 20_000, rel=5e-4)
    assert np.diag(check.covariance) == approx(shapes / 20_000**2, rel=0.02)


def test_a_heavy_tail_along_one_axis_of_a_correlated_peak():
    """x has Cauchy tails. Far out, y follows x no further, and is defined only near 0."""
    check = fit(log_density="-log1p(x^2) + beta_lpdf(y + 0.5 - 0.3*tanh(x), 20, 20)").check
    assert check.log_z == approx(np.log(np.pi), abs=1e-4)
    assert check.mean is None


def test_a_division_by_zero_is_no_place_to_start():
    y = stats.genextreme.rvs(-0.1, 3.9, 0.2, size=60, random_state=0)
    run = fit(
        log_density="sum(-log(s) - (1 + 1/xi)*log(1 + xi*(y - mu)/s) - (1 + xi*(y - mu)/s)^(-1/xi))", data={"y": y}
    )
    shape, *place = stats.genextreme.fit(y, -0.1, loc=3.9, scale=0.2)
    assert run.mode == approx([*place, -shape], abs=1e-3)


def test_a_funnel_is_not_told_to_use_the_transform_that_it_has():
    funnel = "".join(f"normal_lpdf({y}, t{y}, 9) + normal_lpdf(t{y}, m, s) + " for y in (1, 2, 3)) + "0"
    with pytest.raises(prmlfig.NoApproximation, match="spike") as error:
        fit(log_density=funnel, variables={"s": {"transform": "log"}})
    assert error.value.status == "no_maximum"


@pytest.mark.parametrize(
    ("centres", "width"), [([8] * 3, 0.2), ([3] * 10, 1), (range(-9, 11), 0.3), (["(9/3)", "(-8/3)"] * 4, 1)]
)
def test_a_second_component_is_found_in_many_variables(centres, width):
    first = " + ".join(f"normal_lpdf(x{i}, 0, 1)" for i in range(len(centres)))
    second = " + ".join(f"normal_lpdf(x{i}, {centre}, {width})" for i, centre in enumerate(centres))
    check = fit(log_density=f"logaddexp({first}, {second})").check
    assert (check.log_z, check.total_variation) == approx((np.log(2), 0.5), abs=0.02)


@pytest.mark.parametrize(
    ("formula", "domain"),
    [
        ("50*cos(x) - y^2 - z^2", "window"),
        ("-log1p(x^2)/2", "window"),
        ("normal_lpdf(log(x), 0, 5) - log(x)", "support"),
        ("-1.001*log(x) - 0.001/x", "support"),
    ],
)
def test_only_an_infinite_integral_leads_to_the_window(formula, domain):
    assert fit(log_density=formula).check.domain == domain


@pytest.mark.parametrize(
    ("formula", "mode"),
    [
        (" + ".join(f"log({name})" for name in "abcdfghk") + " + log(1 - a - b - c - d - f - g - h - k)", 1 / 9),
        ("-3.5*log(x - 1e6) - 7/(x - 1e6)", 1e6 + 2),
    ],
)
def test_a_start_is_found_in_a_support_that_only_the_formula_knows(formula, mode):
    assert fit(log_density=formula).mode == approx(mode, abs=1e-6)


def test_a_local_peak_of_an_unbounded_density_must_be_asked_for_and_is_called_local():
    with pytest.raises(prmlfig.NoApproximation, match="no maximum"):
        fit(log_density="-x^2/2 + x^3/100")
    assert "only a local one" in fit(log_density="-x^2/2 + x^3/100", start=1).report()


def test_a_flat_ridge_at_a_tiny_scale_is_no_gap():
    with pytest.raises(prmlfig.NoApproximation) as error:
        fit(log_density="3*log(a + b) - 1e7*(a + b)", start=[1e-7, 1e-7])
    assert error.value.status == "flat"


def test_what_cannot_be_trusted_is_none_with_a_reason():
    cauchy = fit(density="1/(1 + x^2)").check
    assert cauchy.log_z == approx(np.log(np.pi))
    assert (cauchy.mean, cauchy.covariance, cauchy.kl) == (None, None, None)
    assert "tails" in cauchy.reasons["mean"]


@pytest.mark.parametrize(("df", "withheld"), [(1, ["mean", "covariance", "kl"]), (2, ["covariance", "kl"]), (9, [])])
@pytest.mark.parametrize("others", ["", " - y^2 - z^2"])
def test_a_moment_that_does_not_exist_is_withheld(df, withheld, others):
    check = fit(log_density=f"student_t_lpdf(x, {df}, 0, 1){others}").check
    missing = [name for name in ("mean", "covariance", "kl") if getattr(check, name) is None]
    assert missing == withheld or (others and set(withheld) < set(missing) and df < 9)


def test_sampling_withholds_a_variance_that_does_not_exist():
    check = fit(log_density="-2.45*log1p(x^2 + y^2 + z^2)").check  # a t with 1.9 degrees of freedom
    assert (check.grade, check.covariance) == ("poor", None)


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


@pytest.mark.parametrize(("formula", "way"), [("x - y^2", "x rises"), ("-x^2 - y", "y falls")])
def test_a_refusal_says_which_way_f_grows(formula, way):
    assert way in str(refusal(log_density=formula))


def test_a_periodic_f_is_approximated_at_a_peak_inside_its_window():
    assert fit(density="2 + cos(x)", variables={"x": {"range": [97, 104]}}).mode == approx([32 * np.pi])


def test_a_pole_inside_the_support_is_a_spike():
    error = refusal(log_density="-log(abs(x^2 - 2))/2 - x^2/50", start=1)
    assert (error.status, "spike" in str(error)) == ("no_maximum", True)


def test_rounding_noise_far_out_is_not_taken_for_a_tail():
    text = "lgamma(r + 3) + lgamma(r + 30) - 2*lgamma(r) + 2*r*log(r/(r + 10)) - 33*log(r + 10) - 2*log1p(r)"
    check = fit(log_density=text, variables={"r": {"transform": "log"}}).check
    assert (check.domain, check.log_z) == ("support", approx(-8.16329, abs=1e-5))


@pytest.mark.parametrize("method", ["newton", "gd"])
def test_without_a_start_the_highest_peak_is_used(method):
    run = fit(density="exp(-x^2/2) + 3*exp(-(x - 40)^2/2)", method=method)
    assert run.mode == approx([40])
    assert run.check.log_z == approx(np.log(4 * np.sqrt(2 * np.pi)))
    assert [peak["mode"] for peak in run.result["other_peaks"]] == [approx([0], abs=1e-8)]
    assert "Another peak" in run.report()


def test_range_and_grid_change_no_number():
    first, second = fit("bioassay"), fit("bioassay", grid=9, variables={"a": {"range": [5, 6]}})
    assert all(first.result[key] == second.result[key] for key in ("mode", "precision", "check", "trace"))


def test_regression_on_many_rows_matches_least_squares():
    rng = np.random.default_rng(0)
    x = rng.normal(3, 1, 20_000)
    y, design = 1 + 2 * x + rng.normal(size=len(x)), np.column_stack([np.ones(len(x)), x])
    run = fit(log_density="sum(normal_lpdf(y, a + b*x, 1))", data={"x": x, "y": y})
    assert run.mode == approx(np.linalg.lstsq(design, y)[0])
    assert run.precision == approx(design.T @ design)
    assert run.check.log_z == approx(run.log_z_laplace, abs=1e-6)
