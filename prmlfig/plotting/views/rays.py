"""Surfaces z(x, y) as pixels, each with its depth, so that two that cross hide each other exactly.

One column of pixels sees one line across the floor. Along that line, from front to back, a point is visible when it
rises above, or sinks below, all before it.
"""

from typing import NamedTuple

import numpy as np

from prmlfig.numerics import Array
from prmlfig.plotting.views.camera import Camera

SOFTEST = 6  # pixels of a column over which a steep outline fades


class Hits(NamedTuple):
    """The pixels that see a surface, and what each sees."""

    pixels: Array  # indices into a flattened picture
    cover: Array  # the share of the pixel, which is less than 1 on the outline
    depth: Array  # in samples from the front
    x: Array
    y: Array


class Bilinear:
    """Interpolates any grid of this `size` over the floor, at the points (x, y)."""

    def __init__(self, x: Array, y: Array, size: int) -> None:
        x, y = (((part + 0.5) * (size - 1)).clip(0, size - 1.001) for part in (x, y))
        left, bottom = np.floor(x), np.floor(y)
        self.cell, self.dx, self.dy = (left * size + bottom).astype(np.intp), x - left, y - bottom

    def __call__(self, values: Array) -> Array:
        flat, size = values.astype(np.float32, copy=False).ravel(), len(values)
        a, b, c, d = (flat[offset:].take(self.cell, mode="wrap") for offset in (0, 1, size, size + 1))
        a += (b - a) * self.dy
        c += (d - c) * self.dy
        return np.asarray(a + (c - a) * self.dx)


