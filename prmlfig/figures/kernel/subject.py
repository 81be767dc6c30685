"""What the kernel figures are of, and the panels that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from prmlfig.config.schema import Basis, KernelConfig
from prmlfig.core import Array
from prmlfig.core.kernels import BasisKernel, Kernel
from prmlfig.figures.look import Look
from prmlfig.figures.numerals import short
from prmlfig.figures.sheet import Sheet
from prmlfig.formula.latex import name_to_latex, to_latex
from prmlfig.formula.parse import parse
from prmlfig.problems.kernel import Column

MOST_CURVES = 200
AXIS_LABELS = {"basis": r"$\phi_i(x)$", "kernel": "$k(x,x')$", "equivalent": "$k(x,x')$", "samples": "$y(x)$"}
DASHES = ["-", (0, (4, 1.6)), (0, (1, 1.2)), (0, (5, 1.4, 1, 1.4))]


@dataclass(frozen=True)
class Subject:
    look: Look
    config: KernelConfig
    columns: Sequence[Column]

    @property
    def bases(self) -> list[tuple[Column, BasisKernel]]:
        return [(column, column.drawn) for column in self.columns if isinstance(column.drawn, BasisKernel)]

    def name(self, column: Column) -> str:
        """For the CSV: never the user's own label, which a spreadsheet might run."""
        return f"{column.kernel.name} {1 + [id(other) for other in self.columns].index(id(column))}"

    def heading(self, column: Column) -> str:
        settings = column.settings
        if settings.label is not None:
            return settings.label
        numbers: dict[str, float] = {"n": settings.size} if isinstance(settings, Basis) else {}
        if isinstance(settings, Basis) and settings.formula is None:
            name = self.look.say(settings.type)
            symbols = {"sigma": "σ", "slope": "a", "period": "T"}
            numbers |= {symbols[key]: value for key, value in settings.parameters.items() if key in symbols and value}
        else:
            latex = to_latex(parse(text).tree) if len(text := settings.formula or "") <= 48 else ""
            name = (
                f"${latex}$" if latex and latex.isascii() and latex.count("{") < 30 else self.look.say("Your formula")
            )
        numbers |= dict(list(settings.constants.items())[:4])
        return ",  ".join([name, *(f"{_symbol(key)}\u00a0=\u00a0{short(value)}" for key, value in numbers.items())])

    def flowing(self, count: int, panel: tuple[float, float] = (4.2, 3.5)) -> tuple[Sheet, list[Axes]]:
        """A sheet of `count` like panels."""
        rows, across = self.look.shape(count)
        scale = 1.5 if across == 1 else 1.15 if across == 2 else 1
        sheet = Sheet(
            self.look,
            (scale * panel[0] * across, (1 if rows > 1 and across == 1 else scale**0.7) * panel[1] * rows + 0.7),
        )
        return sheet, [sheet.add_subplot(rows, across, 1 + index) for index in range(count)]

    def paired(self, count: int, height: float = 3.1) -> tuple[Sheet, list[tuple[Axes, Axes]]]:
        """A sheet of `count` pairs of panels: one above the other, or side by side on a narrow or long sheet."""
        if count > 4 or (count > 2 and self.look.is_narrow) or (count == 1 and self.look.preset.size):
            sheet = Sheet(self.look, (8.4, 2.9 * count + 0.8))
            return sheet, [(a, b) for a, b in sheet.subplots(count, 2, squeeze=False)]
        sheet = Sheet(self.look, (max(6.4, 4.2 * count), 2 * height + 0.8))
        return sheet, [(a, b) for a, b in sheet.subplots(2, count, squeeze=False).T]

    def frame(self, ax: Axes, column: Column, axis: str, values: Array) -> None:
        """Labels and limits for curves against x, with a dotted zero line if they cross it."""
        low, high = float(min(values.min(), 0)), float(max(values.max(), 0))
        low = 0.0 if low > -1e-6 * high else low
        pad = 0.05 * (high - low) if high - low > 1e-200 else 1.0
        span = column.settings.limits.get(axis) or self.config.limits.get(axis) or (low - pad * (low < 0), high + pad)
        labels = self.config.labels
        ax.set(xlim=self.config.range, ylim=span, xlabel=labels.get("x", "$x$"))
        ax.set_ylabel(labels.get(axis, AXIS_LABELS.get(axis, r"$\psi_i(x)$")))
        if span[0] < 0 < span[1]:
            style: dict[str, Any] = {
                "color": self.look.preset.faint,
                "linestyle": (0, (1, 2)),
                "zorder": 1,
                "gid": "zero",
            }
            ax.add_line(Line2D(self.config.range, (0, 0), linewidth=1.2 * ax.spines["left"].get_linewidth(), **style))

    def draw_basis(self, sheet: Sheet, ax: Axes, column: Column, kernel: BasisKernel) -> tuple[LineCollection, Array]:
        """The curves, and which functions they are."""
        count = kernel.phi.shape[1]
        shown = np.unique(np.linspace(0, count - 1, MOST_CURVES).round().astype(int))
        self.frame(ax, column, "basis", kernel.phi)
        curves = family(sheet, ax, f"{self.name(column)} phi", kernel.x, kernel.phi.T[shown], shown + 1)
        heading = self.heading(column)
        ax.set_title(
            self.look.say("{heading} ({shown} drawn)", heading=heading, shown=len(shown))
            if len(shown) < count
            else heading
        )
        return curves, shown

    def draw_slices(
        self, sheet: Sheet, ax: Axes, column: Column, kernel: Kernel, axis: str, only: int | None = None
    ) -> None:
        """k(x, x′) at each x′, which is a cross on the x axis."""
        self.frame(ax, column, axis, kernel.slices)
        chosen = range(len(kernel.xprimes)) if only is None else [only]
        colours = self.look.palette(len(chosen)) if len(chosen) > 1 else [sheet.colours.p]
        for order, (index, colour) in enumerate(zip(chosen, colours)):
            xprime = kernel.xprimes[index]
            name = f"{self.name(column)} k at {xprime:g}"
            sheet.plot(ax, name, kernel.x, kernel.slices[index], color=colour, linestyle=DASHES[order % len(DASHES)])
            mark = cross(sheet, ax, xprime)
            mark.set_color(colour if len(chosen) > 1 else sheet.colours.cross)

    def xprime_legend(self, sheet: Sheet, columns: Sequence[Column], alone: bool = False) -> list[tuple[Any, str]]:
        """What the crosses are, with their values if every panel has the same. `alone`: each has its own panel."""
        shared, *others = {tuple(column.kernel.xprimes) for column in columns}
        alone = alone or all(len(column.kernel.xprimes) == 1 for column in columns)
        if alone or others:
            mark = Line2D([], [], **cross_style(sheet, color=sheet.colours.cross if alone else sheet.colours.ink))
            return [(mark, "$x'$" if others else f"$x'$ = {', '.join(map(short, shared))}")]
        return [
            (Line2D([], [], **cross_style(sheet, color=colour, linestyle=dashes)), f"$x'$ = {short(xprime)}")
            for xprime, colour, dashes in zip(shared, self.look.palette(len(shared)), cycle(DASHES))
        ]


