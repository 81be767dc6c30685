"""Surfaces z(x, y) as pixels, each with its depth, so that two that cross hide each other exactly.

The projection is parallel and keeps verticals vertical. One column of pixels therefore sees one line across the
floor, and along that line, from front to back, a point is visible when it rises above, or sinks below, all before it.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.transforms import Affine2D
from PIL import Image

from prmlfig.numerics import Array

LIGHT = (-0.55, 0.35, 0.76)  # from the viewer's left, front and above
STRIP = 400_000  # bounds the rays cast at once, and so the memory that a large picture takes


@dataclass(frozen=True)
class Camera:
    """Looks at the unit square, centred on the origin. Angles are in radians."""

    elevation: float
    azimuth: float

    @classmethod
    def from_degrees(cls, elevation: float, azimuth: float) -> "Camera":
        return cls(*np.radians([np.clip(elevation, -89, 89), azimuth % 360]))

    @property
    def right(self) -> Array:
        return np.array([-np.sin(self.azimuth), np.cos(self.azimuth)])

    @property
    def near(self) -> Array:
        return np.array([np.cos(self.azimuth), np.sin(self.azimuth)])

    @property
    def lower(self) -> Array:
        """The way across the floor that leads down the picture."""
        return self.near * (-1 if self.elevation < 0 else 1)

    def project(self, floor: Array, z: Array | float) -> Array:
        return np.stack(
            [floor @ self.right, z * np.cos(self.elevation) - floor @ self.near * np.sin(self.elevation)], -1
        )

    def brightness(self, z: Array) -> Array:
        """From 0 to 1, by Lambert's law, for heights on a grid over the square."""
        dx, dy = np.gradient(z, 1 / (len(z) - 1))
        lx, ly = (float(part) for part in LIGHT[0] * self.right + LIGHT[1] * self.near)
        return np.asarray(0.5 + 0.5 * (LIGHT[2] - lx * dx - ly * dy) / np.sqrt(1 + dx * dx + dy * dy))


class Rays:
    """Where each column of pixels crosses the floor. Pictures are indexed [column, row], upwards."""

    def __init__(self, camera: Camera, xs: Array, ys: Array, samples: int, grid: int) -> None:
        self.camera, self.shape, self.samples = camera, (len(xs), len(ys)), samples
        self.bottom, self.pitch = float(ys[0]), float(ys[1] - ys[0])
        near = np.where(np.abs(camera.near) < 1e-9, 1e-9, camera.near)
        limits = (np.array([-0.5, 0.5])[:, None, None] - xs[:, None] * camera.right) / near
        front, back = limits.max(axis=0).min(axis=1), limits.min(axis=0).max(axis=1)
        self.entry = (xs[:, None] * camera.right + front[:, None] * near).astype(np.float32)
        self.stride = (np.minimum(back - front, 0)[:, None] * near / (samples - 1)).astype(np.float32)
        self.steps = np.arange(samples, dtype=np.float32)
        x, y = self.floor(self.steps)
        nearness = x * np.float32(near[0]) + y * np.float32(near[1])
        self.ground = (-nearness * float(np.sin(camera.elevation)) - self.bottom) / self.pitch
        x, y = (np.clip((part + 0.5) * (grid - 1), 0, grid - 1.001) for part in (x, y))
        self.cell = x.astype(np.intp) * grid + y.astype(np.intp)
        self.dx, self.dy = x - np.floor(x), y - np.floor(y)
        self.rows = np.arange(len(ys), dtype=np.float32)
        self.offsets = 5.0 * len(ys) * np.arange(len(xs))[:, None]
        self.targets, self.horizons = self.offsets + self.rows, np.empty((len(xs), 2 * samples + 2))
        self.depths = np.tile(np.pad(np.concatenate([self.steps[::-1], self.steps]), 1, "edge").astype(float), len(xs))

    def floor(self, depth: Array) -> tuple[Array, Array]:
        """The x and y at `depth`, which counts samples from the front."""
        x, y = (self.entry[:, i, None] + depth * self.stride[:, i, None] for i in range(2))
        return x, y

    def height(self, depth: Array) -> Array:
        """The z of the point that each pixel sees at `depth`."""
        ground = self.ground[:, :1] + depth * (self.ground[:, -1:] - self.ground[:, :1]) / (self.samples - 1)
        return np.asarray((self.rows - ground) * float(self.pitch / np.cos(self.camera.elevation)))

    def sample(self, values: Array) -> Array:
        """A grid's values along the rays, by bilinear interpolation."""
        flat, grid = values.astype(np.float32, copy=False).ravel(), len(values)
        a, b, c, d = (flat[offset:].take(self.cell) for offset in (0, 1, grid, grid + 1))
        a += (b - a) * self.dy
        c += (d - c) * self.dy
        return np.asarray(a + (c - a) * self.dx)

    def cast(self, z: Array, ceiling: float = np.inf) -> tuple[Array, Array]:
        """For each pixel, the depth at which it meets the surface and how much of it is covered."""
        heights = self.sample(z)
        above = heights > ceiling
        track = self.ground + np.minimum(heights, ceiling) * float(np.cos(self.camera.elevation) / self.pitch)
        if is_cut := above.any():
            above[:, 1:-1] &= above[:, 2:] & above[:, :-2]  # one sample beyond the cut makes its rim level
            first = track[np.arange(len(track)), above.argmin(axis=1)]
            track = np.where(above, first[:, None], track)
        upper, lower = np.maximum.accumulate(track, axis=1), np.minimum.accumulate(track, axis=1)
        # All columns are laid end to end, for one interpolation. The outer two points stop it at the horizon.
        horizons = self.horizons
        horizons[:, 1 : 1 + self.samples], horizons[:, 1 + self.samples : -1] = lower[:, ::-1], upper
        horizons[:, 0], horizons[:, -1] = -2 * len(self.rows), 2 * len(self.rows)
        horizons += self.offsets
        depth = np.interp(self.targets, horizons.ravel(), self.depths).astype(np.float32)
        cover = np.minimum(_edge(upper[:, -1], self.rows), _edge(-lower[:, -1], -self.rows)).clip(0, 1)
        if is_cut:
            cover[self.lookup(above, depth - 0.5)] = 0
        return depth, cover

    def lookup(self, samples: Array, depth: Array) -> Array:
        starts = np.arange(len(samples))[:, None] * self.samples
        return np.asarray(samples.ravel().take(starts + (depth + 0.5).astype(np.intp)))

    def mesh(self, depth: Array, lines: int, width: float) -> Array:
        """How much of each pixel lies on one of the lines of constant x or y, which are `width` pixels wide."""
        cover = np.zeros(self.shape, np.float32)
        for part in self.floor(depth):
            phase = (part + 0.5) * lines
            pixels = np.abs(phase - np.rint(phase)) / (np.hypot(*np.gradient(phase)) + 1e-9)
            cover = np.maximum(cover, np.clip(width / 2 + 0.5 - pixels, 0, min(1, width)))
        return cover


