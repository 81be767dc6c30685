"""A figure for each value, side by side, with the score against the value."""

import re

import numpy as np
from matplotlib.axes import Axes

from prmlfig.errors import abridged
from prmlfig.formula.latex import column_label
from prmlfig.plotting.marks import Style, dot, path_line
from prmlfig.plotting.page import Page
from prmlfig.plotting.scales import log_axis
from prmlfig.plotting.tiles import SharedLimits, Tile
from prmlfig.series.plots.common import (
    Rehearsal,
    draw_value,
    joint_legend,
    key_name,
    rehearse,
    say_missing,
    series_title,
    value_heading,
)
from prmlfig.series.plots.table import table
from prmlfig.series.result import SeriesResult

MOST_STRETCH = 8  # on a scale of heights shared beyond this, some panels would look empty
LOW_ROW = 0.7  # the height of a row that holds only the score
SHRUNK = 0.5  # a figure's size in a series, as a share of its own


def series(result: SeriesResult, page: Page) -> None:
    if len(result.model.repeated) > 2:
        table(result, page)
        return
    rehearsal = rehearse(result, page, result.shown, may_overlay=True)
    if rehearsal.curves:
        _overlaid(result, page, rehearsal)
        return
    sizes, per_value = np.array([tile.own_size for tile in rehearsal.tiles]), len(result.model.repeated)
    panels = np.array([max(1, len(tile.axes)) for tile in rehearsal.tiles])
    shrunk, legible = SHRUNK * panels**0.35, 3.3 / sizes[:, 0]
    shares = np.maximum(shrunk, legible)
    height = float((sizes[:, 1] * shares).min())
    widths = sizes[:, 0] * height / sizes[:, 1]
    rows, across = _shape(page, len(result.shown) + bool(result.scores), widths.sum() / height)
    is_score_alone = bool(result.scores) and len(result.shown) % across == 0
    heights = [height] * (rows - 1) + [LOW_ROW * height if is_score_alone else height]
    size = (across * widths.sum(), sum(heights) + 1)
    grid = page.grid(size, rows, across * per_value, width_ratios=[*widths] * across, height_ratios=heights)
    limits, tiles = [SharedLimits() for _ in result.model.repeated], []
    for place, index in enumerate(result.shown):
        row, column = divmod(place, across)
        for k, figure in enumerate(result.model.repeated):
            tile = Tile(
                page,
                grid[row, column * per_value + k],
                rehearsal.spans[k] if rehearsal.tiles[k].stretch < MOST_STRETCH else {},
            )
            if draw_value(result, index, figure, tile):
                limits[k].note(tile.axes)
                tiles.append((k, tile))
                page.curves += [(f"value {index + 1} {name}", columns) for name, columns in tile.curves]
            else:
                say_missing(page, tile.panels((4, 3))[0], result, index)
                tile.axes[0].set_axis_off()
            for ax in tile.axes if len(tile.axes) <= 3 else tile.axes[:1]:
                own = ax.get_title() if len(tile.axes) > 1 else ""
                ax.set_title(",  ".join(filter(None, [_heading(result, index), own])))
    for k, tile in tiles:
        limits[k].apply(tile.axes, MOST_STRETCH)
    if result.scores:
        row, column = divmod(len(result.shown), across)
        _draw_score(result, page, Tile(page, grid[row, column * per_value :], {}).panels((4, 3))[0])
    some = page.translate("{shown} of {count} values.", shown=len(result.shown), count=len(result.results))
    legend = joint_legend([tile for _, tile in tiles])
    page.finish(series_title(result, page), legend, some if len(result.shown) < len(result.results) else "")


