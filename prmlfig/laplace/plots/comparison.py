"""How p and q differ."""

import numpy as np

from prmlfig.laplace.figure_numbers import Regions
from prmlfig.laplace.plots.captions import domain_caption, scores, verdict
from prmlfig.laplace.plots.common import (
    ENERGY_REACH,
    axis_label,
    curve_name,
    draw_densities,
    draw_shares,
    frame_curves,
    key_of,
    labels,
    line_of,
    p_name,
    symbol_of,
    tilded,
)
from prmlfig.laplace.result import LaplaceResult
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import draw_p, headroom, padded
from prmlfig.plotting.page import Page
from prmlfig.plotting.scales import set_axis
from prmlfig.plotting.views.contour import Box, ContourView

UNSEEN = 0.03  # of the colour scale


def comparison(result: LaplaceResult, page: Page) -> None:
    grid, regions = result.numbers.grid, result.numbers.regions
    legend = _two_variables(result, page, regions) if regions else _one_variable(result, page)
    domain = domain_caption(result, page, grid.is_windowed, grid.share_outside)
    page.finish(verdict(result, page), legend, f"{scores(result, page)}\n{domain}")


def _one_variable(result: LaplaceResult, page: Page) -> LegendKey:
    """The two panels of PRML figure 4.14."""
    grid, left, right = result.numbers.grid, *page.two_panels((10, 5))
    (x,), logs = grid.axes, {"p": grid.log_p} | result.numbers.log_densities
    top = max(grid.summit(np.exp(values)) for values in logs.values())
    frame_curves(result, left, grid, "density", headroom(top), axis_label(result, "density", "$p,\\ q$"))
    inner = -np.array(list(logs.values()))[:, 3:-3]
    span = padded(
        -np.log(top), min(inner[np.isfinite(inner)].max(initial=1 - np.log(top)), ENERGY_REACH[1] - np.log(top))
    )
    frame_curves(result, right, grid, "energy", span, axis_label(result, "energy", r"$-\ln p,\ -\ln q$"))
    for name, values in logs.items():
        if name != "p":
            page.plot(left, curve_name(name), x, np.exp(values), **line_of(page, name), zorder=3)
        line = page.plot(right, f"minus ln {curve_name(name)}", x, -values, **line_of(page, name))
        line.set_ydata(
            np.where(np.isfinite(values), -values, 2 * right.get_ylim()[1] - span[0])
        )  # a wall where it is 0
    return [
        (draw_p(page, left, "p", x, grid.p), p_name(result, page)),
        *(key_of(result, page, name) for name in result.numbers.log_densities),
    ]


def _two_variables(result: LaplaceResult, page: Page, regions: Regions) -> LegendKey:
    contours, difference, *margins = page.panels((9.5, 8.5), 2, 2, height_ratios=[1.5, 1])
    grid, best = result.numbers.grid, result.fit.ranked[0].name
    box = Box(grid.axes, labels(result), grid.scales)
    ContourView(page, contours, box)
    for name, (heights, levels) in regions.contours.items():
        draw_shares(page, contours, name, np.meshgrid(*grid.axes, indexing="ij"), heights, levels)
    contours.set_title(page.translate("50, 80 and 95% regions" if len(regions.shares) > 1 else "80% regions"))

    gap = grid.p - np.exp(result.numbers.log_densities[best])
    page.record(f"p minus {curve_name(best)}", *grid.coordinates, gap)
    # Where p = q, the scale must not blow rounding errors up into a pattern.
    most = max(grid.summit(np.abs(gap)) if gap.any() else 0, 0.01 * grid.summit(grid.p))
    ContourView(page, difference, box)
    ramp = page.theme.ramp(line_of(page, best)["color"], page.colours.background, page.colours.p)
    page.heat_map(difference, gap.T, grid.window, ramp, (-most, most))
    if np.abs(gap).max() < UNSEEN * most:
        words, colour = page.translate("no visible difference"), page.colours.faint
        label = difference.text(0.5, 0.5, words, ha="center", va="center", transform=difference.transAxes, color=colour)
        page.fit(label, page.room_of(difference)[0] / 2)
    difference.set_title(
        tilded(result, "$p-q$" if len(regions.shares) > 1 else f"$p$ − {symbol_of(result, page, best)}")
    )

    for axis, (ax, curves) in enumerate(zip(margins, regions.marginals)):
        legend = draw_densities(result, page, ax, curves, result.model.names[axis])
        set_axis(ax.xaxis, grid.scales.of(axis), *grid.window[:, axis])
        ax.set(xlabel=labels(result)[axis], ylabel=page.translate("marginal density"))
    return legend
