"""The page that every figure is drawn on: panels, with a title above and a legend and a caption below."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, Normalize
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.offsetbox import AnchoredOffsetbox, OffsetBox
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from prmlfig import limits
from prmlfig.core import Array
from prmlfig.figures.fitting import fit_text, fit_ticks
from prmlfig.figures.look import Look, Size


class Sheet(Figure):
    """A matplotlib Figure that keeps its own style wherever it is drawn. Make it inside an `rc_context`."""

    def __init__(self, look: Look, own_size: Size) -> None:
        width, height = look.size(own_size)
        dpi = look.config.style.dpi or look.preset.dpi
        limits.require(width * height * dpi**2, limits.IMAGE_PIXELS, "the number of pixels in a picture", "style")
        shrinkage = min(width / own_size[0], height / own_size[1])
        self.font = min(look.preset.font * shrinkage**0.5, 2.5 * min(width, 1.3 * height))
        self.unit = self.font / 11.5  # line widths scale with the text
        self.look, self.colours, self.rc = look, look.preset, look.rc(self.font)
        self.curves: list[tuple[str, tuple[Array, ...]]] = []
        self.counted: list[Axes] = []  # panels whose x is a whole number
        dict.update(matplotlib.rcParams, self.rc)
        super().__init__(figsize=(width, height), dpi=dpi)
        FigureCanvasAgg(self)
        self.is_wide = width > 1.45 * height

    def draw(self, renderer: Any) -> None:
        with self.styled():
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with self.styled():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        self.savefig(file := BytesIO(), format="png")
        return file.getvalue()

    def styled(self) -> Any:
        return matplotlib.rc_context(self.rc)

    def record(self, name: str, *columns: Array) -> None:
        """Keep a curve (x, y) or a surface (x, y, z) for the CSV."""
        self.curves.append((name, columns))

    def plot(self, ax: Axes, name: str, x: Array, y: Array, **style: Any) -> Any:
        self.record(name, x, y)
        return ax.plot(x, y, gid=name, **style)[0]

    def heat_map(self, ax: Axes, rows: Array, box: Array, cmap: Colormap, span: tuple[float, float]) -> None:
        """`rows` run upwards, and the outermost values lie on the edges of `box`."""
        half = (box[1] - box[0]) / (np.array(rows.shape[::-1]) - 1) / 2
        (left, bottom), (right, top) = box[0] - half, box[1] + half
        image = ax.imshow(rows, cmap, aspect="auto", origin="lower", extent=(left, right, bottom, top), clim=span)
        image.set(interpolation="bilinear", interpolation_stage="data")
        ax.set(xlim=box[:, 0], ylim=box[:, 1])
        self.scale_bar(ax, cmap, span, rows)

    def scale_bar(self, ax: Axes, cmap: Colormap, span: tuple[float, float], values: Array, label: str = "") -> None:
        """An end is pointed if `values` go beyond it."""
        slack = 1e-9 * (span[1] - span[0])
        beyond = (values < span[0] - slack).any() + 2 * (values > span[1] + slack).any()
        coloured, extend = ScalarMappable(Normalize(*span), cmap), ["neither", "min", "max", "both"][beyond]
        bar = self.colorbar(coloured, cax=ax.inset_axes((1.03, 0, 0.04, 1)), extend=extend, label=label)
        bar.ax.spines["outline"].set_linewidth(0)

    def fit(self, text: Text, room: float) -> Text:
        fit_text(text, room, self.colours)
        return text

    def finish(
        self,
        title: str,
        legend: Sequence[tuple[Any, str]] = (),
        caption: str = "",
        readout: OffsetBox | None = None,
        aside: bool = False,
    ) -> "Sheet":
        """Lay the page out, once. `aside` puts the readout and the legend to the right of the panels."""
        (right, top), em = self.bbox.size, self.font * self.dpi / 72
        middle, room, bottom = right / 2, right - 1.4 * em, 0.4 * em
        top -= 0.6 * em
        title = title if self.look.config.title is None else self.look.config.title
        if title:
            heading = self.suptitle(title, y=top / self.bbox.height, fontsize=1.25 * self.font)
            heading.set_in_layout(False)  # it gets its room here
            top -= self.fit(heading, room).get_window_extent().height + 0.4 * em
        if caption:
            note = self.text(0.5, bottom / self.bbox.height, caption, ha="center", va="bottom")
            note.set(fontsize=0.85 * self.font, color=self.colours.faint)
            bottom += self.fit(note, room).get_window_extent().height + 0.1 * em
        box = readout and self.add_artist(
            AnchoredOffsetbox("upper center", child=readout, frameon=False, borderpad=0, bbox_to_anchor=(0, 0))
        )
        key = self._legend(legend, 0.3 * right if aside else room, aside) if legend else None
        blocks: list[Any] = [block for block in (box, key) if block]
        sizes = [block.get_window_extent().size for block in blocks]
        y = top
        if aside and blocks:
            right -= max(width for width, _ in sizes) + em
            middle, y = (right + self.bbox.width - em) / 2, (top + bottom + sum(h + em for _, h in sizes)) / 2
        for block, (_, height) in zip(blocks, sizes):
            if not aside and block is key:
                y = bottom = bottom + height
            elif not aside:
                top -= height
            block.set_bbox_to_anchor((middle / self.bbox.width, y / self.bbox.height), self.transFigure)
            y -= height + em
        self._arrange(right, bottom, top, em)
        return self

    def _legend(self, entries: Sequence[tuple[Any, str]], room: float, is_column: bool) -> Legend:
        em = 0.95 * self.font * self.dpi / 72
        probes = [
            self.fit(Text(text=label, fontsize=0.95 * self.font, figure=self), room - 3 * em) for _, label in entries
        ]
        widths = [probe.get_window_extent().width + 4 * em for probe in probes]
        for rows in range(len(entries) if is_column else 1, len(entries) + 1):
            columns = -(-len(entries) // rows)
            if sum(part.max() for part in np.array_split(widths, columns)) <= room + em:
                break
        handles, labels = [handle for handle, _ in entries], [probe.get_text() for probe in probes]
        key = self.legend(
            handles, labels, loc="upper center", ncols=columns, borderaxespad=0, columnspacing=1.4, handletextpad=0.6
        )
        for text, probe in zip(key.get_texts(), probes):
            text.set_fontproperties(probe.get_fontproperties())
        return key

    def _arrange(self, right: float, bottom: float, top: float, em: float) -> None:
        """Ticks and labels are fitted to a guess at the panels' sizes, and again once those are known."""
        pad, (width, height) = 0.45 * em / self.dpi, self.bbox.size
        rect = (0.2 * em / width, bottom / height, (right - 0.5 * em) / width, (top - bottom) / height)
        engine = ConstrainedLayoutEngine(h_pad=pad, w_pad=pad, hspace=0.01, wspace=0.02, rect=rect)
        self.subplots_adjust(rect[0], rect[1], rect[0] + rect[2], rect[1] + rect[3], 0, 0)
        self._fit_panels(em, margin=2.5 * em)
        self.align_ylabels([ax for ax in self.axes if ax.get_ylabel()])
        engine.execute(self)
        for _ in range(3):
            if not self._fit_panels(em, margin=0):
                break
            engine.execute(self)
        for panel in self.axes:  # the solver's last digits differ from run to run, and would reach the bytes
            panel.set_position(Bbox(panel.get_position(original=True).get_points().round(6)))
            panel.set_in_layout(True)

    def _fit_panels(self, em: float, margin: float) -> bool:
        changed = False
        for panel in self.axes:
            width, height = np.maximum(
                np.multiply(panel.get_position(original=True).size, self.bbox.size) - margin, 2 * em
            )
            room = np.maximum(np.multiply(panel.get_position().size, self.bbox.size) - margin, em) / em
            for ax in cast(list[Axes], [panel, *panel.child_axes]):
                changed |= fit_ticks(ax, (room[0], room[1]), ax in self.counted)
                for text, length in ((ax.title, width), (ax.xaxis.label, width), (ax.yaxis.label, height)):
                    changed |= fit_text(text, length + 1.5 * em + margin, self.colours)
        return changed


def two_panels(look: Look, own_size: Size) -> tuple[Sheet, Axes, Axes]:
    """Side by side, or one above the other where the sheet is narrow."""
    sheet = Sheet(look, (8, 8.5) if look.is_narrow else own_size)
    first, second = np.ravel(sheet.subplots(*look.shape(2)))
    return sheet, first, second


@dataclass(frozen=True)
class Scene:
    """An animation: `show(frame)` changes the `moving` artists, and nothing else on the sheet ever changes."""

    sheet: Sheet
    count: int
    show: Callable[[int], None]
    moving: Sequence[Artist]
