"""Give everything its place: the title above, the legend and the caption below, and the panels between."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.offsetbox import AnchoredOffsetbox, OffsetBox
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from prmlfig.config.presets import Preset
from prmlfig.errors import InputError
from prmlfig.plotting.scales import fit_scale_ticks
from prmlfig.plotting.text import fit_text
from prmlfig.plotting.ticks import fit_ticks

LegendKey = Sequence[tuple[Artist, str]]  # a legend's entries


@dataclass(frozen=True)
class Layout:
    """Lengths are in pixels."""

    figure: Figure
    colours: Preset
    font: float
    counted: Sequence[Axes]
    places: Sequence[Bbox] = ()  # of the panels, if they are known already

    def apply(self, title: str, legend: LegendKey, caption: str, readout: OffsetBox | None, aside: bool) -> None:
        figure, em = self.figure, self.font * self.figure.dpi / 72
        right, top = width, height = figure.bbox.size
        middle, room, bottom = right / 2, right - 1.4 * em, 0.4 * em
        top -= 0.6 * em
        if title:
            heading = figure.suptitle(title, y=top / height, fontsize=self.colours.title * self.font)
            top -= self._fit(heading, room).get_window_extent().height + 0.4 * em
        if caption:
            note = figure.text(0.5, bottom / height, caption, ha="center", va="bottom")
            note.set(fontsize=0.85 * self.font, color=self.colours.faint)
            bottom += self._fit(note, room).get_window_extent().height + 0.1 * em
        blocks: list[AnchoredOffsetbox | Legend] = []
        if readout:
            box = AnchoredOffsetbox("upper center", child=readout, frameon=False, borderpad=0, bbox_to_anchor=(0, 0))
            blocks.append(box)
            figure.add_artist(box)
        if legend:
            blocks.append(self._legend(legend, 0.3 * right if aside else room, aside))
        sizes = [block.get_window_extent().size for block in blocks]
        y = top
        if aside and blocks:
            right -= max(size[0] for size in sizes) + em
            middle, y = (right + width - em) / 2, (top + bottom + sum(size[1] + em for size in sizes)) / 2
        for block, (_, tall) in zip(blocks, sizes):
            if not aside and isinstance(block, Legend):
                y = bottom = bottom + tall
            elif not aside:
                top -= tall
            block.set_bbox_to_anchor(Bbox.from_bounds(middle / width, y / height, 0, 0), figure.transSubfigure)
            y -= tall + em
        if min(top - bottom, right) < 3 * em:
            raise InputError("the text leaves no room for the picture; make it smaller or the page larger", ("style",))
        for panel, place in zip(figure.axes, self.places):
            panel.set_position(place)
        if self.places:
            self._fit_panels(em, margin=0)
        else:
            self._arrange(right, bottom, top, em)

    def _fit(self, text: Text, room: float) -> Text:
        fit_text(text, room, self.colours)
        return text

    def _legend(self, entries: LegendKey, room: float, is_column: bool) -> Legend:
        em = 0.95 * self.font * self.figure.dpi / 72
        probes = [
            self._fit(Text(text=label, fontsize=0.95 * self.font, figure=self.figure), room - 3 * em)
            for _, label in entries
        ]
        _match_sizes(probes)
        widths = [probe.get_window_extent().width + 4 * em for probe in probes]
        for rows in range(len(entries) if is_column else 1, len(entries) + 1):
            columns = -(-len(entries) // rows)
            if sum(part.max() for part in np.array_split(widths, columns)) <= room + em:
                break
        handles, labels = [handle for handle, _ in entries], [probe.get_text() for probe in probes]
        key = self.figure.legend(
            handles, labels, loc="upper center", ncols=columns, borderaxespad=0, columnspacing=1.4, handletextpad=0.6
        )
        for text, probe in zip(key.get_texts(), probes):
            text.set_fontproperties(probe.get_fontproperties())
        return key

    def _arrange(self, right: float, bottom: float, top: float, em: float) -> None:
        """Ticks and labels are fitted to a guess at the panels' sizes, and again once those are known."""
        pad, (width, height) = 0.45 * em / self.figure.dpi, self.figure.bbox.size
        rect = (0.2 * em / width, bottom / height, (right - 0.5 * em) / width, (top - bottom) / height)
        engine = ConstrainedLayoutEngine(h_pad=pad, w_pad=pad, hspace=0.01, wspace=0.02, rect=rect)
        self.figure.subplots_adjust(rect[0], rect[1], rect[0] + rect[2], rect[1] + rect[3], 0, 0)
        self._fit_panels(em, margin=2.5 * em)
        columns = defaultdict(list)  # matplotlib would take the first columns of all nested grids for one
        for ax in self.figure.axes:
            if ax.get_ylabel() and (spec := ax.get_subplotspec()):
                columns[spec.get_topmost_subplotspec().colspan.start].append(ax)
        for column in columns.values():
            self.figure.align_ylabels(column)
        engine.execute(self.figure)
        for _ in range(3):
            if not self._fit_panels(em, margin=0):
                break
            engine.execute(self.figure)
        for panel in self.figure.axes:  # the solver's last digits differ from run to run, and would reach the bytes
            panel.set_position(Bbox(panel.get_position(original=True).get_points().round(6)))
            panel.set_in_layout(True)

    def _fit_panels(self, em: float, margin: float) -> bool:
        changed = False
        for panel in self.figure.axes:
            width, height = np.maximum(
                np.multiply(panel.get_position(original=True).size, self.figure.bbox.size) - margin, 2 * em
            )
            room = np.maximum(np.multiply(panel.get_position().size, self.figure.bbox.size) - margin, em) / em
            for ax in cast(list[Axes], [panel, *panel.child_axes]):
                changed |= fit_ticks(ax, (room[0], room[1]), ax in self.counted)
                changed |= fit_scale_ticks(ax, (room[0], room[1]))
                for text, length in ((ax.title, width + em), (ax.xaxis.label, width), (ax.yaxis.label, height)):
                    changed |= fit_text(text, length + 0.5 * em + margin, self.colours)
        _match_sizes([panel.title for panel in self.figure.axes])
        return changed


def _match_sizes(texts: Sequence[Text]) -> None:
    """Neighbours are all as small as the one that had to shrink most."""
    size = min((float(text.get_fontsize()) for text in texts if text.get_text()), default=1.0)
    for text in texts:
        if text.get_text():
            text.set_fontsize(size)
