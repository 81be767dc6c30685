"""What a series and a morph share."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from matplotlib.axes import Axes

from prmlfig.config.figures import FIGURES
from prmlfig.kernels.plots import plot as plot_kernel
from prmlfig.laplace.plots import plot as plot_laplace
from prmlfig.laplace.plots.search import ENDINGS
from prmlfig.laplace.result import LaplaceResult
from prmlfig.numerics import Array
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.page import Page
from prmlfig.plotting.theme import Theme
from prmlfig.plotting.tiles import OtherPanels, Spans, Tile
from prmlfig.series.result import SeriesResult


class Rehearsal(NamedTuple):
    tiles: list[Tile]
    spans: list[Spans]
    curves: dict[int, tuple[Array, ...]]  # by value, if each has one and they can share a panel


def rehearse(
    result: SeriesResult, page: Page, indices: Sequence[int], may_overlay: bool, is_flat: bool = False
) -> Rehearsal:
    """Draw the values on a page that is thrown away, to learn their sizes and the scales that they must share."""
    spans: list[Spans] = [{} for _ in result.model.repeated]
    with Page(page.theme) as scratch:
        grid = scratch.grid((8, 8), 1, len(result.model.repeated))
        tiles, curves = [Tile(scratch, grid[0, k], own) for k, own in enumerate(spans)], {}
        overlays = may_overlay and len(tiles) == 1 and FIGURES[result.config.kind][result.model.repeated[0]].overlays
        for index in indices:
            drawn = [
                draw_value(result, index, figure, tile, is_flat) for figure, tile in zip(result.model.repeated, tiles)
            ]
            if all(drawn):
                overlays = overlays and len(tiles[0].curves) == 1 and len(tiles[0].curves[0][1]) == 2
                curves[index] = tiles[0].curves[0][1] if overlays else ()
                if not overlays and not (any(spans) and result.model.key[0] != "view"):
                    break
    return Rehearsal(tiles, spans, curves if overlays else {})


def draw_value(result: SeriesResult, index: int, figure: str, tile: Tile, is_flat: bool = False) -> bool:
    """False if this value has no such figure. `is_flat` draws contours in place of a surface."""
    with suppress(OtherPanels):
        if not (own := result.results[index]).has_failed:
            view = own.config.view.model_copy(update={"type": "contour"} if is_flat else {})
            tile.theme = Theme(own.config.model_copy(update={"view": view}))
            with tile:
                if isinstance(own, LaplaceResult):
                    plot_laplace(own, tile, figure)
                else:
                    plot_kernel(own, tile, figure)
            return True
    return False


def say_missing(page: Page, ax: Axes, result: SeriesResult, index: int) -> None:
    own = result.results[index]
    words = ["no approximation", ENDINGS[own.status]] if own.has_failed else ["not drawn"]
    note = ax.text(0.5, 0.5, ":\n".join(map(page.translate, words)), transform=ax.transAxes, ha="center", va="center")
    page.fit(note, 0.8 * page.figure.bbox.width / len(result.shown) ** 0.5).set_color(page.colours.cross)


def joint_legend(tiles: Sequence[Tile]) -> LegendKey:
    """Each entry once, without the numbers that differ from value to value."""
    entries = {re.sub(r" \([\d.]+\)$|\n.*", "", label): mark for tile in tiles for mark, label in tile.legend}
    return [(mark, label) for label, mark in entries.items()]
