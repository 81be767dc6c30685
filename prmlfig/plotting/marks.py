"""The look of p, q, paths and points, which is the same in every figure."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.offsetbox import DrawingArea
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.typing import ColorType

from prmlfig.numerics import Array
from prmlfig.plotting.fonts import families
from prmlfig.plotting.page import Page

Style = dict[str, Any]  # a Line2D's keywords
DASHED = (0, (4, 1.8))


def draw_p(page: Page, ax: Axes, name: str, x: Array, p: Array) -> Patch:
    """p as a filled curve; returns its legend handle."""
    ax.fill_between(x, p, color=page.colours.p_fill, linewidth=0)
    page.plot(ax, name, x, p, color=page.colours.p)
    return Patch(facecolor=page.colours.p_fill, edgecolor=page.colours.p, linewidth=1.5 * page.stroke)


def p_line(page: Page) -> Style:
    return {"color": page.colours.p, "linewidth": 1.6 * page.stroke}


def q_line(page: Page) -> Style:
    return {"color": page.colours.q, "linestyle": DASHED, "linewidth": 2 * page.stroke}


def truth_line(page: Page) -> Style:
    return {"color": page.colours.truth, "linewidth": 2.4 * page.stroke, "zorder": 3}


def path_line(page: Page) -> Style:
    return {"color": page.colours.ink, "linewidth": 1.3 * page.stroke, "marker": "o", "markersize": 3.2 * page.unit}


def dot(page: Page, marker: str, size: float, face: ColorType) -> Style:
    edge = page.colours.ink if face == page.colours.background else page.colours.background
    style = {"marker": marker, "markersize": size * page.unit, "markerfacecolor": face, "markeredgecolor": edge}
    return {**style, "linestyle": "none", "zorder": 6}


def headroom(top: float) -> tuple[float, float]:
    return 0.0, 1.08 * top


def padded(low: float, high: float) -> tuple[float, float]:
    return low - 0.05 * (high - low), high + 0.02 * (high - low)


def hide_y_axis(page: Page, ax: Axes) -> None:
    ax.set_yticks([])
    ax.spines["left"].set_visible(page.colours.is_boxed)


def counter_box(page: Page, words: Sequence[str], name: str = "") -> tuple[Text, DrawingArea]:
    """A line that changes from frame to frame, after a `name` that stays, in a box with room for the longest."""
    room, to_points = 0.9 * page.figure.bbox.width, 72 / page.figure.dpi
    label, counter = (
        Text(0, 0.3 * page.font, text, fontfamily=families(page.colours, characters), figure=page.figure)
        for text, characters in ((name, name), (max(words, key=len), "".join(words)))
    )
    lead, width = (text.get_window_extent().width for text in (label, counter))
    shrinkage = min(1, room / (lead + width or 1))
    counter.set_x(lead * shrinkage * to_points)
    area = DrawingArea((lead + width) * shrinkage * to_points, 1.3 * page.font)
    for text in (label, counter):
        text.set_fontsize(page.font * shrinkage)
        area.add_artist(text)
    return counter, area
