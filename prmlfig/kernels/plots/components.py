"""The terms of a kernel's sum, given the data."""

from prmlfig.kernels.plots.common import heading, label_input, output_label, term_label
from prmlfig.kernels.result import KernelResult
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import p_line
from prmlfig.plotting.page import Cell, Page
from prmlfig.plotting.predictive import draw_band

LINKS = {"bernoulli": "log odds", "poisson": "ln rate"}


def components(result: KernelResult, page: Page) -> None:
    """A column for each kernel that has several, and a row for each."""
    model, translate = result.model, page.translate
    assert model.dataset
    shown = [entry for entry in result.numbers if len(entry.component_curves) > 1]
    counts = [len(entry.component_curves) for entry in shown]
    cells: list[Cell] = [(row, column) for column, count in enumerate(counts) for row in range(count)]
    size = (3.5 + 5 * len(shown), (3 if page.theme.is_narrow else 2) * max(counts) + 1.6)
    panels = iter(page.panels(size, max(counts), len(shown), cells))
    link = LINKS.get(model.dataset.observations.likelihood.name)
    legend: LegendKey = []
    for entry in shown:
        for index, ((label, x, band), ax) in enumerate(zip(entry.component_curves, panels)):
            legend = draw_band(page, ax, f"{entry.name} component {index + 1}", x, band, p_line(page))
            title = translate("prior mean") if label is None else term_label(entry, label)
            if index == 0 and len(shown) > 1:
                title = f"{heading(page, entry)}\n{title}"
            ax.set(xlim=x[[0, -1]], title=title, ylabel=translate(link) if link else output_label(model))
            label_input(page, model, ax.xaxis, 0)
            if index + 1 < len(entry.component_curves):
                ax.set_xlabel("")
                ax.tick_params(labelbottom=False)
    notes = [heading(page, shown[0]) + "."] if len(shown) == 1 else []
    notes.append(translate("Each panel has its own scale. A band includes the uncertainty of its term's level."))
    page.finish(translate("The components of the prediction"), legend, " ".join(notes))
