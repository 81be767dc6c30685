"""Every Laplace figure, against a density whose p, q and searches are known without prmlfig.

x is gamma(6) and y given x is normal(x/2, 1). The mode is (5, 2.5).
"""

from functools import cache

import matplotlib
import numpy as np
import pytest
from helpers import colour_at, frame, lines, pixels, points, words
from pytest import approx
from scipy import integrate, stats

import prmlfig

START, RATE = [8.0, 1.0], 0.5
Z = 120 * np.sqrt(2 * np.pi)
Q = stats.multivariate_normal([5, 2.5], [[5, 2.5], [2.5, 2.25]])
P_X, Q_X = stats.gamma(6), stats.norm(5, np.sqrt(5))
WINDOW = np.array([[0.5, -2], [14, 9]])
ELEVATION, AZIMUTH = np.radians([30, -50])


@cache
def plane(view="contour"):
    return prmlfig.laplace(
        log_density="5*log(x) - x - (y - x/2)^2/2",
        variables={"x": {"support": [0, "inf"], "range": WINDOW[:, 0]}, "y": {"range": WINDOW[:, 1]}},
        start=START,
        method="gd",
        learning_rate=RATE,
        frames=200,
        view={"type": view, "elevation": 30, "azimuth": -50},
        style={"dpi": 60},
    )


@cache
def line():
    variables = {"x": {"support": [0, "inf"], "range": [0.5, 14]}}
    return prmlfig.laplace(density="x^5*exp(-x)", variables=variables, start=2, method="gd", learning_rate=2)


def p(xy):
    x, y = np.moveaxis(xy, -1, 0)
    return P_X.pdf(x) * stats.norm.pdf(y, x / 2)


def energy(xy):
    return -np.log(Z * p(xy))


def gradient(x, y):
    return np.array([1 - 5 / x - (y - x / 2) / 2, y - x / 2])


def hessian(x, _):
    return np.array([[5 / x**2 + 0.25, -0.5], [-0.5, 1]])


def iterates(step, count):
    path = [np.array(START)]
    for _ in range(count):
        path.append(path[-1] - step(*path[-1]))
    return np.array(path)


def descent(count):
    return iterates(lambda x, y: RATE * gradient(x, y), count)


def sigmas(xy, q=Q):
    offsets = xy - q.mean
    return np.sqrt(np.einsum("ij,ij->i", offsets @ np.linalg.inv(q.cov), offsets))


def projected(xy, height):
    """Where a point falls in a surface view. `height` runs from 0 at the floor to 1 at the top of the box."""
    x, y = ((xy - WINDOW[0]) / np.ptp(WINDOW, axis=0) - 0.5).T
    across, near = y * np.cos(AZIMUTH) - x * np.sin(AZIMUTH), x * np.cos(AZIMUTH) + y * np.sin(AZIMUTH)
    return np.stack([across, height * np.cos(ELEVATION) - near * np.sin(ELEVATION)], axis=-1)


def lifted(share):
    """The height of a value that is `share` of the way up the vertical scale, which starts above the floor."""
    return 0.42 + 0.58 * share


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("function", lambda x: 120 * P_X.pdf(x)),
        ("density", P_X.pdf),
        ("energy", lambda x: x - 5 * np.log(x)),
    ],
)
def test_f_p_and_e_in_one_variable(name, expected):
    figure = line().figure(name)
    x, y = points(lines(figure, name)[0]).T
    assert y == approx(expected(x), abs=1e-6)
    assert figure.axes[0].get_xlim() == (x[0], x[-1]) == (0.5, 14)
    low, high = figure.axes[0].get_ylim()
    assert low < y.min() and y.max() < high < y.max() + 0.2 * np.ptp(y)


@pytest.mark.parametrize(
    ("name", "expected"), [("function", lambda xy: Z * p(xy)), ("density", p), ("energy", energy), ("search", energy)]
)
def test_a_flat_map_has_the_colours_that_its_scale_gives_the_values(name, expected):
    figure = plane().figure(name)
    picture, ax = pixels(figure), figure.axes[0]
    low, high = ax.child_axes[0].get_ylim()
    for spot in np.array([[4.0, 2.3], [3, 2.5], [7, 4.5], [10, 5.5], [4, 5]]):
        share = (expected(spot) - low) / (high - low)
        assert colour_at(picture, ax, spot) == approx(matplotlib.colormaps["viridis"](share, bytes=True)[:3], abs=25)