def _symbol(name: str) -> str:
    return f"${name_to_latex(name)}$"


def family(sheet: Sheet, ax: Axes, name: str, x: Array, rows: Array, numbers: Array | None = None) -> LineCollection:
    """Curves in an ordered palette, thinner the more there are."""
    for number, row in zip(range(1, len(rows) + 1) if numbers is None else numbers, rows):
        sheet.record(f"{name} {number}", x, row)
    width = sheet.unit * float(np.clip(4.6 / len(rows) ** 0.45, 0.45, 1.6))
    curves = LineCollection(np.stack(np.broadcast_arrays(x, rows), axis=-1), colors=sheet.look.palette(len(rows)))  # type: ignore[arg-type]
    curves.set(linewidth=width, gid=name, capstyle="round")
    ax.add_collection(curves, autolim=False)
    return curves


def cross_style(sheet: Sheet, **changes: Any) -> dict[str, Any]:
    size = {"markersize": 8 * sheet.unit, "markeredgewidth": 2 * sheet.unit}
    return {"marker": "x", "linestyle": "none", "color": sheet.colours.cross, "zorder": 6} | size | changes


def cross(sheet: Sheet, ax: Axes, xprime: float) -> Line2D:
    mark = Line2D([xprime], [0], transform=ax.get_xaxis_transform(), gid="xprime", **cross_style(sheet))
    ax.add_line(mark).set(clip_on=False, in_layout=False)
    return mark
