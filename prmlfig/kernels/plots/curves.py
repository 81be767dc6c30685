"""The kernel figures that are curves against x."""

from prmlfig.kernels.plots.common import (
    SUM,
    bases,
    draw_basis,
    draw_slices,
    family,
    frame_curves,
    heading,
    invalid,
    paired,
    xprime_legend,
)
from prmlfig.kernels.run import KernelRun
from prmlfig.plotting.page import Page


def basis(run: KernelRun, page: Page) -> None:
    for ax, one in zip(page.flowing(len(bases(run))), bases(run)):
        draw_basis(page, ax, one)
    page.finish(page.translate("Basis functions"))


def kernel(run: KernelRun, page: Page) -> None:
    for ax, one in zip(page.flowing(len(run.numbers)), run.numbers):
        draw_slices(page, ax, one, one.curves, "kernel")
        ax.set_title(heading(page, one))
    title = page.translate("The kernel $k(x,x')$") if run.config.kernel else SUM
    page.finish(title, xprime_legend(page, run.numbers), invalid(run, page))


def overview(run: KernelRun, page: Page) -> None:
    """PRML figure 6.1."""
    for (above, below), one in zip(paired(page, len(bases(run))), bases(run)):
        draw_basis(page, above, one)
        draw_slices(page, below, one, one.curves, "kernel")
    page.finish(page.translate("Basis functions and their kernel {sum}", sum=SUM), xprime_legend(page, bases(run)))


def samples(run: KernelRun, page: Page) -> None:
    for ax, one in zip(page.flowing(len(run.numbers), (4.2, 3.2)), run.numbers):
        ax.set_title(heading(page, one))
        if one.draws:
            frame_curves(page, ax, one, "samples", one.draws[1])
            family(page, ax, f"{one.name} draw", *one.draws)
        else:
            ax.set(xticks=[], yticks=[], frame_on=False)
            note = ax.text(0.5, 0.5, page.translate("no valid kernel:\nnothing to draw"), ha="center", va="center")
            page.fit(note, page.figure.bbox.width / 3).set_color(page.colours.cross)
    page.finish(page.translate("Draws from the Gaussian process"))
