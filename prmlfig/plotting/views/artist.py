"""A surface as a matplotlib artist."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.transforms import Affine2D
from PIL import Image

from prmlfig.numerics import Array
from prmlfig.plotting.views.camera import Camera
from prmlfig.plotting.views.rays import Rays

STRIP = 200_000  # pixels cast at once, so that their arrays stay in the cache
FINE = 600_000  # pixels, from which a picture is smooth with one ray to each
Paint = Callable[[Rays, float], Array]  # takes the pixels to a point too, and gives packed RGBA


class SurfaceArtist(Artist):
    """Paints at the resolution of whatever it is drawn on."""

    def __init__(self, camera: Camera, extent: Array, grid: int, paint: Paint) -> None:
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
        over = 1 if self.is_moving or width * height > FINE else 2
        strips: Iterable[Rays] = self._strips(to_pixels, corners, over)
        if self.is_moving:
            key = tuple(corners.ravel())
            strips = self._kept.get(key) or list(strips)
            self._kept = {key: strips}
        point = renderer.points_to_pixels(1.0) * zoom * over
        pixels = np.concatenate([_trimmed(self.paint(rays, point), over) for rays in strips], axis=1)
        image = pixels.view(np.uint8).reshape(height, width, 4)
        context, scaling = renderer.new_gc(), [Affine2D().scale(width / zoom, height / zoom)] if is_vector else []
        renderer.draw_image(context, *corners[0] / zoom, image, *scaling)
        context.restore()

    def _strips(self, to_pixels: Any, corners: Array, over: int) -> Iterator[Rays]:
        """Each has a spare column on both sides, since smoothing looks at a pixel's neighbours."""
        (x0, y0), (x1, y1) = to_pixels.inverted().transform(corners)
        columns, rows = (int(side) * over for side in corners[1] - corners[0])
        xs = x0 + (x1 - x0) * (np.arange(-1, columns + 1) + 0.5) / columns
        ys = y0 + (y1 - y0) * (np.arange(rows) + 0.5) / rows
        # One sample to each cell along the floor's diagonal, unless the cells are too small to be seen.
        samples = int(np.clip(min(1.4 * self.grid, max(columns / 3.2, 0.8 * self.grid)), 100 * over, 1000))
        step = over * max(8, STRIP // over // rows)
        for start in range(0, columns, step):
            yield Rays(self.camera, xs[start : start + step + 2], ys, samples, self.grid)


def _trimmed(strip: Array, factor: int) -> Array:
    """Without its spare columns, and `factor` times smaller."""
    if factor == 1:
        return strip[:, 1:-1]
    height, width = strip.shape
    image = Image.frombuffer("RGBA", (width, height), strip).reduce(factor, (1, 0, width - 1, height))
    return np.asarray(image).view(np.uint32)[..., 0]
