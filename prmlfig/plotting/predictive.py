"""Data with a fitted function over it: a curve with bands in one input, a map in two."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch
from matplotlib.typing import ColorType

from prmlfig.errors import abridged
from prmlfig.numerics import Array
from prmlfig.numerics.prediction import MOST_ROWS, Band, Map, Points, some_rows
from prmlfig.numerics.regions import inside
from prmlfig.plotting.layout import LegendKey
from prmlfig.plotting.marks import Style, dot, truth_line
from prmlfig.plotting.page import Page, handle
from prmlfig.plotting.views.contour import contour_lines

USUAL_PARTS = ("band", "new")
BAND_OPACITY = 0.22
VISIBLE = 0.025  # of a panel's height: curves that are nearer than this look the same
FEW_POINTS = 40  # these have their full size; more are smaller, and go under the curve that they would bury
FULL_PANEL = 42  # ems on a side: a smaller panel is crowded by fewer points


def prediction_title(page: Page, output: str, inputs: Sequence[str], words: str = "Predicting {y} from {x}") -> str:
    names = page.translate("{a} and {b}", a=inputs[0], b=inputs[1]) if len(inputs) == 2 else abridged(inputs, 4)
    return page.translate(words if output else "The prediction from {x}", y=output, x=names)


def parts_shown(show: Collection[str] | None) -> Collection[str]:
    return USUAL_PARTS if show is None else show


def draw_band(
    page: Page, ax: Axes, name: str, x: Array, band: Band, style: Style, show: Collection[str] | None = None
) -> LegendKey:
    """The mean as a line in `style`, or the median if it has no mean; any true curve; and the parts in `show`."""
    colour, translate, show = style["color"], page.translate, parts_shown(show)
    record_band(page, name, x, band, show)
    ax.plot(x, band.centre, **style, zorder=4, gid=f"{name} mean")
    legend: list[tuple[Artist, str]] = [(handle(style), translate("median" if band.mean is None else "mean"))]
    if "band" in show:
        low, high = band.quantiles[[0, -1]]
        ax.fill_between(x, low, high, color=(colour, BAND_OPACITY), linewidth=0, zorder=1.5, gid=f"{name} 95%")
        legend.append((Patch(facecolor=(colour, BAND_OPACITY)), translate("{share}% band", share=95)))
    if "new" in show and band.noisy is not None:
        edge: dict[str, Any] = {"color": (colour, 0.75), "linewidth": 0.9 * page.stroke, "linestyle": (0, (5, 2.5))}
        for side, values in zip(("low", "high"), band.noisy):
            ax.plot(x, values, **edge, gid=f"{name} new point {side}")
        legend.append((handle(edge), translate("95% for a new point")))
    if "draws" in show and band.draws is not None and len(band.draws):
        thin = {"color": (colour, 0.6), "linewidth": 0.8 * page.stroke}
        for index, values in enumerate(band.draws):
            page.plot(ax, f"{name} draw {index + 1}", x, values, **thin)
        legend.append((handle(thin), translate("draws")))
    if band.truth is not None:
        true = truth_line(page)
        page.plot(ax, f"{name} truth", x, band.truth, **true)
        legend.append((handle(true), translate("true curve")))
    return legend


def record_band(page: Page, name: str, x: Array, band: Band, show: Collection[str]) -> None:
    page.record(f"{name} mean", x, band.centre)
    if "band" in show:
        for part, row in {"50% low": 1, "50% high": 3, "95% low": 0, "95% high": 4}.items():
            page.record(f"{name} {part}", x, band.quantiles[row])
    if "new" in show and band.noisy is not None:
        for side, values in zip(("low", "high"), band.noisy):
            page.record(f"{name} new point {side}", x, values)


def look_alike(a: Array, b: Array, span: tuple[float, float]) -> bool:
    """On a scale of heights or colours that shows `span`."""
    return bool(np.allclose(a.clip(*span), b.clip(*span), rtol=0, atol=VISIBLE * (span[1] - span[0]), equal_nan=True))


def draw_points(
    page: Page,
    ax: Axes,
    x: Array,
    y: Array,
    colour: ColorType | None = None,
    marker: str = "o",
    among: int = 0,
    name: str = "data",
    is_open: bool = False,
    scale: float = 1,
) -> Artist:
    """Smaller and fainter the more there are, counting all that they are `among`."""
    total = max(1, among, len(x))
    some = some_rows(len(x), -(-MOST_ROWS * len(x) // total))
    side = np.prod(page.room_of(ax)) ** 0.5 / (page.font * page.figure.dpi / 72)
    size = float(np.clip(scale * (FEW_POINTS / total) ** 0.3 * min(1, side / FULL_PANEL) ** 0.8, 0.28, 1))
    style = {
        "marker": marker,
        "linestyle": "none",
        "markersize": (6 if marker in "os" else 7.5) * size * page.unit,
        "color": colour or page.colours.ink,
        "markeredgecolor": page.colours.background,
        "markeredgewidth": 0.6 * size * page.unit if size > 0.6 else 0,
        "alpha": min(1.0, 1.8 * size),
        "zorder": 5 if size > 0.9 else 2.5,
    }
    if is_open:
        rim = {"markeredgecolor": style["color"], "markeredgewidth": 1.1 * size * page.unit}
        style |= rim | {"markerfacecolor": page.colours.background, "markersize": 5.2 * size * page.unit}
    page.plot(ax, name, x[some], y[some], **style)
    return handle(style | {"markersize": 6.5 * page.unit, "alpha": 1})


def keep_points_whole(ax: Axes) -> None:
    """Once the limits are set: a point on the panel's edge is not cut, and one beyond it is not drawn."""
    box = np.array([ax.get_xlim(), ax.get_ylim()]).T
    for line in filter(Artist.get_clip_on, ax.lines):  # not those of an earlier frame, which had other limits
        if line.get_gid() in ("data", "held out") and len(xy := np.asarray(line.get_xydata())):
            line.set(markevery=inside(xy, box), clip_on=False, in_layout=False)


