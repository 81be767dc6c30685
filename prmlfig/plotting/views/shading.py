"""The colours of surfaces: what each ray sees, as packed RGBA."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.colors import to_rgb

from prmlfig.numerics import Array
from prmlfig.plotting.page import Page
from prmlfig.plotting.views.artist import Paint
from prmlfig.plotting.views.camera import Camera
from prmlfig.plotting.views.rays import Bilinear, Rays

GAP, HEIGHT = 0.42, 0.58  # from the floor to the lowest height, and on to the highest, in sides of the floor
CEILING = GAP + HEIGHT + 1e-6
WIRES, SHADES = 20, 40
VEILS = 8  # what may lie over a pixel of q: nothing, p's glass, or more and more of a wire
GLASS, GHOST = 0.6, 0.6  # the opacity of p in front of q, and of its wires through q
FOLD = 0.03  # a jump in depth, as a share of the floor, that is p's outline
VISIBLE = 0.002  # a difference in height of about a pixel
TIE = 1e-4  # where p and q are this near, as a share of the floor, p is in front


def by_height(page: Page, camera: Camera, z: Array) -> Paint:
    """One surface, coloured by height, lit, and ruled with a faint mesh."""
    light = 0.66 + 0.38 * camera.brightness(np.minimum(z, 3))
    table = page.theme.cmap(np.linspace(0, 1, 256))[:, :3].T.astype(np.float32, order="C") * 255

    def paint(rays: Rays, point: float) -> Array:
        hits = rays.cast(z, CEILING)
        shade = ((rays.height(hits) - GAP) * (255 / HEIGHT)).clip(0, 255).astype(np.intp)
        lit, wires = Bilinear(hits.x, hits.y, len(z))(light), 0.3 * rays.mesh(hits, WIRES, 0.45 * point * page.unit)
        colour = [np.minimum(channel.take(shade) * lit * (1 - wires) + 255 * wires, 255) for channel in table]
        return rays.picture(hits, _packed(colour, hits.cover))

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
        # Every colour that can appear: by whether p is in front, by its veil, and by q's shade.
        wires = np.concatenate([[0], np.linspace(0, 1, VEILS - 1)])[:, None]
        veil, opacity = frost + (wire - frost) * wires, (GLASS + (1 - GLASS) * wires) * (np.arange(VEILS) > 0)[:, None]
        in_front = ramp + (veil[:, None] - ramp) * opacity[..., None]
        behind = ramp + (min(wire, frost, key=np.sum) - ramp) * GHOST * wires[..., None]
        self._with_q = _packed(np.concatenate([behind, in_front]).reshape(-1, 3).T, np.ones(2 * VEILS * SHADES))
        self._alone = _packed(veil.T, opacity[:, 0])

    def show(self, q: Array | None) -> None:
        self.q = None
        if q is not None:
            height: Array = np.minimum((q - GAP) / HEIGHT, 1)
            tone = 0.95 * self.camera.brightness(q) + 0.16 - 0.55 * np.sqrt(height)
            self.q = q, (tone * SHADES).clip(0, SHADES - 0.01)

    def paint(self, rays: Rays, point: float) -> Array:
        if rays not in self._p_seen:
            self._p_seen[rays] = self._cast_p(rays, point)
        p_depth, veil, picture = self._p_seen[rays]
        if self.q is None:
            return picture
        heights, tones = self.q
        hits = rays.cast(heights, CEILING)
        shade = Bilinear(hits.x, hits.y, len(tones))(tones).astype(np.uint16)
        is_behind = (p_depth.take(hits.pixels) < hits.depth).astype(np.uint16)
        solid = self._with_q.take((veil.take(hits.pixels) + VEILS * is_behind) * SHADES + shade)
        rim = np.flatnonzero(hits.cover < 1)
        solid[rim] = _mixed(solid[rim], picture.take(hits.pixels[rim]), hits.cover[rim])
        picture = picture.copy()
        picture.ravel()[hits.pixels] = solid
        return picture

    def _cast_p(self, rays: Rays, point: float) -> tuple[Array, Array, Array]:
        """Pictures of p's depth, of its veil, and of p alone."""
        hits = rays.cast(self.p, CEILING)
        is_seen, nowhere = hits.cover > 0.3, 2.0 * rays.samples
        depth = rays.picture(hits, np.where(is_seen, hits.depth, nowhere), nowhere)
        above, below = (depth.take(hits.pixels + way, mode="clip") for way in (rays.shape[1], -rays.shape[1]))
        is_fold = np.abs(above + below - 2 * hits.depth) > FOLD * rays.samples
        wires = np.maximum(hits.cover * rays.mesh(hits, WIRES, point * self.wire_width), np.float32(0.9) * is_fold)
        veil = np.where(is_seen, 1 + np.rint((VEILS - 2) * wires), 0).astype(np.uint16)
        # Where both have all but vanished, q shows only if it is visibly the higher.
        is_low = np.exp(-np.maximum(rays.height(hits) - GAP, 0) / (5 * VISIBLE))
        lead = TIE + is_low * VISIBLE / max(0.1, abs(float(np.tan(self.camera.elevation))))
        depth -= rays.picture(hits, lead * rays.samples)
        return depth, rays.picture(hits, veil), rays.picture(hits, self._alone.take(veil))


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


def _packed(channels: Iterable[Array], opacity: Array) -> Array:
    """RGBA in one 32-bit number a pixel."""
    pixels = np.empty((len(opacity), 4), np.uint8)
    for index, channel in enumerate([*channels, opacity * 255]):
        pixels[:, index] = channel + 0.5
    return pixels.view(np.uint32)[:, 0]


def _mixed(solid: Array, other: Array, share: Array) -> Array:
    first, second = (part.view(np.uint8).reshape(-1, 4).T.astype(np.float32) for part in (solid, other))
    rest = (1 - share) * second[3] / 255
    opacity = share + rest
    return _packed((first[:3] * share + second[:3] * rest) / np.maximum(opacity, 1e-6), opacity)
