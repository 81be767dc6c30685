"""Where two variables are drawn: flat, or in three dimensions above a floor. The figures treat both alike."""

from collections.abc import Callable
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from prmlfig.core import Array
from prmlfig.figures.laplace.subject import handle, p_line, q_line
from prmlfig.figures.sheet import Sheet

Overlay = tuple[Callable[[Array | None], None], list[Artist], list[Any]]  # set q; what that moves; handles of p and q


class Stage:
    """The flat one. `span` is the range of the heights, and `labels` names x, y and the height."""

    def __init__(self, sheet: Sheet, ax: Axes, axes: list[Array], span: tuple[float, float], labels: list[str]) -> None:
        self.sheet, self.ax, self.axes, self.span, self.labels = sheet, ax, axes, span, labels
        self.window = np.array([[x[0], x[-1]] for x in axes]).T
        self.frame()

    def frame(self) -> None:
        self.ax.set(xlim=self.window[:, 0], ylim=self.window[:, 1], xlabel=self.labels[0], ylabel=self.labels[1])
        self.ax.spines[:].set_visible(True)

    def place(self, points: Array, heights: Array | None = None) -> Array:
        """Points, on the floor or at `heights`, in the axes' coordinates."""
        return points

    def line(self, name: str, style: dict[str, Any]) -> Line2D:
        line = self.ax.add_line(handle({"zorder": 5, "gid": name, "in_layout": False} | style))
        return line

    def floor_lines(self, name: str, style: dict[str, Any]) -> list[Line2D]:
        return [self.line(name, style)]

    def trace(self, lines: list[Line2D], points: Array, height: Callable[[Array], Array] | None = None) -> None:
        """Lay `lines` through `points`, cut where they leave the window. Only the points themselves get markers."""
        points, marked = _cut(points, self.window)
        placed = self.place(points, None if height is None else np.clip(height(points), *self.span))
        for line in lines:
            line.set_data(*placed.T)
            line.set_markevery(marked)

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
        shown = np.ma.masked_invalid(np.clip(values, low, high + (high - low)).T)
        cmap = self.sheet.look.cmap.with_extremes(over=self.sheet.colours.rule)
        filled = self.ax.contourf(
            *self.axes, shown, levels + 1e-12 * (high - low) * np.linspace(-1, 1, 21), cmap=cmap, extend="max"
        )
        filled.set(edgecolor="face", linewidth=0.4, antialiased=True)
        self.sheet.scale_bar(self.ax, cmap, self.span, values, self.labels[2])

    def overlay(self, p: Array) -> Overlay:
        """Contours of p and q at the same heights."""
        sheet, levels = self.sheet, self.levels[::2]
        ramp = sheet.look.ramp(sheet.colours.background, sheet.colours.p_fill)
        self.ax.contourf(*self.axes, p.T, levels, cmap=ramp, vmin=-0.4 * self.span[1], vmax=levels[-1], extend="max")
        style = p_line(sheet) | {"linewidth": 1.1 * sheet.unit}
        self.line("p", style | {"zorder": 2}).set_data(*np.vstack(self.contours(p, levels)).T)
        line = self.line("q", q_line(sheet) | {"linewidth": 1.5 * sheet.unit, "zorder": 3})

        def show(q: Array | None) -> None:
            line.set_data(*np.vstack([np.empty((0, 2))] if q is None else self.contours(q, levels)).T)

        return show, [line], [handle(style), handle(q_line(sheet))]


def contour_lines(x: Array, y: Array, heights: Array, levels: Array) -> list[Array]:
    tracer = contour_generator(x, y, np.ma.masked_invalid(heights), line_type="ChunkCombinedNan")
    found: list[Any] = [tracer.lines(level)[0][0] for level in levels]
    return [np.empty((0, 2)) if points is None else np.vstack([points, [np.nan] * 2]) for points in found]


def _cut(rows: Array, window: Array) -> tuple[Array, Any]:
    """The part of a polyline that lies in the window, and which of its rows are original."""
    slack = 1e-9 * (window[1] - window[0])
    is_inside = ((rows >= window[0] - slack) & (rows <= window[1] + slack)).all(axis=1)
    if is_inside.all():
        return rows, None
    step = np.diff(rows, axis=0)
    crossings = (window[:, None] - rows[:-1]) / np.where(step == 0, 1e-300, step)
    enter, leave = crossings.min(axis=0).max(axis=1).clip(min=0), crossings.max(axis=0).min(axis=1).clip(max=1)
    pieces = np.full((len(rows), 3, 2), np.nan)
    pieces[is_inside, 0] = rows[is_inside]
    for column, share in ((1, enter), (2, leave)):
        pieces[:-1, column] = np.where((enter <= leave)[:, None], rows[:-1] + share[:, None] * step, np.nan)
    return pieces.reshape(-1, 2), slice(0, None, 3)
