"""The page that every figure is drawn on: panels, with a title above and a legend and a caption below."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.offsetbox import AnchoredOffsetbox, OffsetBox
from matplotlib.text import Text

from prmlfig import limits
from prmlfig.core import Array
from prmlfig.figures.fonts import JAPANESE, families
from prmlfig.figures.look import Look, Size
from prmlfig.figures.numerals import Numerals, locator

_PIECES = re.compile(rf"[{JAPANESE}][、。）」]* *|(?:\\\$|\$(?:\\\$|[^$])*\$|[^\s{JAPANESE}]){{1,40}} *|\s")


class Sheet(Figure):
    """A matplotlib Figure that keeps its own style wherever it is drawn. Make it inside an `rc_context`."""

    def __init__(self, look: Look, own_size: Size) -> None:
        width, height = look.size(own_size)
        dpi = look.config.style.dpi or look.preset.dpi
        limits.require(width * height * dpi**2, limits.IMAGE_PIXELS, "the number of pixels in a picture", "style")
        shrinkage = min(width / own_size[0], height / own_size[1])
        self.font = min(look.preset.font * shrinkage**0.5, 2.4 * min(width, 1.3 * height))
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
        self.scale_bar(ax, image, span, extend="max" if np.nanmax(rows) > span[1] else "neither")

    def scale_bar(self, ax: Axes, coloured: Any, span: tuple[float, float], **options: Any) -> None:
        bar = self.colorbar(coloured, cax=ax.inset_axes((1.03, 0, 0.04, 1)), format=Numerals(), **options)
        bar.locator = locator(*span, 14, is_horizontal=False)
        bar.outline.set_linewidth(0)

    def fit(self, text: Text, room: float) -> Text:
        """Give `text` a font that has its characters, then shrink and wrap it to `room` pixels."""
        words = text.get_text()
        text.set_fontfamily(families(self.colours, words))

        def length(candidate: str) -> float:
            text.set_text(candidate)
            return float(text.get_window_extent().size[int(text.get_rotation() == 90)])

        if len(words) * float(text.get_fontsize()) * self.dpi / 72 < room or length(words) <= room:
            return text
        text.set_fontsize(float(text.get_fontsize()) * max(0.85, 0.97 * room / length(words)))
        lines = [""]
        for piece in _PIECES.findall(words):
            if piece == "\n" or (lines[-1] and length(lines[-1] + piece.rstrip()) > room):
                lines.append("")
            lines[-1] += piece.strip("\n")
        wrapped = "\n".join(line.strip() for line in lines)
        text.set_fontsize(float(text.get_fontsize()) * min(1, 0.97 * room / length(wrapped), (3 / len(lines)) ** 0.6))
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
            top -= self.fit(heading, room).get_window_extent().height + 0.4 * em
        if caption:
            note = self.text(0.5, bottom / self.bbox.height, caption, ha="center", va="bottom")
            note.set(fontsize=0.85 * self.font, color=self.colours.faint)
            bottom += self.fit(note, room).get_window_extent().height + 0.1 * em
        box = readout and self.add_artist(
            AnchoredOffsetbox("upper center", child=readout, frameon=False, borderpad=0, bbox_to_anchor=(0, 0))
        )
        key = self._legend(legend, 0.3 * right if aside else room, aside) if legend else None
        blocks = [block for block in (box, key) if isinstance(block, AnchoredOffsetbox | Legend)]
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
            if (sum(widths) if rows == 1 else columns * max(widths)) <= room + em:
                break
        handles, labels = [handle for handle, _ in entries], [probe.get_text() for probe in probes]
        key = self.legend(
            handles, labels, loc="upper center", ncols=columns, borderaxespad=0, columnspacing=1.4, handletextpad=0.6
        )
        for text, probe in zip(key.get_texts(), probes):
            text.set_fontproperties(probe.get_fontproperties())
        return key

    def _arrange(self, right: float, bottom: float, top: float, em: float) -> None:
        for panel in self.axes:
            spec = panel.get_subplotspec()
            share = (
                spec.get_position(self).size / (0.775, 0.77) if spec else panel.get_position().size
            )  # of the usual margins
            width, height = share * (right, top - bottom) - (1.5 * em, 1.5 * em)
            for ax in (panel, *panel.child_axes):
                self.fit(ax.title, max(width, 3 * em))
                for axis, length in ((ax.xaxis, width), (ax.yaxis, height)):
                    self.fit(axis.label, max(length, 3 * em))
                    if axis.get_scale() == "linear" and type(axis.get_major_locator()).__name__ == "AutoLocator":
                        is_x = axis is ax.xaxis
                        low, high = sorted(axis.get_view_interval())
                        axis.set_major_locator(locator(low, high, length / em - 1.5, is_x, is_x and ax in self.counted))
                        axis.set_major_formatter(Numerals())
        pad, (width, height) = 0.45 * em / self.dpi, self.bbox.size
        rect = (0.2 * em / width, bottom / height, (right - 0.5 * em) / width, (top - bottom) / height)
        heading, self._suptitle = self._suptitle, None  # already given its room
        ConstrainedLayoutEngine(h_pad=pad, w_pad=pad, hspace=0.01, wspace=0.02, rect=rect).execute(self)
        self._suptitle = heading


@dataclass(frozen=True)
class Scene:
    """An animation: `show(frame)` changes the `moving` artists, and nothing else on the sheet ever changes."""

    sheet: Sheet
    count: int
    show: Callable[[int], None]
    moving: Sequence[Artist]
