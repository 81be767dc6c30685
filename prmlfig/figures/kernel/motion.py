"""The kernel animations."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.offsetbox import DrawingArea
from matplotlib.path import Path
from matplotlib.text import Text

from prmlfig.core import Array
from prmlfig.core.kernels import BasisKernel
from prmlfig.figures.fonts import families
from prmlfig.figures.kernel.curves import SUM, invalid
from prmlfig.figures.kernel.subject import Subject, cross, cross_style
from prmlfig.figures.numerals import beside
from prmlfig.figures.sheet import Scene, Sheet
from prmlfig.problems.kernel import Column

Show = Callable[[int], None]


def sweep(subject: Subject) -> Scene:
    """x′ travels across the range."""
    columns, (low, high) = subject.columns, subject.config.range
    xprimes = np.linspace(low, high, subject.config.animation.frames)
    if subject.bases:
        sheet, pairs = subject.paired(len(columns))
    else:
        sheet, axes = subject.flowing(len(columns))
        pairs = list(zip(axes, axes))
    moving: list[Artist] = []
    shows = [_sweeping(subject, sheet, *pair, column, xprimes, moving) for pair, column in zip(pairs, columns)]
    legend = [(Line2D([], [], **cross_style(sheet)), "$x'$")]
    captions = [subject.look.say(r"Each $\phi_i$ is lit by the size of $\phi_i(x')$.")] * bool(subject.bases)
    words = [f"x′ = {beside(xprime, high - low)}" for xprime in xprimes]
    title = SUM if subject.bases else subject.look.say("The kernel $k(x,x')$")
    return _scene(sheet, shows, moving, words, title, legend, " ".join([*captions, invalid(subject)]).strip())


def _sweeping(
    subject: Subject, sheet: Sheet, above: Axes, below: Axes, column: Column, xprimes: Array, moving: list[Artist]
) -> Show:
    kernel = column.drawn
    slices = kernel.at(xprimes)
    # If a few frames soar, as the polynomial's do at the ends, they leave the panel rather than flatten the rest.
    reach = 2 * np.quantile(np.abs(slices).max(axis=1), 0.8)
    subject.frame(below, column, "kernel", np.clip(slices, -reach, reach) if reach else slices)
    (curve,) = below.plot([], [], color=sheet.colours.p, gid="kernel")
    marks = [cross(sheet, below, xprimes[0])]
    if isinstance(kernel, BasisKernel):
        light = _dimmed(subject, sheet, above, column, kernel, moving)
        weights = np.abs(kernel.features(xprimes))
        weights /= weights.max() or 1
        marks.append(cross(sheet, above, xprimes[0]))
    else:
        above.set_visible(above is below)
        below.set_title(subject.heading(column))
    moving += [curve, *marks]

    def show(frame: int) -> None:
        curve.set_data(kernel.x, slices[frame])
        for mark in marks:
            mark.set_xdata([xprimes[frame]])
        if isinstance(kernel, BasisKernel):
            light(weights[frame])

    return show


def buildup(subject: Subject) -> Scene:
    """The sum gains its terms, one a frame if there are frames enough."""
    sheet, pairs = subject.paired(len(subject.bases))
    most, say = max(kernel.phi.shape[1] for _, kernel in subject.bases), subject.look.say
    counts = np.unique(np.linspace(1, most, subject.config.animation.frames).round().astype(int))
    moving: list[Artist] = []
    shows = [_building(subject, sheet, *pair, *basis, counts, moving) for pair, basis in zip(pairs, subject.bases)]
    legend = [
        (Line2D([], [], color=sheet.colours.p), say("the sum so far")),
        (Line2D([], [], color=sheet.colours.q, linestyle=(0, (4, 1.8))), say("just added")),
        (Line2D([], [], color=sheet.colours.rule, linewidth=3 * sheet.unit), say("the whole sum")),
        (Line2D([], [], **cross_style(sheet)), "$x'$"),
    ]
    return _scene(
        sheet, shows, moving, [say("terms: {count} of {most}", count=n, most=most) for n in counts], SUM, legend
    )


def _building(
    subject: Subject,
    sheet: Sheet,
    above: Axes,
    below: Axes,
    column: Column,
    kernel: BasisKernel,
    counts: Array,
    moving: list[Artist],
) -> Show:
    size = kernel.phi.shape[1]
    counts = np.minimum(np.concatenate([[0], counts]), size)
    sums = kernel.partial_sums(counts)
    added = np.diff(sums, axis=0)
    subject.frame(below, column, "kernel", np.concatenate([sums, added]))
    light = _dimmed(subject, sheet, above, column, kernel, moving)
    below.plot(kernel.x, sums[-1].T, color=sheet.colours.rule, linewidth=3 * sheet.unit, zorder=1.5)
    totals = below.plot(kernel.x, sums[0].T, color=sheet.colours.p, gid="sum")
    terms = below.plot(kernel.x, sums[0].T, color=sheet.colours.q, linestyle=(0, (4, 1.8)), gid="term")
    moving += [*totals, *terms, *(cross(sheet, ax, xprime) for ax in (above, below) for xprime in kernel.xprimes)]

    def show(frame: int) -> None:
        for line, values in zip([*totals, *terms], [*sums[frame + 1], *added[frame]]):
            line.set_ydata(values)
        order = np.arange(size)
        light(np.where(order < counts[frame], 0.35, 1.0 * (order < counts[frame + 1])))

    return show


def _dimmed(
    subject: Subject, sheet: Sheet, ax: Axes, column: Column, kernel: BasisKernel, moving: list[Artist]
) -> Callable[[Array], None]:
    """Draw the basis in grey, and return what lights its functions up, each by a weight from 0 to 1."""
    grey, shown = subject.draw_basis(sheet, ax, column, kernel)
    grey.set_color(sheet.colours.rule)
    lit = LineCollection([], gid="lit", capstyle="round")
    moving.append(ax.add_collection(lit, autolim=False))
    colours, curves = subject.look.palette(len(shown)), [_simplified(ax, curve) for curve in grey.get_paths()]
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


def _scene(
    sheet: Sheet,
    shows: Sequence[Show],
    moving: list[Artist],
    words: Sequence[str],
    title: str,
    legend: Sequence[tuple[Artist, str]],
    caption: str = "",
) -> Scene:
    counter = Text(0, 0.3 * sheet.font, max(words, key=len), fontfamily=families(sheet.colours, words[0]), figure=sheet)
    area = DrawingArea(counter.get_window_extent().width * 72 / sheet.dpi, 1.3 * sheet.font)
    area.add_artist(counter)

    def show(frame: int) -> None:
        counter.set_text(words[frame])
        for one in shows:
            one(frame)

    sheet.finish(title, legend, caption, area)
    show(len(words) - 1)
    return Scene(sheet, len(words), show, [*moving, counter])
