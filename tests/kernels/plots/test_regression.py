from functools import cache

import numpy as np
import pytest
from helpers import blemishes, lines, numbers_in, points, words
from processes import RBF, log_evidence, moments, rbf, sine
from pytest import approx
from scipy import optimize

import prmlfig
from prmlfig.errors import InputError


def fit(data, kernel=RBF, **settings):
    settings["predict"] = {"mean": 0} | settings.get("predict", {})
    return prmlfig.kernel(
        data=data, **{"figures": "none"} | ({} if "basis" in settings else {"kernel": kernel}) | settings
    )


@cache
def drawn():
    return fit(
        sine(20),
        "0.64*rbf(x - x', l)",
        predict={"show": ["band", "new", "draws"]},
        samples={"count": 200},
        style={"dpi": 50},
    )


def test_the_predictive_figure():
    run = drawn()
    figure, (length, noise) = run.figure("predictive"), run.computed.numbers[0].fitted.values()
    x, line = lines(figure, "kernel 1 mean")[0].get_data()
    mean, sd = moments(sine(20), x, 0.8, length, noise)
    assert line == approx(mean)
    assert lines(figure, "kernel 1 new point high")[0].get_ydata() == approx(
        mean + 1.96 * np.hypot(sd, noise), abs=1e-4
    )
    at, edge = figure.axes[0].collections[0].get_paths()[0].vertices.T
    assert np.abs(edge - np.interp(at, x, mean)) == approx(1.96 * np.interp(at, x, sd), abs=1e-4)
    draws = np.array([lines(figure, f"kernel 1 draw {i + 1}")[0].get_ydata() for i in range(200)])
    assert ((draws - mean) / sd).std(axis=0) == approx(1, abs=0.16)
    assert approx(np.array(list(sine(20).values()))) == points(lines(figure, "data")[0]).T


def test_the_evidence_figure_in_two_names_is_a_map_and_in_three_a_profile():
    page = drawn().draw("evidence")
    lengths, noises, surface = dict(page.curves)["kernel 1 ln evidence"]
    assert surface[7, 30] == approx(log_evidence(sine(20), 0.8, lengths[7], noises[30]))
    assert points(lines(page.figure, "best")[0])[0] == approx(list(drawn().computed.numbers[0].fitted.values()))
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
    ax, data = run.figure("predictive").axes[0], run.computed.model.dataset.observations
    image = ax.images[0].get_array()
    column, row = (
        ((data.x - run.computed.model.box[0]) / np.ptp(run.computed.model.box, axis=0) * (len(image) - 1))
        .round()
        .astype(int)
        .T
    )
    assert np.mean((image[row, column] > 0.5) == data.y) > 0.8
    assert run.computed.numbers[0].latent(points(lines(ax.figure, "kernel 1 boundary")[0]))[0] == approx(0, abs=0.02)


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


def test_the_evidence_along_a_name_that_runs_to_zero_is_drawn_until_it_falls():
    x = np.linspace(0, 1, 8)
    run = prmlfig.kernel(data={"x": x, "y": np.sin(3 * x)}, style={"dpi": 20})
    heights = run.figure("evidence").axes[-1].lines[0].get_ydata()
    assert np.ptp(heights) > 3


def test_the_star_is_on_the_greatest_evidence_and_circles_on_the_other_optima():
    x = np.linspace(0, 1, 25)
    y = np.sin(4 * x) + 0.25 * np.sin(40 * x) + np.random.default_rng(0).normal(0, 0.03, 25)  # the ripple may be noise
    run = fit({"x": x, "y": y}, "rbf(x - x', l)", style={"dpi": 20})
    (found,), figure = run.result["predictive"], run.figure("evidence")
    for gid, optimum in (("best", found), ("other optima", found["other_optima"][0])):
        assert points(lines(figure, gid)[0])[0] == approx(list(optimum["fitted"].values()))


def test_each_panel_has_its_own_evidence_in_the_caption():
    run = fit(sine(20), ["rbf(x - x', 0.2)", "rbf(x - x', 1)"], predict={"noise": 0.2}, style={"dpi": 20})
    caption = words(run.figure("predictive")).partition("ln evidence =")[2].partition("|")[0]
    assert numbers_in(caption) == approx([log_evidence(sine(20), 1, length, 0.2) for length in (0.2, 1)], abs=0.006)


@pytest.mark.parametrize("kernel", ["matern12(x - x', 0.3)", "rbf(x - x', 0.1)"])
def test_posterior_draws_fill_their_band_far_from_the_data_too(kernel):
    settings = {"range": [0, 2], "samples": {"count": 100}, "style": {"dpi": 20}}
    run = fit(sine(8), kernel, predict={"noise": 0.2, "show": "draws"}, **settings)
    (found,), figure = run.result["predictive"], run.figure("predictive")
    draws = np.array([np.interp(run.x, *lines(figure, f"kernel 1 draw {i + 1}")[0].get_data()) for i in range(100)])
    assert np.sqrt(np.mean(((draws - found["mean"]) / found["sd"]) ** 2)) == approx(1, abs=0.08)
