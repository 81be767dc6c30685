"""k(x, x′) as a heat map."""

import numpy as np
from matplotlib.axes import Axes

from prmlfig.kernels.figure_numbers import FigureNumbers, Gram
from prmlfig.kernels.plots.common import (
    bases,
    draw_slices,
    heading,
    input_labels,
    invalid,
    label_input,
    paired,
    xprime_legend,
)
from prmlfig.kernels.result import KernelResult
from prmlfig.plotting.page import Cell, Page
from prmlfig.plotting.ticks import short

SIGNED = 0.02  # a negative value under this share of the largest would not show
SLICE = (0, (4, 2))


def gram(result: KernelResult, page: Page) -> None:
    for ax, entry in zip(page.flowing(len(result.numbers), (4.5, 3.9), is_square=True), result.numbers):
        _heat_map(page, ax, entry, entry.gram, slack=2)
        ax.set_box_aspect(1)
    page.finish(page.translate("The kernel $k(x,x')$"), caption=invalid(result, page))


def equivalent(result: KernelResult, page: Page) -> None:
    """PRML figures 3.10 and 3.11."""
    shown = [(entry, *entry.equivalent[:2]) for entry in result.numbers if entry.equivalent]
    first, curves, matrix = shown[0]
    count = len(curves.xprimes)
    is_stacked = matrix is not None and len(shown) == 1 and count <= 4
    if matrix and is_stacked:
        cells: list[Cell] = [(slice(None), 1), *((row, 0) for row in range(count))]
        beside, *stack = page.panels((10, 5.6 if count > 1 else 5), count, 2, cells, width_ratios=[1, 1.15])
        _sliced_map(page, beside, first, matrix)
        beside.set_box_aspect(1)
        for ax, index in zip(stack, np.argsort(-curves.xprimes)):  # level with their lines on the map
            draw_slices(page, ax, first, curves, "equivalent", only=int(index))
        for ax in stack[:-1]:
            ax.set_xlabel("")
            ax.tick_params(labelbottom=False)
    elif matrix:
        for (above, below), (entry, curves, matrix) in zip(paired(page, len(shown), 3.4), shown):
            assert matrix
            _sliced_map(page, above, entry, matrix)
            draw_slices(page, below, entry, curves, "equivalent")
    else:
        for ax, (entry, curves, _) in zip(page.flowing(len(shown)), shown):
            draw_slices(page, ax, entry, curves, "equivalent")
            ax.set_title(heading(page, entry))
    found = [entry.equivalent for entry in result.numbers if entry.equivalent]
    values = {key: "; ".join(dict.fromkeys(short(getattr(entry, key)) for entry in found)) for key in ("alpha", "beta")}
    if result.model.dataset:
        caption = page.translate(
            r"$\alpha$ = {alpha}, $\beta$ = {beta}, and the data's {inputs} inputs.",
            **values,
            inputs=len(result.model.dataset.observations),
        )
    else:
        caption = page.translate(
            r"$\alpha$ = {alpha}, $\beta$ = {beta}, and {inputs} evenly spaced inputs.",
            **values,
            inputs=result.config.equivalent.inputs,
        )
    page.finish(page.translate("The equivalent kernel"), xprime_legend(page, bases(result), alone=is_stacked), caption)


def _sliced_map(page: Page, ax: Axes, entry: FigureNumbers, matrix: Gram) -> None:
    _heat_map(page, ax, entry, matrix, slack=1.1)
    for xprime in entry.kernel.xprimes:
        ax.axhline(xprime, color=page.colours.cross, linestyle=SLICE, linewidth=1.3 * page.stroke, gid="slice")


def _heat_map(page: Page, ax: Axes, entry: FigureNumbers, matrix: Gram, slack: float) -> None:
    """Corners set the scale only if they are within `slack` times the rest: a spike there would fade all else."""
    (x, values), span = matrix, entry.model.box[:, 0]
    page.record(f"{entry.name} k", x, x, values)
    margin = len(values) // 16
    inner = values[margin : len(values) - margin, margin : len(values) - margin]
    shown = inner if 0 < slack * np.ptp(inner) < np.ptp(values) < 100 * np.ptp(inner) else values
    low, high, cmap = float(shown.min()), float(shown.max()), page.theme.cmap
    if low < -SIGNED * high:
        high = max(high, -low)
        low = -high
        cmap = (
            cmap
            if entry.config.style.cmap
            else page.theme.ramp(page.colours.q, page.colours.background, page.colours.p)
        )
    if high - low <= 1e-9 * abs(high) + 1e-200:
        low, high = low - abs(low) / 2 - 0.5, high + abs(high) / 2 + 0.5
    page.heat_map(ax, values.T, np.array([span, span]).T, cmap, (low, high))
    for axis in (ax.xaxis, ax.yaxis):
        label_input(page, entry.model, axis, 0)
    (label,) = input_labels(entry.model)
    ax.set(ylabel="$x'$" if label == "$x$" else f"{label}′", title=heading(page, entry))
