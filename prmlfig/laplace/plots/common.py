"""The labels, panels and lines that the Laplace figures share."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from prmlfig.formula.latex import name_to_latex
from prmlfig.laplace.approximations import APPROXIMATIONS
from prmlfig.laplace.density_grid import DensityGrid
from prmlfig.laplace.marginals import Curves
from prmlfig.laplace.result import LaplaceResult
from prmlfig.numerics import Array
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import Style, dot, draw_p, headroom, p_line, q_line
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.views.choice import ELEVATION, make_view
from prmlfig.plotting.views.contour import Box, ContourView, contour_lines

SYMBOLS = {"function": "$f$", "density": "$p$", "energy": "$E$"}
OTHER_DASHES = [(0, (6, 1.5, 1, 1.5)), (0, (1, 1.3)), (0, (8, 2.5)), "-", (0, (3, 1.2, 1, 1.2, 1, 1.2))]
NESTED_DASHES = (0, (2, 1))
FILLS = {1: [0.8], 2: [0.6, 2.0], 3: [0.45, 1.35, 2.6]}  # how strongly regions are tinted, the outermost first
SPIKE = 3.0  # times the height of p or of Laplace's q: another approximation that is higher would flatten them
SPIKE_SHOWN = 2.0  # in the same unit, how much of such a spike is drawn
ENERGY_REACH = {1: 40.0, 2: 15.0}  # how far above its minimum E is drawn, by the number of variables
ENERGY_ELEVATION = 35.0  # E is seen from higher up, so that its near rim hides less of it


def labels(result: LaplaceResult) -> list[str]:
    return [result.model.labels[name] for name in result.model.names]


def latent_label(result: LaplaceResult, name: str) -> str:
    return result.config.variables[name].label or f"${name_to_latex(name)}$"


def tilded(result: LaplaceResult, words: str) -> str:
    """Words of our own, with f̃ for f if there are latent variables, and p̃ for p if the nested posterior stands in."""
    if not result.model.latent:
        return words
    symbols = re.compile(rf"(?<![A-Za-z])[{'fp' if result.numbers.is_p_withheld else 'f'}](?![A-Za-z])")
    return re.sub(r"\$[^$]*\$", lambda math: symbols.sub(r"\\tilde{\g<0>}", math[0]), words)


def axis_label(result: LaplaceResult, axis: str, usual: str = "") -> str:
    return result.config.labels.get(axis, tilded(result, usual or SYMBOLS[axis]))


def p_name(result: LaplaceResult, page: Page) -> str:
    """In a legend, of what is drawn as p."""
    return page.translate("nested posterior") + r" $\tilde{p}$" if result.numbers.is_p_withheld else "$p$"


def one_panel(result: LaplaceResult, page: Page, height: float = 8) -> Axes:
    return page.panels((8, 5) if result.target.dimensions == 1 else (8, height))[0]


def frame_curves(
    result: LaplaceResult, ax: Axes, grid: DensityGrid, axis: str, span: tuple[float, float], label: str
) -> None:
    """Limits and labels, in one variable."""
    ax.set(xlim=grid.window[:, 0], ylim=result.config.limits.get(axis, span), xlabel=labels(result)[0], ylabel=label)


def view_of(
    result: LaplaceResult, page: Page, ax: Axes, grid: DensityGrid, axis: str, span: tuple[float, float], label: str
) -> ContourView:
    """The view that the config asks for, in two variables."""
    elevation = ENERGY_ELEVATION if axis == "energy" else ELEVATION
    box = Box(grid.axes, [*labels(result), label], grid.scales, result.config.limits.get(axis, span))
    return make_view(page, ax, box, elevation)


def draw_truth(result: LaplaceResult, page: Page, on: Axes | ContourView, name: str = "") -> LegendKey:
    """A cross at the true value, if it is given: of the variable `name`, or else of them all."""
    point = [variable.truth for variable in result.target.variables if name in ("", variable.name)]
    if None in point:
        return []
    style = dot(page, "P", 6 if page.has_one_panel else 10, page.colours.background)
    style["markeredgewidth"] = 0.6 * page.unit
    if isinstance(on, ContourView):
        on.trace([on.line("true value", style)], np.array([point]))
    elif on.get_xlim()[0] <= np.array(point).item() <= on.get_xlim()[1]:
        on.plot(np.array(point), [0], **style, gid="true value", clip_on=False, in_layout=False)
    return [(handle(style), page.translate("true value"))]


def symbol_of(result: LaplaceResult, page: Page, name: str) -> str:
    """In a legend or a heading: "p", or an approximation by its name."""
    if name == "nested":
        return p_name(result, page) if result.numbers.is_p_withheld else page.translate("nested posterior")
    if name == "p" or len(result.fit.approximations) == 1:
        return "$p$" if name == "p" else "$q$"
    return page.translate("Laplace" if name == "laplace" else name)


def key_of(result: LaplaceResult, page: Page, name: str) -> tuple[Artist, str]:
    """Among several approximations, each has its total variation beside its name."""
    distance = result.fit.approximation(name).check.total_variation if len(result.fit.approximations) > 1 else None
    return handle(line_of(page, name)), symbol_of(result, page, name) + (
        "" if distance is None else f" ({distance:.3f})"
    )


def line_of(page: Page, name: str) -> Style:
    """Each approximation keeps the colour and the dashes of its place in the table."""
    if name in ("p", "laplace"):
        return p_line(page) if name == "p" else q_line(page)
    if name == "nested":
        return {"color": page.colours.ink, "linestyle": NESTED_DASHES, "linewidth": 1.4 * page.stroke}
    place = list(APPROXIMATIONS).index(name) - 1
    colour, dashes = page.colours.others[place % len(page.colours.others)], OTHER_DASHES[place % len(OTHER_DASHES)]
    return {"color": colour, "linestyle": dashes, "linewidth": 1.7 * page.stroke}


def draw_densities(result: LaplaceResult, page: Page, ax: Axes, curves: Curves, of: str) -> LegendKey:
    """p filled, and each q as a line, with room above the highest. A pole at either end is cut off."""
    legend: list[tuple[Artist, str]] = []
    for name, (x, density) in curves.items():
        if name == "p":
            legend.append((draw_p(page, ax, f"p({of})", x, density), p_name(result, page)))
        else:
            page.plot(
                ax, f"{curve_name(name)}({of})", x, density, **line_of(page, name), zorder=3 - (name == "nested") / 2
            )
            legend.append(key_of(result, page, name))
    tops = {name: min(density.max(), 3 * density[2:-2].max()) for name, (_, density) in curves.items()}
    usual = max(tops.get(name, 0) for name in ("p", "laplace", "nested"))
    top = max(height if height <= SPIKE * usual else SPIKE_SHOWN * usual for height in tops.values())
    ax.set(ylim=headroom(top or 1))
    return legend


def curve_name(name: str) -> str:
    """In the CSV."""
    return "q" if name == "laplace" else name


def draw_shares(
    page: Page, ax: Axes, which: str, grid: Sequence[Array], heights: Array, levels: Array, weight: float = 1
) -> None:
    """The contours of "p", filled, or of "q". `grid` is x and y at every point."""
    x, y = grid
    if which == "p":
        filler: Any = contour_generator(x, y, np.ma.masked_invalid(heights), fill_type="ChunkCombinedCode")
        ground, fill = np.array([to_rgb(page.colours.background), to_rgb(page.colours.p_fill)])
        for level, strength in zip(np.sort(levels), FILLS[len(levels)]):
            (points,), (codes,) = filler.filled(level, np.inf)
            if points is not None:
                colour = np.clip(ground + strength * (fill - ground), 0, 1)
                ax.add_artist(PathPatch(Path(points, codes), facecolor=tuple(colour), linewidth=0))
    style = line_of(page, which) | {"linewidth": 1.6 * weight * page.stroke, "gid": curve_name(which)}
    for points in contour_lines(x, y, heights, levels):
        ax.add_line(handle(style)).set_data(*points.T)
