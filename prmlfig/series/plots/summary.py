"""What changes with the value: each estimate with its interval, and a score where scores compare."""

import re
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from prmlfig.formula.latex import column_label
from prmlfig.laplace.result import LaplaceResult
from prmlfig.numerics import Array
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import Style, dot, p_line, path_line, q_line
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.scales import log_axis
from prmlfig.series.plots.headings import axis_label, value_heading
from prmlfig.series.result import Score, SeriesResult

MOST_ESTIMATES = 4
WIDE_RATIO = 30  # positive numbers that differ by more are put on a log axis
SOURCES = {
    "p": "median and 95% interval",
    "laplace": "median and 95% interval under $q$",
    "fitted": "fitted value and 95% interval",
}


def drawn_estimates(result: SeriesResult) -> list[str]:
    """Rival kernels are told apart by their evidence, and one name may mean something else in each."""
    is_score_enough = result.config.kind == "kernel" and result.score
    return [] if is_score_enough else list(result.estimates)[:MOST_ESTIMATES]


def count_panels(result: SeriesResult) -> int:
    return len(drawn_estimates(result)) + bool(result.score)


def draw_summary(result: SeriesResult, page: Page, axes: Sequence[Axes]) -> LegendKey:
    x = np.array(result.model.values if result.model.is_numeric else range(len(result.results)), dtype=float)
    legend: dict[str, Style] = {}
    first_of_variable: dict[str, Axes] = {}
    for ax, name in zip(axes, drawn_estimates(result)):
        if (first := first_of_variable.setdefault(name.partition("[")[0], ax)) is not ax:
            ax.sharey(first)
        legend |= _draw_estimates(result, page, ax, x, name)
    if result.score:
        _draw_score(result.score, page, axes[-1], x, result.model.is_numeric)
    for ax in axes:
        _name_values(result, page, ax, x)
    return [(handle(style), page.translate(words)) for words, style in legend.items()]


def summary_caption(result: SeriesResult, page: Page) -> str:
    shown, count = len(drawn_estimates(result)), len(result.estimates)
    return page.translate("{shown} of {count} variables.", shown=shown, count=count) if 0 < shown < count else ""


def numbered_heading(result: SeriesResult, index: int) -> str:
    return f"({index + 1}) {value_heading(result, index)}" if needs_numbers(result) else value_heading(result, index)


def needs_numbers(result: SeriesResult) -> bool:
    """Whether the headings are too long to stand side by side under the summary."""
    lengths = [len(re.sub(r"\\[a-z]+|\$", "", value_heading(result, index))) + 3 for index in result.shown]
    is_named = not (result.model.is_numeric or result.model.is_numbered)
    return is_named and count_panels(result) > 0 and sum(lengths) > (32 if count_panels(result) == 1 else 20)


def _draw_estimates(result: SeriesResult, page: Page, ax: Axes, x: Array, name: str) -> dict[str, Style]:
    estimates, legend = result.estimates[name], {}
    numbers: Array = np.array([own[:3] if own else [np.nan] * 3 for own in estimates], dtype=float)
    is_fitted = result.config.kind == "kernel"
    numbers[np.isinf(numbers) | (is_fitted & (numbers == 0))] = np.nan  # a limit has no place on the axis
    if result.model.is_numeric:
        order = np.argsort(x, kind="stable")
        ax.plot(x[order], numbers[order, 0], color=page.colours.faint, linewidth=0.7 * page.stroke)
    for source, words in SOURCES.items():
        if own := [index for index, estimate in enumerate(estimates) if estimate and estimate.source == source]:
            line = (q_line(page) if source == "laplace" else p_line(page)) | {"linewidth": 1.5 * page.stroke}
            point: Style = {"marker": "o", "markersize": (5 if len(x) < 20 else 2.5) * page.unit}
            ends = np.column_stack([numbers[own, 1:], np.full(len(own), np.nan)])
            page.plot(ax, f"{name} 95%", np.repeat(x[own], 3), ends.ravel(), **line)
            page.plot(ax, f"{name} estimate", x[own], numbers[own, 0], **line | point | {"linestyle": "none"})
            legend[words] = line | point
    labels = (own.model.labels.get(name) for own in result.results if isinstance(own, LaplaceResult))
    ax.set_ylabel(next(filter(None, labels), column_label(name)))
    ax.margins(0.06, 0.08)
    known = numbers[np.isfinite(numbers)]
    if "[" not in name and len(known) and 0 < WIDE_RATIO * known.min() < known.max():
        log_axis(ax.yaxis, known.min() / 1.3, known.max() * 1.3)
    return legend


def _draw_score(score: Score, page: Page, ax: Axes, x: Array, is_joined: bool) -> None:
    y, order = np.array(score.values, dtype=float), np.argsort(x, kind="stable")
    style = path_line(page) | {
        "markersize": (5 if len(x) < 20 else 3) * page.unit,
        "linestyle": "-" if is_joined else "none",
    }
    page.plot(ax, "score", x[order], y[order], **style)
    ax.set_ylabel(page.translate(score.name))
    ax.margins(0.06, 0.1)
    if not score.compares_models:  # it is a distance
        ax.set_ylim(0, max(1.1 * np.nanmax(y, initial=0), 0.01))
        return
    best = np.nanmax(y)
    if score.best is not None:
        ax.plot(x[score.best], best, **dot(page, "*", 16, page.colours.q), gid="best")
    if best - np.nanmin(y) > (depth := max(60, 6 * (best - np.nanmedian(y)))):
        ax.set_ylim(best - depth, best + 0.08 * depth)  # a few hopeless values would flatten the rest
        below = x[y < best - depth]
        arrow: Style = dot(page, "v", 8, page.colours.ink) | {"transform": ax.get_xaxis_transform(), "gid": "below"}
        ax.plot(below, np.full(len(below), 0.025), **arrow)


def _name_values(result: SeriesResult, page: Page, ax: Axes, x: Array) -> None:
    if not result.model.is_numeric:
        is_numbered = needs_numbers(result) and not result.is_summary_alone
        names = [f"({index + 1})" if is_numbered else value_heading(result, index) for index in result.shown]
        page.name_ticks(ax.xaxis, result.shown, names)
        ax.set_xlim(-0.5, len(x) - 0.5)
        if needs_numbers(result) and not is_numbered:
            ax.tick_params(axis="x", labelrotation=30, labelrotation_mode="xtick")
        return
    ax.set_xlabel(axis_label(result, page))
    if x.min() > 0 and (result.model.vary.scale == "log" or x.max() > WIDE_RATIO * x.min()):
        log_axis(ax.xaxis, x.min() / 1.2, x.max() * 1.2)
        return
    margin = 0.06 * np.ptp(x) or 1
    ax.set_xlim(x.min() - margin, x.max() + margin)
    if (x == x.round()).all():
        if result.is_summary_alone and count_panels(result) == 1 and np.ptp(x) < len(result.shown):
            ax.set_xticks(np.unique(x))  # there is room for each
        else:
            page.counted.append(ax)
