"""A figure for each value, one after another in the same panels."""

import numpy as np
from matplotlib.artist import Artist

from prmlfig.formula.latex import column_label, greek_letter
from prmlfig.plotting.marks import counter_box
from prmlfig.plotting.page import Page
from prmlfig.plotting.ticks import to_place
from prmlfig.plotting.tiles import SharedLimits, Tile
from prmlfig.plotting.views.artist import SurfaceArtist
from prmlfig.series.plots.common import draw_value, joint_legend, rehearse, say_missing
from prmlfig.series.plots.headings import key_name, series_title, value_heading
from prmlfig.series.result import SeriesResult


def morph(result: SeriesResult, page: Page) -> None:
    every = range(len(result.results))
    rehearsal = rehearse(result, page, every, may_overlay=False)
    sizes = np.array([tile.own_size for tile in rehearsal.tiles])
    widths = sizes[:, 0] * sizes[:, 1].min() / sizes[:, 1]
    grid = page.grid((widths.sum(), sizes[:, 1].min()), 1, len(sizes), width_ratios=list(widths))
    tiles, limits = [Tile(page, grid[0, k], own) for k, own in enumerate(rehearsal.spans)], SharedLimits()
    layers: list[list[Artist]] = [[] for _ in every]
    titles = set()
    for index in sorted(every, key=lambda index: bool(result.results[index].has_failed)):
        drawn = [draw_value(result, index, figure, tile) for figure, tile in zip(result.model.repeated, tiles)]
        axes = [ax for tile in tiles for ax in tile.axes or tile.panels((4, 3))]
        limits.note(axes)
        titles |= {(ax, ax.get_title()) for ax in axes}
        if not all(drawn):
            say_missing(page, axes[0], result, index)
        layers[index] = [artist for tile in tiles for artist in tile.layer()]
    limits.apply(axes)
    for ax in axes:
        if sum(other is ax for other, _ in titles) > 1:  # it would not stand still
            ax.set_title("")
    moving = [artist for layer in layers for artist in layer]
    for artist in moving:
        if isinstance(artist, SurfaceArtist):
            artist.is_moving = True
    names = [value_heading(result, index, greek_letter(key_name(result))) for index in every]
    # The name is typeset once. What changes is plain text, which is far quicker.
    values = [value_heading(result, index, "") for index in every] if result.model.is_numeric else names
    words = [value + _score(result, page, index) for index, value in enumerate(values)]
    counter, area = counter_box(page, words, column_label(key_name(result)) if result.model.is_numeric else "")

    def show(frame: int) -> None:
        counter.set_text(words[frame])
        for index, layer in enumerate(layers):
            for artist in layer:
                artist.set_visible(index == frame)

    show(0)
    page.finish(series_title(result, page), joint_legend(tiles), readout=area)
    page.animate(names, show, [*moving, counter])


def _score(result: SeriesResult, page: Page, index: int) -> str:
    if not result.score or (number := result.score.values[index]) is None:
        return ""
    return f"      {page.translate(result.score.name)} = {to_place(number, -3)}"
