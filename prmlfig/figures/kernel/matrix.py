"""k(x, x′) as a heat map."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from prmlfig.core.kernels import Kernel
from prmlfig.figures.kernel.curves import invalid
from prmlfig.figures.kernel.subject import Subject
from prmlfig.figures.numerals import short
from prmlfig.figures.sheet import Sheet
from prmlfig.problems.kernel import Column

SLICE = (0, (4, 2))


def gram(subject: Subject) -> Sheet:
    sheet, axes = subject.flowing(len(subject.columns), (4.5, 3.9))
    for ax, column in zip(axes, subject.columns):
        _heat_map(subject, sheet, ax, column, column.drawn)
    legend = [(Line2D([], [], color=sheet.colours.cross, linestyle=SLICE), subject.look.say("the slices at $x'$"))]
    return sheet.finish(subject.look.say("The kernel $k(x,x')$"), legend, invalid(subject))


def equivalent(subject: Subject) -> Sheet:
    """PRML figures 3.10 and 3.11."""
    settings, say = subject.config.equivalent, subject.look.say
    columns = [column for column, _ in subject.bases]
    kernels = [kernel.equivalent(settings.alpha, settings.beta, settings.inputs) for _, kernel in subject.bases]
    slices = len(kernels[0].xprimes)
    is_stacked = settings.heat_map and len(kernels) == 1 and slices <= 4
    if is_stacked:
        sheet = Sheet(subject.look, (10, 5.6 if slices > 1 else 5))
        grid = sheet.add_gridspec(slices, 2, width_ratios=[1, 1.15])
        _heat_map(subject, sheet, sheet.add_subplot(grid[:, 1]), columns[0], kernels[0])
        for row, index in enumerate(np.argsort(-kernels[0].xprimes)):  # level with their lines on the map
            ax = sheet.add_subplot(grid[row, 0])
            subject.draw_slices(sheet, ax, columns[0], kernels[0], "equivalent", only=int(index))
            if row < slices - 1:
                ax.set_xlabel("")
                ax.tick_params(labelbottom=False)
    elif settings.heat_map:
        sheet, pairs = subject.paired(len(kernels), 3.4)
        for (above, below), column, kernel in zip(pairs, columns, kernels):
            _heat_map(subject, sheet, above, column, kernel, square=False)
            subject.draw_slices(sheet, below, column, kernel, "equivalent")
    else:
        sheet, axes = subject.flowing(len(kernels))
        for ax, column, kernel in zip(axes, columns, kernels):
            subject.draw_slices(sheet, ax, column, kernel, "equivalent")
            ax.set_title(subject.heading(column))
    values = {"alpha": short(settings.alpha), "beta": short(settings.beta), "inputs": settings.inputs}
    caption = say(r"$\alpha$ = {alpha}, $\beta$ = {beta}, and {inputs} evenly spaced inputs.", **values)
    return sheet.finish(say("The equivalent kernel"), subject.xprime_legend(sheet, columns, alone=is_stacked), caption)


def _heat_map(subject: Subject, sheet: Sheet, ax: Axes, column: Column, kernel: Kernel, square: bool = True) -> None:
    stride = -(-len(kernel.x) // 1000)  # no picture has room for more
    coarse = kernel if stride == 1 else kernel.on(np.linspace(*subject.config.range, 1000))
    values, span = coarse.gram, subject.config.range
    sheet.record(f"{subject.name(column)} k", coarse.x, coarse.x, values)
    low, high = float(values.min()), float(values.max())
    # A spike in a corner, as the polynomial kernel has, would leave the rest of the map one colour.
    usual = max(float(np.quantile(values[:: 1 + len(values) // 200], 0.997)), float(np.median(np.diag(values))))
    high = usual if 0 < 2 * (usual - low) < high - low else high
    least = float(np.quantile(values[:: 1 + len(values) // 200], 0.003))
    low = least if 0 < 2 * (high - least) < high - low else low
    if high - low <= 1e-9 * abs(high) + 1e-200:
        low, high = low - abs(low) / 2 - 0.5, high + abs(high) / 2 + 0.5
    sheet.heat_map(ax, values.T, np.array([span, span]).T, subject.look.cmap, (low, high))
    for xprime in kernel.xprimes:
        ax.add_line(Line2D(span, [xprime] * 2, color="white", linewidth=1.5 * sheet.unit))
        ax.add_line(
            Line2D(
                span, [xprime] * 2, color=sheet.colours.cross, linestyle=SLICE, linewidth=1.5 * sheet.unit, gid="slice"
            )
        )
    label = subject.config.labels.get("x", "$x$")
    ax.set(xlabel=label, ylabel="$x'$" if label == "$x$" else f"{label}′", title=subject.heading(column))
    if square:
        ax.set_box_aspect(1)
