"""How p and q differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from prmlfig.errors import abridged
from prmlfig.laplace.figure_numbers import Regions
from prmlfig.laplace.plots.common import ENERGY_REACH, curve_name, domain_caption, frame_curves, labels, line_of
from prmlfig.laplace.run import LaplaceRun
from prmlfig.numerics import Array
from prmlfig.plotting.marks import draw_p, headroom, p_line, padded, q_line
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.ticks import beside, to_place
from prmlfig.plotting.views.contour import ContourView, contour_lines


def comparison(run: LaplaceRun, page: Page) -> None:
    grid, regions = run.numbers.grid, run.numbers.regions
    p = _two_variables(run, page, regions) if regions else _one_variable(run, page)
    domain = domain_caption(run, page, grid.is_windowed, grid.share_outside)
    page.finish(verdict(run, page), [(p, "$p$"), (handle(q_line(page)), "$q$")], f"{scores(run, page)}\n{domain}")


def verdict(run: LaplaceRun, page: Page) -> str:
    """The grade; in many variables, with which of them are off."""
    translate, grade, laplace = page.translate, run.check.grade, run.fit.laplace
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


def _one_variable(run: LaplaceRun, page: Page) -> Patch:
    """The two panels of PRML figure 4.14."""
    grid, given = run.numbers.grid, run.config.labels
    (x,), log_p, log_q = grid.axes, grid.log_f - grid.log_z, grid.log_q(run.fit.laplace.q)
    left, right = page.two_panels((10, 5))
    top = max(grid.summit(grid.p), grid.summit(np.exp(log_q)))
    frame_curves(run, left, grid, "density", headroom(top), given.get("density", "$p,\\ q$"))
    page.plot(left, "q", x, np.exp(log_q), **q_line(page), zorder=3)
    inner = -np.stack([log_p, log_q])[:, 3:-3]
    span = padded(
        -np.log(top), min(inner[np.isfinite(inner)].max(initial=1 - np.log(top)), ENERGY_REACH[1] - np.log(top))
    )
    frame_curves(run, right, grid, "energy", span, given.get("energy", r"$-\ln p,\ -\ln q$"))
    page.plot(right, "minus ln p", x, -log_p, **p_line(page))
    page.plot(right, "minus ln q", x, -log_q, **q_line(page))
    return draw_p(page, left, "p", x, grid.p)


def _two_variables(run: LaplaceRun, page: Page, regions: Regions) -> Patch:
    contours, difference, *margins = page.panels((9.5, 8.5), 2, 2, height_ratios=[1.5, 1])
    grid, q, translate = run.numbers.grid, run.fit.laplace.q, page.translate
    ContourView(page, contours, grid.axes, (0, 1), labels(run))
    mesh = np.meshgrid(*grid.axes, indexing="ij")
    draw_shares(page, contours, "p", mesh, np.fmax(-grid.energy, regions.f_levels.min() - 50), regions.f_levels)
    draw_shares(page, contours, "laplace", mesh, q.log_pdf(grid.u), regions.q_levels)
    contours.set_title(translate("50, 80 and 95% regions"))

    gap = grid.p - grid.q(q)
    page.record("p minus q", *grid.coordinates, gap)
    # Where p = q, the scale must not blow rounding errors up into a pattern.
    most = max(grid.summit(np.abs(gap)) if gap.any() else 0, 0.01 * grid.summit(grid.p))
    ContourView(page, difference, grid.axes, (0, 1), labels(run))
    ramp = page.theme.ramp(page.colours.q, page.colours.background, page.colours.p)
    page.heat_map(difference, gap.T, grid.window, ramp, (-most, most))
    difference.set_title("$p-q$")

    for axis, ax in enumerate(margins):
        p = _marginals(run, page, ax, axis, *regions.marginals[axis])
    return p


def draw_shares(
    page: Page, ax: Axes, which: str, grid: Sequence[Array], heights: Array, levels: Array, weight: float = 1
) -> None:
    """The contours of "p", filled, or of "q". `grid` is x and y at every point."""
    x, y = grid
    if which == "p":
        filler: Any = contour_generator(x, y, np.ma.masked_invalid(heights), fill_type="ChunkCombinedCode")
        for (points,), (codes,) in (filler.filled(level, np.inf) for level in levels):
            if points is not None:
                ax.add_artist(PathPatch(Path(points, codes), facecolor=(page.colours.p_fill, 0.5), linewidth=0))
    style = line_of(page, which) | {"linewidth": 1.6 * weight * page.unit, "gid": curve_name(which)}
    for points in contour_lines(x, y, heights, levels):
        ax.add_line(handle(style)).set_data(*points.T)


def _marginals(run: LaplaceRun, page: Page, ax: Axes, axis: int, x: Array, p: Array, q: Array) -> Patch:
    name = run.variables[axis]
    page.plot(ax, f"q({name})", x, q, **q_line(page), zorder=3)
    top = min(max(p.max(), q.max()), 3 * max(p[2:-2].max(), q[2:-2].max()))
    ax.set(xlim=run.numbers.grid.window[:, axis], ylim=headroom(top or 1), xlabel=labels(run)[axis])
    ax.set_ylabel(page.translate("marginal density"))
    return draw_p(page, ax, f"p({name})", x, p)
