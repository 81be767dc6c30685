"""The fitted curve over the data: under p, and under each q."""

from itertools import compress
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.typing import ColorType

from prmlfig.errors import abridged
from prmlfig.formula.latex import as_text, column_label, to_latex
from prmlfig.formula.parse import parse
from prmlfig.laplace.plots.common import curve_name, latent_label, line_of, symbol_of
from prmlfig.laplace.predictive import Prediction
from prmlfig.laplace.predictor import Predictor
from prmlfig.laplace.result import LaplaceResult
from prmlfig.numerics import Array
from prmlfig.numerics.prediction import MARGIN, Band
from prmlfig.plotting.dates import date_axis
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import Style, dot
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.predictive import (
    colour_span,
    draw_band,
    draw_boundary,
    draw_map,
    draw_points,
    heights_over,
    is_probability,
    keep_points_whole,
    look_alike,
    parts_shown,
    prediction_title,
    record_band,
    vertical_span,
)
from prmlfig.plotting.scales import log_axis

MOST_BANDS, MOST_NAMED = 5, 12  # levels
SLOTS = 0.8  # of the distance between two levels, which the curves share
BESIDE = (0.15, 0.35)  # of a slot: how far the data stand from their interval
HIDDEN = 0.01  # of a map: with less than this between two boundaries, one hides the other

type Show = list[str] | None


def predictive(result: LaplaceResult, page: Page) -> None:
    predictor, prediction, settings = result.model.predictor, result.numbers.prediction, result.config.predict
    assert predictor and prediction and settings
    names = list(prediction.bands or prediction.maps)
    inputs = [column_label(predictor.headings[name]) for name in predictor.inputs]
    output = result.config.labels.get("predictive") or _output_label(settings.y or settings.formula, predictor)
    legend: LegendKey = []
    span = result.config.limits.get("predictive") or _span(predictor, prediction)
    # The figures of a series must all have the same panels.
    is_merged = page.has_margins and len(names) > 1 and _agree(prediction, span)
    shown = names[:1] if is_merged or page.has_one_panel else names
    for ax, name in zip(page.flowing(len(shown), (4.4, 4) if prediction.bands else (4.9, 4.3)), shown):
        if predictor.ticks:
            key = _intervals(page, ax, name, predictor, prediction, settings.show)
            page.name_ticks(ax.xaxis, range(len(predictor.ticks)), [as_text(level) for level in predictor.ticks])
            ax.set(xlim=(-0.5, len(predictor.ticks) - 0.5), ylim=span, xlabel=inputs[0], ylabel=output)
        elif prediction.bands:
            key = _curves(page, ax, name, predictor, prediction, span, settings.show)
            ax.set(xlim=predictor.axes[0][[0, -1]], ylim=span, xlabel=inputs[0], ylabel=output)
            if predictor.is_logarithmic:
                log_axis(ax.xaxis, *predictor.axes[0][[0, -1]])
        else:
            key = _map(page, ax, name, predictor, prediction, span, output, settings.show)
            ax.set(xlabel=inputs[0], ylabel=inputs[1])
        for axis in compress((ax.xaxis, ax.yaxis), predictor.dated):
            date_axis(page, axis)
        key = [*key, *_level_curves(result, page, ax, predictor, prediction)]
        keep_points_whole(ax)
        symbols = ", ".join(symbol_of(result, page, other) for other in (names[1:] if is_merged else []))
        words = "under {name}; it looks the same under {others}" if is_merged else "under {name}"
        ax.set_title(page.translate(words, name=symbol_of(result, page, name), others=symbols))
        legend = [*legend, *(entry for entry in key if entry[1] not in {label for _, label in legend})]
    for name in names[len(shown) :]:
        _record(page, name, predictor, prediction, settings.show)
    notes = _typical_notes(result, page, predictor)
    if len(predictor.curves) > MOST_NAMED:
        notes.append(page.translate("One curve for each of {count} levels.", count=len(predictor.curves)))
    if predictor.held:
        held = abridged([column_label(predictor.headings[name]) for name in predictor.held], 6)
        notes.append(page.translate("Held at their means: {names}.", names=held))
    if predictor.held_levels:
        levels = [
            f"{column_label(predictor.headings[name])} = {as_text(level)}"
            for name, level in predictor.held_levels.items()
        ]
        notes.append(page.translate("Held at the commonest level: {names}.", names=abridged(levels, 6)))
    if result.numbers.is_p_withheld:
        notes.append(page.translate("The true $p$ could not be measured."))
    elif "p" not in names:
        notes.append(page.translate("$p$ could not be sampled reliably, so it is not drawn."))
    title = prediction_title(page, output, inputs)
    title = page.translate("{title}, for a typical level", title=title) if predictor.typical else title
    page.finish(title, legend, " ".join(notes))


