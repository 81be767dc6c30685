"""The kernel animations."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.path import Path

from prmlfig.kernels.figure_numbers import FigureNumbers
from prmlfig.kernels.kernels import partial_sums
from prmlfig.kernels.plots.common import (
    SUM,
    bases,
    cross,
    cross_style,
    draw_basis,
    frame_curves,
    heading,
    invalid,
    paired,
)
from prmlfig.kernels.result import KernelResult
from prmlfig.numerics import Array
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import DASHED, counter_box
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.ticks import beside

Show = Callable[[int], None]


def sweep(result: KernelResult, page: Page) -> None:
    """x′ travels across the range."""
    if bases(result):
        pairs = paired(page, len(result.numbers))
        title, note = SUM, page.translate(r"Each $\phi_i$ is lit by the size of $\phi_i(x')$.")
    else:
        pairs = [(ax, ax) for ax in page.flowing(len(result.numbers))]
        title, note = page.translate("The kernel $k(x,x')$"), ""
    moving: list[Artist] = []
    shows = [_sweeping(page, *pair, entry, moving) for pair, entry in zip(pairs, result.numbers)]
    xprimes = result.numbers[0].sweep.xprimes
    words = [f"x′ = {beside(xprime, np.ptp(xprimes))}" for xprime in xprimes]
    legend = [(handle(cross_style(page)), "$x'$")]
    _finish(page, shows, moving, words, title, legend, f"{note} {invalid(result, page)}".strip())


def _sweeping(page: Page, above: Axes, below: Axes, entry: FigureNumbers, moving: list[Artist]) -> Show:
    xprimes, slices, phi = entry.sweep
    # If a few frames soar, as the polynomial's do at the ends, they leave the panel rather than flatten the rest.
    reach = 2 * np.quantile(np.abs(slices).max(axis=1), 0.8)
    frame_curves(page, below, entry, "kernel", np.clip(slices, -reach, reach) if reach else slices)
    (curve,) = below.plot([], [], color=page.colours.p, gid="kernel")
    marks = [cross(page, below, xprimes[0])]
    if entry.has_basis:
        light, weights = _dimmed(page, above, entry, moving), np.abs(phi) / (np.abs(phi).max() or 1)
        marks.append(cross(page, above, xprimes[0]))
    else:
        above.set_visible(above is below)
        below.set_title(heading(page, entry))
    moving += [curve, *marks]

    def show(frame: int) -> None:
        curve.set_data(entry.curves.x, slices[frame])
        for mark in marks:
            mark.set_xdata([xprimes[frame]])
        if entry.has_basis:
            light(weights[frame])

    return show


def buildup(result: KernelResult, page: Page) -> None:
    """The sum gains its terms, one a frame if there are frames enough."""
    pairs, translate = paired(page, len(bases(result))), page.translate
    most = max(entry.curves.phi.shape[1] for entry in bases(result))
    counts = np.unique(np.linspace(1, most, result.config.animation.frames).round().astype(int))
    moving: list[Artist] = []
    shows = [_building(page, *pair, entry, counts, moving) for pair, entry in zip(pairs, bases(result))]
    legend = [
        (Line2D([], [], color=page.colours.p), translate("the sum so far")),
        (Line2D([], [], color=page.colours.q, linestyle=DASHED), translate("just added")),
        (Line2D([], [], color=page.colours.rule, linewidth=3 * page.stroke), translate("the whole sum")),
        (handle(cross_style(page)), "$x'$"),
    ]
    words = [translate("terms: {count} of {most}", count=count, most=most) for count in counts]
    _finish(page, shows, moving, words, SUM, legend)


def _building(page: Page, above: Axes, below: Axes, entry: FigureNumbers, counts: Array, moving: list[Artist]) -> Show:
    x, xprimes, _, phi = entry.curves
    counts = np.minimum(np.concatenate([[0], counts]), phi.shape[1])
    sums = partial_sums(phi, entry.buildup, counts)
    added = np.diff(sums, axis=0)
    frame_curves(page, below, entry, "kernel", np.concatenate([sums, added]))
    light = _dimmed(page, above, entry, moving)
    below.plot(x, sums[-1].T, color=page.colours.rule, linewidth=3 * page.stroke, zorder=1.5)
    totals = below.plot(x, sums[0].T, color=page.colours.p, gid="sum")
    terms = below.plot(x, sums[0].T, color=page.colours.q, linestyle=DASHED, gid="term")
    moving += [*totals, *terms, *(cross(page, ax, xprime) for ax in (above, below) for xprime in xprimes)]

    def show(frame: int) -> None:
        for line, values in zip([*totals, *terms], [*sums[frame + 1], *added[frame]]):
            line.set_ydata(values)
        order = np.arange(phi.shape[1])
        light(np.where(order < counts[frame], 0.35, 1.0 * (order < counts[frame + 1])))

    return show


def _dimmed(page: Page, ax: Axes, entry: FigureNumbers, moving: list[Artist]) -> Callable[[Array], None]:
    """Draw the basis in grey, and return what lights its functions up, each by a weight from 0 to 1."""
    grey, shown = draw_basis(page, ax, entry)
    grey.set_color(page.colours.rule)
    lit = LineCollection([], gid="lit", capstyle="round")
    moving.append(ax.add_collection(lit, autolim=False))
    colours, curves = page.theme.palette(len(shown)), [_simplified(ax, curve) for curve in grey.get_paths()]
    width = float(np.ravel(grey.get_linewidth())[0])

    def light(weights: Array) -> None:
        weights = weights[shown]
        chosen = np.flatnonzero(weights > 0.02)
        lit.set_segments([curves[index] for index in chosen])
        lit.set_color(np.column_stack([colours[chosen, :3], weights[chosen] ** 0.6]))  # type: ignore[arg-type]
        lit.set_linewidth(list(width * (1 + 0.8 * weights[chosen])))

    return light


def _simplified(ax: Axes, curve: Path) -> Array:
    """Without the points that no pixel would show. Matplotlib does this for lines, but not in a collection."""
    vertices = Path(curve.vertices).cleaned(ax.transData, simplify=True).vertices
    return np.asarray(ax.transData.inverted().transform(np.asarray(vertices)[:-1]))


def _finish(
    page: Page,
    shows: Sequence[Show],
    moving: list[Artist],
    words: Sequence[str],
    title: str,
    legend: LegendKey,
    caption: str = "",
) -> None:
    """`words` has each frame's counter."""
    counter, area = counter_box(page, words)

    def show(frame: int) -> None:
        counter.set_text(words[frame])
        for entry in shows:
            entry(frame)

    page.finish(title, legend, caption, area)
    page.animate(words, show, [*moving, counter])
