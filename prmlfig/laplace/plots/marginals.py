"""Each variable and definition under p and under q: as densities, or as a forest of intervals if there are many."""

import math
import re
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from prmlfig.laplace.figure_numbers import MOST_DENSITIES
from prmlfig.laplace.marginals import Curves
from prmlfig.laplace.plots.captions import domain_caption, verdict
from prmlfig.laplace.plots.common import curve_name, draw_densities, key_of, line_of, symbol_of
from prmlfig.laplace.result import LaplaceResult
from prmlfig.laplace.summaries import Quantity
from prmlfig.numerics import Array
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import Style, hide_y_axis
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.ticks import beside

TALLEST, MOST_PANELS = 25, 8  # rows in one panel of the forest
UNEVEN = 15  # how many times its narrowest interval a panel may be wide, before that one cannot be read off it


def marginals(result: LaplaceResult, page: Page) -> None:
    shown = result.numbers.marginals
    legend, notes = (
        _densities(result, page, shown)
        if len(shown) <= MOST_DENSITIES
        else _forest(result, page, [quantity for quantity, _ in shown])
    )
    if not (result.numbers.is_p_withheld or any("p" in quantity.under for quantity, _ in shown)):
        notes.append(page.translate("$p$ could not be sampled reliably, so it is not drawn."))
    notes.append(domain_caption(result, page, result.check.is_on_window, 0, is_on_axes=False))
    page.finish(verdict(result, page), legend, " ".join(notes))


def _densities(
    result: LaplaceResult, page: Page, shown: Sequence[tuple[Quantity, Curves]]
) -> tuple[LegendKey, list[str]]:
    legend: LegendKey = []
    for ax, (quantity, curves) in zip(page.flowing(max(1, len(shown)), (3.8, 2.8)), shown):
        ax.set_xlabel(result.model.labels[quantity.name])
        if curves:
            legend = max(legend, draw_densities(result, page, ax, curves, quantity.name), key=len)
            x, top = next(iter(curves.values()))[0], ax.get_ylim()[1]
            # The intervals stand in a strip of their own, below the curves.
            for place, (name, summary) in enumerate(quantity.under.items()):
                _intervals(page, ax, name, summary.quantiles[None], np.array([-0.06 * top * (place + 1)]))
            ax.set(xlim=(x[0], x[-1]), ylim=(-0.06 * top * (len(quantity.under) + 0.9), top))
            hide_y_axis(page, ax)
        else:
            _bars(result, page, ax, quantity)
    return legend, [page.translate("Bars show the median and the 50 and 95% intervals.")]


def _bars(result: LaplaceResult, page: Page, ax: Axes, quantity: Quantity) -> None:
    """Of a yes or no, its probability; of a constant, its value."""
    names = list(quantity.under)
    means = [quantity.under[name].mean or 0 for name in names]
    colours = [line_of(page, name)["color"] for name in names]
    bars = ax.barh(
        range(len(names)),
        means,
        0.55,
        color=[(colour, 0.35) for colour in colours],
        edgecolor=colours,
        gid=quantity.name,
    )
    ax.bar_label(
        bars, [f"{mean:.3f}".replace("-", "−") for mean in means], padding=0.4 * page.font, fontsize=0.9 * page.font
    )
    page.name_ticks(ax.yaxis, range(len(names)), [symbol_of(result, page, name) for name in names])
    ax.set_ylim(len(names) - 0.3, -0.7)
    ax.margins(x=0.3)
    if quantity.is_binary:
        ax.set(xlim=(0, 1.3), xticks=[0, 0.5, 1], xlabel=page.translate("probability of {name}", name=ax.get_xlabel()))
        ax.spines["bottom"].set_bounds(0, 1.3 if page.colours.is_boxed else 1)


