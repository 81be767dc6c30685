"""A series as a table: a row for each value, and a column for each figure."""

from collections.abc import Sequence
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Colormap
from matplotlib.offsetbox import OffsetBox

from prmlfig.laplace.result import LaplaceResult
from prmlfig.numerics import Array
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.page import Cell, Page
from prmlfig.plotting.theme import Size
from prmlfig.plotting.tiles import OtherPanels, SharedLimits, Tile
from prmlfig.series.plots.common import draw_value, joint_legend, say_missing
from prmlfig.series.plots.headings import series_title, value_heading
from prmlfig.series.result import SeriesResult

FEWEST_COLUMNS = 3  # fewer figures leave room for several values in a row
CELL = (3.1, 2.45)  # inches on a screen


class _Cell(Tile):
    """One panel. Its map shows a shape, on a scale of its own, so a bar would only take room."""

    has_one_panel = True
    has_map, title = False, ""

    def panels(
        self, own_size: Size, rows: int = 1, columns: int = 1, cells: Sequence[Cell] = (), **ratios: Sequence[float]
    ) -> list[Axes]:
        """In the table's own grid, since panels in nested grids would not line up."""
        if rows * columns > 1:
            raise OtherPanels
        self.axes = [self.figure.add_subplot(self.place)]
        return self.axes

    def room_of(self, ax: Axes) -> Array:
        return Page.room_of(self, ax)

    def scale_bar(self, ax: Axes, cmap: Colormap, span: tuple[float, float], values: Array, label: str = "") -> None:
        self.has_map = True

    def finish(
        self,
        title: str,
        legend: LegendKey = (),
        caption: str = "",
        readout: OffsetBox | None = None,
        aside: bool = False,
    ) -> None:
        self.title = title
        super().finish(title, legend)


def fits_table(result: SeriesResult, page: Page) -> bool:
    """Whether there are enough figures for columns, and each has one panel for every value that it can show."""
    if len(result.model.repeated) < FEWEST_COLUMNS:
        return False
    with Page(page.theme) as scratch:
        place = scratch.grid((8, 8), 1, 1)[0]
        by_size = {  # one value of each size is enough
            len(own.model.names) if isinstance(own, LaplaceResult) else 0: index
            for index in result.shown
            if not (own := result.results[index]).has_failed
        }
        return all(
            draw_value(result, index, figure, _Cell(scratch, place, {}), is_flat=True)
            for index in by_size.values()
            for figure in result.model.repeated
        )


def table(result: SeriesResult, page: Page) -> None:
    figures, shown = result.model.repeated, result.shown
    grid = page.grid((CELL[0] * len(figures) + 0.5, CELL[1] * len(shown) + 1.2), len(shown), len(figures))
    rows = [[_Cell(page, grid[row, k], {}) for k in range(len(figures))] for row in range(len(shown))]
    for figure, column in zip(figures, zip(*rows)):
        _draw_column(result, page, figure, column)
    for index, row in zip(shown, rows):
        axes = [cell.axes[0] for cell in row]
        _label_once([ax.yaxis for ax in axes])
        left = axes[0].yaxis.label if axes[0].axison else axes[0]
        heading = axes[0].annotate(
            value_heading(result, index), (0, 0.5), (-0.5 * page.font, 0), (left, axes[0]), "offset points"
        )
        page.fit(heading, page.figure.bbox.height / (len(shown) + 1)).set(rotation=90, ha="right", va="center")
    cells = [*row for row in rows]
    notes = [page.translate("Each map has its own colour scale.")] if any(cell.has_map for cell in cells) else []
    if len(shown) < len(result.results):
        notes.append(page.translate("{shown} of {count} values.", shown=len(shown), count=len(result.results)))
    page.finish(series_title(result, page), joint_legend(cells), " ".join(notes))


def _draw_column(result: SeriesResult, page: Page, figure: str, column: Sequence[_Cell]) -> None:
    limits, drawn = SharedLimits(), []
    for index, cell in zip(result.shown, column):
        if draw_value(result, index, figure, cell, is_flat=result.model.key[0] != "view"):
            limits.note(cell.axes)
            drawn.append(cell)
            page.curves += [(f"value {index + 1} {name}", columns) for name, columns in cell.curves]
        else:
            say_missing(page, cell.panels((4, 3))[0], result, index)
            cell.axes[0].set_axis_off()
    for cell in drawn:
        limits.apply(cell.axes)
    axes = [cell.axes[0] for cell in column]
    _label_once([ax.xaxis for ax in reversed(axes)])
    titles, top = {cell.title for cell in drawn}, axes[0].get_title()
    heading = page.translate(_column_heading(result, figure)) or (titles.pop() if len(titles) == 1 else figure)
    if all(ax.get_title() == top for ax in axes):
        for ax in axes:
            ax.set_title("")
    axes[0].set_title("\n".join(filter(None, [heading, top])))


def _label_once(axes: Sequence[Axis]) -> None:
    """An axis that repeats the one before it needs no words."""
    scales = [(axis.get_label_text(), axis.get_scale(), *axis.get_view_interval()) for axis in axes]
    for axis, (before, own) in zip(axes[1:], pairwise(scales)):
        if before == own:
            axis.set_label_text("")
            axis.set_tick_params(label1On=False)


def _column_heading(result: SeriesResult, figure: str) -> str:
    """Empty where the figure's own title will do."""
    first = result.results[0]
    if figure == "likelihood" and result.model.key == ("rows",):
        return "last row's likelihood"
    if figure == "density" and isinstance(first, LaplaceResult) and first.model.prior_mass.has_priors:
        return "prior, then posterior" if result.model.key == ("rows",) and result.model.values[0] == 0 else "posterior"
    return "data space" if figure == "predictive" else ""
