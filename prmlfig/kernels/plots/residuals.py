"""Each row against its prediction from the others."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from prmlfig.kernels.plots.common import draw_absence, heading, label_input, output_label, thinning
from prmlfig.kernels.residuals import SHARES, Residuals
from prmlfig.kernels.result import KernelResult
from prmlfig.numerics.prediction import NORMAL_QUANTILES, data_range
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import q_line
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.predictive import draw_points

VERDICTS = {
    "narrow": "The bands are too narrow: the 95% band holds {share:.0%} of the rows",
    "wide": "The bands are too wide: the 95% band holds {share:.0%} of the rows",
    "": "The 95% band holds {share:.0%} of the rows",
}
LEAST_REACH = 3.2  # of the vertical axis, in sds


def residuals(result: KernelResult, page: Page) -> None:
    model, translate, count = result.model, page.translate, len(result.numbers)
    assert model.dataset
    if page.theme.is_narrow:
        panels = page.panels((7, 7 * count + 1), 2 * count, 1)
    else:
        panels = page.panels((11, 3.6 * count + 1.3), count, 2, width_ratios=[2, 1])
    title = translate("Leave-one-out residuals")
    legend: LegendKey = []
    for ax, beside, entry in zip(panels[::2], panels[1::2], result.numbers):
        ax.set_title(heading(page, entry))
        if not (found := entry.residuals):
            draw_absence(page, ax, translate("with no noise,\nsome rows determine the others"))
            beside.set_axis_off()
            continue
        legend = [*_draw_scores(page, ax, found), *_draw_calibration(page, beside, entry.name, found)]
        if model.inputs == 1:
            label_input(page, model, ax.xaxis, 0)
        else:
            ax.set_xlabel(translate("predicted {name}", name=output_label(model)))
        verdict = translate(VERDICTS[found.fault], share=found.coverage)
        if count == 1:
            title = verdict
        else:
            beside.set_title(verdict)
    notes = [translate("Each row is predicted from all the others, at the fitted values.")]
    if model.dataset.observations.is_discrete:
        notes.append(translate("A whole number's residual is placed at random within its step."))
    page.finish(title, legend, " ".join([*notes, *thinning(page, len(model.dataset.observations))]))


def _draw_scores(page: Page, ax: Axes, found: Residuals) -> LegendKey:
    reach, fill = max(LEAST_REACH, 1.08 * np.abs(found.scores).max()), (page.colours.p, 0.16)
    ax.axhspan(NORMAL_QUANTILES[0], NORMAL_QUANTILES[-1], color=fill, linewidth=0)
    ax.axhline(0, color=page.colours.p, linewidth=page.stroke)
    ax.set(xlim=data_range(found.x), ylim=(-reach, reach), ylabel=page.translate("residual, in sds"))
    return [
        (draw_points(page, ax, found.x, found.scores, name="residuals"), page.translate("a row, left out")),
        (Patch(facecolor=fill), page.translate("{share}% band", share=95)),
    ]


def _draw_calibration(page: Page, ax: Axes, name: str, found: Residuals) -> LegendKey:
    translate, percent, fill = page.translate, 100 * SHARES, (page.colours.faint, 0.25)
    style = q_line(page) | {"linestyle": "-"}
    ax.fill_between(percent, *(100 * found.chance), color=fill, linewidth=0)
    ax.plot([0, 100], [0, 100], color=page.colours.faint, linewidth=0.8 * page.stroke)
    page.plot(ax, f"{name} calibration", percent, 100 * found.held, **style, clip_on=False)
    ax.set(xlim=(0, 100), ylim=(0, 100), xlabel=translate("band (%)"), ylabel=translate("rows within it (%)"))
    small: dict[str, Any] = {"fontsize": 0.85 * page.font, "color": page.colours.faint}
    for text in (
        ax.text(4, 96, translate("too wide"), ha="left", va="top", **small),
        ax.text(96, 4, translate("too narrow"), ha="right", va="bottom", **small),
    ):
        page.fit(text, page.figure.bbox.width)
    return [(handle(style), translate("calibration")), (Patch(facecolor=fill), translate("as chance allows"))]