def _forest(result: LaplaceResult, page: Page, quantities: Sequence[Quantity]) -> tuple[LegendKey, list[str]]:
    groups = _groups(quantities)[:MOST_PANELS]
    tallest, names = (
        max(map(len, groups)),
        list(dict.fromkeys(name for quantity in quantities for name in quantity.under)),
    )
    axes = page.flowing(len(groups), (3.8, 0.9 + tallest * (0.1 + 0.1 * len(names))))
    notes = [page.translate("Bars show the median and the 50 and 95% intervals.")]
    size = min(page.font, 0.42 * 72 * page.room_of(axes[0])[1] / page.figure.dpi / tallest)
    by_stem: dict[str, list[Axes]] = {}
    for ax, group in zip(axes, groups):
        rows = {
            name: np.array(
                [quantity.under[name].quantiles if name in quantity.under else [np.nan] * 5 for quantity in group]
            )
            for name in names
        }
        first = np.where(np.isnan(rows[names[0]]), rows[names[-1]], rows[names[0]])
        widths = first[:, -1:] - first[:, :1]
        is_uneven = np.ptp(first) > UNEVEN * widths[widths > 0].min(initial=np.inf)
        stem = _stem(group[0]) if len(set(map(_stem, group))) == 1 else ""
        if is_uneven and not stem.endswith("["):  # levels are there to be compared, so they keep one scale
            rows = {name: (row - first[:, 2:3]) / np.where(widths > 0, widths / 2, 1) for name, row in rows.items()}
            ax.set_xlabel(
                page.translate("scaled to the 95% interval of {name}", name=symbol_of(result, page, names[0]))
            )
        else:
            by_stem.setdefault(stem, []).append(ax)
        if is_uneven:
            _write_intervals(page, ax, first, 0.8 * size)
        for place, (name, quantiles) in enumerate(rows.items()):
            _intervals(page, ax, name, quantiles, np.arange(len(group)) + 0.7 * ((place + 0.5) / len(names) - 0.5))
        page.name_ticks(ax.yaxis, range(len(group)), [result.model.labels[quantity.name] for quantity in group])
        ax.tick_params(axis="y", length=0, labelsize=size)
        ax.margins(x=0.04)
        ax.set(ylim=(max(len(group), tallest / 5) - 0.4, -0.6), axisbelow=True)
        ax.grid(axis="x", color=page.colours.rule, linewidth=0.7 * page.stroke)
    for alike in (panels for stem, panels in by_stem.items() if stem):  # one variable's levels, over several panels
        limits = [ax.get_xlim() for ax in alike]
        for ax in alike:
            ax.set_xlim(np.min(limits), np.max(limits))
    if (count := sum(map(len, groups))) < len(quantities):
        notes.append(page.translate("{shown} of {count} variables.", shown=count, count=len(quantities)))
    return [
        (handle(line_of(page, name) | _median(page, name)), "$p$" if name == "p" else key_of(result, page, name)[1])
        for name in names
    ], notes


def _write_intervals(page: Page, ax: Axes, quantiles: Array, size: float) -> None:
    """Beside each row, where the axis does not give its numbers."""
    for row, (low, *_, high) in enumerate(quantiles):
        words = ", ".join(beside(end, 10 * (high - low)) for end in (low, high))
        style = {"fontsize": size, "color": page.colours.faint, "va": "center", "gid": "interval"}
        ax.text(1.02, row, f"[{words}]", style, transform=ax.get_yaxis_transform())


def _stem(quantity: Quantity) -> str:
    """Of the level a[x] it is "a[", and of w1 it is "w"."""
    return re.sub(r"(?<=\[).*|\d+$", "", quantity.name)


def _groups(quantities: Sequence[Quantity]) -> list[list[Quantity]]:
    """The levels of one variable, or w1, w2, w3, share a panel and so a scale. The others share the first."""
    by_stem: dict[str, list[Quantity]] = {"": []}
    stems = list(map(_stem, quantities))
    for quantity, stem in zip(quantities, stems):
        by_stem.setdefault(stem if stems.count(stem) > (1 if stem.endswith("[") else 2) else "", []).append(quantity)
    groups = []
    for members in filter(None, by_stem.values()):
        size = math.ceil(len(members) / math.ceil(len(members) / TALLEST))
        groups += [members[start : start + size] for start in range(0, len(members), size)]
    return groups


def _median(page: Page, name: str) -> Style:
    face = page.colours.p if name == "p" else page.colours.background
    return {"marker": "o", "markersize": 5.5 * page.unit, "markerfacecolor": face, "markeredgewidth": 1.3 * page.unit}


def _intervals(page: Page, ax: Axes, name: str, quantiles: Array, heights: Array) -> None:
    style, gaps = line_of(page, name), np.full((len(heights), 1), np.nan)
    for share, columns, changes in (
        (95, [0, 4], {"linewidth": 1.3 * page.stroke}),
        (50, [1, 3], {"linewidth": 3.6 * page.stroke, "linestyle": "-"}),
    ):
        x = np.hstack([quantiles[:, columns], gaps]).ravel()
        page.plot(
            ax, f"{curve_name(name)} {share}%", x, np.repeat(heights, 3), **style | changes, solid_capstyle="butt"
        )
    page.plot(
        ax,
        f"{curve_name(name)} median",
        quantiles[:, 2],
        heights,
        **style | _median(page, name) | {"linestyle": "none"},
    )