def _span(predictor: Predictor, prediction: Prediction) -> tuple[float, float]:
    """Of the heights, or of a map's colours."""
    points, bands = predictor.points, [*bands for bands in prediction.bands.values()]
    y = np.empty(0) if points.y is None else points.y
    if prediction.maps:
        means = np.ravel([found.mean for found in prediction.maps.values()])
        return (0, 1) if _has_classes(predictor, prediction) else colour_span(np.append(means, y))
    if not predictor.ticks:
        return vertical_span(bands, heights_over(points.x[: len(y), 0], y, predictor.axes[0]))
    truths = [band.truth for band in bands if band.truth is not None]
    low, high = colour_span(np.concatenate([*(band.outline.ravel() for band in bands), *truths, y]))
    return low - MARGIN * (high - low), high + MARGIN * (high - low)


def _has_classes(predictor: Predictor, prediction: Prediction) -> bool:
    y = predictor.points.y
    return is_probability([*(found.mean for found in prediction.maps.values()), *([] if y is None else [y])])


def _agree(prediction: Prediction, span: tuple[float, float]) -> bool:
    first, *others = [found.mean for found in prediction.maps.values()] or [
        np.vstack([band.outline for band in bands]) for bands in prediction.bands.values()
    ]
    return all(look_alike(first, other, span) for other in others)


def _record(page: Page, name: str, predictor: Predictor, prediction: Prediction, show: Show) -> None:
    """For the CSV, what has no panel of its own."""
    if prediction.maps:
        page.record(f"{curve_name(name)} mean", *predictor.axes, prediction.maps[name].mean)
    for curve, band in zip(predictor.curves, prediction.bands.get(name, [])):
        record_band(page, f"{curve_name(name)} {curve.level}".strip(), predictor.axes[0], band, parts_shown(show))


def _typical_notes(result: LaplaceResult, page: Page, predictor: Predictor) -> list[str]:
    populations = result.model.latent.populations if result.model.latent else {}
    owners, notes = dict.fromkeys(own.owner for own in predictor.typical), []
    for words, has_prior in (
        ("With {names} at the prior's median.", True),
        ("With {names} at the median of the levels.", False),
    ):
        if names := [latent_label(result, owner) for owner in owners if (owner in populations) == has_prior]:
            notes.append(page.translate(words, names=", ".join(names)))
    return notes


def _level_curves(
    result: LaplaceResult, page: Page, ax: Axes, predictor: Predictor, prediction: Prediction
) -> LegendKey:
    if not (levels := prediction.levels) or not levels.curves:
        return []
    style: Style = {"color": (page.colours.faint, 0.45), "linewidth": 0.7 * page.stroke, "zorder": 1}
    for level, values in levels.curves.items():
        page.plot(ax, f"level {level}", predictor.axes[0], values, **style)
    if "predictive" not in result.config.limits:
        ends = np.nanmedian(list(levels.curves.values()), axis=1)
        low, high = ax.get_ylim()
        ax.set_ylim(np.nanmin([low, *ends - MARGIN * (high - low)]), np.nanmax([high, *ends + MARGIN * (high - low)]))
    words = "each level of {name}" if len(levels.curves) == levels.total else "{shown} of {count} levels of {name}"
    name = column_label(predictor.headings[levels.column])
    return [(handle(style), page.translate(words, name=name, shown=len(levels.curves), count=f"{levels.total:,}"))]


def _output_label(text: str, predictor: Predictor) -> str:
    tree = parse(text).tree
    if tree.op == "name":
        return column_label(predictor.headings.get(tree.name, tree.name))
    return f"${to_latex(tree)}$" if len(text) <= 60 and text.isascii() else ""


def _plug_in(page: Page) -> Style:
    return {"color": page.colours.ink, "linestyle": (0, (1, 1.4)), "linewidth": 1.4 * page.stroke}


def _curves(
    page: Page, ax: Axes, name: str, predictor: Predictor, prediction: Prediction, span: tuple[float, float], show: Show
) -> LegendKey:
    (x,), points, count = predictor.axes, predictor.points, len(predictor.curves)
    plug_in: dict[str, Any] = _plug_in(page) | {"zorder": 4.5}
    legend: list[tuple[Artist, str]] = []
    show = show if count <= MOST_BANDS else []
    centres = np.array([band.centre for band in prediction.bands[name]])
    has_plug_in = count <= MOST_BANDS and not look_alike(centres, np.array(prediction.at_mode), span)
    for index, (curve, band, colour) in enumerate(
        zip(predictor.curves, prediction.bands[name], page.theme.palette(count))
    ):
        style, label = line_of(page, name), f"{curve_name(name)} {curve.level}".strip()
        if count > 1:
            style = {"color": tuple(colour[:3]), "linewidth": (1.8 if count <= MOST_NAMED else 0.8) * page.stroke}
        key = draw_band(page, ax, label, x, band, style, show)
        page.record(at_mode := f"at the mode {curve.level}".strip(), x, prediction.at_mode[index])
        if has_plug_in:
            ax.plot(x, prediction.at_mode[index], **plug_in, gid=at_mode)
        if points.y is not None:
            own = points.group == index
            marker = "os^Dv"[index % 5]
            face = style["color"] if count > 1 else None
            dots = draw_points(page, ax, points.x[own, 0], points.y[own], face, marker, len(points.y))
            style |= {"marker": marker, "markersize": 4.5 * page.unit}
            key = [(dots, page.translate("data")), *key] if count == 1 else key
        if count == 1:
            legend += key
        elif count <= MOST_NAMED:
            legend.append((handle(style), _level_label(predictor, curve.level)))
    if 1 < count <= MOST_BANDS:
        legend += key[1:]
    if has_plug_in:
        legend.append((handle(plug_in), page.translate("at the mode")))
    return legend


