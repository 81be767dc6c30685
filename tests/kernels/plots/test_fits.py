"""The figures of a fit to data, against dense algebra."""

import numpy as np
import pytest
from helpers import blemishes, lines, points, words
from pytest import approx

import prmlfig
from prmlfig.errors import InputError

X = np.linspace(0, 1, 30)
Y = np.sin(6 * X) + X + np.random.default_rng(0).normal(0, 0.2, 30)


def fit(kernel, data=None, predict=None, **settings):
    settings |= {"data": data or {"x": X, "y": Y}, "predict": {"mean": 0, "noise": 0.2} | (predict or {})}
    return prmlfig.kernel(kernel=kernel, figures="none", style={"dpi": 40}, **settings)


def rbf(a, b, length):
    return np.exp(-(np.subtract.outer(a, b) ** 2) / (2 * length**2))


def curves(run, name="predictive"):
    return dict(run.draw(name).curves)


@pytest.mark.parametrize("fast", ["rbf(x - x', 0.0015)", "rbf(x - x', 1e-7)"])
def test_the_band_as_drawn_follows_a_small_fast_term(fast):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 1, 200)
    y = 30 * x + np.sin(500 * x) + rng.normal(0, 0.05, 200)
    run = fit(f"900*rbf(x - x', 2) + {fast}", {"x": x, "y": y}, {"noise": 0.05})
    drawn = curves(run)
    low, high = (np.interp(x, *drawn[f"kernel 1 new point {side}"]) for side in ("low", "high"))
    assert np.array([low, high]) == approx(np.array([run.predict(x)[side] for side in ("low", "high")]), abs=0.03)
    between = np.linspace(0.2, 0.21, 50)
    assert np.median(abs(np.interp(between, *drawn["kernel 1 mean"]) - run.predict(between)["mean"])) < 0.05


def test_the_curve_has_the_grids_points():
    assert len(curves(fit("rbf(x - x', 0.3)", grid=777))["kernel 1 mean"][0]) == 777


def test_a_forecast_widens_the_picture_but_changes_no_fit():
    settings = {"data": {"x": X, "y": Y}, "basis": {"type": "gaussian", "n": 6, "sigma": 0.2}, "style": {"dpi": 20}}
    plain, ahead = (prmlfig.kernel(predict=at, **settings) for at in ({}, {"at": {"x": [1.5, 2], "y": [0, 1]}}))
    figure = ahead.figure("predictive")
    assert figure.axes[0].get_xlim() == approx((0, 2.1))
    assert points(lines(figure, "held out")[0]).tolist() == [[1.5, 0], [2, 1]]
    assert ahead.result["predictive"][0]["log_evidence"] == plain.result["predictive"][0]["log_evidence"]
    given = fit("rbf(x - x', 0.3)", predict={"at": [2]}, range=[0, 1])
    assert given.figure("predictive").axes[0].get_xlim() == (0, 1)


def test_known_errors_are_bars():
    figure = fit("rbf(x - x', 0.3)", {"x": X, "y": Y, "e": 0.1 + X}, {"y": "y", "noise": "e"}).figure("predictive")
    (bars,) = [own for own in figure.axes[0].collections if own.get_gid() == "error bars"]
    assert np.array(bars.get_segments())[..., 1] == approx(np.column_stack([Y - 0.1 - X, Y + 0.1 + X]))


def test_each_component_is_its_terms_posterior():
    kernel = {"define": {"wave": "rbf(x - x', 0.2)", "line": "x*x'"}, "formula": "wave + line"}
    page = fit(kernel).draw("components")
    x, mean = dict(page.curves)["kernel 1 component 1 mean"]
    solved = np.linalg.solve(rbf(X, X, 0.2) + np.outer(X, X) + 0.04 * np.eye(30), rbf(X, x, 0.2))
    sd = np.sqrt(1 - (solved * rbf(X, x, 0.2)).sum(axis=0))
    assert mean == approx(Y @ solved)
    assert dict(page.curves)["kernel 1 component 1 95% high"][1] == approx(mean + 1.96 * sd, abs=1e-4)
    assert ([ax.get_title() for ax in page.figure.axes], blemishes(page.figure)) == (["wave", "line"], [])


