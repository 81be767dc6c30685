"""What the figures show, read from their artists."""

import ast
from pathlib import Path

import numpy as np
import pytest
from helpers import blemishes, lines, words
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from pytest import approx
from scipy import stats

import prmlfig
from prmlfig.config.presets import PRESETS
from prmlfig.kernels.bases import BASES
from prmlfig.laplace.steps import METHODS
from prmlfig.output import lettering
from prmlfig.plotting.page import Page
from prmlfig.plotting.theme import Theme
from prmlfig.plotting.ticks import Numerals, beside, locator, ticks
from prmlfig.plotting.translations import JAPANESE
from prmlfig.plotting.views.camera import Camera
from prmlfig.plotting.views.rays import Rays
from prmlfig.plotting.views.shading import GAP, HEIGHT, Crossing, by_height

SMALL = {"size": [3, 3], "dpi": 60}


def recorded(run, figure, curve):
    return dict(run.draw(figure).curves)[curve]


@pytest.mark.parametrize("preset", PRESETS)
def test_nothing_is_clipped_or_overlaps_in_any_style(preset):
    style = {"preset": preset, "dpi": 50, "language": "ja" if preset in ("slides", "dark") else "en"}
    one, two, kernel = (
        prmlfig.laplace("prml-4.14", style=style),
        prmlfig.laplace(style=style),
        prmlfig.kernel(style=style),
    )
    for run, name in [(one, "comparison"), (two, "animation"), (two, "search"), (kernel, "overview")]:
        assert blemishes(run.figure(name)) == [], name


@pytest.mark.parametrize(
    ("function", "config", "settings"),
    [
        (prmlfig.laplace, None, {}),
        (prmlfig.laplace, "bioassay", {"view": "contour"}),
        (
            prmlfig.laplace,
            "proportion-logit",
            {"title": "とても長い題名を折り返す $q(z)=\\mathcal{N}(z|z_0,A^{-1})$ ラプラス近似の例"},
        ),
        (prmlfig.laplace, "regression", {"max_iter": 30}),
        (prmlfig.kernel, None, {"n": 11}),
    ],
)
def test_every_figure_fits_three_inches(function, config, settings):
    run = function(config, figures="all", style=SMALL, **settings)
    assert {name: faults for name in run.figures if (faults := blemishes(run.figure(name)))} == {}


@pytest.mark.parametrize("view", [{"azimuth": 30}, {"azimuth": 90}, {"elevation": -30}, {"elevation": 90}])
def test_long_labels_fit_from_any_angle(view):
    labels = {"x0": {"label": "the dose, in milligrams"}, "x1": {"label": "反応の強さ $\\beta$"}}
    assert blemishes(prmlfig.laplace(view=view, variables=labels, style={"dpi": 50}).figure("approximation")) == []


def test_p_and_q_are_normalised_on_the_same_domain_and_the_figure_says_which():
    run = prmlfig.laplace(style={"dpi": 40})
    for name in "pq":
        x, y, z = recorded(run, "approximation", name)
        assert np.trapezoid(np.trapezoid(z, y), x) == approx(1, abs=1e-3)
    shown = words(run.figure("approximation"))
    assert "normalised on the window" in shown
    assert all(number in shown for number in ("1.57", "−3.14", "3.80", "4.75"))
    assert "−0.00" not in shown


