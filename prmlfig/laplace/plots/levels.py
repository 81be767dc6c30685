"""A latent variable's levels: their intervals, and how good the inner step is for them."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from prmlfig.errors import abridged
from prmlfig.formula.latex import as_text, level_label
from prmlfig.laplace.latent.approximate import LatentFit
from prmlfig.laplace.latent.joint import Joint
from prmlfig.laplace.levels import ConditionalCurves, Levels
from prmlfig.laplace.plots.captions import inner_grade, verdict
from prmlfig.laplace.plots.common import latent_label, line_of
from prmlfig.laplace.result import LaplaceResult
from prmlfig.numerics import Array
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import Style, dot, draw_p, headroom, hide_y_axis, q_line
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.ticks import to_place

MOST_NAMED, MOST_BARS = 30, 120  # levels; beyond the second they become a band
BAND_STEPS = 40  # in the middle of a band, each averages an equal share of the levels
MOST_POINTS = 500  # of a running sum
INTERVALS = {
    "p": "Intervals are under $p$, and include the uncertainty of the other variables.",
    "nested": "Intervals are under the nested posterior, and include the uncertainty of the other variables.",
    "laplace": "Intervals are under $q$, and include the uncertainty of the other variables.",
    "": "Intervals are Gaussian approximations, and include the uncertainty of the other variables.",
}


def levels(result: LaplaceResult, page: Page) -> None:
    shown, translate = result.numbers.levels, page.translate
    rows = max(len(own.levels) if len(own.levels) <= MOST_NAMED else 16 for own in shown)
    legend: dict[str, Artist] = {}
    for ax, own in zip(page.flowing(len(shown), (4.8, max(3.2, 1.2 + 0.15 * rows))), shown):
        count = len(own.levels)
        key = [*(_band if count > MOST_BARS else _bars)(page, ax, own), *_population(page, ax, own)]
        legend |= {words: mark for mark, words in key if words not in legend}
        if count <= MOST_NAMED:
            room = 0.5 * 72 * page.room_of(ax)[1] / page.figure.dpi / count
            page.name_ticks(ax.yaxis, range(1, count + 1), [as_text(level) for level in own.levels])
            ax.tick_params(axis="y", length=0, labelsize=min(0.88 * page.font, room))
            ax.set_ylabel(translate("level"))
        else:
            ax.set_yticks([1, count], ["1", f"{count:,}"])
            ax.set_ylabel(translate("levels, in order"))
        margin = max(0.7, 0.02 * count)
        ax.set(xlim=own.x[[0, -1]], ylim=(1 - margin, count + margin), xlabel=latent_label(result, own.name))
    sources = {own.under for own in shown}
    notes = [translate(INTERVALS[sources.pop() if len(sources) == 1 else ""])]
    if any(len(own.levels) > MOST_BARS for own in shown):
        notes.append(translate("A band averages the intervals of neighbouring levels."))
    assert isinstance(result.fit, LatentFit) and result.model.joint
    if names := _listed(result, result.model.joint, result.fit.conditionals.has_second_peak):
        notes.append(translate("$f$ has a second peak in {names}, which the intervals may miss.", names=names))
    page.finish(verdict(result, page), [(mark, words) for words, mark in legend.items()], " ".join(notes))


def _colour(page: Page, own: Levels) -> str:
    return str(line_of(page, own.under or "p")["color"])


def _bars(page: Page, ax: Axes, own: Levels) -> LegendKey:
    count, colour = len(own.levels), _colour(page, own)
    ranks, weight = np.arange(1, count + 1), min(1, (MOST_NAMED / count) ** 0.6)
    legend: list[tuple[Artist, str]] = []
    for share, columns, width, opacity in ((50, [1, 3], 3.6, 1), (95, [0, 4], 1.3, 1 if count <= MOST_NAMED else 0.6)):
        style: Style = {"color": (colour, opacity), "linewidth": width * page.stroke, "solid_capstyle": "butt"}
        x = np.column_stack([own.quantiles[:, columns], np.full(count, np.nan)]).ravel()
        thinned = {"linewidth": max(weight * width, 0.5) * page.stroke}
        page.plot(ax, f"{own.name} {share}%", x, np.repeat(ranks, 3), **style | thinned)
        legend.append((handle(style), page.translate("{share}% interval", share=share)))
    centre = dot(page, "o", 6, page.colours.ink)
    small = {} if count <= MOST_NAMED else {"markersize": 5 * weight * page.unit, "markeredgewidth": 0}
    page.plot(ax, f"{own.name} median", own.quantiles[:, 2], ranks, **centre | small)
    return [(handle(centre), page.translate("median")), *legend]


def _band(page: Page, ax: Axes, own: Levels) -> LegendKey:
    """The steps shorten towards either end, where the levels lie far apart."""
    count, colour = len(own.levels), _colour(page, own)
    outer = np.geomspace(1, count / BAND_STEPS, 8).astype(int)
    edges = np.unique([*outer, *np.linspace(0, count, BAND_STEPS + 1).astype(int), *(count - outer)])
    quantiles = np.add.reduceat(own.quantiles, edges[:-1]) / np.diff(edges)[:, None]
    ranks, centre = (edges[:-1] + edges[1:] + 1) / 2, {"color": page.colours.ink, "linewidth": 1.6 * page.stroke}
    page.plot(ax, f"{own.name} median", quantiles[:, 2], ranks, **centre, zorder=3)
    legend: list[tuple[Artist, str]] = [(handle(centre), page.translate("median"))]
    for share, columns, opacity in ((50, [1, 3], 0.5), (95, [0, 4], 0.25)):
        low, high = quantiles[:, columns].T
        ax.fill_betweenx(ranks, low, high, color=(colour, opacity), linewidth=0, gid=f"{own.name} {share}%", zorder=2)
        page.record(f"{own.name} {share}% low", low, ranks)
        page.record(f"{own.name} {share}% high", high, ranks)
        legend.append((Patch(facecolor=(colour, 1.1 * opacity)), page.translate("{share}% interval", share=share)))
    return legend


def _population(page: Page, ax: Axes, own: Levels) -> LegendKey:
    """It stands on the x axis and nearly fills the panel. A pole at either end is cut off."""
    if own.population is None or not own.population.any():
        return []
    top = min(own.population.max(), 1.5 * own.population[4:-4].max()) or own.population.max()
    face, edge = (page.colours.faint, 0.13), (page.colours.faint, 0.6)
    heights = 0.94 * own.population / top
    frame: Style = {"transform": ax.get_xaxis_transform(), "zorder": 0.5}
    ax.fill_between(own.x, heights, color=face, linewidth=0, **frame)
    ax.plot(own.x, heights, color=edge, linewidth=page.stroke, gid=f"{own.name} population", **frame)
    page.record(f"{own.name} population", own.x, own.population)
    return [(Patch(facecolor=face, edgecolor=edge), page.translate("population, at the mode"))]


def conditionals(result: LaplaceResult, page: Page) -> None:
    fit, joint, shown, translate = result.fit, result.model.joint, result.numbers.conditionals, page.translate
    assert isinstance(fit, LatentFit) and joint
    axes = page.flowing(len(shown) + (not joint.is_quadratic), (3.8, 2.9))
    for ax, curves in zip(axes, shown):
        legend = _conditional(result, page, ax, fit, joint, curves)
    if joint.is_quadratic:
        title = translate("The inner step is exact")
        notes = [translate("$f$ is Gaussian in the latent variables, so every level's two curves coincide.")]
    else:
        title = translate(
            "The inner step, by its effect on the other variables: {grade}", grade=inner_grade(result, page)
        )
        worst = "The {shown} least Gaussian of {count} levels, each with all else held at the mode."
        notes = [translate(worst, shown=len(shown), count=f"{joint.size:,}")]
        legend = [*legend, *_running_gap(page, axes[-1], fit)]
        notes.append(translate("A gap is ln of a true integral over its Gaussian's."))
        if joint.block_count < joint.size:
            notes.append(
                translate("These levels depend on each other, so their gaps need not add up to the whole gap.")
            )
        if names := _listed(result, joint, fit.conditionals.is_endless):
            notes.append(translate("The sum leaves out {names}, where $f$ does not die away.", names=names))
    page.finish(title, legend, " ".join(notes))


def _listed(result: LaplaceResult, joint: Joint, is_chosen: Array) -> str:
    return abridged([_level_label(result, joint, int(place)) for place in np.flatnonzero(is_chosen)[:4]], 3)


def _level_label(result: LaplaceResult, joint: Joint, place: int) -> str:
    name, _, level = joint.name_of(place).partition("[")
    vector = joint.vectors[name]
    label = level_label(latent_label(result, name), level[:-1], vector.levels)
    return f"{vector.variable.transform.symbol} {label}".lstrip()


def _conditional(
    result: LaplaceResult, page: Page, ax: Axes, fit: LatentFit, joint: Joint, curves: ConditionalCurves
) -> LegendKey:
    place, name, translate = curves.place, joint.name_of(curves.place), page.translate
    patch = draw_p(page, ax, f"true({name})", curves.u, curves.true)
    page.plot(ax, f"gaussian({name})", curves.u, curves.gaussian, **q_line(page), zorder=3)
    top = max(curves.true.max(), curves.gaussian.max())
    ax.set(xlim=curves.u[[0, -1]], ylim=headroom(top), xlabel=_level_label(result, joint, place))
    hide_y_axis(page, ax)
    if fit.conditionals.is_endless[place]:
        ax.set_title(translate("does not die away"))
    elif fit.conditionals.has_second_peak[place]:
        ax.set_title(translate("a second peak"))
    elif not joint.is_quadratic:
        ax.set_title(f"{translate('total variation')} {fit.conditionals.distances[place]:.3f}")
    return [(patch, translate("true conditional")), (handle(q_line(page)), translate("its Gaussian"))]


def _running_gap(page: Page, ax: Axes, fit: LatentFit) -> LegendKey:
    gaps, whole = fit.conditionals.gaps[~fit.conditionals.is_endless], fit.laplace.check.latent_gap
    sums = np.append(0, np.cumsum(gaps[np.argsort(-abs(gaps), kind="stable")]))
    counts = np.unique(np.linspace(0, len(gaps), MOST_POINTS).round().astype(int))
    style = {"color": page.colours.ink, "linewidth": 1.6 * page.stroke}
    marks = {"marker": "o", "markersize": 3.2 * page.unit} if len(gaps) <= MOST_NAMED else {}
    page.plot(ax, "sum of gaps", counts, sums[counts], **style | marks)
    page.counted.append(ax)
    ax.set(xlabel=page.translate("levels, the largest gap first"), ylabel=page.translate("sum of gaps"))
    ax.margins(0.03, 0.1)
    if whole is None:
        return []
    level: Style = {"color": page.colours.faint, "linewidth": 1.3 * page.stroke, "linestyle": (0, (1, 1.4))}
    page.plot(ax, "whole gap", counts[[0, -1]], np.full(2, whole), **level)
    return [(handle(level), page.translate("the whole gap, {gap}", gap=to_place(whole, -3 if abs(whole) < 1 else -2)))]
