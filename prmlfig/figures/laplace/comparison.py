"""How p and q differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from prmlfig.core import Array
from prmlfig.figures.laplace.stage import Stage, contour_lines
from prmlfig.figures.laplace.subject import Subject, draw_p, handle, headroom, p_line, padded, q_line
from prmlfig.figures.laplace.terrain import ENERGY_REACH, panel
from prmlfig.figures.numerals import beside, to_place
from prmlfig.figures.sheet import Sheet, two_panels

SHARES = (0.5, 0.8, 0.95)


def comparison(subject: Subject) -> Sheet:
    sheet, p = (_one_variable if subject.dimensions == 1 else _two_variables)(subject)
    legend = [(p, "$p$"), (handle(q_line(sheet)), "$q$")]
    domain = subject.domain_caption(subject.land.is_windowed, subject.land.share_outside)
    return sheet.finish(verdict(subject), legend, f"{scores(subject)}\n{domain}")


def verdict(subject: Subject) -> str:
    say, grade = subject.look.say, subject.fit.check.grade
    if grade and subject.fit.check.domain == "window":
        return say("On this window, the Laplace approximation is {grade}", grade=say(grade))
    return say("The Laplace approximation is {grade}", grade=say(grade)) if grade else say("The Laplace approximation")


def scores(subject: Subject) -> str:
    say, check = subject.look.say, subject.fit.check
    numbers = [
        (say("ln $Z$ by Laplace"), subject.fit.peaks[0].log_z),
        (say("true ln $Z$"), check.log_z),
        (r"KL($p\,\Vert\,q$)", check.kl),
        (say("total variation"), check.total_variation),
    ]
    parts = [
        f"{name} = {to_place(value, -3) if abs(value) < 1e8 else beside(value, abs(value))}"
        for name, value in numbers
        if value is not None
    ]
    parts += [say("the true values could not be trusted")] * (check.log_z is None)
    return ",   ".join(part.replace(" ", "\u00a0") for part in parts)


def _one_variable(subject: Subject) -> tuple[Sheet, Any]:
    """The two panels of PRML figure 4.14."""
    land, labels = subject.land, subject.config.labels
    (x,), log_p, log_q = land.axes, land.log_f - land.log_z, land.log_q(subject.fit.peaks[0].q)
    sheet, left, right = two_panels(subject.look, (10, 5))
    top = max(land.summit(land.p), land.summit(np.exp(log_q)))
    panel(subject, left, land, "density", headroom(top), labels.get("density", "$p,\\ q$"))
    sheet.plot(left, "q", x, np.exp(log_q), **q_line(sheet), zorder=3)
    inner = -np.stack([log_p, log_q])[:, 3:-3]
    span = padded(
        -np.log(top), min(inner[np.isfinite(inner)].max(initial=1 - np.log(top)), ENERGY_REACH[1] - np.log(top))
    )
    panel(subject, right, land, "energy", span, labels.get("energy", r"$-\ln p,\ -\ln q$"))
    sheet.plot(right, "minus ln p", x, -log_p, **p_line(sheet))
    sheet.plot(right, "minus ln q", x, -log_q, **q_line(sheet))
    return sheet, draw_p(sheet, left, "p", x, land.p)


def _two_variables(subject: Subject) -> tuple[Sheet, Any]:
    sheet = Sheet(subject.look, (9.5, 8.5))
    land, fit, say = subject.land, subject.fit, subject.look.say
    contours, difference, *margins = np.ravel(sheet.subplots(2, 2, height_ratios=[1.5, 1]))
    q = fit.peaks[0].q
    Stage(sheet, contours, land.axes, (0, 1), subject.labels)
    of_f, of_q = land.integration.levels(SHARES)
    grid = np.meshgrid(*land.axes, indexing="ij")
    draw_shares(sheet, contours, "p", grid, np.fmax(-land.energy, of_f.min() - 50), of_f)
    draw_shares(sheet, contours, "q", grid, q.log_pdf(land.u), of_q)
    contours.set_title(say("50, 80 and 95% regions"))

    gap = land.p - land.q(q)
    sheet.record("p minus q", *land.coordinates, gap)
    # Where p = q, the scale must not blow rounding errors up into a pattern.
    most = max(land.summit(np.abs(gap)) if gap.any() else 0, 0.01 * land.summit(land.p))
    Stage(sheet, difference, land.axes, (0, 1), subject.labels)
    ramp = subject.look.ramp(sheet.colours.q, sheet.colours.background, sheet.colours.p)
    sheet.heat_map(difference, gap.T, land.window, ramp, (-most, most))
    difference.set_title("$p-q$")

    for axis, ax in enumerate(margins):
        p = _marginals(subject, sheet, ax, axis)
    return sheet, p


def draw_shares(
    sheet: Sheet, ax: Axes, which: str, grid: Sequence[Array], heights: Array, levels: Array, weight: float = 1
) -> None:
    """The contours of "p", filled, or of "q". `grid` is x and y at every point."""
    x, y = grid
    if which == "p":
        filler: Any = contour_generator(x, y, np.ma.masked_invalid(heights), fill_type="ChunkCombinedCode")
        for (points,), (codes,) in (filler.filled(level, np.inf) for level in levels):
            if points is not None:
                ax.add_artist(PathPatch(Path(points, codes), facecolor=(sheet.colours.p_fill, 0.5), linewidth=0))
    style = (p_line(sheet) if which == "p" else q_line(sheet)) | {"linewidth": 1.6 * weight * sheet.unit, "gid": which}
    for points in contour_lines(x, y, heights, levels):
        ax.add_line(handle(style)).set_data(*points.T)


def _marginals(subject: Subject, sheet: Sheet, ax: Axes, axis: int) -> Any:
    x, p, q = subject.land.marginals(axis)
    name = list(subject.config.variables)[axis]
    sheet.plot(ax, f"q({name})", x, q, **q_line(sheet), zorder=3)
    top = min(max(p.max(), q.max()), 3 * max(p[2:-2].max(), q[2:-2].max()))
    ax.set(xlim=subject.land.window[:, axis], ylim=headroom(top or 1), xlabel=subject.labels[axis])
    ax.set_ylabel(subject.look.say("marginal density"))
    return draw_p(sheet, ax, f"p({name})", x, p)
