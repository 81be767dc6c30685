"""The colours of surfaces: what each ray sees, as packed RGBA."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.colors import to_rgb

from prmlfig.numerics import Array
from prmlfig.plotting.page import Page
from prmlfig.plotting.views.rays import Camera, Rays

GAP, HEIGHT = 0.42, 0.58  # from the floor to the lowest height, and on to the highest, in sides of the floor
CEILING = GAP + HEIGHT + 1e-6
WIRES, SHADES = 20, 40
GLASS, GHOST = 0.6, 0.6  # the opacity of p in front of q, and of its wires through q
FOLD = 0.03  # a jump in depth, as a share of the floor, that is p's outline


def by_height(page: Page, camera: Camera, z: Array) -> Callable[[Rays, float], Array]:
    """One surface, coloured by height, lit, and ruled with a faint mesh."""
    light = camera.brightness(np.minimum(z, 3))
    table = page.theme.cmap(np.linspace(0, 1, 256))[:, :3].astype(np.float32) * 255

    def paint(rays: Rays, point: float) -> Array:
        depth, cover = rays.cast(z, CEILING)
        shade = np.clip((rays.height(depth) - GAP) / HEIGHT * 255, 0, 255).astype(np.uint8)
        colour = table.take(shade, axis=0) * (0.66 + 0.38 * rays.lookup(rays.sample(light), depth))[..., None]
        colour += (255 - colour) * (0.3 * rays.mesh(depth, WIRES, 0.45 * point * page.unit))[..., None]
        return _packed(np.minimum(colour, 255), cover)

    return paint


class Crossing:
    """p as a wireframe of frosted glass, and q as a surface that shows those wires faintly.

    Only q changes, so rays meet p once.
    """

    def __init__(self, page: Page, camera: Camera, p: Array) -> None:
        self.camera, self.p, self.wire_width = camera, p, 0.7 * page.stroke
        self.q: tuple[Array, Array] | None = None  # its heights and their shades
        self._p_seen: WeakKeyDictionary[Rays, tuple[Array, Array, Array]] = WeakKeyDictionary()
        ramp, wire, frost = _q_shades(page), _rgb(page.colours.p), _rgb(page.colours.p_fill)
        self.q_colour = tuple(ramp[SHADES // 3] / 255)
        # Every colour that can appear, by the veil in front: none, p's glass, or more and more of a wire.
        wires = np.concatenate([[0], np.linspace(0, 1, 7)])[:, None]
        veil, opacity = frost + (wire - frost) * wires, (GLASS + (1 - GLASS) * wires) * (np.arange(8) > 0)[:, None]
        in_front = ramp + (veil[:, None] - ramp) * opacity[..., None]
        behind = ramp + (min(wire, frost, key=np.sum) - ramp) * GHOST * wires[..., None]
        self._with_q = _packed(np.concatenate([behind, in_front]), np.ones((16, SHADES)))
        self._alone = _packed(veil, opacity[:, 0])

    def show(self, q: Array | None) -> None:
        self.q = None
        if q is not None:
            tone = 0.95 * self.camera.brightness(q) + 0.16 - 0.55 * np.sqrt(np.minimum((q - GAP) / HEIGHT, 1))
            self.q = q, tone * SHADES

    def paint(self, rays: Rays, point: float) -> Array:
        if rays not in self._p_seen:
            depth, cover = rays.cast(self.p, CEILING)
            folds = (
                np.abs(np.diff(np.where(cover > 0.3, depth, 2 * rays.samples), n=2, prepend=0, append=0))
                > FOLD * rays.samples
            )
            wires = np.maximum(cover * rays.mesh(depth, WIRES, point * self.wire_width), 0.9 * folds)
            veil = np.where(cover > 0.3, 1 + np.rint(6 * wires), 0)
            self._p_seen[rays] = depth - 0.02, veil.astype(np.uint8), self._alone.take(veil.astype(np.intp))
        p_depth, veil, picture = self._p_seen[rays]
        if self.q is None:
            return picture
        depth, cover = rays.cast(self.q[0], CEILING)
        shade = rays.lookup(np.clip(rays.sample(self.q[1]), 0, SHADES - 1).astype(np.uint16), depth)
        solid = self._with_q.take(shade + (veil + np.uint16(8) * (p_depth < depth)) * np.uint16(SHADES))
        result = np.where(cover > 0, solid, picture)
        rim = np.flatnonzero((cover > 0) & (cover < 1))
        result.ravel()[rim] = _mixed(solid.ravel()[rim], picture.ravel()[rim], cover.ravel()[rim])
        return result


def _q_shades(page: Page) -> Array:
    """From q's own colour at its strongest, fading towards the background."""
    tones = np.linspace(0, 1, SHADES)
    if page.theme.config.style.cmap:
        return np.asarray(255 * page.theme.cmap(tones)[:, :3])
    own, ground = _rgb(page.colours.q), _rgb(page.colours.background)
    strongest = 0.72 * own if ground.mean() > 128 else 0.6 * own + 100
    stops = [strongest, own, 0.62 * own + 0.38 * ground, 0.2 * own + 0.8 * ground]
    return np.column_stack([np.interp(tones, [0, 0.33, 0.68, 1], channel) for channel in np.transpose(stops)])


def _rgb(colour: str) -> Array:
    return np.asarray(255 * np.array(to_rgb(colour)))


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
