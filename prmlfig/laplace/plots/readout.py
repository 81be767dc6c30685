"""The step, μ and Σ, set as a vector and a matrix whose digits change while their places stand still."""

from collections.abc import Sequence

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.offsetbox import DrawingArea, HPacker, OffsetBox, TextArea, VPacker
from matplotlib.text import Text

from prmlfig.laplace.iterates import Iterate
from prmlfig.numerics import Array
from prmlfig.plotting.fonts import families
from prmlfig.plotting.page import Page
from prmlfig.plotting.ticks import beside


def _width(words: str) -> float:
    """Roughly, in digits."""
    return sum(1.3 if char in "−×" else 0.5 if char == "." else 0.7 if char in "⁻⁰¹²³⁴⁵⁶⁷⁸⁹" else 1 for char in words)


class Readout:
    def __init__(self, page: Page, iterates: Sequence[Iterate], sd: Array, with_step: bool, stacked: bool) -> None:
        self.page, self.size = page, page.font
        self.frames = [self._words(iterate, sd, iterates[-1].step)[0 if with_step else 2 :] for iterate in iterates]
        widest = [max(column, key=_width) for column in zip(*self.frames)]
        self.box = self._laid_out(widest, len(sd), with_step, stacked)
        room = (0.4 if stacked else 0.94) * page.figure.bbox.width
        self.box.set_figure(page.figure)
        if (width := self.box.get_window_extent().width) > room:
            self.size *= room / width
            self.box = self._laid_out(widest, len(sd), with_step, stacked)
        self.show(len(iterates) - 1)

    def _laid_out(self, widest: list[str], rows: int, with_step: bool, stacked: bool) -> OffsetBox:
        self.cells: list[Text] = []
        parts: list[OffsetBox] = [self._block(widest[:2], 2, "center", bracketed=False)] if with_step else []
        if with_step:
            self.cells[1].set_color(self.page.colours.q)
        numbers = widest[2:] if with_step else widest
        for label, words in zip(
            (r"$\mu$ =", r"$\Sigma$ =" if rows > 1 else r"$\sigma^2$ ="), (numbers[:rows], numbers[rows:])
        ):
            block = self._block(words, rows, "right" if rows > 1 else "left", bracketed=rows > 1)
            name = TextArea(label, textprops={"fontsize": 1.1 * self.size})
            parts.append(HPacker(children=[name, block], align="center", pad=0, sep=0.35 * self.size))
        packer = VPacker if stacked else HPacker
        return packer(children=[*parts], align="center", pad=0, sep=(0.9 if stacked else 1.6) * self.size)

    def show(self, frame: int) -> None:
        for cell, words in zip(self.cells, self.frames[frame]):
            cell.set_text(words)

    def _words(self, iterate: Iterate, sd: Array, last: int) -> list[str]:
        translate, q = self.page.translate, iterate.q
        status = [
            translate("step {step} of {last}", step=iterate.step, last=last),
            "" if q else translate("no Gaussian yet"),
        ]
        mean = [beside(value, min(scale, 1.0) if scale < 100 else scale) for value, scale in zip(iterate.u, sd)]
        if q is None:
            return status + mean + ["–"] * len(sd) ** 2
        # Strongly correlated variables need more digits, or the matrix as printed would not be positive definite.
        slack = np.clip(30 * (q.cholesky[-1, -1] / q.sd[-1]) ** 2, 1e-4, 1)
        return status + mean + list(map(beside, q.covariance.ravel(), slack * np.outer(q.sd, q.sd).ravel()))

    def _block(self, widest: Sequence[str], rows: int, align: str, bracketed: bool) -> DrawingArea:
        """Cells in reading order, each column as wide as the widest that it will ever hold."""
        size, page = self.size, self.page
        rows = rows if all(widest) else 1
        cells = [
            Text(text=words, ha=align, fontsize=size, fontfamily=families(page.colours, words), figure=page.figure)
            for words in widest
        ]
        lengths = np.array([cell.get_window_extent().width * 72 / page.figure.dpi for cell in cells])
        columns = lengths.reshape(len(cells) if not bracketed else rows, -1).max(axis=0)
        margin, leading = 0.5 * size if bracketed else 0, 1.35 * size
        rights = margin + np.cumsum(columns + 0.8 * size) - 0.8 * size
        area = DrawingArea(width := rights[-1] + margin, height := rows * leading)
        for index, cell in enumerate(cells):
            row, column = divmod(index, len(columns))
            x = rights[column] - columns[column] * {"right": 0, "center": 0.5, "left": 1}[align]
            cell.set_position((x, height - (row + 0.76) * leading))
            area.add_artist(cell)
        for edge, serif in ((0, 0.3 * size), (width, width - 0.3 * size)) if bracketed else ():
            bracket = Line2D([serif, edge, edge, serif], [0, 0, height, height], color=page.colours.ink)
            bracket.set(linewidth=0.8 * page.stroke, solid_joinstyle="miter")
            area.add_artist(bracket)
        self.cells += cells
        return area