@pytest.mark.parametrize(("elevation", "azimuth"), [(26, 30), (26, 120), (26, 300), (5, 0), (70, 200), (-25, 45)])
def test_each_pixel_sees_the_nearest_point_of_a_surface(elevation, azimuth):
    def height(x, y):
        return 0.3 * np.sin(7 * x) * np.cos(5 * y)

    camera, side = Camera(*np.radians([elevation, azimuth])), np.linspace(-0.5, 0.5, 150)
    xs, ys = np.linspace(-0.45, 0.45, 30), np.linspace(-0.9, 0.9, 90)
    rays = Rays(camera, xs, ys, 600, len(side))
    hits = rays.cast(height(side[:, None], side))
    cover, x, y = (rays.picture(hits, part).T for part in (hits.cover, hits.x, hits.y))
    # The same by brute force: march along each line of sight to where it first changes sides.
    nearness = np.linspace(0.75, -0.75, 1500)
    floor = xs[:, None, None, None] * camera.right + nearness[:, None] * camera.near
    sight = (ys[:, None] + nearness * np.sin(camera.elevation)) / np.cos(camera.elevation)
    is_over, is_above = (np.abs(floor) <= 0.5).all(axis=-1), sight > height(floor[..., 0], floor[..., 1])
    crossings = (is_above[..., 1:] != is_above[..., :-1]) & is_over[..., 1:] & is_over[..., :-1]
    hit = crossings.any(axis=-1)
    assert (hit != (cover > 0.5)).mean() < 0.01
    errors = np.abs(np.stack([x, y], axis=-1) @ camera.near - nearness[crossings.argmax(axis=-1)])
    assert np.quantile(errors[hit], 0.99) < 0.005


def cast_on(height, samples, ceiling=np.inf):
    side = np.linspace(-0.5, 0.5, 200)
    rays = Rays(Camera.from_degrees(35, -58), np.linspace(-0.7, 0.7, 400), np.linspace(-0.5, 1.3, 520), samples, 200)
    return rays, rays.cast(height(side[:, None], side), ceiling)


def test_a_cut_surface_ends_on_its_true_rim_even_between_samples():
    """The bowl 20r² reaches 0.8 at r = 0.2, and samples lie up to 0.02 apart."""
    rays, hits = cast_on(lambda x, y: 20 * (x * x + y * y), 60, ceiling=0.8)
    radii, heights = np.hypot(hits.x, hits.y), rays.height(hits)
    is_whole = hits.cover == 1
    assert radii.max() == approx(0.2, abs=0.001)
    assert heights[is_whole] == approx(20 * radii[is_whole] ** 2, abs=0.004)
    assert heights[is_whole].max() == approx(0.8, abs=0.004)


def test_the_top_of_a_cut_hill_is_open():
    _, hits = cast_on(lambda x, y: 0.8 * np.exp(-(x * x + y * y) / 0.08), 100, ceiling=0.8 * np.exp(-0.5))
    assert np.hypot(hits.x, hits.y).min() == approx(0.2, abs=0.005)


def test_a_flat_surface_covers_its_area_and_its_mesh_lies_on_round_coordinates():
    rays, hits = cast_on(lambda x, y: 0.3 + 0 * x * y, 50)
    assert hits.cover.sum() * (1.4 / 399) * rays.pitch == approx(np.sin(np.radians(35)), rel=0.003)
    assert 0.005 < ((hits.cover > 0) & (hits.cover < 1)).mean() < 0.05
    wires = rays.mesh(hits, 4, 1.5)
    distances = np.abs(np.subtract.outer([hits.x, hits.y], np.linspace(-0.5, 0.5, 5))).min(axis=(0, 2))
    assert wires[distances < 0.0005].min() > 0.9
    assert wires[distances > 0.009].max() == 0


@pytest.mark.parametrize("side", [1, -1])
def test_what_comes_back_over_a_horizon_is_in_its_place(side):
    """Two steep roofs in a row, the second the taller; or, upside down, two keels."""

    def height(x, y):
        far = -(x * np.cos(np.radians(58)) - y * np.sin(np.radians(58)))
        return 0.4 + side * np.interp(far, [-0.4, -0.2, 0, 0.1, 0.2], [0, 0.25, 0, 0, 0.6])

    rays, hits = cast_on(height, 60)
    is_on_wall = np.abs(np.abs(rays.height(hits) - 0.4) - 0.38) < 0.12
    errors = np.abs(rays.height(hits) - height(hits.x, hits.y))[is_on_wall & (hits.cover == 1)]
    assert len(errors) > 2000 and np.quantile(errors, 0.97) < 0.003


def test_the_mesh_draws_no_line_along_a_fold():
    rays, hits = cast_on(lambda x, y: 0.9 * np.exp(-(x * x + y * y) / 0.01), 200)
    is_off_lines = (np.maximum(np.abs(hits.x), np.abs(hits.y)) < 0.45) & (np.hypot(hits.x, hits.y) > 0.25)
    assert (rays.mesh(hits, 1, 1.0)[is_off_lines] > 0).sum() < 10


