"""The kernel figures that are curves."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from prmlfig.core.kernels import ROUNDING, BasisKernel, Kernel
from prmlfig.figures.kernel.subject import Subject, family
from prmlfig.figures.numerals import log_axis
from prmlfig.figures.sheet import Sheet
from prmlfig.problems.kernel import Column

SUM = r"$k(x,x')=\Sigma_i\,\phi_i(x)\,\phi_i(x')$"
EIGENVALUES, EIGENFUNCTIONS = 30, 4


def basis(subject: Subject) -> Sheet:
    sheet, axes = subject.flowing(len(subject.bases))
    for ax, (column, kernel) in zip(axes, subject.bases):
        subject.draw_basis(sheet, ax, column, kernel)
    return sheet.finish(subject.look.say("Basis functions"))


def kernel(subject: Subject) -> Sheet:
    columns = subject.columns
    sheet, axes = subject.flowing(len(columns))
    for ax, column in zip(axes, columns):
        subject.draw_slices(sheet, ax, column, column.drawn, "kernel")
        ax.set_title(subject.heading(column))
    title = SUM if len(subject.bases) == len(columns) else subject.look.say("The kernel $k(x,x')$")
    return sheet.finish(title, subject.xprime_legend(sheet, columns), invalid(subject))


def overview(subject: Subject) -> Sheet:
    """PRML figure 6.1."""
    sheet, pairs = subject.paired(len(subject.bases))
    for (above, below), (column, kernel) in zip(pairs, subject.bases):
        subject.draw_basis(sheet, above, column, kernel)
        subject.draw_slices(sheet, below, column, kernel, "kernel")
    title = subject.look.say("Basis functions and their kernel {sum}", sum=SUM)
    return sheet.finish(title, subject.xprime_legend(sheet, [column for column, _ in subject.bases]))


def samples(subject: Subject) -> Sheet:
    settings, say = subject.config.samples, subject.look.say
    sheet, axes = subject.flowing(len(subject.columns), (4.2, 3.2))
    for ax, column in zip(axes, subject.columns):
        kernel = column.drawn if isinstance(column.drawn, BasisKernel) else column.kernel
        ax.set_title(subject.heading(column))
        if column.kernel.fault:
            ax.set(xticks=[], yticks=[], frame_on=False)
            note = ax.text(0.5, 0.5, say("no valid kernel:\nnothing to draw"), ha="center", va="center")
            sheet.fit(note, sheet.bbox.width / 3).set_color(sheet.colours.cross)
            continue
        draws = kernel.draws(settings.count, settings.seed)
        subject.frame(ax, column, "samples", draws)
        family(sheet, ax, f"{subject.name(column)} draw", kernel.fine_x, draws)
    return sheet.finish(say("Draws from the Gaussian process"))


def spectrum(subject: Subject) -> Sheet:
    sheet, pairs = subject.paired(len(subject.columns))
    colours, most = subject.look.palette(EIGENFUNCTIONS), 0
    for (above, below), column in zip(pairs, subject.columns):
        values, functions = column.kernel.spectrum
        significant = np.abs(values) > ROUNDING * np.abs(values).max()
        _eigenvalues(subject, sheet, above, column, column.kernel)
        leading = functions.T[significant & (values > 0)][:EIGENFUNCTIONS]
        subject.frame(below, column, "eigenfunctions", np.append(leading, 0))
        for index, (row, colour) in enumerate(zip(leading, colours)):
            name = f"{subject.name(column)} eigenfunction {index + 1}"
            sheet.plot(
                below, name, column.kernel.fine_x, row, color=colour, linewidth=(2.2 - 0.35 * index) * sheet.unit
            )
        most = max(most, len(leading))
    legend = [
        (Line2D([], [], color=colours[i], linewidth=(2.2 - 0.35 * i) * sheet.unit), rf"$\psi_{i + 1}$")
        for i in range(most)
    ]
    if any(column.kernel.is_indefinite for column in subject.columns):
        legend.append(
            (Line2D([], [], marker="v", linestyle="none", color=sheet.colours.cross), subject.look.say("negative"))
        )
    return sheet.finish(subject.look.say("Eigenvalues and eigenfunctions"), legend, invalid(subject))


def _eigenvalues(subject: Subject, sheet: Sheet, ax: Axes, column: Column, kernel: Kernel) -> None:
    """The largest in size, down to rounding error; the most negative is always among them."""
    values = kernel.spectrum[0]
    values = values[np.argsort(-np.abs(values), kind="stable")]
    values = values[np.abs(values) > ROUNDING * np.abs(values[0])]
    values = values[: max(EIGENVALUES, 1 + int(np.argmin(values)) if kernel.is_indefinite else 0)]
    ranks = np.arange(1, len(values) + 1)
    sheet.record(f"{subject.name(column)} eigenvalues", ranks, values)
    for part, marker, colour in ((values > 0, "o", sheet.colours.p), (values < 0, "v", sheet.colours.cross)):
        ax.plot(ranks[part], np.abs(values[part]), marker, color=colour, markersize=4.5 * sheet.unit)
    sizes = np.abs(values) if len(values) else np.ones(1)
    log_axis(ax, sizes.min() / 4, sizes.max() * 4)
    ax.set(xlim=(0.3, max(len(values), 2) + 0.7), xlabel="$i$", title=subject.heading(column))
    ax.set_ylabel(r"$|\lambda_i|$" if kernel.is_indefinite else r"$\lambda_i$")
    sheet.counted.append(ax)


def invalid(subject: Subject) -> str:
    """A caption for the kernels that are none."""
    say = subject.look.say
    return " ".join(
        say(
            "{heading} is no valid kernel: it has a negative eigenvalue."
            if column.kernel.is_symmetric
            else "{heading} is no valid kernel: it is not symmetric.",
            heading=subject.heading(column),
        )
        for column in subject.columns
        if column.kernel.fault
    )
