"""Each variable's marginal on the diagonal, and each pair's below it."""

from prmlfig.laplace.plots.captions import domain_caption, scores, verdict
from prmlfig.laplace.plots.common import draw_densities, draw_shares, labels
from prmlfig.laplace.result import LaplaceResult
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import hide_y_axis
from prmlfig.plotting.page import Page
from prmlfig.plotting.scales import set_axis


def pairs(result: LaplaceResult, page: Page) -> None:
    numbers, names, window = result.numbers.pairs, labels(result), result.search.window
    shown, last = numbers.shown, len(numbers.shown) - 1
    is_crowded = len(result.fit.approximations) > 2
    side = 3.5 + 1.2 * len(shown)
    cells = [(row, column) for row in range(len(shown)) for column in range(row + 1)]
    axes = page.panels((side, side + 0.8), len(shown), len(shown), cells)
    legend: LegendKey = []
    for ax, (row, column) in zip(axes, cells):
        i, j = shown[column], shown[row]
        set_axis(ax.xaxis, result.numbers.scales.of(i), *window[:, i])
        ax.set_xlabel(names[i] if row == last else "")
        if i == j:
            legend = draw_densities(result, page, ax, numbers.singles[i], result.model.names[i])
            hide_y_axis(page, ax)
        else:
            for which, (grid, density, levels) in numbers.joints[i, j].items():
                draw_shares(
                    page,
                    ax,
                    which,
                    (grid[..., 0], grid[..., 1]),
                    density,
                    levels[: 1 if is_crowded else None],
                    weight=0.8,
                )
            set_axis(ax.yaxis, result.numbers.scales.of(j), *window[:, j])
            ax.set_ylabel(names[j] if column == 0 else "")
        ax.tick_params(labelbottom=row == last, labelleft=column == 0)
        for axis in (ax.xaxis, ax.yaxis):
            if not axis.get_label_text():  # finding a place for each empty label is a fifth of the work
                axis.set_label_coords(0, 0)
    notes = [page.translate("Contours enclose 95%." if is_crowded else "Contours enclose 50 and 95%.")]
    if "p" not in numbers.singles[shown[0]]:
        notes.append(page.translate("$p$ could not be sampled reliably, so it is not drawn."))
    if len(shown) < len(names):
        is_ranked = not result.config.pairs and result.numbers.pictured.laplace.marginal_distances is not None
        words = "The {shown} worst of {count} variables." if is_ranked else "{shown} of {count} variables."
        notes.append(page.translate(words, shown=len(shown), count=len(names)))
    notes.append(domain_caption(result, page, result.check.is_on_window, numbers.share_outside))
    page.finish(verdict(result, page), legend, f"{scores(result, page)}\n{' '.join(notes)}")