def painted(paint, rays, hits):
    return paint(rays, 1.0).take(hits.pixels).view(np.uint8).reshape(-1, 4).astype(float)


@pytest.mark.parametrize("is_q", [False, True])
def test_a_surface_has_the_colour_of_its_height_and_the_light_of_its_slope(is_q):
    """A roof with its ridge along y, so that nothing but the mesh may change along y."""
    side = np.linspace(-0.5, 0.5, 200)
    z = (0.7 - 0.4 * np.abs(side)[:, None] + 0 * side).astype(np.float32)
    rays, hits = cast_on(lambda x, y: z, 100)
    with Page(Theme(prmlfig.laplace(figures="none").config)) as page:
        page.panels((4, 4))
        crossing = Crossing(page, rays.camera, np.full_like(z, GAP))
        crossing.show(z)
        colours = painted(crossing.paint if is_q else by_height(page, rays.camera, z), rays, hits)

    def colour_at(x, y):
        return np.median(colours[np.hypot(hits.x - x, hits.y - y) < 0.015, :3], axis=0)

    assert colour_at(0.32, 0.32) == approx(colour_at(0.32, -0.32), abs=2)
    assert np.abs(colour_at(0.32, 0.32) - colour_at(-0.32, 0.32)).max() > 3
    if not is_q:
        own = np.array(page.theme.cmap((0.7 - 0.4 * 0.32 - GAP) / HEIGHT)[:3])
        assert colour_at(0.32, 0.32) / colour_at(0.32, 0.32).sum() == approx(own / own.sum(), abs=0.015)


def test_quick_lettering_puts_ink_where_matplotlib_does():
    def inked(draw):
        figure = Figure((3, 0.6), dpi=100)
        text, canvas = figure.text(0.5, 0.3, "step 11 of 160", ha="center", fontsize=20), FigureCanvasAgg(figure)
        draw(text, canvas.get_renderer())
        return np.asarray(canvas.buffer_rgba())[..., 3].sum(axis=0).cumsum()

    ours, theirs = inked(lettering.draw), inked(Text.draw)
    shares = np.linspace(0.02, 0.98, 25)
    assert (
        np.median(np.abs(np.searchsorted(ours, shares * ours[-1]) - np.searchsorted(theirs, shares * theirs[-1]))) < 3
    )


@pytest.mark.parametrize("azimuth", [0, 90, 180, 270])
def test_columns_that_miss_the_floor_leave_the_others_alone(azimuth):
    camera, ys = Camera.from_degrees(26, azimuth), np.linspace(-0.3, 0.6, 90)
    rays = Rays(camera, np.linspace(-0.52, 0.52, 40), ys, 50, 9)
    hits = rays.cast(np.full((9, 9), 0.2))
    assert rays.height(hits)[hits.cover == 1] == approx(0.2, abs=1e-4)
    assert hits.cover.sum() == approx(38 * np.sin(camera.elevation) / rays.pitch, rel=0.01)


def test_q_does_not_hide_p_where_both_have_vanished():
    rays, hits = cast_on(lambda x, y: GAP + 0 * x * y, 100)
    with Page(Theme(prmlfig.laplace(figures="none").config)) as page:
        page.panels((4, 4))
        crossing = Crossing(page, rays.camera, np.full((200, 200), GAP, np.float32))
        colours = []
        for lift in (0, 0.0005, 0.02):
            crossing.show(crossing.p + lift)
            colours.append(np.median(painted(crossing.paint, rays, hits), axis=0))
    assert colours[1] == approx(colours[0], abs=3) and np.abs(colours[2] - colours[0]).max() > 15


def test_a_lone_tick_gives_a_scale():
    assert ticks(locator(0, 2.3e-5, 1, True), 0, 2.3e-5)[1] == ["2×10⁻⁵"]


def test_strips_leave_no_seams(monkeypatch):
    def pixels():
        figure = prmlfig.laplace("banana", view="surface", style={"dpi": 50}).figure("energy")
        figure.canvas.draw()
        return np.array(figure.canvas.buffer_rgba()).astype(int)

    whole = pixels()
    monkeypatch.setattr("prmlfig.plotting.views.artist.STRIP", 20_000)
    assert np.abs(pixels() - whole).max() <= 2


