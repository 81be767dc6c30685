"""The prior's draws, before and after they become probabilities or rates."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from prmlfig.kernels.plots.common import draw_absence, family, frame_curves, heading, invalid, paired
from prmlfig.kernels.result import KernelResult
from prmlfig.plotting.page import Page


def link(result: KernelResult, page: Page) -> None:
    """PRML figure 6.11."""
    dataset, count = result.model.dataset, len(result.numbers)
    is_rate = bool(dataset and not dataset.observations.classes)
    pairs: Sequence[Sequence[Axes]] = [page.two_panels((9.6, 4.2))] if count == 1 else paired(page, count)
    for (before, after), entry in zip(pairs, result.numbers):
        if count > 1:
            before.set_title(heading(page, entry))
        if not entry.linked_draws:
            for ax in (before, after):
                draw_absence(page, ax, page.translate("no valid kernel:\nnothing to draw"))
            continue
        x, latent, response = entry.linked_draws
        for ax, name, values in ((before, "latent", latent), (after, "response", response)):
            frame_curves(page, ax, entry, "samples", values)
            family(page, ax, f"{entry.name} {name}", x, values)
        before.set_ylabel(result.config.labels.get("samples", "$a(x)$"))
        after.set_ylabel(r"$\exp a(x)$" if is_rate else r"$\sigma(a(x))$")
        after.set_ylim((0, 1.05 * response.max()) if is_rate else (-0.02, 1.02))
    title = "The exponential turns a draw into a rate" if is_rate else "The sigmoid turns a draw into a probability"
    caption = invalid(result, page) or (heading(page, result.numbers[0]) if count == 1 else "")
    page.finish(page.translate(title), caption=caption)