def _overlaid(result: SeriesResult, page: Page, rehearsal: Rehearsal) -> None:
    (model,), curves = rehearsal.tiles[0].axes, rehearsal.curves
    ax, *rest = page.two_panels((10.5, 5)) if result.scores else page.panels((8, 5.4))
    legend = [
        (page.plot(ax, f"value {index + 1}", x, y, color=colour), _heading(result, index))
        for (index, (x, y)), colour in zip(curves.items(), page.theme.palette(len(curves)))
    ]
    heights = np.concatenate([y[np.isfinite(y)] for _, y in curves.values()])
    low, high = min(0, heights.min()), heights.max()
    margin = 0.05 * (high - low) or 1
    ax.set(xlim=(min(x[0] for x, _ in curves.values()), max(x[-1] for x, _ in curves.values())))
    ax.set(ylim=result.config.limits.get(result.model.repeated[0]) or (low - margin if low < 0 else 0, high + margin))
    ax.set(xlabel=model.get_xlabel(), ylabel=model.get_ylabel())
    for other in rest:
        _draw_score(result, page, other)
    missing = [value_heading(result, index) for index in result.shown if index not in curves]
    caption = f"{abridged(missing, 6)}: {page.translate('no approximation')}" if missing else ""
    page.finish(series_title(result, page), legend, caption)


def _needs_numbers(result: SeriesResult) -> bool:
    """Whether the headings are too long to stand side by side under the score."""
    lengths = [len(re.sub(r"\\[a-z]+|\$", "", value_heading(result, index))) + 3 for index in result.shown]
    return bool(result.scores) and not (result.model.is_numeric or result.model.is_numbered) and sum(lengths) > 32


def _heading(result: SeriesResult, index: int) -> str:
    return f"({index + 1}) {value_heading(result, index)}" if _needs_numbers(result) else value_heading(result, index)


def _draw_score(result: SeriesResult, page: Page, ax: Axes) -> None:
    score, is_numeric = result.scores[0], result.model.is_numeric
    x = np.array(result.model.values if is_numeric else range(len(result.model.values)), dtype=float)
    y, order = np.array(score.values, dtype=float), np.argsort(x, kind="stable")
    style = path_line(page) | {
        "markersize": (5 if len(x) < 20 else 3) * page.unit,
        "linestyle": "-" if is_numeric else "none",
    }
    page.plot(ax, "score", x[order], y[order], **style)
    if score.compares_models and np.isfinite(y).any():
        ax.plot(x[np.nanargmax(y)], np.nanmax(y), **dot(page, "*", 16, page.colours.q), gid="best")
    ax.set(
        ylabel=page.translate(score.name).replace("ln Z", "ln $Z$"),
        xlabel=column_label(key_name(result)) if is_numeric else "",
    )
    ax.margins(0.06, 0.1)
    if not is_numeric:
        names = [f"({index + 1})" if _needs_numbers(result) else value_heading(result, index) for index in result.shown]
        page.name_ticks(ax.xaxis, result.shown, names)
        ax.set_xlim(-0.5, len(x) - 0.5)
    elif x.min() > 0 and (result.model.vary.scale == "log" or x.max() > 30 * x.min()):
        log_axis(ax.xaxis, x.min() / 1.2, x.max() * 1.2)
    elif (x == x.round()).all():
        page.counted.append(ax)
    if score.name in ("total variation", "largest gap"):
        ax.set_ylim(0, max(1.1 * np.nanmax(y, initial=0), 0.01))
    elif np.isfinite(y).any() and np.nanmax(y) - np.nanmin(y) > (
        depth := max(60, 6 * (np.nanmax(y) - np.nanmedian(y)))
    ):
        ax.set_ylim(np.nanmax(y) - depth, np.nanmax(y) + 0.08 * depth)  # a few hopeless values would flatten the rest
        below = x[y < np.nanmax(y) - depth]
        arrow: Style = dot(page, "v", 8, page.colours.ink) | {"transform": ax.get_xaxis_transform(), "gid": "below"}
        ax.plot(below, np.full(len(below), 0.025), **arrow)


def _shape(page: Page, cells: int, aspect: float) -> tuple[int, int]:
    """Rows and columns for cells of this width to height, near to the page's own shape, with few left empty."""
    if cells * aspect <= 5 and not page.theme.is_narrow:
        return 1, cells
    wanted = 0.8 if page.theme.is_narrow else 1.6

    def misfit(across: int) -> float:
        rows = -(-cells // across)
        return float(abs(np.log(aspect * across / rows / wanted)) + 2 * (rows * across - cells) / cells)

    across = min(range(1, min(cells, 4) + 1), key=misfit)
    return -(-cells // across), across
