"""A figure for each value, side by side, with a summary of what changes."""

from itertools import groupby

import numpy as np
from matplotlib.axes import Axes

from prmlfig.errors import abridged
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.page import Page
from prmlfig.plotting.tiles import SharedLimits, Tile
from prmlfig.series.plots.common import Rehearsal, draw_value, joint_legend, rehearse, say_missing
from prmlfig.series.plots.headings import series_title, value_heading
from prmlfig.series.plots.summary import count_panels, draw_summary, drawn_estimates, numbered_heading, summary_caption
from prmlfig.series.plots.table import fits_table, table
from prmlfig.series.result import SeriesResult

MOST_STRETCH = 8  # on a scale of heights shared beyond this, some panels would look empty
LOW_ROW = 0.7  # the height of a row that holds only the summary
SHRUNK = 0.5  # a figure's size in a series, as a share of its own
MOST_BESIDE_SURFACE = 2  # among more panels than this a surface is too small to read, and is drawn flat


def series(result: SeriesResult, page: Page) -> None:
    if result.is_summary_alone:
        _summary_alone(result, page)
        return
    if fits_table(result, page):
        table(result, page)
        return
    is_crowded = len(result.shown) * len(result.model.repeated) + count_panels(result) > MOST_BESIDE_SURFACE
    is_flat = (is_crowded or page.theme.is_narrow) and result.model.key[0] != "view"
    rehearsal = rehearse(result, page, result.shown, may_overlay=True, is_flat=is_flat)
    if rehearsal.curves:
        _overlaid(result, page, rehearsal)
        return
    sizes, per_value = np.array([tile.own_size for tile in rehearsal.tiles]), len(result.model.repeated)
    panels = np.array([max(1, len(tile.axes)) for tile in rehearsal.tiles])
    shrunk, legible = SHRUNK * panels**0.35, 3.3 / sizes[:, 0]
    shares = np.maximum(shrunk, legible)
    height = float((sizes[:, 1] * shares).min())
    widths = sizes[:, 0] * height / sizes[:, 1]
    cells = len(result.shown) + count_panels(result)
    rows, across = _shape(page, cells, widths.sum() / height)
    heights = [height if row * across < len(result.shown) else LOW_ROW * height for row in range(rows)]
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
            if draw_value(result, index, figure, tile, is_flat):
                limits[k].note(tile.axes)
                tiles.append((k, tile))
                page.curves += [(f"value {index + 1} {name}", columns) for name, columns in tile.curves]
            else:
                say_missing(page, tile.panels((4, 3))[0], result, index)
                tile.axes[0].set_axis_off()
            for ax in tile.axes if len(tile.axes) <= 3 else tile.axes[:1]:
                own = ax.get_title() if len(tile.axes) > 1 else ""
                ax.set_title(",  ".join(filter(None, [numbered_heading(result, index), own])))
    for k, tile in tiles:
        limits[k].apply(tile.axes, MOST_STRETCH)
    summary: list[Axes] = []
    for row, places in groupby(range(len(result.shown), cells), lambda place: place // across):
        first, *others = places  # they fill what is left of the row
        summary += Tile(page, grid[row, first % across * per_value :], {}).panels((4, 3), 1, 1 + len(others))
    legend = [*joint_legend([tile for _, tile in tiles]), *draw_summary(result, page, summary)]
    some = page.translate("{shown} of {count} values.", shown=len(result.shown), count=len(result.results))
    notes = [some if len(result.shown) < len(result.results) else "", summary_caption(result, page)]
    page.finish(_title(result, page), legend, " ".join(filter(None, notes)))


def _summary_alone(result: SeriesResult, page: Page) -> None:
    legend = draw_summary(result, page, page.flowing(count_panels(result), (4.6, 3.2)))
    subject = "the estimates" if drawn_estimates(result) or not result.score else result.score.name
    page.finish(_title(result, page, subject), legend, summary_caption(result, page))


def _title(result: SeriesResult, page: Page, subject: str = "") -> str:
    if result.score and result.score.best is not None:
        return page.translate("The evidence is greatest for {value}", value=value_heading(result, result.score.best))
    return series_title(result, page, subject)


def _overlaid(result: SeriesResult, page: Page, rehearsal: Rehearsal) -> None:
    (model,), curves = rehearsal.tiles[0].axes, rehearsal.curves
    ax, *rest = page.flowing(1 + count_panels(result), (4.4, 3.6)) if count_panels(result) else page.panels((8, 5.4))
    legend: LegendKey = [
        (page.plot(ax, f"value {index + 1}", x, y, color=colour), numbered_heading(result, index))
        for (index, (x, y)), colour in zip(curves.items(), page.theme.palette(len(curves)))
    ]
    heights = np.concatenate([y[np.isfinite(y)] for _, y in curves.values()])
    low, high = min(0, heights.min()), heights.max()
    margin = 0.05 * (high - low) or 1
    ax.set(xlim=(min(x[0] for x, _ in curves.values()), max(x[-1] for x, _ in curves.values())))
    ax.set(ylim=result.config.limits.get(result.model.repeated[0]) or (low - margin if low < 0 else 0, high + margin))
    ax.set(xlabel=model.get_xlabel(), ylabel=model.get_ylabel())
    legend = [*legend, *draw_summary(result, page, rest)]
    missing = [value_heading(result, index) for index in result.shown if index not in curves]
    caption = f"{abridged(missing, 6)}: {page.translate('no approximation')}" if missing else ""
    page.finish(_title(result, page), legend, f"{summary_caption(result, page)} {caption}".strip())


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
