"""The data, and the Gaussian process given them."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from prmlfig.formula.latex import as_text
from prmlfig.kernels.figure_numbers import FigureNumbers
from prmlfig.kernels.fit_curves import Curve, Maps
from prmlfig.kernels.plots.common import heading, input_labels, label_input, output_label, thinning
from prmlfig.kernels.result import KernelResult
from prmlfig.numerics import Array
from prmlfig.numerics.prediction import Points
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import dot, p_line
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.predictive import (
    colour_span,
    draw_band,
    draw_map,
    draw_points,
    heights_over,
    keep_points_whole,
    prediction_title,
    vertical_span,
)
from prmlfig.plotting.ticks import to_place
from prmlfig.plotting.views.contour import contour_lines

TITLES = {
    "gaussian": "Predicting {y} from {x}",
    "bernoulli": "Predicting the class {y} from {x}",
    "poisson": "Predicting the rate of {y} from {x}",
}
MOST_MARKED = 24  # inputs of `at`; more would hide the curve that they lie on
MOST_SLICES = 24  # panels
DETAILED = 1500  # points of a curve: beyond this it is intricate, and gets a wider panel and thinner lines


def predictive(result: KernelResult, page: Page) -> None:
    dataset, inputs = result.model.dataset, result.model.inputs
    assert dataset
    legend, notes = (_maps if inputs == 2 else _curves)(result, page)
    if dataset.held:
        notes.append(page.translate("Held at their means: {names}.", names=as_text(", ".join(dataset.held))))
    if dataset.observations.is_discrete:
        notes.append(page.translate("By Laplace's approximation."))
    scores = "; ".join(_evidence_text(page, entry) for entry in result.numbers)
    notes += [*thinning(page, len(dataset.observations)), f"{page.translate('ln evidence')} = {scores}"]
    words = TITLES[dataset.observations.likelihood.name]
    title = prediction_title(page, output_label(result.model), input_labels(result.model), words)
    page.finish(title, legend, " ".join(notes))


def _evidence_text(page: Page, entry: FigureNumbers) -> str:
    if entry.is_unbounded:
        return page.translate("∞ (it grows without end as the noise falls)")
    return "?" if entry.log_evidence is None else to_place(entry.log_evidence, -2)


def _classes(result: KernelResult) -> list[str]:
    assert result.model.dataset
    return [
        f"{output_label(result.model)} = {as_text(name)}" for name in result.model.dataset.observations.classes or ()
    ]


def _label(result: KernelResult, page: Page) -> str:
    assert result.model.dataset
    label = output_label(result.model)
    if classes := _classes(result):
        label = page.translate("probability of {name}", name=classes[1])
    elif result.model.dataset.observations.is_discrete:
        label = page.translate("{name}: count and rate", name=label)
    return result.config.labels.get("predictive", label)


def _limits(entry: FigureNumbers) -> tuple[float, float] | None:
    return entry.settings.limits.get("predictive") or entry.config.limits.get("predictive")


def _curves(result: KernelResult, page: Page) -> tuple[LegendKey, list[str]]:
    """A panel for each kernel, and in several inputs for each of those."""
    inputs, notes = result.model.inputs, []
    every = [
        (entry, axis, curve)
        for entry in result.numbers
        if isinstance(entry.prediction, list)
        for axis, curve in enumerate(entry.prediction)
    ]
    shown = every[:MOST_SLICES]
    is_detailed = any(len(curve.x) > DETAILED for *_, curve in shown)
    panels = page.flowing(len(shown), (3.9, 2.9) if inputs > 1 else (6.6 if is_detailed else 5.2, 3.7))
    span = _span(result, [(axis, curve) for _, axis, curve in shown])
    legend: list[tuple[Artist, str]] = []
    for ax, (entry, axis, curve) in zip(panels, shown):
        legend = max(legend, _draw_curve(page, ax, entry, axis, curve), key=len)
        ax.set(xlim=curve.x[[0, -1]], ylim=_limits(entry) or span)
        keep_points_whole(ax)
        label_input(page, result.model, ax.xaxis, axis)
        if inputs == 1 or ((spec := ax.get_subplotspec()) and spec.is_first_col()):
            ax.set_ylabel(_label(result, page))
        if inputs == 1 or (len(result.numbers) > 1 and axis == 0):
            ax.set_title(heading(page, entry))
    if inputs > 1:
        notes += [heading(page, result.numbers[0]) + "."] if len(result.numbers) == 1 else []
        notes.append(page.translate("The other inputs are at their medians."))
    if len(shown) < len(every):
        notes.append(page.translate("{shown} of {count} panels.", shown=len(shown), count=len(every)))
    return legend, notes


def _span(result: KernelResult, curves: list[tuple[int, Curve]]) -> tuple[float, float]:
    """It holds the rows that are on the page, and the whole of a forecast's curve."""
    assert result.model.dataset
    data = result.model.dataset.observations
    if data.classes:
        return -0.05, 1.05
    heights, at = [np.empty(0)], result.model.at
    for axis, curve in curves:
        if curve.y is not None:
            heights.append(heights_over(data.x[curve.rows, axis], curve.y, curve.x))
        if at:
            heights.append(curve.band.quantiles[2])
        if at and curve.held_out is not None:
            heights.append(heights_over(at.x[:, axis], curve.held_out, curve.x))
    low, high = vertical_span([curve.band for _, curve in curves], np.concatenate(heights))
    return max(low, -0.03 * high) if data.is_discrete else low, high


