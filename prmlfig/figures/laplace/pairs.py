"""Each variable's marginal on the diagonal, and each pair's below it."""

from typing import Any

from matplotlib.axes import Axes

from prmlfig.core.marginals import Marginals
from prmlfig.figures.laplace.comparison import draw_shares, scores, verdict
from prmlfig.figures.laplace.subject import Subject, draw_p, handle, headroom, q_line
from prmlfig.figures.sheet import Sheet

SHARES, USUAL = (0.95, 0.5), 6


def pairs(subject: Subject) -> Sheet:
    names, say, fit = list(subject.config.variables), subject.look.say, subject.fit
    shown = [names.index(name) for name in subject.config.pairs or names[:USUAL]]
    side = 3.5 + 1.2 * len(shown)
    sheet, marginals = Sheet(subject.look, (side, side + 0.8)), Marginals(fit)
    grid = sheet.add_gridspec(len(shown), len(shown))
    legend: list[tuple[Any, str]] = [(handle(q_line(sheet)), "$q$")]
    for row, j in enumerate(shown):
        for column, i in enumerate(shown[: row + 1]):
            ax = sheet.add_subplot(grid[row, column], xlim=fit.window[:, i])
            if i == j:
                legend[:-1] = _single(sheet, ax, marginals, i, names[i])
            else:
                _pair(sheet, ax, marginals, i, j)
                ax.set(ylim=fit.window[:, j], ylabel=subject.labels[j] if column == 0 else "")
            ax.set_xlabel(subject.labels[i] if row == len(shown) - 1 else "")
            ax.tick_params(labelbottom=row == len(shown) - 1, labelleft=column == 0)
    notes = [say("Contours enclose 50 and 95%.")]
    if "p" not in marginals.known:
        notes.append(say("$p$ is too unlike $q$ to be sampled, so it is not drawn."))
    if len(shown) < len(names):
        notes.append(say("{shown} of {count} variables.", shown=len(shown), count=len(names)))
    notes.append(subject.domain_caption(fit.check.domain == "window", marginals.share_outside(shown)))
    return sheet.finish(verdict(subject), legend, f"{scores(subject)}\n{' '.join(notes)}")


def _single(sheet: Sheet, ax: Axes, marginals: Marginals, i: int, name: str) -> list[tuple[Any, str]]:
    curves = {which: marginals.single(which, i) for which in marginals.known}
    x, q = curves["q"]
    sheet.plot(ax, f"q({name})", x, q, **q_line(sheet) | {"linewidth": 1.6 * sheet.unit}, zorder=3)
    ax.set(ylim=headroom(max(density[1:-1].max() for _, density in curves.values()) or 1), yticks=[])
    ax.spines["left"].set_visible(sheet.colours.is_boxed)
    return [(draw_p(sheet, ax, f"p({name})", *curves["p"]), "$p$")] if "p" in curves else []


def _pair(sheet: Sheet, ax: Axes, marginals: Marginals, i: int, j: int) -> None:
    for which in marginals.known:
        grid, density, levels = marginals.pair(which, i, j, SHARES)
        draw_shares(sheet, ax, which, (grid[..., 0], grid[..., 1]), density, levels, weight=0.8)
