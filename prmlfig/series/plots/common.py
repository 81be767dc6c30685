"""What a series and a morph share."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from matplotlib.axes import Axes

from prmlfig.formula.latex import as_text, column_label
from prmlfig.laplace.plots.search import ENDINGS
from prmlfig.numerics import Array
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.page import Page
from prmlfig.plotting.theme import Theme
from prmlfig.plotting.tiles import OtherPanels, Spans, Tile
from prmlfig.series.run import SeriesRun


class Rehearsal(NamedTuple):
    tiles: list[Tile]
    spans: list[Spans]
    curves: dict[int, tuple[Array, ...]]  # by value, if each has one and they can share a panel


def rehearse(run: SeriesRun, page: Page, indices: Sequence[int], may_overlay: bool) -> Rehearsal:
    """Draw the values on a page that is thrown away, to learn their sizes and the scales that they must share."""
    spans: list[Spans] = [{} for _ in run.repeated]
    with Page(page.theme) as scratch:
        grid = scratch.grid((8, 8), 1, len(run.repeated))
        tiles, curves = [Tile(scratch, grid[0, k], own) for k, own in enumerate(spans)], {}
        overlays = may_overlay and len(tiles) == 1 and run.runs[0].specs[run.repeated[0]].overlays
        for index in indices:
            drawn = [draw_value(run, index, figure, tile) for figure, tile in zip(run.repeated, tiles)]
            if all(drawn):
                overlays = overlays and len(tiles[0].curves) == 1 and len(tiles[0].curves[0][1]) == 2
                curves[index] = tiles[0].curves[0][1] if overlays else ()
                if not overlays and not (any(spans) and run.key[0] != "view"):
                    break
    return Rehearsal(tiles, spans, curves if overlays else {})


def draw_value(run: SeriesRun, index: int, figure: str, tile: Tile) -> bool:
    """False if this value has no such figure."""
    with suppress(OtherPanels):
        if not run.runs[index].failure:
            tile.theme = Theme(run.runs[index].config)  # it holds the view
            run.runs[index].draw_on(tile, figure)
            return True
    return False


def say_missing(page: Page, ax: Axes, run: SeriesRun, index: int) -> None:
    own = run.runs[index]
    words = ["no approximation", ENDINGS[own.status]] if own.failure else ["not drawn"]
    note = ax.text(0.5, 0.5, ":\n".join(map(page.translate, words)), transform=ax.transAxes, ha="center", va="center")
    page.fit(note, 0.8 * page.figure.bbox.width / len(run.shown) ** 0.5).set_color(page.colours.cross)


def key_name(run: SeriesRun) -> str:
    return str(next(step for step in reversed(run.key) if isinstance(step, str)))


def value_heading(run: SeriesRun, index: int, name: str | None = None) -> str:
    value, label = run.values[index], run.labels[index]
    if run.vary.labels:
        return label
    if run.is_numbered:
        return f"({index + 1})"
    if not isinstance(value, int | float):
        return as_text(label)
    is_spaced = run.vary.values is None and isinstance(value, float)
    name = column_label(key_name(run)) if name is None else name
    return f"{name} = {f'{value:.3g}' if is_spaced else label}".replace("-", "−")


def series_title(run: SeriesRun, page: Page) -> str:
    if run.scores and run.scores[0].compares_models and not isinstance(run.values[0], int | float):
        return page.translate("The models compared")
    return page.translate("Varying {name}", name=column_label(key_name(run)))


def joint_legend(tiles: Sequence[Tile]) -> LegendKey:
    """Each entry once, without the numbers that differ from value to value."""
    entries = {re.sub(r" \([\d.]+\)$|\n.*", "", label): mark for tile in tiles for mark, label in tile.legend}
    return [(mark, label) for label, mark in entries.items()]