def _edge(horizon: Array, rows: Array) -> Array:
    """The share of each pixel below `horizon`, once clipped to [0, 1]; it smooths the outline."""
    slope = np.abs(np.diff(horizon, prepend=horizon[0], append=horizon[-1]))
    steepness = np.hypot(1, np.minimum(np.minimum(slope[1:], slope[:-1]), 6))
    share = (horizon + steepness / 2)[:, None] - rows
    share /= steepness[:, None]
    return np.asarray(share)


class SurfaceArtist(Artist):
    """Draws `paint(rays, pixels a point)`, packed RGBA, at the resolution of whatever it is drawn on."""

    def __init__(self, camera: Camera, extent: Array, grid: int, paint: Callable[[Rays, float], Array]) -> None:
        super().__init__()
        self.camera, self.extent, self.grid, self.paint = camera, extent, grid, paint
        self.is_moving = False  # if so, it keeps its rays from frame to frame, and casts one to a pixel, not four
        self._kept: dict[tuple[float, ...], list[Rays]] = {}
        self.set_in_layout(False)

    def set_visible(self, b: bool) -> None:
        super().set_visible(b)
        self._kept = self._kept if b else {}

    def draw(self, renderer: Any) -> None:
        if not self.get_visible():
            return
        is_vector = renderer.option_scale_image()
        zoom = max(renderer.get_image_magnification(), 300 / 72) if is_vector else 1
        to_pixels = self.get_transform() + Affine2D().scale(zoom)
        corners = np.rint(to_pixels.transform(self.extent)) + np.array([[0, -2], [0, 2]])
        corners[1] = np.maximum(corners[1], corners[0] + 2)
        width, height = (int(side) for side in corners[1] - corners[0])
        over = 1 if self.is_moving or width * height > 600_000 else 2
        strips: Iterable[Rays] = self._strips(to_pixels.inverted().transform(corners), width, height, over)
        if self.is_moving:
            key = tuple(corners.ravel())
            strips = self._kept.get(key) or list(strips)
            self._kept = {key: strips}
        point = renderer.points_to_pixels(1.0) * zoom * over
        pixels = np.concatenate([self.paint(rays, point)[1:-1].T for rays in strips], axis=1)
        image = np.ascontiguousarray(pixels).view(np.uint8).reshape(height * over, -1, 4)
        if over > 1:
            image = np.array(Image.fromarray(image).reduce(over))
        context, scaling = renderer.new_gc(), [Affine2D().scale(width / zoom, height / zoom)] if is_vector else []
        renderer.draw_image(context, *corners[0] / zoom, image, *scaling)
        context.restore()

    def _strips(self, box: Array, width: int, height: int, over: int) -> Iterator[Rays]:
        """Each has a spare column on both sides, since smoothing looks at a pixel's neighbours."""
        (x0, y0), (x1, y1) = box
        xs = x0 + (x1 - x0) * (np.arange(-1, width * over + 1) + 0.5) / (width * over)
        ys = y0 + (y1 - y0) * (np.arange(height * over) + 0.5) / (height * over)
        samples = int(np.clip(max(width * (1 if self.is_moving else 4) / 3.2, 0.8 * self.grid), 100, 1000))
        step = max(16, STRIP // over**2 // len(ys))
        for start in range(0, len(xs) - 2, step):
            yield Rays(self.camera, xs[start : start + step + 2], ys, samples, self.grid)