class Rays:
    """Where each column of pixels crosses the floor. Pictures are indexed [row, column], upwards."""

    def __init__(self, camera: Camera, xs: Array, ys: Array, samples: int, grid: int) -> None:
        self.camera, self.shape, self.samples = camera, (len(ys), len(xs)), samples
        self.bottom, self.pitch = float(ys[0]), float(ys[1] - ys[0])
        near = np.where(np.abs(camera.near) < 1e-9, 1e-9, camera.near)
        limits = (np.array([-0.5, 0.5])[:, None, None] - xs[:, None] * camera.right) / near
        # A spare column may miss the floor, and would then begin at any distance.
        front, back = np.clip([limits.max(axis=0).min(axis=1), limits.min(axis=0).max(axis=1)], -0.75, 0.75)
        self.entry = (xs[:, None] * camera.right + front[:, None] * near).T.astype(np.float32)
        self.stride = (np.minimum(back - front, 0)[:, None] * near / (samples - 1)).T.astype(np.float32)
        self.steps = np.arange(samples, dtype=np.float32)
        x, y = self.entry[..., None] + self.steps * self.stride[..., None]
        self.ground, self.along = self._floor_row(x, y), Bilinear(x, y, grid)
        self.depths = np.tile(_mirrored(self.steps, self.steps), (len(xs), 1))

    def cast(self, z: Array, ceiling: float = np.inf) -> Hits:
        """What lies above `ceiling` is cut away."""
        heights = self.along(z)
        track = self.ground + np.minimum(heights, ceiling) * float(np.cos(self.camera.elevation) / self.pitch)
        if not (heights > ceiling).any():
            return self._follow(track)
        shifts, is_gone = _rim(heights, ceiling)
        incline: Array = self.ground[:, 1:2] - self.ground[:, :1]
        track += shifts * incline
        first = track[np.arange(len(track)), is_gone.argmin(axis=1)]
        hits = self._follow(np.where(is_gone, first[:, None], track))  # where what is gone hides nothing
        columns, steps = hits.pixels % self.shape[1], np.floor(hits.depth).clip(0, self.samples - 2)
        samples, share = columns * self.samples + steps.astype(np.intp), hits.depth - steps
        shift = shifts.take(samples) * (1 - share) + shifts.take(samples + 1) * share
        moved = (
            hits.depth + shift,
            *(part + shift * way.take(columns) for part, way in zip((hits.x, hits.y), self.stride)),
        )
        kept = np.flatnonzero(~is_gone.take(samples))
        return Hits(*(part.take(kept) for part in (hits.pixels, hits.cover, *moved)))

    def _follow(self, track: Array) -> Hits:
        """`track` is the row at which each sample appears."""
        upper, lower = np.fmax.accumulate(track, axis=1), np.fmin.accumulate(track, axis=1)
        (height, width), top, bottom = self.shape, upper[:, -1], lower[:, -1]
        fade_top, fade_bottom = _fade(top), _fade(bottom)
        first, end = np.ceil([bottom - fade_bottom / 2, top + fade_top / 2]).clip(0, height).astype(np.intp)
        counts = np.where(top > bottom, end - first, 0)

        def spread(by_column: Array) -> Array:
            return by_column.repeat(counts, axis=-1)

        rows = np.arange(counts.sum()) + spread(first + counts - counts.cumsum())
        pixels, rows = rows * width + spread(np.arange(width)), rows.astype(np.float32)
        top, bottom = spread(top), spread(bottom)
        cover = np.minimum((top - rows) / spread(fade_top), (rows - bottom) / spread(fade_bottom)) + 0.5
        # All columns are laid end to end, for one interpolation. Pixels that fade take the outline's own depth.
        horizons, starts = _mirrored(lower, upper), 3 * height * np.arange(width, dtype=float)
        horizons += starts[:, None]
        depths = self.depths.copy()
        _move_to_horizon(depths[:, : self.samples][:, ::-1], track, lower, track > lower)
        _move_to_horizon(depths[:, self.samples :], track, upper, track < upper)
        lowest: Array = bottom + 1e-3
        highest: Array = top - 1e-3
        above: Array = np.maximum(rows, lowest)
        within = np.minimum(above, highest)
        depth = np.interp(spread(starts) + within, horizons.ravel(), depths.ravel()).astype(np.float32)
        x, y = spread(self.entry) + depth * spread(self.stride)
        return Hits(pixels, cover.clip(0, 1), depth, x, y)

    def height(self, hits: Hits) -> Array:
        """The z of what each pixel sees."""
        rows = (hits.pixels // self.shape[1]).astype(np.float32)
        return np.asarray((rows - self._floor_row(hits.x, hits.y)) * float(self.pitch / np.cos(self.camera.elevation)))

    def picture(self, hits: Hits, values: Array, elsewhere: float = 0) -> Array:
        picture = np.full(self.shape, elsewhere, values.dtype)
        picture.ravel()[hits.pixels] = values
        return picture

    def mesh(self, hits: Hits, lines: int, width: float) -> Array:
        """How much of each pixel lies on one of the lines of constant x or y, which are `width` pixels wide."""
        cover = np.zeros_like(hits.cover)
        for part in (hits.x, hits.y):
            phase = (part + 0.5) * lines
            around = self.picture(hits, phase, np.nan).ravel()
            squared_slope = np.full_like(phase, 1e-18)
            for step in (1, self.shape[1]):  # towards the nearer neighbour, since the other may lie beyond a fold
                before, after = ((around.take(hits.pixels + way, mode="clip") - phase) ** 2 for way in (-step, step))
                squared_slope += np.fmax(np.fmin(before, after), 0)
            distance = np.abs(phase - np.rint(phase)) / np.sqrt(squared_slope)
            cover = np.maximum(cover, (width / 2 + 0.5 - distance).clip(0, min(1, width)))
        return cover

    def _floor_row(self, x: Array, y: Array) -> Array:
        by_x, by_y = (-self.camera.near * np.sin(self.camera.elevation) / self.pitch).tolist()
        return np.asarray(x * by_x + y * by_y - self.bottom / self.pitch)


def _mirrored(lower: Array, upper: Array) -> Array:
    """From the back to the front of `lower`, and to the back again of `upper`."""
    return np.concatenate([lower[..., ::-1], upper], axis=-1, dtype=float)


def _move_to_horizon(depths: Array, track: Array, horizon: Array, is_hidden: Array) -> None:
    """Give the last sample of each hidden stretch the depth at which the track comes back over the horizon."""
    columns, last = np.divmod(np.flatnonzero(is_hidden[:, :-1] > is_hidden[:, 1:]), track.shape[1] - 1)
    before = track[columns, last]
    depths[columns, last] += (horizon[columns, last] - before) / (track[columns, last + 1] - before)


def _rim(heights: Array, ceiling: float) -> tuple[Array, Array]:
    """How far to move each sample just beyond a cut to lie on it; and which samples are further beyond."""
    is_above = heights > ceiling
    shifts, is_gone = np.zeros_like(heights), is_above.copy()
    columns, steps = np.divmod(np.flatnonzero(is_above[:, 1:] != is_above[:, :-1]), heights.shape[1] - 1)
    before, after = heights[columns, steps], heights[columns, steps + 1]
    rim = steps + (after > before)
    shifts[columns, rim] = steps + (ceiling - before) / (after - before) - rim
    is_gone[columns, rim] = False
    return shifts, is_gone


def _fade(horizon: Array) -> Array:
    """The pixels of each column that an outline one pixel wide crosses."""
    slope = np.abs(horizon[1:] - horizon[:-1])
    gentler = np.concatenate([slope[:1], np.minimum(slope[1:], slope[:-1]), slope[-1:]])
    return np.asarray(np.hypot(1, np.minimum(gentler, SOFTEST)))