def test_a_sloping_mean_is_a_component():
    run = fit("rbf(x - x', 0.2)", predict={"mean": "c + d*x"})
    (x, line), fitted = curves(run, "components")["kernel 1 component 1 mean"], run.result["predictive"][0]["fitted"]
    assert line == approx(fitted["c"] + fitted["d"] * x)


def test_residuals_are_those_of_a_fit_without_the_row():
    drawn = curves(fit("rbf(x - x', 0.2)", predict={"noise": 0.05}), "residuals")
    covariance = rbf(X, X, 0.2) + 0.05**2 * np.eye(30)
    weights = np.linalg.solve(covariance[1:, 1:], covariance[0, 1:])
    scores = drawn["residuals"][1]
    assert scores[0] == approx((Y[0] - weights @ Y[1:]) / np.sqrt(covariance[0, 0] - weights @ covariance[0, 1:]))
    assert drawn["kernel 1 calibration"][1][50] == approx(100 * np.mean(abs(scores) < 0.6745))


@pytest.mark.parametrize(("noise", "title"), [(0.05, "The bands are too narrow"), (0.2, "The 95% band holds")])
def test_the_title_says_whether_the_bands_hold(noise, title):
    assert fit("rbf(x - x', 0.2)", predict={"noise": noise}).figure("residuals").get_suptitle().startswith(title)


def in_several(kernel, names):
    x = np.random.default_rng(0).normal(size=(25, len(names))) * np.arange(1, len(names) + 1)
    return x, fit(kernel, dict(zip(names, x.T)) | {"y": np.sin(x[:, 0])}, {"x": list(names), "y": "y"})


def test_relevance_is_the_sd_over_the_length_and_slices_pass_through_the_medians():
    x, run = in_several("4*exp(-(x1 - x1')^2/0.5 - (x2 - x2')^2/200)", "pqr")
    assert curves(run, "relevance")["kernel 1 relevance"][1] == approx(x.std(axis=0) / [0.5, 10, np.inf], rel=2e-3)
    along, mean = curves(run)["kernel 1 along x2 mean"]
    rows = np.column_stack(np.broadcast_arrays(np.median(x[:, 0]), along, np.median(x[:, 2])))
    assert mean == approx(run.predict(rows)["mean"])


def test_two_inputs_have_the_mean_beside_the_sd():
    _, run = in_several("rbf(x1 - x1', 1)*rbf(x2 - x2', 3)", "pq")
    drawn = curves(run)
    for name in ("mean", "sd"):
        x1, x2, values = drawn[f"kernel 1 {name}"]
        assert values[20, 50] == approx(run.predict([[x1[20], x2[50]]])[name][0])


def test_the_evidence_shows_the_positive_names_alone():
    run = fit("rbf(x - x', l)", predict={"mean": "m", "noise": "exp(c + d*x)"})
    (ax,), (found,) = run.figure("evidence").axes, run.result["predictive"]
    assert points(lines(ax.figure, "best")[0])[0] == approx([found["fitted"]["l"], found["log_evidence"]])


def test_an_evidence_with_no_bound_is_said_to_have_none():
    run = fit("rbf(x - x', 0.3)", {"x": [0, 0.4, 1] * 2, "y": [1, 0, 2] * 2}, {"noise": None})
    assert all("without end" in words(run.figure(name)) for name in ("predictive", "evidence"))
    assert "determine the others" in words(run.figure("residuals"))


@pytest.mark.parametrize(("name", "reason"), [("components", "is a sum"), ("relevance", "several inputs")])
def test_a_figure_with_no_meaning_is_refused(name, reason):
    with pytest.raises(InputError, match=reason):
        fit("rbf(x - x', 0.3)").figure(name)
