"""Many figures on one page: side by side, or one after another in the same panels."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.gridspec import GridSpecBase, SubplotSpec
from matplotlib.offsetbox import OffsetBox

from prmlfig.numerics import Array
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.page import Cell, Page
from prmlfig.plotting.theme import Size

Spans = dict[int, tuple[float, float]]  # a figure's scales, in the order that it asks for them


class OtherPanels(Exception):
    """A figure asks for other panels than the one before it in the same tile had."""


class Tile(Page):
    """A part of `host`. Each plot that is drawn on it after the first finds the same panels."""

    has_margins = False

    def __init__(self, host: Page, place: SubplotSpec, spans: Spans) -> None:
        super().__init__(host.theme)
        self.place, self.spans = place, spans
        self.figure, self.font, self.unit, self.counted = host.figure, host.font, host.unit, host.counted
        self.stroke = host.stroke
        self.axes: list[Axes] = []
        self.own_size: Size = (4, 3)
        self.legend: LegendKey = []
        self.stretch = 1.0  # the most that sharing has widened one of its scales
        self._narrowest: dict[int, float] = {}
        self._asked = 0
        self._known: set[Artist] = set()

    def panels(
        self, own_size: Size, rows: int = 1, columns: int = 1, cells: Sequence[Cell] = (), **ratios: Sequence[float]
    ) -> list[Axes]:
        self._asked, self.curves = 0, []
        if not self.axes:
            self.axes = super().panels(own_size, rows, columns, cells, **ratios)
        elif len(self.axes) != (len(cells) or rows * columns):
            raise OtherPanels
        return self.axes

    def grid(self, own_size: Size, rows: int, columns: int, **ratios: Sequence[float]) -> GridSpecBase:
        self.own_size = own_size
        return self.place.subgridspec(rows, columns, **ratios)

    def room_of(self, ax: Axes) -> Array:
        rows, columns, *_ = self.place.get_geometry()
        return super().room_of(ax) / (columns, rows)

    def shared(self, span: tuple[float, float]) -> tuple[float, float]:
        self._asked += 1
        low, high = self.spans.get(self._asked, span)
        self.spans[self._asked] = min(low, span[0]), max(high, span[1])
        self._narrowest[self._asked] = min(self._narrowest.get(self._asked, np.inf), span[1] - span[0])
        self.stretch = max(self.stretch, float(np.ptp(self.spans[self._asked]) / self._narrowest[self._asked]))
        return self.spans[self._asked]

    def finish(
        self,
        title: str,
        legend: LegendKey = (),
        caption: str = "",
        readout: OffsetBox | None = None,
        aside: bool = False,
    ) -> None:
        self.legend = max(self.legend, legend, key=len)

    def animate(self, labels: Sequence[str], show: Callable[[int], None], moving: Sequence[Artist]) -> None:
        show(len(labels) - 1)

    def layer(self) -> list[Artist]:
        """What has been drawn since this was last asked."""
        kinds = [
            kind for ax in self.axes for kind in (ax.lines, ax.collections, ax.images, ax.patches, ax.texts, ax.artists)
        ]
        new = list(dict.fromkeys(artist for kind in kinds for artist in kind if artist not in self._known))
        self._known.update(new)
        return new


class SharedLimits:
    """The widest limits that have been seen for each panel's axes, among those with the same label."""

    def __init__(self) -> None:
        self._seen: dict[tuple[int, int, str], list[float]] = {}

    def note(self, axes: Iterable[Axes]) -> None:
        for place, ax in enumerate(axes):
            for which, axis in enumerate((ax.xaxis, ax.yaxis)):
                self._seen.setdefault((place, which, axis.get_label_text() + axis.get_scale()), []).extend(
                    axis.get_view_interval()
                )

    def apply(self, axes: Iterable[Axes], most_stretch: float = np.inf) -> None:
        """Heights are left alone if sharing them would widen some panel's scale more than so many times."""
        for place, ax in enumerate(axes):
            for which, axis in enumerate((ax.xaxis, ax.yaxis)):
                seen = self._seen[place, which, axis.get_label_text() + axis.get_scale()]
                ends = axis.get_transform().transform(seen).reshape(-1, 2)
                if axis is ax.xaxis or np.ptp(ends) <= most_stretch * np.ptp(ends, axis=1).min():
                    limits = sorted((min(seen), max(seen)), reverse=bool(axis.get_inverted()))
                    ax.set(**{f"{'xy'[which]}lim": limits})