def heights_over(x: Array, y: Array, axis: Array) -> Array:
    """Of the points that a curve along `axis` passes."""
    is_passed: Array = (axis[0] <= x) & (x <= axis[-1])
    return np.asarray(y[is_passed])


def vertical_span(bands: Sequence[Band], y: Array | None) -> tuple[float, float]:
    """The data and the curves; and their bands, but for where those flare far beyond."""
    centres = np.concatenate([band.quantiles[2] for band in bands])
    edges = np.concatenate([(band.quantiles if band.noisy is None else band.noisy)[[0, -1]].ravel() for band in bands])
    truths = np.concatenate([np.empty(0), *(band.truth for band in bands if band.truth is not None)])
    finite: Array = centres[np.isfinite(centres)]
    core: Array = np.quantile(finite, [0.05, 0.95]) if finite.size else np.zeros(1)
    if y is not None:
        core = np.append(core, y[np.isfinite(y)])
    if (truths := truths[np.isfinite(truths)]).size:  # like a band, it may flare
        core, edges = np.append(core, np.quantile(truths, [0.05, 0.95])), np.append(edges, truths)
    edges = np.append(edges[np.isfinite(edges)], core)
    reach = max(0.8 * np.ptp(core), float(np.ptp(np.quantile(edges, [0.2, 0.8]))))
    low, high = max(edges.min(), core.min() - reach), min(edges.max(), core.max() + reach)
    margin = 0.05 * (high - low) or 1.0
    return float(low - margin), float(high + margin)


def colour_span(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    return low, high if high > low else low + 1


def is_probability(means: Sequence[Array]) -> bool:
    return all(np.nanmin(mean, initial=0) >= 0 and np.nanmax(mean, initial=1) <= 1 for mean in means)


def draw_map(
    page: Page,
    ax: Axes,
    name: str,
    axes: Sequence[Array],
    found: Map,
    points: Points,
    span: tuple[float, float],
    label: str,
    classes: Sequence[str] = (),
) -> LegendKey:
    """The mean in colour. With `classes` it is a probability: its boundary is drawn, with draws of that."""
    colours, translate, box = page.colours, page.translate, np.array([[x[0], x[-1]] for x in axes]).T
    ground = np.array(to_rgb(colours.background))
    pale = [tuple(0.42 * np.array(to_rgb(colour)) + 0.58 * ground) for colour in colours.classes]
    cmap = page.theme.ramp(pale[0], colours.background, pale[1]) if classes else page.theme.cmap
    page.heat_map(ax, found.mean.T, box, cmap, span, label)
    page.record(f"{name} mean", *axes, found.mean)
    ax.spines[:].set_visible(True)
    legend: list[tuple[Artist, str]] = []
    if classes:
        thin = {"color": (colours.ink, 0.3), "linewidth": 0.7 * page.stroke}
        bold = {"color": colours.ink, "linewidth": 1.9 * page.stroke, "zorder": 3}
        for values in found.draws:
            draw_boundary(ax, f"{name} boundary draw", axes, values, thin)
        draw_boundary(ax, f"{name} boundary", axes, found.mean, bold)
        legend += [
            (handle(bold), translate("probability ½")),
            *([(handle(thin), translate("draws of the boundary"))] if len(found.draws) else []),
        ]
    (x1, x2), y = points.x.T, points.y
    if y is None:
        return [*legend, (draw_points(page, ax, x1, x2), translate("data"))]
    if classes and np.isin(y, (0, 1)).all():
        for value, (colour, marker, label) in enumerate(zip(colours.classes, "o^", classes)):
            own = y == value
            # Without colour only their shape and filling tell the classes apart, so they are larger.
            dots = draw_points(page, ax, x1[own], x2[own], colour, marker, len(y), is_open=not value, scale=1.4)
            legend.append((dots, label))
        return legend
    some = some_rows(len(y))
    area = (6.5 * page.unit) ** 2 * min(1, (60 / max(1, len(y[some]))) ** 0.5)
    ax.scatter(
        x1[some],
        x2[some],
        area,
        y[some],
        cmap=cmap,
        vmin=span[0],
        vmax=span[1],
        edgecolors=colours.ink,
        linewidths=0.5 * page.unit,
        zorder=4,
        gid="data",
    )
    return [*legend, (handle(dot(page, "o", 6.5, colours.background)), translate("data, on the same scale"))]


def draw_boundary(ax: Axes, name: str, axes: Sequence[Array], probability: Array, style: Style) -> None:
    (line,) = contour_lines(axes[0], axes[1], probability.T, np.array([0.5]))
    ax.add_line(handle(style | {"gid": name})).set_data(*line.T)
