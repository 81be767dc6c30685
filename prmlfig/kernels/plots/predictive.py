"""The data, and the Gaussian process given them."""

import numpy as np

from prmlfig.formula.latex import as_text, column_label
from prmlfig.kernels.plots.common import heading, input_labels, label_dates
from prmlfig.kernels.result import KernelResult
from prmlfig.numerics.prediction import Band, Points
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import p_line
from prmlfig.plotting.page import Page
from prmlfig.plotting.predictive import colour_span, draw_band, draw_map, draw_points, vertical_span
from prmlfig.plotting.ticks import to_place


def predictive(result: KernelResult, page: Page) -> None:
    dataset, names = result.model.dataset, input_labels(result.model)
    assert dataset
    data, output = dataset.observations, column_label(dataset.headings[-1])
    classes = [f"{output} = {as_text(name)}" for name in data.classes or ()]
    label = result.config.labels.get(
        "predictive", page.translate("probability of {name}", name=classes[1]) if classes else output
    )
    bands = [shown for _, shown in (entry.prediction for entry in result.numbers) if isinstance(shown, Band)]
    legend: LegendKey = []
    for ax, entry in zip(page.flowing(len(result.numbers), (5.2, 3.7) if bands else (4.9, 4.3)), result.numbers):
        axes, shown = entry.prediction
        limits = entry.settings.limits.get("predictive") or result.config.limits.get("predictive")
        if isinstance(shown, Band):
            key = [(draw_points(page, ax, data.x[:, 0], data.y), page.translate("data"))]
            key += draw_band(page, ax, entry.name, axes[0], shown, p_line(page))
            legend = max(legend, key, key=len)
            ax.set(
                xlim=result.model.box[:, 0],
                ylim=limits or ((-0.05, 1.05) if classes else vertical_span(bands, data.y)),
                xlabel=names[0],
                ylabel=label,
            )
            label_dates(page, result.model, ax.xaxis)
        else:
            values = np.append(shown.mean, data.y)
            span = limits or ((0, 1) if classes else colour_span(values))
            legend = draw_map(page, ax, entry.name, axes, shown, Points(data.x, data.y), span, label, classes)
            ax.set(xlabel=names[0], ylabel=names[1])
            label_dates(page, result.model, ax.xaxis, ax.yaxis)
        ax.set_title(heading(page, entry))
    scores = "; ".join(
        "?" if entry.log_evidence is None else to_place(entry.log_evidence, -2) for entry in result.numbers
    )
    title = "Two classes, by Laplace's approximation" if classes else "The prediction"
    page.finish(page.translate(title), legend, f"{page.translate('ln evidence')} = {scores}")