def _draw_curve(page: Page, ax: Axes, entry: FigureNumbers, axis: int, curve: Curve) -> list[tuple[Artist, str]]:
    dataset, at, translate = entry.model.dataset, entry.model.at, page.translate
    assert dataset
    x, is_moved = dataset.observations.x[curve.rows, axis], entry.model.inputs > 1 or bool(dataset.held)
    legend: list[tuple[Artist, str]] = []
    if curve.y is None:
        rug: dict[str, Any] = {"marker": "|", "linestyle": "none", "color": (page.colours.ink, 0.4)}
        ax.plot(x, np.full(len(x), 0.02), transform=ax.get_xaxis_transform(), gid="inputs", **rug)
        legend.append((handle(rug), translate("the data's inputs")))
    else:
        words = translate("data, moved to this slice" if is_moved else "data")
        legend.append((draw_points(page, ax, x, curve.y), words))
        if (errors := entry.error_bars) is not None:
            legend.append(_draw_error_bars(page, ax, x, curve.y, errors[curve.rows]))
    if at and curve.held_out is not None:
        mark = draw_points(page, ax, at.x[:, axis], curve.held_out, page.colours.q, "^", name="held out")
        legend.append((mark, translate("held out")))
    name = entry.name if entry.model.inputs == 1 else f"{entry.name} along x{axis + 1}"
    line = p_line(page) | ({"linewidth": page.stroke} if len(curve.x) > DETAILED else {})
    legend += draw_band(page, ax, name, curve.x, curve.band, line, dataset.settings.show)
    if at and entry.at and at.y is None and len(at.x) <= MOST_MARKED and not is_moved:
        style = dot(page, "D", 6, page.colours.q)
        page.plot(ax, f"{name} at", at.x[:, 0], dataset.observations.likelihood.expected(entry.at), **style)
        legend.append((handle(style), translate("predicted")))
    return legend


def _draw_error_bars(page: Page, ax: Axes, x: Array, y: Array, errors: Array) -> tuple[Artist, str]:
    colour = (page.colours.ink, float(np.clip(6 / len(x) ** 0.5, 0.08, 0.6)))
    ax.vlines(x, y - errors, y + errors, colors=[colour], linewidth=0.8 * page.stroke, zorder=2.4, gid="error bars")
    bar = {"marker": "|", "markersize": 12 * page.unit, "linestyle": "none", "color": page.colours.ink}
    return handle(bar), page.translate("±1 sd of the noise")


def _maps(result: KernelResult, page: Page) -> tuple[LegendKey, list[str]]:
    """The mean beside the sd. A class's probability has the uncertainty in it already, so it stands alone."""
    model, classes, translate = result.model, _classes(result), page.translate
    assert model.dataset
    data, each = model.dataset.observations, 1 if classes else 2
    panels = page.flowing(each * len(result.numbers), (4.9, 4.3) if classes else (4.9, 3.8))
    legend: LegendKey = []
    for index, entry in enumerate(result.numbers):
        found, own = entry.prediction, panels[each * index : each * (index + 1)]
        assert isinstance(found, Maps)
        span = _limits(entry) or ((0, 1) if classes else colour_span(np.append(found.mean.mean, data.y)))
        points, label = Points(data.x, data.y), _label(result, page)
        legend = draw_map(page, own[0], entry.name, found.axes, found.mean, points, span, label, classes)
        own[0].set_title(heading(page, entry) if classes or len(result.numbers) > 1 else translate("mean"))
        if not classes:
            legend = [*legend, _draw_contours(page, own[0], entry.name, found), _draw_sd(page, own[1], entry, found)]
        for ax in own:
            keep_points_whole(ax)
            label_input(page, model, ax.xaxis, 0)
            label_input(page, model, ax.yaxis, 1)
        if model.at:
            mark = draw_points(page, own[-1], model.at.x[:, 0], model.at.x[:, 1], page.colours.q, "s", name="at")
            legend = [*legend, (mark, translate("predicted" if model.at.y is None else "held out"))]
    return legend, [] if classes or len(result.numbers) > 1 else [heading(page, result.numbers[0]) + "."]


def _draw_contours(page: Page, ax: Axes, name: str, found: Maps) -> tuple[Artist, str]:
    levels = np.asarray(MaxNLocator(8).tick_values(*colour_span(found.mean.mean)))
    style = {"color": (page.colours.ink, 0.55), "linewidth": 0.8 * page.stroke}
    lines = np.vstack(contour_lines(found.axes[0], found.axes[1], found.mean.mean.T, levels))
    ax.add_line(handle(style | {"gid": f"{name} contours"})).set_data(*lines.T)
    return handle(style), page.translate("contours, {step:g} apart", step=levels[1] - levels[0])


def _draw_sd(page: Page, ax: Axes, entry: FigureNumbers, found: Maps) -> tuple[Artist, str]:
    assert entry.model.dataset
    data, box = entry.model.dataset.observations, np.array([x[[0, -1]] for x in found.axes]).T
    cmap = page.theme.ramp(page.colours.background, page.colours.p)
    page.heat_map(ax, found.sd.T, box, cmap, (0, float(found.sd.max()) or 1))
    page.record(f"{entry.name} sd", *found.axes, found.sd)
    ax.set_title(page.translate("sd of ln rate" if data.is_discrete else "sd of the function"))
    ax.spines[:].set_visible(True)
    return draw_points(page, ax, *data.x.T), page.translate("the data's inputs")
