"""The stage in three dimensions: surfaces that float above a floor of contours."""

from collections.abc import Callable
from itertools import product
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon

from prmlfig.core import Array
from prmlfig.figures.laplace.relief import Camera, Rays, Relief
from prmlfig.figures.laplace.stage import Overlay, Stage
from prmlfig.figures.numerals import locator, ticks

GAP, HEIGHT = 0.42, 0.58  # from the floor to the lowest height, and on to the highest, in sides of the floor
CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
WIRES, SHADES, GLASS = 20, 40, 0.64


class Solid(Stage):
    def frame(self) -> None:
        view, colours = self.sheet.look.config.view, self.sheet.colours  # type: ignore[attr-defined]
        self.camera = camera = Camera(*np.radians([np.clip(view.elevation, -89, 89), view.azimuth % 360]))
        hull = np.array([camera.project(corner, z) for corner, z in product(CORNERS, (0, GAP + HEIGHT))])
        self.extent = np.array([hull.min(axis=0), hull.max(axis=0)])
        # The picture stretches to fill the sheet, but only so far; beyond that it gets margins.
        size, shape = np.ptp(hull, axis=0), self.sheet.bbox.width / self.sheet.bbox.height
        room = np.maximum(size, size[::-1] * (shape / 1.5, 0.7 / shape))
        shown = self.extent.mean(axis=0) + np.outer([-0.5, 0.5], room)
        self.ax.set(xlim=shown[:, 0], ylim=shown[:, 1])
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
            self._scale(ends, normal, tuple(self.window[:, axis]), self.labels[axis])

    def _height_scale(self) -> None:
        camera, rule = self.camera, {"color": self.sheet.colours.rule, "linewidth": 0.7 * self.sheet.unit, "zorder": 0}
        corner = int(np.argmin(CORNERS @ (camera.right + 1e-3 * camera.near)))
        ends = np.array([camera.project(CORNERS[corner], z) for z in (GAP, GAP + HEIGHT)])
        values = self._scale(ends, np.array([-1.0, 0.0]), self.span, self.labels[2])
        far = np.roll(CORNERS, 1 - int(np.argmin(CORNERS @ camera.lower)), axis=0)[:3]  # the two back walls
        gap = np.full((1, 2), np.nan)
        rails = [part for z in self._z(values) for part in (camera.project(far, z), gap)]
        posts = [part for at in far for part in (camera.project(at, 0), camera.project(at, GAP + HEIGHT), gap)]
        self.line("walls", rule).set_data(*np.vstack(rails + posts).T)

    def _scale(self, ends: Array, normal: Array, span: tuple[float, float], label: str) -> Array:
        """An axis from ends[0] to ends[1], with its ticks and label on the side that `normal` points to."""
        sheet, (low, high) = self.sheet, span
        room = np.hypot(*np.diff(ends, axis=0)[0]) * 0.5 * min(sheet.get_size_inches()) * 72 / sheet.font
        values, numerals = ticks(locator(low, high, room, abs(normal[1]) > 0.5), low, high)
        points = ends[0] + np.outer((values - low) / (high - low), ends[1] - ends[0])
        marks = [row for point in points for row in ([np.nan] * 2, point, point + 0.014 * normal)]
        style = {"color": sheet.colours.faint, "linewidth": 0.8 * sheet.unit, "zorder": 1}
        self.line("scale", style).set_data(*np.vstack([ends, *marks]).T)

        def write(text: str, point: Array, distance: float, size: float) -> Any:
            ha = "right" if normal[0] < -0.25 else "left" if normal[0] > 0.25 else "center"
            va = "top" if normal[1] < -0.5 else "bottom" if normal[1] > 0.5 else "center"
            note = self.ax.annotate(
                text, tuple(point), tuple(normal * distance * sheet.font), textcoords="offset points"
            )
            note.set(ha=ha, va=va, fontsize=size * sheet.font, annotation_clip=False, zorder=7)
            return note

        front = self.camera.project(CORNERS[np.argmax(CORNERS @ self.camera.lower)], 0)
        for numeral, point in zip(numerals, points):
            # The floor's two scales meet at the front, where there is room for one numeral.
            if normal[0] <= 0 or np.hypot(*(point - front)) > 0.04:
                write(numeral, point, 0.6, 0.88)
        widest = 0.56 * max(map(len, numerals), default=0)
        name = write(label, ends.mean(axis=0), 1.15 + abs(normal[0]) * widest + abs(normal[1]), 1.1)
        if sheet.fit(name, 0.35 * min(sheet.bbox.size)).get_window_extent().width > 2.5 * sheet.font * sheet.dpi / 72:
            slope = np.degrees(np.arctan2(*np.diff(self.ax.transData.transform(ends), axis=0)[0, ::-1]))
            name.set(rotation=90 - (90 - slope) % 180, rotation_mode="anchor")
            name.set(ha="center", va="top" if normal[1] < -1e-6 or normal[0] > 0 else "bottom")
        return values

    def _z(self, heights: Array) -> Array:
        return GAP + HEIGHT * (heights - self.span[0]) / (self.span[1] - self.span[0])

    def place(self, points: Array, heights: Array | None = None) -> Array:
        floor = (points - self.window[0]) / (self.window[1] - self.window[0]) - 0.5
        return self.camera.project(floor, 0 if heights is None else self._z(heights))

    def line(self, name: str, style: dict[str, Any]) -> Line2D:
        return super().line(name, style | {"clip_on": False})

    def floor_lines(self, name: str, style: dict[str, Any]) -> list[Line2D]:
        """One under the surfaces, and its ghost over them so that it is never lost."""
        ghost = {"alpha": 0.6, "zorder": 4, "color": 0.7 * np.array(to_rgb(style.get("color", "black")))}
        return [self.line(name, style | {"zorder": 2}), self.line(f"{name} through", style | ghost)]

    def _heights(self, values: Array) -> Array:
        return np.clip(self._z(np.nan_to_num(values, nan=np.inf)), GAP, 20).astype(np.float32)

    def _relief(self, paint: Callable[[Rays, float], Array]) -> Relief:
        relief = Relief(self.camera, self.extent, len(self.axes[0]), paint)
        relief.set(zorder=3, gid="surface")
        self.ax.add_artist(relief)
        return relief

    def field(self, values: Array) -> None:
        cmap, z = self.sheet.look.cmap, self._heights(values)
        for level, points in zip(self.levels, self.contours(values, self.levels)):
            colour = cmap(np.clip((self._z(level) - GAP) / HEIGHT, *self.sheet.colours.curves))
            self.line("contour", {"color": colour, "linewidth": 1.1 * self.sheet.unit, "zorder": 1}).set_data(
                *self.place(points).T
            )
        light = self.camera.brightness(np.minimum(z, 3))
        table = cmap(np.linspace(0, 1, 256))[:, :3].astype(np.float32) * 255

        def paint(rays: Rays, point: float) -> Array:
            depth, cover = rays.cast(z, GAP + HEIGHT + 1e-6)
            shade = np.clip((rays.height(depth) - GAP) / HEIGHT * 255, 0, 255).astype(np.uint8)
            colour = table.take(shade, axis=0) * (0.66 + 0.38 * rays.lookup(rays.sample(light), depth))[..., None]
            colour += (255 - colour) * (0.3 * rays.mesh(depth, WIRES, 0.45 * point * self.sheet.unit))[..., None]
            return _packed(np.minimum(colour, 255), cover)

        self._relief(paint)

    def overlay(self, p: Array) -> Overlay:
        """p as a wireframe of frosted glass, and q as a solid surface."""
        sheet, colours = self.sheet, self.sheet.colours
        style = {"color": colours.p, "linewidth": 0.9 * sheet.unit, "alpha": 0.6, "zorder": 1}
        self.line("p", style).set_data(*self.place(np.vstack(self.contours(p, self.levels))).T)
        wire, frost, own, ground = (
            255 * np.array(to_rgb(colour)) for colour in (colours.p, colours.p_fill, colours.q, colours.background)
        )
        tones = np.linspace(0, 1, SHADES)
        if sheet.look.config.style.cmap:
            ramp = 255 * sheet.look.cmap(tones)[:, :3]
        else:
            stops = [
                0.72 * own if ground.mean() > 128 else 0.6 * own + 100,
                own,
                0.62 * own + 0.38 * ground,
                0.2 * own + 0.8 * ground,
            ]
            ramp = np.column_stack([np.interp(tones, [0, 0.33, 0.68, 1], channel) for channel in np.transpose(stops)])
        # Every colour that can appear, by what lies in front: nothing, p's glass, or more and more of a wire.
        wires = np.concatenate([[0], np.linspace(0, 1, 7)])[:, None]
        front, opacity = frost + (wire - frost) * wires, (GLASS + (1 - GLASS) * wires) * (np.arange(8) > 0)[:, None]
        over_q = _packed(ramp + (front[:, None] - ramp) * opacity[..., None], np.ones((8, SHADES)))
        alone = _packed(front, opacity[:, 0])
        p_heights = self._heights(p)
        p_seen: WeakKeyDictionary[Rays, tuple[Array, Array, Array]] = WeakKeyDictionary()
        q_shown: list[Array] = []  # its heights and their shades

        def show(q: Array | None) -> None:
            q_shown.clear()
            if q is not None:
                z = self._heights(q)
                tone = 0.95 * self.camera.brightness(z) + 0.16 - 0.55 * np.sqrt(np.minimum((z - GAP) / HEIGHT, 1))
                q_shown.extend([z, tone * SHADES])

        def glass(rays: Rays, point: float) -> tuple[Array, Array, Array]:
            depth, cover = rays.cast(p_heights, GAP + HEIGHT + 1e-6)
            veil = np.where(cover > 0.3, 1 + np.rint(6 * cover * rays.mesh(depth, WIRES, 0.7 * point * sheet.unit)), 0)
            return depth - 0.02, veil.astype(np.uint8), alone.take(veil.astype(np.intp))

        def paint(rays: Rays, point: float) -> Array:
            p_depth, veil, picture = p_seen[rays] = p_seen.get(rays) or glass(rays, point)
            if not q_shown:
                return picture
            z, shades = q_shown
            depth, cover = rays.cast(z, GAP + HEIGHT + 1e-6)
            shade = rays.lookup(np.clip(rays.sample(shades), 0, SHADES - 1).astype(np.uint16), depth)
            solid = over_q.take(shade + (veil * (p_depth < depth)).astype(np.uint16) * SHADES)
            result = np.where(cover > 0, solid, picture)
            rim = np.flatnonzero((cover > 0) & (cover < 1))
            result.ravel()[rim] = _mixed(solid.ravel()[rim], picture.ravel()[rim], cover.ravel()[rim])
            return result

        handles = [
            Patch(facecolor=colours.p_fill, edgecolor=colours.p, hatch="+++", hatch_linewidth=0.6 * sheet.unit),
            Patch(facecolor=tuple(ramp[SHADES // 3] / 255)),
        ]
        return show, [self._relief(paint)], handles


def _packed(colour: Array, opacity: Array) -> Array:
    """RGBA in one 32-bit number a pixel."""
    pixels = np.empty((*opacity.shape, 4), np.uint8)
    pixels[..., :3], pixels[..., 3] = colour + 0.5, opacity * 255 + 0.5
    return pixels.view(np.uint32)[..., 0]


def _mixed(solid: Array, other: Array, share: Array) -> Array:
    first, second = (part.view(np.uint8).reshape(-1, 4).astype(np.float32) for part in (solid, other))
    rest = (1 - share) * second[:, 3] / 255
    colour = (first[:, :3] * share[:, None] + second[:, :3] * rest[:, None]) / (share + rest)[:, None]
    return _packed(colour, share + rest)
