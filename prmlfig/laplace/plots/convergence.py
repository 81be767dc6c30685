"""The methods side by side, from one start."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from prmlfig.laplace.iterates import MethodTrace
from prmlfig.laplace.plots.common import (
    ENERGY_REACH,
    labels,
)
from prmlfig.laplace.result import LaplaceResult
from prmlfig.laplace.steps import METHODS
from prmlfig.numerics import Array
from prmlfig.numerics.regions import inside
from prmlfig.plotting.marks import Style, dot
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.scales import log_axis
from prmlfig.plotting.views.contour import Box, ContourView

FLOOR = 1e-9  # an error below this is drawn on it
LINEAR_STEPS = 40  # beyond so many, steps are on a logarithmic axis and have no markers
OUTCOMES = {"arrived": "{method}, {steps} steps", "elsewhere": "{method}, ends elsewhere", "failed": "{method}, fails"}


def convergence(result: LaplaceResult, page: Page) -> None:
    paths, errors = page.two_panels((11, 5.6))
    (methods, window, _), translate = result.numbers.convergence, page.translate
    view = _frame_paths(result, page, paths)
    legend, top, last = [], 20 * max(methods[0].errors[0], 1), 2
    for method, style in zip(methods, _styles(page, len(methods)), strict=True):
        name, path = method.trace.method, _path(result, method, window)
        if view:
            view.trace([view.line(f"{name} path", style)], path[:, :2])
            page.record(f"{name} path", *path.T[:2])
        else:
            near = window[:, 0] + np.array([-9, 9]) * np.ptp(window)
            page.plot(paths, f"{name} path", np.arange(len(path)), np.clip(path[:, 0], *near), **style)
        shown = method.errors
        if method.outcome == "failed":
            shown = shown[: 1 + int(np.append(shown[:-1] > top, True).argmax())]
        page.plot(errors, f"{name} error", np.arange(len(shown)), np.clip(shown, FLOOR, 1e150), **style)
        last = max(last, len(shown) - 1)
        label = translate(OUTCOMES[method.outcome], method=translate(METHODS[name].title), steps=method.trace.steps)
        legend.append((handle(style | {"markevery": None}), label))
    if view:
        start, mode = dot(page, "o", 8, page.colours.background), dot(page, "*", 17, page.colours.q)
        for name, at, style in (("start", 0, start), ("mode", -1, mode)):
            view.trace([view.line(name, style)], result.numbers.path[at, None, :2])
            legend.append((handle(style), translate(name)))
    else:
        _step_axis(page, paths, last)
    _step_axis(page, errors, last)
    log_axis(errors.yaxis, FLOOR / 3, top)
    errors.set_ylabel(translate(r"distance from the mode, in $\sigma$"))
    caption = translate(r"Gradient descent uses $\eta$ = {rate}.", rate=f"{result.config.optimizer.learning_rate:g}")
    page.finish(translate("The methods, from one start"), legend, caption)


def _frame_paths(result: LaplaceResult, page: Page, ax: Axes) -> ContourView | None:
    """The plane of the first two variables; None for one variable, which is drawn against the step."""
    _, window, grid = result.numbers.convergence
    if result.target.dimensions == 1:
        ax.set(ylim=window[:, 0], ylabel=labels(result)[0])
        ax.axhline(result.numbers.path[-1, 0], color=page.colours.rule, linewidth=page.stroke)
        return None
    view = ContourView(page, ax, Box(grid.axes if grid else list(window.T[:2]), labels(result), result.numbers.scales))
    if grid:
        low, high = grid.energy_span(ENERGY_REACH[2], result.search.trace.energies)
        levels = low + (high - low) * np.linspace(0.08, 0.97, 12) ** 2
        style = {"color": (page.colours.faint, 0.45), "linewidth": 0.7 * page.stroke, "zorder": 1}
        view.line("contour", style).set_data(*np.vstack(view.contours(grid.energy, levels)).T)
    return view


def _styles(page: Page, count: int) -> list[Style]:
    """The first method's marks are the largest and the lowest, so that they show where another follows it."""
    colours = cycle([page.colours.ink, "#1b9e77", "#b0569f", page.colours.p, page.colours.cross])
    dashes = cycle(["-", "-", (0, (3, 1.5)), (0, (1, 1))])
    return [
        {
            "color": colour,
            "linestyle": dash,
            "linewidth": 1.4 * page.stroke,
            "zorder": 3 + index / 10,
            "marker": marker,
            "markersize": (3.8 if index else 6) * page.unit,
            "markevery": slice(0, LINEAR_STEPS),
        }
        for index, colour, dash, marker in zip(range(count), colours, dashes, cycle("os^Dv<"))
    ]


def _path(result: LaplaceResult, method: MethodTrace, window: Array) -> Array:
    path = np.clip(result.target.to_x(method.trace.points), -1e150, 1e150)
    if method.outcome == "failed":  # its first steps show how; a thousand would be a scribble
        return path[: 1 + min(12, int(np.append(inside(path, window), False).argmin()))]
    return path


def _step_axis(page: Page, ax: Axes, last: int) -> None:
    page.counted.append(ax)
    if last > LINEAR_STEPS:
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        marks = [0, *(10**power for power in range(len(str(last))))]
        ax.set_xticks(marks, map(str, marks))
    span = (-0.02 * last, 1.03 * last) if last <= LINEAR_STEPS else (-0.2, 1.2 * last)
    ax.set(xlim=span, xlabel=page.translate("step"))
