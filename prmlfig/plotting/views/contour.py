"""A function of two variables, seen flat. A surface view has the same methods, so plots treat both alike."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from contourpy import contour_generator
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from prmlfig.numerics import Array
from prmlfig.numerics.regions import Polyline
from prmlfig.plotting.marks import Style, p_line, q_line
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.scales import set_axis
from prmlfig.transforms import LINEAR, Scales


class Overlay(NamedTuple):
    show: Callable[[Array | None], None]  # takes q
    moving: list[Artist]
    handles: list[Artist]  # of p and q


class Box(NamedTuple):
    """What a view shows: a grid's two axes, and a `span` of heights. `labels` names x, y and the height."""

    axes: list[Array]
    labels: list[str]
    scales: Scales = LINEAR
    span: tuple[float, float] = (0, 1)


class ContourView:
    def __init__(self, page: Page, ax: Axes, box: Box) -> None:
        self.page, self.ax = page, ax
        self.axes, self.labels, self.scales, self.span = box.axes, box.labels, box.scales, page.shared(box.span)
        self.window = np.array([[x[0], x[-1]] for x in box.axes]).T
        self.frame()

    def frame(self) -> None:
        for i, axis in enumerate((self.ax.xaxis, self.ax.yaxis)):
            set_axis(axis, self.scales.of(i), *self.window[:, i])
        self.ax.set(xlabel=self.labels[0], ylabel=self.labels[1])
        self.ax.spines[:].set_visible(True)

    def place(self, points: Array, heights: Array | None = None) -> Array:
        """Points, on the floor or at `heights`, in the axes' coordinates."""
        return points

    def line(self, name: str, style: Style) -> Line2D:
        return self.ax.add_line(handle({"zorder": 5, "gid": name, "in_layout": False} | style))

    def floor_lines(self, name: str, style: Style) -> list[Line2D]:
        return [self.line(name, style)]

    def trace(self, lines: list[Line2D], points: Array) -> None:
        """Lay `lines` through `points`, cut where they leave the window."""
        self.lay(lines, self.scales.clip(points, self.window))

    def lay(self, lines: list[Line2D], polyline: Polyline, heights: Array | None = None) -> None:
        """Only the polyline's own vertices get markers."""
        placed = self.place(polyline.points, None if heights is None else np.clip(heights, *self.span))
        for line in lines:
            line.set_data(*placed.T)
            line.set_markevery(polyline.vertices)

    def contours(self, values: Array, levels: Array) -> list[Array]:
        """For each level, all its lines as one array with gaps of NaN."""
        x, y = self.axes
        return contour_lines(x, y, values.T, levels)

    @property
    def levels(self) -> Array:
        return np.asarray(self.span[0] + (self.span[1] - self.span[0]) * np.linspace(0.06, 0.9, 7))

    def field(self, values: Array) -> None:
        low, high = self.span
        levels = np.linspace(low, high, 21)
        shown = np.ma.masked_invalid(np.clip(values, low - (high - low), high + (high - low)).T)
        cmap = self.page.theme.cmap.with_extremes(over=self.page.colours.rule)
        filled = self.ax.contourf(
            *self.axes, shown, levels + 1e-12 * (high - low) * np.linspace(-1, 1, 21), cmap=cmap, extend="both"
        )
        filled.set(edgecolor="face", linewidth=0.4, antialiased=True)
        self.page.scale_bar(self.ax, cmap, self.span, values, self.labels[2])

    def overlay(self, p: Array) -> Overlay:
        """Contours of p and q at the same heights."""
        page, levels = self.page, self.levels[::2]
        ramp = page.theme.ramp(page.colours.background, page.colours.p_fill)
        self.ax.contourf(*self.axes, p.T, levels, cmap=ramp, vmin=-0.4 * self.span[1], vmax=levels[-1], extend="max")
        style = p_line(page) | {"linewidth": 1.1 * page.stroke}
        self.line("p", style | {"zorder": 2}).set_data(*np.vstack(self.contours(p, levels)).T)
        line = self.line("q", q_line(page) | {"linewidth": 1.5 * page.stroke, "zorder": 3})

        def show(q: Array | None) -> None:
            line.set_data(*np.vstack([np.empty((0, 2))] if q is None else self.contours(q, levels)).T)

        return Overlay(show, [line], [handle(style), handle(q_line(page))])


def contour_lines(x: Array, y: Array, heights: Array, levels: Array) -> list[Array]:
    tracer = contour_generator(x, y, np.ma.masked_invalid(heights), line_type="ChunkCombinedNan")
    found: list[Any] = [tracer.lines(level)[0][0] for level in levels]
    return [np.empty((0, 2)) if points is None else np.vstack([points, [np.nan] * 2]) for points in found]
