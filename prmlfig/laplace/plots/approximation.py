"""p with q over it: at the mode as a still, and at each step of the search as an animation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from prmlfig.laplace.density_grid import DensityGrid
from prmlfig.laplace.iterates import Iterate
from prmlfig.laplace.plots.captions import domain_caption, transformed_names, verdict
from prmlfig.laplace.plots.common import (
    ENERGY_REACH,
    axis_label,
    frame_curves,
    key_of,
    line_of,
    one_panel,
    p_name,
    tilded,
    view_of,
)
from prmlfig.laplace.plots.readout import Readout
from prmlfig.laplace.result import LaplaceResult
from prmlfig.laplace.steps import METHODS
from prmlfig.numerics import Array
from prmlfig.plotting.marks import dot, draw_p, headroom, p_line, padded, path_line, q_line
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.views.artist import SurfaceArtist
from prmlfig.plotting.views.surface import SurfaceView


class _Drawing(NamedTuple):
    show: Callable[[Iterate], None]
    moving: list[Artist]
    legend: list[tuple[Artist, str]]


def approximation(result: LaplaceResult, page: Page) -> None:
    grid = result.numbers.grid
    _draw(
        result, page, grid, [result.numbers.last_iterate], page.translate("The Laplace approximation"), is_moving=False
    )
    page.record("q", *grid.coordinates, grid.q(result.fit.mode.gaussian))


def animation(result: LaplaceResult, page: Page) -> None:
    method = page.translate(METHODS[result.search.trace.method].title)
    title = page.translate("{method}: the Laplace approximation at each step", method=method)
    _draw(result, page, result.numbers.animation_grid, result.numbers.iterates, title, is_moving=True)


def _draw(
    result: LaplaceResult, page: Page, grid: DensityGrid, iterates: list[Iterate], title: str, is_moving: bool
) -> None:
    is_line = result.target.dimensions == 1
    axes = page.two_panels((10, 5.4)) if is_line and is_moving else [one_panel(result, page)]
    final = grid.q(result.fit.mode.gaussian)
    others = (
        {name: np.exp(logs) for name, logs in result.numbers.log_densities.items() if name != "laplace"}
        if is_line and not is_moving
        else {}
    )
    top = max(map(grid.summit, [grid.p, final, *others.values()]))
    # Earlier Gaussians get room too, but not so much that the last is dwarfed.
    tallest = max(grid.height_at_mean(here.q) for here in iterates if here.q)
    top = float(np.clip(tallest, top, 2 * top))
    caption = domain_caption(result, page, grid.is_windowed, grid.share_outside, bool(others))
    if not is_line and page.theme.config.view.type == "contour":
        caption += " " + page.translate("Their contours are at the same heights.")
    elif not is_line and tallest > 1.04 * top:
        caption += " " + page.translate("A taller $q$ is cut off.")
    drawing = (
        _curves(result, page, axes, grid, top) if is_line else _surfaces(result, page, axes[0], grid, top, is_moving)
    )
    if result.model.latent:
        caption += " " + page.translate(
            r"$q$ is fitted to $\tilde f$, in which the latent variables are integrated out."
        )
    if transformed_names(result):  # μ and Σ are not in the axes' units
        title = page.translate("{title}, in {names}", title=title, names=transformed_names(result))
    aside = page.is_wide and not is_line
    if others:  # μ and σ² would be those of one among several
        for name, values in others.items():
            page.plot(axes[0], name, grid.axes[0], values, **line_of(page, name))
        drawing.legend[1:] = [key_of(result, page, name) for name in result.numbers.log_densities]
        title = verdict(result, page)
    has_readout = page.has_margins and not others
    readout = (
        Readout(page, iterates, result.fit.mode.gaussian.sd, with_step=is_moving, stacked=aside)
        if has_readout
        else None
    )
    page.finish(title, drawing.legend, caption, readout.box if readout else None, aside)

    def show(frame: int) -> None:
        drawing.show(iterates[frame])
        if readout:
            readout.show(frame)

    steps = [page.translate("step {step} of {last}", step=here.step, last=iterates[-1].step) for here in iterates]
    page.animate(steps, show, [*drawing.moving, *(readout.cells if readout else [])])


def _surfaces(result: LaplaceResult, page: Page, ax: Axes, grid: DensityGrid, top: float, is_moving: bool) -> _Drawing:
    translate, target = page.translate, result.target
    label = axis_label(result, "density", "$p,\\ q$")
    view = view_of(result, page, ax, grid, "density", (0, 1.04 * top), label)
    show_q, moving, handles = view.overlay(grid.p)
    if is_moving and isinstance(surface := moving[0], SurfaceArtist):
        surface.is_moving = True
    page.record("p", *grid.coordinates, grid.p)
    ring, spot = {"color": page.colours.q, "linewidth": 2 * page.stroke}, dot(page, "o", 8, page.colours.q)
    ring["color"] = ring["color"] if isinstance(view, SurfaceView) else page.colours.ink
    ellipse = view.floor_lines("ellipse", ring)
    path = view.floor_lines("path", path_line(page) | {"markeredgewidth": 0}) if is_moving else []
    point = view.line("point", spot)
    ring_name = r"1$\sigma$ ellipse" if grid.scales or not target.is_transformed else r"image of the 1$\sigma$ ellipse"
    legend = [
        *zip(handles, (p_name(result, page), "$q$")),
        (handle(ring), translate(ring_name)),
        (handle(spot), r"$\mu$"),
    ]

    def show(here: Iterate) -> None:
        show_q(grid.q(here.q) if here.q else None)
        view.trace(ellipse, target.to_x(here.q.ellipse()) if here.q else np.empty((0, 2)))
        view.trace(path, result.numbers.path[: here.step + 1 : 1 + here.step // 2000])
        view.trace([point], result.numbers.path[here.step, None])

    if is_moving:
        legend.append((handle(path_line(page)), translate("path")))
    return _Drawing(show, [*moving, *ellipse, *path, point], legend)


def _curves(result: LaplaceResult, page: Page, axes: list[Axes], grid: DensityGrid, top: float) -> _Drawing:
    """p and q; and on a second panel, if there is one, E and its parabola."""
    translate, (x,), energies = page.translate, grid.axes, result.search.trace.energies
    ax = axes[0]
    label = axis_label(result, "density", "$p,\\ q$")
    frame_curves(result, ax, grid, "density", headroom(top), label)
    spot = dot(page, "o", 8, page.colours.q)
    legend = [
        (draw_p(page, ax, "p", x, grid.p), p_name(result, page)),
        (handle(q_line(page)), "$q$"),
        (handle(spot), r"$\mu$"),
    ]
    moving = [
        *ax.plot([], [], **q_line(page), gid="q"),
        *ax.plot([], [], **spot, gid="point", clip_on=False, in_layout=False),
    ]
    for ax in axes[1:]:
        span = padded(
            *grid.energy_span(
                ENERGY_REACH[1] / 4,
                energies[(x[0] <= result.numbers.path[:, 0]) & (result.numbers.path[:, 0] <= x[-1])],
            )
        )
        frame_curves(result, ax, grid, "energy", span, axis_label(result, "energy"))
        page.plot(ax, "energy", x, grid.energy, **p_line(page))
        trail = path_line(page) | {"linestyle": "none", "markersize": 4.5 * page.unit}
        for name, style in (("parabola", q_line(page)), ("path", trail), ("point", spot)):
            moving += ax.plot([], [], **style, gid=name)
        legend[:2] = [
            (legend[0][0], tilded(result, translate("$p$, and $E$"))),
            (legend[1][0], translate("$q$, and the parabola fitted to $E$")),
        ]
        legend.append((handle(trail), translate("path")))

    def show(here: Iterate) -> None:
        at, nothing = result.numbers.path[here.step], (np.empty(0), np.empty(0))
        data: list[tuple[Array, Array]] = [
            (x, grid.q(here.q)) if here.q else nothing,
            (at, np.zeros(1)) if x[0] <= at[0] <= x[-1] else nothing,
            (x, np.clip(here.parabola(grid.u), -1e150, 1e150)),
            (result.numbers.path[: here.step, 0], energies[: here.step]),
            (at, np.array([here.energy])),
        ]
        for line, (xs, ys) in zip(moving, data):
            line.set_data(xs, ys)

    return _Drawing(show, [*moving], legend)
