"""A scene's frames as pixels. What stands still is drawn once."""

from io import BytesIO
from typing import Any, cast

import numpy as np
from matplotlib.text import Text
from PIL import Image

from prmlfig.numerics import Array
from prmlfig.output import lettering
from prmlfig.plotting.page import Page


class FrameRenderer:
    def __init__(self, page: Page) -> None:
        assert page.scene
        self.page, self.scene, self.count = page, page.scene, len(page.scene.labels)
        self.canvas = cast(Any, page.figure.canvas)
        self.moving = sorted(self.scene.moving, key=lambda artist: artist.get_zorder())
        for artist in self.moving:
            artist.set_visible(False)
        self.canvas.draw()
        self.background = self.canvas.copy_from_bbox(page.figure.bbox)
        for artist in self.moving:
            artist.set_visible(True)
        self.size = self.canvas.get_width_height(physical=True)

    def frame(self, index: int) -> Array:
        """RGBA in one 32-bit number a pixel."""
        self._draw(index)
        return np.array(self.canvas.buffer_rgba()).view(np.uint32)[..., 0]

    def png(self, index: int) -> bytes:
        self._draw(index)
        return to_png(self.canvas)

    def _draw(self, index: int) -> None:
        """Must run inside the figure's `styled()`."""
        self.scene.show(index)
        self.canvas.restore_region(self.background)
        renderer = self.canvas.get_renderer()
        for artist in self.moving:
            if type(artist) is Text and lettering.can_draw(artist):
                lettering.draw(artist, renderer)
            elif artist.get_visible():
                artist.draw(renderer)


def to_png(canvas: Any) -> bytes:
    """What the canvas holds. Pages are opaque, and without alpha they are a quarter quicker to compress."""
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    picture.save(file := BytesIO(), "png", compress_level=3, dpi=(canvas.figure.dpi,) * 2)
    return file.getvalue()
