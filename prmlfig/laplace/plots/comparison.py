"""How p and q differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from prmlfig.errors import abridged
from prmlfig.laplace.figure_numbers import Regions
from prmlfig.laplace.plots.common import (
    ENERGY_REACH,
    curve_name,
    domain_caption,
    draw_densities,
    frame_curves,
    key_of,
    labels,
    line_of,
    symbol_of,
)
from prmlfig.laplace.run import LaplaceRun
from prmlfig.numerics import Array
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import draw_p, headroom, padded
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.scales import set_axis
from prmlfig.plotting.ticks import beside, to_place
from prmlfig.plotting.views.contour import ContourView, contour_lines

FILLS = {1: [0.8], 2: [0.6, 2.0], 3: [0.45, 1.35, 2.6]}  # how strongly regions are tinted, the outermost first


def comparison(run: LaplaceRun, page: Page) -> None:
    grid, regions = run.numbers.grid, run.numbers.regions
    legend = _two_variables(run, page, regions) if regions else _one_variable(run, page)
    domain = domain_caption(run, page, grid.is_windowed, grid.share_outside)
    page.finish(verdict(run, page), legend, f"{scores(run, page)}\n{domain}")


def verdict(run: LaplaceRun, page: Page) -> str:
    """The grade; in many variables, with which of them are off."""
    translate, grade, laplace = page.translate, run.check.grade, run.fit.laplace
    if len(run.fit.approximations) > 1 and (best := run.fit.ranked[0]).check.total_variation is not None:
        return translate(
            "The best approximation is {name}: {grade}",
            name=symbol_of(run, page, best.name),
            grade=translate(best.check.grade or ""),
        )
    if not grade:
        return translate("The Laplace approximation")
    if run.check.domain == "window":
        title = translate("On this window, the Laplace approximation is {grade}", grade=translate(grade))
    else:
        title = translate("The Laplace approximation is {grade}", grade=translate(grade))
    if laplace.marginal_distances is None or run.target.dimensions == 1:
        return title
    if not laplace.off:
        return title if grade in ("excellent", "good") else translate("{title}, but each marginal is fine", title=title)
    if len(laplace.off) == run.target.dimensions:
        return translate("{title}; every marginal is off", title=title)
    names = abridged([labels(run)[i] for i in laplace.off], 4)
    return translate("{title}; marginals: {names} off, the rest fine", title=title, names=names)


def scores(run: LaplaceRun, page: Page) -> str:
    translate, check = page.translate, run.check
    numbers = [
        (translate("ln $Z$ by Laplace"), run.log_z_laplace),
        (translate("ln $Z$ on the window" if check.domain == "window" else "true ln $Z$"), check.log_z),
        (r"KL($p\,\Vert\,q$)", check.kl),
        (translate("total variation"), check.total_variation),
    ]
    numbers = numbers if len(run.fit.approximations) == 1 else numbers[:2]  # the rest are Laplace's alone
    parts = [
        f"{name} = {to_place(value, -3) if abs(value) < 1e8 else beside(value, abs(value))}"
        for name, value in numbers
        if value is not None
    ]
    if check.total_variation_at_least:
        parts.append(f"{translate('total variation')} ≥ {to_place(check.total_variation_at_least - 0.0005, -3)}")
    elif check.total_variation is None:
        parts.append(translate("the true values could not be trusted"))
    return ",   ".join(part.replace(" ", "\u00a0") for part in parts)


def _one_variable(run: LaplaceRun, page: Page) -> LegendKey:
    """The two panels of PRML figure 4.14."""
    grid, given, left, right = run.numbers.grid, run.config.labels, *page.two_panels((10, 5))
    (x,), logs = grid.axes, {"p": grid.log_p} | run.numbers.log_densities
    top = max(grid.summit(np.exp(values)) for values in logs.values())
    frame_curves(run, left, grid, "density", headroom(top), given.get("density", "$p,\\ q$"))
    inner = -np.array(list(logs.values()))[:, 3:-3]
    span = padded(
        -np.log(top), min(inner[np.isfinite(inner)].max(initial=1 - np.log(top)), ENERGY_REACH[1] - np.log(top))
    )
    frame_curves(run, right, grid, "energy", span, given.get("energy", r"$-\ln p,\ -\ln q$"))
    for name, values in logs.items():
        if name != "p":
            page.plot(left, curve_name(name), x, np.exp(values), **line_of(page, name), zorder=3)
        line = page.plot(right, f"minus ln {curve_name(name)}", x, -values, **line_of(page, name))
        line.set_ydata(
            np.where(np.isfinite(values), -values, 2 * right.get_ylim()[1] - span[0])
        )  # a wall where it is 0
    return [
        (draw_p(page, left, "p", x, grid.p), "$p$"),
        *(key_of(run, page, name) for name in run.numbers.log_densities),
    ]


def _two_variables(run: LaplaceRun, page: Page, regions: Regions) -> LegendKey:
    contours, difference, *margins = page.panels((9.5, 8.5), 2, 2, height_ratios=[1.5, 1])
    grid, best = run.numbers.grid, run.fit.ranked[0].name
    ContourView(page, contours, grid.axes, (0, 1), labels(run), grid.scales)
    for name, (heights, levels) in regions.contours.items():
        draw_shares(page, contours, name, np.meshgrid(*grid.axes, indexing="ij"), heights, levels)
    contours.set_title(page.translate("50, 80 and 95% regions" if len(regions.shares) > 1 else "80% regions"))

    gap = grid.p - np.exp(run.numbers.log_densities[best])
    page.record(f"p minus {curve_name(best)}", *grid.coordinates, gap)
    # Where p = q, the scale must not blow rounding errors up into a pattern.
    most = max(grid.summit(np.abs(gap)) if gap.any() else 0, 0.01 * grid.summit(grid.p))
    ContourView(page, difference, grid.axes, (0, 1), labels(run), grid.scales)
    ramp = page.theme.ramp(line_of(page, best)["color"], page.colours.background, page.colours.p)
    page.heat_map(difference, gap.T, grid.window, ramp, (-most, most))
    difference.set_title("$p-q$" if len(regions.shares) > 1 else f"$p$ − {symbol_of(run, page, best)}")

    for axis, (ax, curves) in enumerate(zip(margins, regions.marginals)):
        legend = draw_densities(run, page, ax, curves, run.variables[axis])
        set_axis(ax.xaxis, grid.scales.of(axis), *grid.window[:, axis])
        ax.set(xlabel=labels(run)[axis], ylabel=page.translate("marginal density"))
    return legend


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