def test_the_density_says_its_normaliser():
    assert f"$Z$ = {Z:.1f}" in words(plane().figure("density"))


def test_a_surface_stands_at_the_height_of_p_above_its_contours():
    figure = plane("surface").figure("density")
    picture, ax, top = pixels(figure), figure.axes[0], p(Q.mean)
    for spot in np.array([[5.0, 2.3], [5.5, 1.5], [8, 3.5], [10, 0]]):  # on the slopes that face the camera
        share = p(spot) / top
        seen = colour_at(picture, ax, projected(spot, lifted(share)))
        unlit = matplotlib.colormaps["viridis"](np.linspace(0, 1, 101))[:, :3]
        likeness = unlit @ seen / np.linalg.norm(unlit, axis=1)
        assert likeness.argmax() / 100 == approx(share, abs=0.08)
    to_floor = np.linalg.inv(projected(np.eye(2), 0) - projected(np.zeros(2), 0))
    for contour, share in zip(lines(figure, "contour"), np.linspace(0.06, 0.9, 7), strict=True):
        assert p((points(contour) - projected(np.zeros(2), 0)) @ to_floor) == approx(share * top, rel=0.02)


def test_the_search_in_one_variable_lies_on_e():
    figure = line().figure("search")
    x, height = points(lines(figure, "path")[0]).T
    assert x[:2] == approx([2, 5])
    assert height == approx(x - 5 * np.log(x))


def test_the_search_in_two_variables_is_gradient_descent():
    figure, path = plane().figure("search"), descent(len(plane().trace) - 1)
    assert points(lines(figure, "path")[0]) == approx(path)
    assert points(lines(figure, "start")[0]) == approx(path[:1])
    assert points(lines(figure, "mode")[0]) == approx(Q.mean[None])
    assert f"after {len(path) - 1} steps" in words(figure)


def test_the_search_on_a_surface_rides_on_e_above_its_shadow():
    figure, path = plane("surface").figure("search"), descent(len(plane().trace) - 1)
    assert points(lines(figure, "shadow")[0]) == approx(projected(path, 0))
    rise = (points(lines(figure, "path")[0]) - projected(path, 0))[:, 1] / np.cos(ELEVATION)
    top = np.ceil(energy(Q.mean) + 15)
    assert rise == approx(lifted((energy(path) - energy(Q.mean)) / (top - energy(Q.mean))), abs=1e-3)


def test_the_search_in_three_variables_is_drawn_by_step():
    run = prmlfig.laplace(log_density="-(a^2 + b^2/2 + c^2)/2", start=[1, 2, 3], method="gd", learning_rate=0.5)
    figure, steps = run.figure("search"), np.arange(len(run.trace))
    assert lines(figure, "c")[0].get_ydata() == approx(3 * 0.5**steps)
    assert lines(figure, "b")[0].get_ydata() == approx(2 * 0.75**steps)
    assert lines(figure, "energy")[0].get_ydata() == approx(5 * 0.25**steps + 0.75 ** (2 * steps))


def test_the_approximation_in_one_variable():
    figure = line().figure("approximation")
    for name, family in (("p", P_X), ("q", Q_X)):
        x, y = points(lines(figure, name)[0]).T
        assert y == approx(family.pdf(x), abs=1e-7)
    assert points(lines(figure, "point")[0]) == approx(np.array([[5, 0]]))


def test_the_approximation_in_two_variables_has_contours_of_equal_heights_and_a_one_sigma_ellipse():
    figure = plane().figure("approximation")
    of_p, of_q = p(points(lines(figure, "p")[0])), Q.pdf(points(lines(figure, "q")[0]))
    assert np.abs(np.log(of_q[:, None] / of_p)).min(axis=1).max() < 0.01
    assert len(np.unique(np.log(of_q).round(0))) > 1
    assert sigmas(points(lines(figure, "ellipse")[0])) == approx(1, abs=1e-6)
    assert points(lines(figure, "point")[0]) == approx(Q.mean[None])
    assert all(number in words(figure) for number in ("5.00 | 2.50 | 2.50 | 2.25", "5.00 | 2.50"))


