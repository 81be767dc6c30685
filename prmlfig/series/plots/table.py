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
from prmlfig.plotting.page import Page
from prmlfig.plotting.tiles import SharedLimits, Tile
from prmlfig.series.plots.common import draw_value, joint_legend, say_missing
from prmlfig.series.plots.headings import series_title, value_heading
from prmlfig.series.result import SeriesResult

CELL = (3.1, 2.45)  # inches on a screen
HEADING_GAP = 4.6  # in ems, between a row's heading and its first panel: room for the ticks and the label


class _Cell(Tile):
    """Its map shows a shape, on a scale of its own, so a bar would only take room."""

    has_map, title = False, ""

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

    def scale_bar(self, ax: Axes, cmap: Colormap, span: tuple[float, float], values: Array, label: str = "") -> None:
        self.has_map = True


def table(result: SeriesResult, page: Page) -> None:
    figures, shown = result.model.repeated, result.shown
    grid = page.grid((CELL[0] * len(figures) + 0.5, CELL[1] * len(shown) + 1.2), len(shown), len(figures))
    cells = [[_Cell(page, grid[row, k], {}) for k in range(len(figures))] for row in range(len(shown))]
    for figure, column in zip(figures, zip(*cells)):
        limits, drawn = SharedLimits(), []
        for index, cell in zip(shown, column):
            if draw_value(result, index, figure, cell, is_flat=result.model.key[0] != "view"):
                limits.note(cell.axes)
                drawn.append(cell)
                page.curves += [(f"value {index + 1} {name}", columns) for name, columns in cell.curves]
            else:
                say_missing(page, cell.panels((4, 3))[0], result, index)
                cell.axes[0].set_axis_off()
        for cell in drawn:
            limits.apply(cell.axes)
        for upper, lower in pairwise(column):
            for ax, below in zip(upper.axes, lower.axes):
                if len(upper.axes) == len(lower.axes) == 1 and _scale(ax.xaxis) == _scale(below.xaxis):
                    ax.set_xlabel("")
                    ax.tick_params(labelbottom=False)
        if len(column[0].axes) == 1:  # several panels keep their own headings
            titles = {cell.title for cell in drawn}
            usual = titles.pop() if len(titles) == 1 else figure
            column[0].axes[0].set_title(page.translate(_column_heading(result, figure)) or usual)
    for row in cells:
        _label_once([ax for cell in row for ax in cell.axes])
    for index, (first, *_) in zip(shown, cells):
        heading = first.axes[0].annotate(
            value_heading(result, index), (0, 0.5), (-HEADING_GAP * page.font, 0), "axes fraction", "offset points"
        )
        page.fit(heading, page.figure.bbox.height / (len(shown) + 1)).set(rotation=90, ha="right", va="center")
    every = [*row for row in cells]
    notes = [page.translate("Each map has its own colour scale.")] if any(cell.has_map for cell in every) else []
    if len(shown) < len(result.results):
        notes.append(page.translate("{shown} of {count} values.", shown=len(shown), count=len(result.results)))
    page.finish(series_title(result, page), joint_legend(every), " ".join(notes))


def _scale(axis: Axis) -> tuple[object, ...]:
    return axis.get_label_text(), axis.get_scale(), *axis.get_view_interval()


def _label_once(row: Sequence[Axes]) -> None:
    """A vertical axis that repeats its left neighbour's needs no words."""
    scales = [_scale(ax.yaxis) for ax in row]
    for ax, (left, own) in zip(row[1:], pairwise(scales)):
        if left == own:
            ax.set_ylabel("")
            ax.tick_params(labelleft=False)


def _column_heading(result: SeriesResult, figure: str) -> str:
    """Empty where the figure's own title will do."""
    first = result.results[0]
    if figure == "likelihood" and result.model.key == ("rows",):
        return "last row's likelihood"
    if figure == "density" and isinstance(first, LaplaceResult) and first.model.prior_mass.has_priors:
        return "prior, then posterior" if result.model.key == ("rows",) and result.model.values[0] == 0 else "posterior"
    return "data space" if figure == "predictive" else ""