def _intervals(page: Page, ax: Axes, name: str, predictor: Predictor, prediction: Prediction, show: Show) -> LegendKey:
    """Against a factor: a point and an interval for each level, with that level's data to their left."""
    points, count = predictor.points, len(predictor.curves)
    slot, shades = SLOTS / count, page.theme.palette(count)
    legend: list[tuple[Artist, str]] = []
    for index, (curve, band) in enumerate(zip(predictor.curves, prediction.bands[name])):
        colour = line_of(page, name)["color"] if count == 1 else tuple(shades[index][:3])
        shift, label = slot * (index - (count - 1) / 2), f"{curve_name(name)} {curve.level}".strip()
        key = _draw_intervals(page, ax, label, predictor.axes[0] + shift, band, colour, show)
        if points.y is not None:
            own = points.group == index
            x = points.x[own, 0] + shift - slot * np.random.default_rng(0).uniform(*BESIDE, np.count_nonzero(own))
            dots = draw_points(page, ax, x, points.y[own], colour if count > 1 else None, among=3 * len(points.y))
            key = [(dots, page.translate("data")), *key] if count == 1 else key
        if 1 < count <= MOST_NAMED:
            legend.append((handle(dot(page, "o", 6, colour)), _level_label(predictor, curve.level)))
    return key if count == 1 else [*legend, *key[1:]]


def _draw_intervals(page: Page, ax: Axes, name: str, x: Array, band: Band, colour: ColorType, show: Show) -> LegendKey:
    centre, translate = dot(page, "o", 6, colour) | {"zorder": 4}, page.translate
    page.plot(ax, f"{name} mean", x, band.centre, **centre)
    legend: list[tuple[Artist, str]] = [(handle(centre), translate("median" if band.mean is None else "mean"))]
    bars: list[tuple[str, str, Array, float]] = []
    if "band" in parts_shown(show):
        bars.append(("95%", translate("{share}% interval", share=95), band.quantiles[[0, -1]], 2.6))
    if "new" in parts_shown(show) and band.noisy is not None:
        bars.append(("new point", translate("95% for a new point"), band.noisy, 0.8))
    for part, words, (low, high), width in bars:
        style: Style = {"color": colour, "linewidth": width * page.stroke}
        ax.vlines(x, low, high, **style, gid=f"{name} {part}")
        page.record(f"{name} {part} low", x, low)
        page.record(f"{name} {part} high", x, high)
        legend.append((handle(style), words))
    if band.truth is not None:
        true = dot(page, "D", 6, page.colours.truth)
        page.plot(ax, f"{name} truth", x, band.truth, **true)
        legend.append((handle(true), translate("true value")))
    return legend


def _level_label(predictor: Predictor, level: str) -> str:
    """A bare code would not say what it is a code of."""
    if any(map(str.isalpha, level)):
        return as_text(level)
    return f"{', '.join(column_label(predictor.headings[name]) for name in predictor.factors)} = {as_text(level)}"


def _map(
    page: Page,
    ax: Axes,
    name: str,
    predictor: Predictor,
    prediction: Prediction,
    span: tuple[float, float],
    output: str,
    show: Show,
) -> LegendKey:
    classes = [f"{output} = {value}" for value in (0, 1)] if _has_classes(predictor, prediction) else []
    label = page.translate("probability of {name}", name=classes[1]) if classes else output
    found = prediction.maps[name]
    if show is not None and "draws" not in show:  # a map has no band, so by default the draws stand for it
        found = found._replace(draws=found.draws[:0])
    legend = draw_map(page, ax, curve_name(name), predictor.axes, found, predictor.points, span, label, classes)
    disputed = np.mean((found.mean > 0.5) != (prediction.at_mode[0] > 0.5))
    if not classes or disputed < HIDDEN:
        return legend
    plug_in: dict[str, Any] = _plug_in(page) | {"zorder": 3}
    draw_boundary(ax, "at the mode", predictor.axes, prediction.at_mode[0], plug_in)
    return [*legend, (handle(plug_in), page.translate("at the mode"))]
