"""The kernel figures that are curves against x."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.artist import Artist

from prmlfig.kernels.figure_numbers import FigureNumbers
from prmlfig.kernels.plots.common import (
    AXIS_LABELS,
    DASHES,
    SUM,
    bases,
    cross,
    cross_style,
    dated_inputs,
    draw_absence,
    draw_basis,
    draw_slices,
    family,
    frame_curves,
    heading,
    input_labels,
    input_texts,
    invalid,
    label_input,
    paired,
    xprime_legend,
)
from prmlfig.kernels.result import KernelResult
from prmlfig.numerics import Array
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import Style
from prmlfig.plotting.page import Page, handle
lazy from prmlfig.plotting.views.choice import make_view
lazy from prmlfig.plotting.views.contour import Box, ContourView

MOST_SURFACES = 4


def basis(result: KernelResult, page: Page) -> None:
    for ax, entry in zip(page.flowing(len(bases(result))), bases(result)):
        draw_basis(page, ax, entry)
    page.finish(page.translate("Basis functions"))


def kernel(result: KernelResult, page: Page) -> None:
    title = page.translate("The kernel $k(x,x')$") if result.config.kernel else SUM
    if result.model.inputs == 2:
        _planes(result, page, [(entry, entry.curves.slices[0]) for entry in result.numbers], "kernel")
        points = (input_texts(page, result.model, entry.curves.xprimes[0]) for entry in result.numbers)
        places = "; ".join(dict.fromkeys(f"({', '.join(point)})" for point in points))
        page.finish(title, caption=f"$x'$ = {places}. {invalid(result, page)}".strip())
    elif result.config.overlay and len(result.numbers) > 1:
        page.finish(title, _overlaid(result, page), invalid(result, page), aside=page.is_wide)
    else:
        for ax, entry in zip(page.flowing(len(result.numbers)), result.numbers):
            draw_slices(page, ax, entry, entry.curves, "kernel")
            ax.set_title(heading(page, entry))
        page.finish(title, xprime_legend(page, result.numbers), invalid(result, page))


def _overlaid(result: KernelResult, page: Page) -> LegendKey:
    """The last is what the others are measured against, so it lies beneath them as a broad pale line."""
    (ax,), (*others, last) = page.panels((7, 6.5) if page.theme.is_narrow else (10.5, 5)), result.numbers
    frame_curves(page, ax, last, "kernel", np.concatenate([entry.curves.slices.ravel() for entry in result.numbers]))
    styles: list[Style] = [
        {"color": colour, "linestyle": dashes, "linewidth": 1.5 * page.stroke}
        for colour, dashes in zip(page.theme.palette(len(others)), cycle([*DASHES[1:], "-"][-len(others) :]))
    ]
    styles.append({"color": (page.colours.faint, 0.35), "linewidth": 5 * page.stroke, "zorder": 1.5})
    legend: list[tuple[Artist, str]] = []
    for entry, style, gap in zip(result.numbers, styles, [entry.largest_gap for entry in result.numbers]):
        for xprime, values in zip(entry.curves.xprimes, entry.curves.slices):
            page.plot(ax, f"{entry.name} k at {xprime:g}", entry.curves.x, values, **style)
            cross(page, ax, xprime)
        note = "" if entry is last else "\n" + page.translate("largest gap {gap}", gap=f"{gap:.2g}")
        legend.append((handle(style), heading(page, entry) + note))
    return [*legend, (handle(cross_style(page)), "$x'$")]


def _planes(result: KernelResult, page: Page, fields: Sequence[tuple[FigureNumbers, Array]], axis: str) -> None:
    """Functions of two inputs, one to a panel."""
    names = [*input_labels(result.model), result.config.labels.get(axis, AXIS_LABELS[axis])]
    for index, (ax, (entry, values)) in enumerate(zip(page.flowing(len(fields), (4.6, 4.2)), fields)):
        axes = [np.linspace(low, high, len(values)) for low, high in result.model.box.T]
        low, high = min(0.0, values.min()), max(0.0, values.max())
        span = entry.settings.limits.get(axis) or result.config.limits.get(axis) or (low, high if high > low else 1)
        box = Box(axes, names, span=span)
        if any(dated_inputs(result.model)):  # a surface's scales cannot show dates
            ContourView(page, ax, box).field(values)
            for place, own in enumerate((ax.xaxis, ax.yaxis)):
                label_input(page, result.model, own, place)
        else:
            make_view(page, ax, box).field(values)
        page.record(f"{entry.name} {axis} {index + 1}", *axes, values)
        ax.set_title(heading(page, entry))


def overview(result: KernelResult, page: Page) -> None:
    """PRML figure 6.1."""
    for (above, below), entry in zip(paired(page, len(bases(result))), bases(result)):
        draw_basis(page, above, entry)
        draw_slices(page, below, entry, entry.curves, "kernel")
    page.finish(page.translate("Basis functions and their kernel {sum}", sum=SUM), xprime_legend(page, bases(result)))


def samples(result: KernelResult, page: Page) -> None:
    if result.model.inputs == 2:
        each = 1 if len(result.numbers) > 1 else MOST_SURFACES
        _planes(
            result,
            page,
            [(entry, values) for entry in result.numbers if entry.draws for values in entry.draws[1][:each]],
            "samples",
        )
        page.finish(page.translate("Draws from the Gaussian process"), caption=invalid(result, page))
        return
    for ax, entry in zip(page.flowing(len(result.numbers), (4.2, 3.2)), result.numbers):
        ax.set_title(heading(page, entry))
        if entry.draws:
            frame_curves(page, ax, entry, "samples", entry.draws[1])
            family(page, ax, f"{entry.name} draw", *entry.draws)
        else:
            draw_absence(page, ax, page.translate("no valid kernel:\nnothing to draw"))
    page.finish(page.translate("Draws from the Gaussian process"))