def test_narrow_peaks_stand_clear_of_the_frame():
    wells = "log(exp(normal_lpdf(x, -1, 0.004)) + exp(normal_lpdf(x, 1, 0.004))) - y^2 - z^2"
    assert prmlfig.laplace(log_density=wells).search.window[:, 0] == approx([-1.16, 1.16], abs=0.01)


@pytest.mark.parametrize("azimuth", [30, 120, 300])
def test_the_higher_surface_hides_the_lower(azimuth):
    """From above: q is higher at the peak that it fits, and p at the other."""
    run = prmlfig.laplace("mixture", view={"elevation": 89, "azimuth": azimuth}, style={"dpi": 50})
    figure, (low, high) = run.figure("approximation"), run.search.window
    figure.canvas.draw()
    pixels, camera = np.array(figure.canvas.buffer_rgba())[::-1].astype(int), Camera(*np.radians([89, azimuth]))

    def blueness(*point):
        x, y = figure.axes[0].transData.transform(camera.project((point - low) / (high - low) - 0.5, 0.6)).astype(int)
        return np.median((pixels[..., 2] - pixels[..., 0])[y - 5 : y + 5, x - 5 : x + 5])

    assert blueness(1.5, 1.35) < -50 < 0 < blueness(-1.5, -1)


def test_the_search_is_drawn_over_the_surface():
    figure = prmlfig.laplace(method="gd").figure("search")
    (path,), (surface,) = lines(figure, "path"), figure.findobj(lambda artist: artist.get_gid() == "surface")
    assert len(path.get_xdata()) == 161
    assert path.get_zorder() > surface.get_zorder()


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


def test_figure_6_1_has_the_books_layout():
    figure = prmlfig.kernel("prml-6.1").figure("overview")
    assert [ax.get_ylim() for ax in figure.axes] == [(-1, 1), (0, 1), (0, 1), (-0.4, 1), (0, 2), (0, 6)]
    assert [len(ax.collections[0].get_segments()) for ax in figure.axes[:3]] == [11] * 3
    assert [mark.get_xdata()[0] for mark in lines(figure, "xprime")] == [-0.5, 0, 0]


def test_the_heat_map_has_x_across_and_xprime_up():
    figure = prmlfig.kernel(kernel="x + 10*x'", xprime=0.3).figure("gram")
    image = figure.axes[0].images[0]
    assert (image.origin, image.get_array()[0, -1]) == ("lower", -9)
    assert "no valid kernel" in words(figure)


def test_the_buildup_ends_on_the_kernel():
    run = prmlfig.kernel(basis="gaussian", n=200, frames=7)
    assert lines(run.figure("buildup"), "sum")[0].get_ydata() == approx(run.kernels[0].slices[0])


def test_a_narrow_axis_keeps_two_ticks():
    assert ticks(locator(0.81, 1.19, 7, True), 0.81, 1.19)[1] == ["0.9", "1.1"]
    assert Numerals().format_ticks([0.75, 0.85]) == ["0.75", "0.85"]


def test_numerals():
    assert Numerals().format_ticks([-0.5, -1e-17, 0.5]) == ["−0.5", "0.0", "0.5"]
    assert Numerals().format_ticks([1e6 + 0.25, 1e6 + 0.5]) == ["1000000.25", "1000000.50"]
    assert [beside(-1e-9, 4), beside(2.5e-12, 2.5e-12)] == ["0.00", "2.50×10⁻¹²"]


def test_every_phrase_has_its_japanese_and_every_translation_is_used():
    folder = Path(prmlfig.__file__).parent
    sources = [path for path in folder.rglob("*.py") if path.name != "translations.py"]
    nodes = [node for path in sources for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    calls = [node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("translate")]
    phrases = {call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)}
    phrases |= {row.title for row in [*METHODS.values(), *BASES.values()]}
    assert phrases <= JAPANESE.keys()
    assert JAPANESE.keys() <= {node.value for node in nodes if isinstance(node, ast.Constant)}
