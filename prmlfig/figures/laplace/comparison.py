"""How p and q differ."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from prmlfig.core import Array
from prmlfig.figures.laplace.stage import Stage
from prmlfig.figures.laplace.subject import Subject, draw_p, handle, headroom, p_line, padded, q_line
from prmlfig.figures.laplace.terrain import ENERGY_REACH, panel
from prmlfig.figures.numerals import to_place
from prmlfig.figures.sheet import Sheet

SHARES = (0.5, 0.8, 0.95)


def comparison(subject: Subject) -> Sheet:
    sheet = Sheet(subject.look, (10, 5) if subject.dimensions == 1 else (9.5, 8.5))
    p = (_one_variable if subject.dimensions == 1 else _two_variables)(subject, sheet)
    legend = [(p, "$p$"), (handle(q_line(sheet)), "$q$")]
    return sheet.finish(verdict(subject), legend, f"{scores(subject)}\n{subject.domain_caption()}")


def verdict(subject: Subject) -> str:
    say, grade = subject.look.say, subject.fit.check.grade
    return say("The Laplace approximation is {grade}", grade=say(grade)) if grade else say("The Laplace approximation")


def scores(subject: Subject) -> str:
    say, check = subject.look.say, subject.fit.check
    numbers = [
        (say("ln $Z$ by Laplace"), subject.fit.peaks[0].log_z),
        (say("true ln $Z$"), check.log_z),
        (r"KL($p\Vert q$)", check.kl),
        (say("total variation"), check.total_variation),
    ]
    parts = [f"{name} = {to_place(value, -3)}" for name, value in numbers if value is not None]
    return ",   ".join(part.replace(" ", "\u00a0") for part in parts)


def _one_variable(subject: Subject, sheet: Sheet) -> Any:
    """The two panels of PRML figure 4.14."""
    land, labels = subject.land, subject.config.labels
    (x,), log_p, log_q = land.axes, land.log_f - land.log_z, land.log_q(subject.fit.peaks[0].q)
    left, right = np.ravel(sheet.subplots(*subject.look.shape(2)))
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
    return draw_p(sheet, left, "p", x, land.p)


def _two_variables(subject: Subject, sheet: Sheet) -> Any:
    land, fit, say = subject.land, subject.fit, subject.look.say
    contours, difference, *margins = np.ravel(sheet.subplots(2, 2, height_ratios=[1.5, 1]))
    q = fit.peaks[0].q
    stage = Stage(sheet, contours, land.axes, (0, 1), subject.labels)
    of_f, of_q = land.integration.levels(SHARES)
    draw_shares(stage, (-land.energy, of_f), (q.log_pdf(land.u), of_q))
    contours.set_title(say("Contours that enclose 50, 80 and 95%"))

    gap = land.p - land.q(q)
    sheet.record("p minus q", *land.axes, gap)
    # Where p = q, the scale must not blow rounding errors up into a pattern.
    most = max(land.summit(np.abs(gap)) if gap.any() else 0, 0.01 * land.summit(land.p))
    Stage(sheet, difference, land.axes, (0, 1), subject.labels)
    ramp = subject.look.ramp(sheet.colours.q, sheet.colours.background, sheet.colours.p)
    sheet.heat_map(difference, gap.T, land.window, ramp, (-most, most))
    difference.set_title("$p-q$")

    for axis, ax in enumerate(margins):
        p = _marginals(subject, sheet, ax, axis)
    return p


def draw_shares(stage: Stage, p: tuple[Array, Array], q: tuple[Array, Array]) -> None:
    sheet = stage.sheet
    values, levels = np.clip(np.nan_to_num(p[0], nan=-np.inf), p[1].min() - 50, None), np.unique(p[1])
    shades = [(sheet.colours.p_fill, share) for share in np.linspace(0.35, 1, len(levels))]
    stage.ax.contourf(*stage.axes, values.T, [*levels, max(values.max(), levels[-1]) + 1], colors=shades)
    stage.line("p", p_line(sheet)).set_data(*np.vstack(stage.contours(values, levels)).T)
    stage.line("q", q_line(sheet) | {"linewidth": 1.6 * sheet.unit}).set_data(*np.vstack(stage.contours(*q)).T)


def _marginals(subject: Subject, sheet: Sheet, ax: Axes, axis: int) -> Any:
    x, p, q = subject.land.marginals(axis)
    name = list(subject.config.variables)[axis]
    sheet.plot(ax, f"q({name})", x, q, **q_line(sheet), zorder=3)
    top = min(max(p.max(), q.max()), 3 * max(p[2:-2].max(), q[2:-2].max()))
    ax.set(xlim=subject.land.window[:, axis], ylim=headroom(top or 1), xlabel=subject.labels[axis])
    ax.set_ylabel(subject.look.say("marginal density"))
    return draw_p(sheet, ax, f"p({name})", x, p)
