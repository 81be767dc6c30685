import numpy as np
import pytest
from helpers import lines
from pytest import approx

import prmlfig
from prmlfig.plotting.page import Page
from prmlfig.plotting.theme import Theme
from prmlfig.plotting.views.camera import Camera
from prmlfig.plotting.views.rays import Rays
from prmlfig.plotting.views.shading import GAP, HEIGHT, Crossing, by_height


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
    assert prmlfig.laplace(log_density=wells).computed.search.window[:, 0] == approx([-1.16, 1.16], abs=0.01)


@pytest.mark.parametrize("azimuth", [30, 120, 300])
def test_the_higher_surface_hides_the_lower(azimuth):
    """From above: q is higher at the peak that it fits, and p at the other."""
    run = prmlfig.laplace("mixture", view={"elevation": 89, "azimuth": azimuth}, style={"dpi": 50})
    figure, (low, high) = run.figure("approximation"), run.computed.search.window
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
