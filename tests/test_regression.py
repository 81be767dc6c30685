"""Kernels fitted to data, against the book's equations written out plainly."""

from functools import cache

import numpy as np
import pytest
from helpers import blemishes, lines, points, words
from pytest import approx
from scipy import integrate, optimize, special, stats

import prmlfig
from prmlfig.config.flags import settings_from
from prmlfig.config.schema import KernelConfig, validate
from prmlfig.errors import InputError
from prmlfig.kernels.model import build_model
from prmlfig.kernels.starts import _periods

RBF = "a^2*rbf(x - x', l)"


def sine(rows, seed=0, noise=0.2):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 1, rows)
    return {"x": x, "y": np.sin(2 * np.pi * x) + noise * rng.normal(size=rows)}


def fit(data, kernel=RBF, **settings):
    return prmlfig.kernel(
        data=data, **{"figures": "none"} | ({} if "basis" in settings else {"kernel": kernel}) | settings
    )


def rbf(a, b, size, length):
    return size**2 * np.exp(-(np.subtract.outer(a, b) ** 2) / (2 * length**2))


def log_evidence(data, size, length, noise):
    covariance = rbf(data["x"], data["x"], size, length) + noise**2 * np.eye(len(data["x"]))
    return -(data["y"] @ np.linalg.solve(covariance, data["y"]) + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2


def moments(data, x, size, length, noise):
    between = rbf(x, data["x"], size, length)
    solved = np.linalg.solve(rbf(data["x"], data["x"], size, length) + noise**2 * np.eye(len(data["x"])), between.T).T
    return solved @ data["y"], np.sqrt(size**2 - (solved * between).sum(axis=1))


def matern(nu):
    return lambda d: 2 ** (1 - nu) / special.gamma(nu) * (r := np.sqrt(2 * nu) * abs(d) / 0.7) ** nu * special.kv(nu, r)


NAMED = {
    "rbf(x - x', 0.7)": lambda d: stats.norm.pdf(d / 0.7) / stats.norm.pdf(0),
    "matern12(x - x', 0.7)": matern(0.5),
    "matern32(x - x', 0.7)": matern(1.5),
    "matern52(x - x', 0.7)": matern(2.5),
    "periodic(x - x', 0.7, 0.9)": lambda d: np.exp((np.cos(2 * np.pi * d / 0.9) - 1) / 0.49),
    "rational_quadratic(x - x', 0.7, 3)": lambda d: stats.t.pdf(d / 0.7 * (5 / 6) ** 0.5, 5) / stats.t.pdf(0, 5),
}


@pytest.mark.parametrize("formula", NAMED)
def test_the_named_kernels(formula):
    run = prmlfig.kernel(kernel=formula, xprime=0.123)
    assert (run.status, run.kernels[0].slices[0]) == ("ok", approx(NAMED[formula](run.x - 0.123)))


@pytest.mark.parametrize("rows", [12, 400])
def test_regression_is_equations_6_66_to_6_69_at_the_greatest_evidence(rows):
    data = sine(rows, seed=1)
    run = fit(data)
    (found,) = run.result["predictive"]
    values = list(found["fitted"].values())
    best = optimize.minimize(lambda logs: -log_evidence(data, *np.exp(logs)), np.log(values) + 0.1, method="L-BFGS-B")
    assert [found["log_evidence"], log_evidence(data, *values)] == approx([-best.fun] * 2, abs=1e-4)
    assert np.array([found["mean"], found["sd"]]) == approx(np.array(moments(data, run.x, *values)), abs=1e-7)


@pytest.mark.parametrize("rows", [25, 350])
@pytest.mark.parametrize("likelihood", ["gaussian", "bernoulli"])
@pytest.mark.parametrize(
    "settings",
    [
        {"kernel": RBF + " + b*x*x'"},
        {"kernel": "a*matern12(x - x', l)"},
        {"basis": {"type": "gaussian", "n": 7, "constant": True}},
        {"basis": {"formula": "sin(i*w*x)/i^p", "n": 60}},
    ],
)
def test_gradients_of_the_evidence_are_exact(settings, likelihood, rows):
    data = sine(rows, noise=0.6)
    data["y"] = 1.0 * (data["y"] > 0) if likelihood == "bernoulli" else data["y"]
    tree = settings_from(
        "kernel",
        {},
        [((key,), value) for key, value in (settings | {"data": data, "predict": {"likelihood": likelihood}}).items()],
    ).tree
    evidence = build_model(validate(KernelConfig, tree)).entries[0].evidence
    at = np.linspace(-0.3, -1.2, len(evidence.names))
    differences = [(evidence.value(at + step) - evidence.value(at - step)) / 2e-4 for step in 1e-4 * np.eye(len(at))]
    assert evidence(at)[1] == approx(differences, rel=1e-3, abs=2e-3)


@pytest.mark.parametrize(("x_unit", "x_origin", "y_unit"), [(1e-9, 0, 1e6), (86400e3, 1.7e12, 1e-5)])
@pytest.mark.parametrize("formula", [RBF, "v*exp(-theta*(x - x')^2/2)"])
def test_the_fit_does_not_depend_on_the_units(formula, x_unit, x_origin, y_unit):
    data = sine(30)
    plain, scaled = fit(data), fit({"x": x_origin + x_unit * data["x"], "y": y_unit * data["y"]}, formula)
    assert scaled.numbers[0].log_evidence == approx(plain.numbers[0].log_evidence - 30 * np.log(y_unit), abs=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_the_best_of_several_optima_is_found(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, 30)
    data = {"x": x, "y": np.sin(x / 2) + 0.5 * np.sin(5 * x) + 0.1 * rng.normal(size=30)}
    searches = [
        optimize.minimize(
            lambda logs: -log_evidence(data, *np.exp(logs)),
            np.log([1, length, noise]),
            method="L-BFGS-B",
            bounds=[(-5, 5)] * 3,
        )
        for length in (0.2, 0.6, 3)
        for noise in (0.05, 0.5)
    ]
    assert fit(data).numbers[0].log_evidence > -min(search.fun for search in searches) - 1e-3


def test_a_period_is_found():
    rng = np.random.default_rng(0)
    x = rng.uniform(1990, 2020, 120)
    data = {"x": x, "y": np.exp(np.sin(2 * np.pi * x / 1.37)) + 0.1 * rng.normal(size=120)}
    assert fit(data, "a^2*periodic(x - x', l, p)").numbers[0].fitted["p"] == approx(1.37, abs=0.002)


def test_a_value_that_runs_off_is_reported_as_that():
    exact = fit(sine(15, noise=0))
    assert (exact.result["predictive"][0]["fitted"]["noise"], "noise → 0" in exact.report()) == (0, True)
    level = fit({"x": range(20), "y": 5 + 0.1 * (-1) ** np.arange(20)})
    assert (level.result["predictive"][0]["limits"], "l → ∞" in level.report()) == ({"l": "inf"}, True)


def test_no_noise_interpolates_or_names_the_rows():
    found = fit(
        {"x": [0, 0.5, 0.5, 1], "y": [1, 3, 3, 2]}, "rbf(x - x', 0.3)", predict={"noise": 0}, range=[0, 1], grid=3
    ).result["predictive"][0]
    assert (found["mean"], found["sd"]) == (approx([1, 3, 2]), approx([0, 0, 0], abs=1e-7))
    with pytest.raises(InputError, match="rows 2, 3 have the same input"):
        fit({"x": [0, 0.5, 0.5, 1], "y": [1, 3, 4, 2]}, predict={"noise": 0})
    with pytest.raises(InputError, match="too smooth to pass through row"):
        fit(sine(40), "rbf(x - x', 1)", predict={"noise": 0})


def test_a_basis_is_the_kernel_of_its_functions_over_alpha():
    data, settings = sine(30), {"range": [0, 1], "figures": "none"}
    basis = fit(
        data,
        basis={"type": "polynomial", "n": 2, "constant": True, "scale": "3*n"},
        predict={"alpha": 2, "mean": "mean(y) + x"},
        **settings,
    )
    kernel = fit(data, "3*(1 + x*x' + (x*x')^2)", predict={"mean": "mean(y) + x"}, **settings)
    for key in ("log_evidence", "mean", "sd", "fitted"):
        assert basis.result["predictive"][0][key] == approx(kernel.result["predictive"][0][key], abs=1e-4)


@pytest.mark.parametrize("labels", [(0, 1), (-1, 1), ("no", "yes")])
def test_two_classes_are_equations_6_87_to_6_90(labels):
    x, t = sine(40)["x"], 1.0 * (sine(40, noise=0.8)["y"] > 0)
    run = fit(
        {"x": x, "t": [labels[int(one)] for one in t]},
        "4*rbf(x - x', 0.2)",
        predict={"likelihood": "bernoulli"},
        grid=7,
    )
    gram, latent = rbf(x, x, 2, 0.2), np.zeros(40)
    for _ in range(30):  # 6.83
        sigma = special.expit(latent)
        w = sigma * (1 - sigma)
        latent = gram @ np.linalg.solve(np.eye(40) + w[:, None] * gram, t - sigma + w * latent)
    psi = t @ latent - np.logaddexp(0, latent).sum() - latent @ (t - sigma) / 2
    (found,), k = run.result["predictive"], rbf(run.x, x, 2, 0.2)
    mean, sd = k @ (t - sigma), np.sqrt(4 - np.diag(k @ np.linalg.solve(np.diag(1 / w) + gram, k.T)))
    assert found["log_evidence"] == approx(psi - np.linalg.slogdet(np.eye(40) + w[:, None] * gram)[1] / 2, abs=1e-5)
    assert np.array([found["mean"], found["sd"]]) == approx(np.array([mean, sd]), abs=1e-3)
    averaged = [
        integrate.quad(lambda a, m=m, s=s: special.expit(a) * stats.norm.pdf(a, m, s), -30, 30)[0]
        for m, s in zip(mean, sd)
    ]
    assert found["probability"] == approx(averaged, abs=1e-4)
    assert lines(run.figure("predictive"), "kernel 1 mean")[0].get_ydata()[[0, -1]] == approx(
        [averaged[0], averaged[-1]], abs=1e-4
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel": "max(0, 1 - ((x - x')/l)^2)"}, "no valid kernel"),
        ({"predict": {"likelihood": "bernoulli"}}, "row 1, column 'y': two classes"),
        ({"predict": {"x": "z"}}, "'z' is not a column"),
        ({"predict": {"alpha": 1}}, "is for a basis"),
        ({"kernel": "rbf(x - y', l)"}, "unknown name"),
        ({"kernel": "rbf(hypot(x1 - x1', x2 - x2'), l)"}, "needs 3 columns"),
        ({"rows": 1}, "nothing can be fitted"),
        ({"data": sine(6001)}, "limit is 6,000"),
    ],
)
def test_what_cannot_be_fitted_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        fit(**{"data": sine(20)} | settings)


def test_a_file_and_a_formula_are_all_that_it_takes(cli, tmp_path):
    rows = "".join(f"{1990 + 30 * x},{y},\n" for x, y in zip(*sine(30).values()))
    (tmp_path / "mine.csv").write_text("Year (AD),CO2 level,note\n" + rows)
    printed = cli("kernel", "--data", "mine.csv", "--kernel", RBF, "--out", "o").stdout
    assert "Regression of CO2 level on Year (AD), from 30 rows" in printed and "predictive.png" in printed
    assert (
        f"{fit(sine(30)).numbers[0].log_evidence:.4f}"
        in cli("kernel", "--config", "o/result.json", "--figures", "none").stdout
    )


@cache
def drawn():
    return fit(sine(20), "0.64*rbf(x - x', l)", samples={"count": 200}, style={"dpi": 50})


def test_the_predictive_figure():
    run = drawn()
    figure, (length, noise) = run.figure("predictive"), run.numbers[0].fitted.values()
    x, line = lines(figure, "kernel 1 mean")[0].get_data()
    mean, sd = moments(sine(20), x, 0.8, length, noise)
    assert line == approx(mean)
    assert lines(figure, "kernel 1 new point high")[0].get_ydata() == approx(
        mean + 1.96 * np.hypot(sd, noise), abs=1e-4
    )
    at, edge = figure.axes[0].collections[1].get_paths()[0].vertices.T
    assert np.abs(edge - np.interp(at, x, mean)) == approx(1.96 * np.interp(at, x, sd), abs=1e-4)
    draws = np.array([lines(figure, f"kernel 1 draw {i + 1}")[0].get_ydata() for i in range(200)])
    assert ((draws - mean) / sd).std(axis=0) == approx(1, abs=0.16)
    assert approx(np.array(list(sine(20).values()))) == points(lines(figure, "data")[0]).T


def test_the_evidence_figure_in_two_names_is_a_map_and_in_three_a_profile():
    page = drawn().draw("evidence")
    lengths, noises, surface = dict(page.curves)["kernel 1 ln evidence"]
    assert surface[7, 30] == approx(log_evidence(sine(20), 0.8, lengths[7], noises[30]))
    assert points(lines(page.figure, "best")[0])[0] == approx(list(drawn().numbers[0].fitted.values()))
    figure = fit(sine(20), style={"dpi": 50}).figure("evidence")
    lengths, profile = lines(figure, "kernel 1 ln evidence by l")[0].get_data()
    best = optimize.minimize(
        lambda logs: -log_evidence(sine(20), np.exp(logs[0]), lengths[15], np.exp(logs[1])), [0, -1.5]
    )
    assert (profile[15], blemishes(figure)) == (approx(-best.fun, abs=1e-3), [])


def test_the_equivalent_kernel_weights_the_datas_own_targets():
    data = {"x": np.array([0, 0.1, 0.15, 0.5, 1]), "y": np.array([1, 2, 1.5, 0, -1])}
    run = fit(data, basis={"type": "gaussian", "n": 6, "xprime": 0.3}, range=[0, 1], figures="equivalent")
    x, weights = lines(run.figure("equivalent"), "gaussian 1 k at 0.3")[0].get_data()
    assert np.interp(data["x"], x, weights) @ data["y"] == approx(run.result["predictive"][0]["mean"][60], abs=1e-3)
    assert "gaussian, equivalent" in run.report()


def test_two_inputs():
    formula = "rbf(x1 - x1', 0.5)*rbf(x2 - x2', 3)"
    run = prmlfig.kernel(kernel=formula, range=[[0, 2], [-1, 1]], xprime=[0.5, 0], view="contour", style={"dpi": 50})
    x1, x2, values = dict(run.draw("kernel").curves)["kernel 1 kernel 1"]
    assert values == approx(np.outer(rbf(x1, 0.5, 1, 0.5), rbf(x2, 0, 1, 3)))
    draws = run.kernels[0].draws(2000, 0)
    assert [np.mean(draws[:, 0, 0] * draws[:, 11, 0]), np.mean(draws[:, 0, 0] * draws[:, 0, -1])] == approx(
        np.exp([-0.5, -2 / 9]), abs=0.08
    )
    with pytest.raises(InputError, match="gram needs one input"):
        run.figure("gram")


def test_a_map_of_two_classes_has_each_class_on_its_own_side():
    run = prmlfig.kernel("prml-6.12", style={"dpi": 50})
    ax, data = run.figure("predictive").axes[0], run.model.dataset.observations
    image = ax.images[0].get_array()
    column, row = ((data.x - run.model.box[0]) / np.ptp(run.model.box, axis=0) * (len(image) - 1)).round().astype(int).T
    assert np.mean((image[row, column] > 0.5) == data.y) > 0.8
    assert run.numbers[0].moments(points(lines(ax.figure, "kernel 1 boundary")[0]))[0] == approx(0, abs=0.02)


def test_features_close_in_on_the_rbf_kernel():
    run = prmlfig.kernel("kernel-limit", style={"dpi": 50})
    gaps = [one["largest_gap"] for one in run.result["kernels"]]
    assert gaps[0] > 0.1 > gaps[1] > 0 and gaps[2] > 0.1 and gaps[3] < 1e-3
    figure = run.figure("kernel")
    x, values = lines(figure, "random_fourier 2 k at 0")[0].get_data()
    assert (len(figure.axes), np.abs(values - rbf(x, 0, 1, 0.2)).max()) == (1, approx(gaps[1], abs=1e-3))
    assert f"largest gap {gaps[1]:.2g}" in words(figure)


def test_a_kernel_finer_than_the_grid_is_resolved_or_refused():
    run = prmlfig.kernel(kernel="periodic(x - x', 1, 0.5)", range=[0, 50], figures="samples")
    assert f"{np.exp(-2):.3f}" in run.report()
    assert run.kernels[0].draws(50, 0).std(axis=1).mean() > 0.5
    with pytest.raises(InputError, match="Narrow the range"):
        prmlfig.kernel(kernel="periodic(x - x', 1, 0.5)", range=[0, 5000]).figure("samples")
    assert prmlfig.kernel(kernel="max(0, 1 - (x - x')^2)", range=[0, 1e5]).status == "not_a_kernel"


def test_an_invalid_kernels_eigenfunctions_go_with_the_eigenvalues_shown():
    run = prmlfig.kernel(kernel="exp(-(2*(x - x'))^4) - 0.9*x*x'")
    page, kernel = run.draw("spectrum"), run.kernels[0]
    values = dict(page.curves)["kernel 1 eigenvalues"][1]
    assert values[:4].min() < 0
    for index in range(4):
        psi = lines(page.figure, f"kernel 1 eigenfunction {index + 1}")[0].get_ydata()
        assert np.trapezoid(kernel.gram * psi, kernel.x) == approx(values[index] * psi, abs=1e-9)


def test_formulas_are_told_apart_and_each_has_its_own_draws():
    long = "2*exp(-(x - x')^2/2) + 0.5*exp(-abs(x - x')/3) + 0.25*x*x' + 1"
    run = prmlfig.kernel(kernel=["rbf(x - x', 1)", "rbf(x - x', 1) + 0", long], style={"dpi": 50})
    assert [kernel.xprimes[0] for kernel in run.kernels] == [0, 0, 0.5]
    assert "rbf(x - x', 1) + 0" in run.report()
    figure = run.figure("samples")
    assert r"0.25\,x\,x'" in words(figure)
    assert np.abs(np.subtract(*(ax.collections[0].get_segments()[0] for ax in figure.axes[:2]))).max() > 0.1


def raw_incomes():
    rng = np.random.default_rng(0)
    x = rng.lognormal(6.8, 0.45, 200)
    return {"x": x, "y": 30 + 0.7 * x - 8e-5 * x**2 + rng.normal(0, 80, 200)}


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_powers_of_a_raw_input_reach_the_best_evidence(degree):
    """Each power makes a peak, at an alpha many orders from the next. The reference is a grid, through the SVD."""
    data = raw_incomes()
    left, singular, _ = np.linalg.svd(np.vander(data["x"], degree + 1), full_matrices=False)
    seen = left.T @ data["y"]
    alpha, noise = np.meshgrid(np.geomspace(1e-8, 1e28, 700), np.geomspace(30, 1000, 300))
    variances = singular**2 / alpha[..., None] + noise[..., None] ** 2
    unseen = (data["y"] @ data["y"] - seen @ seen) / noise**2 + (200 - len(seen)) * np.log(noise**2)
    grid = -((seen**2 / variances + np.log(variances)).sum(axis=-1) + unseen + 200 * np.log(2 * np.pi)) / 2
    basis = {"type": "polynomial", "n": degree, "constant": True}
    (found,) = prmlfig.kernel(data=data, basis=basis, figures="none").result["predictive"]
    assert found["log_evidence"] == approx(grid.max(), abs=0.05)
    assert np.log(found["fitted"]["alpha"]) == approx(np.log(alpha.flat[grid.argmax()]), abs=0.2)


@pytest.mark.parametrize("kernel", ["a^2*(1 + x*x')^3", "(1 + x*x')^3"])
def test_a_kernel_that_rounding_would_decide_is_refused(kernel):
    with pytest.raises(prmlfig.InputError, match="Centre and scale the input"):
        prmlfig.kernel(data=raw_incomes(), kernel=kernel, figures="none")


def test_the_evidence_along_a_name_that_runs_to_zero_is_drawn_until_it_falls():
    x = np.linspace(0, 1, 8)
    run = prmlfig.kernel(data={"x": x, "y": np.sin(3 * x)}, style={"dpi": 20})
    heights = run.figure("evidence").axes[-1].lines[0].get_ydata()
    assert np.ptp(heights) > 3


def test_a_short_scale_that_scattered_rows_take_for_noise_is_found():
    """A trend with seasons, by the month for 43 years."""
    x = 1958 + np.arange(520) / 12
    y = 0.012 * (x - 1930) ** 2 - 31 + 3 * np.sin(2 * np.pi * x) + np.random.default_rng(0).normal(0, 0.2, 520)
    data = {"x": x, "y": y}
    (found,) = fit(data).result["predictive"]
    assert found["fitted"]["l"] < 1 and found["log_evidence"] >= log_evidence(data, 13, 0.35, 0.2)


def test_of_two_close_optima_on_few_rows_the_higher_is_found():
    """A curve through all twelve points is a little likelier than a smooth one with noise."""
    data = sine(12)
    grid = [
        log_evidence(data, a, length, 1e-4) for a in np.linspace(0.4, 1.2, 9) for length in np.geomspace(0.01, 0.1, 40)
    ]
    assert fit(data).numbers[0].log_evidence >= max(grid)


def test_a_fast_wave_that_no_part_of_the_rows_can_prove_is_found():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 32, 900)
    data = {"x": x, "y": np.sin(x / 5) + 0.5 * np.sin(29 * x) + rng.normal(0, 0.2, 900)}
    assert fit(data).numbers[0].log_evidence >= log_evidence(data, 0.8, 0.075, 0.2)


def test_a_small_period_is_found_under_a_large_trend():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 50, 1000)
    y = 5 * np.sin(x / 2) + 0.15 * np.sin(40 * x) + rng.normal(0, 0.3, 1000)
    assert np.abs(_periods(x, y) / (2 * np.pi / 40) - 1).min() < 1e-3
