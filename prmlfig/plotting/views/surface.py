"""A function of two variables as a surface that floats above a floor of contours."""

from itertools import product

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon
from matplotlib.text import Text

from prmlfig.numerics import Array
from prmlfig.plotting.marks import Style
from prmlfig.plotting.page import Page
from prmlfig.plotting.scales import scale_ticks
from prmlfig.plotting.ticks import less, origin_of
from prmlfig.plotting.views.artist import Paint, SurfaceArtist
from prmlfig.plotting.views.camera import Camera
from prmlfig.plotting.views.contour import Box, ContourView, Overlay
from prmlfig.plotting.views.shading import GAP, HEIGHT, Crossing, by_height
from prmlfig.transforms import Transform

CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


class SurfaceView(ContourView):
    def __init__(self, page: Page, ax: Axes, box: Box, camera: Camera) -> None:
        self.camera, self.pixels = camera, page.room_of(ax)
        super().__init__(page, ax, box)

    def frame(self) -> None:
        camera, colours = self.camera, self.page.colours
        hull = np.array([camera.project(corner, z) for corner, z in product(CORNERS, (0, GAP + HEIGHT))])
        self.extent = np.array([hull.min(axis=0), hull.max(axis=0)])
        # The picture stretches to fill the page, but only so far; beyond that it gets margins.
        size, shape = np.ptp(hull, axis=0), self.pixels[0] / self.pixels[1]
        least: Array = size[::-1] * (shape / 1.5, 0.7 / shape)
        room = np.maximum(size, least)
        shown = self.extent.mean(axis=0) + np.outer([-0.5, 0.5], room)
        self.ax.set(xlim=shown[:, 0], ylim=shown[:, 1], xticks=[], yticks=[])
        self.ax.set_axis_off()
        self.extent[0, 1] += GAP * np.cos(camera.elevation)
        floor = Polygon(camera.project(CORNERS, 0), facecolor=(colours.rule, 0.3), edgecolor=colours.rule, zorder=0)
        self.ax.add_patch(floor).set_clip_on(False)
        for axis in range(2):
            self._floor_scale(axis)
        if np.cos(camera.elevation) > 0.3:
            self._height_scale()

    def _floor_scale(self, axis: int) -> None:
        along, out = np.eye(2)[axis], np.eye(2)[1 - axis]
        facing = out @ self.camera.lower
        out = out * (np.sign(facing) if abs(facing) > 1e-6 else np.sign(out @ self.camera.right))
        ends = self.camera.project(out / 2 + np.outer([-0.5, 0.5], along), 0)
        normal = np.diff(ends, axis=0)[0, ::-1] * (1, -1)
        if np.hypot(*normal) > 0.12:  # else it is seen end on
            normal *= np.sign(normal @ (self.camera.project(out, 0) - (0, 1e-3))) / np.hypot(*normal)
            self._scale(ends, normal, tuple(self.window[:, axis]), self.labels[axis], self.scales.of(axis))

    def _height_scale(self) -> None:
        camera, rule = self.camera, {"color": self.page.colours.rule, "linewidth": 0.7 * self.page.stroke, "zorder": 0}
        corner = int(np.argmin(CORNERS @ (camera.right + 1e-3 * camera.near)))
        ends = np.array([camera.project(CORNERS[corner], z) for z in (GAP, GAP + HEIGHT)])
        values = self._scale(ends, np.array([-1.0, 0.0]), self.span, self.labels[2], Transform())
        far = np.roll(CORNERS, 1 - int(np.argmin(CORNERS @ camera.lower)), axis=0)[:3]  # the two back walls
        gap = np.full((1, 2), np.nan)
        rails = [part for z in self._z(values) for part in (camera.project(far, z), gap)]
        posts = [part for at in far for part in (camera.project(at, 0), camera.project(at, GAP + HEIGHT), gap)]
        self.line("walls", rule).set_data(*np.vstack(rails + posts).T)

    def _scale(self, ends: Array, normal: Array, span: tuple[float, float], label: str, scale: Transform) -> Array:
        """An axis from ends[0] to ends[1], with its ticks and label on the side that `normal` points to."""
        page, (low, high) = self.page, scale.to_u(span)
        room = np.hypot(*np.diff(ends, axis=0)[0]) * 0.5 * min(self.pixels) / page.figure.dpi * 72 / page.font
        # The floor's two scales meet at the front, where there is room for one numeral.
        front = self.camera.project(CORNERS[np.argmax(CORNERS @ self.camera.lower)], 0)
        yields = (normal[0] > 0) & (np.hypot(*(ends - front).T) < 1e-9)
        first, last = np.array([low, high]) + yields * (1, -1) * 0.04 * (high - low) / np.hypot(*(ends[1] - ends[0]))
        start, stop = scale.to_x([first, last])
        values, numerals = scale_ticks(scale, start, stop, room * (last - first) / (high - low), abs(normal[1]) > 0.5)
        points = ends[0] + np.outer((scale.to_u(values) - low) / (high - low), ends[1] - ends[0])
        marks = [row for point in points for row in ([np.nan] * 2, point, point + 0.014 * normal)]
        style = {"color": page.colours.faint, "linewidth": 0.8 * page.stroke, "zorder": 1}
        self.line("scale", style).set_data(*np.vstack([ends, *marks]).T)

        def write(text: str, point: Array, distance: float, size: float) -> Text:
            ha = "right" if normal[0] < -0.25 else "left" if normal[0] > 0.25 else "center"
            va = "top" if normal[1] < -0.5 else "bottom" if normal[1] > 0.5 else "center"
            note = self.ax.annotate(
                text, tuple(point), tuple(normal * distance * page.font), textcoords="offset points"
            )
            note.set(ha=ha, va=va, fontsize=size * page.font, annotation_clip=False, zorder=7)
            return note

        for numeral, point in zip(numerals, points):
            write(numeral, point, 0.6, 0.88)
        widest = 0.56 * max((4 if "$" in numeral else len(numeral) for numeral in numerals), default=0)
        label = less(label, origin_of(start, stop))
        name = write(label, ends.mean(axis=0), 1.15 + abs(normal[0]) * widest + abs(normal[1]), 1.1)
        if page.fit(name, 0.35 * min(self.pixels)).get_window_extent().width > 2.5 * page.font * page.figure.dpi / 72:
            on_page: Array = self.ax.transData.transform(ends)
            across, upward = on_page[1] - on_page[0]
            slope = np.degrees(np.arctan2(upward, across))
            name.set(rotation=90 - (90 - slope) % 180, rotation_mode="anchor")
            name.set(ha="center", va="top" if normal[1] < -1e-6 or normal[0] > 0 else "bottom")
        return values

    def _z(self, heights: Array) -> Array:
        return GAP + HEIGHT * (heights - self.span[0]) / (self.span[1] - self.span[0])

    def place(self, points: Array, heights: Array | None = None) -> Array:
        low, high = self.scales.to_u(self.window)
        floor = (self.scales.to_u(points) - low) / (high - low) - 0.5
        return self.camera.project(floor, 0 if heights is None else self._z(heights))

    def line(self, name: str, style: Style) -> Line2D:
        return super().line(name, style | {"clip_on": False})

    def floor_lines(self, name: str, style: Style) -> list[Line2D]:
        """One under the surfaces, and its ghost over them so that it is never lost."""
        ghost = {"alpha": 0.6, "zorder": 4, "color": 0.7 * np.array(to_rgb(style.get("color", "black")))}
        return [self.line(name, style | {"zorder": 2}), self.line(f"{name} through", style | ghost)]

    def _heights(self, values: Array) -> Array:
        return np.clip(self._z(np.nan_to_num(values, nan=np.inf)), GAP, 20).astype(np.float32)

    def _artist(self, paint: Paint) -> SurfaceArtist:
        artist = SurfaceArtist(self.camera, self.extent, len(self.axes[0]), paint)
        artist.set(zorder=3, gid="surface")
        self.ax.add_artist(artist)
        return artist

    def field(self, values: Array) -> None:
        cmap = self.page.theme.cmap
        for level, points in zip(self.levels, self.contours(values, self.levels)):
            colour = cmap(np.clip((self._z(level) - GAP) / HEIGHT, *self.page.colours.curves))
            self.line("contour", {"color": colour, "linewidth": 1.1 * self.page.stroke, "zorder": 1}).set_data(
                *self.place(points).T
            )
        self._artist(by_height(self.page, self.camera, self._heights(values)))

    def overlay(self, p: Array) -> Overlay:
        page, colours = self.page, self.page.colours
        style = {"color": colours.p, "linewidth": 0.9 * page.stroke, "alpha": 0.6, "zorder": 1}
        self.line("p", style).set_data(*self.place(np.vstack(self.contours(p, self.levels))).T)
        crossing = Crossing(page, self.camera, self._heights(p))
        handles: list[Artist] = [
            Patch(facecolor=colours.p_fill, edgecolor=colours.p, hatch="+++", hatch_linewidth=0.6 * page.unit),
            Patch(facecolor=crossing.q_colour),
        ]
        return Overlay(
            lambda q: crossing.show(None if q is None else self._heights(q)), [self._artist(crossing.paint)], handles
        )
