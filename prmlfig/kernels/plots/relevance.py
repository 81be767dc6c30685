"""Which inputs the fit depends on."""

import numpy as np

from prmlfig.kernels.plots.common import heading, input_labels
from prmlfig.kernels.result import KernelResult
from prmlfig.plotting.page import Page


def relevance(result: KernelResult, page: Page) -> None:
    """The kernels share one order, the first's, and one scale."""
    assert result.model.dataset
    names, translate = input_labels(result.model), page.translate
    order, places = np.argsort(-result.numbers[0].relevance, kind="stable"), np.arange(len(names))
    most = max(entry.relevance.max() for entry in result.numbers) or 1
    for ax, entry in zip(page.flowing(len(result.numbers), (4.8, 1.9 + 0.22 * len(names))), result.numbers):
        values = entry.relevance[order]
        bars = ax.barh(places, values, 0.62, color=page.colours.p)
        labels = [f"{value:.2f}" if value < 10 else f"{value:,.0f}" for value in values]
        ax.bar_label(bars, labels, padding=4 * page.unit, fontsize=0.88 * page.font)
        page.record(f"{entry.name} relevance", places + 1, entry.relevance)
        page.name_ticks(ax.yaxis, places.tolist(), [names[index] for index in order])
        ax.set(xlim=(0, 1.15 * most), ylim=(len(names) - 0.4, -0.6), title=heading(page, entry))
        ax.set_xlabel(translate("the input's sd / its length"))
    caption = translate("The function changes faster along an input with a longer bar.")
    if result.model.dataset.has_varying_mean:
        caption += " " + translate("What the prior mean explains is not counted.")
    page.finish(translate("The relevance of each input"), caption=caption)