def test_a_middle_frame_shows_the_gaussian_of_that_step():
    figure, path = frame(plane(), "animation", 3), descent(3)
    q = stats.multivariate_normal(path[-1], np.linalg.inv(hessian(*path[-1])))
    assert points(lines(figure, "path")[0]) == approx(path)
    assert sigmas(points(lines(figure, "ellipse")[0]), q) == approx(1, abs=1e-6)
    heights = q.pdf(points(lines(figure, "q")[0]))
    assert np.abs(np.log(heights[:, None] / p(points(lines(figure, "p")[0])))).min(axis=1).max() < 0.01
    assert "step 3 of" in words(figure) and f"{q.cov[0, 0]:.2f}" in words(figure)


def test_a_middle_frame_in_one_variable_shows_the_parabola_of_that_step():
    run = prmlfig.laplace(density="x^5*exp(-x)", start=2, method="gd", learning_rate=0.5, frames=500)
    figure, at = frame(run, "animation", 1), 2.75
    x, parabola = points(lines(figure, "parabola")[0]).T
    assert parabola == approx(at - 5 * np.log(at) + (1 - 5 / at) * (x - at) + 2.5 * (x / at - 1) ** 2)
    x, q = points(lines(figure, "q")[0]).T
    assert q == approx(stats.norm.pdf(x, at, at / np.sqrt(5)))


def test_the_comparison_in_one_variable():
    figure = line().figure("comparison")
    expected = {"p": P_X.pdf, "q": Q_X.pdf, "minus ln p": lambda x: -P_X.logpdf(x)}
    for name, function in (expected | {"minus ln q": lambda x: -Q_X.logpdf(x)}).items():
        x, y = points(lines(figure, name)[0]).T
        assert y == approx(function(x), abs=1e-6), name
    distance = 1 - integrate.quad(lambda x: min(P_X.pdf(x), Q_X.pdf(x)), 0, 40, points=[2, 5, 7])[0]
    assert f"total variation = {distance:.3f}" in words(figure)
    assert f"true ln $Z$ = {np.log(120):.3f}" in words(figure)
    assert "is fair" in words(figure)


def test_the_comparison_shows_p_minus_q_in_their_own_colours():
    figure = plane().figure("comparison")
    ax = figure.axes[1]
    gap = ax.images[0].get_array()
    x, y = np.meshgrid(np.linspace(*WINDOW[:, 0], gap.shape[1]), np.linspace(*WINDOW[:, 1], gap.shape[0]))
    assert np.asarray(gap) == approx(p(np.dstack([x, y])) - Q.pdf(np.dstack([x, y])), abs=1e-6)
    picture = pixels(figure)
    (red, _, blue), (q_red, _, q_blue) = colour_at(picture, ax, (9.5, 4.7)), colour_at(picture, ax, (1.2, 0.6))
    assert blue > red + 30 and q_red > q_blue + 30


def test_the_comparison_has_both_marginals():
    figure = plane().figure("comparison")
    x, density = points(lines(figure, "p(x)")[0]).T
    assert density == approx(P_X.pdf(x), abs=1e-5)
    y, density = points(lines(figure, "q(y)")[0]).T
    assert density == approx(stats.norm.pdf(y, 2.5, 1.5), abs=1e-6)


def test_convergence_shows_each_methods_path_and_distance_in_sigmas():
    figure = plane().figure("convergence")
    newton = iterates(lambda x, y: np.linalg.solve(hessian(x, y), gradient(x, y)), 3)
    for method, path in (("gd", descent(20)), ("plain-newton", newton)):
        assert points(lines(figure, f"{method} path")[0])[: len(path)] == approx(path)
        steps, distances = points(lines(figure, f"{method} error")[0])[: len(path)].T
        assert (steps, distances) == (approx(range(len(path))), approx(sigmas(path), abs=1e-6))


def test_pairs_has_contours_that_enclose_what_they_say():
    run = prmlfig.laplace(log_density="5*log(x) - x - (y - x/2)^2/2 - z^2", variables={"x": {"support": [0, "inf"]}})
    figure, rng = run.figure("pairs"), np.random.default_rng(0)
    x = P_X.rvs(20_000, random_state=rng)
    draws = {"p": np.column_stack([x, rng.normal(x / 2)]), "q": Q.rvs(20_000, random_state=rng)}
    panel = figure.axes[1]
    for name in "pq":
        contours = [matplotlib.path.Path(points(one)) for one in panel.lines if one.get_gid() == name]
        assert [contour.contains_points(draws[name]).mean() for contour in contours] == approx([0.95, 0.5], abs=0.03)
    assert (figure.axes[3].get_xlabel(), panel.get_ylabel()) == ("$x$", "$y$")
    x, q = points(lines(figure, "q(x)")[0]).T
    assert q == approx(Q_X.pdf(x), abs=1e-3)


