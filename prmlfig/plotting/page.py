"""What a plot draws on."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, Normalize
from matplotlib.gridspec import GridSpecBase
from matplotlib.lines import Line2D
from matplotlib.offsetbox import OffsetBox
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from prmlfig import limits
from prmlfig.numerics import Array
from prmlfig.plotting.figure import StyledFigure
from prmlfig.plotting.fonts import families
from prmlfig.plotting.layout import Layout, LegendKey
from prmlfig.plotting.text import fit_text
from prmlfig.plotting.theme import Size, Theme

CURVE = 1.8  # the width of a main curve, in strokes
Cell = tuple[int | slice, int | slice]  # a panel's rows and columns


@dataclass(frozen=True)
class Scene:
    """An animation: `show(frame)` changes the `moving` artists, and nothing else on the page ever changes."""

    labels: Sequence[str]  # one for each frame, as plain text
    show: Callable[[int], None]
    moving: Sequence[Artist]


class Page:
    """A plot asks for `panels`, draws on them, and calls `finish`.

    Artists take their style from matplotlib's settings as they are made, so the theme's hold inside the `with` block.
    """

    figure: StyledFigure
    font: float  # in points
    unit: float  # marks scale with the text
    stroke: float  # so do lines, unless their width is given
    title = ""
    places: Sequence[Bbox] = ()  # of the panels, if they need no laying out
    has_one_panel = False  # so a figure that has a panel for p and for each q shows only the first
    has_margins = True  # for a title, a readout, a legend and a caption of its own

    def __init__(self, theme: Theme) -> None:
        self.theme, self.colours, self.translate = theme, theme.preset, theme.translate
        self.curves: list[tuple[str, tuple[Array, ...]]] = []
        self.counted: list[Axes] = []  # panels whose x is a whole number
        self.scene: Scene | None = None
        self._styling = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._styling.close()

    def panels(
        self, own_size: Size, rows: int = 1, columns: int = 1, cells: Sequence[Cell] = (), **ratios: Sequence[float]
    ) -> list[Axes]:
        """Start a figure that would be `own_size` on a screen. It has a panel in every cell, or else in `cells`."""
        grid = self.grid(own_size, rows, columns, **ratios)
        return [self.figure.add_subplot(grid[cell]) for cell in cells or np.ndindex(rows, columns)]

    def grid(self, own_size: Size, rows: int, columns: int, **ratios: Sequence[float]) -> GridSpecBase:
        theme = self.theme
        (width, height), dpi = theme.size(own_size), theme.config.style.dpi or theme.preset.dpi
        limits.require(width * height * dpi**2, limits.IMAGE_PIXELS, "the number of pixels in a picture", "style")
        shrinkage = min(width / own_size[0], height / own_size[1])
        style = theme.config.style
        largest = min(theme.preset.largest_font * width / (theme.preset.width or width), 2.5 * min(width, 1.3 * height))
        self.font = style.font_size or min(theme.preset.font * shrinkage**0.5, largest)
        self.unit = self.font / 11.5
        self.stroke = style.line_width / CURVE if style.line_width else self.unit
        rc = theme.rc(self.font)
        rc["lines.linewidth"] = CURVE * self.stroke
        self._styling.enter_context(matplotlib.rc_context(rc))
        self.figure = self._new_figure((width, height), dpi, rc)
        return self.figure.add_gridspec(rows, columns, **ratios)

    def _new_figure(self, size: Size, dpi: int, rc: dict[Any, Any]) -> StyledFigure:
        return StyledFigure(size, dpi, rc)

    def shared(self, span: tuple[float, float]) -> tuple[float, float]:
        """The range of a scale of heights or colours: this one, unless other figures must have the same."""
        return span

    def two_panels(self, own_size: Size) -> list[Axes]:
        """Side by side, or one above the other where the page is narrow."""
        return self.panels((8, 8.5) if self.theme.is_narrow else own_size, *self.theme.shape(2))

    def flowing(self, count: int, panel: tuple[float, float] = (4.2, 3.5), is_square: bool = False) -> list[Axes]:
        """`count` like panels."""
        rows, across = self.theme.shape(count)
        if is_square and across == 1 and count > 2:
            rows, across = 2, 2
        wider = {1: 1.5, 2: 1.15}.get(across, 1)
        taller = (0.9 if rows == 2 else 0.68) if rows > 1 and across == 1 and not is_square else wider**0.7
        size = (wider * panel[0] * across, taller * panel[1] * rows + 0.7)
        return self.panels(size, rows, across, [divmod(index, across) for index in range(count)])

    def room_of(self, ax: Axes) -> Array:
        """A panel's share of the page, in pixels, before it is laid out."""
        spec = ax.get_subplotspec()
        assert spec
        rows, columns, *_ = spec.get_geometry()
        return np.multiply(self.figure.bbox.size, (len(spec.colspan) / columns, len(spec.rowspan) / rows))

    @property
    def is_wide(self) -> bool:
        return bool(self.figure.bbox.width > 1.45 * self.figure.bbox.height)

    def record(self, name: str, *columns: Array) -> None:
        """Keep a curve (x, y) or a surface (x, y, z) for the CSV."""
        self.curves.append((name, columns))

    def plot(self, ax: Axes, name: str, x: Array, y: Array, **style: Any) -> Line2D:
        self.record(name, x, y)
        return ax.plot(x, y, gid=name, **style)[0]

    def heat_map(
        self, ax: Axes, rows: Array, box: Array, cmap: Colormap, span: tuple[float, float], label: str = ""
    ) -> None:
        """`rows` run upwards, and the outermost values lie on the edges of `box`."""
        span = self.shared(span)
        if ax.get_xscale() != "linear" or ax.get_yscale() != "linear":  # an image cannot bend
            x, y = (_evenly(axis, box[:, i], rows.shape[1 - i]) for i, axis in enumerate((ax.xaxis, ax.yaxis)))
            ax.pcolormesh(x, y, rows, cmap=cmap, clim=span, rasterized=True)
        else:
            half = (box[1] - box[0]) / (np.array(rows.shape[::-1]) - 1) / 2
            (left, bottom), (right, top) = box[0] - half, box[1] + half
            image = ax.imshow(rows, cmap, aspect="auto", origin="lower", extent=(left, right, bottom, top), clim=span)
            image.set(interpolation="bilinear", interpolation_stage="data")
        ax.set(xlim=box[:, 0], ylim=box[:, 1])
        self.scale_bar(ax, cmap, span, rows, label)

    def scale_bar(self, ax: Axes, cmap: Colormap, span: tuple[float, float], values: Array, label: str = "") -> None:
        """An end is pointed if `values` go beyond it."""
        if ax.child_axes:  # an earlier frame has drawn it
            return
        slack = 1e-9 * (span[1] - span[0])
        below, above = (values < span[0] - slack).any(), (values > span[1] + slack).any()
        extend = "both" if below and above else "min" if below else "max" if above else "neither"
        coloured = ScalarMappable(Normalize(*span), cmap)
        bar = self.figure.colorbar(coloured, cax=ax.inset_axes((1.03, 0, 0.04, 1)), extend=extend, label=label)
        bar.ax.spines["outline"].set_linewidth(0)

    def name_ticks(self, axis: Axis, places: Sequence[float], names: Sequence[str]) -> None:
        """In a font that has their characters, so that they are measured rightly."""
        axis.set_ticks(places, names, fontfamily=families(self.colours, "".join(names)))

    def fit(self, text: Text, room: float) -> Text:
        fit_text(text, room, self.colours)
        return text

    def finish(
        self,
        title: str,
        legend: LegendKey = (),
        caption: str = "",
        readout: OffsetBox | None = None,
        aside: bool = False,
    ) -> None:
        """Lay the page out, once. `aside` puts the readout and the legend to the right of the panels."""
        self.title = title = title if self.theme.config.title is None else self.theme.config.title
        caption = caption if self.theme.config.caption is None else self.theme.config.caption
        Layout(self.figure, self.colours, self.font, self.counted, self.places).apply(
            title, legend, caption, readout, aside
        )

    def animate(self, labels: Sequence[str], show: Callable[[int], None], moving: Sequence[Artist]) -> None:
        """Make this an animation, and leave it on its last frame."""
        self.scene = Scene(labels, show, moving)
        show(len(labels) - 1)


def handle(style: dict[str, Any]) -> Line2D:
    """A line with no points yet: for a legend, or to be given points later."""
    return Line2D([], [], **style)


def _evenly(axis: Axis, ends: Array, count: int) -> Array:
    """The edges of `count` cells that look equal on `axis`, the outermost centred on `ends`."""
    scale = axis.get_transform()
    low, high = scale.transform(ends)
    return np.asarray(scale.inverted().transform(low + (high - low) * (np.arange(count + 1) - 0.5) / (count - 1)))
