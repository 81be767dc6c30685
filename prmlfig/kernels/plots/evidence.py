"""ln evidence over what was fitted, with its optima marked."""

import numpy as np

from prmlfig.kernels.hyperparameters import DEPTH
from prmlfig.kernels.plots.common import draw_absence, heading, symbol_of
from prmlfig.kernels.result import KernelResult
from prmlfig.numerics.regions import inside
from prmlfig.plotting.marks import dot, p_line
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.scales import log_axis
from prmlfig.plotting.views.contour import Box, ContourView

MOST_PANELS = 12


def evidence(result: KernelResult, page: Page) -> None:
    shown = [
        (entry, entry.evidence, i)
        for entry in result.numbers
        if entry.evidence
        for i in range(len(entry.evidence.curves) or 1)
    ][:MOST_PANELS]
    endless = page.translate("it grows without end\nas the noise falls")
    if not shown:
        draw_absence(page, page.panels((5, 2.5))[0], endless)
        page.finish(page.translate("The evidence has no bound"))
        return
    label, notes, has_others = page.translate("ln evidence"), [], False
    panels = page.flowing(len(shown), (4, 3.4))
    best, other = dot(page, "*", 16, page.colours.q), dot(page, "o", 7, page.colours.background)
    for ax, (entry, traced, i) in zip(panels, shown):
        assert entry.optima and entry.given.evidence
        searched, positive = entry.given.evidence.hyperparameters, entry.given.evidence.positive
        names, top = [symbol_of(page, entry, searched[k]) for k in positive], entry.optima.found[0].log_evidence
        optima = np.array([[*np.exp(peak.logs[positive]), peak.log_evidence] for peak in entry.optima.found])
        axes = [np.exp(axis) for axis in traced.axes]
        if traced.surface is not None:
            view = ContourView(page, ax, Box(axes, [*names, label], span=(top - 2 * DEPTH, top)))
            view.field(np.maximum(traced.surface, top - 3 * DEPTH))
            page.record(f"{entry.name} ln evidence", *axes, traced.surface)
            log_axis(ax.yaxis, axes[1][0], axes[1][-1])
            marks = optima[:, :2]
        else:
            page.plot(
                ax, f"{entry.name} ln evidence by {searched[positive[i]]}", axes[i], traced.curves[i], **p_line(page)
            )
            depth = np.clip(top - traced.curves[i].min(), 1, DEPTH)
            ax.set(xlabel=names[i], ylabel=label, ylim=(top - 1.03 * depth, top + 0.1 * depth))
            marks = optima[: None if traced.is_profiled or len(searched) == 1 else 1, [i, -1]]
            if len(searched) > 1:
                notes.append(
                    "The other names are at their best for each value."
                    if traced.is_profiled
                    else "The other names are held at the optimum."
                )
        log_axis(ax.xaxis, axes[i][0], axes[i][-1])
        marks = marks[inside(marks, np.array([ax.get_xlim(), ax.get_ylim()]).T)]
        ax.plot(*marks[:1].T, **best, gid="best")
        ax.plot(*marks[1:].T, **other, gid="other optima")
        has_others |= len(marks) > 1
        if len(result.numbers) > 1 or len(shown) == 1:
            ax.set_title(heading(page, entry))
    legend = [
        (handle(best), page.translate("greatest")),
        *([(handle(other), page.translate("another optimum"))] if has_others else []),
    ]
    caption = [heading(page, result.numbers[0]) + "."] if len(result.numbers) == 1 < len(shown) else []
    caption += [
        page.translate("{heading} has no bound.", heading=heading(page, entry))
        for entry in result.numbers
        if entry.is_unbounded
    ]
    page.finish(
        page.translate("The evidence"), legend, " ".join([*caption, *map(page.translate, dict.fromkeys(notes))])
    )
