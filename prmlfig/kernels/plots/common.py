"""The headings, panels and marks that the kernel figures share."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from prmlfig.config.bases import BASES
from prmlfig.config.schema import Basis, DirectKernel
from prmlfig.formula.latex import as_text, column_label, name_to_latex, to_latex
from prmlfig.formula.parse import parse
from prmlfig.kernels.figure_numbers import Curves, FigureNumbers
from prmlfig.kernels.model import Model
from prmlfig.kernels.priors import input_names
from prmlfig.kernels.report import fitted_value
from prmlfig.kernels.result import KernelResult
from prmlfig.numerics import Array
from prmlfig.numerics.prediction import MOST_ROWS
from prmlfig.plotting.dates import date_axis, date_text
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import Style
from prmlfig.plotting.page import Cell, Page, handle
from prmlfig.plotting.ticks import short

SUM = r"$k(x,x')=\Sigma_i\,\phi_i(x)\,\phi_i(x')$"
MOST_CURVES = 200
MOST_NUMBERS = 14  # in a heading; the report has them all
AXIS_LABELS = {
    "basis": r"$\phi_i(x)$",
    "kernel": "$k(x,x')$",
    "equivalent": "$k(x,x')$",
    "samples": "$y(x)$",
    "eigenfunctions": r"$\psi_i(x)$",
}
SYMBOLS = {"sigma": "σ", "slope": "a", "period": "T"}
DASHES = ["-", (0, (4, 1.6)), (0, (1, 1.2)), (0, (5, 1.4, 1, 1.4))]


def bases(result: KernelResult) -> list[FigureNumbers]:
    return [entry for entry in result.numbers if entry.has_basis]


def heading(page: Page, entry: FigureNumbers, varied: str = "") -> str:
    """Its name or formula, and then its numbers, given or fitted, but for one that the figure has `varied`."""
    settings = entry.settings
    if settings.label is not None:
        return settings.label
    numbers: dict[str, float] = {"n": settings.size} if isinstance(settings, Basis) else {}
    if isinstance(settings, Basis) and settings.formula is None:
        name = page.translate(BASES[settings.type].title)
        numbers |= {key: value for key, value in settings.parameters.items() if key in SYMBOLS and value}
    else:
        name = term_label(entry, settings.formula or "")
    numbers |= dict(list(settings.constants.items())[:4]) | entry.fitted
    parts = [
        f"{symbol_of(page, entry, key)} {_fitted_text(value) if key in entry.fitted else f'= {short(value)}'}"
        for key, value in numbers.items()
        if key != varied
    ]
    if len(parts) > MOST_NUMBERS:
        parts[MOST_NUMBERS - 3 : -2] = ["…"]  # the last are the noise and the mean
    return ",  ".join([name, *(part.replace(" ", "\u00a0") for part in parts)])


def _fitted_text(value: float) -> str:
    if value and np.isfinite(value):
        return f"= {short(float(f'{value:.3g}'))}"
    return "= ?" if np.isnan(value) else fitted_value(value)


def term_label(entry: FigureNumbers, text: str) -> str:
    """A formula, or a term of one. The names that the kernel defines stay words."""
    defined = entry.settings.define.keys() if isinstance(entry.settings, DirectKernel) else set()
    return as_text(" ".join(text.split())) if defined and parse(text).tree.names <= defined else _typeset(text)


def symbol_of(page: Page, entry: FigureNumbers, name: str) -> str:
    if name in ("noise", "mean"):
        return page.translate(name)
    return f"${name_to_latex(SYMBOLS.get(name, name) if entry.settings.formula is None else name)}$"


def _typeset(text: str) -> str:
    """Term by term, so that a long sum can be broken into lines. What is too long even so is cut short."""
    tree = parse(text).tree
    terms = (
        [to_latex(term) for term in (tree.args if tree.op == "add" and len(text) > 40 else [tree])]
        if len(text) <= 200
        else []
    )
    if terms and all(term.isascii() and len(term) < 170 for term in terms):
        return " + ".join(f"${term}$" for term in terms).replace("+ $-", "− $")
    return as_text(" ".join(text.split()))


def input_labels(model: Model) -> list[str]:
    names = input_names(model.inputs)
    headings = model.dataset.headings if model.dataset else names
    return [model.config.labels.get(name, column_label(heading)) for name, heading in zip(names, headings)]


def dated_inputs(model: Model) -> list[bool]:
    dataset = model.dataset
    return (
        [dataset.data.table.columns[name].is_dates for name in dataset.settings.x or []]
        if dataset
        else [False] * model.inputs
    )


def input_texts(page: Page, model: Model, point: Array) -> list[str]:
    return [date_text(x, page.translate) if is_date else short(x) for x, is_date in zip(point, dated_inputs(model))]


def label_input(page: Page, model: Model, axis: Axis, index: int) -> None:
    axis.set_label_text(input_labels(model)[index])
    if dated_inputs(model)[index]:
        date_axis(page, axis)


def output_label(model: Model) -> str:
    assert model.dataset
    return column_label(model.dataset.headings[-1])


def thinning(page: Page, rows: int) -> list[str]:
    """A caption, if only some of the rows are drawn."""
    note = page.translate("{shown:,} of {count:,} rows are drawn.", shown=MOST_ROWS, count=rows)
    return [note] if rows > MOST_ROWS else []


def draw_absence(page: Page, ax: Axes, reason: str) -> None:
    """In place of a panel that has nothing to show."""
    ax.set(xticks=[], yticks=[], frame_on=False)
    note = ax.text(0.5, 0.5, reason, ha="center", va="center")
    page.fit(note, 0.8 * page.room_of(ax)[0]).set_color(page.colours.cross)


def invalid(result: KernelResult, page: Page) -> str:
    """A caption for the kernels that are none."""
    return " ".join(
        page.translate(
            "{heading} is no valid kernel: it has a negative eigenvalue."
            if "symmetric" not in (entry.kernel.fault or "")
            else "{heading} is no valid kernel: it is not symmetric.",
            heading=heading(page, entry),
        )
        for entry in result.numbers
        if entry.kernel.fault
    )


def paired(page: Page, count: int, height: float = 3.1) -> list[tuple[Axes, Axes]]:
    """`count` pairs of panels: one above the other, or side by side on a narrow or long page."""
    is_wide_page = page.theme.config.style.size or page.colours.size
    if (page.theme.is_narrow and count > 2) or (count == 1 and page.colours.size) or (count > 4 and not is_wide_page):
        axes = page.panels((8.4, 2.9 * count + 0.8), count, 2)
        return list(zip(axes[::2], axes[1::2]))
    bands = 1 if count <= 6 else 2
    across = -(-count // bands)
    cells: list[Cell] = [(2 * (index // across) + row, index % across) for row in (0, 1) for index in range(count)]
    axes = page.panels((max(6.4, 4.2 * across), 2 * bands * height + 0.8), 2 * bands, across, cells)
    return list(zip(axes[:count], axes[count:]))


def frame_curves(page: Page, ax: Axes, entry: FigureNumbers, axis: str, values: Array) -> None:
    """Labels and limits for curves against x, with a dotted zero line if they cross it."""
    config, low, high = entry.config, float(min(values.min(), 0)), float(max(values.max(), 0))
    pad = 0.05 * (high - low) if high - low > 1e-200 else 1.0
    usual = (low - pad, high + pad) if low < -1e-6 * high else (0.0, high + 0.05 * high if high > 1e-200 else pad)
    span = entry.settings.limits.get(axis) or config.limits.get(axis) or usual
    ax.set(xlim=entry.model.box[:, 0], ylim=span)
    label_input(page, entry.model, ax.xaxis, 0)
    ax.set_ylabel(config.labels.get(axis, AXIS_LABELS[axis]))
    if span[0] < 0 < span[1]:
        zero = Line2D(
            entry.model.box[:, 0], (0, 0), color=page.colours.faint, linestyle=(0, (1, 2)), zorder=1, gid="zero"
        )
        ax.add_line(zero).set_linewidth(1.2 * ax.spines["left"].get_linewidth())


def draw_basis(page: Page, ax: Axes, entry: FigureNumbers) -> tuple[LineCollection, Array]:
    """The curves, and which functions they are."""
    x, phi, title = entry.curves.x, entry.curves.phi, heading(page, entry)
    shown = np.unique(np.linspace(0, phi.shape[1] - 1, MOST_CURVES).round().astype(int))
    frame_curves(page, ax, entry, "basis", phi)
    if len(shown) < phi.shape[1]:
        title = page.translate("{heading} ({shown} drawn)", heading=title, shown=len(shown))
    ax.set_title(title)
    return family(page, ax, f"{entry.name} phi", x, phi.T[shown], shown + 1), shown


def draw_slices(page: Page, ax: Axes, entry: FigureNumbers, curves: Curves, axis: str, only: int | None = None) -> None:
    """k(x, x′) at each x′, which is a cross on the x axis."""
    frame_curves(page, ax, entry, axis, curves.slices)
    chosen = range(len(curves.xprimes)) if only is None else [only]
    colours = page.theme.palette(len(chosen)) if len(chosen) > 1 else [page.colours.p]
    for index, colour, dashes in zip(chosen, colours, cycle(DASHES)):
        xprime = curves.xprimes[index]
        page.plot(ax, f"{entry.name} k at {xprime:g}", curves.x, curves.slices[index], color=colour, linestyle=dashes)
        cross(page, ax, xprime).set_color(colour if len(chosen) > 1 else page.colours.cross)


def xprime_legend(page: Page, shown: Sequence[FigureNumbers], alone: bool = False) -> LegendKey:
    """What the crosses are, with their values if every panel has the same. `alone`: each has its own panel."""
    shared, *others = {tuple(entry.kernel.xprimes) for entry in shown}
    alone = alone or all(len(entry.kernel.xprimes) == 1 for entry in shown)
    text = partial(date_text, translate=page.translate) if dated_inputs(shown[0].model)[0] else short
    if alone or others:
        mark = handle(cross_style(page, color=page.colours.cross if alone else page.colours.ink))
        return [(mark, "$x'$" if others else f"$x'$ = {', '.join(map(text, shared))}")]
    return [
        (handle(cross_style(page, color=colour, linestyle=dashes)), f"$x'$ = {text(xprime)}")
        for xprime, colour, dashes in zip(shared, page.theme.palette(len(shared)), cycle(DASHES))
    ]


def family(page: Page, ax: Axes, name: str, x: Array, rows: Array, numbers: Array | None = None) -> LineCollection:
    """Curves in an ordered palette, thinner the more there are."""
    for number, row in zip(range(1, len(rows) + 1) if numbers is None else numbers, rows):
        page.record(f"{name} {number}", x, row)
    width = page.stroke * float(np.clip(4.6 / len(rows) ** 0.45, 0.45, 1.6))
    curves = LineCollection(np.stack(np.broadcast_arrays(x, rows), axis=-1), colors=page.theme.palette(len(rows)))  # type: ignore[arg-type]
    curves.set(linewidth=width, gid=name, capstyle="round")
    ax.add_collection(curves, autolim=False)
    return curves


def cross_style(page: Page, **changes: object) -> Style:
    size = {"markersize": 8 * page.unit, "markeredgewidth": 2 * page.unit}
    return {"marker": "x", "linestyle": "none", "color": page.colours.cross, "zorder": 6} | size | changes


def cross(page: Page, ax: Axes, xprime: float) -> Line2D:
    mark = Line2D([xprime], [0], transform=ax.get_xaxis_transform(), gid="xprime", **cross_style(page))
    ax.add_line(mark).set(clip_on=False, in_layout=False)
    return mark
