"""What α does to a basis's evidence and weights."""

from itertools import cycle

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from prmlfig.config.schema import Basis
from prmlfig.kernels.figure_numbers import FigureNumbers
from prmlfig.kernels.plots.common import DASHES, MOST_CURVES, bases, heading, paired
from prmlfig.kernels.result import KernelResult
from prmlfig.kernels.ridge import Regularisation
from prmlfig.plotting.marks import Style, dot, p_line, padded, q_line
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.ticks import to_place

PENALTY = r"$\alpha\,\mathbf{m}^\mathrm{T}\mathbf{m}$"
DEPTH = 25  # of ln evidence below its greatest: any more would flatten the peak
MOST_NAMED = 12  # weights in a legend
WEIGHT_ROOM = 3  # times the weights' norm at the peak, since least squares may give a far larger one


def alpha(result: KernelResult, page: Page) -> None:
    """PRML figure 3.16."""
    shown = bases(result)
    pairs, star = paired(page, len(shown), 2.5), dot(page, "*", 16, page.colours.q)
    for (above, below), entry in zip(pairs, shown):
        assert entry.regularisation
        _, path, peak = entry.regularisation
        x, top = path.log_alphas, path.log_evidence.max()
        page.plot(above, f"{entry.name} ln evidence", x, path.log_evidence, color=page.colours.ink)
        page.plot(below, f"{entry.name} gamma", x, path.gamma, **p_line(page))
        page.plot(below, f"{entry.name} penalty", x, path.penalty, **q_line(page))
        depth = np.clip(top - path.log_evidence.min(), 1, DEPTH)
        above.set(ylim=(top - 1.03 * depth, top + 0.12 * depth), ylabel=page.translate("ln evidence"))
        above.set_title(heading(page, entry, varied="alpha"))
        below.set(ylim=(0, 1.5 * path.gamma.max() or 1), ylabel=rf"$\gamma$,  {PENALTY}")
        for ax in (above, below):
            ax.set(xlim=x[[0, -1]], xlabel=r"$\ln\alpha$")
        if peak:
            for ax, height in ((above, peak.log_evidence), (below, peak.gamma)):
                ax.axvline(peak.log_alphas[0], **guide(page))
                ax.plot(peak.log_alphas, height, gid="best", **star)
    legend = [(handle(p_line(page)), r"$\gamma$"), (handle(q_line(page)), PENALTY), *_peak_key(page, shown, star)]
    has_peaks = all(entry.regularisation and entry.regularisation.peak for entry in shown)
    title = r"The evidence peaks where $\gamma$ = {penalty}" if has_peaks else r"The evidence against $\alpha$"
    page.finish(page.translate(title, penalty=PENALTY), legend, _caption(page, shown))


def weights(result: KernelResult, page: Page) -> None:
    """PRML figure 3.17."""
    shown = bases(result)
    keys: list[list[tuple[Artist, str]]] = []
    for ax, entry in zip(page.flowing(len(shown), (4.8, 3.6)), shown):
        assert entry.regularisation
        keys.append(_draw_weights(page, ax, entry, entry.regularisation))
    is_shared = len({tuple(name for _, name in key) for key in keys}) == 1 and len(keys[0]) <= MOST_NAMED
    legend = [*(keys[0] if is_shared else []), *_peak_key(page, shown, guide(page))]
    title = page.translate(r"As $\alpha$ falls, $\gamma$ rises and the weights leave 0")
    caption = _caption(page, shown)
    if any(entry.regularisation and _first_in_view(entry.regularisation) for entry in shown):
        caption += " " + page.translate("Further right, the weights leave the picture.")
    page.finish(title, legend, caption, aside=is_shared and not page.theme.is_narrow)


def _draw_weights(page: Page, ax: Axes, entry: FigureNumbers, found: Regularisation) -> list[tuple[Artist, str]]:
    path, _, peak = found
    start = _first_in_view(found)
    gamma, values = path.gamma[start:], path.weights[start:]
    size, title = path.weights.shape[1], heading(page, entry, varied="alpha")
    drawn = np.unique(np.linspace(0, size - 1, MOST_CURVES).round().astype(int))
    first = 0 if isinstance(entry.settings, Basis) and entry.settings.constant else 1
    width = page.stroke * (1.6 if size <= MOST_NAMED else 0.8)
    key: list[tuple[Artist, str]] = []
    for index, colour, dashes in zip(drawn, page.theme.palette(len(drawn)), cycle(DASHES)):
        style = {"color": colour, "linestyle": dashes if size <= MOST_NAMED else "-", "linewidth": width}
        page.plot(ax, f"{entry.name} w{first + index}", gamma, values[:, index], **style)
        key.append((handle(style), f"$w_{{{first + index}}}$"))
    low, high = values.min(initial=0), values.max(initial=0)
    ax.set(xlim=(0, gamma.max() or 1), ylim=padded(low, high) if low < high else (-1, 1), ylabel="$w_i$")
    ax.set_xlabel(page.translate(r"$\gamma$, the effective number of weights"))
    ax.set_title(
        page.translate("{heading} ({shown} drawn)", heading=title, shown=len(drawn)) if len(drawn) < size else title
    )
    if peak:
        ax.axvline(peak.gamma[0], gid="best", **guide(page))
    return key


def _first_in_view(found: Regularisation) -> int:
    """At any smaller α, a weight would dwarf those at the peak."""
    room = WEIGHT_ROOM * np.linalg.norm(found.peak.weights) if found.peak else np.inf
    return int(np.argmax(np.linalg.norm(found.whole.weights, axis=1) <= room))


def guide(page: Page) -> Style:
    return {"color": page.colours.faint, "linewidth": 0.8 * page.stroke, "zorder": 1}


def held_note(page: Page, shown: list[FigureNumbers]) -> list[str]:
    """A caption, if more than α was fitted."""
    is_held = any(entry.fitted.keys() - {"alpha"} for entry in shown)
    return [page.translate("The other names are held at the optimum.")] if is_held else []


def _peak_key(page: Page, shown: list[FigureNumbers], style: Style) -> list[tuple[Artist, str]]:
    has_peak = any(entry.regularisation and entry.regularisation.peak for entry in shown)
    return [(handle(style), page.translate("greatest evidence"))] if has_peak else []


def _caption(page: Page, shown: list[FigureNumbers]) -> str:
    peaks = [entry.regularisation.peak for entry in shown if entry.regularisation]
    places = [
        rf"$\ln\alpha$ = {to_place(peak.log_alphas[0], -2)}, $\gamma$ = {to_place(peak.gamma[0], -2)}"
        if peak
        else page.translate("none in this range")
        for peak in peaks
    ]
    return " ".join(
        [page.translate("The evidence's peak: {places}.", places="; ".join(places)), *held_note(page, shown)]
    )