@pytest.mark.parametrize(
    ("formula", "settings", "family"),
    [
        ("gamma_lpdf(x - 3, 4, 1)", {"support": [3, "inf"], "transform": "log"}, stats.gamma(4, 3)),
        ("beta_lpdf((x - 2)/5, 3, 6)", {"support": [2, 7], "transform": "logit"}, stats.beta(3, 6, 2, 5)),
    ],
)
def test_a_transform_on_a_shifted_support(formula, settings, family):
    figure = prmlfig.laplace(log_density=formula, variables={"x": settings}).figure("approximation")
    x, density = points(lines(figure, "p")[0]).T
    assert density == approx(family.pdf(x), abs=1e-6)
    assert np.trapezoid(lines(figure, "q")[0].get_ydata(), x) == approx(1, abs=0.03)


def test_the_search_in_one_variable_marks_its_ends():
    figure = line().figure("search")
    assert [points(lines(figure, name)[0])[0, 0] for name in ("start", "mode")] == approx([2, 5])


def test_a_middle_frame_marks_its_own_iterate():
    assert points(lines(frame(plane(), "animation", 3), "point")[0]) == approx(descent(3)[-1:])


def test_the_numerals_of_a_surface_stand_beside_their_values():
    figure = plane("surface").figure("density")
    notes = [(note.get_text().replace("−", "-"), np.array(note.xy)) for note in figure.axes[0].texts]
    numerals = [(float(text), at) for text, at in notes if "$" not in text]
    for value, at in numerals:
        on_x, on_y = projected(np.array([[value, -2], [14, value]]), 0)
        upright = projected(WINDOW[0], lifted(value / p(Q.mean)))
        assert np.abs([on_x - at, on_y - at, upright - at]).max(axis=1).min() < 2e-3
    assert len(numerals) > 6


def test_the_captions_scores_are_the_checks():
    run = plane()
    shown = words(run.figure("comparison"))
    assert f"by Laplace = {-energy(Q.mean) - Q.logpdf(Q.mean):.3f}" in shown
    divergence = P_X.expect(lambda x: P_X.logpdf(x) - Q_X.logpdf(x))
    assert f"q$) = {divergence:.3f}" in shown


@pytest.mark.parametrize("name", ["approximation", "comparison", "pairs"])
def test_the_legend_matches_the_lines(name):
    figure = plane().figure(name)
    (legend,) = figure.legends
    key = dict(zip([text.get_text() for text in legend.get_texts()], legend.legend_handles))
    assert key["$q$"].get_color() == lines(figure, "q")[0].get_color() != lines(figure, "p")[0].get_color()
    assert key["$q$"].get_linestyle() == lines(figure, "q")[0].get_linestyle() != "-"


def test_axes_are_labelled_with_their_own_variables():
    for name in ("density", "search", "approximation", "comparison", "convergence"):
        ax = plane().figure(name).axes[0]
        assert (ax.get_xlabel(), ax.get_ylabel()) == ("$x$", "$y$"), name
    assert [ax.get_xlabel() for ax in plane().figure("comparison").axes[2:]] == ["$x$", "$y$"]


def test_the_readout_gives_mu_and_then_sigma():
    assert r"$\mu$ = | 5.00 | 2.50 | $\Sigma$ = | 5.00 | 2.50 | 2.50 | 2.25" in words(plane().figure("approximation"))


def test_convergence_marks_the_start_and_the_mode():
    figure = plane().figure("convergence")
    assert [points(lines(figure, name)[0])[0] for name in ("start", "mode")] == [approx(START), approx(Q.mean)]


def test_the_default_window_holds_q():
    low, high = prmlfig.laplace(log_density="-(x - 3)^2/8").figure("approximation").axes[0].get_xlim()
    assert (low, high) == approx((3 - 7, 3 + 7), abs=1e-3)
